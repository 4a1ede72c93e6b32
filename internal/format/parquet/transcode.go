package parquet

import (
	"encoding/binary"

	"github.com/parquet-go/bitpack"
	wire "github.com/parquet-go/parquet-go/format"

	"github.com/reprise/reprise/vector"
)

// A transcoder turns a page in one of the rarer encodings into a PLAIN one, so
// that values are converted in one place.
type transcoder struct {
	plain             []byte
	numbers, prefixes []int64
}

// transcode takes padded data that has at most so many values. Its result lasts until the next call.
func (t *transcoder) transcode(l *leaf, encoding wire.Encoding, data []byte, most int) (_ []byte, err error) {
	switch t.plain = t.plain[:0]; {
	case len(data) == 0: // every entry is NULL
	case encoding == wire.ByteStreamSplit && l.width > 0:
		t.joinStreams(data, l.width)
	case encoding == wire.DeltaBinaryPacked && l.isInteger():
		t.numbers, _, err = readDeltas(t.numbers, data, most)
		t.plain = padded(t.plain, len(t.numbers)*l.width+8)
		for i, n := range t.numbers {
			binary.LittleEndian.PutUint64(t.plain[i*l.width:], uint64(n))
		}
		t.plain = t.plain[:len(t.numbers)*l.width]
	case encoding == wire.DeltaLengthByteArray && l.isBytes():
		err = t.joinStrings(l, data, nil, most)
	case encoding == wire.DeltaByteArray && l.isBytes():
		if t.prefixes, data, err = readDeltas(t.prefixes, data, most); err == nil {
			err = t.joinStrings(l, data, t.prefixes, len(t.prefixes))
		}
	default:
		err = unsupported("a page of %s values has the encoding %s, which cannot be read", l.physical, encoding)
	}
	return t.plain, err
}

func (t *transcoder) joinStreams(data []byte, width int) {
	n := len(data) / width
	t.plain = padded(t.plain, n*width)
	for stream := range min(width, len(t.plain)) {
		for i, b := range data[stream*n:][:n] {
			t.plain[i*width+stream] = b
		}
	}
}

// joinStrings reads lengths and then bytes. Each value first takes its prefix, if any, from the one before.
func (t *transcoder) joinStrings(l *leaf, data []byte, prefixes []int64, most int) (err error) {
	if t.numbers, data, err = readDeltas(t.numbers, data, most); err != nil {
		return err
	}
	size := 4 * len(t.numbers)
	for _, lengths := range [][]int64{t.numbers, prefixes} {
		for _, n := range lengths {
			size += max(int(int32(n)), 0)
		}
	}
	if size > MaxPageBytes {
		return pageTooLarge()
	}
	var previous []byte
	for i, n := range t.numbers {
		length, shared := int(int32(n)), 0
		if i < len(prefixes) {
			shared = int(int32(prefixes[i]))
		}
		switch {
		case length < 0 || length > len(data) || shared < 0 || shared > len(previous) || l.width > 0 && shared+length != l.width:
			return damaged("a value has an impossible length")
		case l.width == 0:
			t.plain = binary.LittleEndian.AppendUint32(t.plain, uint32(shared+length))
		}
		start := len(t.plain)
		t.plain = append(append(t.plain, previous[:shared]...), data[:length]...)
		previous, data = t.plain[start:], data[length:]
	}
	return nil
}

// readDeltas reads DELTA_BINARY_PACKED into a buffer, and returns the bytes that
// follow. Of 32-bit numbers, only the low half is right.
func readDeltas(buffer []int64, data []byte, most int) (numbers []int64, rest []byte, err error) {
	const maxBlock = 1 << 20
	var header [4]uint64
	for i := range header {
		var n int
		if header[i], n = binary.Uvarint(data); n <= 0 {
			return nil, nil, cutShort()
		}
		data = data[n:]
	}
	block, parts, count := header[0], header[1], header[2]
	if block == 0 || block > maxBlock || parts == 0 || block%parts != 0 || block/parts%8 != 0 || count > uint64(most) {
		return nil, nil, damaged("a page of deltas has an impossible header")
	}
	if count > MaxPageBytes/8 {
		return nil, nil, pageTooLarge()
	}
	last, each := int64(header[3]>>1)^-int64(header[3]&1), int(block/parts)
	numbers = append(buffer[:0], last)[:min(count, 1)]
	for len(numbers) < int(count) {
		least, n := binary.Varint(data)
		if n <= 0 || int(parts) > len(data)-n {
			return nil, nil, cutShort()
		}
		widths := data[n:][:parts]
		data = data[n+len(widths):]
		for _, width := range widths {
			from, taken := len(numbers), min(each, int(count)-len(numbers))
			if taken == 0 {
				break
			}
			if width > 64 || taken*int(width) > 8*len(data) {
				return nil, nil, cutShort()
			}
			numbers = vector.Resized(numbers, from+taken)
			deltas := numbers[from:]
			if clear(deltas); width > 0 {
				bitpack.Unpack(deltas, data, uint(width))
			}
			for i, delta := range deltas {
				last += least + delta
				deltas[i] = last
			}
			data = data[min(each/8*int(width), len(data)):]
		}
	}
	return numbers, data, nil
}

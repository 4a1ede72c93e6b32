package parquet

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	wire "github.com/parquet-go/parquet-go/format"
	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/vector"
)

// An encoder writes one row group, with what every reader understands: Snappy, and
// for each leaf one data page of the first version, which is PLAIN or refers to a dictionary.
type encoder struct {
	data  []byte
	start int // of the group in data
	group rowGroup
	paths [][]string

	entries []entry
	// The levels of the current leaf, which has none if no entry is NULL, and its values by layout.
	repetitions, definitions []int32
	present                  [vector.Strings + 1]*vector.Vector

	rows, indexes, slots []int32
	distinct             []string
	page, compressed     []byte
}

// appendChunk writes a leaf, given its values that are not NULL.
func (e *encoder) appendChunk(l *leaf, v *vector.Vector, entries int) {
	d := &chunkDetail{
		Type: l.physical, Encodings: []wire.Encoding{wire.Plain, wire.RLE}, Path: e.paths[l.column], Codec: wire.Snappy,
		Values: int64(entries), Statistics: &statistics{Nulls: thrift.New(int64(entries - v.Len()))},
	}
	encoding, strings := wire.Plain, v.Strings
	if len(strings) > 0 && e.findDistinct(strings) {
		encoding, strings = wire.RLEDictionary, e.distinct
		d.Encodings, d.DictionaryOffset = append(d.Encodings, encoding), thrift.New(int64(len(e.data)-e.start))
		e.page = appendStrings(e.page[:0], strings)
		e.appendPage(d, &pageHeader{Type: wire.DictionaryPage, Dictionary: &wire.DictionaryPageHeader{NumValues: int32(len(strings)), Encoding: wire.Plain}})
	}
	e.page, d.DataOffset = e.page[:0], int64(len(e.data)-e.start)
	e.appendLevels(e.repetitions, entries, l.repeated)
	e.appendLevels(e.definitions, entries, l.defined)
	if encoding == wire.Plain {
		e.appendPlain(l, v)
	} else {
		width := max(levelWidth(int32(len(strings)-1)), 1)
		e.page = appendHybrid(append(e.page, byte(width)), e.indexes, width)
	}
	e.appendPage(d, &pageHeader{Type: wire.DataPage, Data: &dataHeader{int32(entries), encoding, wire.RLE, wire.RLE}})
	d.Statistics.bound(l, v.Ints, strings)
	e.group.Chunks, e.group.Bytes = append(e.group.Chunks, chunk{Detail: d}), e.group.Bytes+d.Bytes
}

func (e *encoder) appendPage(d *chunkDetail, h *pageHeader) {
	e.compressed = s2.EncodeSnappy(e.compressed[:cap(e.compressed)], e.page)
	h.Bytes, h.StoredBytes, h.Checksum = int32(len(e.page)), int32(len(e.compressed)), thrift.New(int32(crc32.ChecksumIEEE(e.compressed)))
	header := marshal(h)
	e.data = append(append(e.data, header...), e.compressed...)
	d.Bytes, d.StoredBytes = d.Bytes+int64(len(header)+len(e.page)), d.StoredBytes+int64(len(header)+len(e.compressed))
}

func (e *encoder) appendLevels(levels []int32, entries int, greatest int32) {
	if greatest == 0 {
		return
	}
	start := len(e.page)
	if e.page = append(e.page, 0, 0, 0, 0); len(levels) == 0 {
		e.page = appendRepeats(e.page, entries, greatest, levelWidth(greatest))
	} else {
		e.page = appendHybrid(e.page, levels, levelWidth(greatest))
	}
	binary.LittleEndian.PutUint32(e.page[start:], uint32(len(e.page)-start-4))
}

func (e *encoder) appendPlain(l *leaf, v *vector.Vector) {
	start, order := len(e.page), binary.LittleEndian
	e.page = vector.Resized(e.page, start+l.width*v.Len())
	switch dst := e.page[start:]; {
	case l.physical == wire.Boolean:
		e.indexes = vector.Resized(e.indexes, v.Len())
		for i, n := range v.Ints {
			e.indexes[i] = int32(n)
		}
		e.page = appendPacked(e.page, e.indexes, 1)
	case l.physical == wire.ByteArray:
		e.page = appendStrings(e.page, v.Strings)
	case l.physical == wire.Int32:
		for i, n := range v.Ints {
			order.PutUint32(dst[4*i:], uint32(n))
		}
	case l.physical == wire.Int64:
		for i, n := range v.Ints {
			order.PutUint64(dst[8*i:], uint64(n))
		}
	case l.physical == wire.Float:
		for i, x := range v.Floats {
			order.PutUint32(dst[4*i:], math.Float32bits(float32(vector.OneNaN(x))))
		}
	case l.physical == wire.Double:
		for i, x := range v.Floats {
			order.PutUint64(dst[8*i:], math.Float64bits(vector.OneNaN(x)))
		}
	case l.meaning == asInterval:
		for i, x := range v.Wides {
			p := x.Period()
			order.PutUint64(dst[intervalBytes*i:], uint64(p.Months)|uint64(p.Days)<<32)
			order.PutUint32(dst[intervalBytes*i+8:], uint32(p.Micros/vector.Millisecond))
		}
	default:
		for i, x := range v.Wides {
			binary.BigEndian.PutUint64(dst[wideBytes*i:], uint64(x.Hi))
			binary.BigEndian.PutUint64(dst[wideBytes*i+8:], x.Lo)
		}
	}
}

func appendStrings(dst []byte, strings []string) []byte {
	for _, s := range strings {
		dst = append(binary.LittleEndian.AppendUint32(dst, uint32(len(s))), s...)
	}
	return dst
}

// findDistinct sets the distinct strings and each one's index among them, unless too few repeat.
func (e *encoder) findDistinct(strings []string) bool {
	const leastUses = 4
	most := len(strings) / leastUses
	e.slots, e.indexes, e.distinct = vector.Resized(e.slots, 2<<bits.Len(uint(most))), vector.Resized(e.indexes, len(strings)), e.distinct[:0]
	fill(e.slots, -1)
	slots, mask := e.slots, uint64(len(e.slots)-1)
	for i, s := range strings {
		at := xxh3.HashString(s) & mask
		for slots[at] >= 0 && e.distinct[slots[at]] != s {
			at = (at + 1) & mask
		}
		if slots[at] < 0 {
			if len(e.distinct) == most {
				return false
			}
			slots[at], e.distinct = int32(len(e.distinct)), append(e.distinct, s)
		}
		e.indexes[i] = slots[at]
	}
	return true
}

// bound records the range of integers, times and short strings, by which readers skip row groups.
func (s *statistics) bound(l *leaf, ints []int64, strings []string) {
	const longest = 64
	var least, greatest string
	switch {
	case len(ints) > 0 && l.isInteger():
		least = string(binary.LittleEndian.AppendUint64(nil, uint64(slices.Min(ints)))[:l.width])
		greatest = string(binary.LittleEndian.AppendUint64(nil, uint64(slices.Max(ints)))[:l.width])
	case len(strings) > 0:
		least, greatest = slices.Min(strings), slices.Max(strings)
	default:
		return
	}
	if max(len(least), len(greatest)) <= longest {
		s.Least, s.Greatest = thrift.New(least), thrift.New(greatest)
	}
}

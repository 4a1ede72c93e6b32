package kafka

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math/bits"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/zeebo/xxh3"
)

// Places in a record batch, and bits of its attributes.
const (
	lengthAt, lengthEnd             = 8, 12
	magicAt, checksumAt             = 16, 17
	checksummedFrom                 = 21
	attributesEnd                   = 23
	producerAt, epochAt, sequenceAt = 43, 51, 53

	codecBits        = 0x07
	appendTimeBit    = 0x08
	transactionalBit = 0x10
	controlBit       = 0x20
)

var errMalformed = errors.New("a batch of records is malformed")

// A batch is records as the broker stores them, perhaps compressed.
type batch struct {
	kmsg.RecordBatch
	raw []byte
}

// end returns the offset past the batch. Compaction leaves it as it was.
func (b *batch) end() int64 { return b.FirstOffset + int64(b.LastOffsetDelta) + 1 }

func (b *batch) codec() kgo.CompressionCodecType {
	return kgo.CompressionCodecType(b.Attributes & codecBits)
}

func (b *batch) intact() bool {
	return crc32.Checksum(b.raw[checksummedFrom:], crc32.MakeTable(crc32.Castagnoli)) == uint32(b.CRC)
}

// splitBatches appends to batches, and reads only headers. A broker may cut the
// last batch short, and that one is left out.
func splitBatches(batches []batch, data []byte) ([]batch, error) {
	for len(data) > magicAt {
		size := lengthEnd + int64(binary.BigEndian.Uint32(data[lengthAt:]))
		if size > int64(len(data)) {
			break
		}
		if data[magicAt] != 2 {
			return nil, errors.New("its records are in the format of Kafka 0.10 or earlier; copy them to a new topic")
		}
		b := batch{raw: data[:size]}
		if b.ReadFrom(b.raw) != nil || b.LastOffsetDelta < 0 || b.NumRecords < 0 {
			return nil, errMalformed
		}
		batches, data = append(batches, b), data[size:]
	}
	return batches, nil
}

// A run is all the committed records among the offsets [from, to) of a
// partition. Its batches may reach beyond both ends. It is immutable.
type run struct {
	from, to int64
	batches  []batch
}

func (r run) covers(offset int64) bool { return r.from <= offset && offset < r.to }

// since returns the batches that end after an offset.
func (r run) since(offset int64) []batch {
	first, _ := slices.BinarySearchFunc(r.batches, offset+1, func(b batch, end int64) int { return cmp.Compare(b.end(), end) })
	return r.batches[first:]
}

// committedRun drops transaction markers, aborted batches and emptied ones from
// the answer to a fetch.
func committedRun(from int64, answer *kmsg.FetchResponseTopicPartition) (run, error) {
	batches, err := splitBatches(nil, answer.RecordBatches)
	if err != nil {
		return run{}, err
	}
	// Not every broker sends them in order.
	aborts := slices.SortedFunc(slices.Values(answer.AbortedTransactions), func(a, b kmsg.FetchResponseTopicPartitionAbortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	r, aborting := run{from: from, to: from, batches: batches[:0]}, map[int64]bool{}
	for _, b := range batches {
		for ; len(aborts) > 0 && aborts[0].FirstOffset < b.end(); aborts = aborts[1:] {
			aborting[aborts[0].ProducerID] = true
		}
		control := b.Attributes&controlBit != 0
		switch r.to = max(r.to, b.end()); {
		case !control && b.NumRecords > 0 && (b.Attributes&transactionalBit == 0 || !aborting[b.ProducerID]):
			r.batches = append(r.batches, b)
		case !b.intact(): // The others are checked in parallel, when they are opened.
			return run{}, damaged(&b)
		case control && b.isAbortMarker():
			delete(aborting, b.ProducerID)
		}
	}
	return r, nil
}

func (b *batch) isAbortMarker() bool {
	var marker record
	// Its key is a version and a type, of two bytes each.
	_, ok := marker.read(b, b.Records)
	return ok && len(marker.key) >= 4 && bytes.Equal(marker.key[2:4], []byte{0, 0})
}

func damaged(b *batch) error {
	return fmt.Errorf("the batch at offset %d does not match its checksum; check the broker's disk", b.FirstOffset)
}

// A record points into an opened batch. Unlike a [kgo.Record], it costs no
// allocation, because its headers stay encoded until a query wants them.
type record struct {
	offset, milliseconds int64
	key, value           []byte // nil for null
	headers              []byte
	body                 []byte // all three
}

// read parses the first record in data, and returns what follows it.
func (r *record) read(b *batch, data []byte) (rest []byte, ok bool) {
	size, at := numberAt(data, 0)
	if size <= 0 || size > int64(len(data)-at) {
		return nil, false
	}
	data, rest = data[:at+int(size)], data[at+int(size):]
	later, at := numberAt(data, at+1) // The first byte is unused.
	place, at := numberAt(data, at)
	if at > len(data) {
		return nil, false
	}
	if r.offset, r.milliseconds = b.FirstOffset+place, b.FirstTimestamp+later; b.Attributes&appendTimeBit != 0 {
		r.milliseconds = b.MaxTimestamp
	}
	r.body = data[at:]
	r.key, at = fieldAt(data, at)
	r.value, at = fieldAt(data, at)
	r.headers = data[min(at, len(data)):]
	count, at := numberAt(data, at)
	for ; count > 0 && at <= len(data); count-- {
		_, at = fieldAt(data, at)
		_, at = fieldAt(data, at)
	}
	return rest, at <= len(data)
}

// hash covers all that a query can see of the record, and nothing that
// compaction or recompression rewrites.
func (r *record) hash() uint64 {
	const odd, other = 0x9e3779b97f4a7c15, 0xc2b2ae3d27d4eb4f
	high, low := bits.Mul64(xxh3.Hash(r.body)^uint64(r.offset)*odd, uint64(r.milliseconds)^other)
	return high ^ low
}

// numberAt returns a varint, and the place after it. That is past the data's end if it is malformed.
func numberAt(data []byte, at int) (int64, int) {
	var zigzag uint64
	for shift := uint(0); uint(at) < uint(len(data)) && shift < 64; shift += 7 {
		digit := data[at]
		zigzag |= uint64(digit&0x7f) << shift
		if at++; digit < 0x80 {
			return int64(zigzag>>1) ^ -int64(zigzag&1), at
		}
	}
	return 0, len(data) + 1
}

// fieldAt is numberAt for bytes that follow their length. It returns nil for a null.
func fieldAt(data []byte, at int) ([]byte, int) {
	switch size, at := numberAt(data, at); {
	case size > int64(len(data)-at):
		return nil, len(data) + 1
	case size < 0:
		return nil, at
	default:
		return data[at : at+int(size)], at + int(size)
	}
}

// A scan steps through the records of an opened batch among the offsets [from, to).
type scan struct {
	record
	batch    *batch
	data     []byte
	left     int32
	from, to int64
	err      error
}

func (o *opener) scan(b *batch, from, to int64) scan {
	data, err := o.open(b)
	return scan{record: record{offset: b.FirstOffset - 1}, batch: b, data: data, left: b.NumRecords, from: from, to: to, err: err}
}

// next returns false at the end, and after an error.
func (s *scan) next() (ok bool) {
	for s.left > 0 && s.err == nil {
		previous := s.offset
		s.left--
		if s.data, ok = s.read(s.batch, s.data); !ok || s.offset <= previous || s.offset >= s.batch.end() {
			s.err = fmt.Errorf("%w, at offset %d", errMalformed, s.batch.FirstOffset)
		} else if s.offset >= s.from {
			return s.offset < s.to
		}
	}
	return false
}

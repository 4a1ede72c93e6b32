package kafka

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/snappy/xerial"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise/reprise/connector"
)

const (
	// maxRequestBytes is a broker's default limit.
	maxRequestBytes = 100 << 20
	// usualBatchBytes is just under a topic's default max.message.bytes.
	usualBatchBytes = 1_000_000
	// maxRoundBytes is little enough to be sent within sinkPatience.
	maxRoundBytes = 4 << 20
	// Upper bounds on the framing of a request, a batch and a record.
	requestOverhead, batchOverhead, recordOverhead = 64 << 10, 70, 32
)

// A lot is a batch that is ready to send, but for its producer's stamp.
type lot struct {
	partition, count int32
	raw              []byte
}

// A round is lots for different partitions, which a broker takes in one request.
type round []lot

// A batcher packs records into rounds, in memory that it uses again.
type batcher struct {
	// limit is the size of a batch before compression. A larger record gets a batch to
	// itself, since it may well fit the topic once it is compressed.
	limit  int
	open   []openBatch // by partition
	held   int         // bytes in them all
	sealed []byte
	rounds []round
}

type openBatch struct {
	count         int32
	first, latest int64 // times
	records       []byte
}

// reset ends the use of the rounds that were returned.
func (b *batcher) reset(partitions, limit int) {
	b.open = slices.Grow(b.open[:0], partitions)[:partitions]
	for i := range b.open {
		b.open[i] = openBatch{records: b.open[i].records[:0]}
	}
	b.limit, b.held, b.sealed, b.rounds = limit, 0, b.sealed[:0], b.rounds[:0]
}

func tooLong() error {
	return &connector.Unacceptable{Cause: fmt.Errorf("it is longer than the limit of %d MiB; write fewer or shorter values", maxRequestBytes>>20)}
}

// add copies a record's time, key, value and headers.
func (b *batcher) add(partition int32, r *record) error {
	o, most := &b.open[partition], recordOverhead+len(r.key)+len(r.value)+len(r.headers)
	if most > maxRequestBytes-requestOverhead {
		return tooLong()
	}
	if b.held+most > maxRoundBytes || o.count > 0 && batchOverhead+len(o.records)+most > b.limit {
		b.endRound()
	}
	if o.count == 0 {
		o.first, o.latest = r.milliseconds, r.milliseconds
	}
	later, place := r.milliseconds-o.first, int64(o.count)
	size := 1 + numberSize(later) + numberSize(place) + fieldSize(r.key) + fieldSize(r.value) + len(r.headers)
	data := append(binary.AppendVarint(o.records, int64(size)), 0)
	data = binary.AppendVarint(binary.AppendVarint(data, later), place)
	o.records = append(appendField(appendField(data, r.key), r.value), r.headers...)
	o.count, o.latest, b.held = o.count+1, max(o.latest, r.milliseconds), b.held+most
	return nil
}

func numberSize(n int64) int { return (bits.Len64(uint64(n<<1^n>>63)|1) + 6) / 7 }

// fieldSize holds for a null too, whose length of -1 takes a byte as 0 does.
func fieldSize(field []byte) int { return numberSize(int64(len(field))) + len(field) }

func appendField(dst, field []byte) []byte {
	if field == nil {
		return binary.AppendVarint(dst, -1)
	}
	return append(binary.AppendVarint(dst, int64(len(field))), field...)
}

func appendText(dst []byte, text string) []byte {
	return append(binary.AppendVarint(dst, int64(len(text))), text...)
}

func appendHeader(dst []byte, name, value string) []byte {
	return appendText(appendText(dst, name), value)
}

// finish returns the rounds of all that was added. They are to be sent in order.
func (b *batcher) finish() []round {
	b.endRound()
	return b.rounds
}

func (b *batcher) endRound() {
	if b.held == 0 {
		return
	}
	var lots round
	for partition := range b.open {
		if o := &b.open[partition]; o.count > 0 {
			start := len(b.sealed)
			b.sealed = o.appendTo(b.sealed) // Earlier lots stay valid in the old array if it has grown.
			lots = append(lots, lot{int32(partition), o.count, b.sealed[start:]})
			o.count, o.records = 0, o.records[:0]
		}
	}
	b.held, b.rounds = 0, append(b.rounds, lots)
}

// appendTo appends the batch, compressed if that makes it smaller.
func (o *openBatch) appendTo(dst []byte) []byte {
	header := kmsg.RecordBatch{
		PartitionLeaderEpoch: -1, Magic: 2, Attributes: transactionalBit,
		LastOffsetDelta: o.count - 1, FirstTimestamp: o.first, MaxTimestamp: o.latest, NumRecords: o.count,
	}
	start := len(dst)
	dst = slices.Grow(header.AppendTo(dst), len(o.records))
	stored := o.records
	// Snappy is framed as Java frames it. A broker checks that with less copying than one large block.
	if packed := xerial.Encode(dst[len(dst):], stored); len(packed) < len(stored) {
		stored, dst[start+attributesEnd-1] = packed, transactionalBit|byte(kgo.CodecSnappy)
	}
	dst = append(dst, stored...) // copies nothing if it was packed in place
	binary.BigEndian.PutUint32(dst[start+lengthAt:], uint32(len(dst)-start-lengthEnd))
	return dst
}

// stamp says who sends the lot, and how many records they have sent its partition before.
func (l lot) stamp(id int64, epoch int16, sequence int32) {
	binary.BigEndian.PutUint64(l.raw[producerAt:], uint64(id))
	binary.BigEndian.PutUint16(l.raw[epochAt:], uint16(epoch))
	binary.BigEndian.PutUint32(l.raw[sequenceAt:], uint32(sequence))
	binary.BigEndian.PutUint32(l.raw[checksumAt:], crc32.Checksum(l.raw[checksummedFrom:], crc32.MakeTable(crc32.Castagnoli)))
}

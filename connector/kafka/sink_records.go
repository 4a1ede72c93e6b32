package kafka

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/format/json"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/internal/work"
	"github.com/reprise/reprise/vector"
)

const (
	headersPerRecord = 3
	// latestRecordTime, in microseconds, is in 2262. The client counts in
	// nanoseconds, and would wrap a later time around.
	latestRecordTime = math.MaxInt64 / 1000
)

// A recordEncoder turns rows into records, in memory that it uses again.
type recordEncoder struct {
	SinkConfig
	partitions   int
	values, keys format.Output
	chunks       []*recordChunk
	records      []*kgo.Record
}

// A recordChunk holds the records of one batch.
type recordChunk struct {
	records     []kgo.Record
	headers     []kgo.RecordHeader
	data        []byte
	keyColumns  []*vector.Vector
	partitioner kgo.TopicPartitioner
	hashed      kgo.Record // carries to the partitioner whatever places a record
}

func newRecordEncoder(config SinkConfig, partitions int) *recordEncoder {
	return &recordEncoder{SinkConfig: config, partitions: partitions, values: json.NewOutput(config.Columns), keys: keyOutput(config.Columns, config.Key)}
}

// keyOutput returns nil if there is no key, or it is bare text.
func keyOutput(columns []vector.Field, key []int) format.Output {
	if fields := vector.Pick(nil, columns, key); len(key) > 1 || len(key) == 1 && fields[0].Type.Kind != vector.Varchar {
		return json.NewOutput(fields)
	}
	return nil
}

// reserve returns a chunk for each of so many batches.
func (e *recordEncoder) reserve(batches int) []*recordChunk {
	for len(e.chunks) < batches {
		// Given a key, this partitioner is Java's: murmur2.
		e.chunks = append(e.chunks, &recordChunk{partitioner: kgo.StickyKeyPartitioner(nil).ForTopic(e.Topic.Name)})
	}
	return e.chunks[:batches]
}

// encode returns the batches' records, which are valid until the next call.
func (e *recordEncoder) encode(batches []*vector.Batch) ([]*kgo.Record, error) {
	chunks := e.reserve(len(batches))
	err := work.Each(max(e.Workers, 1), len(batches), func(_, i int) error { return e.encodeBatch(chunks[i], batches[i]) })
	if err != nil {
		return nil, err
	}
	e.records = e.records[:0]
	var previous *kgo.Record
	for _, chunk := range chunks {
		for i := range chunk.records {
			record := &chunk.records[i]
			if previous != nil && previous.Value == nil && record.Value != nil && sameKey(previous.Key, record.Key) {
				e.records = e.records[:len(e.records)-1] // an update needs no tombstone
			}
			e.records, previous = append(e.records, record), record
		}
	}
	return e.records, nil
}

func sameKey(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }

func (e *recordEncoder) encodeBatch(c *recordChunk, b *vector.Batch) error {
	c.records, c.headers = vector.Resized(c.records, b.Len), vector.Resized(c.headers, b.Len*headersPerRecord)
	c.data, c.keyColumns = c.data[:0], vector.Pick(c.keyColumns[:0], b.Columns, e.Key)
	values, marks := b.Columns[:len(e.Columns)], b.Columns[len(e.Columns):]
	for row := range b.Len {
		at, err := timeOf(b, e.Time, row)
		if err != nil {
			return err
		}
		headers := c.headers[row*headersPerRecord:][:headersPerRecord]
		headers[0] = kgo.RecordHeader{Key: "reprise-version", Value: c.keep(strconv.AppendInt(c.data, marks[0].Ints[row], 10))}
		headers[1] = kgo.RecordHeader{Key: "reprise-mode", Value: c.keep(append(c.data, marks[1].Strings[row]...))}
		headers[2] = kgo.RecordHeader{Key: "reprise-id", Value: c.keep(append(c.data, marks[2].Strings[row]...))}
		record := &c.records[row]
		*record = kgo.Record{Topic: e.Topic.Name, Headers: headers, Timestamp: at}
		if len(b.Weights) == 0 || b.Weights[row] > 0 {
			record.Value = c.keepJSON(e.values, values, row)
		}
		record.Key = c.keepKey(e.keys, c.keyColumns, row)
		record.Partition = c.place(record.Key, headers[2].Value, e.partitions)
	}
	return nil
}

// keepKey returns nil if a row has no key.
func (c *recordChunk) keepKey(output format.Output, columns []*vector.Vector, row int) []byte {
	switch {
	case output != nil:
		return c.keepJSON(output, columns, row)
	case len(columns) == 0 || columns[0].IsNull(row):
		return nil
	default:
		return c.keep(append(c.data, columns[0].Strings[row]...))
	}
}

// place returns the partition of a key, or of a row's id if it has none.
func (c *recordChunk) place(key, id []byte, partitions int) int32 {
	if c.hashed.Key = key; key == nil {
		c.hashed.Key = id
	}
	return int32(c.partitioner.Partition(&c.hashed, partitions))
}

// keep takes c.data with something appended, and returns that part. Earlier
// parts stay valid in the old array if it has grown.
func (c *recordChunk) keep(extended []byte) []byte {
	part := extended[len(c.data):]
	c.data = extended
	return part
}

func (c *recordChunk) keepJSON(output format.Output, columns []*vector.Vector, row int) []byte {
	line := output.AppendRows(c.data, columns, row, row+1)
	return c.keep(line[:len(line)-1])
}

func timeOf(b *vector.Batch, column, row int) (time.Time, error) {
	times := b.Columns[column]
	if times.IsNull(row) {
		times = b.Columns[len(b.Columns)-1]
	}
	micros := times.Ints[row]
	if micros < 0 || micros > latestRecordTime {
		return time.Time{}, &connector.Unacceptable{Cause: fmt.Errorf(
			"its time, %s, is not between 1970 and 2262; name another column in record_time", text.Append(nil, times, row))}
	}
	return time.UnixMicro(micros), nil
}

package kafka

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

const (
	headersPerRecord = 3
	idHeader         = "reprise-id"
	changeHeader     = "reprise-change"
	// latestRecordTime, in microseconds, is in 2262. A client that counts in
	// nanoseconds would wrap a later time around.
	latestRecordTime = math.MaxInt64 / 1000
)

// A recordEncoder turns rows into records, for one goroutine.
type recordEncoder struct {
	*SinkConfig
	values, keys *encoding
	batcher
	scratch      []byte // the parts of one row's records
	lines, ahead []byte // values in JSON, and those of them that are yet to be used
	lead         headerLead
	keyColumns   []*vector.Vector
	partitioner  kgo.TopicPartitioner
	hashed       kgo.Record // carries to the partitioner whatever places a record
}

// A headerLead is the encoded headers up to the id's value, which consecutive rows have in common.
type headerLead struct {
	version int64
	mode    string
	count   int
	encoded []byte
}

// newRecordEncoders registers the schemas that they need.
func newRecordEncoders(ctx context.Context, config *SinkConfig, count int) ([]recordEncoder, error) {
	values, err := config.valueEncoding(ctx)
	if err != nil {
		return nil, err
	}
	keys, err := config.keyEncoding(ctx, config.Columns, config.Key)
	encoders := make([]recordEncoder, count)
	for i := range encoders {
		encoders[i] = recordEncoder{
			SinkConfig: config, values: values, keys: keys,
			scratch: make([]byte, 0, 1), // An empty key or value must not be nil, which stands for none.
			// Given a key, this partitioner is Java's: murmur2.
			partitioner: kgo.StickyKeyPartitioner(nil).ForTopic(config.Topic.Name),
		}
	}
	return encoders, err
}

// encode adds the records of the first of some batches, none of which is empty.
func (e *recordEncoder) encode(batches []*vector.Batch) error {
	b := batches[0]
	var r record
	e.ahead = nil
	for row := range b.Len {
		err := e.fill(&r, b, row, 0)
		if err == nil {
			r.value, err = e.nextValue(b, row)
		}
		needless := false
		switch {
		case err != nil || r.value != nil:
		case row+1 < b.Len:
			needless, err = e.sets(b, row+1, r.key)
		case len(batches) > 1:
			needless, err = e.sets(batches[1], 0, r.key)
		}
		if err == nil && !needless {
			err = e.put(&r, e.idOf(b, row))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sets reports whether a row gives a key a value. An update needs no tombstone before it.
func (e *recordEncoder) sets(b *vector.Batch, row int, key []byte) (bool, error) {
	if deletes(b, row) {
		return false, nil
	}
	own, err := e.keepKey(e.keys, b.Columns, e.Key, row)
	return sameKey(own, key), err
}

func deletes(b *vector.Batch, row int) bool { return len(b.Weights) > 0 && b.Weights[row] <= 0 }

func sameKey(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }

func (e *recordEncoder) idOf(b *vector.Batch, row int) string {
	return b.Columns[len(e.Columns)+2].Strings[row]
}

// fill begins a row, and gives its record all but a value.
func (e *recordEncoder) fill(r *record, b *vector.Batch, row, moreHeaders int) (err error) {
	r.headers = e.begin(b, row, moreHeaders)
	if r.milliseconds, err = timeOf(b, e.Time, row); err == nil {
		r.key, err = e.keepKey(e.keys, b.Columns, e.Key, row)
	}
	return err
}

// value returns nil for a row that deletes its key.
func (e *recordEncoder) value(b *vector.Batch, row int) ([]byte, error) {
	if deletes(b, row) {
		return nil, nil
	}
	return e.keepRow(e.values, b.Columns[:len(e.Columns)], row)
}

// nextValue is value for each row in turn. JSON is written many rows at a time, which is quicker.
func (e *recordEncoder) nextValue(b *vector.Batch, row int) ([]byte, error) {
	const rowsAtATime = 256
	if !e.values.isJSON {
		return e.value(b, row)
	}
	if len(e.ahead) == 0 {
		columns, to := b.Columns[:len(e.Columns)], min(row+rowsAtATime, b.Len)
		// Writing a record that is far too long would take several times its size, only to refuse it.
		if sumTexts(columns, row, to, func(s string) int { return len(s) }) > maxRequestBytes/longestEscape {
			if to = row + 1; deletes(b, row) {
				return nil, nil
			} else if sumTexts(columns, row, to, leastAsJSON) > maxRequestBytes {
				return nil, tooLong()
			}
		}
		e.lines = e.values.lines.AppendRows(e.lines[:0], columns, row, to)
		e.ahead = e.lines
	}
	line := e.ahead[:bytes.IndexByte(e.ahead, '\n')]
	if e.ahead = e.ahead[len(line)+1:]; deletes(b, row) {
		return nil, nil
	}
	return line, nil
}

const longestEscape = len(`\u0000`)

// leastAsJSON returns a length that a text is sure to have as a JSON string.
func leastAsJSON(text string) int {
	length := len(text)
	for i := range len(text) {
		if c := text[i]; c < '\b' || c > '\r' && c < ' ' {
			length += longestEscape - 1
		}
	}
	return length
}

// sumTexts adds up a measure of the VARCHAR values in the rows [from, to).
func sumTexts(columns []*vector.Vector, from, to int, measure func(string) int) (sum int) {
	for _, v := range columns {
		for row := from; row < to && v.Type.Kind == vector.Varchar; row++ {
			if !v.IsNull(row) {
				sum += measure(v.Strings[row])
			}
		}
	}
	return sum
}

// begin ends the use of the last row's records. It returns this one's usual headers, to which so many more must be appended.
func (e *recordEncoder) begin(b *vector.Batch, row, moreHeaders int) []byte {
	marks, l := b.Columns[len(e.Columns):], &e.lead
	if version, mode, count := marks[0].Ints[row], marks[1].Strings[row], headersPerRecord+moreHeaders; version != l.version || mode != l.mode || count != l.count {
		encoded := appendHeader(binary.AppendVarint(l.encoded[:0], int64(count)), "reprise-version", strconv.FormatInt(version, 10))
		*l = headerLead{version, strings.Clone(mode), count, appendText(appendHeader(encoded, "reprise-mode", mode), idHeader)}
	}
	e.scratch = appendText(append(e.scratch[:0], l.encoded...), e.idOf(b, row))
	return slices.Clip(e.scratch)
}

// put adds a record to the partition of its key, or of its row's id if it has none.
func (e *recordEncoder) put(r *record, id string) error {
	if e.hashed.Key = r.key; r.key == nil {
		e.hashed.Key = e.keep(append(e.scratch, id...))
	}
	return e.add(int32(e.partitioner.Partition(&e.hashed, len(e.open))), r)
}

// keepKey returns nil if a row has no key.
func (e *recordEncoder) keepKey(as *encoding, columns []*vector.Vector, key []int, row int) ([]byte, error) {
	switch {
	case as != nil:
		e.keyColumns = vector.Pick(e.keyColumns[:0], columns, key)
		return e.keepRow(as, e.keyColumns, row)
	case len(key) == 0 || columns[key[0]].IsNull(row):
		return nil, nil
	default:
		return e.keep(append(e.scratch, columns[key[0]].Strings[row]...)), nil
	}
}

// keep takes the scratch with something appended, and returns that part. Earlier
// parts stay valid in the old array if it has grown.
func (e *recordEncoder) keep(extended []byte) []byte {
	part := extended[len(e.scratch):]
	e.scratch = extended
	return slices.Clip(part)
}

func (e *recordEncoder) keepRow(as *encoding, columns []*vector.Vector, row int) ([]byte, error) {
	extended, err := as.append(e.scratch, columns, row)
	if err != nil {
		return nil, &connector.Unacceptable{Cause: err}
	}
	return e.keep(extended), nil
}

// timeOf returns a record's time in milliseconds.
func timeOf(b *vector.Batch, column, row int) (int64, error) {
	times := b.Columns[column]
	if times.IsNull(row) {
		times = b.Columns[len(b.Columns)-1]
	}
	micros := times.Ints[row]
	if micros < 0 || micros > latestRecordTime {
		return 0, &connector.Unacceptable{Cause: fmt.Errorf(
			"its time, %s, is not between 1970 and 2262; name another column in record_time", text.Append(nil, times, row))}
	}
	return micros / vector.Millisecond, nil
}

package kafka

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/connector/registry"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/format/json"
	"github.com/reprise/reprise/vector"
)

// The words of a position's proof.
const (
	proofSum   = iota // of the hashes of all records
	proofEnd          // the offset past the last record, or 0 if there was none
	proofHash         // of that record
	proofEpoch        // of the leader that wrote it
)

// decoder is what one worker needs to load chunks. It has one of the three means to decode.
type decoder struct {
	format.Decoder
	messages   format.MessageDecoder
	registered *registry.Decoder
	keyed      *keyedDecoder // may be nil
	opener
}

// An entry is what a chunk keeps of a record.
type entry struct {
	offset, milliseconds int64
	hash                 uint64
	epoch                int32
	// The value is in the chunk's lines, unless it was altered to make a line.
	// Then it is in the extras, like the other two.
	key, value, headers vector.Span
	altered, nullKey    bool
	tombstone           bool
}

// chunk is whole batches of one partition, less any records outside its offsets.
type chunk struct {
	reader       *reader
	want, size   int
	limit        int64
	before, own  *turn
	start, added connector.Position
	err          error

	lines, extras    []byte
	rows, tombstones []entry // in a topic that is [Keyed], tombstones are rows
	// Values that are messages follow one another in the lines, unaltered.
	hasMessages bool
	messages    []vector.Span
}

// Size implements [connector.Chunk].
func (c *chunk) Size() int { return c.size }

// Load implements [connector.Chunk].
func (c *chunk) Load(worker format.Decoder, rows *format.Rows, offsets []int64) []int64 {
	d, source := worker.(*decoder), c.reader.source
	rows.Records, rows.Bad, c.hasMessages = rows.Records[:0], rows.Bad[:0], source.Input == nil
	if c.err = c.unpack(&d.opener); c.err != nil || len(c.rows) == 0 {
		return offsets
	}
	source.recordBytes.Store(int64((len(c.lines) + len(c.extras)) / len(c.rows)))
	c.lines = slices.Grow(c.lines, format.Padding)
	first := len(offsets)
	for i := range c.rows {
		offsets = append(offsets, c.rows[i].offset)
	}
	decode := c.decodeValues
	if d.keyed != nil {
		decode = c.decodeKeyed
	}
	if c.err = decode(d, rows, offsets[first:]); c.err != nil {
		rows.Bad = rows.Bad[:0]
		return offsets[:first]
	}
	return offsets
}

func (c *chunk) origin(offsets []int64) registry.Origin {
	return registry.Origin{Partition: c.reader.log.identity, End: c.limit, Offsets: offsets}
}

// decodeValues gives a row for each value, whose records have the given offsets.
func (c *chunk) decodeValues(d *decoder, rows *format.Rows, offsets []int64) error {
	switch {
	case d.registered != nil:
		return d.registered.Decode(c.reader.ctx, c.lines, c.messages, c.origin(offsets), rows)
	case d.messages != nil:
		d.messages.Decode(c.lines, c.messages, rows)
	default:
		c.decodeLines(d, rows)
	}
	return nil
}

func (c *chunk) decodeLines(d *decoder, rows *format.Rows) {
	d.Decode(c.reader.source.layout, c.lines, rows)
	for i, bad := range rows.Bad {
		if value := bytes.TrimLeft(c.value(d.keyed.recordOf(bad.Row)), jsonSpace); len(value) == 0 {
			rows.Bad[i].Reason = "the value is empty; each record must hold one JSON object"
		} else if value[0] != '{' {
			rows.Bad[i].Reason = fmt.Sprintf("the value starts with %q; each record must hold one JSON object", value[:1])
		}
	}
}

// unpack takes the chunk's turn, and copies out its records.
func (c *chunk) unpack(o *opener) error {
	batches, err := c.reader.take(c)
	if err != nil {
		return err
	}
	for i := range batches {
		records := o.scan(&batches[i], c.before.end, c.own.end)
		if int64(len(c.lines)+len(c.extras)+len(records.data)) > expandedBytes.Most() {
			return tooLarge(&batches[i])
		}
		c.lines = slices.Grow(c.lines, len(records.data)+format.Padding)
		for records.next() {
			c.add(&records.record, batches[i].PartitionLeaderEpoch)
		}
		if records.err != nil {
			return records.err
		}
	}
	c.added = c.measure(c.own.end)
	return nil
}

const jsonSpace = " \t\r\n"

func (c *chunk) add(r *record, epoch int32) {
	entries := &c.rows
	if r.value == nil && c.reader.source.Keyed == nil {
		entries = &c.tombstones
	}
	*entries = append(*entries, entry{})
	e := &(*entries)[len(*entries)-1]
	e.offset, e.milliseconds, e.hash, e.epoch = r.offset, r.milliseconds, r.hash(), epoch
	if e.nullKey = r.key == nil; !e.nullKey {
		e.key = keep(&c.extras, r.key)
	}
	if len(r.headers) > 1 { // One byte says that there are none.
		e.headers = keep(&c.extras, r.headers)
	}
	switch {
	case r.value == nil:
		e.tombstone = true
	case c.hasMessages:
		e.value = keep(&c.lines, r.value)
		c.messages = append(c.messages, e.value)
	case len(r.value) > 0 && r.value[0] == '{' && bytes.IndexByte(r.value, '\n') < 0:
		e.value = keep(&c.lines, r.value)
		c.lines = append(c.lines, '\n')
	default:
		e.value, e.altered = keep(&c.extras, r.value), true
		c.lines = json.AppendLine(c.lines, r.value)
	}
}

func keep(buffer *[]byte, data []byte) vector.Span {
	start := len(*buffer)
	*buffer = append(*buffer, data...)
	return vector.Span{Start: int32(start), End: int32(len(*buffer))}
}

func (c *chunk) extra(span vector.Span) []byte { return c.extras[span.Start:span.End] }

func (c *chunk) value(row int) []byte {
	e := &c.rows[row]
	if e.altered {
		return c.extra(e.value)
	}
	return c.lines[e.value.Start:e.value.End]
}

// measure returns what the chunk's records before an offset add to a position.
func (c *chunk) measure(offset int64) connector.Position {
	before := func(entries []entry) []entry {
		count, _ := slices.BinarySearchFunc(entries, offset, func(e entry, offset int64) int { return cmp.Compare(e.offset, offset) })
		return entries[:count]
	}
	added := connector.Position{Offset: offset}
	for _, entries := range [][]entry{before(c.rows), before(c.tombstones)} {
		for i := range entries {
			if added.Proof[proofSum] += entries[i].hash; entries[i].tombstone {
				added.Tombstones++
			}
		}
		if n := len(entries); n > 0 && uint64(entries[n-1].offset) >= added.Proof[proofEnd] {
			last := entries[n-1]
			added.Proof[proofEnd], added.Proof[proofHash], added.Proof[proofEpoch] = uint64(last.offset+1), last.hash, uint64(last.epoch)
		}
	}
	return added
}

func (c *chunk) after(added connector.Position) connector.Position {
	sum := c.start.Proof[proofSum] + added.Proof[proofSum]
	if added.Proof[proofEnd] == 0 {
		added.Proof = c.start.Proof
	}
	added.Proof[proofSum], added.Tombstones = sum, c.start.Tombstones+added.Tombstones
	return added
}

// Place implements [connector.Chunk].
func (c *chunk) Place(start connector.Position) (connector.Position, error) {
	switch {
	case has[*diag.Error](c.err):
		return start, c.err
	case c.err != nil:
		return start, fmt.Errorf("cannot read %s at offset %d: %w", c.reader.name, start.Offset, c.err)
	}
	c.start = start
	return c.after(c.added), nil
}

// PositionAt implements [connector.Chunk].
func (c *chunk) PositionAt(offset int64) connector.Position { return c.after(c.measure(offset)) }

// Record implements [connector.Chunk].
func (c *chunk) Record(row int) (raw []byte, line int64) { return bytes.Clone(c.value(row)), 0 }

// Release implements [connector.Chunk].
func (c *chunk) Release() {
	source := c.reader.source
	*c = chunk{lines: c.lines[:0], extras: c.extras[:0], rows: c.rows[:0], tombstones: c.tombstones[:0], messages: c.messages[:0]}
	source.chunks.Put(c)
}

package file

import (
	"bytes"
	"io"
	"math/bits"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/format"
)

var newline = []byte{'\n'}

// chunk is the records that end within the bytes [from, to) of a file.
type chunk struct {
	named
	reader      *reader
	stored      stored
	form        form
	contents    io.ReaderAt
	length      int64 // of the contents
	from, to    int64
	last        bool // nothing more can be claimed for now
	before, own *turn

	memory []byte
	data   []byte // the file from base to the end of the last record; nil if none ends here
	base   int64
	start  int64              // where the chunk before ended
	first  int64              // of the first record to decode: start, or past the header or a long record
	long   *longRecord        // the first row, if that is too long
	added  connector.Position // what the chunk adds to the position at start
	// placed is the position that the chunk was given, and atStart that with any bytes that were skipped since.
	placed, atStart connector.Position
	rows            *format.Rows
	err             error

	counted, countedLines int64 // where the last call to Record stopped
}

// final reports whether whatever is left at the end is a record.
func (c *chunk) final() bool { return c.last && c.reader.complete }

// Size implements [connector.Chunk].
func (c *chunk) Size() int { return int(c.to - c.from) }

// Load implements [connector.Chunk].
func (c *chunk) Load(decoder format.Decoder, rows *format.Rows, offsets []int64) []int64 {
	c.rows, rows.Records, rows.Bad, rows.Assumed = rows, rows.Records[:0], rows.Bad[:0], rows.Assumed[:0]
	if c.err == nil {
		c.err = c.frame()
	}
	if c.contents = nil; c.err != nil || c.data == nil {
		return offsets
	}
	// The decoder counts the lines of the records, so only those before them are counted here.
	c.added = c.measure(c.first, c.own.end)
	if records := c.data[c.first-c.base:]; len(records) > 0 {
		if c.final() && !c.reader.source.isBinary() && !bytes.HasSuffix(records, newline) {
			records, c.added.Lines = append(records, '\n'), c.added.Lines-1
		}
		decoder.Decode(c.own.layout, records, rows)
		c.added.Lines += int64(rows.Lines)
	}
	if c.err = c.testAssumptions(); c.err != nil {
		rows.Records, rows.Bad = rows.Records[:0], rows.Bad[:0]
		return offsets
	}
	if c.long != nil {
		c.addLong()
		offsets = append(offsets, c.long.offset)
	}
	for _, span := range rows.Records {
		offsets = append(offsets, c.first+int64(span.Start))
	}
	return offsets
}

// measure returns what the bytes from the chunk's start to offset add to a
// position, with only the lines before countTo.
func (c *chunk) measure(countTo, offset int64) connector.Position {
	added := connector.Position{Offset: offset, Proof: digest(c.data[:offset-c.base], c.base)}
	if !c.reader.source.isBinary() {
		added.Lines = int64(bytes.Count(c.data[c.start-c.base:countTo-c.base], newline))
	}
	return added
}

// sum returns a position, moved on by what some bytes add.
func sum(p, added connector.Position) connector.Position {
	added.Lines += p.Lines
	added.Proof[blockSum] += p.Proof[blockSum]
	return added
}

// Place implements [connector.Chunk].
func (c *chunk) Place(start connector.Position) (connector.Position, error) {
	switch {
	case c.err != nil:
		return start, c.cannotRead(c.err)
	case c.data == nil:
		return start, nil
	}
	c.placed, c.atStart = start, start
	origin := c.measure(c.start, c.start).Proof[tailHash]
	if c.long != nil {
		origin, c.atStart = c.long.origin, sum(start, c.long.skipped)
	}
	if origin != start.Proof[tailHash] {
		return start, c.reader.source.edited(c.name, start.Offset)
	}
	c.counted, c.countedLines = c.start, c.atStart.Lines
	return sum(c.atStart, c.added), nil
}

// PositionAt implements [connector.Chunk].
func (c *chunk) PositionAt(offset int64) connector.Position {
	if c.long != nil && offset == c.long.offset {
		return sum(c.placed, c.long.before)
	}
	if offset-c.start <= c.own.end-offset {
		return sum(c.atStart, c.measure(offset, offset))
	}
	// Nearer the end, it is quicker to take away what follows.
	added, tail := c.added, tailStart(offset)
	added.Offset, added.Proof[tailHash] = offset, digest(c.data[tail-c.base:offset-c.base], tail)[tailHash]
	added.Proof[blockSum] -= digest(c.data[tail-c.base:], tail)[blockSum]
	if !c.reader.source.isBinary() {
		added.Lines -= int64(bytes.Count(c.data[offset-c.base:], newline))
	}
	return sum(c.atStart, added)
}

// Record implements [connector.Chunk].
func (c *chunk) Record(row int) (raw []byte, line int64) {
	if c.long != nil {
		if row--; row < 0 {
			return bytes.Clone(c.long.head), c.lineAfter(c.placed.Lines + c.long.before.Lines)
		}
	}
	span := c.rows.Records[row]
	offset := c.first + int64(span.Start)
	if offset < c.counted {
		c.counted, c.countedLines = c.start, c.atStart.Lines
	}
	c.countedLines += int64(bytes.Count(c.data[c.counted-c.base:offset-c.base], newline))
	c.counted = offset
	raw = c.data[offset-c.base:]
	return bytes.Clone(raw[:min(len(raw), int(span.End-span.Start))]), c.lineAfter(c.countedLines)
}

func (c *chunk) lineAfter(lines int64) int64 {
	if c.reader.source.isBinary() {
		return 0
	}
	return lines + 1
}

// Release implements [connector.Chunk].
func (c *chunk) Release() {
	class, _ := sizeClass(c.Size())
	pool := &c.reader.source.chunks[class]
	*c = chunk{memory: c.memory}
	pool.Put(c)
}

const sizeClasses = 64

// sizeClass rounds a chunk's size up by at most a quarter, so that chunks of many sizes can reuse one another's memory.
func sizeClass(size int) (class, rounded int) {
	last := max(size, blockBytes) - 1
	shift := bits.Len(uint(last)) - 3
	return (4*shift + last>>shift) % sizeClasses, (last>>shift + 1) << shift
}

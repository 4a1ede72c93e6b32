package file

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/vector"
)

// MaxRecordBytes is the longest record that can be read.
const MaxRecordBytes = 16 << 20

var errTooLong = fmt.Errorf("a record is longer than the limit of %d MiB; look for a missing line end or an unclosed quote", MaxRecordBytes>>20)

// headroom is how much is read before a chunk's own bytes, for the record that
// the chunk before it left unfinished and the open block of the digest.
const headroom = 2 * blockBytes

var newline = []byte{'\n'}

// chunk is the records that end within the bytes [from, to) of a file.
type chunk struct {
	reader      *reader
	from, to    int64
	final       bool // whatever is left at the end is a record
	before, own *turn

	memory []byte
	data   []byte // the file from base to the end of the last record; nil if none ends here
	base   int64
	start  int64              // where the chunk before ended
	first  int64              // of the first record: start, or past the header
	added  connector.Position // what the chunk adds to the position at its start
	placed connector.Position
	rows   *format.Rows
	err    error

	counted, countedLines int64 // where the last call to Record stopped
}

// Size implements [connector.Chunk].
func (c *chunk) Size() int { return int(c.to - c.from) }

// Load implements [connector.Chunk].
func (c *chunk) Load(decoder format.Decoder, rows *format.Rows, offsets []int64) []int64 {
	c.rows, rows.Records, rows.Bad = rows, rows.Records[:0], rows.Bad[:0]
	if c.err = c.frame(); c.err != nil || c.data == nil {
		return offsets
	}
	// The decoder counts the lines of the records, so only a header's are counted here.
	c.added = c.measure(c.first, c.own.end)
	records := c.data[c.first-c.base:]
	if len(records) == 0 {
		return offsets
	}
	if c.final && !bytes.HasSuffix(records, newline) {
		records, c.added.Lines = append(records, '\n'), c.added.Lines-1
	}
	decoder.Decode(c.own.layout, records, rows)
	c.added.Lines += int64(rows.Lines)
	// Only the first record can be longer than a chunk.
	if len(rows.Records) > 0 && rows.Records[0].End-rows.Records[0].Start > MaxRecordBytes {
		c.err = errTooLong
	}
	for _, span := range rows.Records {
		offsets = append(offsets, c.first+int64(span.Start))
	}
	return offsets
}

// frame reads the chunk's bytes and takes its turn.
func (c *chunk) frame() (err error) {
	defer func() {
		c.own.err = err
		close(c.own.done)
	}()
	file, err := c.reader.open()
	if err != nil {
		return err
	}
	defer file.Close()
	if err := c.read(file, max(c.from-headroom, 0)); err != nil {
		return err
	}
	if <-c.before.done; c.before.err != nil {
		return c.before.err
	}
	c.start, c.own.layout = c.before.end, c.before.layout
	// In the middle of a long record there is no need to read back to its start.
	if !c.final && !bytes.Contains(c.data[c.from-c.base:], newline) {
		c.own.end, c.data = c.start, nil
		return c.checkLength()
	}
	if base := tailStart(c.start); base >= c.base {
		c.data, c.base = c.data[base-c.base:], base
	} else if err := c.read(file, base); err != nil {
		return err
	}
	if c.own.layout == nil {
		if c.own.layout, err = c.reader.readLayout(file); err != nil {
			return err
		}
	}
	return c.cut()
}

// read fills data with the bytes from base to c.to.
func (c *chunk) read(file io.ReaderAt, base int64) error {
	length := int(c.to - base)
	if need := max(length, c.Size()+headroom) + len(newline) + format.Padding; cap(c.memory) < need || cap(c.memory) > 4*need {
		c.memory = make([]byte, need)
	}
	c.data, c.base = c.memory[:length], base
	_, err := file.ReadAt(c.data, base)
	return err
}

// cut decides where the chunk's records begin and end.
func (c *chunk) cut() error {
	c.first, c.own.end = c.start, c.start
	if layout := c.own.layout; layout != nil && int64(layout.Start()) <= c.to {
		c.first, c.own.end = max(c.start, int64(layout.Start())), c.to
		if !c.final {
			c.own.end = c.first + int64(layout.Cut(c.data[c.first-c.base:]))
		}
	}
	c.data = c.data[:c.own.end-c.base]
	return c.checkLength()
}

func (c *chunk) checkLength() error {
	if c.to-c.own.end > MaxRecordBytes+int64(len("\r\n")) {
		return errTooLong
	}
	return nil
}

// measure returns what the bytes from the chunk's start to offset add to a
// position, with only the lines before countTo.
func (c *chunk) measure(countTo, offset int64) connector.Position {
	lines := bytes.Count(c.data[c.start-c.base:countTo-c.base], newline)
	return connector.Position{Offset: offset, Lines: int64(lines), Proof: digest(c.data[:offset-c.base], c.base)}
}

func (c *chunk) after(added connector.Position) connector.Position {
	added.Lines += c.placed.Lines
	added.Proof[blockSum] += c.placed.Proof[blockSum]
	return added
}

// Metadata implements [connector.Chunk]. The only key is "file".
func (c *chunk) Metadata(_ string, v *vector.Vector) {
	name := strings.ToValidUTF8(c.reader.name, "\uFFFD")
	for row := range v.Strings {
		v.Strings[row] = name
	}
}

// Place implements [connector.Chunk].
func (c *chunk) Place(start connector.Position) (connector.Position, error) {
	name := c.reader.name
	switch {
	case errors.Is(c.err, errTooLong):
		return start, fmt.Errorf("%s:%d: %w", name, start.Lines+1, c.err)
	case errors.Is(c.err, io.EOF), errors.Is(c.err, fs.ErrNotExist):
		return start, cannot("read", name, connector.ErrMoved)
	case c.err != nil:
		return start, cannot("read", name, c.err)
	case c.data == nil:
		return start, nil
	case c.measure(c.start, c.start).Proof[tailHash] != start.Proof[tailHash]:
		return start, edited(name, start.Offset)
	}
	c.placed, c.counted, c.countedLines = start, c.start, start.Lines
	return c.after(c.added), nil
}

// PositionAt implements [connector.Chunk].
func (c *chunk) PositionAt(offset int64) connector.Position {
	return c.after(c.measure(offset, offset))
}

// Record implements [connector.Chunk].
func (c *chunk) Record(row int) (raw []byte, line int64) {
	span := c.rows.Records[row]
	offset := c.first + int64(span.Start)
	if offset < c.counted {
		c.counted, c.countedLines = c.start, c.placed.Lines
	}
	c.countedLines += int64(bytes.Count(c.data[c.counted-c.base:offset-c.base], newline))
	c.counted = offset
	raw = c.data[offset-c.base:]
	return bytes.Clone(raw[:min(len(raw), int(span.End-span.Start))]), c.countedLines + 1
}

// Release implements [connector.Chunk].
func (c *chunk) Release() { c.reader.source.chunks.Put(c) }

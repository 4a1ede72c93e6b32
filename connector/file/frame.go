package file

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/room"
	"github.com/reprise/reprise/internal/work"
)

const (
	// headroom is how much is read before a chunk's own bytes, for the record that
	// the chunk before it left unfinished and the open block of the digest.
	headroom = 2 * blockBytes
	// maxChunkBytes is small enough that only a chunk's first record can be too long.
	maxChunkBytes = format.MaxRecordBytes / 4
	// spare is the capacity that follows a chunk's data.
	spare = len("\n") + format.Padding
)

// heldRecord is as far as max_record can go in this process.
var heldRecord = room.Limit{Usual: 512 << 20, Cost: 8}

// A turn is what a chunk hands to the next. Its fields are set before done closes.
type turn struct {
	done chan struct{}
	// end is where the last whole record ends or, within a long one, how far that has been skipped.
	end    int64
	layout format.Layout // nil until the file's header is whole
	// rest is the file from tailStart(end), if that is more than headroom.
	rest []byte
	// fruitless is how many bytes after end are known to hold no whole record.
	fruitless int
	long      *longRecord
	err       error
}

// frame reads the chunk's bytes and takes its turn.
func (c *chunk) frame() (err error) {
	defer func() {
		c.own.err, c.before = err, nil
		close(c.own.done)
	}()
	if c.form.wrapped {
		<-c.before.done
	}
	err = c.read()
	if <-c.before.done; cmp.Or(c.before.err, err) != nil {
		return cmp.Or(c.before.err, err)
	}
	c.start, c.own.end, c.own.layout, c.long = c.before.end, c.before.end, c.before.layout, c.before.long
	if base, rest := tailStart(c.start), c.before.rest; rest == nil {
		c.data, c.base = c.data[base-c.base:], base
	} else if overlap := c.from - c.base; bytes.HasSuffix(rest, c.data[:overlap]) {
		own := c.data[overlap:]
		c.data, c.base, c.before.rest = append(slices.Grow(rest, len(own)+spare), own...), base, nil
	} else {
		return connector.ErrMoved
	}
	if c.own.layout == nil {
		if c.own.layout, err = c.readLayout(); err != nil {
			return err
		}
	}
	if err := c.cut(); err != nil {
		return err
	}
	c.handOn()
	return nil
}

// read fills data with the chunk's own bytes and the headroom before them.
func (c *chunk) read() error {
	before := headroom
	if work.Closed(c.before.done) && c.from-tailStart(c.before.end) <= blockBytes && c.before.rest == nil {
		before = blockBytes // as for nearly every chunk of many files, which would feel the rest
	}
	if _, size := sizeClass(c.Size()); cap(c.memory) < size+before+spare {
		c.memory = make([]byte, size+before+spare)
	}
	c.base = max(c.from-int64(before), 0)
	c.data = c.memory[:c.to-c.base]
	_, err := c.contents.ReadAt(c.data, c.base)
	return err
}

// window is how many bytes a record must end within, with its line end.
func (r Reading) window() int { return cmp.Or(r.MaxRecord, format.MaxRecordBytes) + len("\r\n") }

// readLayout returns nil if the file does not yet hold its whole header.
func (c *chunk) readLayout() (format.Layout, error) {
	source := c.reader.source
	contents := io.NewSectionReader(source.contents(c.stored, c.form), 0, c.length)
	for size := blockBytes; ; size *= 4 {
		head, n := c.data, int(min(int64(size), c.length))
		if c.base != 0 || len(head) < n {
			var err error
			head = make([]byte, size, size+format.Padding)
			if n, err = contents.ReadAt(head, 0); err != nil && !errors.Is(err, io.EOF) {
				return nil, err
			}
		}
		layout, err := source.Input.Layout(head[:n], c.reader.complete && n < size)
		switch {
		case !errors.Is(err, format.ErrShortHead):
			return layout, err
		case n < size:
			return nil, nil
		case size >= format.MaxRecordBytes:
			return nil, fmt.Errorf("no record starts in its first %d MiB; check the format, and the line ends", size>>20)
		}
	}
}

// cut decides where the chunk's records begin and end.
func (c *chunk) cut() error {
	layout, window := c.own.layout, c.reader.source.window()
	if c.first = c.start; layout == nil || int64(layout.Start()) > c.to {
		return nil
	}
	c.first = max(c.start, int64(layout.Start()))
	c.own.end = c.first
	records := c.data[c.first-c.base:]
	if most := int(heldRecord.Most()); c.long == nil && most < min(len(records), window-len("\r\n")) && layout.Cut(records) == 0 {
		return fmt.Errorf("the record at byte %d is longer than the limit of %s; allow more memory, or lower max_record to set it aside", c.first, heldRecord.Size())
	}
	if c.long == nil && len(records) > window && layout.Cut(records[:window]) == 0 {
		if err := c.startSkipping(window); err != nil {
			return err
		}
	}
	if c.long != nil {
		if !c.skip() {
			return nil
		}
		records, c.before.fruitless = c.data[c.first-c.base:], 0
	}
	switch tried := c.before.fruitless; {
	case c.final():
		c.own.end = c.to
	case !c.last && len(records) < min(tried+tried/4, window):
		// Searching a long record again for each chunk would take quadratic time.
		c.own.fruitless = tried
	default:
		length := layout.Cut(records)
		c.own.end, c.own.fruitless = c.first+int64(length), len(records)-length
	}
	return nil
}

// handOn leaves the chunk with its whole records, if it has any, and the next with the rest.
func (c *chunk) handOn() {
	rest := c.data[tailStart(c.own.end)-c.base:]
	idle := c.own.end == c.start && c.long == nil || c.own.long != nil
	switch pooled := cap(c.data) <= cap(c.memory); {
	case len(rest) <= headroom:
	case idle && !pooled:
		c.own.rest = rest
	default:
		c.own.rest = bytes.Clone(rest)
	}
	if c.data = c.data[:c.own.end-c.base]; idle {
		c.data = nil
	}
}

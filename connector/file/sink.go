package file

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"io"
	"time"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/vector"
)

// cursorInterval is how often the cursor is saved. A stale one costs only the
// time to write the same bytes again.
const cursorInterval = 200 * time.Millisecond

// Sink writes a folder of parts for each version, and links "current" to the
// one that is shown.
type Sink struct {
	parts
	lock    io.Closer
	last    lastPart
	spool   disk.Spool
	written cursor
	saved   cursor
	due     time.Time // when a commit next saves the cursor
	failed  bool      // the part may not hold what written says
	ahead   int64     // the rows that Claim found past the cursor, which an auditor then compares too
}

// A lastPart is how rows reach the one part that can still change.
type lastPart interface {
	// resume checks the part that the written cursor names, and goes on from there.
	resume() error
	// write lays rows out, and counts them in the written cursor.
	write(batches []*vector.Batch) error
	// copyStart gives a part that was just begun the rows that it inherits from
	// the same part of an earlier version, whose cursor is held.
	copyStart(earlier *parts, held cursor) error
	// checkEnd refuses a part that goes on past the rows that belong in it.
	checkEnd() error
	// withholds reports whether there is anything that readers see only after a save.
	withholds() bool
	// save makes what was written durable, and then stores the cursor.
	save() error
	close() error
}

var _ interface {
	connector.Swapper
	connector.Restater
	connector.Vetter
	connector.Paced
	connector.Adoptable
} = (*Sink)(nil)

// NewSink returns a file sink.
func NewSink(config SinkConfig) *Sink { return &Sink{parts: parts{SinkConfig: config}} }

func (s *Sink) newLastPart() lastPart {
	if s.Packer != nil {
		return &replacer{Sink: s}
	}
	return &appender{Sink: s}
}

// Write implements [connector.Sink].
func (s *Sink) Write(_ context.Context, batches []*vector.Batch, after connector.Cursor) error {
	// Any rows that were skipped come before these.
	before := after.Rows
	for _, b := range batches {
		if err := s.check(b.Columns, b.Len); err != nil {
			return err
		}
		before -= int64(b.Len)
	}
	s.written.rows = before
	return s.fail(s.last.write(batches))
}

// Saved implements [connector.Lazy].
func (s *Sink) Saved() int64 { return s.saved.rows }

// Commit implements [connector.Sink].
func (s *Sink) Commit(context.Context) error {
	err := cmp.Or(s.spool.Flush(), s.last.checkEnd())
	if err == nil && !time.Now().Before(s.due) {
		err = s.last.save()
	}
	return s.fail(err)
}

// Withheld implements [connector.Paced].
func (s *Sink) Withheld() (until time.Time, some bool) { return s.due, s.last.withholds() }

func (s *Sink) store(c cursor) error {
	s.saved, s.due = c, time.Now().Add(cursorInterval)
	return disk.Save(s.Files, s.resolve(s.cursorName()), s.saved.code)
}

// Close implements [connector.Sink].
func (s *Sink) Close() (err error) {
	if !s.failed {
		err = s.last.save()
	}
	s.failed = true // until it is opened again, there is nothing to save
	return s.fail(errors.Join(err, s.last.close(), s.lock.Close()))
}

func (s *Sink) fail(err error) error {
	s.failed = s.failed || err != nil
	return s.explain("write to", err)
}

// extend appends to a file that holds the part as far as the written cursor, once the spool is flushed.
func (s *Sink) extend(file disk.File, pieces ...[]byte) error {
	offset := s.written.length
	for _, piece := range pieces {
		s.written.length += int64(len(piece))
		s.written.checksum = crc32.Update(s.written.checksum, castagnoli, piece)
	}
	return s.spool.Append(file, offset, pieces...)
}

// closeFile closes a file that was extended, if it is open.
func (s *Sink) closeFile(file *disk.File) error { return errors.Join(s.spool.Flush(), closeOnce(file)) }

func (s *Sink) overlong() error {
	return s.tampered(s.partName(s.written.part), "has bytes at its end that this state folder did not write").
		WithHint("something else has appended to it, or the state folder is an older copy")
}

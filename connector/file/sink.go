package file

import (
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
	part    disk.File
	written cursor
	saved   cursor
	savedAt time.Time
	failed  bool // the part may not hold what written says
}

var _ interface {
	connector.Swapper
	connector.Restater
	connector.Vetter
} = (*Sink)(nil)

// NewSink returns a file sink.
func NewSink(config SinkConfig) *Sink { return &Sink{parts: parts{SinkConfig: config}} }

// Write implements [connector.Sink].
func (s *Sink) Write(_ context.Context, batches []*vector.Batch, after connector.Cursor) error {
	spans, err := s.encode(batches)
	// Any rows that were skipped come before these.
	s.written.rows = after.Rows - (s.rows - s.written.laid)
	for _, span := range spans {
		if err == nil && span.part != s.written.part {
			err = s.roll(span.part)
		}
		if err == nil {
			err = s.append(span.encoded)
		}
		s.written.rows += int64(span.to - span.from)
		s.written.laid += int64(span.to - span.from)
	}
	return s.fail(err)
}

func (s *Sink) append(data []byte) error {
	_, err := s.part.WriteAt(data, s.written.length)
	s.written.length += int64(len(data))
	s.written.checksum = crc32.Update(s.written.checksum, crc32.MakeTable(crc32.Castagnoli), data)
	return err
}

// roll finishes the open part and starts the next. The cursor moves first, so
// once readers see a part, no crash can make the sink need an earlier one.
func (s *Sink) roll(part int64) error {
	if err := s.checkEnd(); err != nil {
		return err
	}
	s.written.part, s.written.length, s.written.checksum = part, 0, 0
	if err := s.save(); err != nil {
		return err
	}
	finished := s.part
	s.part = nil
	return errors.Join(finished.Close(), s.openPart())
}

// openPart opens the part that s.written names, and starts it if it is new.
func (s *Sink) openPart() (err error) {
	if s.part, err = disk.Reopen(s.Files, s.resolve(s.partName(s.written.part))); err != nil || s.written.length > 0 {
		return err
	}
	return s.append(s.Output.AppendHeader(nil))
}

// checkEnd refuses a part that goes on past the rows that belong in it.
func (s *Sink) checkEnd() error {
	size, err := disk.Size(s.part)
	if err == nil && size > s.written.length {
		return s.tampered(s.partName(s.written.part), "has bytes at its end that this state folder did not write").
			WithHint("something else has appended to it, or the state folder is an older copy")
	}
	return err
}

// Saved implements [connector.Lazy].
func (s *Sink) Saved() int64 { return s.saved.rows }

// Commit implements [connector.Sink].
func (s *Sink) Commit(context.Context) error {
	err := s.checkEnd()
	if err == nil && time.Since(s.savedAt) >= cursorInterval {
		err = s.save()
	}
	return s.fail(err)
}

func (s *Sink) save() error {
	// A header alone is not vouched for, so that it can change until there is a row.
	if err := s.part.Sync(); err != nil || s.written.rows == s.saved.rows && s.written.part == s.saved.part {
		return err
	}
	return s.store(s.written)
}

func (s *Sink) store(c cursor) error {
	s.saved, s.savedAt = c, time.Now()
	return disk.Save(s.Files, s.resolve(s.cursorName()), s.saved.code)
}

// Close implements [connector.Sink].
func (s *Sink) Close() (err error) {
	if !s.failed {
		err = s.save()
	}
	if s.part != nil {
		err = errors.Join(err, s.part.Close())
	}
	return s.fail(errors.Join(err, s.lock.Close()))
}

func (s *Sink) fail(err error) error {
	s.failed = s.failed || err != nil
	return s.explain("write to", err)
}

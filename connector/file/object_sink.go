package file

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"time"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/blob"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/vector"
)

const (
	objectPrefix = "part-"
	// objectBytes is about how much a part holds when there is a backlog.
	objectBytes = 16 << 20
)

func objectName(before int64, extension string) string {
	return fmt.Sprintf("%s%012d%s", objectPrefix, before, extension)
}

// ObjectSink writes parts that never change to a prefix in S3. No two objects can be written at once, so a
// part is committed inside the cursor, and then copied to its name by this writer or the next.
type ObjectSink struct {
	SinkConfig
	store blob.Store
	every time.Duration
	// session tells this writer from others with the same owner.
	session string
	opened  bool

	saved objectCursor
	tag   string
	// held is the rows after the saved cursor, up to written.
	held    *vector.Batch
	weight  int64
	written connector.Cursor
	due     time.Time
	// ctx is that of the last call, which Close goes by. It is nil if nothing more may be written.
	ctx context.Context
}

var _ interface {
	connector.Restater
	connector.Vetter
	connector.Adoptable
	connector.Auditable
	connector.Paced
	connector.Lazy
} = (*ObjectSink)(nil)

// NewObjectSink returns a sink whose prefix is all of a store. It shows new rows at most once in every so long.
func NewObjectSink(config SinkConfig, store blob.Store, every time.Duration) *ObjectSink {
	return &ObjectSink{SinkConfig: config, store: store, every: every, session: rand.Text()}
}

// Write implements [connector.Sink].
func (s *ObjectSink) Write(ctx context.Context, batches []*vector.Batch, after connector.Cursor) error {
	for _, b := range batches {
		if err := s.check(b.Columns, b.Len); err != nil {
			return err
		}
	}
	for _, b := range batches {
		rows := &vector.Batch{Len: b.Len, Columns: b.Columns}
		if s.held == nil {
			s.held = rows.Like()
		}
		s.held.AppendRange(rows, 0, b.Len)
		s.held.Own()
		s.weight += weigh(b.Columns, 0, b.Len)
	}
	if s.written = after; s.weight < objectBytes {
		return s.note(ctx, nil)
	}
	return s.note(ctx, s.flush(ctx))
}

// note returns the outcome of a call, and keeps Close from writing after a failure.
func (s *ObjectSink) note(ctx context.Context, err error) error {
	if s.ctx = ctx; err != nil {
		s.ctx = nil
	}
	return err
}

// flush makes a part of the rows that are held.
func (s *ObjectSink) flush(ctx context.Context) (err error) {
	if s.written == s.saved.Cursor {
		return nil
	}
	var part pending
	if s.held != nil && s.held.Len > 0 {
		part.name = objectName(s.saved.Rows, s.Extension())
		if part.data, err = s.whole(s.held); err != nil {
			return err
		}
		s.held.Reset()
	}
	s.weight, s.due = 0, time.Now().Add(s.every)
	return s.publish(ctx, s.written, part)
}

// settle shows every row, and takes the last part out of the cursor, so that it is not written again once a reader has removed it.
func (s *ObjectSink) settle(ctx context.Context) error {
	if err := s.flush(ctx); err != nil || s.saved.part.name == "" {
		return err
	}
	return s.publish(ctx, s.written, pending{})
}

// Commit implements [connector.Sink].
func (s *ObjectSink) Commit(ctx context.Context) error {
	if time.Now().Before(s.due) {
		return s.note(ctx, nil)
	}
	return s.note(ctx, s.settle(ctx))
}

// Withheld implements [connector.Paced].
func (s *ObjectSink) Withheld() (until time.Time, some bool) {
	return s.due, s.written != s.saved.Cursor || s.saved.part.name != ""
}

// Saved implements [connector.Lazy].
func (s *ObjectSink) Saved() int64 { return s.saved.Rows }

// Restate implements [connector.Restater].
func (s *ObjectSink) Restate(ctx context.Context, changes connector.Changes, after connector.Cursor) error {
	writing, rows, err := s.restatement(changes)
	if err != nil {
		return err
	}
	var part pending
	if err = s.flush(ctx); err == nil && rows != nil {
		part.name = restatementName(s.saved.Rows, s.Extension())
		if part.data, err = writing.whole(rows); err == nil {
			err = s.describe(ctx, path.Dir(part.name), writing.Output)
		}
	}
	if s.written = after; err == nil {
		err = s.publish(ctx, after, part)
	}
	return s.note(ctx, err)
}

// describe keeps the schema of a folder's objects beside them, if they need one.
func (s *ObjectSink) describe(ctx context.Context, folder string, output format.Output) (err error) {
	if described, ok := output.(format.Described); ok {
		name, text := described.Schema()
		_, err = s.store.Put(ctx, path.Join(folder, name), "", text)
	}
	return err
}

// Close implements [connector.Sink]. Rows that a stop keeps it from showing are given to the next writer.
func (s *ObjectSink) Close() (err error) {
	if ctx := s.ctx; ctx != nil {
		if err = s.settle(ctx); ctx.Err() != nil && errors.Is(err, ctx.Err()) {
			err = nil
		}
	}
	s.ctx, s.held, s.weight = nil, nil, 0
	return err
}

package file

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/blob"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/disk"
)

const cursorKey = ".cursor"

// An objectCursor is replaced only by compare-and-set.
type objectCursor struct {
	connector.Claim
	session string
	// writes makes each differ from all before it, and so have a tag of its own.
	writes int64
	part   pending
}

// A pending part is committed, and may not have reached its name. Any writer may copy it there, however late.
type pending struct {
	name string
	data []byte
}

func (c *objectCursor) code(coder *codec.Coder) {
	codec.String(coder, &c.Owner)
	codec.Int(coder, &c.Version)
	codec.Int(coder, &c.Rows)
	codec.Word(coder, &c.Proof)
	codec.String(coder, &c.session)
	codec.Int(coder, &c.writes)
	codec.String(coder, &c.part.name)
	codec.String(coder, &c.part.data)
}

// load returns the stored cursor, which has no owner if there is no output.
func (s *ObjectSink) load(ctx context.Context) (c objectCursor, tag string, err error) {
	data, tag, err := s.store.Get(ctx, cursorKey)
	if errors.Is(err, fs.ErrNotExist) {
		for _, err = range s.store.List(ctx, objectPrefix, "") {
			if err == nil {
				err = s.refuse("has parts, but no " + cursorKey + " that says who wrote them")
			}
			return c, "", err
		}
		return c, blob.Absent, nil
	} else if err != nil {
		return c, "", err
	}
	if err = disk.DecodeRecord(bytes.NewReader(data), c.code); errors.Is(err, disk.ErrNewer) {
		return c, "", disk.Unreadable(Join(s.Path.Written, cursorKey), err)
	} else if err != nil {
		return c, "", s.refuse("has a " + cursorKey + " that is damaged")
	}
	return c, tag, nil
}

func (s *ObjectSink) refuse(problem string) error {
	return diag.New(diag.Refused, "%s %s", s.Path.Written, problem).WithWay("write anew", "delete all that is under it, or give the sink another path")
}

// loadOwn refuses output that is not that of the owner's version.
func (s *ObjectSink) loadOwn(ctx context.Context, owner string, version int) (objectCursor, string, error) {
	c, tag, err := s.load(ctx)
	switch {
	case err != nil || c.Owner == "":
	case c.Owner != owner:
		err = s.foreign()
	case c.Version != version:
		err = s.refuse("holds the output of another version")
	}
	c.Owner, c.Version = owner, version
	return c, tag, err
}

// Claim implements [connector.Adoptable].
func (s *ObjectSink) Claim(ctx context.Context) (connector.Claim, error) {
	c, _, err := s.load(ctx)
	return c.Claim, err
}

// Vet implements [connector.Vetter].
func (s *ObjectSink) Vet(ctx context.Context, t connector.Takeover) error {
	_, _, err := s.loadOwn(ctx, t.Owner, t.Version)
	return err
}

// Open implements [connector.Sink].
func (s *ObjectSink) Open(ctx context.Context, owner string, version int) (connector.Cursor, error) {
	c, tag, err := s.loadOwn(ctx, owner, version)
	switch {
	case err != nil:
	case !s.opened:
		err = blob.CheckConditions(ctx, s.store)
	case tag != blob.Absent && c.session != s.session:
		err = s.replaced()
	}
	if err != nil {
		return connector.Cursor{}, err
	}
	s.saved, s.tag, s.written, s.due = c, tag, c.Cursor, time.Time{}
	if err = s.publish(ctx, c.Cursor, c.part); errors.Is(err, connector.ErrTakenOver) {
		// That may have been a late write of this process or of the last. The next attempt finds out.
		err = &connector.Unavailable{Cause: errors.New("the cursor of " + s.Path.Written + " moved while it was being opened")}
	} else if err == nil {
		err = s.describe(ctx, "", s.Output)
	}
	return c.Cursor, s.note(ctx, err)
}

// publish moves the cursor, if no other writer has, and only then shows the part.
func (s *ObjectSink) publish(ctx context.Context, after connector.Cursor, part pending) error {
	next := objectCursor{s.saved.Claim, s.session, s.saved.writes + 1, part}
	next.Cursor = after
	tag, err := s.store.Put(ctx, cursorKey, s.tag, disk.EncodeRecord(0, next.code))
	if errors.Is(err, blob.ErrConflict) {
		return s.replaced()
	} else if err != nil {
		return err
	}
	if s.saved, s.tag, s.opened = next, tag, true; part.name != "" {
		_, err = s.store.Put(ctx, part.name, "", part.data)
	}
	return err
}

func (s *ObjectSink) replaced() error {
	return diag.New(diag.Refused, "%w %s", connector.ErrTakenOver, s.Path.Written).
		WithHint("it was started while this one was running, paused or cut off, with the same remote state, a copy of the state folder, or --adopt").
		WithWay("go on", "leave that process running, and do not start this one again")
}

// Package publish copies results to sinks, each at its own pace.
package publish

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/view"
	"github.com/reprise/reprise/internal/work"
	"github.com/reprise/reprise/vector"
)

// A Target is a sink as one version configures it.
type Target struct {
	Sink connector.Sink
	// Form is equal for two targets that can stand in for each other.
	Form    string
	Columns []vector.Field
	Marks   Marks
	// Changelog is nil if rows cannot be updated.
	Changelog *Changelog
	// WriteRows is about how many rows are handed to the sink at a time.
	WriteRows int
	// SetAside says that a row which the sink cannot take does not stop the run.
	SetAside bool
	// Transactional says that the sink stores its cursor with every write.
	Transactional bool
}

// A Publisher is a cursor that sends an outlet its legs. Those are given to each
// call, and none is open. They only ever grow at the end.
type Publisher struct {
	Name, Owner string
	// Adopted is the cursor that the sink had when it was taken over from another state folder, if it was.
	Adopted connector.Cursor
	Library *view.Library
	// Home is the version that began the outlet, and Index the sink's place in it.
	Home  *store.Version
	Index int
	// Writer is the version to open the sink as, and Connect returns any version's target.
	Writer  int
	Connect func(writer int) (*Target, error)
	// Throttle paces corrected history, and Halt ends the sending of that.
	Throttle *work.Throttle
	Halt     context.Context
	// AcceptGap lets a sink that needs rows which were pruned go on without them.
	AcceptGap bool
	Command   string
	Health    connector.Health
	// Confirm, if set, fails unless this process has owned the state within so long.
	Confirm func(within time.Duration) error

	// Sent is how many rows the sink holds, and Safe how many it would after a crash.
	// Both are known once it is Opened, when it held Began.
	Sent, Safe, Began atomic.Int64
	Opened            atomic.Bool

	target  *Target // nil while the sink is closed
	last    *Target // outlives that
	reading *reading
	marks   [][]*vector.Vector
	refuser *store.Refuser
	portion portion
}

// Feed is the legs of an outlet.
type Feed struct {
	Legs []store.Leg
	// Lost is how many rows at their start it takes to include all that were pruned.
	Lost int64
}

// Rows returns how many rows the legs have.
func (f Feed) Rows() (rows int64) {
	for _, leg := range f.Legs {
		rows += leg.Rows()
	}
	return rows
}

// Find returns the leg that holds a row, and how many of that leg's rows come before.
func (f Feed) Find(row int64) (leg int, into int64) {
	for ; leg < len(f.Legs) && row >= f.Legs[leg].Rows(); leg++ {
		row -= f.Legs[leg].Rows()
	}
	return leg, row
}

// do calls act with the sink open, and waits out any outage. After one nothing
// is assumed: the sink is opened again, and its cursor says what it has.
func (p *Publisher) do(ctx context.Context, feed Feed, act func() error) error {
	return connector.Retry(ctx, p.Health, func() (err error) {
		if p.target == nil {
			if err = p.reopen(ctx, feed); err == nil {
				p.Health(nil)
			}
		}
		if err == nil {
			err = act()
		}
		if errors.Is(err, connector.ErrTakenOver) && p.Confirm != nil && p.Halt.Err() == nil {
			// If it is still the owner, an earlier one has come in between, and will write nothing.
			err, p.last = cmp.Or(p.confirm(0), error(&connector.Unavailable{Cause: connector.ErrTakenOver})), nil
		}
		if _, passing := errors.AsType[*connector.Unavailable](err); passing {
			return cmp.Or(err, p.Close())
		}
		return err
	})
}

// Lease is how long a process acts on the knowledge that it owns the state.
const Lease = 2 * time.Second

func (p *Publisher) confirm(within time.Duration) error {
	if p.Confirm == nil {
		return nil
	}
	return p.Confirm(within)
}

// Publish brings the sink to the end of the feed.
func (p *Publisher) Publish(ctx context.Context, feed Feed) error {
	return p.do(ctx, feed, func() error { return p.publish(ctx, feed) })
}

func (p *Publisher) publish(ctx context.Context, feed Feed) error {
	if err := p.copyTo(ctx, feed, feed.Rows()); err != nil {
		return err
	}
	err := p.target.Sink.Commit(ctx)
	if lazy, ok := p.target.Sink.(connector.Lazy); ok {
		p.Safe.Store(lazy.Saved())
	} else if err == nil {
		p.Safe.Store(p.Sent.Load())
	}
	return err
}

// Withheld reports whether the sink needs another Publish to show rows that it has, and from when.
func (p *Publisher) Withheld() (until time.Time, some bool) {
	if p.target != nil {
		if paced, ok := p.target.Sink.(connector.Paced); ok {
			return paced.Withheld()
		}
	}
	return time.Time{}, false
}

// Finish shows the rows that a sink withholds, by closing it. Unlike [Publisher.Close], it waits out an outage.
func (p *Publisher) Finish(ctx context.Context, feed Feed) error {
	if _, some := p.Withheld(); !some {
		return nil
	}
	return p.do(ctx, feed, func() error {
		if err := p.publish(ctx, feed); err != nil {
			return err
		}
		return cmp.Or(p.Close(), ctx.Err()) // a sink that is stopped gives those rows up
	})
}

// Show brings the sink to the end of the feed, and then switches its readers over.
func (p *Publisher) Show(ctx context.Context, feed Feed) error {
	return p.do(ctx, feed, func() error {
		if err := p.publish(ctx, feed); err != nil {
			return err
		}
		if swapper, swaps := p.target.Sink.(connector.Swapper); swaps {
			if err := p.confirm(0); err != nil {
				return err
			}
			return swapper.Show(ctx)
		}
		return nil
	})
}

// Inherit fills a sink that holds nothing yet from an earlier version's output.
func (p *Publisher) Inherit(ctx context.Context, feed Feed, legacy connector.Legacy) error {
	return p.do(ctx, feed, func() (err error) {
		if p.Sent.Load() == 0 {
			if err = p.target.Sink.(connector.Swapper).Inherit(ctx, legacy); err == nil {
				p.Sent.Store(legacy.Rows)
			}
		}
		return err
	})
}

// reopen opens the very sink that was last open, if any, since only that can tell whether another process has come in between.
func (p *Publisher) reopen(ctx context.Context, feed Feed) (err error) {
	if p.last == nil {
		if p.last, err = p.Connect(p.Writer); err != nil {
			return err
		}
	}
	return p.open(ctx, feed, p.last)
}

func (p *Publisher) open(ctx context.Context, feed Feed, target *Target) error {
	p.last = target
	if err := p.confirm(Lease); err != nil {
		return err
	}
	cursor, err := target.Sink.Open(ctx, p.Owner, p.Home.Number)
	if err != nil {
		return err
	}
	// Any later owner then opens the sink after this process, which shuts this one out.
	p.target = target
	if err := p.confirm(0); err != nil {
		return err
	}
	p.Sent.Store(cursor.Rows)
	if p.Safe.Store(cursor.Rows); !p.Opened.Swap(true) {
		p.Began.Store(cursor.Rows)
	}
	return p.checkCursor(feed, cursor)
}

// checkCursor refuses a sink that holds rows which are not this state folder's.
func (p *Publisher) checkCursor(feed Feed, cursor connector.Cursor) error {
	var mismatch *diag.Error
	if durable := feed.Rows(); cursor.Rows > durable {
		mismatch = diag.New(diag.Refused, "sink %s holds %d rows, but this state folder knows of only %d", p.Name, cursor.Rows, durable).
			WithHint("the state folder is an older copy, or has lost the end of its journal")
	} else if cursor.Rows > feed.Lost && cursor.Proof != 0 && cursor != p.Adopted {
		r, err := p.read(feed, cursor.Rows-1, nil)
		if err != nil {
			return err
		}
		_, provenance, err := r.Next(0)
		if err := errors.Join(err, r.Close()); err != nil || sameBlock(provenance.Proof, cursor.Proof) {
			return err
		}
		mismatch = diag.New(diag.Refused, "the %d rows that sink %s holds are not the ones in this state folder", cursor.Rows, p.Name).
			WithHint("a copy of the state folder has run, and published rows of its own")
	}
	if mismatch == nil {
		return nil
	}
	return mismatch.WithWay("go on", "use the newest state folder").WithWay("write all of the output again", "move the sink's output away, or point the sink elsewhere")
}

// Audit checks that the sink holds the feed's rows, as far as its cursor, and
// returns how many it compared. If settled then says that nothing has been
// published since, the sink must hold no more. Its one target must be a [connector.Auditor].
func (p *Publisher) Audit(ctx context.Context, feed Feed, target *Target, settled func() bool) (compared int64, err error) {
	auditor := target.Sink.(connector.Auditor)
	cursor, err := auditor.Open(ctx, p.Owner, p.Home.Number)
	if err != nil {
		return 0, err
	}
	p.Sent.Store(0)
	p.target, p.Connect = target, func(int) (*Target, error) { return target, nil }
	defer func() { err = errors.Join(err, p.Close()) }()
	if err := p.copyTo(ctx, feed, min(cursor.Rows, feed.Rows())); err != nil || cursor.Rows < feed.Rows() {
		return auditor.Compared(), err
	}
	if err := auditor.Commit(ctx); err != nil && settled() {
		return auditor.Compared(), err
	}
	return auditor.Compared(), nil
}

// Close closes the sink, if it is open.
func (p *Publisher) Close() (err error) {
	if p.target != nil {
		if err = p.target.Sink.Close(); err == nil {
			if lazy, ok := p.target.Sink.(connector.Lazy); ok {
				p.Safe.Store(lazy.Saved())
			}
		}
	}
	if p.refuser != nil {
		err = errors.Join(err, p.refuser.Close())
	}
	p.target, p.refuser = nil, nil
	return errors.Join(err, p.stopReading())
}

package connector

import (
	"context"
	"time"

	"github.com/reprise/reprise/vector"
)

// A Cursor is how much of a result a sink holds.
type Cursor struct {
	Rows int64
	// Proof ties the rows to one output log. A sink that checks its own bytes may
	// return 0 instead of storing it.
	Proof uint64
}

// A Sink takes the rows of one result, in order, and keeps a cursor with them.
// Only durable rows reach it, so after a crash it is given again exactly the
// rows past its cursor.
//
// After an [Unavailable] error the sink is closed and opened again. After an
// [Unacceptable] one it stays open, and holds none of that Write's rows.
type Sink interface {
	// Open shuts out any earlier writer and returns the cursor. Owner identifies
	// the state folder: a sink refuses output that another owner wrote. Opened
	// again, it refuses if another process has opened it in between.
	Open(ctx context.Context, owner string, version int) (Cursor, error)
	// Write takes the next rows, after which the cursor is as given. A sink with
	// transactions stores both in one. There may be no rows, if one was set aside.
	// The batches are lent. In one with weights, -1 deletes the row's key.
	Write(ctx context.Context, batches []*vector.Batch, after Cursor) error
	// Commit says that the sink has now been given at least every row that was
	// durable when it was opened, and asks it to show them to readers.
	Commit(ctx context.Context) error
	// Close saves the cursor if that is safe, and lets go. It follows any
	// successful Open.
	Close() error
}

// A Lazy sink saves its cursor only now and then.
type Lazy interface {
	// Saved returns the rows that its cursor would have after a crash.
	Saved() int64
}

// A Paced sink shows rows only now and then, since that is costly, and always when it is closed.
type Paced interface {
	// Withheld reports whether the last Commit left rows unshown, and from when another would show them.
	Withheld() (until time.Time, some bool)
}

// An Auditable sink can prove that it still holds what it was given.
type Auditable interface {
	Auditor() Auditor
}

// An Auditor is a sink that changes nothing. Its Open returns the cursor; it is
// then given the rows before the cursor, from the first, and fails at a
// difference. Its Commit fails if anything follows those rows. It is given restated rows only if it is a [Restater].
type Auditor interface {
	Sink
	// Compared returns how many rows it found. Readers may have removed others.
	Compared() int64
}

// A Claim is whose output a sink holds, and how much of it.
type Claim struct {
	// Owner is "" if it holds none.
	Owner string
	// Version is the latest that has output there.
	Version int
	Cursor
	// Corrected says that the cursor is known to count more than the rows of a result.
	Corrected bool
}

// An Adoptable sink can be continued by a state folder that did not write it.
type Adoptable interface {
	// Claim changes nothing, and disturbs no writer. The sink is not open.
	Claim(ctx context.Context) (Claim, error)
}

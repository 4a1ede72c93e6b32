package connector

import (
	"context"

	"github.com/reprise/reprise/vector"
)

// A Sink takes the rows of one result, in order, and keeps with them a cursor:
// the number of rows that it holds. Only durable rows reach it, so after a
// crash it is given again exactly the rows past its cursor.
type Sink interface {
	// Open shuts out any other writer and returns the cursor. Owner identifies
	// the state folder: a sink refuses output that another owner wrote.
	Open(ctx context.Context, owner string, version int) (rows int64, err error)
	// Write takes the next rows. The batches are lent.
	Write(ctx context.Context, batches []*vector.Batch) error
	// Commit says that the sink has now been given at least every row that was
	// durable when it was opened, and asks it to show them to readers.
	Commit(ctx context.Context) error
	// Close saves the cursor if that is safe, and lets go. It follows any
	// successful Open.
	Close() error
}

// An Auditable sink can prove that it still holds what it was given.
type Auditable interface {
	Auditor() Auditor
}

// An Auditor is a sink that changes nothing. Its Open returns the cursor; it is
// then given the rows before the cursor, from the first, and fails at a
// difference. Its Commit fails if anything follows those rows.
type Auditor interface {
	Sink
	// Compared returns how many rows it found. Readers may have removed others.
	Compared() int64
}

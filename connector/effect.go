package connector

import (
	"context"
	"encoding/json"
	"time"
)

// A Delivery is one message about an effect. Every attempt at it is the same.
type Delivery struct {
	// ID is the idempotency key.
	ID     string
	Effect string
	// Action is "send", "amend" or "retract". Mode is "live", or for one that was
	// released, "backfill", "replay" or "restate".
	Action, Mode string
	// Time is when it became due.
	Time time.Time
	// Data is the row, as a JSON object. An amendment also has the Previous one,
	// and a retraction has only that.
	Data, Previous json.RawMessage
}

// A Receiver acts on effects. Calls for different keys overlap.
type Receiver interface {
	// Deliver returns nil once the delivery has been accepted. After an
	// [Unacceptable] error it is parked, and after any other it is tried again.
	Deliver(ctx context.Context, d Delivery) error
	// Close ends all use of the receiver.
	Close() error
}

// Busy is a receiver's request to be left alone for a while.
type Busy struct {
	Cause error
	For   time.Duration
}

func (e *Busy) Error() string { return e.Cause.Error() }

// Unwrap returns the cause.
func (e *Busy) Unwrap() error { return e.Cause }

package work

import (
	"context"
	"math"
	"sync/atomic"

	"golang.org/x/time/rate"
)

// sharesPerSecond is how finely a throttle spreads rows, and how soon a new rate applies.
const sharesPerSecond = 20

// A Throttle paces rows. It is safe for concurrent use.
//
// Each rate has a limiter of its own, since rows that were taken at a high rate would take long to pay for at a low one.
type Throttle struct{ limiter atomic.Pointer[rate.Limiter] }

// NewThrottle returns a throttle with no limit.
func NewThrottle() *Throttle {
	t := &Throttle{}
	t.Set(0)
	return t
}

// Set allows so many rows a second, or any number for 0.
func (t *Throttle) Set(rows int64) {
	limit := rate.Limit(rows)
	if rows == 0 {
		limit = rate.Inf
	}
	if old := t.limiter.Load(); old == nil || old.Limit() != limit {
		// Room for a second share makes up for a caller that comes back late.
		t.limiter.Store(rate.NewLimiter(limit, 2*share(limit)))
	}
}

func share(limit rate.Limit) int { return int(max(min(limit/sharesPerSecond, math.MaxInt32), 1)) }

// Share returns how many rows to handle at a time.
func (t *Throttle) Share() int { return share(t.limiter.Load().Limit()) }

// Wait returns once so many more rows are allowed, or the rate has changed.
func (t *Throttle) Wait(ctx context.Context, rows int) error {
	for limiter := t.limiter.Load(); rows > 0 && ctx.Err() == nil && limiter == t.limiter.Load(); {
		some := min(rows, share(limiter.Limit()))
		if rows -= some; limiter.WaitN(ctx, some) != nil {
			<-ctx.Done() // it fails only if ctx has ended, or is about to
		}
	}
	return ctx.Err()
}

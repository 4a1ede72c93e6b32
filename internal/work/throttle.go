package work

import (
	"context"
	"math"

	"golang.org/x/time/rate"
)

// sharesPerSecond is how finely a throttle spreads rows, and how soon a new rate applies.
const sharesPerSecond = 20

// A Throttle paces rows. It is safe for concurrent use.
type Throttle struct{ limiter *rate.Limiter }

// NewThrottle returns a throttle with no limit.
func NewThrottle() *Throttle { return &Throttle{rate.NewLimiter(rate.Inf, 0)} }

// Set allows so many rows a second, or any number for 0.
func (t *Throttle) Set(rows int64) {
	if rows == 0 {
		t.limiter.SetLimit(rate.Inf)
	} else if rate.Limit(rows) != t.limiter.Limit() {
		// Room for a second share makes up for a caller that comes back late.
		t.limiter.SetBurst(2 * share(rate.Limit(rows)))
		t.limiter.SetLimit(rate.Limit(rows))
	}
}

func share(limit rate.Limit) int { return int(max(min(limit/sharesPerSecond, math.MaxInt32), 1)) }

// Share returns how many rows to handle at a time.
func (t *Throttle) Share() int { return share(t.limiter.Limit()) }

// Wait returns once so many more rows are allowed.
func (t *Throttle) Wait(ctx context.Context, rows int) error {
	for rows > 0 && ctx.Err() == nil {
		// It fails if the rate has just been lowered, or if ctx is about to end.
		if some := min(rows, t.Share()); t.limiter.WaitN(ctx, some) == nil {
			rows -= some
		} else if _, ends := ctx.Deadline(); ends && some <= t.limiter.Burst() {
			<-ctx.Done()
		}
	}
	return ctx.Err()
}

package window

import (
	"github.com/reprise/reprise/internal/function"
	"github.com/reprise/reprise/internal/operator"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/vector"
)

// furthestTime is about 285,000 years from 1970, and leaves room for any window around it.
const furthestTime = 9e18

// A cut is a stretch of time in which no window starts or ends, and the first
// window that ends after it begins. Between hops that do not touch, that window starts later.
type cut struct{ from, to, start, end int64 }

// A cutter finds the windows of times, for one worker. Windows come in the order of their ends.
type cutter struct {
	kind         plan.WindowKind
	steps, sizes function.Ruler
	step, size   int64 // each in its ruler's units
	excess       int64 // of the size over whole steps
	last         cut

	sieve operator.Sieve
	froms []int64 // for each row that was admitted, where its cut begins
}

func newCutters(w plan.Window, workers int) []*cutter {
	// The binder has loaded the zone, so this cannot fail.
	steps, _ := function.NewRuler(w.Step, w.Zone)
	sizes, _ := function.NewRuler(w.Size, w.Zone)
	units := func(p vector.Period) int64 { return int64(p.Months) + int64(p.Days) + p.Micros }
	step, size := units(w.Step), units(w.Size)
	return operator.PerWorker(workers, func() *cutter {
		return &cutter{kind: w.Kind, steps: steps, sizes: sizes, step: step, size: size, excess: size % step}
	})
}

func floorTo(position, multiple int64) int64 {
	rest := position % multiple
	return position - rest - multiple&(rest>>63)
}

// at returns the cut that holds a time. It is valid until the next call.
func (c *cutter) at(time int64) *cut {
	if time < c.last.from || time >= c.last.to {
		c.move(time)
	}
	return &c.last
}

func (c *cutter) move(time int64) {
	r, position := &c.sizes, c.sizes.Position(time)
	switch c.kind {
	case plan.Hop:
		// A window starts with each step, and one ends the excess after that.
		from := floorTo(position, c.step)
		to, end := from+c.excess, from+c.excess
		if position >= to {
			from, to, end = to, from+c.step, end+c.step
		}
		c.last = cut{r.Instant(from), r.Instant(to), r.Instant(end - c.size), r.Instant(end)}
	case plan.Session:
		from := r.Instant(floorTo(position, c.size))
		c.last = cut{from, from + c.size, from, from + c.size}
	default:
		position = floorTo(position, c.size)
		start, end := r.Instant(position), r.Instant(position+c.size)
		from := start
		if c.kind == plan.Cumulate {
			first := c.steps.Position(start)
			position = first + floorTo(c.steps.Position(time)-first, c.step)
			from, end = c.steps.Instant(position), min(end, c.steps.Instant(position+c.step))
		}
		c.last = cut{from, end, start, end}
	}
}

// admit returns the rows of b that are in some window and are not late, and sets
// c.froms. A row is late for a session if its watermark is past its time, and
// otherwise if the first window that holds it has closed.
func (c *cutter) admit(worker int, b *vector.Batch, clock plan.Clock, reject operator.Rejecter) *vector.Batch {
	times, watermarks := b.Columns[clock.Column], b.Order[0].Ints
	rows, froms := c.sieve.Rows[:0], c.froms[:0]
	for row, time := range times.Ints {
		if times.IsNull(row) {
			reject(worker, b, row, operator.Fault{Reason: "its time is NULL"})
			continue
		}
		if time < -furthestTime || time > furthestTime {
			reject(worker, b, row, operator.Fault{Reason: "its time is too near the limit of a timestamp for a window"})
			continue
		}
		at := c.at(time)
		deadline, reason := at.end-1, closedReason
		if c.kind == plan.Session {
			deadline, reason = time, "its session may already have closed"
		}
		switch {
		case time < at.start:
		case clock.Judge && watermarks[row] > deadline:
			reject(worker, b, row, operator.Fault{Late: true, Reason: reason, Shortfall: vector.Shift(watermarks[row], -deadline)})
		default:
			rows, froms = append(rows, int32(row)), append(froms, at.from)
		}
	}
	c.sieve.Rows, c.froms = rows, froms
	return c.sieve.Pick(b)
}

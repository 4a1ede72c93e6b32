package source

import (
	"math"

	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/vector"
)

// leastDayRows keeps sparse input from making a step, and a checkpoint, of every row.
const leastDayRows = 64

// endOfDay returns where a step is to end that could go up to a point, and notes whether that leaves rows for the next.
func (r *Reader) endOfDay(until point) point {
	if r.unfinished = false; !r.ByDay {
		return until
	}
	watermark, _ := r.ration(until, leastDayRows)
	if watermark == vector.MaxTime {
		return until
	}
	last := max(watermark, vector.Shift(plan.Floor(watermark, vector.Day), vector.Day-1))
	end := earlier(until, point{last, math.MaxInt, 0})
	r.unfinished = r.ready(end) < r.ready(until)
	return end
}

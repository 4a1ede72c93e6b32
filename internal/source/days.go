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
	first, rows := vector.MaxTime, r.ready(until)
	r.each(func(p *partition) {
		if p.nextChunk() != nil {
			first = min(first, p.nextWatermark())
		}
	})
	const longest = 1 << 16 * vector.Day
	for span := vector.Day; rows > leastDayRows && span < longest; span *= 2 {
		end := earlier(until, point{max(first, vector.Shift(plan.Floor(first, vector.Day), span-1)), math.MaxInt, 0})
		if taken := r.ready(end); taken >= leastDayRows {
			r.unfinished = taken < rows
			return end
		}
	}
	return until
}

package operator

import (
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/vector"
)

// A Gate keeps rows that are late, or have no time, out of a stateful operator.
type Gate struct {
	Clock plan.Clock
	// Grace is how far a row's watermark may be past its time before it is late.
	Grace  int64
	Reason string // why a late row is set aside
	Reject Rejecter
}

// Admit returns the rows of b that may enter, and sets the others aside. A row
// is judged by its own watermark, so the verdict does not depend on how
// partitions interleave.
func (g *Gate) Admit(worker int, b *vector.Batch, sieve *Sieve) *vector.Batch {
	times, watermarks := b.Columns[g.Clock.Column], b.Order[0].Ints
	if len(times.Nulls) == 0 && (!g.Clock.Judge || !anyLate(times.Ints, watermarks, g.Grace)) {
		return b
	}
	sieve.Rows = sieve.Rows[:0]
	for row, time := range times.Ints {
		deadline := vector.Shift(time, g.Grace)
		switch {
		case times.IsNull(row):
			g.Reject(worker, b, row, Fault{Reason: "its time is NULL"})
		case g.Clock.Judge && watermarks[row] > deadline:
			g.Reject(worker, b, row, Fault{Late: true, Reason: g.Reason, Shortfall: vector.Shift(watermarks[row], -deadline)})
		default:
			sieve.Rows = append(sieve.Rows, int32(row))
		}
	}
	return sieve.Pick(b)
}

func anyLate(times, watermarks []int64, grace int64) bool {
	for row, time := range times {
		if watermarks[row] > time+grace {
			return true
		}
	}
	return false
}

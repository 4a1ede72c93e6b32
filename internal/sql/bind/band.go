package bind

import (
	"math"
	"slices"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/sql/syntax"
)

// A band says that lower <= right - left <= upper, for one column of each side.
type band struct {
	columns      [2]int // each numbered within its side
	lower, upper int64
	conjuncts    []*conjunct // that say so
	clocks       [2]plan.Clock
}

const (
	noLower     = math.MinInt64
	noUpper     = math.MaxInt64
	bandExample = "bound the two event times both ways, with constant intervals in units up to days:\n" +
		"ON a.id = b.id AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '5' MINUTE"
)

// band takes from the conjuncts the first band that is closed at both ends and
// lies between event times. It reports false if none is closed.
func (j *join) band(inputs *[2]*relation, conjuncts []*conjunct) (band, bool) {
	var problem *diag.Error
	for _, b := range j.candidates(inputs, j.bands(conjuncts)) {
		if b.lower == noLower || b.upper == noUpper {
			continue
		}
		if err := b.setClocks(*inputs, j.span); err != nil {
			problem = err
			continue
		}
		if b.lower > b.upper {
			syntax.Fail(diag.At(j.span, "no two times can satisfy this join's bounds").
				WithHint("check the signs, and put the earlier bound first in BETWEEN"))
		}
		for _, c := range b.conjuncts {
			*c.used = true
		}
		return b, true
	}
	// Whoever wrote a band expects bounded state, so it is not taken for a residual.
	if problem != nil {
		syntax.Fail(problem)
	}
	return band{}, false
}

func (b *band) setClocks(inputs [2]*relation, span diag.Span) (err *diag.Error) {
	for side, rows := range inputs {
		if b.clocks[side], err = rows.clock(b.columns[side], span); err != nil {
			return err
		}
	}
	return nil
}

// bands returns what the conjuncts say about each pair of time columns.
func (j *join) bands(conjuncts []*conjunct) (bands []band) {
	for _, c := range conjuncts {
		if b, ok := j.bandOf(c); ok {
			bands = narrow(bands, b)
		}
	}
	return bands
}

// narrow adds b to the bands, as part of any that has the same columns.
func narrow(bands []band, b band) []band {
	i := slices.IndexFunc(bands, func(other band) bool { return other.columns == b.columns })
	if i < 0 {
		return append(bands, b)
	}
	same := &bands[i]
	same.lower, same.upper, same.conjuncts = max(same.lower, b.lower), min(same.upper, b.upper), append(same.conjuncts, b.conjuncts...)
	return bands
}

// comparisons gives the range of x - y for which each operator holds.
var comparisons = map[string][2]int64{
	"=": {0, 0}, "<": {noLower, -1}, "<=": {noLower, 0}, ">": {1, noUpper}, ">=": {0, noUpper},
}

// bandOf reads one comparison of a left time with a right time.
func (j *join) bandOf(c *conjunct) (band, bool) {
	limits, ok := comparisons[c.Name()]
	var difference sum
	if *c.used || !ok || !difference.add(c.Args[0], 1, j.span) || !difference.add(c.Args[1], -1, j.span) || len(difference.terms) != 2 {
		return band{}, false
	}
	left, right, split := difference.terms[0], difference.terms[1], j.first(1)
	if left.column > right.column {
		left, right = right, left
	}
	if left.sign == right.sign || left.column >= split || right.column < split {
		return band{}, false
	}
	// The difference is right.sign * (right - left) + offset.
	b := band{columns: [2]int{left.column, right.column - split}, lower: noLower, upper: noUpper, conjuncts: []*conjunct{c}}
	ends := [2]*int64{&b.lower, &b.upper}
	if right.sign < 0 {
		ends[0], ends[1] = ends[1], ends[0]
	}
	for i, limit := range limits {
		if limit != noLower && limit != noUpper {
			*ends[i] = right.sign * (limit - difference.offset)
		}
	}
	return b, true
}

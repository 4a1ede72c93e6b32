package bind

import (
	"slices"

	"github.com/reprise/reprise/internal/expr"
	"github.com/reprise/reprise/internal/sql/plan"
)

// fixed reports whether the column is a bound of windows that all have one length.
func (t timing) fixed() bool {
	w := t.window
	return t.size > 0 && (w.Kind == plan.Tumble || w.Kind == plan.Hop) && w.Zone == "" && w.Size.Months == 0
}

func (t timing) isStart() bool { return t.size > 0 && t.bound == startBound }

// candidates returns the bands that a join can go by, best first. It adds to
// the inputs any window_end that one of them needs.
//
// The start of a window cannot tell which rows are late, and if lengths vary it
// holds results back by the greatest. So bands are also restated for the end,
// which besides makes one of ts >= window_start AND ts < window_end.
func (j *join) candidates(inputs *[2]*relation, written []band) []band {
	var direct, restated, varying []band
	for _, b := range written {
		left, right := inputs[0].times[b.columns[0]], inputs[1].times[b.columns[1]]
		if left.isStart() && !left.fixed() || right.isStart() && !right.fixed() {
			varying = append(varying, b)
		} else {
			direct = append(direct, b)
		}
		if b, ok := j.byEnds(inputs, b); ok {
			restated = narrow(restated, b)
		}
	}
	return slices.Concat(direct, restated, varying)
}

// byEnds returns the band that b implies once each window's start is replaced by its end.
func (j *join) byEnds(inputs *[2]*relation, b band) (band, bool) {
	left, right := inputs[0].times[b.columns[0]], inputs[1].times[b.columns[1]]
	// Whatever their lengths, tumbling windows of one kind that start together end together.
	together := b.lower == 0 && b.upper == 0 && left.isStart() && right.isStart() &&
		left.size == right.size && left.window == right.window && left.window.Kind == plan.Tumble
	b.conjuncts = slices.Clone(b.conjuncts)
	for side, t := range [2]timing{left, right} {
		if !t.isStart() {
			continue
		}
		rows := inputs[side]
		end := slices.IndexFunc(rows.times, func(u timing) bool { return u.sameWindow(t) && u.bound == endBound })
		switch {
		case !t.fixed() && (!together || end < 0):
			return b, false
		case !t.fixed():
			b.conjuncts = nil // they say more than the new band does
		case end < 0:
			_, ending := t.bounds(t.origin, t.originLag)
			ending.lead = t.lead + t.size
			start := expr.Column(b.columns[side], rows.columns()[b.columns[side]].Type)
			inputs[side], end = rows.extend(windowEnd, apply(j.span, "+", start, interval(t.size, j.span)), ending), rows.width()
		}
		b.columns[side] = end
		by := [2]int64{-t.size, t.size}[side]
		if b.lower != noLower {
			b.lower += by
		}
		if b.upper != noUpper {
			b.upper += by
		}
	}
	return b, true
}

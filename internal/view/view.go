package view

import (
	"errors"
	"slices"

	"github.com/reprise/reprise/internal/store"
)

// A View is a sink's result, as spans of output logs in order. None is open.
type View []store.Span

// Rows returns how many rows it has.
func (v View) Rows() (rows int64) {
	for _, span := range v {
		rows += span.Rows()
	}
	return rows
}

// With returns a copy that has more spans at its end.
func (v View) With(spans ...store.Span) View {
	v = slices.Clone(v)
	for _, span := range spans {
		if empty := span.To != store.Open && span.Rows() == 0; !empty && (len(v) == 0 || !v[len(v)-1].Join(span)) {
			v = append(v, span)
		}
	}
	return v
}

// Versions returns those whose rows or columns it has, in order of their last.
func (v View) Versions() (versions []int) {
	for _, span := range v {
		for _, version := range append([]int{span.Version}, span.As...) {
			versions = append(slices.DeleteFunc(versions, func(n int) bool { return n == version }), version)
		}
	}
	return versions
}

// Drop returns it without its first rows, which must not end within a filtered span.
func (v View) Drop(rows int64) View {
	for len(v) > 0 && v[0].Rows() <= rows {
		v, rows = v[1:], rows-v[0].Rows()
	}
	if v = slices.Clone(v); len(v) > 0 {
		v[0].From += rows
	}
	return v
}

// Take returns its first rows, which must not end within a filtered span.
func (v View) Take(rows int64) (first View) {
	for _, span := range v {
		if span.Rows() > rows {
			span.To = span.From + rows
		}
		if rows > 0 {
			first, rows = append(first, span), rows-span.Rows()
		}
	}
	return first
}

// Common returns how many rows at the start of two views are the very same.
func Common(a, b View) (rows int64) {
	for len(a) > 0 && len(b) > 0 {
		x, y := a[0], b[0]
		same := min(x.Rows(), y.Rows())
		if x.Version != y.Version || x.From != y.From || !slices.Equal(x.As, y.As) || (x.Filtered() || y.Filtered()) && (x.To != y.To || !sameCut(x.After, y.After) || !sameCut(x.Until, y.Until)) {
			break
		}
		a, b, rows = a.Drop(same), b.Drop(same), rows+same
	}
	return rows
}

func sameCut(a, b *store.Cut) bool {
	return a == b || a != nil && b != nil && a.Covers(b) && b.Covers(a)
}

// As returns a view as it is once written in a version's columns.
func (l *Library) As(sink string, v View, shape *Shape) (View, error) {
	v = slices.Clone(v)
	for i, span := range v {
		versions := View{span}.Versions()
		last, err := l.Shape(versions[len(versions)-1], sink)
		if err != nil {
			return nil, err
		}
		if Loses(last.Columns, shape.Columns) {
			v[i].As = append(slices.Clone(span.As), shape.Version)
		}
	}
	return v, nil
}

// Lost returns how many rows at the start of a view it takes to include all that
// have been pruned, and how far the pruning reaches. The cut is nil if none has been.
func (l *Library) Lost(sink string, v View) (lost store.Pruned) {
	var before int64
	for _, span := range v {
		if pruned := l.Pruned(span.Version, sink); pruned.Rows > span.From {
			if lost.Rows = before + span.Rows(); !span.Filtered() {
				lost.Rows = before + min(pruned.Rows, span.To) - span.From
			}
			if lost.Cut == nil || lost.Cut.Source != pruned.Cut.Source {
				lost.Cut, lost.Clock = pruned.Cut, pruned.Clock
			}
			lost.Cut, lost.Clock = store.Later(lost.Cut, pruned.Cut), max(lost.Clock, pruned.Clock)
		}
		before += span.Rows()
	}
	return lost
}

// Rewritten returns how many rows at the start of a view it takes to include all that have
// been compacted. Those can be read only all together, and are fewer than they count for.
func (l *Library) Rewritten(sink string, v View) (rows int64) {
	var before int64
	for _, span := range v {
		if to := l.Compacted(span.Version, sink).To; to > span.From {
			rows = before + min(to, span.To) - span.From
		}
		before += span.Rows()
	}
	return rows
}

// Stored returns how many rows reading a view gives.
func (l *Library) Stored(sink string, v View) int64 { return l.Remaining(sink, v).Rows() }

// Remaining returns a view without the rows at the start of its spans that compactions have removed.
func (l *Library) Remaining(sink string, v View) (remaining View) {
	for _, span := range v {
		if span.From = max(span.From, l.Compacted(span.Version, sink).From); span.From < span.To {
			remaining = append(remaining, span)
		}
	}
	return remaining
}

// Split divides a view at a cut. Rows that have been pruned count as before it.
func (l *Library) Split(sink string, v View, cut *store.Cut) (before, after View, err error) {
	for _, span := range v {
		gone := min(max(l.Pruned(span.Version, sink).Rows, span.From), span.To)
		if gone > span.From && span.Filtered() {
			gone = span.To
		}
		head, rest := span, span
		if head.To, rest.From = gone, gone; gone > span.From {
			before = before.With(head)
		}
		if gone == span.To {
			continue
		}
		split := l.splitSorted
		if cut.ByOffset() {
			split = l.splitMixed
		}
		left, right, err := split(sink, rest, cut)
		if err != nil {
			return nil, nil, err
		}
		before, after = before.With(left...), after.With(right...)
	}
	return before, after, nil
}

func (l *Library) splitSorted(sink string, span store.Span, cut *store.Cut) (before, after View, err error) {
	left, right := span, span
	left.To, err = l.Search(sink, span, cut)
	right.From = left.To
	return View{left}, View{right}, err
}

// Search returns the first row of a span that is after a cut. No row that follows
// it may be before the cut, and the span must not be filtered.
func (l *Library) Search(sink string, span store.Span, cut *store.Cut) (_ int64, err error) {
	r, err := l.OpenSpan(sink, span, nil, true)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	// Most cuts are at the very end, so that is tried first.
	low, high := min(max(span.From, r.log.Compacted.From), span.To), span.To
	for probe := high - 1; low < high; probe = low + (high-low)/2 {
		b, provenance, err := r.block(0, probe)
		if err != nil {
			return 0, err
		}
		row, end := max(low, provenance.First), min(high, provenance.First+int64(b.Len))
		first := row
		for row < end && cut.Holds(b.Order, int(row-provenance.First)) {
			row++
		}
		if row > first {
			low = row
		}
		if row < end {
			high = row
		}
	}
	return low, nil
}

// splitMixed reads a span through, because at the live edge partitions interleave
// in any way. Only the rows from the first after the cut to the last before it get filters.
func (l *Library) splitMixed(sink string, span store.Span, cut *store.Cut) (before, after View, err error) {
	r, err := l.OpenSpan(sink, span, nil, true)
	if err != nil {
		return nil, nil, err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	// The mixed rows are [from, to). Each count is of the rows that the span keeps.
	from, to := span.To, span.From
	var leading, mixedBefore, mixedAfter, trailing int64
	for next := span.From; next < span.To; {
		b, provenance, err := r.block(0, next)
		if err != nil {
			return nil, nil, err
		}
		for ; next < min(span.To, provenance.First+int64(b.Len)); next++ {
			switch row := int(next - provenance.First); {
			case !keeps(&span, b.Order, row):
			case !cut.Holds(b.Order, row):
				from, trailing = min(from, next), trailing+1
			case from > next:
				leading++
			default:
				to, mixedBefore, mixedAfter, trailing = next+1, mixedBefore+1, mixedAfter+trailing, 0
			}
		}
	}
	to = max(to, from)
	part := func(from, to, rows int64, after, until *store.Cut) store.Span {
		if rows == to-from {
			return store.Span{Version: span.Version, As: span.As, From: from, To: to}
		}
		return store.Span{Version: span.Version, As: span.As, From: from, To: to, After: store.Later(span.After, after), Until: store.Earlier(span.Until, until), Kept: rows}
	}
	return View{part(span.From, from, leading, nil, nil), part(from, to, mixedBefore, nil, cut)},
		View{part(from, to, mixedAfter, cut, nil), part(to, span.To, trailing, nil, nil)}, nil
}

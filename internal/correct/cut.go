package correct

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/view"
	"github.com/reprise/reprise/vector"
)

// maxGrid is the longest that two versions may have to wait for a common window boundary.
const maxGrid = 400 * vector.Day

// grid returns the distance between the times at which all the shapes can hand
// over to each other, which is 0 for any time or offset, or why there are none.
func grid(shapes ...*view.Shape) (size int64, err error) {
	for i, s := range shapes {
		if s.Changelog {
			return 0, fmt.Errorf("the results of v%d are a changelog, in which each row builds on that version's earlier ones", s.Version)
		}
		for _, other := range shapes[:i] {
			if err := checkCut(other, s); err != nil {
				return 0, err
			}
		}
		if size = commonSize(size, s.Size); size < 0 {
			return 0, errors.New("their windows end together less than once in 400 days")
		}
	}
	return size, nil
}

// commonSize returns the least common multiple, or -1 if that is too long. 0 goes with any size.
func commonSize(a, b int64) int64 {
	if a == 0 || b == 0 || a == b {
		return max(a, b)
	}
	divisor := a
	for rest := b; rest != 0; {
		divisor, rest = rest, divisor%rest
	}
	if a/divisor > max(maxGrid, a, b)/b {
		return -1
	}
	return a / divisor * b
}

func checkCut(a, b *view.Shape) error {
	const joined = "pairs from a join"
	kind := func(s *view.Shape) string {
		switch {
		case s.Source != nil:
			return "one for each input row"
		case s.Size > 0:
			return "windows"
		case s.Length > 0:
			return "hopping, cumulating, session or calendar windows"
		}
		switch plan.Maker(s.Node).(type) {
		case *plan.IntervalJoin, *plan.HistoryJoin:
			return joined
		default:
			return "rows in order of time"
		}
	}
	switch {
	case kind(a) != kind(b):
		return fmt.Errorf("the results of v%d are %s, and those of v%d are %s", a.Version, kind(a), b.Version, kind(b))
	case a.Lineage != b.Lineage:
		return fmt.Errorf("v%d and v%d read different input", a.Version, b.Version)
	case a.Pairing != b.Pairing && kind(a) == joined:
		return fmt.Errorf("the joins of v%d and v%d go by different times", a.Version, b.Version)
	case a.Pairing != b.Pairing || a.Variant != b.Variant:
		return fmt.Errorf("the results of v%d and v%d have different windows, or go by different times", a.Version, b.Version)
	case a.Sessions != b.Sessions:
		return fmt.Errorf("v%d and v%d make their sessions of different rows, so one could end before the cut and the other after it", a.Version, b.Version)
	}
	for side := range a.Reach {
		if a.Reach[side] != b.Reach[side] && min(a.Reach[side], b.Reach[side]) >= 0 {
			return fmt.Errorf("the outer joins of v%d and v%d wait for a match for different lengths of time", a.Version, b.Version)
		}
	}
	return nil
}

// rounded returns a cut moved to a grid by [plan.Floor] or [plan.Ceiling].
func rounded(cut *store.Cut, size int64, round func(time, size int64) int64) *store.Cut {
	if cut.ByOffset() {
		return cut
	}
	return &store.Cut{Time: round(cut.Time, size)}
}

// handover returns the cut at which an outlet that is suspended passes to
// another version: the first that both can make, and that nothing sent or promised is after.
func (b *Book) handover(o *store.Outlet, next *view.Edition) (*store.Cut, error) {
	old, err := b.Shape(o.Writer, o.Sink)
	if err != nil {
		return nil, err
	}
	shape := next.Shape(o.Sink)
	size, err := grid(old, shape)
	if err != nil {
		return nil, &noCut{err}
	}
	cut := next.Origin.Sinks[shape.Index].Cut
	for _, promised := range []*store.Cut{o.Through, o.Duties[len(o.Duties)-1].After} {
		if promised != nil && promised.Source == shape.Lineage {
			cut = store.Later(cut, promised)
		}
	}
	if cut == nil {
		cut = shape.Closed(next.Origin.Start)
	}
	return rounded(cut, size, plan.Ceiling), nil
}

// noCut says why two versions cannot hand over.
type noCut struct{ error }

// sameKey reports whether a sink's consumers know the rows of two shapes by the same keys.
func sameKey(a, b *view.Shape) bool {
	return slices.EqualFunc(vector.Pick(nil, a.Columns, a.Key), vector.Pick(nil, b.Columns, b.Key), func(x, y vector.Field) bool {
		narrow := func(t vector.Type) bool { return t.Kind.IsInteger() && t.Layout() == vector.Ints }
		return x.Name == y.Name && (x.Type.Equal(y.Type) || narrow(x.Type) && narrow(y.Type))
	})
}

func sameNames(a, b []string) bool { return slices.EqualFunc(a, b, strings.EqualFold) }

// alignment says how a key, or with none the identity, sits in results of the
// shapes. Local says that all rows with one key are on one side of any cut that
// the shapes have in common. Unique says that they are a single row.
func alignment(shapes []*view.Shape, key []string) (local, unique bool) {
	if _, err := grid(shapes...); err != nil || len(key) == 0 {
		// A session is known by its start, and a row that only one version has can move its end.
		local = err == nil && !slices.ContainsFunc(shapes, func(s *view.Shape) bool { return s.Sessions != "" })
		return local, local
	}
	var first [2]int
	unique = true
	for i, s := range shapes {
		position, bound, whole := plan.WindowKey(s.Node, view.Find(s.Columns, key...))
		if i == 0 {
			first = [2]int{position, bound}
		}
		if unique = unique && whole; position < 0 || first != [2]int{position, bound} {
			return false, false
		}
	}
	return true, unique
}

package order

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/reprise/reprise/vector"
)

// A Direction is how one column sorts. The zero value is ascending, with NULL last.
type Direction struct{ Descending, NullsFirst bool }

// A Sorter sorts rows by the first column, then each run of ties by the next.
// An item's value is its row.
type Sorter struct {
	ItemSorter
	// Directions are those of the first columns. Any others are ascending.
	Directions []Direction

	order []*vector.Vector
	items []Item
	rows  []int32
}

// sort sorts a batch by its order key.
func (s *Sorter) sort(b *vector.Batch) []int32 { return s.SortRows(b.Order, b.Len) }

// SortRows returns the numbers of the columns' n rows in order. They are valid until the next call.
func (s *Sorter) SortRows(columns []*vector.Vector, n int) []int32 {
	s.order, s.items, s.rows = columns, vector.Resized(s.items, n), vector.Resized(s.rows, n)
	for row := range s.items {
		s.items[row].Value = uint64(row)
	}
	if !s.ascending(n) {
		s.sortFrom(0, s.items)
	}
	for i, item := range s.items {
		s.rows[i] = int32(item.Value)
	}
	return s.rows
}

// ascending reports whether the rows are plain integers that are already in
// order, as those of one partition are.
func (s *Sorter) ascending(n int) bool {
	if len(s.Directions) > 0 || slices.ContainsFunc(s.order, func(v *vector.Vector) bool { return v.Layout() != vector.Ints || len(v.Nulls) > 0 }) {
		return false
	}
	for row := 1; row < n; row++ {
		for _, v := range s.order {
			if before, after := v.Ints[row-1], v.Ints[row]; before > after {
				return false
			} else if before < after {
				break
			}
		}
	}
	return true
}

// sortFrom sorts items that are equal in the columns before the given one.
func (s *Sorter) sortFrom(column int, items []Item) {
	if column == len(s.order) {
		return
	}
	v := s.order[column]
	exact, nullKey := setKeys(items, v, s.direction(column))
	s.Sort(items)
	for from, to := 0, 1; from < len(items); to++ {
		if to < len(items) && items[to].Key == items[from].Key {
			continue
		}
		switch ties := items[from:to]; {
		case len(ties) == 1:
		case exact && (ties[0].Key != nullKey || len(v.Nulls) == 0):
			s.sortFrom(column+1, ties)
		case len(ties) < len(items):
			s.sortFrom(column, ties) // fewer strings share a longer prefix
		default:
			s.sortTies(column, ties)
		}
		from = to
	}
}

// sortTies sorts items whose keys from one column tell nothing.
func (s *Sorter) sortTies(column int, items []Item) {
	v := s.order[column]
	if !slices.ContainsFunc(items, func(item Item) bool { return vector.Compare(v, int(item.Value), v, int(items[0].Value)) != 0 }) {
		s.sortFrom(column+1, items)
		return
	}
	slices.SortFunc(items, func(a, b Item) int { return s.compare(column, int(a.Value), int(b.Value)) })
}

func (s *Sorter) direction(column int) Direction {
	if column < len(s.Directions) {
		return s.Directions[column]
	}
	return Direction{}
}

// compare orders two rows by the columns from the given one on.
func (s *Sorter) compare(column, a, b int) int {
	for ; column < len(s.order); column++ {
		v, direction := s.order[column], s.direction(column)
		order, reversed := vector.Compare(v, a, v, b), direction.Descending
		if v.IsNull(a) || v.IsNull(b) {
			reversed = direction.NullsFirst
		}
		if reversed {
			order = -order
		}
		if order != 0 {
			return order
		}
	}
	return 0
}

// setKeys gives the items keys that sort as their values in v do, and reports
// whether equal keys, other than nullKey, mean equal values.
func setKeys(items []Item, v *vector.Vector, direction Direction) (exact bool, nullKey int64) {
	exact, nullKey = true, math.MaxInt64
	switch v.Layout() {
	case vector.Ints:
		for i := range items {
			items[i].Key = v.Ints[items[i].Value]
		}
	case vector.Strings:
		setStringKeys(items, v)
		exact = false
	case vector.Floats:
		for i := range items {
			items[i].Key = floatKey(v.Floats[items[i].Value])
		}
	default:
		exact = setNarrowKeys(items, v)
	}
	if direction.Descending {
		for i := range items {
			items[i].Key = ^items[i].Key
		}
	}
	if direction.NullsFirst {
		nullKey = math.MinInt64
	}
	if len(v.Nulls) != 0 {
		for i := range items {
			if v.Nulls[items[i].Value] {
				items[i].Key = nullKey
			}
		}
	}
	return exact, nullKey
}

// floatKey makes the zeros equal, and NaN the greatest.
func floatKey(x float64) int64 {
	magnitude := int64(math.Float64bits(math.Abs(x)))
	switch {
	case math.IsNaN(x):
		return math.MaxInt64 - 1
	case x < 0:
		return -magnitude
	default:
		return magnitude
	}
}

// setNarrowKeys uses 128-bit numbers as keys if all fit in 64 bits, and reports
// whether they do. For any other values it makes the keys equal.
func setNarrowKeys(items []Item, v *vector.Vector) bool {
	fit := v.Layout() == vector.Wides && v.Type.Kind != vector.Interval
	for i := 0; fit && i < len(items); i++ {
		if row := int(items[i].Value); !v.IsNull(row) {
			items[i].Key, fit = v.Wides[row].Narrow()
		}
	}
	for i := 0; !fit && i < len(items); i++ {
		items[i].Key = 0
	}
	return fit
}

// setStringKeys uses the first eight bytes after those that all the strings share.
func setStringKeys(items []Item, v *vector.Vector) {
	shared, seen := "", false
	for _, item := range items {
		switch s := v.Strings[item.Value]; {
		case v.IsNull(int(item.Value)):
		case !seen:
			shared, seen = s, true
		case !strings.HasPrefix(s, shared):
			n := 0
			for n < len(s) && s[n] == shared[n] {
				n++
			}
			shared = shared[:n]
		}
	}
	for i := range items {
		s := v.Strings[items[i].Value]
		var word uint64
		if s = s[min(len(shared), len(s)):]; len(s) >= 8 {
			word = binary.BigEndian.Uint64([]byte(s[:8]))
		} else {
			for at := range len(s) {
				word |= uint64(s[at]) << (56 - 8*at)
			}
		}
		items[i].Key = int64(word ^ 1<<63)
	}
}

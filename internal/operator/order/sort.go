package order

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/reprise/reprise/vector"
)

// A sorter sorts rows by their order key: by the first column, then each run
// of ties by the next. An item's value is its row.
type sorter struct {
	ItemSorter
	order []*vector.Vector
	items []Item
	rows  []int32
}

// sort returns the row numbers of b in order. They are valid until the next call.
func (s *sorter) sort(b *vector.Batch) []int32 {
	s.order, s.items, s.rows = b.Order, vector.Resized(s.items, b.Len), vector.Resized(s.rows, b.Len)
	for row := range s.items {
		s.items[row].Value = uint64(row)
	}
	s.sortFrom(0, s.items)
	for i, item := range s.items {
		s.rows[i] = int32(item.Value)
	}
	return s.rows
}

// sortFrom sorts items that are equal in the columns before the given one.
func (s *sorter) sortFrom(column int, items []Item) {
	if column == len(s.order) {
		return
	}
	v := s.order[column]
	exact := setKeys(items, v)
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
func (s *sorter) sortTies(column int, items []Item) {
	v, rest := s.order[column], s.order[column:]
	if !slices.ContainsFunc(items, func(item Item) bool { return vector.Compare(v, int(item.Value), v, int(items[0].Value)) != 0 }) {
		s.sortFrom(column+1, items)
		return
	}
	slices.SortFunc(items, func(a, b Item) int { return vector.CompareRows(rest, int(a.Value), rest, int(b.Value)) })
}

const nullKey = math.MaxInt64

// setKeys gives the items keys that sort as their values in v do, and reports
// whether equal keys, other than nullKey, mean equal values.
func setKeys(items []Item, v *vector.Vector) (exact bool) {
	switch v.Layout() {
	case vector.Ints:
		for i := range items {
			items[i].Key = v.Ints[items[i].Value]
		}
	case vector.Strings:
		setStringKeys(items, v)
	default:
		for i := range items {
			items[i].Key = 0
		}
	}
	if len(v.Nulls) != 0 {
		for i := range items {
			if v.Nulls[items[i].Value] {
				items[i].Key = nullKey
			}
		}
	}
	return v.Layout() == vector.Ints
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

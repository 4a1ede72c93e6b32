package order

import (
	"encoding/binary"
	"math"

	"github.com/reprise/reprise/vector"
)

// entry stands for a row while sorting. Most comparisons end at its first two
// fields, without touching the row.
type entry struct {
	time   int64
	prefix uint64 // sorts as the first column of the identity does, with ties
	row    int32
}

// A sorter sorts rows by their order key, in time that falls with the number
// of sorted runs that they already form.
type sorter struct {
	identity       []*vector.Vector
	entries, spare []entry
	runEnds        []int
	rows           []int32
}

// sort returns the row numbers of b in order. They are valid until the next call.
func (s *sorter) sort(b *vector.Batch) []int32 {
	s.identity, s.entries = b.Order[1:], s.entries[:0]
	for row, time := range b.Order[0].Ints {
		s.entries = append(s.entries, entry{time: time, row: int32(row)})
	}
	fillPrefixes(s.entries, s.identity[0])
	s.findRuns()
	for len(s.runEnds) > 1 {
		s.mergePairs()
	}
	s.rows = s.rows[:0]
	for i := range s.entries {
		s.rows = append(s.rows, s.entries[i].row)
	}
	return s.rows
}

func fillPrefixes(entries []entry, v *vector.Vector) {
	for row, n := range v.Ints {
		entries[row].prefix = uint64(n) ^ 1<<63
	}
	shared := sharedPrefix(v)
	for row, s := range v.Strings {
		if !v.IsNull(row) {
			var word [8]byte
			copy(word[:], s[shared:])
			entries[row].prefix = binary.BigEndian.Uint64(word[:])
		}
	}
	for row, null := range v.Nulls {
		if null {
			entries[row].prefix = math.MaxUint64
		}
	}
}

// sharedPrefix returns how many leading bytes all of v's strings have in common.
func sharedPrefix(v *vector.Vector) int {
	shared, seen := "", false
	for row, s := range v.Strings {
		switch {
		case v.IsNull(row):
		case !seen:
			shared, seen = s, true
		case len(s) < len(shared) || s[:len(shared)] != shared:
			n := 0
			for n < len(s) && s[n] == shared[n] {
				n++
			}
			shared = shared[:n]
		}
	}
	return len(shared)
}

func (s *sorter) less(a, b *entry) bool {
	if a.time != b.time {
		return a.time < b.time
	}
	if a.prefix != b.prefix {
		return a.prefix < b.prefix
	}
	return compareRows(s.identity, int(a.row), s.identity, int(b.row)) < 0
}

func compareRows(a []*vector.Vector, i int, b []*vector.Vector, j int) int {
	for column, v := range a {
		if order := vector.Compare(v, i, b[column], j); order != 0 {
			return order
		}
	}
	return 0
}

// findRuns splits the entries into sorted runs, lengthening short ones by insertion.
func (s *sorter) findRuns() {
	const minRun = 8
	entries := s.entries
	s.runEnds = s.runEnds[:0]
	for start, end := 0, 1; start < len(entries); end++ {
		if end < len(entries) && end-start < minRun {
			for i := end; i > start && s.less(&entries[i], &entries[i-1]); i-- {
				entries[i], entries[i-1] = entries[i-1], entries[i]
			}
		} else if end == len(entries) || s.less(&entries[end], &entries[end-1]) {
			s.runEnds, start = append(s.runEnds, end), end
		}
	}
}

// mergePairs halves the number of runs.
func (s *sorter) mergePairs() {
	merged, ends, start := s.spare[:0], s.runEnds[:0], 0
	for run := 0; run < len(s.runEnds); run += 2 {
		middle, end := s.runEnds[run], s.runEnds[min(run+1, len(s.runEnds)-1)]
		i, j := start, middle
		for i < middle && j < end {
			if s.less(&s.entries[j], &s.entries[i]) {
				merged, j = append(merged, s.entries[j]), j+1
			} else {
				merged, i = append(merged, s.entries[i]), i+1
			}
		}
		merged = append(append(merged, s.entries[i:middle]...), s.entries[j:end]...)
		ends, start = append(ends, end), end
	}
	s.entries, s.spare, s.runEnds = merged, s.entries, ends
}

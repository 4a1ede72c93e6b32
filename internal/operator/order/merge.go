// Package order puts the rows of a step in the order in which they are published.
package order

import (
	"slices"
	"sort"

	"github.com/reprise/reprise/internal/operator"
	"github.com/reprise/reprise/internal/work"
	"github.com/reprise/reprise/vector"
)

// pieceRows is about how many rows are merged, and handed on, at a time.
const pieceRows = 4096

// leastRun is the fewest rows that are worth a run of their own, which each piece must search.
const leastRun = 256

// A Merge sorts rows into runs as they arrive. At the end of the step it splits the
// sorted runs by key range, and merges the ranges in parallel.
type Merge struct {
	scratch []*scratch
	shelves shelves
	runs    []run
	bounds  []place // where each piece but the first begins
	load    load
}

type scratch struct {
	Sorter
	shelf         *vector.Batch // where this worker's next run goes, or nil
	runs          []run
	loose         *vector.Batch // rows that are in no run yet
	joined, piece *vector.Batch
	// A stretch is the rows of one run that have one time. Its value is where they
	// start in joined, above where they end.
	stretches []Item
}

type run struct {
	batch    *vector.Batch
	from, to int
}

// A place is the order key of a held row.
type place struct {
	order []*vector.Vector
	row   int
}

// NewMerge returns a merge of rows with the given columns and order key.
func NewMerge(columns, order []vector.Type, workers int) *Merge {
	return &Merge{scratch: operator.PerWorker(workers, func() *scratch {
		loose := vector.NewBatch(columns, order)
		return &scratch{loose: loose, joined: loose.Like(), piece: loose.Like()}
	})}
}

// Push is an [operator.Receiver].
func (m *Merge) Push(worker int, b *vector.Batch) {
	if !m.load.admit(b) {
		return
	}
	s := m.scratch[worker]
	if b.Len >= leastRun && s.ascending(b) {
		m.addRun(s, b, nil)
		return
	}
	s.loose.AppendRange(b, 0, b.Len)
	if s.loose.Len >= pieceRows {
		m.sortLoose(s)
	} else {
		s.loose.Own()
	}
}

func (m *Merge) sortLoose(s *scratch) {
	if s.loose.Len > 0 {
		m.addRun(s, s.loose, s.SortRows(s.loose.Order, s.loose.Len))
		s.loose.Reset()
	}
}

// addRun copies all of b's rows, in the order listed or else as they are.
func (m *Merge) addRun(s *scratch, b *vector.Batch, rows []int32) {
	if s.shelf == nil || s.shelf.Len+b.Len > shelfRows {
		s.shelf = m.shelves.take(s.loose, s.shelf)
	}
	if rows == nil {
		s.shelf.AppendRange(b, 0, b.Len)
	} else {
		s.shelf.AppendRows(b, rows)
	}
	s.shelf.Own()
	s.runs = append(s.runs, run{s.shelf, s.shelf.Len - b.Len, s.shelf.Len})
}

// Drain converts the step's rows piece by piece, on many workers, and returns
// the results in order. A piece is lent, and is never empty. Where pieces end
// is arbitrary, but not within an update.
func Drain[T any](m *Merge, convert func(worker int, piece *vector.Batch) T) ([]T, error) {
	if err := m.load.overflow(); err != nil {
		return nil, err
	}
	workers := len(m.scratch)
	if m.load.bytes.Store(0); m.load.rows.Swap(0) < leastRun {
		workers = 1
	}
	err := work.Each(workers, len(m.scratch), func(_, i int) error {
		m.sortLoose(m.scratch[i])
		return nil
	})
	if err != nil {
		return nil, err
	}
	results := make([]T, m.split())
	err = work.Each(workers, len(results), func(worker, piece int) error {
		if b := m.merge(m.scratch[worker], piece); b.Len > 0 {
			results[piece] = convert(worker, b)
		}
		return nil
	})
	for _, s := range m.scratch {
		s.shelf, s.runs = nil, s.runs[:0]
	}
	m.shelves.clear()
	return results, err
}

// split chooses the bounds from an even sample, and returns the number of pieces.
func (m *Merge) split() int {
	const samplesPerPiece = 16
	const stride = pieceRows/samplesPerPiece + 1 // odd, so that it does not fall in step with the runs
	var samples []place
	m.runs, m.bounds = m.runs[:0], m.bounds[:0]
	for _, s := range m.scratch {
		m.runs = append(m.runs, s.runs...)
	}
	row := 0
	for _, r := range m.runs {
		for row += r.from; row < r.to; row += stride {
			samples = append(samples, place{r.batch.Order, row})
		}
		row -= r.to
	}
	if len(samples) == 0 {
		return 0
	}
	compare := func(a, b place) int { return vector.CompareRows(a.order, a.row, b.order, b.row) }
	slices.SortFunc(samples, compare)
	samples = slices.CompactFunc(samples, func(a, b place) bool { return compare(a, b) == 0 })
	// Every run is searched for every piece, so very many runs need larger pieces.
	const runsPerSample = 16
	every := max(samplesPerPiece, len(m.runs)/runsPerSample)
	for i := every; i < len(samples); i += every {
		m.bounds = append(m.bounds, samples[i])
	}
	return len(m.bounds) + 1
}

func (m *Merge) merge(s *scratch, piece int) *vector.Batch {
	s.joined.Reset()
	s.stretches = s.stretches[:0]
	for _, r := range m.runs {
		if piece > 0 {
			r.from = r.search(m.bounds[piece-1])
		}
		if piece < len(m.bounds) {
			r.to = r.search(m.bounds[piece])
		}
		if r.from < r.to {
			s.join(r)
		}
	}
	rows := s.sortJoined()
	if len(s.joined.Weights) > 0 {
		rows = settle(s.joined, rows)
	}
	s.piece.Take(s.joined, rows)
	return s.piece
}

// join appends a run, which is not empty, to the joined rows.
func (s *scratch) join(r run) {
	start := s.joined.Len
	s.joined.AppendRange(r.batch, r.from, r.to)
	times, stretches := s.joined.Order[0].Ints, s.stretches
	for end := start + 1; start < len(times); end++ {
		if end == len(times) || times[end] != times[start] {
			stretches, start = append(stretches, Item{times[start], uint64(start)<<32 | uint64(end)}), end
		}
	}
	s.stretches = stretches
}

// sortJoined returns the joined rows in order. Each stretch is in order already,
// so the rest of the order key matters only where several have one time.
func (s *scratch) sortJoined() []int32 {
	s.use(s.joined.Order)
	s.Sort(s.stretches)
	s.rows = vector.Resized(s.rows, s.joined.Len)
	stretches, rows := s.stretches, s.rows
	for i, n := 0, 0; i < len(stretches); {
		first, from := i, n
		for ; i < len(stretches) && stretches[i].Key == stretches[first].Key; i++ {
			for row, end := int32(stretches[i].Value>>32), int32(stretches[i].Value); row < end; row, n = row+1, n+1 {
				rows[n] = row
			}
		}
		if i-first > 1 {
			s.sortListed(1, rows[from:n])
		}
	}
	return rows
}

// search returns the first row of r that is not before p.
func (r run) search(p place) int {
	times, time := r.batch.Order[0].Ints[r.from:], p.order[0].Ints[p.row]
	reached := func(i int) bool {
		return times[i] > time || times[i] == time && vector.CompareRows(r.batch.Order, r.from+i, p.order, p.row) >= 0
	}
	// Most runs lie wholly on one side.
	switch n := r.to - r.from; {
	case n == 0 || reached(0):
		return r.from
	case !reached(n - 1):
		return r.to
	default:
		return r.from + sort.Search(n, reached)
	}
}

package query

import (
	"github.com/reprise/reprise/internal/operator/order"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/vector"
)

// Standing is the rows of an updating result that have not been taken back.
type Standing struct {
	types  []vector.Type
	order  []plan.SortKey
	counts map[string]int // by encoded row
}

// Standing returns an empty set of the result's rows.
func (r *Result) Standing() *Standing {
	return &Standing{types: vector.TypesOf(r.Columns), order: r.order, counts: map[string]int{}}
}

// Apply takes the changes in one of the result's batches.
func (s *Standing) Apply(b *vector.Batch) {
	var encoded []byte
	for row, weight := range b.Weights {
		encoded = encoded[:0]
		for _, v := range b.Columns {
			encoded = state.AppendExact(encoded, v, row)
		}
		if count := s.counts[string(encoded)] + int(weight); count == 0 {
			delete(s.counts, string(encoded))
		} else {
			s.counts[string(encoded)] = count
		}
	}
}

// First returns at most so many rows, by the query's ORDER BY and then by their values, and how many there are.
func (s *Standing) First(most int) (rows *vector.Batch, total int) {
	all := vector.NewBatch(s.types, nil)
	for encoded, count := range s.counts {
		for range count {
			all.Resize(all.Len + 1)
			state.Read([]byte(encoded), all.Columns, all.Len-1)
		}
	}
	sorter, rows := order.SorterOf(s.order), all.Like()
	rows.Take(all, sorter.SortRows(order.KeyColumns(all, s.order, all.Columns), all.Len)[:min(most, all.Len)])
	return rows, all.Len
}

// Package union gives the rows of several inputs one shape of order key.
package union

import (
	"slices"

	"github.com/reprise/reprise/internal/operator"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/vector"
)

// New returns the operator for a node. It is [operator.Stateful] if the branches are.
func New(node *plan.Union, wiring operator.Wiring) operator.Operator {
	sources := plan.RowSources(node)
	if sources == nil {
		return newHolder(node, wiring)
	}
	u := &rowByRow{marker: newMarker(wiring, sourceKey), sources: len(sources)}
	for _, branch := range node.Branches {
		var places []int
		for _, source := range plan.RowSources(branch) {
			places = append(places, slices.Index(sources, source))
		}
		u.places = append(u.places, places)
	}
	u.lanes = operator.PerWorker(wiring.Workers, func() *vector.Vector { return vector.New(vector.Of(vector.BigInt)) })
	return u
}

// A marker rewrites order keys: it keeps the first parts, which all branches
// have, then adds the branch's number and, if any has more, the rest as one key.
type marker struct {
	operator.Wiring
	shared  int
	order   []vector.Type
	scratch []*marks
}

type marks struct {
	added  []*vector.Vector
	rest   state.List
	marked vector.Batch
}

// How many parts of their order keys all branches have in common.
const (
	finalTime = 1
	sourceKey = 3 // the watermark, lane and offset
)

func newMarker(wiring operator.Wiring, shared int) marker {
	number := vector.Of(vector.BigInt)
	order := []vector.Type{vector.Of(vector.Timestamp), number, number}[:shared:shared]
	order = append(order, number)
	if slices.ContainsFunc(wiring.Inputs, func(in operator.Input) bool { return len(in.Order) > shared }) {
		order = append(order, vector.Of(vector.Blob))
	}
	return marker{wiring, shared, order, operator.PerWorker(wiring.Workers, func() *marks {
		return &marks{added: vector.NewBatch(nil, order[shared:]).Order}
	})}
}

// Order implements [operator.Operator].
func (m *marker) Order() []vector.Type { return m.order }

// mark returns the batch with its new order key, until the worker's next call.
func (m *marker) mark(worker, branch int, b *vector.Batch) *vector.Batch {
	s := m.scratch[worker]
	s.added[0].Resize(b.Len)
	for row := range s.added[0].Ints {
		s.added[0].Ints[row] = int64(branch)
	}
	for _, keys := range s.added[1:] {
		s.rest.Encode(b.Order[m.shared:], b.Len)
		keys.Resize(b.Len)
		for row := range keys.Strings {
			keys.Strings[row] = vector.View(s.rest.Key(uint32(row)))
		}
	}
	s.marked = vector.Batch{Len: b.Len, Columns: b.Columns, Order: append(append(s.marked.Order[:0], b.Order[:m.shared]...), s.added...)}
	return &s.marked
}

// rowByRow passes rows on at once. Each keeps its watermark and offset, and its
// partition becomes a [vector.Lane], so they sort in the order in which input is read.
type rowByRow struct {
	marker
	sources int
	places  [][]int // of each branch's sources, among the union's
	lanes   []*vector.Vector
}

// Push implements [operator.Operator].
func (u *rowByRow) Push(worker, branch int, b *vector.Batch) {
	lanes, places := u.lanes[worker], u.places[branch]
	lanes.Resize(b.Len)
	before, after := int64(-1), int64(0)
	for row, lane := range b.Order[1].Ints {
		if lane != before {
			source, partition := vector.Lane(lane).Split(len(places))
			before, after = lane, int64(vector.LaneOf(places[source], u.sources, partition))
		}
		lanes.Ints[row] = after
	}
	b = u.mark(worker, branch, b)
	b.Order[1] = lanes
	u.Emit(worker, b)
}

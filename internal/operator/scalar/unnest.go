package scalar

import (
	"slices"

	"github.com/reprise/reprise/internal/operator"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/vector"
)

// Unnest gives a row for each position in a row's lists. The position joins the order key.
type Unnest struct {
	operator.Wiring
	node    *plan.Unnest
	scratch []*expansion
}

// An expansion lists the rows to give, each as a row of the input and a position from 1, or 0 for none.
type expansion struct {
	rows, positions, elements []int32
	out                       *vector.Batch
}

// NewUnnest returns the operator for a node.
func NewUnnest(node *plan.Unnest, wiring operator.Wiring) *Unnest {
	u := &Unnest{Wiring: wiring, node: node}
	u.scratch = operator.PerWorker(wiring.Workers, func() *expansion {
		return &expansion{out: vector.NewBatch(vector.TypesOf(node.Columns), u.Order())}
	})
	return u
}

// Order implements [operator.Operator].
func (u *Unnest) Order() []vector.Type {
	return append(slices.Clip(u.Inputs[0].Order), vector.Of(vector.BigInt))
}

func spanOf(list *vector.Vector, row int) vector.Span {
	if list.IsNull(row) {
		return vector.Span{}
	}
	return list.Spans[row]
}

// Push implements [operator.Operator].
func (u *Unnest) Push(worker, _ int, b *vector.Batch) {
	e := u.scratch[worker]
	for row := range b.Len {
		first, last := int32(1), int32(0)
		for _, list := range u.node.Lists {
			span := spanOf(b.Columns[list], row)
			last = max(last, span.End-span.Start)
		}
		if last == 0 && u.node.Keeps {
			first = 0
		}
		for position := first; position <= last; position++ {
			if e.rows, e.positions = append(e.rows, int32(row)), append(e.positions, position); len(e.rows) == operator.BatchRows {
				u.flush(worker, b)
			}
		}
	}
	u.flush(worker, b)
}

func (u *Unnest) flush(worker int, b *vector.Batch) {
	e := u.scratch[worker]
	out := e.out
	for i, column := range u.node.Picks {
		out.Columns[i].Take(b.Columns[column], e.rows)
	}
	for i, v := range b.Order {
		out.Order[i].Take(v, e.rows)
	}
	e.elements = vector.Resized(e.elements, len(e.rows))
	for i, column := range u.node.Lists {
		for at, row := range e.rows {
			span := spanOf(b.Columns[column], int(row))
			if e.elements[at] = span.Start + e.positions[at] - 1; e.positions[at] == 0 || e.elements[at] >= span.End {
				e.elements[at] = -1
			}
		}
		out.Columns[len(u.node.Picks)+i].Take(b.Columns[column].Children[0], e.elements)
	}
	shown, hidden := out.Columns[len(out.Columns)-1], out.Order[len(b.Order)]
	shown.Reset()
	shown.Resize(len(e.rows))
	hidden.Resize(len(e.rows))
	for at, position := range e.positions {
		if shown.Ints[at], hidden.Ints[at] = int64(position), int64(position); position == 0 {
			shown.SetNull(at)
		}
	}
	out.Len, e.rows, e.positions = len(e.rows), e.rows[:0], e.positions[:0]
	u.Emit(worker, out)
}

package window

import (
	"slices"

	"github.com/reprise/reprise/internal/operator"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/vector"
)

// Assign gives each row once for each of its windows. Where there can be
// several, the window's end is added to the row's order key.
type Assign struct {
	operator.Wiring
	node    *plan.Windows
	cutters []*cutter
	copies  []*copies
}

// copies is the rows that one worker is about to give.
type copies struct {
	rows       []int32
	taken      *vector.Batch
	start, end *vector.Vector
	out        vector.Batch

	from         int64   // where the last row's cut begins
	starts, ends []int64 // of the windows that hold it
}

// NewAssign returns the operator for a node.
func NewAssign(node *plan.Windows, wiring operator.Wiring) *Assign {
	types := vector.TypesOf(node.Input.Output().Columns)
	bound := types[node.Clock.Column]
	return &Assign{wiring, node, newCutters(node.Window, wiring.Workers), operator.PerWorker(wiring.Workers, func() *copies {
		return &copies{taken: vector.NewBatch(types, wiring.Inputs[0].Order), start: vector.New(bound), end: vector.New(bound), from: vector.MaxTime}
	})}
}

// Order implements [operator.Operator].
func (a *Assign) Order() []vector.Type {
	if !a.node.Window.Overlaps() {
		return a.Inputs[0].Order
	}
	return append(slices.Clip(a.Inputs[0].Order), a.copies[0].end.Type)
}

// Push implements [operator.Operator].
func (a *Assign) Push(worker, _ int, b *vector.Batch) {
	cutter, c, clock := a.cutters[worker], a.copies[worker], a.node.Clock
	clock.Judge = a.node.Guards
	b = cutter.admit(worker, b, clock, a.Inputs[0].Reject)
	for row, from := range cutter.froms {
		if from != c.from {
			c.from, c.starts, c.ends = from, c.starts[:0], c.ends[:0]
			for at := cutter.at(from); at.start <= from; at = cutter.at(at.end) {
				c.starts, c.ends = append(c.starts, at.start), append(c.ends, at.end)
			}
		}
		c.start.Ints, c.end.Ints = append(c.start.Ints, c.starts...), append(c.end.Ints, c.ends...)
		for range c.ends {
			c.rows = append(c.rows, int32(row))
		}
		if len(c.rows) >= operator.BatchRows || row == b.Len-1 {
			a.flush(worker, b)
		}
	}
}

func (a *Assign) flush(worker int, b *vector.Batch) {
	c := a.copies[worker]
	c.taken.Take(b, c.rows)
	c.start.Resize(len(c.rows))
	c.end.Resize(len(c.rows))
	c.out = vector.Batch{
		Len:     c.taken.Len,
		Columns: append(append(c.out.Columns[:0], c.taken.Columns...), c.start, c.end),
		Order:   append(c.out.Order[:0], c.taken.Order...),
	}
	if a.node.Window.Overlaps() {
		c.out.Order = append(c.out.Order, c.end)
	}
	a.Emit(worker, &c.out)
	c.rows = c.rows[:0]
	c.start.Reset()
	c.end.Reset()
}

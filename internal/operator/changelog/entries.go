package changelog

import (
	"errors"

	"github.com/reprise/reprise/internal/operator"
	"github.com/reprise/reprise/internal/operator/order"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/vector"
)

// Entries passes on the rows that are added to a changelog and replace no other.
// They keep their order key. It sorts a step's changes, because a row that moves
// between partitions of a top-N leaves one and enters the other on different workers.
type Entries struct {
	operator.Wiring
	merge  *order.Merge
	sieves []*operator.Sieve
}

// NewEntries returns the operator for a node.
func NewEntries(node *plan.Entries, wiring operator.Wiring) *Entries {
	return &Entries{
		wiring, order.NewMerge(vector.TypesOf(node.Columns), wiring.Inputs[0].Order, wiring.Workers),
		operator.PerWorker(wiring.Workers, func() *operator.Sieve { return &operator.Sieve{} }),
	}
}

// Order implements [operator.Operator].
func (e *Entries) Order() []vector.Type { return e.Inputs[0].Order }

// Push implements [operator.Operator].
func (e *Entries) Push(worker, _ int, b *vector.Batch) { e.merge.Push(worker, b) }

// Advance implements [operator.Stateful].
func (e *Entries) Advance(watermarks []int64) (int64, error) {
	_, err := order.Drain(e.merge, func(worker int, piece *vector.Batch) struct{} {
		sieve := e.sieves[worker]
		sieve.Rows = sieve.Rows[:0]
		for row, weight := range piece.Weights {
			if weight > 0 && (row == 0 || !order.IsUpdate(piece, row-1)) {
				sieve.Rows = append(sieve.Rows, int32(row))
			}
		}
		entered := *sieve.Pick(piece)
		entered.Weights = nil
		e.Emit(worker, &entered)
		return struct{}{}
	})
	return watermarks[0], err
}

// Tables implements [operator.Stateful]. Nothing outlasts a step.
func (*Entries) Tables(func(state.Table)) {}

// Restore implements [operator.Stateful].
func (*Entries) Restore(state.Address, []byte) error { return errors.ErrUnsupported }

// Bytes implements [operator.Stateful].
func (*Entries) Bytes() int64 { return 0 }

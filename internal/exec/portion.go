package exec

import (
	"math"

	"github.com/reprise/reprise/internal/operator"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/vector"
)

// inPortions gives a node no more rows at a time than its expressions should take.
func (g *Graph) inPortions(node plan.Node, receive operator.Receiver) operator.Receiver {
	most := math.MaxInt
	switch node := node.(type) {
	case *plan.Filter:
		most = node.Condition.MostRows()
	case *plan.Project:
		for _, e := range node.Exprs {
			most = min(most, e.MostRows())
		}
	}
	if most == math.MaxInt {
		return receive
	}
	sieves := operator.PerWorker(g.workers, func() *operator.Sieve { return &operator.Sieve{} })
	return func(worker int, b *vector.Batch) {
		s := sieves[worker]
		s.Rows = s.Rows[:0]
		for row := range b.Len {
			s.Rows = append(s.Rows, int32(row))
			// The two rows of an update stay together.
			if row == b.Len-1 || len(s.Rows) >= most && (len(b.Weights) == 0 || b.Weights[row] > 0) {
				receive(worker, s.Pick(b))
				s.Rows = s.Rows[:0]
			}
		}
	}
}

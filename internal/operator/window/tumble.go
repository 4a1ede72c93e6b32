// Package window aggregates rows by window and key.
package window

import (
	"slices"

	"github.com/reprise/reprise/internal/operator"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/vector"
)

// Tumble aggregates tumbling windows. A window closes once the watermark
// reaches its end, which is its rows' final time. Their identity is the group's
// key and the window's start.
type Tumble struct {
	store
	node *plan.WindowAggregate
	gate operator.Gate
}

// The columns of the result, after which come the keys and the aggregates.
const (
	startColumn = iota
	endColumn
	firstKeyColumn
)

// New returns the operator for a node.
func New(node *plan.WindowAggregate, wiring operator.Wiring) *Tumble {
	gate := operator.Gate{Clock: node.Clock, Grace: node.Size - 1, Reason: closedReason, Reject: wiring.Inputs[0].Reject}
	return &Tumble{newStore(node, wiring), node, gate}
}

// orderOf picks the order key out of the result's columns.
func orderOf[T any](columns []T, keys int) []T {
	return slices.Concat(columns[endColumn:firstKeyColumn+keys], columns[startColumn:endColumn])
}

// Order implements [operator.Operator].
func (t *Tumble) Order() []vector.Type {
	return orderOf(vector.TypesOf(t.node.Columns), len(t.node.Keys))
}

// Push implements [operator.Operator].
func (t *Tumble) Push(worker, _ int, b *vector.Batch) {
	p := t.partials[worker]
	b = t.gate.Admit(worker, b, &p.sieve)
	t.add(p, b, b.Columns[t.node.Clock.Column].Ints)
}

// Advance implements [operator.Stateful].
func (t *Tumble) Advance(watermarks []int64) (int64, error) {
	watermark := vector.Shift(watermarks[0], -t.node.Clock.Lag)
	lastStart := vector.Shift(watermark, -t.node.Size)
	due := t.earliest() <= lastStart
	return watermark, t.sweep(due, func(worker, number int) { t.closeWindows(worker, t.buckets[number], lastStart) }, t.flush)
}

// closeWindows emits and drops the windows that start at or before lastStart.
// The sink's sort hides the order in which the map gives them.
func (t *Tumble) closeWindows(worker int, b *bucket, lastStart int64) {
	if b.earliest > lastStart {
		return
	}
	b.earliest = vector.MaxTime
	for start, s := range b.slices {
		if start > lastStart {
			b.earliest = min(b.earliest, start)
			continue
		}
		t.emit(worker, start, s)
		b.drop(start)
	}
}

func (t *Tumble) emit(worker int, start int64, s *slice) {
	p := t.partials[worker]
	columns, firstAggregate := p.out.Columns, firstKeyColumn+len(t.node.Keys)
	for from := 0; from < s.keys.Len(); from += operator.BatchRows {
		base, n := p.out.Len, min(operator.BatchRows, s.keys.Len()-from)
		p.out.Resize(base + n)
		for i := range n {
			group, row := uint32(from+i), base+i
			columns[startColumn].Ints[row], columns[endColumn].Ints[row] = start, start+t.node.Size
			state.Read(s.keys.Key(group), columns[firstKeyColumn:firstAggregate], row)
			p.failures = t.aggregates.Finish(&s.states, group, columns[firstAggregate:], row, p.failures)
		}
		if p.out.Len >= operator.BatchRows {
			t.flush(worker)
		}
	}
}

// flush passes on a worker's results. Their strings point into recycled
// slices, which stay untouched until their bucket's turn in the next step.
func (t *Tumble) flush(worker int) {
	p := t.partials[worker]
	if p.out.Len == 0 {
		return
	}
	results := &vector.Batch{Len: p.out.Len, Columns: p.out.Columns, Order: orderOf(p.out.Columns, len(t.node.Keys))}
	t.Reject.Failures(worker, results, p.failures)
	t.Emit(worker, p.results.Without(results, p.failures))
	p.out.Reset()
	p.failures = p.failures[:0]
}

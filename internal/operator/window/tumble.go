// Package window aggregates rows by window and key.
package window

import (
	"slices"

	"github.com/reprise/reprise/internal/operator"
	"github.com/reprise/reprise/internal/operator/aggregate"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/internal/work"
	"github.com/reprise/reprise/vector"
)

// Tumble aggregates tumbling windows. A window closes once the watermark
// reaches its end, which is its rows' final time. Their identity is the group's
// key and the window's start.
type Tumble struct {
	operator.Wiring
	node       *plan.WindowAggregate
	gate       operator.Gate
	aggregates *aggregate.Set
	partials   []*partial
	buckets    []*bucket
}

// The columns of the result, after which come the keys and the aggregates.
const (
	startColumn = iota
	endColumn
	firstKeyColumn
)

// New returns the operator for a node.
func New(node *plan.WindowAggregate, wiring operator.Wiring) *Tumble {
	t := &Tumble{
		Wiring: wiring,
		node:   node,
		gate: operator.Gate{
			Clock: node.Clock, Grace: node.Size - 1, Reason: "its window had already closed", Reject: wiring.Inputs[0].Reject,
		},
		aggregates: aggregate.NewSet(node.Aggregates, node.Input.Output().Columns),
	}
	t.partials = operator.PerWorker(wiring.Workers, func() *partial {
		return &partial{out: vector.NewBatch(vector.TypesOf(node.Columns), nil), earliest: vector.MaxTime}
	})
	for range state.Buckets {
		t.buckets = append(t.buckets, newBucket())
	}
	return t
}

// orderOf picks the order key out of the result's columns.
func orderOf[T any](columns []T, keys int) []T {
	return slices.Concat(columns[endColumn:firstKeyColumn+keys], columns[startColumn:endColumn])
}

// Order implements [operator.Operator].
func (t *Tumble) Order() []vector.Type {
	return orderOf(vector.TypesOf(t.node.Columns), len(t.node.Keys))
}

// Advance implements [operator.Stateful].
func (t *Tumble) Advance(watermarks []int64) (int64, error) {
	watermark := vector.Shift(watermarks[0], -t.node.Clock.Lag)
	lastStart := vector.Shift(watermark, -t.node.Size)
	absorbing := slices.ContainsFunc(t.partials, func(p *partial) bool { return p.earliest <= lastStart || p.keys.Len() >= maxPartialGroups })
	if !absorbing && !slices.ContainsFunc(t.buckets, func(b *bucket) bool { return b.earliest <= lastStart }) {
		return watermark, nil
	}
	defer t.resetPartials()
	const bucketsPerTask = 8
	return watermark, work.Each(t.Workers, state.Buckets/bucketsPerTask, func(worker, task int) error {
		for number := task * bucketsPerTask; number < (task+1)*bucketsPerTask; number++ {
			t.absorb(t.partials[worker], number)
			t.closeWindows(worker, t.buckets[number], lastStart)
		}
		t.flush(worker)
		return nil
	})
}

func (t *Tumble) resetPartials() {
	for _, p := range t.partials {
		p.reset()
	}
}

// absorb merges every worker's groups into a bucket, using own's scratch space.
func (t *Tumble) absorb(own *partial, number int) {
	b := t.buckets[number]
	var warm *slice
	for _, p := range t.partials {
		for groups := p.buckets[number]; len(groups) > 0; {
			start, n := p.starts[groups[0]], 1
			for n < len(groups) && p.starts[groups[n]] == start {
				n++
			}
			s := b.open(start)
			// Reading a whole table in order beats missing on a part of it.
			const groupsPerMiss = 8
			if s != warm && n*groupsPerMiss > s.keys.Len() {
				s.keys.Warm()
				s.states.Warm()
				warm = s
			}
			t.merge(own, s, p, groups[:n])
			b.touch(s)
			groups = groups[n:]
		}
	}
}

// merge adds some of p's groups to a slice.
func (t *Tumble) merge(own *partial, s *slice, p *partial, groups []uint32) {
	own.encoded.Reset()
	for _, group := range groups {
		own.encoded.Append(p.keys.Key(group))
	}
	own.hashes, own.groups = own.encoded.Hashes(own.hashes), own.groups[:0]
	for i, hash := range own.hashes {
		own.groups = append(own.groups, s.keys.Add(own.encoded.Key(uint32(i)), hash))
	}
	t.aggregates.Grow(&s.states, s.keys.Len())
	t.aggregates.Merge(&s.states, own.groups, &p.states, groups)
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
		delete(b.slices, start)
		b.recycle(s)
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

package window

import (
	"maps"
	"slices"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/operator"
	"github.com/reprise/reprise/internal/operator/aggregate"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/internal/work"
	"github.com/reprise/reprise/vector"
)

const closedReason = "its window had already closed"

// A store aggregates rows by key and slice of time: first in each worker, and then in buckets.
type store struct {
	operator.Wiring
	keys       []int
	aggregates *aggregate.Set
	partials   []*partial
	buckets    []*bucket
}

func newStore(node *plan.WindowAggregate, wiring operator.Wiring) store {
	s := store{Wiring: wiring, keys: node.Keys, aggregates: aggregate.NewSet(node.Aggregates, node.Input.Output().Columns)}
	s.partials = operator.PerWorker(wiring.Workers, func() *partial {
		return &partial{out: vector.NewBatch(vector.TypesOf(node.Columns), nil), earliest: vector.MaxTime}
	})
	for range state.Buckets {
		s.buckets = append(s.buckets, newBucket())
	}
	return s
}

// earliest returns the least slice that holds anything, or [vector.MaxTime].
func (t *store) earliest() int64 {
	least := vector.MaxTime
	for _, p := range t.partials {
		least = min(least, p.earliest)
	}
	for _, b := range t.buckets {
		least = min(least, b.earliest)
	}
	return least
}

// sweep hands the workers' groups to the buckets, if a window is due or they have
// too many. It visits each bucket when that is done, and flushes after every few.
func (t *store) sweep(due bool, visit func(worker, number int), flush func(worker int)) error {
	if !due && !slices.ContainsFunc(t.partials, func(p *partial) bool {
		return p.keys.Len() >= maxPartialGroups || p.states.HeapBytes() >= maxPartialHeap
	}) {
		return nil
	}
	defer t.resetPartials()
	const bucketsPerTask = 8
	return work.Each(t.Workers, state.Buckets/bucketsPerTask, func(worker, task int) error {
		for number := task * bucketsPerTask; number < (task+1)*bucketsPerTask; number++ {
			t.absorb(t.partials[worker], number)
			visit(worker, number)
		}
		flush(worker)
		return nil
	})
}

func (t *store) resetPartials() {
	for _, p := range t.partials {
		p.reset()
	}
}

// absorb merges every worker's groups into a bucket, using own's scratch space.
func (t *store) absorb(own *partial, number int) {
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
func (t *store) merge(own *partial, s *slice, p *partial, groups []uint32) {
	own.encoded.Reset()
	for _, group := range groups {
		own.encoded.Append(p.keys.Key(group))
	}
	own.hashes, own.groups = own.encoded.Hashes(own.hashes), own.groups[:0]
	for i, hash := range own.hashes {
		own.groups = append(own.groups, s.keys.Add(own.encoded.Key(uint32(i)), hash))
	}
	if len(p.spans) > 0 {
		for i, group := range groups {
			s.spans = widen(s.spans, own.groups[i], p.spans[group])
		}
	}
	t.aggregates.Grow(&s.states, s.keys.Len())
	t.aggregates.Merge(&s.states, own.groups, &p.states, groups)
}

// fold adds every group of one slice to another, using own's scratch space.
func (t *store) fold(own *partial, into, from *slice) {
	own.groups, own.sources = own.groups[:0], own.sources[:0]
	for group := range uint32(from.keys.Len()) {
		key := from.keys.Key(group)
		own.groups, own.sources = append(own.groups, into.keys.Add(key, key.Hash())), append(own.sources, group)
	}
	t.aggregates.Grow(&into.states, into.keys.Len())
	t.aggregates.Merge(&into.states, own.groups, &from.states, own.sources)
}

// sorted returns the names of a bucket's slices, in order.
func (b *bucket) sorted() []int64 { return slices.Sorted(maps.Keys(b.slices)) }

// drop removes a slice. Call [bucket.keep] after the last.
func (b *bucket) drop(start int64) {
	b.recycle(b.slices[start])
	delete(b.slices, start)
}

// keep takes note of the slices that remain, which are in order.
func (b *bucket) keep(starts []int64) {
	if b.earliest = vector.MaxTime; len(starts) > 0 {
		b.earliest = starts[0]
	}
}

// cursored is a store whose slices outlive some of their windows, so that it must remember which those are.
type cursored struct {
	store
	closed int64 // every window that ends by this time has been emitted
}

// cursorSlice names the table that holds it. No slice is that late.
const cursorSlice = vector.MaxTime

func newCursored(node *plan.WindowAggregate, wiring operator.Wiring) cursored {
	return cursored{newStore(node, wiring), vector.MinTime}
}

func (c *cursored) closeUpTo(watermark int64) { c.closed = max(c.closed, watermark) }

func (c *cursored) code(coder *codec.Coder) { codec.Int(coder, &c.closed) }

// Tables implements [operator.Stateful].
func (c *cursored) Tables(offer func(state.Table)) {
	c.store.Tables(offer)
	offer(state.Table{Address: state.Address{Slice: cursorSlice}, Changed: true, Append: state.Coded(c.code)})
}

// Restore implements [operator.Stateful].
func (c *cursored) Restore(address state.Address, data []byte) error {
	if address.Slice == cursorSlice {
		return codec.Decode(data, c.code)
	}
	return c.store.Restore(address, data)
}

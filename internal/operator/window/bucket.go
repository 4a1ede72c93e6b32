package window

import (
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/operator/aggregate"
	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/vector"
)

// slice is the groups of one window in one bucket.
type slice struct {
	keys    state.Index
	states  aggregate.States
	spans   []span // by group, for sessions only
	changed bool   // since the last checkpoint
	counted int64  // its share of bucket.bytes
}

// bucket is the open windows of the keys that hash to it.
type bucket struct {
	slices   map[int64]*slice // by window start
	earliest int64            // the least of those starts
	spare    []*slice
	bytes    int64
}

const (
	partialOverhead = 32 // bytes of a worker's group besides its state, with a typical key
	spanBytes       = 16
	sliceOverhead   = 200 // bytes of a slice that are not in its tables
	// Closed slices are kept for their memory: many small ones, or one large.
	maxSpareSlices = 256
	smallSlice     = 1 << 10
)

func newBucket() *bucket { return &bucket{slices: map[int64]*slice{}, earliest: vector.MaxTime} }

// open returns the slice of a window, making it if need be.
func (b *bucket) open(start int64) *slice {
	s := b.slices[start]
	if s != nil {
		return s
	}
	if last := len(b.spare) - 1; last >= 0 {
		s, b.spare = b.spare[last], b.spare[:last]
	} else {
		s = &slice{}
	}
	b.slices[start], b.earliest = s, min(b.earliest, start)
	return s
}

// touch records that a slice has changed.
func (b *bucket) touch(s *slice) {
	size := sliceOverhead + s.keys.Bytes() + s.states.Bytes() + int64(spanBytes*cap(s.spans))
	b.bytes += size - s.counted
	s.counted, s.changed = size, true
}

// recycle empties a slice that is no longer in b.slices.
func (b *bucket) recycle(s *slice) {
	b.bytes -= s.counted
	if len(b.spare) == 0 || len(b.spare) < maxSpareSlices && s.counted <= smallSlice {
		s.keys.Reset()
		s.states.Reset()
		s.spans, s.counted = s.spans[:0], 0
		b.spare = append(b.spare, s)
	}
}

// code describes a slice for a checkpoint.
func (s *slice) code(c *codec.Coder) {
	s.keys.Code(c)
	s.states.Code(c)
	codec.Slice(c, &s.spans, func(s *span, c *codec.Coder) {
		codec.Int(c, &s.first)
		codec.Int(c, &s.last)
	})
}

// Tables implements [operator.Stateful].
func (t *store) Tables(offer func(state.Table)) {
	defer t.resetPartials()
	for number, b := range t.buckets {
		t.absorb(t.partials[0], number)
		for start, s := range b.slices {
			offer(state.Table{
				Address: state.Address{Bucket: number, Slice: start},
				Changed: s.changed,
				Append:  state.Coded(s.code),
			})
			s.changed = false
		}
	}
}

// Restore implements [operator.Stateful].
func (t *store) Restore(address state.Address, data []byte) error {
	b := t.buckets[address.Bucket]
	s := b.open(address.Slice)
	err := codec.Decode(data, s.code)
	b.touch(s)
	s.changed = false
	return err
}

// Bytes implements [operator.Stateful].
func (t *store) Bytes() int64 {
	var total int64
	for _, b := range t.buckets {
		total += b.bytes
	}
	for _, p := range t.partials {
		total += int64(p.keys.Len())*(partialOverhead+t.aggregates.GroupBytes()) + p.states.HeapBytes()
	}
	return total
}

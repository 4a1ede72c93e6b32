package window

import (
	"github.com/reprise/reprise/internal/expr"
	"github.com/reprise/reprise/internal/operator"
	"github.com/reprise/reprise/internal/operator/aggregate"
	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/vector"
)

const (
	// A worker looks for its rows' groups for as long as that shrinks the data:
	// once it holds trialGroups, it needs at least minShrink rows for each.
	trialGroups = 8192
	minShrink   = 2
	// Workers hand their groups to the buckets when a window closes or they hold
	// this many each. The more there are, the fewer cache misses each costs.
	maxPartialGroups = 160 << 10
	// They also do so once they hold this many bytes of values, which are copied when they do.
	maxPartialHeap = 8 << 20
)

// partial is what one worker has aggregated since the buckets last took it.
type partial struct {
	keys     state.Index
	starts   []int64 // by group: where its window starts
	spans    []span  // by group, for sessions only
	states   aggregate.States
	buckets  [state.Buckets][]uint32 // group numbers
	rows     int
	earliest int64 // the least of starts

	sieve            operator.Sieve
	columns          []*vector.Vector
	encoded          state.List
	hashes           []uint64
	windowHashes     []uint64 // of each row's key and window
	groups, byBucket []uint32

	// Used while this worker owns a bucket.
	sources, whole []uint32
	out            *vector.Batch
	failures       []expr.Failure
	results        operator.Sieve
}

// add aggregates rows, given the slice of each. It leaves their groups in p.groups.
func (t *store) add(p *partial, b *vector.Batch, starts []int64) {
	p.columns = vector.Pick(p.columns[:0], b.Columns, t.keys)
	p.encoded.Encode(p.columns, b.Len)
	p.hashes, p.groups = p.encoded.Hashes(p.hashes), vector.Resized(p.groups, b.Len)
	if p.keys.Len() < trialGroups || p.rows >= minShrink*p.keys.Len() {
		p.findGroups(starts)
	} else {
		p.makeGroups(starts)
	}
	p.rows += b.Len
	t.aggregates.Grow(&p.states, p.keys.Len())
	t.aggregates.Update(&p.states, p.groups, b)
}

// findGroups gives each row the group of its key and window.
func (p *partial) findGroups(starts []int64) {
	const spread = 0x9e3779b97f4a7c15 // window starts share their low bits
	const slotsPerGroup = 16
	p.keys.Spread(min(slotsPerGroup*p.keys.Len(), 2*trialGroups))
	p.windowHashes = vector.Resized(p.windowHashes, len(starts))
	for row, start := range starts {
		p.windowHashes[row] = p.hashes[row] + uint64(start)*spread>>32
	}
	p.keys.Glance(&p.encoded, p.windowHashes, p.groups)
	for row, start := range starts {
		if group := p.groups[row]; group != state.Absent && p.starts[group] == start {
			continue
		}
		key, hash := p.encoded.Key(uint32(row)), p.hashes[row]
		group := p.keys.Add(key, p.windowHashes[row])
		// The index knows a window only by 32 bits of hash, so two can collide.
		if int(group) < len(p.starts) && p.starts[group] != start {
			group = p.keys.Append(key)
		}
		if p.groups[row] = group; int(group) == len(p.starts) {
			p.enlist(start, hash)
		}
	}
}

// makeGroups gives each row a group of its own. It numbers them by bucket, so
// that a bucket's owner finds them side by side in memory.
func (p *partial) makeGroups(starts []int64) {
	var next [state.Buckets + 1]uint32
	for _, hash := range p.hashes {
		next[state.BucketOf(hash)+1]++
	}
	for bucket := range state.Buckets {
		next[bucket+1] += next[bucket]
	}
	p.byBucket = vector.Resized(p.byBucket, len(starts))
	for row, hash := range p.hashes {
		place := &next[state.BucketOf(hash)]
		p.byBucket[*place] = uint32(row)
		*place++
	}
	for _, row := range p.byBucket {
		p.groups[row] = p.keys.Append(p.encoded.Key(row))
		p.enlist(starts[row], p.hashes[row])
	}
}

// enlist records the group that was just added to the keys.
func (p *partial) enlist(start int64, hash uint64) {
	bucket := &p.buckets[state.BucketOf(hash)]
	*bucket, p.starts, p.earliest = append(*bucket, uint32(len(p.starts))), append(p.starts, start), min(p.earliest, start)
}

func (p *partial) reset() {
	p.keys.Reset()
	p.states.Reset()
	for i := range p.buckets {
		p.buckets[i] = p.buckets[i][:0]
	}
	p.starts, p.spans, p.rows, p.earliest = p.starts[:0], p.spans[:0], 0, vector.MaxTime
}

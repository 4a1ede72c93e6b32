package window

import (
	"encoding/binary"

	"github.com/reprise/reprise/internal/expr"
	"github.com/reprise/reprise/internal/operator"
	"github.com/reprise/reprise/internal/operator/aggregate"
	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/vector"
)

// A worker looks for its rows' groups for as long as that shrinks the data.
// Once it holds trialGroups, it needs at least minShrink rows for each.
const (
	trialGroups = 8192
	minShrink   = 2
	startBytes  = 8
)

// partial is what one worker has aggregated during a step.
type partial struct {
	keys    state.Keys // the group's key, then its window's start
	states  aggregate.States
	buckets [state.Buckets][]uint32 // group numbers
	hashes  []uint64                // by group: the hash of its key alone
	rows    int

	sieve   operator.Sieve
	columns []*vector.Vector
	key     []byte
	groups  []uint32

	// Used while this worker owns a bucket.
	out      *vector.Batch
	failures []expr.Failure
	results  operator.Sieve
}

// Push implements [operator.Operator].
func (t *Tumble) Push(worker, _ int, b *vector.Batch) {
	p := t.partials[worker]
	b = t.gate.Admit(worker, b, &p.sieve)
	p.columns = vector.Pick(p.columns[:0], b.Columns, t.node.Keys)
	shrinks := p.keys.Len() < trialGroups || p.rows >= minShrink*p.keys.Len()
	key, groups := p.key, p.groups[:0]
	for row, start := range b.Columns[t.node.Clock.Column].Ints {
		key = state.AppendKey(key[:0], p.columns, row)
		hash := state.Hash(key)
		key = binary.LittleEndian.AppendUint64(key, uint64(start))
		var group uint32
		if shrinks {
			const spread = 0x9e3779b97f4a7c15 // window starts share their low bits
			group = p.keys.Add(key, hash+uint64(start)*spread>>32)
		} else {
			group = p.keys.Append(key)
		}
		if int(group) == len(p.hashes) {
			bucket := &p.buckets[state.BucketOf(hash)]
			p.hashes, *bucket = append(p.hashes, hash), append(*bucket, group)
		}
		groups = append(groups, group)
	}
	p.key, p.groups, p.rows = key, groups, p.rows+b.Len
	t.aggregates.Grow(&p.states, p.keys.Len())
	t.aggregates.Update(&p.states, groups, b.Columns)
}

// group returns a group's key and the start of its window.
func (p *partial) group(number uint32) (key []byte, start int64) {
	key = p.keys.Key(number)
	split := len(key) - startBytes
	return key[:split], int64(binary.LittleEndian.Uint64(key[split:]))
}

func (p *partial) reset() {
	p.keys.Reset()
	p.states.Reset()
	for i := range p.buckets {
		p.buckets[i] = p.buckets[i][:0]
	}
	p.hashes, p.rows = p.hashes[:0], 0
}

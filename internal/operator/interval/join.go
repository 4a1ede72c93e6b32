// Package interval joins two streams on a key and a band of time.
package interval

import (
	"slices"

	"github.com/reprise/reprise/internal/expr"
	"github.com/reprise/reprise/internal/operator"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/internal/work"
	"github.com/reprise/reprise/vector"
)

// Join is an inner, left, right or full interval join. A pair's final time is
// the later of its two times; a padded row's is its time plus its reach. Both
// are emitted once the watermark is past that. A row's identity is the left
// row's and then the right row's, NULL where it is padded.
type Join struct {
	operator.Wiring
	node      *plan.IntervalJoin
	rules     [2]rule
	buckets   []*[2]side
	scratch   []*scratch
	watermark int64
	restored  bool // the rows taken back from a checkpoint are not yet in line
}

// A rule is how the band applies to the rows of one side.
type rule struct {
	gate operator.Gate
	// A row looks back for partners that are nearest to farthest before it.
	nearest, farthest int64
	// reach is how far after a row its last partner can be, and at least 0.
	reach  int64
	padded bool // its unmatched rows are kept
}

type scratch struct {
	arrivals [2][state.Buckets][]byte // records, until the step ends
	sieves   [2]operator.Sieve
	keys     []*vector.Vector
	row      []*vector.Vector
	key      []byte

	results
}

// New returns the operator for a node.
func New(node *plan.IntervalJoin, wiring operator.Wiring) *Join {
	j := &Join{Wiring: wiring, node: node, watermark: vector.MinTime}
	// At equal times it is the right row that looks back, so a pair is found once.
	j.rules[0] = rule{nearest: max(-node.Upper, 1), farthest: -node.Lower, reach: max(node.Upper, 0), padded: node.Kind&plan.Left != 0}
	j.rules[1] = rule{nearest: max(node.Lower, 0), farthest: node.Upper, reach: max(-node.Lower, 0), padded: node.Kind&plan.Right != 0}
	for i, input := range wiring.Inputs {
		j.rules[i].gate = operator.Gate{Clock: node.Sides[i].Clock, Reason: "the join had already passed its time", Reject: input.Reject}
	}
	for range state.Buckets {
		j.buckets = append(j.buckets, &[2]side{newSide(), newSide()})
	}
	j.scratch = operator.PerWorker(wiring.Workers, func() *scratch {
		s := &scratch{}
		s.out = vector.NewBatch(vector.TypesOf(node.Columns), j.Order())
		identities, columns := len(wiring.Inputs[0].Order), len(node.Sides[0].Picks)
		s.halves[0] = slices.Concat(s.out.Order[1:identities], s.out.Columns[:columns])
		s.halves[1] = slices.Concat(s.out.Order[identities:], s.out.Columns[columns:])
		if node.Residual != nil {
			s.residual = expr.NewEvaluator(node.Residual)
		}
		return s
	})
	return j
}

// Order implements [operator.Operator].
func (j *Join) Order() []vector.Type { return slices.Concat(j.Inputs[0].Order, j.Inputs[1].Order[1:]) }

// Push implements [operator.Operator].
func (j *Join) Push(worker, input int, b *vector.Batch) {
	s, rule, from := j.scratch[worker], &j.rules[input], &j.node.Sides[input]
	b = rule.gate.Admit(worker, b, &s.sieves[input])
	s.keys = vector.Pick(s.keys[:0], b.Columns, from.Keys)
	s.row = vector.Pick(append(s.row[:0], b.Order[1:]...), b.Columns, from.Picks)
	for row, time := range b.Columns[from.Clock.Column].Ints {
		s.key = state.AppendKey(s.key[:0], s.keys, row)
		hash := state.Hash(s.key)
		shortHash := uint32(hash) | hashMark
		if state.AnyNull(s.keys, row) {
			if !rule.padded {
				continue
			}
			shortHash = nullHash
		}
		arrivals := &s.arrivals[input][state.BucketOf(hash)]
		start := len(*arrivals)
		records := append(append(*arrivals, make([]byte, recordHeader)...), s.key...)
		*arrivals = state.AppendRow(records, s.row, row)
		record((*arrivals)[start:]).setHeader(time, shortHash, len(s.key))
	}
}

// Advance implements [operator.Stateful].
func (j *Join) Advance(watermarks []int64) (int64, error) {
	watermark := min(vector.Shift(watermarks[0], -j.node.Sides[0].Clock.Lag), vector.Shift(watermarks[1], -j.node.Sides[1].Clock.Lag))
	const bucketsPerTask = 8
	err := work.Each(j.Workers, state.Buckets/bucketsPerTask, func(worker, task int) error {
		for number := task * bucketsPerTask; number < (task+1)*bucketsPerTask; number++ {
			j.advanceBucket(worker, number, watermark)
		}
		j.flush(worker)
		return nil
	})
	j.watermark, j.restored = watermark, false
	return watermark, err
}

func (j *Join) advanceBucket(worker, number int, watermark int64) {
	sides := j.buckets[number]
	var admitted [2]int
	for input := range sides {
		if j.restored {
			j.catchUp(&sides[input], input)
		}
		for _, s := range j.scratch {
			arrivals := &s.arrivals[input][number]
			sides[input].store(*arrivals)
			*arrivals = (*arrivals)[:0]
		}
		admitted[input] = sides[input].admit(watermark)
	}
	for input := range sides {
		j.pair(worker, sides, input, admitted[input])
	}
	j.settle(worker)
	for input := range sides {
		before := vector.Shift(watermark, -j.rules[input].reach)
		if j.rules[input].padded {
			j.pad(worker, &sides[input], input, before)
		}
		sides[input].expire(before)
	}
}

// pair finds the partners of the last n rows in one side's line.
func (j *Join) pair(worker int, sides *[2]side, input, n int) {
	rule, own, other := &j.rules[input], &sides[input], &sides[1-input]
	if rule.nearest > rule.farthest {
		return
	}
	for _, e := range own.line[len(own.line)-n:] {
		other.indexThrough(vector.Shift(e.time, -rule.nearest))
		earliest := vector.Shift(e.time, -rule.farthest)
		for at := other.newest(e.hash); at != 0 && other.line[at-1].time >= earliest; at = other.line[at-1].previous {
			partner := &other.line[at-1]
			if partner.hash != e.hash || string(other.record(partner.ref).key()) != string(own.record(e.ref).key()) {
				continue
			}
			var refs [2]ref
			refs[input], refs[1-input] = e.ref, partner.ref
			j.propose(worker, candidate{sides, refs, e.time})
		}
	}
}

// pad emits the rows before a time that never found a partner.
func (j *Join) pad(worker int, s *side, input int, before int64) {
	for ; s.padded < len(s.line) && s.line[s.padded].time < before; s.padded++ {
		if r := s.record(s.line[s.padded].ref); r[matchedAt] == 0 {
			j.emitPadded(worker, input, r)
		}
	}
}

package interval

import (
	"github.com/reprise/reprise/internal/expr"
	"github.com/reprise/reprise/internal/operator"
	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/vector"
)

// A candidate is a pair whose keys and times match.
type candidate struct {
	sides *[2]side
	refs  [2]ref
	time  int64
}

// results is the rows that one worker is about to emit. Their strings point
// into slices, which nothing overwrites until their bucket's next step.
type results struct {
	out        *vector.Batch
	halves     [2][]*vector.Vector // the vectors of out that each side's records fill
	candidates []candidate
	residual   *expr.Evaluator
	sieve      operator.Sieve
}

func (j *Join) propose(worker int, c candidate) {
	s := j.scratch[worker]
	if s.candidates = append(s.candidates, c); len(s.candidates) >= operator.BatchRows {
		j.settle(worker)
	}
}

// settle turns the candidates into rows, and marks their records as paired.
func (j *Join) settle(worker int) {
	s := j.scratch[worker]
	if len(s.candidates) == 0 {
		return
	}
	if s.residual != nil || s.out.Len >= operator.BatchRows {
		j.flush(worker)
	}
	base := s.out.Len
	s.out.Resize(base + len(s.candidates))
	for i, c := range s.candidates {
		s.out.Order[0].Ints[base+i] = c.time
		for input, half := range s.halves {
			state.Read(c.sides[input].record(c.refs[input]).row(), half, base+i)
		}
	}
	if s.residual == nil {
		for _, c := range s.candidates {
			j.markPaired(c)
		}
	} else {
		j.applyResidual(worker)
	}
	s.candidates = s.candidates[:0]
}

// applyResidual emits the candidates that pass the rest of the ON clause. They
// are all that out holds.
func (j *Join) applyResidual(worker int) {
	s := j.scratch[worker]
	columns, failures := s.residual.Eval(s.out)
	j.Reject.Failures(worker, s.out, failures)
	s.sieve.Rows = operator.Passing(s.sieve.Rows[:0], columns[0])
	for _, row := range s.sieve.Rows {
		j.markPaired(s.candidates[row])
	}
	j.Emit(worker, s.sieve.Pick(s.out))
	s.out.Reset()
}

func (j *Join) markPaired(c candidate) {
	for input, r := range c.refs {
		if j.rules[input].padded {
			c.sides[input].record(r)[matchedAt] = 1
			c.sides[input].slices[r.slice].changed = true
		}
	}
}

func (j *Join) emitPadded(worker, input int, r record) {
	s := j.scratch[worker]
	row := s.out.Len
	s.out.Resize(row + 1)
	s.out.Order[0].Ints[row] = vector.Shift(r.time(), j.rules[input].reach)
	state.Read(r.row(), s.halves[input], row)
	for _, v := range s.halves[1-input] {
		v.SetNull(row)
	}
	if s.out.Len >= operator.BatchRows {
		j.flush(worker)
	}
}

func (j *Join) flush(worker int) {
	s := j.scratch[worker]
	j.Emit(worker, s.out)
	s.out.Reset()
}

package union

import (
	"slices"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/operator"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/internal/work"
	"github.com/reprise/reprise/vector"
)

// A holder is the union of branches that keep state. It holds each row until
// every branch has passed its final time, or else the order of results would
// show which branch was ahead when a step ended.
type holder struct {
	marker
	inclusive bool
	shape     *state.Shape
	workers   []*holding
	slices    []*slice
	serial    int64 // of the next slice
}

// holding is what belongs to one worker.
type holding struct {
	added   []*slice // in this step
	vectors []*vector.Vector
	due     []state.Row
	out     *vector.Batch
}

// A slice is rows that arrived together, and are dropped together.
type slice struct {
	rows    state.Rows
	times   []int64
	next    int64 // rows with an earlier final time have been given
	spent   bool  // all have
	serial  int64
	changed bool
}

func newHolder(node *plan.Union, wiring operator.Wiring) *holder {
	h, columns := &holder{marker: newMarker(wiring, finalTime), inclusive: plan.EndsInclusively(node)}, vector.TypesOf(node.Columns)
	h.shape = state.NewShape(slices.Concat(columns, h.order))
	h.workers = operator.PerWorker(wiring.Workers, func() *holding { return &holding{out: vector.NewBatch(columns, h.order)} })
	return h
}

// Push implements [operator.Operator].
func (h *holder) Push(worker, branch int, b *vector.Batch) {
	w := h.workers[worker]
	if len(w.added) == 0 || len(w.added[len(w.added)-1].times) >= operator.BatchRows {
		w.added = append(w.added, &slice{next: vector.MaxTime, changed: true})
	}
	s, times := w.added[len(w.added)-1], b.Order[0].Ints
	w.vectors = append(append(w.vectors[:0], b.Columns...), h.mark(worker, branch, b).Order...)
	h.shape.Append(&s.rows, w.vectors, 0, b.Len)
	s.times, s.next = append(s.times, times...), min(s.next, slices.Min(times))
}

// Advance implements [operator.Stateful].
func (h *holder) Advance(watermarks []int64) (int64, error) {
	for _, w := range h.workers {
		for _, s := range w.added {
			s.serial, h.serial, h.slices = h.serial, h.serial+1, append(h.slices, s)
		}
		w.added = nil
	}
	watermark := slices.Min(watermarks)
	last := plan.Timing{Inclusive: h.inclusive}.Closed(watermark)
	due := slices.DeleteFunc(slices.Clone(h.slices), func(s *slice) bool { return s.next > last })
	err := work.Each(h.Workers, len(due), func(worker, i int) error {
		h.release(worker, due[i], last)
		return nil
	})
	h.slices = slices.DeleteFunc(h.slices, func(s *slice) bool { return s.spent })
	return watermark, err
}

// release gives a slice's rows up to a final time.
func (h *holder) release(worker int, s *slice, last int64) {
	w, first := h.workers[worker], s.next
	w.due, s.next, s.spent, s.changed = w.due[:0], vector.MaxTime, true, true
	for row, time := range s.times {
		if time > last {
			s.next, s.spent = min(s.next, time), false
		} else if time >= first {
			w.due = append(w.due, h.shape.Row(&s.rows, row))
		}
	}
	h.shape.Gather(w.out.Columns, 0, w.due)
	h.shape.Gather(w.out.Order, len(w.out.Columns), w.due)
	w.out.Len = len(w.due)
	h.Emit(worker, w.out)
}

func (s *slice) code(c *codec.Coder) {
	s.rows.Code(c)
	codec.Slice(c, &s.times, func(time *int64, c *codec.Coder) { codec.Int(c, time) })
	codec.Int(c, &s.next)
}

// Tables implements [operator.Stateful].
func (h *holder) Tables(offer func(state.Table)) {
	for _, s := range h.slices {
		offer(state.Table{Address: state.Address{Slice: s.serial}, Changed: s.changed, Append: state.Coded(s.code)})
		s.changed = false
	}
}

// Restore implements [operator.Stateful].
func (h *holder) Restore(address state.Address, data []byte) error {
	s := &slice{serial: address.Slice}
	h.slices, h.serial = append(h.slices, s), max(h.serial, s.serial+1)
	return codec.Decode(data, s.code)
}

// Bytes implements [operator.Stateful].
func (h *holder) Bytes() (total int64) {
	const sliceOverhead = 120
	for _, s := range h.slices {
		total += sliceOverhead + s.rows.Bytes() + int64(8*cap(s.times))
	}
	return total
}

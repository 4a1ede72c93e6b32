package over

import (
	"cmp"
	"slices"

	"github.com/reprise/reprise/internal/expr"
	"github.com/reprise/reprise/internal/operator/aggregate"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/vector"
)

// A frame is the calls that share a [plan.Frame].
type frame struct {
	plan.Frame
	aggregates *aggregate.Set
	aggregated []int // their numbers among the node's calls
	picks      []pick
	picked     []int // the picks' arguments
	types      []vector.Type
	shape      *state.Shape // of those
}

// A pick is a call of first_value or last_value.
type pick struct {
	call int
	last bool
}

func framesOf(node *plan.Over) (frames []*frame) {
	for i, call := range node.Calls {
		if !call.Framed() {
			continue
		}
		at := slices.IndexFunc(frames, func(f *frame) bool { return f.Frame == call.Frame })
		if at < 0 {
			at, frames = len(frames), append(frames, &frame{Frame: call.Frame})
		}
		if f := frames[at]; call.Picks() {
			f.picks = append(f.picks, pick{i, call.Function == "last_value"})
			f.picked, f.types = append(f.picked, call.Argument), append(f.types, call.Type)
		} else {
			f.aggregated = append(f.aggregated, i)
		}
	}
	for _, f := range frames {
		var aggregates []plan.Aggregate
		for _, i := range f.aggregated {
			aggregates = append(aggregates, node.Calls[i].Aggregate)
		}
		f.aggregates, f.shape = aggregate.NewSet(aggregates, node.Input.Output().Columns), state.NewShape(f.types)
	}
	return frames
}

// slides reports whether rows ever leave the frame.
func (f *frame) slides() bool { return f.From != vector.MinTime }

// merges is pairs of groups, for [aggregate.Set.Merge].
type merges struct{ to, from []uint32 }

func (m *merges) add(to, from uint32) { m.to, m.from = append(m.to, to), append(m.from, from) }

func (m *merges) reset() { m.to, m.from = m.to[:0], m.from[:0] }

// A slider is a worker's space for computing frames.
type slider struct {
	// For each sorted row: the first and last node of its frame, and the nodes
	// whose suffix and prefix together make it up. Each is 0 if there is none.
	firsts, lasts, fronts, backs []uint32
	pushes, flips                merges

	sequence  []uint32
	totals    aggregate.States
	positions []*vector.Vector // the order key that aggregates see
	outputs   []outputs        // by frame
	held      []state.Row
	failures  []expr.Failure
	surviving []int32
}

// outputs is a frame's vectors.
type outputs struct{ aggregates, values []*vector.Vector }

func newSlider(frames []*frame, results []*vector.Vector) slider {
	s := slider{positions: []*vector.Vector{vector.New(vector.Of(vector.BigInt))}}
	for _, f := range frames {
		s.outputs = append(s.outputs, outputs{vector.Pick(nil, results, f.aggregated), vector.NewBatch(f.types, nil).Columns})
	}
	return s
}

// counting returns n numbers from the given one on.
func (s *slider) counting(first, n int) []uint32 {
	s.sequence = vector.Resized(s.sequence, n)
	for i := range s.sequence {
		s.sequence[i] = uint32(first + i)
	}
	return s.sequence
}

// sortedFailures returns each row that failed once, in order.
func (s *slider) sortedFailures() []expr.Failure {
	slices.SortStableFunc(s.failures, func(a, b expr.Failure) int { return cmp.Compare(a.Row, b.Row) })
	return slices.CompactFunc(s.failures, func(a, b expr.Failure) bool { return a.Row == b.Row })
}

// compute adds the worker's sorted rows to a lane, and stores their results.
func (f *frame) compute(w *worker, l *lane, out outputs) {
	first := len(l.nodes)
	if len(f.picks) > 0 || !f.Whole() {
		f.slide(&w.slider, l, w.keys, w.places(w.sorted, f.Unit))
	}
	if len(f.picks) > 0 {
		f.pick(w, l)
	}
	if len(f.aggregated) == 0 {
		return
	}
	w.positions[0].Resize(w.sorted.Len)
	copy(w.positions[0].Ints, w.rowNumbers)
	rows := &vector.Batch{Len: w.sorted.Len, Columns: w.sorted.Columns, Order: w.positions}
	if f.Whole() {
		f.total(w, rows, len(l.queues), out.aggregates)
		return
	}
	f.growStates(l)
	nodes := w.counting(first, rows.Len)
	f.aggregates.Update(&l.prefixes, nodes, rows)
	f.aggregates.Merge(&l.prefixes, w.pushes.to, &l.prefixes, w.pushes.from)
	states, groups := &l.prefixes, w.backs
	if f.slides() {
		f.aggregates.Update(&l.suffixes, nodes, rows)
		f.aggregates.Merge(&l.suffixes, w.flips.to, &l.suffixes, w.flips.from)
		states, groups = &w.totals, w.counting(0, rows.Len)
		states.Reset()
		f.aggregates.Grow(states, rows.Len)
		f.aggregates.Merge(states, groups, &l.suffixes, w.fronts)
		f.aggregates.Merge(states, groups, &l.prefixes, w.backs)
	}
	for row, group := range groups {
		w.failures = f.aggregates.Finish(states, group, out.aggregates, row, w.failures)
	}
}

func (f *frame) pick(w *worker, l *lane) {
	w.vectors = vector.Pick(w.vectors[:0], w.sorted.Columns, f.picked)
	f.shape.Append(&l.values, w.vectors, 0, w.sorted.Len)
	for i, p := range f.picks {
		nodes := w.firsts
		if p.last {
			nodes = w.lasts
		}
		f.shape.Gather(w.results[p.call:p.call+1], i, f.valuesOf(&w.slider, l, nodes))
	}
}

// valuesOf returns the picks' arguments in some nodes. Those of node 0 are NULL.
func (f *frame) valuesOf(s *slider, l *lane, nodes []uint32) []state.Row {
	s.held = vector.Resized(s.held, len(nodes))
	for i, node := range nodes {
		if s.held[i] = (state.Row{}); node != 0 {
			s.held[i] = f.shape.Row(&l.values, int(node-1))
		}
	}
	return s.held
}

// total aggregates whole partitions, once each.
func (f *frame) total(w *worker, rows *vector.Batch, partitions int, out []*vector.Vector) {
	w.totals.Reset()
	f.aggregates.Grow(&w.totals, partitions)
	f.aggregates.Update(&w.totals, w.keys, rows)
	var failed []expr.Failure
	for row, key := range w.keys {
		if row == 0 || key != w.keys[row-1] {
			failed = f.aggregates.Finish(&w.totals, key, out, row, failed[:0])
		} else {
			for _, v := range out {
				v.Set(row, v, row-1)
			}
		}
		for _, failure := range failed {
			w.failures = append(w.failures, expr.Failure{Row: row, Reason: failure.Reason})
		}
	}
}

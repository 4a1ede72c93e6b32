// Package changelog holds the operators whose results can be updated: GROUP BY
// and top-N with no window.
//
// Input is taken in rounds. When a round closes, each key that it touched gives
// the difference between its result then and before. A round is the rows whose
// watermarks lie in one stretch of time or, under an effect, a single row.
package changelog

import (
	"slices"

	"github.com/reprise/reprise/internal/operator"
	"github.com/reprise/reprise/internal/operator/order"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/internal/work"
	"github.com/reprise/reprise/vector"
)

// A keeper is one bucket's state for a kind of query.
type keeper interface {
	// warm reads the state into the cache, if that is quicker than missing for so many rows.
	warm(rows int)
	// apply takes rows, whose keys have the given numbers in the round.
	apply(w *worker, r *round, rows *vector.Batch, numbers []uint32)
	// result appends a key's present result, in a form of the keeper's own. It
	// appends nothing if the key has no rows.
	result(dst []byte, w *worker, r *round, number uint32) []byte
	// emit gives the changes between two results that differ.
	emit(w *worker, key, before, after []byte)

	Spill()
	Bytes() int64
	Tables(bucket int, offer func(state.Table))
	Restore(address state.Address, data []byte) error
}

// An Operator keeps a result up to date. A row's order key is the last
// microsecond of its round, or the whole order key of the row that caused it,
// and then its identity as a BLOB. Both rows of an update have the same.
type Operator struct {
	operator.Wiring
	node *plan.Changelog
	// cause is how many columns of the input's order key name a round.
	cause int
	// total says that there is one key, which has a result even with no input.
	total bool
	// byIdentity says that a row's key is its identity, and not some columns.
	byIdentity bool
	workers    []*worker
	buckets    []*bucket
}

// A worker has what one goroutine was pushed in this step, and its scratch space.
type worker struct {
	inbox    *vector.Batch
	byBucket [state.Buckets]share

	columns []*vector.Vector
	keys    state.List
	hashes  []uint64

	// Used while it owns a bucket.
	rows, part *vector.Batch
	sorter     order.ItemSorter
	items      []order.Item
	picked     []int32
	numbers    []uint32
	after      []byte
	out        output
	bagging
	grouping
	ranking
}

// A share is the rows of an inbox that are for one bucket. Their keys are side by
// side, since encoding them again from the inbox would miss the cache for each.
type share struct {
	rows []int32
	keys state.List
}

// newOperator copies the identities of its input's rows only if keepers rank by them, or they name the rounds.
func newOperator(node *plan.Changelog, wiring operator.Wiring, ranks bool, newKeeper func() keeper) *Operator {
	o := &Operator{Wiring: wiring, node: node, cause: 1}
	input, inputOrder := node.Input.Output(), wiring.Inputs[0].Order
	if node.Every == 0 {
		if o.cause = len(inputOrder); input.Updating {
			o.cause--
		}
	}
	if !ranks {
		inputOrder = inputOrder[:o.cause]
	}
	o.workers = operator.PerWorker(wiring.Workers, func() *worker {
		inbox := vector.NewBatch(vector.TypesOf(input.Columns), inputOrder)
		return &worker{inbox: inbox, rows: inbox.Like(), part: inbox.Like(), out: output{batch: vector.NewBatch(vector.TypesOf(node.Columns), o.Order())}}
	})
	for range state.Buckets {
		o.buckets = append(o.buckets, &bucket{keeper: newKeeper()})
	}
	return o
}

// Order implements [operator.Operator].
func (o *Operator) Order() []vector.Type {
	return append(slices.Clone(o.Inputs[0].Order[:o.cause]), vector.Of(vector.Blob))
}

func (o *Operator) encodeKeys(w *worker, b *vector.Batch) {
	if w.columns = vector.Pick(w.columns[:0], b.Columns, o.node.Keys); o.byIdentity {
		w.columns = append(w.columns, b.Order[len(b.Order)-1])
	}
	w.keys.Encode(w.columns, b.Len)
	w.hashes = w.keys.Hashes(w.hashes)
}

// Push implements [operator.Operator].
func (o *Operator) Push(worker, _ int, b *vector.Batch) {
	w := o.workers[worker]
	o.encodeKeys(w, b)
	for row, hash := range w.hashes {
		s := &w.byBucket[state.BucketOf(hash)]
		s.rows = append(s.rows, int32(w.inbox.Len+row))
		s.keys.Append(w.keys.Key(uint32(row)))
	}
	w.inbox.AppendRange(b, 0, b.Len)
	w.inbox.Own()
}

// Advance implements [operator.Stateful].
func (o *Operator) Advance(watermarks []int64) (int64, error) {
	const bucketsPerTask = 8
	watermark, edge := watermarks[0], o.AtEdge()
	err := work.Each(o.Workers, state.Buckets/bucketsPerTask, func(worker, task int) error {
		w := o.workers[worker]
		w.out.worker, w.out.wiring = worker, &o.Wiring
		for number := task * bucketsPerTask; number < (task+1)*bucketsPerTask; number++ {
			o.gather(w, number)
			switch b := o.buckets[number]; {
			case w.rows.Len == 0 && b.idle() && (!o.total || !edge):
			case o.node.Every == 0:
				o.rowByRow(w, b)
			default:
				o.byTime(w, number, watermark, edge)
			}
		}
		w.out.flush()
		return nil
	})
	for _, w := range o.workers {
		w.inbox.Reset()
	}
	return watermark, err
}

// gather gives a worker the step's rows for a bucket, with their keys and hashes.
func (o *Operator) gather(w *worker, bucket int) {
	if w.keys.Reset(); w.rows.Len > 0 {
		w.rows.Reset()
	}
	for _, from := range o.workers {
		if s := &from.byBucket[bucket]; len(s.rows) > 0 {
			w.rows.AppendRows(from.inbox, s.rows)
			for number := range uint32(s.keys.Len()) {
				w.keys.Append(s.keys.Key(number))
			}
			s.rows = s.rows[:0]
			s.keys.Reset()
		}
	}
	w.hashes = w.keys.Hashes(w.hashes)
}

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
	byBucket [state.Buckets][]int32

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
	grouping
	ranking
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
		rows := &w.byBucket[state.BucketOf(hash)]
		*rows = append(*rows, int32(w.inbox.Len+row))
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
			if w.rows.Len > 0 {
				w.rows.Reset()
			}
			for _, from := range o.workers {
				if rows := from.byBucket[number]; len(rows) > 0 {
					w.rows.AppendRows(from.inbox, rows)
					from.byBucket[number] = rows[:0]
				}
			}
			switch b := o.buckets[number]; {
			case w.rows.Len == 0 && b.idle() && !(o.total && edge):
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

// rowByRow closes a round for each cause. Steps end in input order, so none has to wait.
func (o *Operator) rowByRow(w *worker, b *bucket) {
	o.encodeKeys(w, w.rows)
	causes := w.rows.Order[:o.cause]
	compare := func(x, y int32) int { return vector.CompareRows(causes, int(x), causes, int(y)) }
	w.picked = w.picked[:0]
	for _, item := range w.sortBy(causes[0].Ints) {
		w.picked = append(w.picked, int32(item.Value))
	}
	for from, to := 0, 1; from < len(w.picked); to++ {
		if to == len(w.picked) || w.items[to].Key != w.items[from].Key {
			slices.SortFunc(w.picked[from:to], compare)
			from = to
		}
	}
	for from, to := 0, 1; from < len(w.picked); to++ {
		if to == len(w.picked) || compare(w.picked[from], w.picked[to]) != 0 {
			b.take(w, w.picked[from:to])
			w.out.causes, w.out.cause = causes, int(w.picked[from])
			b.close(w)
			from = to
		}
	}
}

// sortBy returns the worker's rows in order of their times.
func (w *worker) sortBy(times []int64) []order.Item {
	w.items = vector.Resized(w.items, len(times))
	for row, time := range times {
		w.items[row] = order.Item{Key: time, Value: uint64(row)}
	}
	w.sorter.Sort(w.items)
	return w.items
}

// roundOf returns the last microsecond of the round that a watermark is in.
func (o *Operator) roundOf(watermark int64) int64 {
	return max(watermark, vector.Shift(plan.Floor(watermark, o.node.Every), o.node.Every-1))
}

// byTime closes the rounds that the watermark has passed. Rows of later rounds
// than its own wait, except at the live edge, where all that is left is one round.
func (o *Operator) byTime(w *worker, number int, watermark int64, edge bool) {
	b, current := o.buckets[number], o.roundOf(watermark)
	if len(b.waiting) > 0 && (edge || b.earliest <= current) {
		b.recall(w.rows, o.node.Input.Output().Updating)
	}
	if o.encodeKeys(w, w.rows); worthWarming(w.rows.Len, &b.round.keys) {
		b.round.keys.Warm()
	}
	b.warm(w.rows.Len)
	closeBefore := func(time int64) {
		if b.round.time < time {
			w.out.time = b.round.time
			b.close(w)
		}
	}
	for items := o.sortByRound(w); len(items) > 0; {
		time := o.roundOf(items[0].Key)
		for w.picked = w.picked[:0]; len(items) > 0 && items[0].Key <= time; items = items[1:] {
			w.picked = append(w.picked, int32(items[0].Value))
		}
		if time > current && !edge {
			b.postpone(w.rows, w.picked, time)
			continue
		}
		closeBefore(min(time, current))
		b.round.time = min(time, current)
		b.take(w, w.picked)
	}
	if closeBefore(watermark); edge {
		if none := make(state.Key, 0, keyCapacity); o.total && state.BucketOf(none.Hash()) == number {
			b.touch(w, none, none.Hash())
		}
		w.out.time = watermark
		b.close(w)
	}
}

// sortByRound is sortBy, but leaves the rows as they are if they are of one round.
func (o *Operator) sortByRound(w *worker) []order.Item {
	times := w.rows.Order[0].Ints
	if len(times) == 0 || o.roundOf(slices.Min(times)) < slices.Max(times) {
		return w.sortBy(times)
	}
	w.items = vector.Resized(w.items, len(times))
	for row := range w.items {
		w.items[row] = order.Item{Key: times[0], Value: uint64(row)}
	}
	return w.items
}

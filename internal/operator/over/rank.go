package over

import (
	"slices"

	"github.com/reprise/reprise/internal/operator/order"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/vector"
)

// A count is how many rows, and groups of peers, a partition has had.
type count struct{ rows, groups int64 }

// A ranker puts the rows of a batch in order, partition by partition, and numbers them.
type ranker struct {
	node     *plan.Over
	compares bool // some call needs to know which rows are peers

	// These describe the rows as they were given.
	columns []*vector.Vector
	encoded state.List
	hashes  []uint64
	numbers []uint32 // of their keys

	sorter    order.Sorter
	partition *vector.Vector

	// These describe the rows that are within the limit, in order.
	keys                          []uint32
	rowNumbers, ranks, denseRanks []int64
}

func newRanker(node *plan.Over) ranker {
	r := ranker{node: node, partition: vector.New(vector.Of(vector.BigInt))}
	r.compares = slices.ContainsFunc(node.Calls, func(c plan.OverCall) bool {
		return c.Ranks() && c.Function != "row_number" || c.Frame.Unit == plan.InGroups
	})
	r.sorter.Directions = make([]order.Direction, 1) // for the partition
	for _, key := range node.Order {
		r.sorter.Directions = append(r.sorter.Directions, order.Direction{Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	return r
}

func (r *ranker) hashKeys(b *vector.Batch) {
	r.columns = vector.Pick(r.columns[:0], b.Columns, r.node.Keys)
	r.encoded.Encode(r.columns, b.Len)
	r.hashes = r.encoded.Hashes(r.hashes)
}

// numberKeys finds each row's key in an index, or adds it.
func (r *ranker) numberKeys(b *vector.Batch, keys *state.Index) {
	r.hashKeys(b)
	r.numbers = vector.Resized(r.numbers, b.Len)
	keys.Spread(0)
	keys.Glance(&r.encoded, r.hashes, r.numbers)
	for row, number := range r.numbers {
		if number == state.Absent {
			r.numbers[row] = keys.Add(r.encoded.Key(uint32(row)), r.hashes[row])
		}
	}
}

// sort returns the rows by key, then ORDER BY, then input order.
func (r *ranker) sort(b *vector.Batch) []int32 {
	r.partition.Resize(b.Len)
	for row, number := range r.numbers {
		r.partition.Ints[row] = int64(number)
	}
	r.columns = append(r.columns[:0], r.partition)
	for _, key := range r.node.Order {
		r.columns = append(r.columns, b.Columns[key.Column])
	}
	r.columns = append(append(r.columns, r.arrival(b)), b.Order[1:]...)
	return r.sorter.SortRows(r.columns, b.Len)
}

func (r *ranker) arrival(b *vector.Batch) *vector.Vector {
	if r.node.Arrival >= 0 {
		return b.Columns[r.node.Arrival]
	}
	return b.Order[0]
}

// rank returns the rows that are within the limit, in order. Their keys have
// been numbered. It goes on from counts, and updates them, unless they are empty.
func (r *ranker) rank(b *vector.Batch, counts []count) []int32 {
	rows := r.sort(b)
	r.keys, r.rowNumbers = vector.Resized(r.keys, b.Len), vector.Resized(r.rowNumbers, b.Len)
	r.ranks, r.denseRanks = vector.Resized(r.ranks, b.Len), vector.Resized(r.denseRanks, b.Len)
	ordered, limited, limit, kept := r.columns[1:1+len(r.node.Order)], r.ranking(r.node.Ranking), r.node.Limit, 0
	var c count
	var rank int64
	previous := -1
	for _, number := range rows {
		row, key := int(number), r.numbers[number]
		first := previous < 0 || r.numbers[previous] != key
		if first {
			if c = (count{}); len(counts) > 0 {
				c = counts[key]
			}
		}
		if c.rows++; first || r.compares && vector.CompareRows(ordered, previous, ordered, row) != 0 {
			c.groups, rank = c.groups+1, c.rows
		}
		if previous = row; len(counts) > 0 {
			counts[key] = c
		}
		rows[kept], r.keys[kept], r.rowNumbers[kept], r.ranks[kept], r.denseRanks[kept] = number, key, c.rows, rank, c.groups
		if limit == 0 || limited[kept] <= limit {
			kept++
		}
	}
	r.keys, r.rowNumbers, r.ranks, r.denseRanks = r.keys[:kept], r.rowNumbers[:kept], r.ranks[:kept], r.denseRanks[:kept]
	return rows[:kept]
}

func (r *ranker) ranking(function string) []int64 {
	switch function {
	case "rank":
		return r.ranks
	case "dense_rank":
		return r.denseRanks
	default:
		return r.rowNumbers
	}
}

// fill makes room for each call's results, and stores those that need no frame.
func (r *ranker) fill(sorted *vector.Batch, results []*vector.Vector) {
	for i, call := range r.node.Calls {
		results[i].Reset()
		if results[i].Resize(sorted.Len); call.Ranks() {
			copy(results[i].Ints, r.ranking(call.Function))
		} else if !call.Framed() {
			copy(results[i].Ints, r.arrival(sorted).Ints)
		}
	}
}

// places returns where each sorted row is in its partition, in a frame's unit.
func (r *ranker) places(sorted *vector.Batch, unit plan.FrameUnit) []int64 {
	switch unit {
	case plan.InRows:
		return r.rowNumbers
	case plan.InGroups:
		return r.denseRanks
	default:
		return sorted.Columns[r.node.Order[0].Column].Ints
	}
}

package publish

import (
	"slices"
	"testing"

	"github.com/reprise/reprise/vector"
)

func TestNoWriteOfAnUpdateDeletesItsKey(t *testing.T) {
	number := vector.Of(vector.BigInt)
	b := vector.NewBatch([]vector.Type{number}, []vector.Type{number, number})
	b.Resize(5)
	// Key 1 is updated, key 2 is deleted and comes back in the next round, and key 3 is new.
	b.Weights = []int8{-1, 1, -1, 1, 1}
	copy(b.Columns[0].Ints, []int64{1, 1, 2, 2, 3})
	copy(b.Order[0].Ints, []int64{0, 0, 0, 1, 1})
	copy(b.Order[1].Ints, b.Columns[0].Ints)
	changelog := &Changelog{Key: []int{0}}
	whole := piece{Batch: &vector.Batch{Len: b.Len, Columns: b.Columns, Weights: changelog.weigh(b)}}
	for cut := 1; cut < b.Len; cut++ {
		var got []int64
		for _, part := range []piece{whole.slice(0, cut), whole.slice(cut, b.Len)} {
			given := changelog.present(part.Batch)
			for row, weight := range given.Weights {
				got = append(got, int64(weight)*given.Columns[0].Ints[row])
			}
		}
		if !slices.Equal(got, []int64{1, -2, 2, 3}) {
			t.Errorf("cut at %d, the sink gets %v", cut, got)
		}
	}
}

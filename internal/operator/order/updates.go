package order

import (
	"bytes"

	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/vector"
)

// IsUpdate reports whether a row of a changelog and the next have one order key, and so are an update.
func IsUpdate(b *vector.Batch, row int) bool {
	return row+1 < b.Len && b.Weights[row] != b.Weights[row+1] && vector.CompareRows(b.Order, row, b.Order, row+1) == 0
}

// settle is given the rows of a changelog, sorted. It puts each update's old row
// first, and leaves out those that change none of the columns which are left.
func settle(b *vector.Batch, sorted []int32) []int32 {
	var exact [2][]byte
	kept := sorted[:0]
	for i := 0; i < len(sorted); i++ {
		old, now := sorted[i], sorted[min(i+1, len(sorted)-1)]
		if b.Weights[old] == b.Weights[now] || vector.CompareRows(b.Order, int(old), b.Order, int(now)) != 0 {
			kept = append(kept, old)
			continue
		}
		if i++; b.Weights[old] > 0 {
			old, now = now, old
		}
		// SQL finds some values equal that are written differently.
		same := vector.CompareRows(b.Columns, int(old), b.Columns, int(now)) == 0
		for column := 0; same && column < len(b.Columns); column++ {
			exact[0], exact[1] = state.AppendExact(exact[0][:0], b.Columns[column], int(old)), state.AppendExact(exact[1][:0], b.Columns[column], int(now))
			same = bytes.Equal(exact[0], exact[1])
		}
		if !same {
			kept = append(kept, old, now)
		}
	}
	return kept
}

package diff

import (
	"slices"

	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/vector"
)

// keySlack is the spare capacity that a [state.Key] needs.
const keySlack = 32

// A list holds an encoding of each of some rows. Unlike a [state.List], it can
// be encoded into piece by piece.
type list struct {
	bytes  []byte
	bounds []int // 0, and then where each row ends
}

func (l *list) reset() { l.bytes, l.bounds = l.bytes[:0], append(l.bounds[:0], 0) }

func (l *list) at(row int) []byte { return l.bytes[l.bounds[row]:l.bounds[row+1]] }

// end ends a row, given the list's bytes with the row's appended.
func (l *list) end(bytes []byte) { l.bytes, l.bounds = bytes, append(l.bounds, len(bytes)) }

// encode adds rows [from, to) of the columns as keys.
func (l *list) encode(columns []*vector.Vector, from, to int) {
	bytes, bounds := l.bytes, l.bounds
	for row := from; row < to; row++ {
		bytes = state.AppendKey(bytes, columns, row)
		bounds = append(bounds, len(bytes))
	}
	l.bytes, l.bounds = bytes, bounds
}

// hashes returns the hash of each row, reusing dst.
func (l *list) hashes(dst []uint64) []uint64 {
	l.bytes, dst = slices.Grow(l.bytes, keySlack), vector.Resized(dst, len(l.bounds)-1)
	for row := range dst {
		dst[row] = state.Key(l.at(row)).Hash()
	}
	return dst
}

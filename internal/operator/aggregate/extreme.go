package aggregate

import (
	"bytes"
	"math"

	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/vector"
)

// newExtreme returns max for direction 1, and min for -1.
func newExtreme(argument vector.Type, direction int) accumulator {
	if layout := argument.Layout(); layout == vector.Ints || layout == vector.Floats {
		return wordExtreme{flip: int64(direction) >> 63}
	}
	return keyExtreme{direction}
}

// wordExtreme keeps whether there is a value, and the greatest so far. For min
// it flips every bit, which reverses the order.
type wordExtreme struct{ flip int64 }

func (wordExtreme) width() int { return 2 }

func keepGreater(state []uint64, n int64) {
	if state[0] == 0 || n > int64(state[1]) {
		state[0], state[1] = 1, uint64(n)
	}
}

// orderedBits maps the bits of a double to an integer that sorts as it does,
// with -0.0 below 0.0 so that ties cannot show. It is its own inverse.
func orderedBits(word int64) int64 { return word ^ int64(uint64(word>>63)>>1) }

// floatRank returns an integer that sorts as x does, and is the same for every NaN.
func floatRank(x float64) int64 {
	if math.IsNaN(x) {
		x = math.NaN()
	}
	return orderedBits(int64(math.Float64bits(x)))
}

// storeRank stores an integer, or the double that has it as its [floatRank].
func storeRank(rank int64, out *vector.Vector, row int) {
	if out.Layout() == vector.Floats {
		out.Floats[row] = math.Float64frombits(uint64(orderedBits(rank)))
	} else {
		out.Ints[row] = rank
	}
}

func (a wordExtreme) update(c cells, groups []uint32, argument *vector.Vector) {
	for row, n := range argument.Ints {
		if !argument.IsNull(row) {
			keepGreater(c.of(groups[row]), n^a.flip)
		}
	}
	for row, x := range argument.Floats {
		if !argument.IsNull(row) {
			keepGreater(c.of(groups[row]), floatRank(x)^a.flip)
		}
	}
}

func (wordExtreme) merge(dst cells, to []uint32, src cells, from []uint32) {
	for i, group := range to {
		if other := src.of(from[i]); other[0] != 0 {
			keepGreater(dst.of(group), int64(other[1]))
		}
	}
}

func (a wordExtreme) finish(c cells, group uint32, out *vector.Vector, row int) bool {
	if state := c.of(group); state[0] == 0 {
		out.SetNull(row)
	} else {
		storeRank(int64(state[1])^a.flip, out, row)
	}
	return true
}

// appendComparable appends a value as a key, so that it compares as bytes. Where
// the key could lose something, such as an interval's months, the exact value follows it.
func appendComparable(dst []byte, v *vector.Vector, row int) []byte {
	dst = state.AppendKey(dst, []*vector.Vector{v}, row)
	if v.Type.Kind == vector.Interval || v.Type.Kind.IsNested() {
		dst = state.AppendExact(dst, v, row)
	}
	return dst
}

func storeComparable(key []byte, out *vector.Vector, row int) {
	for len(key) > 0 {
		key = store(key, out, row)
	}
}

// keyExtreme keeps a value of any type in a block, as [appendComparable] writes it.
type keyExtreme struct{ direction int }

func (keyExtreme) width() int { return blockWidth }

func (a keyExtreme) offer(s *States, held block, key []byte) {
	if len(key) > 0 && (held[blockLength] == 0 || bytes.Compare(key, held.bytes(s)) == a.direction) {
		held.set(s, key)
	}
}

func (a keyExtreme) update(c cells, groups []uint32, argument *vector.Vector) {
	key := make([]byte, 0, typicalKey)
	for row, group := range groups {
		if !argument.IsNull(row) {
			key = appendComparable(key[:0], argument, row)
			a.offer(c.States, c.of(group), key)
		}
	}
}

func (a keyExtreme) merge(dst cells, to []uint32, src cells, from []uint32) {
	for i, group := range to {
		a.offer(dst.States, dst.of(group), block(src.of(from[i])).bytes(src.States))
	}
}

func (keyExtreme) finish(c cells, group uint32, out *vector.Vector, row int) bool {
	key := block(c.of(group)).bytes(c.States)
	if len(key) == 0 {
		out.SetNull(row)
	}
	storeComparable(key, out, row)
	return true
}

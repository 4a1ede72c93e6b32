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

func (a wordExtreme) update(c cells, groups []uint32, argument *vector.Vector) {
	for row, n := range argument.Ints {
		if !argument.IsNull(row) {
			keepGreater(c.of(groups[row]), n^a.flip)
		}
	}
	for row, x := range argument.Floats {
		if math.IsNaN(x) {
			x = math.NaN()
		}
		if !argument.IsNull(row) {
			keepGreater(c.of(groups[row]), orderedBits(int64(math.Float64bits(x)))^a.flip)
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
	state := c.of(group)
	switch n := int64(state[1]) ^ a.flip; {
	case state[0] == 0:
		out.SetNull(row)
	case out.Layout() == vector.Floats:
		out.Floats[row] = math.Float64frombits(uint64(orderedBits(n)))
	default:
		out.Ints[row] = n
	}
	return true
}

// keyExtreme keeps a value of any type in the heap, encoded as a key so that
// it compares as bytes. Where the key could lose something, such as an interval's
// months, the exact value follows it. Its words are the offset, length and capacity there.
type keyExtreme struct{ direction int }

func (keyExtreme) width() int { return 3 }

func heldKey(s *States, words []uint64) []byte { return s.heap[words[0]:][:words[1]] }

func (a keyExtreme) offer(s *States, words []uint64, key []byte) {
	if len(key) == 0 || words[1] != 0 && bytes.Compare(key, heldKey(s, words)) != a.direction {
		return
	}
	if size := uint64(len(key)); size > words[2] {
		words[2] = max(size, 2*words[2])
		words[0] = s.allocate(int(words[2]))
	}
	words[1] = uint64(copy(s.heap[words[0]:], key))
}

func (a keyExtreme) update(c cells, groups []uint32, argument *vector.Vector) {
	var key []byte
	columns, lossy := []*vector.Vector{argument}, argument.Type.Kind == vector.Interval || argument.Type.Kind.IsNested()
	for row, group := range groups {
		if !argument.IsNull(row) {
			if key = state.AppendKey(key[:0], columns, row); lossy {
				key = state.AppendExact(key, argument, row)
			}
			a.offer(c.States, c.of(group), key)
		}
	}
}

func (a keyExtreme) merge(dst cells, to []uint32, src cells, from []uint32) {
	for i, group := range to {
		a.offer(dst.States, dst.of(group), heldKey(src.States, src.of(from[i])))
	}
}

func (keyExtreme) finish(c cells, group uint32, out *vector.Vector, row int) bool {
	key := heldKey(c.States, c.of(group))
	if len(key) == 0 {
		out.SetNull(row)
	}
	for len(key) > 0 {
		key = state.Read(key, []*vector.Vector{out}, row)
	}
	return true
}

package aggregate

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"sync"

	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/vector"
)

// quantile keeps every value in a block: as a word that sorts as the value
// does if it fits in one, and otherwise as a field.
type quantile struct {
	fractions                   []float64
	listed, continuous, inWords bool
	scratch                     sync.Pool // of *sample
}

// A sample is a copy of one group's values, which can be reordered.
type sample struct {
	words []int64
	keys  [][]byte
	pair  *vector.Vector // the values on either side of a quantile
}

func newQuantile(a plan.Aggregate, argument vector.Type) *quantile {
	return &quantile{
		fractions: a.Fractions, listed: a.Listed, continuous: a.Function == "quantile_cont",
		inWords: argument.Layout() == vector.Ints || argument.Layout() == vector.Floats,
		scratch: sync.Pool{New: func() any { return &sample{pair: vector.New(argument)} }},
	}
}

func (*quantile) width() int { return blockWidth }

func (a *quantile) update(c cells, groups []uint32, argument *vector.Vector) {
	var key, field []byte
	for row, group := range groups {
		if argument.IsNull(row) {
			continue
		}
		switch values := block(c.of(group)); argument.Layout() {
		case vector.Ints:
			binary.NativeEndian.PutUint64(values.extend(c.States, wordBytes), uint64(argument.Ints[row]))
		case vector.Floats:
			binary.NativeEndian.PutUint64(values.extend(c.States, wordBytes), uint64(floatRank(argument.Floats[row])))
		default:
			key = appendComparable(key[:0], argument, row)
			field = appendField(field[:0], key)
			values.append(c.States, field)
		}
	}
}

func (*quantile) merge(dst cells, to []uint32, src cells, from []uint32) {
	for i, group := range to {
		block(dst.of(group)).append(dst.States, block(src.of(from[i])).bytes(src.States))
	}
}

func (a *quantile) finish(c cells, group uint32, out *vector.Vector, row int) bool {
	values := block(c.of(group))
	if values[blockLength] == 0 {
		out.SetNull(row)
		return true
	}
	s := a.scratch.Get().(*sample)
	defer a.scratch.Put(s)
	n := s.load(c.States, values, a.inWords)
	if a.listed {
		out, row = newList(out, row, len(a.fractions))
	}
	for i, fraction := range a.fractions {
		if !a.continuous {
			s.store(discretePlace(n, fraction), out, row+i)
			continue
		}
		place := float64(float64(n-1) * fraction)
		s.pair.Reset()
		s.store(int(place), s.pair, s.pair.Grow())
		s.store(int(math.Ceil(place)), s.pair, s.pair.Grow())
		interpolate(s.pair, place-math.Floor(place), out, row+i)
	}
	return true
}

// discretePlace returns the first of n places at which a fraction of them is
// reached. As in DuckDB, 0.55 of 100 is 55, though the product is a little more.
func discretePlace(n int, fraction float64) int {
	const tolerance = 0x1p-50
	return max(int(math.Ceil(float64(n)*fraction*(1-tolerance))), 1) - 1
}

// load copies a group's values, and returns their number.
func (s *sample) load(states *States, values block, inWords bool) int {
	s.words, s.keys = s.words[:0], s.keys[:0]
	if inWords {
		for _, word := range values.words(states) {
			s.words = append(s.words, int64(word))
		}
		return len(s.words)
	}
	for log := values.bytes(states); len(log) > 0; {
		var key []byte
		key, log = cutField(log)
		s.keys = append(s.keys, key)
	}
	slices.SortFunc(s.keys, bytes.Compare)
	return len(s.keys)
}

// store puts the value that sorts at a place into a row.
func (s *sample) store(place int, out *vector.Vector, row int) {
	if len(s.keys) > 0 {
		storeComparable(s.keys[place], out, row)
	} else {
		storeRank(nth(s.words, place), out, row)
	}
}

// nth returns the word that sorts at a place, and leaves the words partly sorted.
func nth(words []int64, place int) int64 {
	const few = 12
	for rounds := 2 * bits.Len(uint(len(words))); len(words) > few && rounds > 0; rounds-- {
		pivot, i, j := words[place], 0, len(words)-1
		for i <= j {
			for words[i] < pivot {
				i++
			}
			for words[j] > pivot {
				j--
			}
			if i <= j {
				words[i], words[j] = words[j], words[i]
				i, j = i+1, j-1
			}
		}
		switch {
		case place <= j:
			words = words[:j+1]
		case place >= i:
			words, place = words[i:], place-i
		default:
			return pivot
		}
	}
	slices.Sort(words)
	return words[place]
}

// interpolate stores the value that is a share of the way through a pair. Each
// type rounds as it does in DuckDB, and math.FMA is the same on every machine.
func interpolate(pair *vector.Vector, share float64, out *vector.Vector, row int) {
	switch {
	case vector.Compare(pair, 0, pair, 1) == 0:
		out.Set(row, pair, 0)
	case pair.Layout() == vector.Floats:
		x := math.FMA(pair.Floats[0], 1-share, pair.Floats[1]*share)
		if out.Floats[row] = x; pair.Type.Kind == vector.Float {
			out.Floats[row] = float64(float32(x))
		}
	case pair.Layout() == vector.Wides:
		low := pair.Wides[0].Big()
		gap, _ := new(big.Int).Sub(pair.Wides[1].Big(), low).Float64()
		part, _ := big.NewFloat(gap * share).Int(nil)
		out.Wides[row], _ = vector.FromBig(part.Add(part, low))
	case pair.Type.Kind == vector.Decimal:
		low, high := float64(pair.Ints[0]), float64(pair.Ints[1])
		out.Ints[row] = min(max(int64(math.FMA(high-low, share, low)), pair.Ints[0]), pair.Ints[1])
	default:
		gap := float64(uint64(pair.Ints[1] - pair.Ints[0]))
		out.Ints[row] = pair.Ints[0] + int64(uint64(math.Round(gap*share)))
	}
}

package aggregate

import (
	"math"
	"math/big"

	"github.com/reprise/reprise/vector"
)

// floatSum sums, or averages, doubles exactly and rounds once. The sum is two
// doubles, plus a wide fixed-point number for whatever those cannot hold.
type floatSum struct{ average bool }

// The words of a floatSum.
const (
	floatCount = iota
	floatHigh
	floatLow
	floatRest // flags, and above them the heap offset of the wide part
	floatWidth
)

// The flags of floatRest.
const (
	sawPositiveInfinity = 1 << iota
	sawNegativeInfinity
	hasWide
	sawNaN    = sawPositiveInfinity | sawNegativeInfinity
	flagsBits = 3
)

func (floatSum) width() int { return floatWidth }

// twoSum returns a + b and the error of rounding it, which is NaN on overflow.
func twoSum(a, b float64) (sum, residue float64) {
	sum = a + b
	virtual := sum - a
	return sum, (a - (sum - virtual)) + (b - virtual)
}

func addFloat(s *States, state []uint64, x float64) {
	high, residue := twoSum(math.Float64frombits(state[floatHigh]), x)
	low, lost := twoSum(math.Float64frombits(state[floatLow]), residue)
	switch {
	case lost == 0:
		state[floatHigh], state[floatLow] = math.Float64bits(high), math.Float64bits(low)
	case math.IsNaN(x):
		state[floatRest] |= sawNaN
	case math.IsInf(x, 1):
		state[floatRest] |= sawPositiveInfinity
	case math.IsInf(x, -1):
		state[floatRest] |= sawNegativeInfinity
	default:
		widePart(s, state).addFloat(x)
	}
}

// widePart returns a group's wide part, making it if there is none.
func widePart(s *States, state []uint64) wide {
	if state[floatRest]&hasWide == 0 {
		state[floatRest] |= s.allocate(wideBytes)<<flagsBits | hasWide
	}
	return s.heapWords(state[floatRest]>>flagsBits, wideWords)
}

func (floatSum) update(c cells, groups []uint32, argument *vector.Vector) {
	for row, x := range argument.Floats {
		if !argument.IsNull(row) {
			state := c.of(groups[row])
			state[floatCount]++
			addFloat(c.States, state, x)
		}
	}
}

func (floatSum) merge(dst cells, to []uint32, src cells, from []uint32) {
	for i, group := range to {
		state, other := dst.of(group), src.of(from[i])
		state[floatCount] += other[floatCount]
		state[floatRest] |= other[floatRest] & sawNaN
		addFloat(dst.States, state, math.Float64frombits(other[floatHigh]))
		if other[floatLow] != 0 {
			addFloat(dst.States, state, math.Float64frombits(other[floatLow]))
		}
		if other[floatRest]&hasWide != 0 {
			widePart(dst.States, state).add(widePart(src.States, other))
		}
	}
}

func (a floatSum) finish(c cells, group uint32, out *vector.Vector, row int) bool {
	state := c.of(group)
	if state[floatCount] == 0 {
		out.SetNull(row)
		return true
	}
	divisor := 1.0
	if a.average {
		divisor = float64(state[floatCount])
	}
	switch state[floatRest] & sawNaN {
	case sawNaN:
		out.Floats[row] = math.NaN()
	case sawPositiveInfinity:
		out.Floats[row] = math.Inf(1)
	case sawNegativeInfinity:
		out.Floats[row] = math.Inf(-1)
	default:
		out.Floats[row] = exactQuotient(c.States, state, divisor)
	}
	return true
}

// exactQuotient returns a group's finite sum over divisor, correctly rounded.
func exactQuotient(s *States, state []uint64, divisor float64) float64 {
	high, low := math.Float64frombits(state[floatHigh]), math.Float64frombits(state[floatLow])
	exact := new(big.Rat)
	if state[floatRest]&hasWide != 0 {
		exact = widePart(s, state).rational()
	} else if quotient, sure := quickQuotient(high, low, divisor); sure {
		return quotient
	}
	exact.Add(exact, new(big.Rat).SetFloat64(high)).Add(exact, new(big.Rat).SetFloat64(low))
	quotient, _ := exact.Quo(exact, new(big.Rat).SetFloat64(divisor)).Float64()
	return quotient
}

// quickQuotient returns (high + low) / divisor, and whether that is sure to be
// correctly rounded.
func quickQuotient(high, low, divisor float64) (float64, bool) {
	sum, residue := twoSum(high, low)
	quotient := sum / divisor
	if divisor == 1 || residue == 0 {
		return quotient, true
	}
	const margin, smallest = 1.0 / (1 << 40), 1e-280
	correction := (math.FMA(-quotient, divisor, sum) + residue) / divisor
	rounded := quotient + float64(correction*(1-margin))
	return rounded, rounded == quotient+float64(correction*(1+margin)) && math.Abs(sum) > smallest
}

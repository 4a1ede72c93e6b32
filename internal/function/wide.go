package function

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/reprise/reprise/vector"
)

// bounds is the range of an integer type, or of a DECIMAL's unscaled values.
type bounds struct{ low, high vector.Int128 }

func boundsOf(t vector.Type) bounds {
	switch t.Kind {
	case decimal:
		high, _ := powerOfTen(int(t.Precision)).Add(vector.Widen(-1))
		return bounds{high.Neg(), high}
	case hugeint:
		return bounds{vector.Int128{Hi: math.MinInt64}, vector.Int128{Hi: math.MaxInt64, Lo: math.MaxUint64}}
	default:
		high := int64(math.MaxInt64) >> (64 - 8<<(t.Kind-vector.TinyInt))
		return bounds{vector.Widen(-high - 1), vector.Widen(high)}
	}
}

func (b bounds) holds(x vector.Int128) bool { return !less(x, b.low) && !less(b.high, x) }

func less(x, y vector.Int128) bool { return x.Hi < y.Hi || x.Hi == y.Hi && x.Lo < y.Lo }

// narrow returns the bounds of a type whose layout is Ints.
func (b bounds) narrow() (low, high int64) { return int64(b.low.Lo), int64(b.high.Lo) }

// powerOfTen takes an exponent of at most vector.MaxPrecision.
func powerOfTen(exponent int) vector.Int128 {
	power := vector.Widen(1)
	for range exponent {
		power, _ = multiplyWide(power, vector.Widen(10))
	}
	return power
}

// wideAt reads an integer or an unscaled DECIMAL of either layout.
func wideAt(v *vector.Vector, row int) vector.Int128 {
	if v.Layout() == vector.Wides {
		return v.Wides[row]
	}
	return vector.Widen(v.Ints[row])
}

// exactly makes a kernel whose result is an integer or a DECIMAL of either layout.
func exactly(t vector.Type, compute func(args []*vector.Vector, row int) (vector.Int128, problem)) kernel {
	limits := boundsOf(t)
	return kernel{fallible: true, run: func(f *Frame) {
		for row := range f.needed {
			switch x, why := compute(f.args, row); {
			case why != "":
				f.fail(row, why)
			case !limits.holds(x):
				f.fail(row, outOfRange)
			case f.out.Layout() == vector.Wides:
				f.out.Wides[row] = x
			default:
				f.out.Ints[row] = int64(x.Lo)
			}
		}
	}}
}

// magnitude returns |x| as two unsigned words.
func magnitude(x vector.Int128) (hi, lo uint64) {
	if x.Hi < 0 {
		x = x.Neg()
	}
	return uint64(x.Hi), x.Lo
}

// signed is the inverse of magnitude, and reports whether the value fits.
func signed(hi, lo uint64, negative bool) (vector.Int128, bool) {
	x := vector.Int128{Hi: int64(hi), Lo: lo}
	if negative {
		return x.Neg(), x.Hi >= 0 || x == x.Neg()
	}
	return x, x.Hi >= 0
}

func subtractWide(x, y vector.Int128) (vector.Int128, bool) {
	lo, borrow := bits.Sub64(x.Lo, y.Lo, 0)
	hi := x.Hi - y.Hi - int64(borrow)
	return vector.Int128{Hi: hi, Lo: lo}, (x.Hi^y.Hi)&(x.Hi^hi) >= 0
}

func multiplyWide(x, y vector.Int128) (vector.Int128, bool) {
	if isNarrow(x) && isNarrow(y) {
		return fullProduct(int64(x.Lo), int64(y.Lo)), true
	}
	xHi, xLo := magnitude(x)
	yHi, yLo := magnitude(y)
	if yHi != 0 {
		xHi, xLo, yHi, yLo = yHi, yLo, xHi, xLo
	}
	hi, lo := bits.Mul64(xLo, yLo)
	excess, cross := bits.Mul64(xHi, yLo)
	hi, carry := bits.Add64(hi, cross, 0)
	product, ok := signed(hi, lo, (x.Hi < 0) != (y.Hi < 0))
	return product, ok && yHi|excess|carry == 0
}

// multiplyNarrow returns x * y, wrapped, and whether it fits.
func multiplyNarrow(x, y int64) (int64, bool) { return fullProduct(x, y).Narrow() }

func fullProduct(x, y int64) vector.Int128 {
	hi, lo := bits.Mul64(uint64(x), uint64(y))
	return vector.Int128{Hi: int64(hi) - x>>63&y - y>>63&x, Lo: lo}
}

func isNarrow(x vector.Int128) bool { return x.Hi == int64(x.Lo)>>63 }

// divideWide divides towards zero. The divisor is not zero, and the least
// value divided by -1 wraps.
func divideWide(x, y vector.Int128) (quotient, remainder vector.Int128) {
	xHi, xLo := magnitude(x)
	yHi, yLo := magnitude(y)
	if yHi != 0 {
		q, r := new(big.Int).QuoRem(x.Big(), y.Big(), new(big.Int))
		quotient, _ = vector.FromBig(q)
		remainder, _ = vector.FromBig(r)
		return quotient, remainder
	}
	lo, rest := bits.Div64(xHi%yLo, xLo, yLo)
	quotient, _ = signed(xHi/yLo, lo, (x.Hi < 0) != (y.Hi < 0))
	remainder, _ = signed(0, rest, x.Hi < 0)
	return quotient, remainder
}

// A rounding says which way an inexact quotient goes.
type rounding uint8

const (
	halfAway rounding = iota
	towardZero
	down
	up
)

// divide takes a positive divisor.
func (r rounding) divide(x, divisor vector.Int128) vector.Int128 {
	quotient, remainder := divideWide(x, divisor)
	step := int64(remainder.Compare(vector.Int128{}))
	if step < 0 {
		remainder = remainder.Neg()
	}
	rest, _ := subtractWide(divisor, remainder)
	if r == halfAway && remainder.Compare(rest) >= 0 || r == down && step < 0 || r == up && step > 0 {
		quotient, _ = quotient.Add(vector.Widen(step))
	}
	return quotient
}

const twoTo64 = 1 << 64

// wideToFloat rounds each word, as DuckDB does.
func wideToFloat(x vector.Int128) float64 {
	if x.Hi == -1 {
		return -float64(math.MaxUint64-x.Lo) - 1
	}
	return float64(x.Lo) + float64(float64(x.Hi)*twoTo64)
}

// floatToWide converts a whole number, and reports whether it fits.
func floatToWide(x float64) (vector.Int128, bool) {
	size := math.Abs(x)
	if size < 1<<63 {
		return vector.Widen(int64(x)), true
	}
	if size < 1<<127 {
		return signed(uint64(size/twoTo64), uint64(math.Mod(size, twoTo64)), x < 0)
	}
	return vector.Int128{}, false
}

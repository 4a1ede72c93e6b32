package function

import (
	"math"

	"github.com/reprise/reprise/vector"
)

// castNumber converts among BOOLEAN and the numeric types.
func castNumber(from, to vector.Type) kernel {
	if from.Kind == boolean {
		from = vector.DecimalOf(1, 0)
	}
	switch fromFloat, toFloat := from.Layout() == vector.Floats, to.Layout() == vector.Floats; {
	case to.Kind == boolean && fromFloat:
		return map1(func(x float64) int64 { return Flag(x != 0) })
	case to.Kind == boolean:
		return tryRow(func(args []*vector.Vector, row int) (int64, problem) {
			return Flag(wideAt(args[0], row) != vector.Int128{}), ""
		}).infallible()
	case fromFloat && to.Kind == double:
		return identity()
	case fromFloat && toFloat:
		return try1(func(x float64) (float64, problem) {
			return single(x), check(math.IsInf(single(x), 0) == math.IsInf(x, 0), outOfRange)
		})
	case fromFloat:
		return floatToExact(to)
	case toFloat:
		return exactToFloat(from, to)
	default:
		return rescale(from, to)
	}
}

// single rounds to a FLOAT.
func single(x float64) float64 { return float64(float32(x)) }

// floatToExact rounds halves to even for an integer, and away for a DECIMAL.
func floatToExact(to vector.Type) kernel {
	factor := math.Pow10(int(to.Scale))
	return exactly(to, func(args []*vector.Vector, row int) (vector.Int128, problem) {
		x := args[0].Floats[row]
		if to.Kind == decimal {
			x = math.Round(x * factor)
		} else {
			x = math.RoundToEven(x)
		}
		whole, ok := floatToWide(x)
		return whole, check(ok, outOfRange)
	})
}

func exactToFloat(from, to vector.Type) kernel {
	if to.Kind == float {
		return scaleToFloat[float32](from, 1<<24)
	}
	return scaleToFloat[float64](from, 1<<53)
}

// scaleToFloat converts the whole part and the fraction apart when the unscaled
// value is beyond exact, the greatest integer that F holds with no gaps below.
func scaleToFloat[F float32 | float64](from vector.Type, exact int64) kernel {
	divisor, power := F(math.Pow10(int(from.Scale))), powerOfTen(int(from.Scale))
	convert := func(x vector.Int128) F {
		if from.Layout() == vector.Ints {
			return F(int64(x.Lo))
		}
		return F(wideToFloat(x))
	}
	return kernel{run: func(f *Frame) {
		in, out := f.args[0], f.out.Floats
		for row := range f.needed {
			x := wideAt(in, row)
			if n, ok := x.Narrow(); ok && n >= -exact && n <= exact {
				out[row] = float64(F(n) / divisor)
			} else {
				whole, fraction := divideWide(x, power)
				out[row] = float64(convert(whole) + convert(fraction)/divisor)
			}
		}
	}}
}

// rescale converts among integers and DECIMALs, and rounds halves away from zero.
func rescale(from, to vector.Type) kernel {
	shift := int(to.Scale) - int(from.Scale)
	factor := powerOfTen(max(shift, -shift))
	scale := func(x vector.Int128) (vector.Int128, bool) {
		if shift < 0 {
			return halfAway.divide(x, factor), true
		}
		return multiplyWide(x, factor)
	}
	source, target := boundsOf(from), boundsOf(to)
	low, lowOK := scale(source.low)
	high, highOK := scale(source.high)
	safe := lowOK && highOK && target.holds(low) && target.holds(high)
	switch {
	case safe && shift == 0 && from.Layout() == to.Layout():
		return identity()
	case shift >= 0 && from.Layout() == vector.Ints && to.Layout() == vector.Ints:
		return scaleUpNarrow(int64(factor.Lo), target, safe)
	case safe && shift >= 0 && from.Layout() == vector.Ints && isNarrow(factor):
		return kernel{dense: true, run: func(f *Frame) {
			for row, x := range f.args[0].Ints {
				f.out.Wides[row] = fullProduct(x, int64(factor.Lo))
			}
		}}
	}
	k := exactly(to, func(args []*vector.Vector, row int) (vector.Int128, problem) {
		x, ok := scale(wideAt(args[0], row))
		return x, check(ok, outOfRange)
	})
	k.fallible = !safe
	return k
}

func scaleUpNarrow(factor int64, target bounds, safe bool) kernel {
	low, high := target.narrow()
	low, high = low/factor, high/factor
	return kernel{fallible: !safe, dense: safe, run: func(f *Frame) {
		in, out := f.args[0].Ints, f.out.Ints
		for row, x := range in {
			out[row] = x * factor
			if !safe && (x < low || x > high) {
				f.fail(row, outOfRange)
			}
		}
	}}
}

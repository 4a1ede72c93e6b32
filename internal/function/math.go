package function

import (
	"cmp"
	"math"

	"github.com/reprise/reprise/vector"
)

func mathFunctions() []Function {
	log10 := real1(commonLogarithm)
	return []Function{
		define("abs", "The absolute value.", signOverloads(absolute)...),
		define("sign", "-1, 0 or 1.", signs()...),
		define("sqrt", "The square root.", real1(math.Sqrt)),
		define("cbrt", "The cube root.", real1(cubeRoot)),
		define("even", "Rounds away from zero to an even number.", real1(func(x float64) float64 {
			whole := math.Ceil(math.Abs(x))
			return math.Copysign(whole+math.Mod(min(whole, math.MaxFloat64), 2), x)
		})),
		define("**, pow, power", "Raises to a power.", takes(double, double).gives(double, map2(power))),
		define("exp", "e to a power.", real1(func(x float64) float64 { return exponential(pair{x, 0}) })),
		define("ln", "The natural logarithm.", real1(naturalLogarithm)),
		define("log10", "The logarithm to base 10.", log10),
		define("log2", "The logarithm to base 2.", real1(binaryLogarithm)),
		define("log", "The logarithm to base 10 or, with two arguments, that of the second to the base of the first.", log10,
			takes(double, double).gives(double, map2(func(base, x float64) float64 { return commonLogarithm(x) / commonLogarithm(base) }))),
		define("pi", "The ratio of a circle's circumference to its diameter.",
			takes().gives(double, tryRow(func([]*vector.Vector, int) (float64, problem) { return math.Pi, "" }).infallible())),
		define("isnan", "Whether a number is NaN.", floatTest(math.IsNaN)),
		define("isinf", "Whether a number is an infinity.", floatTest(func(x float64) bool { return math.IsInf(x, 0) })),
		define("isfinite", "Whether a number is neither an infinity nor NaN.", floatTest(isFinite)),
	}
}

func real1(compute func(float64) float64) overload { return takes(double).gives(double, map1(compute)) }

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func floatTest(test func(float64) bool) overload {
	return takes(double).gives(boolean, map1(func(x float64) int64 { return Flag(test(x)) }))
}

func absolute(t vector.Type) kernel {
	if t.Layout() == vector.Floats {
		return map1(math.Abs)
	}
	return flipSign(t, true)
}

func signs() []overload {
	return []overload{
		takes(bigint).gives(vector.TinyInt, map1(func(x int64) int64 { return int64(cmp.Compare(x, 0)) })),
		takes(double).gives(vector.TinyInt, map1(func(x float64) int64 { return Flag(x > 0) - Flag(x < 0) })),
	}
}

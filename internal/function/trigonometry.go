package function

import (
	"math"
	"math/big"
	"sync"
)

// Like the logarithms, these avoid package math wherever its result could
// depend on the processor.

func trigonometricFunctions() []Function {
	circular := func(compute func(sine, cosine pair) float64) overload {
		return real1(func(x float64) float64 { return compute(sineAndCosine(x)) })
	}
	return []Function{
		define("sin", "The sine of an angle in radians.", circular(func(sine, _ pair) float64 { return sine.high })),
		define("cos", "The cosine.", circular(func(_, cosine pair) float64 { return cosine.high })),
		define("tan", "The tangent.", circular(ratio)),
		define("cot", "The cotangent.", circular(func(sine, cosine pair) float64 { return ratio(cosine, sine) })),
		define("asin", "The angle with a sine.", real1(func(x float64) float64 { return angle(pair{x, 0}, otherLeg(x)) })),
		define("acos", "The angle with a cosine.", real1(func(x float64) float64 { return angle(otherLeg(x), pair{x, 0}) })),
		define("atan", "The angle with a tangent.", real1(func(x float64) float64 { return angle(pair{x, 0}, pair{1, 0}) })),
		define("atan2", "The angle of the point (x, y), given y and then x.",
			takes(double, double).gives(double, map2(func(y, x float64) float64 { return angle(pair{y, 0}, pair{x, 0}) }))),
		define("sinh", "The hyperbolic sine.", real1(hyperbolicSine)),
		define("cosh", "The hyperbolic cosine.", real1(hyperbolicCosine)),
		define("tanh", "The hyperbolic tangent.", real1(func(x float64) float64 {
			x = min(max(x, -20), 20) // from where the result rounds to 1
			return hyperbolicSine(x) / hyperbolicCosine(x)
		})),
		define("degrees", "Radians as degrees.", real1(func(x float64) float64 { return x * (180 / math.Pi) })),
		define("radians", "Degrees as radians.", real1(func(x float64) float64 { return x * (math.Pi / 180) })),
	}
}

// The first two of three float64s whose sum is half of pi.
const (
	halfPiHigh   = 0x1.921fb54442d18p+0
	halfPiMiddle = 0x1.1a62633145c07p-54
)

// negligible is a size below which x, sin x and atan x round alike.
const negligible = 0x1p-30

func (p pair) negated() pair { return pair{-p.high, -p.low} }

func (p pair) over(q pair) pair {
	quotient := p.high / q.high
	if math.Abs(quotient) < 0x1p-960 { // its remainder would underflow
		return pair{quotient, 0}
	}
	return exactSum(quotient, (math.FMA(-quotient, q.high, p.high)+p.low-float64(quotient*q.low))/q.high)
}

func (p pair) root() pair {
	root := math.Sqrt(p.high)
	if root == 0 {
		return pair{}
	}
	return exactSum(root, (math.FMA(-root, root, p.high)+p.low)/(root+root))
}

func ratio(p, q pair) float64 {
	if rough := p.high / q.high; rough == 0 || !isFinite(rough) {
		return rough
	}
	return p.over(q).high
}

// factorialSeries sums 1 + z/((s+1)(s+2)) + z^2/((s+1)...(s+4)) + ..., for a z of at most 1.
func factorialSeries(z pair, s float64) pair {
	tail := 1.0
	for n := s + 20; n > s+6; n -= 2 {
		tail = 1 + tail*z.high/(n*(n-1))
	}
	sum := pair{tail, 0}
	for n := s + 6; n > s; n -= 2 {
		sum = sum.times(z).over(pair{float64(n * (n - 1)), 0}).plus(pair{1, 0})
	}
	return sum
}

func sineAndCosine(x float64) (sine, cosine pair) {
	if !isFinite(x) {
		return pair{math.NaN(), 0}, pair{math.NaN(), 0}
	}
	if math.Abs(x) < negligible {
		return pair{x, 0}, pair{1, 0}
	}
	turns, r := quarterTurns(math.Abs(x))
	z := r.times(r).negated()
	sine, cosine = factorialSeries(z, 1).times(r), factorialSeries(z, 0)
	for range turns % 4 {
		sine, cosine = cosine, sine.negated()
	}
	if x < 0 {
		sine = sine.negated()
	}
	return sine, cosine
}

// quarterTurns writes a positive x as a count of right angles, of which only
// the last two bits are sure, and a rest of about half of one at most.
func quarterTurns(x float64) (turns uint64, rest pair) {
	if x < 1<<40 {
		k := math.Round(x / halfPiHigh)
		beyond := pair{halfPiMiddle, math.Pi/2 - halfPiHigh - halfPiMiddle}
		return uint64(k), beyond.times(pair{-k, 0}).plus(pair{math.FMA(-k, halfPiHigh, x), 0})
	}
	quotient := precise(x)
	quotient.Quo(quotient, halfPi())
	k, _ := precise(0).Add(quotient, precise(0.5)).Int(nil)
	r := quotient.Mul(quotient.Sub(quotient, precise(0).SetInt(k)), halfPi())
	rest.high, _ = r.Float64()
	rest.low, _ = r.Sub(r, precise(rest.high)).Float64()
	return uint64(k.Bit(1)<<1 | k.Bit(0)), rest
}

// precise has room for the whole part of any float64 and 256 bits more.
func precise(x float64) *big.Float { return big.NewFloat(x).SetPrec(1280) }

// halfPi sums 1 + 1/3 + (1*2)/(3*5) + ..., each term of which adds a bit.
var halfPi = sync.OnceValue(func() *big.Float {
	sum := precise(1)
	for n := float64(sum.Prec()); n > 0; n-- {
		sum.Add(sum.Quo(sum.Mul(sum, precise(n)), precise(n+n+1)), precise(1))
	}
	return sum
})

// otherLeg is the root of 1 - x^2.
func otherLeg(x float64) pair { return exactSum(1, -x).times(exactSum(1, x)).root() }

// angle is atan2.
func angle(y, x pair) float64 {
	if x.high == 0 || y.high == 0 || !isFinite(x.high) || !isFinite(y.high) {
		return math.Atan2(y.high, x.high) // exact special cases
	}
	if y.high < 0 {
		return -angle(y.negated(), x)
	}
	right, across := pair{halfPiHigh, halfPiMiddle}, x
	if x.high < 0 {
		across = x.negated()
	}
	var result pair
	if y.high <= across.high {
		result = arcTangent(y.over(across))
	} else {
		result = right.plus(arcTangent(across.over(y)).negated())
	}
	if x.high < 0 {
		result = right.plus(right).plus(result.negated())
	}
	return result.high
}

// arcTangent takes a t from 0 to 1. It halves the angle three times, and sums t - t^3/3 + t^5/5 - ...
func arcTangent(t pair) pair {
	if t.high < negligible {
		return t
	}
	one := pair{1, 0}
	for range 3 {
		t = t.over(t.times(t).plus(one).root().plus(one))
	}
	z, tail := t.times(t).negated(), 0.0
	for odd := 21.0; odd >= 5; odd -= 2 {
		tail = float64(tail*z.high) + 1/odd
	}
	return z.times(pair{tail, 0}).plus(third()).times(z).plus(one).times(t).times(pair{8, 0})
}

// halfExponential is e^x / 2, which overflows later than e^x does.
func halfExponential(x float64) float64 {
	if math.Abs(x) > maxExponent {
		return math.Exp(x)
	}
	return exponential(pair{x, 0}.plus(ln2().negated()))
}

func hyperbolicSine(x float64) float64 {
	if p := (pair{x, 0}); math.Abs(x) < 1 {
		return math.Copysign(factorialSeries(p.times(p), 1).times(p).high, x)
	}
	return halfExponential(x) - halfExponential(-x)
}

func hyperbolicCosine(x float64) float64 { return halfExponential(x) + halfExponential(-x) }

func cubeRoot(x float64) float64 {
	if x == 0 || !isFinite(x) {
		return x
	}
	return math.Copysign(exponential(logPair(math.Abs(x)).times(third())), x)
}

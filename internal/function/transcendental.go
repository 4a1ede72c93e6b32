package function

import "math"

// The logarithms and powers of package math differ in their last bit between
// processors, which would break a replay on another machine, and they miss
// exact results such as log10(1000). These use only operations that IEEE 754
// defines to the bit, and carry enough extra precision to round correctly in
// nearly every case.

// A pair is the unevaluated sum of two numbers, the second far the smaller.
type pair struct{ high, low float64 }

// The nearest float64 to each constant, written exactly, so that the compiler
// can work out the remainder.
const (
	ln2High    = 0x1.62e42fefa39efp-1
	log2EHigh  = 0x1.71547652b82fep+0
	log10EHigh = 0x1.bcb7b1526e50ep-2
	thirdHigh  = 0x1.5555555555555p-2
)

func exactSum(x, y float64) pair {
	sum := x + y
	fromY := sum - x
	return pair{sum, (x - (sum - fromY)) + (y - fromY)}
}

func (p pair) plus(q pair) pair {
	sum := exactSum(p.high, q.high)
	return exactSum(sum.high, sum.low+p.low+q.low)
}

func (p pair) times(q pair) pair {
	product := float64(p.high * q.high)
	return exactSum(product, math.FMA(p.high, q.high, -product)+float64(p.high*q.low)+float64(p.low*q.high))
}

func ln2() pair { return pair{ln2High, math.Ln2 - ln2High} }

func third() pair { return pair{thirdHigh, 1.0/3 - thirdHigh} }

// logPair takes a finite x above zero. With x = m * 2^e and s = (m-1)/(m+1),
// ln x = e ln 2 + 2(s + s^3/3 + s^5/5 + ...).
func logPair(x float64) pair {
	m, e := math.Frexp(x)
	if m < math.Sqrt2/2 {
		m, e = m+m, e-1
	}
	below := exactSum(m, 1)
	s := pair{high: (m - 1) / below.high}
	s.low = (math.FMA(-s.high, below.high, m-1) - float64(s.high*below.low)) / below.high
	square, tail := s.times(s), 0.0
	for odd := 29.0; odd >= 5; odd -= 2 {
		tail = float64(tail*square.high) + 1/odd
	}
	series := square.times(pair{tail, 0}).plus(third()).times(square).plus(pair{1, 0}).times(s)
	return ln2().times(pair{float64(e), 0}).plus(series.plus(series))
}

// logarithm returns factor * ln x.
func logarithm(x float64, factor pair) float64 {
	if x <= 0 || !isFinite(x) {
		return math.Log(x)
	}
	return logPair(x).times(factor).high
}

func naturalLogarithm(x float64) float64 { return logarithm(x, pair{1, 0}) }

func binaryLogarithm(x float64) float64 {
	return logarithm(x, pair{math.Log2E, math.Log2E - log2EHigh})
}

func commonLogarithm(x float64) float64 {
	return logarithm(x, pair{math.Log10E, math.Log10E - log10EHigh})
}

// maxExponent is beyond the natural logarithm of every float64, either way.
const maxExponent = 800

// exponential writes x as k ln 2 + r, and sums the Taylor series of e^r.
func exponential(x pair) float64 {
	if math.IsNaN(x.high) || math.Abs(x.high) > maxExponent {
		return math.Exp(x.high)
	}
	k := math.Round(x.high / math.Ln2)
	r, tail := x.plus(ln2().times(pair{-k, 0})), 0.0
	for n := 18.0; n >= 4; n-- {
		tail = (tail + 1) * r.high / n
	}
	one := pair{1, 0}
	sum := exactSum(1, tail).times(r).times(third()).plus(one).times(r).times(pair{0.5, 0}).plus(one).times(r).plus(one)
	return math.Ldexp(sum.high, int(k))
}

func power(x, y float64) float64 {
	switch {
	case x == 0 || math.Abs(x) == 1 || !isFinite(x) || !isFinite(y) || x < 0 && y != math.Trunc(y):
		return math.Pow(x, y) // exact special cases
	case y == 2:
		return x * x
	case x < 0 && math.Mod(y, 2) != 0:
		return -power(-x, y)
	}
	log := logPair(math.Abs(x))
	if rough := log.high * y; math.Abs(rough) > maxExponent {
		return math.Exp(rough)
	}
	return exponential(log.times(pair{y, 0}))
}

package function

import (
	"math"
	"slices"

	"github.com/reprise/reprise/vector"
)

func arithmeticFunctions() []Function {
	return []Function{
		define("+, add, date_add", "Adds. Overflow fails the row.",
			slices.Concat(add.overloads(), signOverloads(func(vector.Type) kernel { return identity() }), timeAdditions())...),
		define("-, subtract", "Subtracts or negates. Overflow fails the row.",
			slices.Concat(subtract.overloads(), signOverloads(negate), timeSubtractions())...),
		define("*, multiply", "Multiplies. Overflow fails the row.", append(multiply.overloads(), intervalProducts()...)...),
		define("/", "Divides in floating point, where a zero divisor gives an infinity or NaN.",
			takes(float, float).gives(float, divide.onFloats(float)),
			takes(double, double).gives(double, divide.onFloats(double)),
			takes(interval, double).gives(interval, try2(divideInterval))),
		define("//, divide", "Divides integers towards zero, and other numbers as `/` does. A zero divisor fails the row.",
			quotient.overloads()...),
		define("%, mod", "The remainder, with the sign of the dividend. A zero divisor fails the row, or gives NaN in floating point.",
			modulo.overloads()...),
	}
}

type operator uint8

const (
	add operator = iota
	subtract
	multiply
	divide
	quotient
	modulo
)

func integerKinds() []vector.Kind {
	return []vector.Kind{vector.TinyInt, vector.SmallInt, integer, bigint, hugeint}
}

func (op operator) overloads() []overload {
	var overloads []overload
	for _, kind := range integerKinds() {
		overloads = append(overloads, takes(kind, kind).gives(kind, op.onExact(vector.Of(kind))))
	}
	for _, kind := range []vector.Kind{float, double} {
		overloads = append(overloads, takes(kind, kind).gives(kind, op.onFloats(kind)))
	}
	if op != quotient {
		overloads = append(overloads, takes(decimal, decimal).gives(decimal, planned(op.planDecimal)))
	}
	return overloads
}

// signOverloads lists a function of one number that keeps its type.
func signOverloads(kernelFor func(vector.Type) kernel) []overload {
	var overloads []overload
	for _, kind := range append(integerKinds(), float, double, decimal) {
		overloads = append(overloads, takes(kind).gives(kind, planned(func(b *Binding, _ []Argument) error {
			b.Result, b.kernel = b.Parameters[0], kernelFor(b.Parameters[0])
			return nil
		})))
	}
	return overloads
}

func negate(t vector.Type) kernel {
	if t.Layout() == vector.Floats {
		return map1(func(x float64) float64 { return -x })
	}
	return flipSign(t, false)
}

// flipSign negates an integer or a DECIMAL, or only its negative values.
func flipSign(t vector.Type, onlyNegative bool) kernel {
	k := exactly(t, func(args []*vector.Vector, row int) (vector.Int128, problem) {
		x := wideAt(args[0], row)
		if onlyNegative && x.Hi >= 0 {
			return x, ""
		}
		negated, ok := subtractWide(vector.Int128{}, x)
		return negated, check(ok, overflow)
	})
	k.fallible = t.Kind != decimal
	return k
}

// onExact computes over integers, or unscaled DECIMALs, in the layout of t.
func (op operator) onExact(t vector.Type) kernel {
	limits := boundsOf(t)
	if t.Layout() == vector.Wides {
		return kernel{fallible: true, run: func(f *Frame) { op.runWide(f, limits) }}
	}
	low, high := limits.narrow()
	loop := [...]func(f *Frame, a, b, out []int64, low, high int64){
		add: addInts, subtract: subtractInts, multiply: multiplyInts, quotient: divideInts, modulo: moduloInts,
	}[op]
	return kernel{fallible: true, run: func(f *Frame) { loop(f, f.args[0].Ints, f.args[1].Ints, f.out.Ints, low, high) }}
}

func addInts(f *Frame, a, b, out []int64, low, high int64) {
	for row, x := range a {
		sum := x + b[row]
		out[row] = sum
		if (x^sum)&(b[row]^sum) < 0 || sum < low || sum > high {
			f.fail(row, overflow)
		}
	}
}

func subtractInts(f *Frame, a, b, out []int64, low, high int64) {
	for row, x := range a {
		difference := x - b[row]
		out[row] = difference
		if (x^b[row])&(x^difference) < 0 || difference < low || difference > high {
			f.fail(row, overflow)
		}
	}
}

func multiplyInts(f *Frame, a, b, out []int64, low, high int64) {
	for row, x := range a {
		product, ok := multiplyNarrow(x, b[row])
		out[row] = product
		if !ok || product < low || product > high {
			f.fail(row, overflow)
		}
	}
}

func divideInts(f *Frame, a, b, out []int64, low, _ int64) {
	for row, x := range a {
		if why := checkDivision(b[row] == 0, b[row] == -1 && x == low); why != "" {
			f.fail(row, why)
		} else {
			out[row] = x / b[row]
		}
	}
}

func moduloInts(f *Frame, a, b, out []int64, low, _ int64) {
	for row, x := range a {
		if why := checkDivision(b[row] == 0, b[row] == -1 && x == low && f.out.Type.Kind != decimal); why != "" {
			f.fail(row, why)
		} else {
			out[row] = x % b[row]
		}
	}
}

func checkDivision(byZero, overflows bool) problem {
	if byZero {
		return divisionByZero
	}
	return check(!overflows, overflow)
}

func (op operator) runWide(f *Frame, limits bounds) {
	a, b, out := f.args[0].Wides, f.args[1].Wides, f.out.Wides
	for row, x := range a {
		y, ok := b[row], true
		switch op {
		case add:
			x, ok = x.Add(y)
		case subtract:
			x, ok = subtractWide(x, y)
		case multiply:
			x, ok = multiplyWide(x, y)
		default:
			if why := checkDivision(y == vector.Int128{}, y == vector.Widen(-1) && x == vector.Int128{Hi: math.MinInt64}); why != "" {
				f.fail(row, why)
			} else if x, y = divideWide(x, y); op == modulo {
				x = y
			}
		}
		if out[row] = x; !ok || !limits.holds(x) {
			f.fail(row, overflow)
		}
	}
}

// onFloats computes a FLOAT as a DOUBLE and then rounds it, which for these
// operators gives the same bits. The kind is that of the operands as written.
func (op operator) onFloats(kind vector.Kind) kernel {
	zeroFails := op == quotient || kind == decimal
	return kernel{fallible: zeroFails, dense: op < quotient, run: func(f *Frame) {
		op.runFloats(f.args[0].Floats, f.args[1].Floats, f.out.Floats)
		if zeroFails {
			for row, y := range f.args[1].Floats {
				if y == 0 {
					f.fail(row, divisionByZero)
				}
			}
		}
		if kind == float {
			for row, x := range f.out.Floats {
				f.out.Floats[row] = single(x)
			}
		}
	}}
}

func (op operator) runFloats(a, b, out []float64) {
	b, out = b[:len(a)], out[:len(a)]
	switch op {
	case add:
		for row, x := range a {
			out[row] = x + b[row]
		}
	case subtract:
		for row, x := range a {
			out[row] = x - b[row]
		}
	case multiply:
		for row, x := range a {
			out[row] = x * b[row]
		}
	case divide, quotient:
		for row, x := range a {
			out[row] = x / b[row]
		}
	case modulo:
		for row, x := range a {
			out[row] = math.Mod(x, b[row])
		}
	}
}

package function

import (
	"math"

	"github.com/reprise/reprise/vector"
)

func roundingFunctions() []Function {
	return []Function{
		define("round", "Rounds to the given decimal places, or to none. Halves go away from zero.", halfAway.overloads(true)...),
		define("trunc", "Rounds towards zero, to the given decimal places or to none.", towardZero.overloads(true)...),
		define("floor", "Rounds down.", down.overloads(false)...),
		define("ceil, ceiling", "Rounds up.", up.overloads(false)...),
	}
}

// overloads lists a rounding. One that can take decimal places also takes integers.
func (r rounding) overloads(withPlaces bool) []overload {
	kinds := []vector.Kind{float, double, decimal}
	if withPlaces {
		kinds = append(integerKinds(), kinds...)
	}
	var overloads []overload
	for _, kind := range kinds {
		var whole, places planner = identity(), specialised(1, func(places int64) (kernel, error) {
			return r.onExact(vector.Of(kind), vector.Of(kind), places), nil
		})
		switch kind {
		case decimal:
			whole, places = planned(r.planDecimal), planned(r.planDecimal)
		case float, double:
			whole, places = map1(r.onFloat), map2(func(x float64, places int64) float64 {
				if x = r.toPlaces(x, places); kind == float {
					return single(x)
				}
				return x
			})
		}
		overloads = append(overloads, takes(kind).gives(kind, whole))
		if withPlaces {
			overloads = append(overloads, takes(kind, integer).gives(kind, places))
		}
	}
	return overloads
}

func (r rounding) onFloat(x float64) float64 {
	switch r {
	case halfAway:
		return math.Round(x)
	case towardZero:
		return math.Trunc(x)
	case down:
		return math.Floor(x)
	default:
		return math.Ceil(x)
	}
}

func (r rounding) toPlaces(x float64, places int64) float64 {
	factor := math.Pow10(int(max(places, -places)))
	rounded := r.onFloat(x*factor) / factor
	if places < 0 {
		rounded = r.onFloat(x/factor) * factor
	}
	switch {
	case isFinite(rounded):
		return rounded
	case places < 0 && r == halfAway && isFinite(x):
		return 0
	default:
		return x
	}
}

func (r rounding) planDecimal(b *Binding, args []Argument) error {
	from, places := b.Parameters[0], int64(0)
	if len(args) == 2 {
		constant, err := b.requireConstant(args, 1, "number of decimal places")
		if err != nil {
			return err
		}
		places = constant.Ints[0]
	}
	precision := int(from.Precision)
	if r == halfAway && places < 0 && from.Scale == 0 && -places <= int64(precision) {
		precision = min(precision+1, vector.MaxPrecision) // for the carry, as from 99 to 100
	}
	b.Result = vector.DecimalOf(precision, int(min(max(places, 0), int64(from.Scale))))
	b.kernel = r.onExact(from, b.Result, places)
	return nil
}

// onExact rounds an integer or a DECIMAL.
func (r rounding) onExact(from, to vector.Type, places int64) kernel {
	dropped := int64(from.Scale) - places
	switch {
	case dropped <= 0:
		return identity()
	case dropped > vector.MaxPrecision:
		return exactly(to, func([]*vector.Vector, int) (vector.Int128, problem) { return vector.Int128{}, "" }).infallible()
	}
	divisor, factor := powerOfTen(int(dropped)), powerOfTen(int(max(-places, 0)))
	k := exactly(to, func(args []*vector.Vector, row int) (vector.Int128, problem) {
		x, ok := multiplyWide(r.divide(wideAt(args[0], row), divisor), factor)
		return x, check(ok, outOfRange)
	})
	k.fallible = places < 0
	return k
}

package function

import (
	"math"

	"github.com/reprise/reprise/vector"
)

func comparisonFunctions() []Function {
	compare := func(names, summary string, c comparison) Function {
		return define(names, summary, takes(anyKind, anyKind).gives(boolean, c))
	}
	return []Function{
		compare("=, ==", "Equal. NaN equals itself.", comparison{}),
		compare("<>, !=", "Not equal.", comparison{negated: true}),
		compare("<", "Less. Text compares by bytes, and NaN is the greatest number.", comparison{ordering: true}),
		compare("<=", "Less or equal.", comparison{ordering: true, swapped: true, negated: true}),
		compare(">", "Greater.", comparison{ordering: true, swapped: true}),
		compare(">=", "Greater or equal.", comparison{ordering: true, negated: true}),
		compare("is distinct from", "Not equal, with NULL as a value.", comparison{negated: true, nullIsValue: true}),
		compare("is not distinct from", "Equal, with NULL as a value.", comparison{nullIsValue: true}),
		define("in", "Whether a value equals one in a list; NULL if it does not and the list has a NULL.",
			takes(anyKind, anyKind).andMore().gives(boolean, planned(planIn))),
		define("greatest", "The greatest argument that is not NULL.", takes(anyKind).andMore().gives(anyKind, extreme(1))),
		define("least", "The least argument that is not NULL.", takes(anyKind).andMore().gives(anyKind, extreme(-1))),
	}
}

// A comparison is = or <, from which the others follow since the order is total.
type comparison struct{ ordering, swapped, negated, nullIsValue bool }

func (c comparison) plan(b *Binding, args []Argument) error {
	join := combineForEquality
	if c.ordering {
		join = combineForOrder
	}
	t, err := foldTypes(args, join, incomparable)
	b.unifyAs(t)
	b.kernel = kernel{run: c.run, seesNulls: c.nullIsValue, dense: t.Layout() <= vector.Floats}
	return err
}

func (c comparison) run(f *Frame) {
	a, b, out, flip := f.args[0], f.args[1], f.out.Ints, Flag(c.negated)
	if c.swapped {
		a, b = b, a
	}
	switch layout := a.Layout(); {
	case c.nullIsValue || layout > vector.Strings || layout == vector.Wides:
		for row := range f.needed {
			order := vector.Compare(a, row, b, row)
			out[row] = Flag(order < 0 && c.ordering || order == 0 && !c.ordering) ^ flip
		}
	case layout == vector.Ints:
		compareValues(a.Ints, b.Ints, out, c.ordering, flip)
	case layout == vector.Strings:
		compareValues(a.Strings, b.Strings, out, c.ordering, flip)
	default:
		compareFloats(a.Floats, b.Floats, out, c.ordering, flip)
	}
}

func compareValues[T int64 | string](a, b []T, out []int64, ordering bool, flip int64) {
	b, out = b[:len(a)], out[:len(a)]
	if ordering {
		for row, x := range a {
			out[row] = Flag(x < b[row]) ^ flip
		}
		return
	}
	for row, x := range a {
		out[row] = Flag(x == b[row]) ^ flip
	}
}

func compareFloats(a, b []float64, out []int64, ordering bool, flip int64) {
	b, out = b[:len(a)], out[:len(a)]
	if ordering {
		for row, x := range a {
			out[row] = (Flag(x < b[row]) | Flag(math.IsNaN(b[row]))&^Flag(math.IsNaN(x))) ^ flip
		}
		return
	}
	for row, x := range a {
		out[row] = (Flag(x == b[row]) | Flag(math.IsNaN(b[row]))&Flag(math.IsNaN(x))) ^ flip
	}
}

// extreme picks the greatest argument if sign is 1, and the least if it is -1.
func extreme(sign int) planned {
	return unified(kernel{seesNulls: true, run: func(f *Frame) {
		for row := range f.needed {
			best := f.args[0]
			for _, arg := range f.args[1:] {
				if !arg.IsNull(row) && (best.IsNull(row) || vector.Compare(arg, row, best, row)*sign > 0) {
					best = arg
				}
			}
			f.out.Set(row, best, row)
		}
	}})
}

// unified gives the arguments and the result their common type.
func unified(k kernel) planned {
	return func(b *Binding, args []Argument) (err error) {
		b.Result, err = CommonType(b.Name, args)
		b.unifyAs(b.Result)
		b.kernel = k
		return err
	}
}

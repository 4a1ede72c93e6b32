package function

import (
	"slices"

	"github.com/reprise/reprise/vector"
)

func listSummaryFunctions() []Function {
	return []Function{
		define("list_count", "The number of elements that are not NULL.", takes(list).gives(bigint, summary(func(f *Frame, row int, at []int32) {
			f.out.Ints[row] = int64(len(at))
		}))),
		define("list_min", "The least element.", takes(list).gives(anyKind, planExtremeElement(-1))),
		define("list_max", "The greatest element.", takes(list).gives(anyKind, planExtremeElement(1))),
		define("list_sum", "The sum of the elements, added in order. NULL if there are none.", takes(list).gives(anyKind, planListSum(false))),
		define("list_avg", "The mean of the elements.", takes(list).gives(double, planListSum(true))),
		define("array_to_string", "Joins the elements as text with a separator between them, and leaves out NULLs.",
			takes(list, varchar).gives(varchar, planned(planJoinElements))),
	}
}

// summary adapts a function of the positions of those elements of a row's list that are not NULL.
func summary(compute func(f *Frame, row int, at []int32)) kernel {
	return kernel{run: func(f *Frame) {
		isNull := func(at int32) bool { return f.args[0].Children[0].IsNull(int(at)) }
		for row := range f.needed {
			compute(f, row, slices.DeleteFunc(f.positions(f.args[0], row), isNull))
		}
	}}
}

func planExtremeElement(sign int) planned {
	return func(b *Binding, _ []Argument) error {
		b.Result = b.Parameters[0].Element()
		b.kernel = summary(func(f *Frame, row int, at []int32) {
			elements := f.args[0].Children[0]
			if len(at) == 0 {
				f.out.SetNull(row)
				return
			}
			best := slices.MaxFunc(at, func(i, j int32) int { return sign * vector.Compare(elements, int(i), elements, int(j)) })
			f.out.Set(row, elements, int(best))
		})
		return nil
	}
}

func planListSum(mean bool) planned {
	return func(b *Binding, _ []Argument) error {
		_, total, err := AggregateTypes("sum", b.Parameters[0].Element())
		if err != nil {
			return invalid("%s does not take %s", b.Name, b.Parameters[0]).WithHint("cast it to a list of numbers, as in l::DOUBLE[]")
		}
		if !mean {
			b.Result = total
		}
		limits, unit := boundsOf(vector.Of(hugeint)), wideToFloat(powerOfTen(int(total.Scale)))
		if total.Kind == decimal {
			limits = boundsOf(total)
		}
		b.kernel = summary(func(f *Frame, row int, at []int32) {
			exact, rough, fits := sumElements(f.args[0].Children[0], at)
			switch {
			case len(at) == 0:
				f.out.SetNull(row)
			case !fits || !limits.holds(exact):
				f.fail(row, outOfRange)
			case mean:
				f.out.Floats[row] = (rough + wideToFloat(exact)) / (float64(len(at)) * unit)
			case total.Kind == double:
				f.out.Floats[row] = rough
			default:
				f.out.Wides[row] = exact
			}
		})
		b.fallible = total.Kind != double
		return nil
	}
}

// sumElements adds floating-point numbers to rough, and others to exact.
func sumElements(v *vector.Vector, at []int32) (exact vector.Int128, rough float64, fits bool) {
	for _, i := range at {
		if v.Layout() == vector.Floats {
			rough += v.Floats[i]
		} else if exact, fits = exact.Add(wideAt(v, int(i))); !fits {
			return exact, 0, false
		}
	}
	return exact, rough, true
}

func planJoinElements(b *Binding, _ []Argument) error {
	b.Parameters[0] = vector.ListOf(vector.Of(varchar))
	b.kernel = summary(func(f *Frame, row int, at []int32) {
		separator, span := f.args[1].Strings[row], f.args[0].Spans[row]
		switch {
		case len(at) == 0 && span.End > span.Start:
			f.out.SetNull(row)
		case (len(at)-1)*len(separator) > maxGrowth:
			f.fail(row, tooLong)
		default:
			f.bytes = f.bytes[:0]
			for _, i := range at {
				f.bytes = append(append(f.bytes, separator...), f.args[0].Children[0].Strings[i]...)
			}
			f.out.Strings[row] = f.out.Arena.Keep(vector.View(f.bytes[min(len(separator), len(f.bytes)):]))
		}
	})
	b.fallible = true
	return nil
}

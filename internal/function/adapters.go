package function

import "github.com/reprise/reprise/vector"

// The adapters in this file make kernels from functions of one row, at the
// cost of a call for each. They never pass on the value under a NULL.

// A scalar is what a flat vector holds.
type scalar interface {
	int64 | float64 | string | vector.Int128
}

func valuesOf[T scalar](v *vector.Vector) []T {
	var values any
	switch any((*T)(nil)).(type) {
	case *int64:
		values = &v.Ints
	case *float64:
		values = &v.Floats
	case *string:
		values = &v.Strings
	default:
		values = &v.Wides
	}
	typed, _ := values.(*[]T)
	return *typed
}

func map1[A, R scalar](compute func(A) R) kernel {
	return kernel{run: func(f *Frame) {
		a, out := valuesOf[A](f.args[0]), valuesOf[R](f.out)
		for row := range f.needed {
			out[row] = compute(a[row])
		}
	}}
}

func map2[A, B, R scalar](compute func(A, B) R) kernel {
	return kernel{run: func(f *Frame) {
		a, b, out := valuesOf[A](f.args[0]), valuesOf[B](f.args[1]), valuesOf[R](f.out)
		for row := range f.needed {
			out[row] = compute(a[row], b[row])
		}
	}}
}

func try1[A, R scalar](compute func(A) (R, problem)) kernel {
	return kernel{fallible: true, run: func(f *Frame) {
		a, out := valuesOf[A](f.args[0]), valuesOf[R](f.out)
		for row := range f.needed {
			var why problem
			if out[row], why = compute(a[row]); why != "" {
				f.fail(row, why)
			}
		}
	}}
}

func try2[A, B, R scalar](compute func(A, B) (R, problem)) kernel {
	return kernel{fallible: true, run: func(f *Frame) {
		a, b, out := valuesOf[A](f.args[0]), valuesOf[B](f.args[1]), valuesOf[R](f.out)
		for row := range f.needed {
			var why problem
			if out[row], why = compute(a[row], b[row]); why != "" {
				f.fail(row, why)
			}
		}
	}}
}

// tryRow adapts a function that reads its own arguments.
func tryRow[R scalar](compute func(args []*vector.Vector, row int) (R, problem)) kernel {
	return kernel{fallible: true, run: func(f *Frame) {
		out := valuesOf[R](f.out)
		for row := range f.needed {
			var why problem
			if out[row], why = compute(f.args, row); why != "" {
				f.fail(row, why)
			}
		}
	}}
}

// tryText adapts a function that appends its result to dst.
func tryText(write func(dst []byte, args []*vector.Vector, row int) ([]byte, problem)) kernel {
	return kernel{fallible: true, run: func(f *Frame) {
		for row := range f.needed {
			result, why := write(f.bytes[:0], f.args, row)
			if why != "" {
				f.fail(row, why)
				continue
			}
			f.bytes, f.out.Strings[row] = result, f.out.Arena.Keep(vector.View(result))
		}
	}}
}

// mapText is tryText for one argument and no failures.
func mapText[A scalar](write func(dst []byte, a A) []byte) kernel {
	return kernel{run: func(f *Frame) {
		a := valuesOf[A](f.args[0])
		for row := range f.needed {
			f.bytes = write(f.bytes[:0], a[row])
			f.out.Strings[row] = f.out.Arena.Keep(vector.View(f.bytes))
		}
	}}
}

// infallible declares that the only problem k can have is noValue.
func (k kernel) infallible() kernel {
	k.fallible = false
	return k
}

// withNulls lets k decide what a NULL argument means.
func (k kernel) withNulls() kernel {
	k.seesNulls = true
	return k
}

// swapped is k with its first two arguments the other way round.
func (k kernel) swapped() kernel {
	run := k.run
	k.run = func(f *Frame) {
		f.args[0], f.args[1] = f.args[1], f.args[0]
		run(f)
	}
	return k
}

// check returns why if ok is false.
func check(ok bool, why problem) problem {
	if ok {
		return ""
	}
	return why
}

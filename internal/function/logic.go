package function

import (
	"slices"

	"github.com/reprise/reprise/vector"
)

// logicFunctions gives and, or, coalesce and if their types but no kernels:
// they decide which rows their arguments are computed for, which is the
// evaluator's job.
func logicFunctions() []Function {
	not := kernel{dense: true, run: func(f *Frame) {
		for row, x := range f.args[0].Ints {
			f.out.Ints[row] = x ^ 1
		}
	}}
	return []Function{
		define("and", "False if any operand is, else NULL if any is. Stops at the first false one.",
			takes(anyKind, anyKind).andMore().gives(boolean, onBooleans(kernel{}))),
		define("or", "True if any operand is, else NULL if any is. Stops at the first true one.",
			takes(anyKind, anyKind).andMore().gives(boolean, onBooleans(kernel{}))),
		define("not", "The opposite truth value.", takes(anyKind).gives(boolean, onBooleans(not))),
		define("is null", "Whether a value is NULL.", takes(anyKind).gives(boolean, testNulls(0))),
		define("is not null", "Whether a value is not NULL.", takes(anyKind).gives(boolean, testNulls(1))),
		define("coalesce, ifnull", "The first argument that is not NULL. Later ones are not computed.",
			takes(anyKind).andMore().gives(anyKind, unified(kernel{}))),
		define("if", "`CASE WHEN a THEN b ELSE c END`.", takes(anyKind, anyKind, anyKind).gives(anyKind, kernel{})),
		define("nullif", "NULL if the arguments are equal, else the first.",
			takes(anyKind, anyKind).gives(anyKind, planned(planNullIf))),
	}
}

func onBooleans(k kernel) planned {
	return func(b *Binding, _ []Argument) error {
		b.unifyAs(vector.Of(boolean))
		b.kernel = k
		return nil
	}
}

func testNulls(flip int64) kernel {
	return kernel{seesNulls: true, dense: true, run: func(f *Frame) {
		in := f.args[0]
		for row := range f.out.Ints {
			f.out.Ints[row] = Flag(in.IsNull(row)) ^ flip
		}
	}}
}

func planNullIf(b *Binding, args []Argument) error {
	equal := &Binding{Parameters: slices.Clone(b.Parameters), Result: vector.Of(boolean)}
	if err := (comparison{}).plan(equal, args); err != nil {
		return err
	}
	b.Result, b.Parameters[1] = args[0].Type, equal.Parameters[1]
	cast, err := Cast(b.Result, equal.Parameters[0], false)
	if err != nil {
		return err
	}
	b.kernel = kernel{seesNulls: true, fallible: cast.fallible, run: func(f *Frame) {
		same := f.call(equal, f.call(cast, f.args[0]), f.args[1])
		f.copyOut(f.args[0])
		for row, x := range same.Ints {
			if x != 0 && !same.IsNull(row) {
				f.out.SetNull(row)
			}
		}
	}}
	return nil
}

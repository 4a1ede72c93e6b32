package rewrite

import (
	"iter"

	"github.com/reprise/reprise/internal/expr"
	"github.com/reprise/reprise/vector"
)

// Conjuncts splits a condition at its ANDs, in order, and drops any TRUE.
func Conjuncts(condition *expr.Expr) []*expr.Expr {
	if condition.Equal(expr.Bool(true)) {
		return nil
	}
	if condition.Name() != "and" {
		return []*expr.Expr{condition}
	}
	var conjuncts []*expr.Expr
	for _, arg := range condition.Args {
		conjuncts = append(conjuncts, Conjuncts(arg)...)
	}
	return conjuncts
}

// And joins BOOLEAN conjuncts. It returns nil if there are none.
func And(conjuncts []*expr.Expr) *expr.Expr {
	switch len(conjuncts) {
	case 0:
		return nil
	case 1:
		return conjuncts[0]
	}
	condition, err := expr.Call("and", conjuncts...)
	if err != nil {
		panic(err)
	}
	return condition
}

// Columns yields the index in each column reference of e.
func Columns(e *expr.Expr) iter.Seq[int] {
	return func(yield func(int) bool) { yieldColumns(e, yield) }
}

func yieldColumns(e *expr.Expr, yield func(int) bool) bool {
	if index, ok := e.AsColumn(); ok {
		return yield(index)
	}
	for _, arg := range e.Args {
		if !yieldColumns(arg, yield) {
			return false
		}
	}
	return true
}

// Within reports whether e reads no column outside [from, to).
func Within(e *expr.Expr, from, to int) bool {
	return yieldColumns(e, func(index int) bool { return index >= from && index < to })
}

// Shift adds a number to the index of each column reference.
func Shift(e *expr.Expr, by int) *expr.Expr {
	return e.Substitute(func(index int, t vector.Type) *expr.Expr { return expr.Column(index+by, t) })
}

// Inline replaces each column reference with that column's expression. A nil
// expression stays nil.
func Inline(e *expr.Expr, columns []*expr.Expr) *expr.Expr {
	if e == nil {
		return nil
	}
	return e.Substitute(func(index int, _ vector.Type) *expr.Expr { return columns[index] })
}

// InlineAll is [Inline] for each expression.
func InlineAll(exprs, columns []*expr.Expr) []*expr.Expr {
	inlined := make([]*expr.Expr, len(exprs))
	for i, e := range exprs {
		inlined[i] = Inline(e, columns)
	}
	return inlined
}

// isCheap reports whether evaluating e twice repeats no real work.
func isCheap(e *expr.Expr) bool {
	if _, ok := e.AsField(); ok {
		return isCheap(e.Args[0])
	}
	_, column := e.AsColumn()
	_, constant := e.AsConstant()
	return column || constant
}

func size(exprs []*expr.Expr) int {
	total := len(exprs)
	for _, e := range exprs {
		total += size(e.Args)
	}
	return total
}

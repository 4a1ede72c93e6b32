package expr

import (
	"math"

	"github.com/reprise/reprise/vector"
)

// small is a length that every row of a batch can have.
const small = 256

// MostRows returns how many rows to evaluate at a time. It is low where a short row can
// give a long text or list, of which a whole batch would not fit in memory.
func (e *Expr) MostRows() int {
	const listRows, textRows = 128, 16
	most := math.MaxInt
	// A constant list is copied for each row.
	if value, ok := e.AsConstant(); ok && value.Layout() == vector.Spans && value.Children[0].Len() > small {
		most = listRows
	}
	switch e.Name() {
	case "range", "generate_series":
		most = listRows
	case "repeat", "lpad", "rpad":
		if len(e.Args) > 1 && !e.Args[1].isSmallConstant() {
			most = textRows
		}
	}
	for _, arg := range e.Args {
		if most = min(most, arg.MostRows()); arg.isLongText() {
			most = textRows
		}
	}
	return most
}

func (e *Expr) isLongText() bool {
	const long = 4 << 10
	value, ok := e.AsConstant()
	return ok && len(value.Strings) > 0 && len(value.Strings[0]) > long
}

func (e *Expr) isSmallConstant() bool {
	value, ok := e.AsConstant()
	return ok && len(value.Ints) > 0 && value.Ints[0] <= small
}

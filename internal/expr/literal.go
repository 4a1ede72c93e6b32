package expr

import (
	"math"
	"strings"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/function"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

func constant(value *vector.Vector) *Expr {
	return &Expr{Type: value.Type, form: constantForm, value: value}
}

func oneRow(t vector.Type) *vector.Vector {
	v := vector.New(t)
	v.Resize(1)
	return v
}

// Null returns a NULL that has no type yet.
func Null() *Expr { return constant(oneRow(vector.Of(vector.Null))) }

// Bool returns TRUE or FALSE.
func Bool(b bool) *Expr { return Int(vector.Of(vector.Boolean), function.Flag(b)) }

// Int returns a constant of any type whose layout is Ints.
func Int(t vector.Type, value int64) *Expr {
	v := oneRow(t)
	v.Ints[0] = value
	return constant(v)
}

// String returns a string literal, which takes the type that its context needs.
func String(literal string) *Expr {
	e := constant(function.Text(literal))
	e.literal = true
	return e
}

// Number returns a numeric literal, which may start with a minus sign. It is
// an integer of at least 32 bits, or with a point a DECIMAL of the digits
// written. With an exponent, or too many digits, it is a DOUBLE.
func Number(literal string) (*Expr, error) {
	literal = strings.ReplaceAll(literal, "_", "")
	whole, fraction, hasPoint := strings.Cut(strings.TrimPrefix(literal, "-"), ".")
	var candidates []vector.Type
	switch digits := len(whole) + len(fraction); {
	case strings.ContainsAny(literal, "eE"):
	case !hasPoint:
		candidates = []vector.Type{vector.Of(vector.Integer), vector.Of(vector.BigInt), vector.Of(vector.HugeInt)}
	case digits <= vector.MaxPrecision:
		candidates = []vector.Type{vector.DecimalOf(digits, len(fraction))}
	}
	for _, t := range append(candidates, vector.Of(vector.Double)) {
		v := oneRow(t)
		// DuckDB sizes the least INTEGER by its magnitude.
		if text.Parse(v, 0, literal) && (t.Kind != vector.Integer || v.Ints[0] != math.MinInt32) {
			e := constant(v)
			e.literal = t.Kind.IsInteger()
			return e, nil
		}
	}
	return nil, diag.New(diag.Invalid, "%.40s is not a number that a DOUBLE can hold", literal).
		WithHint("write a number such as 42, 4.2 or 4.2e10")
}

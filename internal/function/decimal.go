package function

import "github.com/reprise/reprise/vector"

// asDecimal returns the DECIMAL that stands for an integer type in arithmetic.
func asDecimal(t vector.Type) vector.Type {
	switch {
	case t.Kind == decimal:
		return t
	case t.Kind.IsInteger():
		return vector.DecimalOf([...]int{3, 5, 10, 19, vector.MaxPrecision}[t.Kind-vector.TinyInt], 0)
	default:
		return vector.DecimalOf(1, 0)
	}
}

func wholeDigits(t vector.Type) int {
	t = asDecimal(t)
	return int(t.Precision - t.Scale)
}

// alignedDigits returns the precision that holds both x and y at one scale.
func alignedDigits(x, y vector.Type) int {
	return max(wholeDigits(x), wholeDigits(y)) + int(max(x.Scale, y.Scale))
}

// alignedDecimal returns the type with alignedDigits and some more, as far as
// they fit.
func alignedDecimal(x, y vector.Type, more int) vector.Type {
	return vector.DecimalOf(min(alignedDigits(x, y)+more, vector.MaxPrecision), int(max(x.Scale, y.Scale)))
}

// planDecimal types an operator over two DECIMALs.
func (op operator) planDecimal(b *Binding, _ []Argument) error {
	x, y := b.Parameters[0], b.Parameters[1]
	switch {
	case op == multiply:
		return planDecimalProduct(b)
	case op == modulo && alignedDigits(x, y) > vector.MaxPrecision:
		b.Result, b.kernel = vector.Of(double), op.onFloats(decimal)
	case op == modulo:
		b.Result = alignedDecimal(x, y, 0)
		b.kernel = op.onExact(b.Result)
	default:
		b.Result = alignedDecimal(x, y, 1)
		b.kernel = op.onExact(b.Result)
		b.fallible = alignedDigits(x, y) >= vector.MaxPrecision
	}
	b.unifyAs(b.Result)
	return nil
}

func planDecimalProduct(b *Binding) error {
	x, y := b.Parameters[0], b.Parameters[1]
	digits, scale := int(x.Precision+y.Precision), int(x.Scale+y.Scale)
	if scale > vector.MaxPrecision {
		return invalid("%s * %s needs %d decimal places, and the most is %d", x, y, scale, vector.MaxPrecision).
			WithHint("cast an operand to DOUBLE, or to a DECIMAL with fewer places")
	}
	precision := min(digits, vector.MaxPrecision)
	if max(x.Precision, y.Precision) <= vector.MaxNarrowPrecision && scale < vector.MaxNarrowPrecision {
		precision = min(precision, vector.MaxNarrowPrecision)
	}
	b.Result = vector.DecimalOf(precision, scale)
	for i, t := range b.Parameters {
		if t.Layout() != b.Result.Layout() {
			b.Parameters[i] = vector.DecimalOf(precision, int(t.Scale))
		}
	}
	b.kernel = multiply.onExact(b.Result)
	b.fallible = precision < digits
	return nil
}

package function

import (
	"slices"
	"strings"

	"github.com/reprise/reprise/vector"
)

// CommonType returns the type that holds all the arguments, as the branches of
// a CASE need. The error names the construct that they belong to.
func CommonType(construct string, args []Argument) (vector.Type, error) {
	return foldTypes(args, combine, func(a, b vector.Type) error {
		return invalid("%s cannot mix %s and %s", construct, a, b).WithHint("cast one to the type of the other")
	})
}

// EqualityType returns the type in which = compares the arguments.
func EqualityType(args []Argument) (vector.Type, error) {
	return foldTypes(args, combineForEquality, incomparable)
}

func incomparable(a, b vector.Type) error {
	return invalid("cannot compare %s with %s", a, b).WithHint("cast one to the type of the other")
}

type combiner func(a, b Argument) (vector.Type, bool)

func foldTypes(args []Argument, join combiner, mismatch func(a, b vector.Type) error) (vector.Type, error) {
	if len(args) == 0 {
		return vector.Of(vector.Null), nil
	}
	common := args[0]
	for _, arg := range args[1:] {
		t, ok := join(common, arg)
		if !ok {
			return t, mismatch(common.Type, arg.Type)
		}
		common = Argument{Type: t}
	}
	return common.Type, nil
}

func combine(a, b Argument) (vector.Type, bool) {
	x, y := a.Type, b.Type
	switch {
	case x.Kind == vector.Null:
		return y, true
	case y.Kind == vector.Null:
		return x, true
	case a.Literal && x.Kind == varchar:
		return y, true
	case b.Literal && y.Kind == varchar:
		return x, true
	case x.Kind == y.Kind && x.Kind.IsNested():
		return combineNested(x, y, combine)
	case x.Kind == decimal && y.Kind == decimal:
		whole := max(wholeDigits(x), wholeDigits(y))
		scale := min(int(max(x.Scale, y.Scale)), vector.MaxPrecision-whole)
		return vector.DecimalOf(whole+scale, scale), true
	case x.Kind == decimal && y.Kind.IsInteger(), y.Kind == decimal && x.Kind.IsInteger():
		return alignedDecimal(x, y, 0), true
	case x.Kind == boolean && y.Kind.IsInteger():
		return y, true
	case y.Kind == boolean && x.Kind.IsInteger():
		return x, true
	}
	if a.Literal && b.Literal {
		a.Literal, b.Literal = false, false
	}
	toRight, toLeft := castCost(a, y.Kind), castCost(b, x.Kind)
	if toRight < toLeft {
		return y, true
	}
	return x, toLeft < impossible
}

// combineForOrder keeps every decimal place, so that no comparison rounds.
func combineForOrder(a, b Argument) (vector.Type, bool) {
	if a.Type.Kind == decimal && b.Type.Kind == decimal {
		return alignedDecimal(a.Type, b.Type, 0), true
	}
	return combine(a, b)
}

// combineForEquality also lets any text, not only a literal, take the other type.
func combineForEquality(a, b Argument) (vector.Type, bool) {
	if t, ok := combineForOrder(a, b); ok {
		return t, true
	}
	switch x, y := a.Type, b.Type; {
	case x.Kind == varchar, x.Kind == boolean && y.Kind.IsNumeric():
		return y, true
	case y.Kind == varchar, y.Kind == boolean && x.Kind.IsNumeric():
		return x, true
	case x.Kind == y.Kind:
		return combineNested(x, y, combineForEquality)
	default:
		return x, false
	}
}

// combineNested matches fields by name. An element has the empty name.
func combineNested(x, y vector.Type, join combiner) (vector.Type, bool) {
	fields := slices.Clone(x.Fields)
	for _, field := range y.Fields {
		i := FieldIndex(x, field.Name)
		if i < 0 {
			fields = append(fields, field)
			continue
		}
		t, ok := join(Argument{Type: fields[i].Type}, Argument{Type: field.Type})
		if !ok {
			return x, false
		}
		fields[i].Type = t
	}
	return vector.Type{Kind: x.Kind, Fields: fields}, true
}

// FieldIndex finds a STRUCT's field in any letter case, or returns -1.
func FieldIndex(t vector.Type, name string) int {
	return slices.IndexFunc(t.Fields, func(f vector.Field) bool { return strings.EqualFold(f.Name, name) })
}

// unifyAs makes t the type of every parameter.
func (b *Binding) unifyAs(t vector.Type) {
	for i := range b.Parameters {
		b.Parameters[i] = t
	}
}

package diff

import (
	"slices"

	"github.com/reprise/reprise/internal/expr"
	"github.com/reprise/reprise/internal/function"
	"github.com/reprise/reprise/vector"
)

// A schema says how the two sides' columns and keys correspond.
type schema struct {
	sides   [2]Side
	columns []Column // with only their names and types
	// own is each side's value for each of the columns, and common is that value
	// in the type in which it is compared. One that does not fit that type becomes
	// NULL: the other side cannot hold it, so it equals nothing there.
	own, common [2][]*expr.Expr
	// keys is the same for the key, or nil where it needs no conversion.
	keys [2][]*expr.Expr
	// alike says that rows with the same encoding are equal.
	alike bool
}

func newSchema(sides [2]Side, apart bool) *schema {
	s := &schema{sides: sides, alike: len(sides[earlier].Columns) == len(sides[later].Columns)}
	unpaired := slices.Clone(sides[earlier].Columns)
	for i, field := range sides[later].Columns {
		other := function.FieldIndex(vector.StructOf(unpaired...), field.Name)
		if other >= 0 {
			unpaired[other].Name = ""
		}
		s.addColumn(field.Name, [2]int{other, i})
		s.alike = s.alike && other == i && unpaired[i].Type.Equal(field.Type)
	}
	for i, field := range unpaired {
		if field.Name != "" {
			s.addColumn(field.Name, [2]int{i, -1})
		}
	}
	if !apart {
		s.addKeys()
	}
	return s
}

// values refers to a column of each side, or to NULL for an index of -1.
func (s *schema) values(indexes [2]int) (values [2]*expr.Expr, types [2]string) {
	for side, index := range indexes {
		if values[side] = expr.Null(); index >= 0 {
			t := s.sides[side].Columns[index].Type
			values[side], types[side] = expr.Column(index, t), t.String()
		}
	}
	return values, types
}

func (s *schema) addColumn(name string, indexes [2]int) {
	values, types := s.values(indexes)
	s.columns = append(s.columns, Column{Name: name, BeforeType: types[earlier], AfterType: types[later]})
	for side, converted := range unify(values) {
		s.own[side], s.common[side] = append(s.own[side], values[side]), append(s.common[side], converted)
	}
}

func (s *schema) addKeys() {
	for i, index := range s.sides[earlier].Key {
		values, _ := s.values([2]int{index, s.sides[later].Key[i]})
		for side, converted := range unify(values) {
			s.keys[side] = append(s.keys[side], converted)
		}
	}
	for side, keys := range s.keys {
		if !slices.ContainsFunc(keys, func(e *expr.Expr) bool { return len(e.Args) > 0 }) {
			s.keys[side] = nil
		}
	}
}

// unify converts two values to their common type, or else to text.
func unify(values [2]*expr.Expr) [2]*expr.Expr {
	if t, ok := commonType(values[earlier].Type, values[later].Type); ok {
		if converted, ok := castBoth(values, t); ok {
			return converted
		}
	}
	converted, _ := castBoth(values, vector.Of(vector.Varchar))
	return converted
}

func castBoth(values [2]*expr.Expr, t vector.Type) (converted [2]*expr.Expr, ok bool) {
	for side, value := range values {
		var err error
		// TRY_CAST would make only the element NULL, where a failure does the whole value.
		if converted[side], err = expr.Cast(value, t, !t.Kind.IsNested()); err != nil {
			return converted, false
		}
	}
	return converted, true
}

// commonType is the type in which = compares, except that it hides no change:
// it parses no text, and keeps every decimal place inside nested values too.
func commonType(a, b vector.Type) (vector.Type, bool) {
	if a.Kind == vector.Varchar || b.Kind == vector.Varchar {
		return vector.Of(vector.Varchar), true
	}
	t, err := function.EqualityType([]function.Argument{{Type: a}, {Type: b}})
	if err != nil {
		return t, false
	}
	t.Fields = slices.Clone(t.Fields)
	for i, field := range t.Fields {
		if x, y := function.FieldIndex(a, field.Name), function.FieldIndex(b, field.Name); x >= 0 && y >= 0 {
			var ok bool
			if t.Fields[i].Type, ok = commonType(a.Fields[x].Type, b.Fields[y].Type); !ok {
				return t, false
			}
		}
	}
	return t, true
}

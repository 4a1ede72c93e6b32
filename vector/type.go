// Package vector holds SQL types, and the columns and batches that carry rows
// through the engine.
package vector

import (
	"fmt"
	"slices"
	"strings"
)

// Kind is a SQL type without its parameters. The numbers are stored on disk,
// so new kinds go last.
type Kind uint8

// The kinds. Each comment says what a [Vector] holds for it.
const (
	Null        Kind = iota // the type of a bare NULL; Ints, every row NULL
	Boolean                 // Ints: 0 or 1
	TinyInt                 // Ints
	SmallInt                // Ints
	Integer                 // Ints
	BigInt                  // Ints
	HugeInt                 // Wides
	Float                   // Floats, each one exactly a float32
	Double                  // Floats
	Decimal                 // the unscaled value: Ints up to 18 digits, else Wides
	Varchar                 // Strings, valid UTF-8
	Blob                    // Strings
	Date                    // Ints: days since 1970-01-01
	Time                    // Ints: microseconds since midnight
	Timestamp               // Ints: microseconds since 1970-01-01
	TimestampTZ             // Ints: microseconds since 1970-01-01 UTC
	Interval                // Wides: see [Period]
	List                    // Spans over Children[0]
	Struct                  // one child per field
	Map                     // Spans over Children[0], a STRUCT(key, value)
)

var kindNames = [...]string{
	"NULL", "BOOLEAN", "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT", "FLOAT", "DOUBLE", "DECIMAL",
	"VARCHAR", "BLOB", "DATE", "TIME", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE", "INTERVAL", "LIST", "STRUCT", "MAP",
}

// String returns the kind's name in SQL.
func (k Kind) String() string { return kindNames[k] }

// IsInteger reports whether k is TINYINT, HUGEINT or a size between.
func (k Kind) IsInteger() bool { return k >= TinyInt && k <= HugeInt }

// IsNumeric reports whether k is an integer, floating-point or decimal kind.
func (k Kind) IsNumeric() bool { return k >= TinyInt && k <= Decimal }

// IsNested reports whether values of k contain other values.
func (k Kind) IsNested() bool { return k == List || k == Struct || k == Map }

// Layout says which field of a [Vector] holds its values.
type Layout uint8

// The layouts, named after the fields.
const (
	Ints Layout = iota
	Floats
	Wides
	Strings
	Spans
	Children
)

// The most digits that a DECIMAL holds in an int64, and at all.
const (
	MaxNarrowPrecision = 18
	MaxPrecision       = 38
)

// A Type is a SQL type. Treat it as immutable.
type Type struct {
	Kind             Kind
	Precision, Scale uint8   // of a DECIMAL
	Fields           []Field // a STRUCT's fields, or the one element of a LIST or MAP
}

// A Field is a named column, or a member of a STRUCT.
type Field struct {
	Name string
	Type Type
}

// Of returns the type of a kind that has no parameters.
func Of(kind Kind) Type { return Type{Kind: kind} }

// DecimalOf returns DECIMAL(precision, scale).
func DecimalOf(precision, scale int) Type {
	return Type{Kind: Decimal, Precision: uint8(precision), Scale: uint8(scale)}
}

// ListOf returns element[].
func ListOf(element Type) Type { return Type{Kind: List, Fields: []Field{{Type: element}}} }

// StructOf returns STRUCT(fields...).
func StructOf(fields ...Field) Type { return Type{Kind: Struct, Fields: fields} }

// MapOf returns MAP(key, value).
func MapOf(key, value Type) Type {
	return Type{Kind: Map, Fields: []Field{{Type: StructOf(Field{"key", key}, Field{"value", value})}}}
}

// TypesOf returns the type of each field.
func TypesOf(fields []Field) []Type {
	types := make([]Type, len(fields))
	for i, f := range fields {
		types[i] = f.Type
	}
	return types
}

// NamesOf returns the name of each field.
func NamesOf(fields []Field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	return names
}

// Element returns a LIST's element type, or a MAP's STRUCT(key, value).
func (t Type) Element() Type { return t.Fields[0].Type }

// Layout returns where a vector of this type keeps its values.
func (t Type) Layout() Layout {
	switch t.Kind {
	case Float, Double:
		return Floats
	case HugeInt, Interval:
		return Wides
	case Decimal:
		if t.Precision > MaxNarrowPrecision {
			return Wides
		}
		return Ints
	case Varchar, Blob:
		return Strings
	case List, Map:
		return Spans
	case Struct:
		return Children
	default:
		return Ints
	}
}

// Equal reports whether the types are the same, field names included.
func (t Type) Equal(u Type) bool {
	return t.Kind == u.Kind && t.Precision == u.Precision && t.Scale == u.Scale &&
		slices.EqualFunc(t.Fields, u.Fields, func(a, b Field) bool { return a.Name == b.Name && a.Type.Equal(b.Type) })
}

// String returns the type as SQL.
func (t Type) String() string {
	switch t.Kind {
	case Decimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	case List:
		return t.Element().String() + "[]"
	case Map:
		entry := t.Element().Fields
		return fmt.Sprintf("MAP(%s, %s)", entry[0].Type, entry[1].Type)
	case Struct:
		fields := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = f.Name + " " + f.Type.String()
		}
		return "STRUCT(" + strings.Join(fields, ", ") + ")"
	default:
		return t.Kind.String()
	}
}

package syntax

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/vector"
)

// spellings gives the names of each kind. The first is the one to suggest.
var spellings = [...][]string{
	vector.Boolean:     {"BOOLEAN", "BOOL", "LOGICAL"},
	vector.TinyInt:     {"TINYINT", "INT1"},
	vector.SmallInt:    {"SMALLINT", "INT2", "INT16", "SHORT"},
	vector.Integer:     {"INTEGER", "INT", "INT4", "INT32", "INTEGRAL", "SIGNED"},
	vector.BigInt:      {"BIGINT", "INT8", "INT64", "LONG", "OID"},
	vector.HugeInt:     {"HUGEINT", "INT128"},
	vector.Float:       {"FLOAT", "FLOAT4", "REAL"},
	vector.Double:      {"DOUBLE", "FLOAT8"},
	vector.Decimal:     {"DECIMAL", "DEC", "NUMERIC"},
	vector.Varchar:     {"VARCHAR", "STRING", "TEXT", "CHAR", "CHARACTER", "BPCHAR", "NCHAR", "NVARCHAR"},
	vector.Blob:        {"BLOB", "BYTEA", "BINARY", "VARBINARY", "BYTES"},
	vector.Date:        {"DATE"},
	vector.Time:        {"TIME"},
	vector.Timestamp:   {"TIMESTAMP", "DATETIME", "TIMESTAMP_US"},
	vector.TimestampTZ: {"TIMESTAMPTZ", "TIMESTAMP_LTZ"},
	vector.Interval:    {"INTERVAL"},
	vector.List:        {"ARRAY", "LIST"},
	vector.Struct:      {"STRUCT", "ROW"},
	vector.Map:         {"MAP"},
}

// substitutes says what to use for types that other engines have.
var substitutes = map[string]string{
	"UTINYINT": "SMALLINT", "UINT8": "SMALLINT", "USMALLINT": "INTEGER", "UINT16": "INTEGER",
	"UINTEGER": "BIGINT", "UINT32": "BIGINT", "UBIGINT": "HUGEINT", "UINT64": "HUGEINT",
	"UHUGEINT": "HUGEINT", "UINT128": "HUGEINT", "BIGNUM": "HUGEINT", "VARINT": "HUGEINT",
	"TIMESTAMP_S": "TIMESTAMP", "TIMESTAMP_MS": "TIMESTAMP", "TIMESTAMP_NS": "TIMESTAMP", "TIMETZ": "TIME",
	"UUID": "VARCHAR", "ENUM": "VARCHAR", "BIT": "VARCHAR", "JSON": "VARCHAR or a STRUCT", "VARIANT": "VARCHAR or a STRUCT",
}

// canonicalInLabels are the spellings that DuckDB replaces with the type's own
// name when it makes up a column's name. It keeps others as written.
var canonicalInLabels = wordSet("BOOLEAN SMALLINT INT INTEGER BIGINT FLOAT REAL DECIMAL DEC NUMERIC VARCHAR CHAR CHARACTER TIME TIMESTAMP INTERVAL")

// mostDigits is the largest precision of a time or an interval. It has no effect.
const mostDigits = 9

// kindOf returns the kind that a word in upper case names, or vector.Null.
func kindOf(key string) vector.Kind {
	index := slices.IndexFunc(spellings[:], func(names []string) bool { return slices.Contains(names, key) })
	return vector.Kind(max(index, 0))
}

func (p *parser) typeName(depth int) Type {
	start := p.peek()
	p.checkTypeDepth(depth)
	t := p.baseType(depth)
	for p.at("[") || p.at("ARRAY") {
		depth++
		p.checkTypeDepth(depth)
		if p.advance().key == "[" && !p.accept("]") {
			Unsupported(p.peek().span, "an array of fixed length", "write "+t.Label+"[]")
		}
		t = listOf(t)
	}
	t.Place = p.since(start.span)
	return t
}

func (p *parser) checkTypeDepth(depth int) {
	if depth > MaxTypeDepth {
		Fail(diag.At(p.peek().span, "this type is nested more than %d deep", MaxTypeDepth).WithHint("declare only the fields that are needed"))
	}
}

func listOf(element Type) Type {
	return Type{Type: vector.ListOf(element.Type), Label: element.Label + "[]"}
}

func (p *parser) baseType(depth int) Type {
	name := p.peek()
	kind := kindOf(name.key)
	if kind == vector.Null {
		p.unknownType()
	}
	p.advance()
	if kind.IsNested() {
		return p.nestedType(kind, depth+1)
	}
	words := p.index
	t := Type{Type: p.scalarType(kind, name), Label: name.text}
	if canonicalInLabels[name.key] || p.index > words {
		t.Label = strings.Replace(t.Type.String(), ",", ", ", 1)
	}
	return t
}

func (p *parser) unknownType() {
	t := p.peek()
	if substitute, ok := substitutes[t.key]; ok {
		Unsupported(t.span, "the type "+t.key, "use "+substitute)
	}
	var names []string
	for _, s := range spellings[vector.Boolean:] {
		names = append(names, s[0])
	}
	err := diag.At(t.span, "there is no type %s", diag.Shorten(t.text, longestQuotation))
	if t.kind != word {
		err = p.unexpected("a type")
	}
	if closest := diag.Closest(t.text, slices.Concat(spellings[:]...)); closest != "" && len(t.text) > 3 {
		names = []string{closest}
	}
	Fail(err.Suggest(t.text, names))
}

func (p *parser) scalarType(kind vector.Kind, name token) vector.Type {
	const (
		defaultPrecision, defaultScale = 18, 3
		floatBits, doubleBits          = 24, 53
		mostLength                     = 1<<31 - 1
	)
	switch kind {
	case vector.Decimal:
		if !p.accept("(") {
			return vector.DecimalOf(defaultPrecision, defaultScale)
		}
		precision, scale := p.modifier("precision", 1, vector.MaxPrecision), 0
		if p.accept(",") {
			scale = p.modifier("scale", 0, precision)
		}
		p.expect(")")
		return vector.DecimalOf(precision, scale)
	case vector.Double:
		p.accept("PRECISION")
	case vector.Float:
		if p.optionalModifier("precision", 1, doubleBits) > floatBits {
			kind = vector.Double
		}
	case vector.Varchar, vector.Blob:
		p.accept("VARYING")
		p.optionalModifier("length", 1, mostLength)
	case vector.Time, vector.Timestamp, vector.TimestampTZ:
		p.optionalModifier("precision", 0, mostDigits)
		if p.accept("WITH", "TIME", "ZONE") || p.accept("WITH", "LOCAL", "TIME", "ZONE") {
			if kind == vector.Time {
				Unsupported(p.since(name.span).Span, "the type TIME WITH TIME ZONE", "use TIME")
			}
			return vector.Of(vector.TimestampTZ)
		}
		p.accept("WITHOUT", "TIME", "ZONE")
	default:
	}
	return vector.Of(kind)
}

// optionalModifier consumes (n), and returns 0 if it is not there.
func (p *parser) optionalModifier(what string, least, most int) int {
	if !p.accept("(") {
		return 0
	}
	n := p.modifier(what, least, most)
	p.expect(")")
	return n
}

func (p *parser) modifier(what string, least, most int) int {
	t := p.advance()
	n, err := strconv.Atoi(t.text)
	if t.kind != numberLiteral || err != nil || n < least || n > most {
		Fail(diag.At(t.span, "this %s is not possible", what).WithHint("give a whole number from %d to %d", least, most))
	}
	return n
}

// nestedType consumes DuckDB's (...) or Flink's <...>.
func (p *parser) nestedType(kind vector.Kind, depth int) Type {
	closer := ">"
	if p.accept("(") {
		closer = ")"
	} else if !p.accept("<") {
		Fail(p.unexpected("what the type holds").WithHint("write it as in VARCHAR[], STRUCT(a INTEGER) or MAP(VARCHAR, INTEGER)"))
	}
	member := func() Type {
		t := p.typeName(depth)
		p.splitAngles()
		return t
	}
	switch kind {
	case vector.List:
		element := member()
		p.expect(closer)
		return listOf(element)
	case vector.Map:
		key := member()
		p.expect(",")
		value := member()
		p.expect(closer)
		return Type{Type: vector.MapOf(key.Type, value.Type), Label: fmt.Sprintf("MAP(%s, %s)", key.Label, value.Label)}
	default:
		var fields []vector.Field
		var labels []string
		names := nameSet{}
		p.list(closer, func() {
			name := p.label("a field name")
			names.add("field", name.Name, name.Span)
			t := member()
			fields, labels = append(fields, vector.Field{Name: name.Name, Type: t.Type}), append(labels, quote(name.Name)+" "+t.Label)
		})
		return Type{Type: vector.StructOf(fields...), Label: "STRUCT(" + strings.Join(labels, ", ") + ")"}
	}
}

// splitAngles reads >> as the ends of two types. The first takes the place of
// the token just consumed.
func (p *parser) splitAngles() {
	if t := p.peek(); t.key == ">>" {
		t.key, t.text = ">", ">"
		p.index--
		p.tokens[p.index], p.tokens[p.index+1] = t, t
	}
}

package json

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

// NewOutput returns a writer of JSON Lines whose keys are the columns' names.
func NewOutput(columns []vector.Field) format.Output { return output{membersOf(columns)} }

type output struct{ columns []member }

// A member is what is known beforehand about writing a column, or a part of one.
type member struct {
	lead     string // the key and colon, after a comma unless it is the first
	children []member
}

func membersOf(fields []vector.Field) []member {
	members := make([]member, len(fields))
	for i, f := range fields {
		lead := string(appendString(nil, f.Name)) + ":"
		if i > 0 {
			lead = "," + lead
		}
		members[i] = member{lead, membersOf(f.Type.Fields)}
	}
	return members
}

func (output) Extension() string { return ".jsonl" }

func (output) AppendHeader(dst []byte) []byte { return dst }

func (o output) AppendRows(dst []byte, columns []*vector.Vector, from, to int) []byte {
	for row := from; row < to; row++ {
		dst = append(appendObject(dst, o.columns, columns, row), '\n')
	}
	return dst
}

func appendObject(dst []byte, members []member, values []*vector.Vector, row int) []byte {
	dst = append(dst, '{')
	for i := range members {
		m := &members[i]
		dst = m.appendValue(append(dst, m.lead...), values[i], row)
	}
	return append(dst, '}')
}

func (m *member) appendValue(dst []byte, v *vector.Vector, row int) []byte {
	if v.IsNull(row) {
		return append(dst, "null"...)
	}
	switch v.Type.Kind {
	case vector.Varchar:
		return appendString(dst, v.Strings[row])
	case vector.TinyInt, vector.SmallInt, vector.Integer, vector.BigInt:
		return text.AppendInteger(dst, v.Ints[row])
	case vector.Boolean, vector.HugeInt:
		return text.Append(dst, v, row)
	case vector.Float, vector.Double:
		return appendDouble(dst, v.Floats[row])
	case vector.Decimal:
		return appendDecimal(dst, v, row)
	case vector.Date, vector.Time, vector.Timestamp, vector.TimestampTZ, vector.Interval:
		return append(text.Append(append(dst, '"'), v, row), '"')
	case vector.Struct:
		return appendObject(dst, m.children, v.Children, row)
	case vector.List, vector.Map:
		return m.appendElements(dst, v, row)
	default:
		return appendQuoted(dst, v, row)
	}
}

// appendElements appends a LIST as an array, or a MAP as an object.
func (m *member) appendElements(dst []byte, v *vector.Vector, row int) []byte {
	span, element, values, brackets := v.Spans[row], &m.children[0], v.Children[0], "[]"
	var keys *vector.Vector
	if v.Type.Kind == vector.Map {
		element, keys, values, brackets = &element.children[1], values.Children[0], values.Children[1], "{}"
	}
	dst = append(dst, brackets[0])
	for i := int(span.Start); i < int(span.End); i++ {
		if i > int(span.Start) {
			dst = append(dst, ',')
		}
		if keys != nil {
			dst = append(appendQuoted(dst, keys, i), ':')
		}
		dst = element.appendValue(dst, values, i)
	}
	return append(dst, brackets[1])
}

// appendQuoted appends a value's text as a JSON string. The text is put at the
// end of dst for the time being, to spare an allocation.
func appendQuoted(dst []byte, v *vector.Vector, row int) []byte {
	start := len(dst)
	dst = text.Append(dst, v, row)
	end := len(dst)
	dst = appendString(dst, vector.View(dst[start:end]))
	return append(dst[:start], dst[end:]...)
}

// appendDecimal appends every digit, and the zero that a DECIMAL(2,2)'s text
// lacks before its point.
func appendDecimal(dst []byte, v *vector.Vector, row int) []byte {
	first := len(dst)
	if dst = text.Append(dst, v, row); dst[first] == '-' {
		first++
	}
	if dst[first] == '.' {
		return slices.Insert(dst, first, '0')
	}
	return dst
}

// appendDouble appends the shortest digits that read back as x, with a point or
// an exponent, or a string for what JSON has no number for.
func appendDouble(dst []byte, x float64) []byte {
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return append(dst, `"NaN"`...)
	case math.IsInf(x, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(x, -1):
		return append(dst, `"-Infinity"`...)
	case size == 0 || 1e-6 <= size && size < 1e21:
		dst = strconv.AppendFloat(dst, x, 'f', -1, 64)
		if x == math.Trunc(x) {
			dst = append(dst, ".0"...)
		}
		return dst
	}
	// The exponent has no plus sign and no leading zero.
	dst = strconv.AppendFloat(dst, x, 'e', -1, 64)
	sign := bytes.LastIndexByte(dst, 'e') + 1
	if dst[sign] == '+' {
		return slices.Delete(dst, sign, sign+1)
	}
	if dst[sign+1] == '0' {
		return slices.Delete(dst, sign+1, sign+2)
	}
	return dst
}

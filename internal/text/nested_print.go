package text

import (
	"strings"

	"github.com/reprise/reprise/vector"
)

const null = "NULL"

// brackets returns what encloses a LIST or a MAP.
func brackets(kind vector.Kind) string {
	if kind == vector.Map {
		return "{}"
	}
	return "[]"
}

// appendSequence appends a LIST as [a, b], or a MAP as {a=1, b=2}.
func appendSequence(dst []byte, v *vector.Vector, row int) []byte {
	ends, elements, span := brackets(v.Type.Kind), v.Children[0], v.Spans[row]
	dst = append(dst, ends[0])
	for i := int(span.Start); i < int(span.End); i++ {
		if i > int(span.Start) {
			dst = append(dst, ", "...)
		}
		if v.Type.Kind == vector.Map {
			dst = append(appendElement(dst, elements.Children[0], i), '=')
			dst = appendElement(dst, elements.Children[1], i)
		} else {
			dst = appendElement(dst, elements, i)
		}
	}
	return append(dst, ends[1])
}

// appendStruct appends a STRUCT as {'a': 1, 'b': 2}.
func appendStruct(dst []byte, v *vector.Vector, row int) []byte {
	dst = append(dst, '{')
	for i, field := range v.Type.Fields {
		if i > 0 {
			dst = append(dst, ", "...)
		}
		dst = append(appendQuoted(dst, field.Name), ": "...)
		dst = appendElement(dst, v.Children[i], row)
	}
	return append(dst, '}')
}

// appendElement appends a part of a nested value, quoted if it would not read
// back otherwise.
func appendElement(dst []byte, v *vector.Vector, row int) []byte {
	if v.IsNull(row) {
		return append(dst, null...)
	}
	start := len(dst)
	dst = Append(dst, v, row)
	if v.Type.Kind.IsNested() {
		return dst
	}
	s := vector.View(dst[start:])
	if s == "" || len(trim(s)) < len(s) || isWord(s, null) || strings.ContainsAny(s, `"'\()[]{},:=`) {
		// Build the quoted form past the value, then move it down.
		dst = appendQuoted(dst, s)
		return append(dst[:start], dst[start+len(s):]...)
	}
	return dst
}

func appendQuoted(dst []byte, s string) []byte {
	dst = append(dst, '\'')
	for i := range len(s) {
		if s[i] == '\'' || s[i] == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, s[i])
	}
	return append(dst, '\'')
}

package text

import (
	"slices"
	"strings"

	"github.com/reprise/reprise/vector"
)

// parseSequence parses a LIST or a MAP, and leaves no elements behind if it fails.
func parseSequence(v *vector.Vector, row int, s string) bool {
	elements := v.Children[0]
	start := elements.Len()
	ends := brackets(v.Type.Kind)
	s, ok := inside(s, ends)
	for more := s != ""; ok && more; {
		var item string
		if item, s, more, ok = cutItem(s, ',', ends[1]); !ok {
			break
		}
		if v.Type.Kind == vector.Map {
			ok = parseEntry(elements, elements.Grow(), item)
		} else {
			ok = parseElement(elements, elements.Grow(), item)
		}
	}
	if ok = ok && (v.Type.Kind != vector.Map || distinct(elements.Children[0], start)); !ok {
		elements.Resize(start)
	}
	v.Spans[row] = vector.Span{Start: int32(start), End: int32(elements.Len())}
	return ok
}

func parseEntry(entries *vector.Vector, row int, s string) bool {
	key, value, found, _ := cutItem(s, '=', '}')
	return found && !isWord(key, null) &&
		parseElement(entries.Children[0], row, key) && parseElement(entries.Children[1], row, trim(value))
}

// distinct reports whether no two keys from start on are equal.
func distinct(keys *vector.Vector, start int) bool {
	if keys.Type.Kind == vector.Null {
		return true
	}
	rows := make([]int, 0, 16)
	for row := start; row < keys.Len(); row++ {
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(i, j int) int { return vector.Compare(keys, i, keys, j) })
	return len(slices.CompactFunc(rows, func(i, j int) bool { return vector.Compare(keys, i, keys, j) == 0 })) == len(rows)
}

// parseStruct parses {a: 1, b: 2} or (1, 2). A field that is left out is NULL.
func parseStruct(v *vector.Vector, row int, s string) bool {
	ends, named := "()", strings.HasPrefix(trimLeft(s), "{")
	if named {
		ends = "{}"
	}
	body, ok := inside(s, ends)
	given := make([]bool, len(v.Children))
	for position, more := 0, body != ""; ok && more; position++ {
		var item string
		item, body, more, ok = cutItem(body, ',', ends[1])
		field := position
		if named {
			field, item = cutFieldName(v, item)
		}
		if !ok || field < 0 || field >= len(given) || given[field] {
			return false
		}
		given[field] = true
		ok = parseElement(v.Children[field], row, item)
	}
	for field, child := range v.Children {
		if !given[field] {
			child.SetNull(row)
		}
	}
	return ok
}

// cutFieldName splits "name: value". The field is -1 if v has none of that name.
func cutFieldName(v *vector.Vector, item string) (field int, value string) {
	name, value, found, _ := cutItem(item, ':', '}')
	name = unquote(name, &v.Arena)
	return slices.IndexFunc(v.Type.Fields, func(f vector.Field) bool { return found && f.Name == name }), trim(value)
}

func parseElement(v *vector.Vector, row int, item string) bool {
	if isWord(item, null) {
		v.SetNull(row)
		return true
	}
	return Parse(v, row, unquote(item, &v.Arena))
}

// inside returns what a pair of brackets encloses, without the spaces around it.
func inside(s, ends string) (string, bool) {
	if s = trim(s); len(s) < 2 || s[0] != ends[0] || s[len(s)-1] != ends[1] {
		return "", false
	}
	return trim(s[1 : len(s)-1]), true
}

// cutItem splits s at the first separator outside quotes and brackets, and trims
// the item. It fails if a quote or a bracket is never closed, or if the closer
// of the whole value comes early.
func cutItem(s string, separator, closer byte) (item, rest string, found, ok bool) {
	for i := 0; i < len(s); {
		if s[i] == separator {
			return trim(s[:i]), s[i+1:], true, true
		}
		length := tokenLength(s[i:])
		if length == 0 || s[i] == closer {
			return "", "", false, false
		}
		i += length
	}
	return trim(s), "", false, true
}

func isQuote(c byte) bool { return c == '\'' || c == '"' }

func isEscapedQuote(s string) bool { return len(s) > 1 && s[0] == '\\' && isQuote(s[1]) }

// tokenLength returns the length of the quoted text, bracketed text, escaped
// quote or single byte that starts s, or 0 if it is never closed.
func tokenLength(s string) int {
	closers := make([]byte, 0, 32)
	for i := 0; i < len(s); i++ {
		c, depth := s[i], len(closers)
		quoted := depth > 0 && isQuote(closers[depth-1])
		switch opener := strings.IndexByte(`[{('"`, c); {
		case quoted && c == '\\' || isEscapedQuote(s[i:]):
			i++
		case depth > 0 && c == closers[depth-1]:
			closers = closers[:depth-1]
		case !quoted && opener >= 0:
			closers = append(closers, `]})'"`[opener])
		}
		if len(closers) == 0 {
			return i + 1
		}
	}
	return 0
}

// unquote removes an item's quotes and escapes, except within its brackets.
func unquote(item string, arena *vector.Arena) string {
	if !strings.ContainsAny(item, `'"`) {
		return item
	}
	plain := arena.Reserve(len(item))
	for item != "" {
		token := item[:max(1, tokenLength(item))]
		item = item[len(token):]
		switch {
		case isQuote(token[0]):
			for i := 1; i < len(token)-1; i++ {
				if token[i] == '\\' {
					i++
				}
				plain = append(plain, token[i])
			}
		case isEscapedQuote(token):
			plain = append(plain, token[1])
		default:
			plain = append(plain, token...)
		}
	}
	return arena.Commit(plain)
}

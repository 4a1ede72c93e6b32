package function

import (
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/reprise/reprise/internal/text"
)

// Once package json has found a document valid, these functions walk its text
// in place. A value is passed as its own text, with no space around it.

const jsonSpace = " \t\r\n"

// validJSON also refuses half of a surrogate pair, which stands for no character.
func (f *Frame) validJSON(s string) bool {
	if f.bytes = append(f.bytes[:0], s...); !json.Valid(f.bytes) {
		return false
	}
	for {
		_, rest, found := strings.Cut(s, `\`)
		if !found {
			return true
		}
		if s = rest[1:]; rest[0] == 'u' && utf16.IsSurrogate(codeUnit(s)) {
			if !strings.HasPrefix(s[4:], `\u`) || utf16.DecodeRune(codeUnit(s), codeUnit(s[6:])) <= 0xFFFF {
				return false
			}
			s = s[10:]
		}
	}
}

func codeUnit(digits string) rune {
	unit, _ := strconv.ParseUint(digits[:4], 16, 16)
	return rune(unit)
}

// cutToken returns the first string, scalar or bracket in s, having skipped spaces, commas and colons.
func cutToken(s string) (token, rest string) {
	for s[0] <= ' ' || s[0] == ',' || s[0] == ':' {
		s = s[1:]
	}
	end := 1
	switch s[0] {
	case '{', '}', '[', ']':
	case '"':
		for ; s[end] != '"'; end++ {
			end += int(Flag(s[end] == '\\'))
		}
		end++
	default:
		for end < len(s) && s[end] > ' ' && s[end] != ',' && s[end] != ']' && s[end] != '}' {
			end++
		}
	}
	return s[:end], s[end:]
}

// nesting is by how much a token changes the depth.
func nesting(token string) int {
	return int(Flag(token[0] == '{' || token[0] == '[') - Flag(token[0] == '}' || token[0] == ']'))
}

// cutValue returns the first value in s, which is empty at a closing bracket.
func cutValue(s string) (value, rest string) {
	token, rest := cutToken(s)
	start, depth := len(s)-len(rest)-len(token), nesting(token)
	if depth < 0 {
		return "", rest
	}
	for ; depth > 0; depth += nesting(token) {
		token, rest = cutToken(rest)
	}
	return s[start : len(s)-len(rest)], rest
}

// A jsonValue is the text of a valid value, or empty for one that is absent.
type jsonValue string

// members yields an object's quoted keys and its values, or an array's values with empty keys.
func (v jsonValue) members(yield func(key, value jsonValue) bool) {
	for rest := string(v[1:]); ; {
		var key, value string
		if value, rest = cutValue(rest); value != "" && v[0] == '{' {
			key = value
			value, rest = cutValue(rest)
		}
		if value == "" || !yield(jsonValue(key), jsonValue(value)) {
			return
		}
	}
}

// length is 0 for anything but an array.
func (v jsonValue) length() (count int64) {
	if v[0] == '[' {
		for range v.members {
			count++
		}
	}
	return count
}

// element counts from 0, or from -1 at the end.
func (v jsonValue) element(index int64) jsonValue {
	if v == "" || v[0] != '[' {
		return ""
	}
	if index < 0 {
		index += v.length()
	}
	for _, value := range v.members {
		if index--; index == -1 {
			return value
		}
	}
	return ""
}

// field returns the first value with a key.
func (v jsonValue) field(name string) jsonValue {
	if v == "" || v[0] != '{' {
		return ""
	}
	for key, value := range v.members {
		if key.unquoted() == name {
			return value
		}
	}
	return ""
}

// unquoted returns what a string stands for.
func (v jsonValue) unquoted() string {
	if !strings.Contains(string(v), `\`) {
		return string(v[1 : len(v)-1])
	}
	var s string
	_ = json.Unmarshal([]byte(v), &s) // it is a valid string
	return s
}

// isInteger reports whether a number has neither a fraction nor an exponent.
func (v jsonValue) isInteger() bool { return !strings.ContainsAny(string(v), ".eE") }

// appendCompact writes v without spaces, and with its strings and numbers spelled as DuckDB spells them.
func (v jsonValue) appendCompact(dst []byte) []byte {
	for rest := string(v); rest != ""; {
		if c := rest[0]; c <= ' ' || c == ',' || c == ':' {
			if rest = rest[1:]; c > ' ' {
				dst = append(dst, c)
			}
			continue
		}
		var token string
		token, rest = cutToken(rest)
		dst = jsonValue(token).appendToken(dst)
	}
	return dst
}

func (v jsonValue) appendToken(dst []byte) []byte {
	switch {
	case v[0] == '"':
		return text.AppendJSONString(dst, v.unquoted())
	case v == "-0":
		return append(dst, '0')
	case v[0] <= '9' && !v.isInteger():
		if x, err := strconv.ParseFloat(string(v), 64); err == nil {
			return text.AppendJSONDouble(dst, x)
		}
	}
	return append(dst, v...)
}

func (v jsonValue) typeName() string {
	if kind := strings.IndexByte(`{["tfn`, v[0]); kind >= 0 {
		return [...]string{"OBJECT", "ARRAY", "VARCHAR", "BOOLEAN", "BOOLEAN", "NULL"}[kind]
	}
	if v.isInteger() {
		if v[0] == '-' {
			if _, err := strconv.ParseInt(string(v), 10, 64); err == nil {
				return "BIGINT"
			}
		} else if _, err := strconv.ParseUint(string(v), 10, 64); err == nil {
			return "UBIGINT"
		}
	}
	return "DOUBLE"
}

package json

import (
	"encoding/binary"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/reprise/reprise/vector"
)

// What the letter after a backslash stands for, and the reverse; 0 if nothing.
var (
	unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}
	escaped   = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}
)

// contents returns what a well-formed quoted string stands for, and whether that
// is valid Unicode. It copies, into the arena, only a string with escapes.
func contents(arena *vector.Arena, quoted string) (string, bool) {
	s := quoted[1 : len(quoted)-1]
	if strings.IndexByte(s, '\\') < 0 {
		return s, utf8.ValidString(s)
	}
	plain, ok := appendUnescaped(arena.Reserve(len(s)), s)
	return arena.Commit(plain), ok
}

// appendUnescaped appends what stands between the quotes of a well-formed
// string, and reports whether it is valid Unicode.
func appendUnescaped(dst []byte, s string) ([]byte, bool) {
	valid := utf8.ValidString(s)
	for {
		at := strings.IndexByte(s, '\\')
		if at < 0 {
			return append(dst, s...), valid
		}
		dst, s = append(dst, s[:at]...), s[at:]
		if s[1] != 'u' {
			dst, s = append(dst, unescaped[s[1]]), s[2:]
			continue
		}
		r := codeUnit(s)
		if s = s[6:]; utf16.IsSurrogate(r) {
			if !strings.HasPrefix(s, `\u`) {
				return dst, false
			}
			if r, s = utf16.DecodeRune(r, codeUnit(s)), s[6:]; r == utf8.RuneError {
				return dst, false
			}
		}
		dst = utf8.AppendRune(dst, r)
	}
}

// codeUnit reads the \uXXXX that starts s.
func codeUnit(s string) rune {
	return rune(hexValues[s[2]])<<12 | rune(hexValues[s[3]])<<8 | rune(hexValues[s[4]])<<4 | rune(hexValues[s[5]])
}

// hexValues holds the value of each hexadecimal digit, and -1 for other bytes.
var hexValues = func() (values [256]int8) {
	for c := range values {
		values[c] = int8(strings.IndexRune("0123456789abcdef", unicode.ToLower(rune(c))))
	}
	return values
}()

// appendString appends s in quotes, escaping only what JSON requires.
func appendString(dst []byte, s string) []byte {
	const hexDigits = "0123456789ABCDEF"
	dst = append(dst, '"')
	for {
		n := plainLength(s)
		if dst = append(dst, s[:n]...); n == len(s) {
			return append(dst, '"')
		}
		if c := s[n]; escaped[c] != 0 {
			dst = append(dst, '\\', escaped[c])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&15])
		}
		s = s[n+1:]
	}
}

// plainLength returns how many bytes at the start of s need no escape.
func plainLength(s string) int {
	n := 0
	if last := len(s) - 8; last >= 0 {
		// The last word overlaps the one before it.
		for ; stopBits(binary.LittleEndian.Uint64([]byte(s[n:n+8]))) == 0; n = min(n+8, last) {
			if n == last {
				return len(s)
			}
		}
	}
	for n < len(s) && s[n] >= ' ' && escaped[s[n]] == 0 {
		n++
	}
	return n
}

package json

import (
	"encoding/binary"
	"math/bits"
	"slices"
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

// contents returns what a well-formed quoted string of the chunk stands for, and
// whether that is valid Unicode. It copies, into the arena, only a string with escapes.
func contents(arena *vector.Arena, quoted string) (string, bool) {
	s := quoted[1 : len(quoted)-1]
	if strings.IndexByte(s, '\\') < 0 {
		return s, utf8.ValidString(s)
	}
	plain, ok := appendUnescaped(arena.Reserve(len(s)+8), s)
	return arena.Commit(plain), ok
}

// appendUnescaped appends what stands between the quotes of a well-formed string
// of the chunk, and reports whether it is valid Unicode. It copies whole words, so
// it needs room for 8 bytes more than s.
func appendUnescaped(dst []byte, s string) ([]byte, bool) {
	if s == "" {
		return dst, true
	}
	from, n := bufferAt(s), len(dst)
	dst = slices.Grow(dst, len(s)+8)[:n+len(s)+8]
	var seen uint64 // every byte of s, and perhaps a few after it
	for pos := 0; ; {
		word := from.word(pos)
		binary.LittleEndian.PutUint64(dst[n:], word)
		seen |= word
		stops := stopBits(word)
		if stops == 0 {
			pos, n = pos+8, n+8
			continue
		}
		plain := bits.TrailingZeros64(stops) >> 3
		if pos, n = pos+plain, n+plain; pos == len(s) {
			return dst[:n], seen&highs == 0 || utf8.ValidString(s)
		}
		if letter := from.at(pos + 1); letter != 'u' {
			dst[n], pos, n = unescaped[letter], pos+2, n+1
			continue
		}
		r := from.codeUnit(pos)
		if pos += 6; utf16.IsSurrogate(r) {
			if !strings.HasPrefix(s[pos:], `\u`) {
				return dst[:n], false
			}
			if r, pos = utf16.DecodeRune(r, from.codeUnit(pos)), pos+6; r == utf8.RuneError {
				return dst[:n], false
			}
		}
		n += utf8.EncodeRune(dst[n:], r)
	}
}

// codeUnit reads the \uXXXX at pos.
func (b buffer) codeUnit(pos int) rune {
	return rune(hexValues[b.at(pos+2)])<<12 | rune(hexValues[b.at(pos+3)])<<8 |
		rune(hexValues[b.at(pos+4)])<<4 | rune(hexValues[b.at(pos+5)])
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

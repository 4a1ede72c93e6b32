package json

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

// unescaped holds what the letter after a backslash stands for, or 0.
var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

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
		stops := text.JSONStops(word)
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

package text

import (
	"unicode/utf8"

	"github.com/reprise/reprise/vector"
)

// parseBlob decodes ASCII in which \xFF stands for any byte.
func parseBlob(s string, arena *vector.Arena) (string, bool) {
	blob := arena.Reserve(len(s))
	for s != "" {
		switch c := s[0]; {
		case c != '\\' && c < utf8.RuneSelf:
			blob, s = append(blob, c), s[1:]
		case c == '\\' && len(s) >= 4 && s[1] == 'x' && digitValue(s[2]) < 16 && digitValue(s[3]) < 16:
			blob, s = append(blob, byte(digitValue(s[2])<<4|digitValue(s[3]))), s[4:]
		default:
			return "", false
		}
	}
	return arena.Commit(blob), true
}

func appendBlob(dst []byte, blob string) []byte {
	const hex = "0123456789ABCDEF"
	for i := range len(blob) {
		if c := blob[i]; c >= ' ' && c <= '~' && c != '\\' && c != '\'' && c != '"' {
			dst = append(dst, c)
		} else {
			dst = append(dst, '\\', 'x', hex[c>>4], hex[c&15])
		}
	}
	return dst
}

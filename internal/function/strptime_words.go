package function

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/reprise/reprise/vector"
)

func isSpace(c byte) bool { return c == ' ' || c-'\t' <= '\r'-'\t' }

func skipSpaces(s string) string {
	for s != "" && isSpace(s[0]) {
		s = s[1:]
	}
	return s
}

// skipLiteral lets any run of white space stand for any other.
func skipLiteral(s, literal string) (string, bool) {
	for literal != "" {
		switch {
		case s != "" && isSpace(s[0]) && isSpace(literal[0]):
			s, literal = skipSpaces(s), skipSpaces(literal)
		case s != "" && s[0] == literal[0]:
			s, literal = s[1:], literal[1:]
		default:
			return s, false
		}
	}
	return s, true
}

func leadingDigits(s string, most int) (n int64, count int) {
	for most = min(most, len(s)); count < most && s[count]-'0' <= 9; count++ {
		n = n*10 + int64(s[count]-'0')
	}
	return n, count
}

// readWord reads a specifier that is not a number, or the end of the text.
func (t *timeFields) readWord(s string, specifier byte) (rest string, ok bool) {
	switch specifier {
	case 'b', 'B':
		t.month = abbreviationIndex(s, "janfebmaraprmayjunjulaugsepoctnovdec") + 1
		if t.month == 0 {
			return s, false
		}
		return skipName(s, time.Month(t.month).String(), specifier == 'B')
	case 'a', 'A':
		day := abbreviationIndex(s, "sunmontuewedthufrisat")
		if day < 0 {
			return s, false
		}
		return skipName(s, time.Weekday(day).String(), specifier == 'A')
	case 'p':
		if len(s) < 2 || s[1]|lowerCase != 'm' {
			return s, false
		}
		t.half = int64(strings.IndexByte("ap", s[0]|lowerCase)) + 1
		return s[2:], t.half != 0
	case 'z':
		return t.readOffset(s)
	case 'Z':
		s = skipSpaces(s)
		rest = strings.TrimLeftFunc(s, isZoneLetter)
		t.zone = s[:len(s)-len(rest)]
		return rest, t.zone != ""
	default:
		return "", skipSpaces(s) == ""
	}
}

// lowerCase is the bit that makes an ASCII letter small.
const lowerCase = 0x20

// abbreviationIndex finds the first three letters of s among those in table, or returns -1.
func abbreviationIndex(s, table string) int64 {
	if len(s) < 3 {
		return -1
	}
	a, b, c := s[0]|lowerCase, s[1]|lowerCase, s[2]|lowerCase
	for i := 0; i+2 < len(table); i += 3 {
		if table[i+2] == c && table[i+1] == b && table[i] == a {
			return int64(i / 3)
		}
	}
	return -1
}

// skipName passes a name whose first three letters are known to match.
func skipName(s, name string, whole bool) (string, bool) {
	if !whole {
		return s[3:], true
	}
	if len(s) < len(name) {
		return s, false
	}
	return s[len(name):], strings.EqualFold(s[:len(name)], name)
}

func isZoneLetter(r rune) bool {
	return r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_/+-", r))
}

// readOffset reads +HH, +HHMM, +HH:MM or +HH:MM:SS.
func (t *timeFields) readOffset(s string) (string, bool) {
	if s == "" || s[0] != '+' && s[0] != '-' {
		return s, false
	}
	sign := 1 - 2*Flag(s[0] == '-')
	hours, count := leadingDigits(s[1:], 2)
	if count != 2 {
		return s, false
	}
	s, t.offset = s[3:], sign*hours*vector.Hour
	rest, colon := strings.CutPrefix(s, ":")
	minutes, count := leadingDigits(rest, 2)
	if count != 2 {
		return s, true
	}
	s, t.offset = rest[2:], t.offset+sign*minutes*vector.Minute
	if rest, again := strings.CutPrefix(s, ":"); colon && again {
		if seconds, count := leadingDigits(rest, 2); count == 2 {
			s, t.offset = rest[2:], t.offset+sign*seconds*vector.Second
		}
	}
	return s, true
}

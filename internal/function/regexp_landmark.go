package function

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

// A landmark is text that every match of a pattern holds. Finding it is many times faster than matching,
// and the regexp package looks only for one that the pattern starts with.
type landmark struct {
	text string
	// lead is how many bytes of a match can come before it, or unbounded.
	lead int
}

// unbounded also stands for a lead that tests what is around it, which must then not be cut off.
const unbounded = 1 << 30

// landmarkOf returns the longest, which is empty if there is none.
func landmarkOf(pattern *regexp.Regexp) (best landmark) {
	parsed, err := syntax.Parse(pattern.String(), syntax.Perl)
	if err != nil {
		return best
	}
	lead := 0
	var visit func(*syntax.Regexp)
	visit = func(part *syntax.Regexp) {
		if part.Op == syntax.OpConcat || part.Op == syntax.OpCapture {
			for _, inner := range part.Sub {
				visit(inner)
			}
			return
		}
		if text := string(part.Rune); part.Op == syntax.OpLiteral && part.Flags&syntax.FoldCase == 0 && len(text) > len(best.text) && !strings.ContainsRune(text, utf8.RuneError) {
			best = landmark{text, lead}
		}
		lead = min(lead+widest(part), unbounded)
	}
	visit(parsed)
	return best
}

// widest returns how many bytes a part of a pattern can match.
func widest(part *syntax.Regexp) int {
	switch part.Op {
	case syntax.OpLiteral:
		return len(part.Rune) * utf8.UTFMax
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return utf8.UTFMax
	default:
		return unbounded
	}
}

// narrow returns an end of s that has the same first match, or false if there can be none.
func (l landmark) narrow(s string) (string, bool) {
	at := strings.Index(s, l.text)
	from := max(at-l.lead, 0)
	for from > 0 && !utf8.RuneStart(s[from]) {
		from--
	}
	return s[from:], at >= 0
}

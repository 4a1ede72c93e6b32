package function

import (
	"strings"
	"unicode/utf8"

	"github.com/reprise/reprise/vector"
)

func likeFunctions() []Function {
	overloads := func(anyCase bool) []overload {
		return []overload{
			takes(varchar, varchar).gives(boolean, planLike(anyCase)),
			takes(varchar, varchar, varchar).gives(boolean, planLike(anyCase)),
		}
	}
	return []Function{
		define("like", "Whether text fits a pattern, in which `%` is any text and `_` is one character. "+
			"There is no escape character unless one is given.", overloads(false)...),
		define("ilike", "LIKE in any letter case.", overloads(true)...),
	}
}

// A compiled pattern writes its wildcards as bytes that UTF-8 never uses.
const (
	anyText      = "\xff"
	anyCharacter = "\xfe"
)

func planLike(anyCase bool) planned {
	return func(b *Binding, args []Argument) error {
		escape := ""
		if len(args) == 3 {
			constant, err := b.requireConstant(args, 2, "escape character")
			if err != nil {
				return err
			}
			if escape = constant.Strings[0]; len(escape) > 1 {
				return invalid("the escape of LIKE must be one ASCII character").WithHint(`try ESCAPE '\'`)
			}
		}
		return specialised(1, func(pattern string) (kernel, error) { return compileLike(pattern, escape, anyCase) })(b, args)
	}
}

func compileLike(pattern, escape string, anyCase bool) (kernel, error) {
	var compiled []byte
	escaped := false
	for _, r := range pattern {
		switch {
		case !escaped && string(r) == escape:
			escaped = true
			continue
		case !escaped && r == '%':
			compiled = append(compiled, anyText...)
		case !escaped && r == '_':
			compiled = append(compiled, anyCharacter...)
		case anyCase:
			compiled = appendLower(compiled, string(r))
		default:
			compiled = utf8.AppendRune(compiled, r)
		}
		escaped = false
	}
	if escaped {
		return kernel{}, invalid("the pattern ends with its escape character").WithHint("write %s twice to match it", escape)
	}
	return newMatcher(string(compiled)).kernel(anyCase), nil
}

// A matcher is a pattern as a prefix, a suffix and the pieces between, in order.
// A pattern that has no % or has a _ is left whole.
type matcher struct {
	whole, prefix, suffix string
	pieces                []string
	exact, general        bool
}

func newMatcher(pattern string) *matcher {
	pieces := strings.Split(pattern, anyText)
	if general := strings.Contains(pattern, anyCharacter); general || len(pieces) == 1 {
		return &matcher{whole: pattern, exact: !general, general: general}
	}
	return &matcher{prefix: pieces[0], suffix: pieces[len(pieces)-1], pieces: pieces[1 : len(pieces)-1]}
}

func (m *matcher) kernel(anyCase bool) kernel {
	return kernel{run: func(f *Frame) {
		texts, out := f.args[0].Strings, f.out.Ints
		for row := range f.needed {
			s := texts[row]
			if anyCase {
				f.bytes = appendLower(f.bytes[:0], s)
				s = vector.View(f.bytes)
			}
			out[row] = Flag(m.matches(s))
		}
	}}
}

func (m *matcher) matches(s string) bool {
	switch {
	case m.exact:
		return s == m.whole
	case m.general:
		return matchWildcards(s, m.whole)
	}
	s, ok := strings.CutPrefix(s, m.prefix)
	for i := 0; ok && i < len(m.pieces); i++ {
		_, s, ok = strings.Cut(s, m.pieces[i])
	}
	return ok && strings.HasSuffix(s, m.suffix)
}

// matchWildcards backtracks only to the last %, which is enough, so its time is
// at most the product of the lengths.
func matchWildcards(s, pattern string) bool {
	var retryText, retryPattern string
	for canRetry := false; s != ""; {
		switch {
		case strings.HasPrefix(pattern, anyText):
			pattern = pattern[1:]
			retryText, retryPattern, canRetry = s, pattern, true
		case strings.HasPrefix(pattern, anyCharacter):
			s, pattern = s[characterOffset(s, 1):], pattern[1:]
		case pattern != "" && pattern[0] == s[0]:
			s, pattern = s[1:], pattern[1:]
		case canRetry:
			retryText = retryText[characterOffset(retryText, 1):]
			s, pattern = retryText, retryPattern
		default:
			return false
		}
	}
	return strings.Count(pattern, anyText) == len(pattern)
}

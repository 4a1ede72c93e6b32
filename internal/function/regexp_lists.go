package function

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/reprise/reprise/vector"
)

func regexpListFunctions() []Function {
	all, split := listOf(varchar, planned(planExtractAll)), listOf(varchar, planned(planRegexpSplit))
	return []Function{
		define("regexp_extract_all", "Every match, or a group of each, which is NULL where it took no part.",
			takes(varchar, varchar).gives(list, all), takes(varchar, varchar, integer).gives(list, all),
			takes(varchar, varchar, integer, varchar).gives(list, all)),
		define("regexp_split_to_array, string_split_regex, str_split_regex", "The parts between matches.",
			takes(varchar, varchar).gives(list, split), takes(varchar, varchar, varchar).gives(list, split)),
		define("regexp_escape", "A pattern that matches just this text.", takes(varchar).gives(varchar, mapText(appendEscaped))),
	}
}

func appendString(v *vector.Vector, s string) {
	last := v.Grow()
	v.Strings[last] = s
}

func planExtractAll(b *Binding, args []Argument) error {
	o, err := b.regexpOptions(args, 3)
	if err != nil {
		return err
	}
	return o.plan(b, args, func(pattern *regexp.Regexp) (kernel, error) {
		return tryList(func(f *Frame, elements *vector.Vector, row int) problem {
			s, index := f.args[0].Strings[row], 0
			if len(f.args) > 2 {
				index = int(f.args[2].Ints[row])
			}
			if index < 0 {
				return ""
			}
			for _, match := range pattern.FindAllStringSubmatchIndex(s, -1) {
				if index > pattern.NumSubexp() {
					return "the pattern has no such group"
				}
				if appendString(elements, group(s, match, index)); match[2*index] < 0 {
					elements.SetNull(elements.Len() - 1)
				}
			}
			return ""
		}), nil
	})
}

func planRegexpSplit(b *Binding, args []Argument) error {
	o, err := b.regexpOptions(args, 2)
	if err != nil {
		return err
	}
	return o.plan(b, args, func(pattern *regexp.Regexp) (kernel, error) {
		return tryList(func(f *Frame, elements *vector.Vector, row int) problem {
			s := f.args[0].Strings[row]
			if s == "" {
				appendString(elements, s)
				return ""
			}
			for _, part := range pattern.Split(s, -1) {
				appendString(elements, part)
			}
			return ""
		}).infallible(), nil
	})
}

// appendEscaped escapes all ASCII but letters, digits and _, which is more than regexp.QuoteMeta does.
func appendEscaped(dst []byte, s string) []byte {
	for _, r := range s {
		if r == 0 {
			dst = append(dst, `\x00`...)
			continue
		}
		if r < ' ' || strings.ContainsRune(" !\"#$%&'()*+,-./:;<=>?@[\\]^`{|}~\x7f", r) {
			dst = append(dst, '\\')
		}
		dst = utf8.AppendRune(dst, r)
	}
	return dst
}

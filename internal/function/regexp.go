package function

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/reprise/reprise/vector"
)

func regexpFunctions() []Function {
	tests := func(full bool) []overload {
		return []overload{
			takes(varchar, varchar).gives(boolean, planMatch(full)),
			takes(varchar, varchar, varchar).gives(boolean, planMatch(full)),
		}
	}
	return []Function{
		define("regexp_matches", "Whether an RE2 pattern matches some of the text. A last argument holds options: "+
			"`i` ignores case, `s` lets `.` match a newline, and `l` takes the pattern literally.", tests(false)...),
		define("regexp_full_match", "Whether a pattern matches all of the text.", tests(true)...),
		define("regexp_extract", "The first match, or a group of it, or empty text. A list of names gives the groups as a STRUCT.",
			takes(varchar, varchar).gives(varchar, planned(planExtract)),
			takes(varchar, varchar, varchar).gives(varchar, planned(planExtract)),
			takes(varchar, varchar, integer).gives(varchar, planned(planExtract)),
			takes(varchar, varchar, integer, varchar).gives(varchar, planned(planExtract)),
			takes(varchar, varchar, list).gives(vector.Struct, planned(planExtractNamed)),
			takes(varchar, varchar, list, varchar).gives(vector.Struct, planned(planExtractNamed))),
		define("regexp_replace", "Replaces the first match, or with the option `g` every one. `\\1` to `\\9` stand for groups, and `\\0` for the match.",
			takes(varchar, varchar, varchar).gives(varchar, planned(planReplace)),
			takes(varchar, varchar, varchar, varchar).gives(varchar, planned(planReplace))),
	}
}

type regexpOptions struct{ anyCase, dotAll, literal, global, full bool }

// regexpOptions reads the argument at index, if there is one.
func (b *Binding) regexpOptions(args []Argument, index int) (o regexpOptions, err error) {
	if index >= len(args) {
		return o, nil
	}
	letters, err := b.requireConstant(args, index, "options")
	if err != nil {
		return o, err
	}
	for _, letter := range letters.Strings[0] {
		switch {
		case letter == 'i' || letter == 'c':
			o.anyCase = letter == 'i'
		case strings.ContainsRune("smnp", letter):
			o.dotAll = letter == 's'
		case letter == 'l':
			o.literal = true
		case letter == 'g' && b.Name == "regexp_replace":
			o.global = true
		case letter != ' ':
			return o, invalid("%s has no option %q", b.Name, letter).WithHint("choose from i, s and l, and for regexp_replace g")
		}
	}
	return o, nil
}

// plan compiles the pattern, which is the second argument.
func (o regexpOptions) plan(b *Binding, args []Argument, use func(*regexp.Regexp) (kernel, error)) error {
	return specialised(1, func(pattern string) (kernel, error) {
		if o.literal {
			pattern = regexp.QuoteMeta(pattern)
		}
		// Checked alone, because the wrapping could balance a stray parenthesis.
		parsed, err := syntax.Parse(pattern, o.flags())
		var compiled *regexp.Regexp
		if err == nil && o.full {
			compiled, err = regexp.Compile(`\A(?:` + parsed.String() + `)\z`)
		} else if err == nil {
			compiled, err = regexp.Compile(parsed.String())
		}
		if err != nil {
			return kernel{}, invalid("%.200v", err).WithHint("patterns are RE2's, which has no look-around and no back-references")
		}
		return use(compiled)
	})(b, args)
}

func (o regexpOptions) flags() syntax.Flags {
	flags := syntax.Perl
	if o.anyCase {
		flags |= syntax.FoldCase
	}
	if o.dotAll {
		flags |= syntax.DotNL
	}
	return flags
}

func planMatch(full bool) planned {
	return func(b *Binding, args []Argument) error {
		o, err := b.regexpOptions(args, 2)
		if err != nil {
			return err
		}
		o.full = full
		return o.plan(b, args, func(pattern *regexp.Regexp) (kernel, error) {
			mark := landmarkOf(pattern)
			return map1(func(s string) int64 {
				s, possible := mark.narrow(s)
				return Flag(possible && pattern.MatchString(s))
			}), nil
		})
	}
}

// maxGroup is the last group that can be asked for by number.
const maxGroup = 9

func planExtract(b *Binding, args []Argument) error {
	index, optionsAt := 0, 2
	if len(args) > 2 && b.Parameters[2].Kind == integer {
		constant, err := b.requireConstant(args, 2, "group")
		if err != nil {
			return err
		}
		if index, optionsAt = int(constant.Ints[0]), 3; index < 0 || index > maxGroup {
			return invalid("a group's number must be from 0 to %d", maxGroup).WithHint("for more groups, pass a list of names")
		}
	}
	o, err := b.regexpOptions(args, optionsAt)
	if err != nil {
		return err
	}
	return o.plan(b, args, func(pattern *regexp.Regexp) (kernel, error) {
		mark := landmarkOf(pattern)
		return map1(func(s string) string {
			switch s, possible := mark.narrow(s); {
			case !possible:
				return ""
			case index == 0:
				return pattern.FindString(s)
			default:
				return group(s, pattern.FindStringSubmatchIndex(s), index)
			}
		}), nil
	})
}

// group is empty if there is no match, no such group, or it took no part.
func group(s string, match []int, index int) string {
	if 2*index >= len(match) || match[2*index] < 0 {
		return ""
	}
	return s[match[2*index]:match[2*index+1]]
}

func planExtractNamed(b *Binding, args []Argument) error {
	names, err := b.requireTexts(args, 2, "names")
	if err != nil {
		return err
	}
	fields, err := Pack(names, slices.Repeat([]Argument{{Type: vector.Of(varchar)}}, len(names)))
	if err != nil {
		return err
	}
	o, err := b.regexpOptions(args, 3)
	if err == nil {
		_, err = b.requireConstant(args, 1, "pattern")
	}
	if err != nil {
		return err
	}
	b.Result = fields.Result
	return o.plan(b, args, func(pattern *regexp.Regexp) (kernel, error) {
		if pattern.NumSubexp() < len(names) {
			return kernel{}, invalid("there are %d names for %d groups", len(names), pattern.NumSubexp()).
				WithHint("put parentheses around each part to extract")
		}
		return kernel{run: func(f *Frame) {
			for row := range f.needed {
				s := f.args[0].Strings[row]
				match := pattern.FindStringSubmatchIndex(s)
				for i, field := range f.out.Children {
					field.Strings[row] = group(s, match, i+1)
				}
			}
		}}, nil
	})
}

func planReplace(b *Binding, args []Argument) error {
	o, err := b.regexpOptions(args, 3)
	if err != nil {
		return err
	}
	count := 1
	if o.global {
		count = -1
	}
	return o.plan(b, args, func(pattern *regexp.Regexp) (kernel, error) {
		return tryText(func(dst []byte, args []*vector.Vector, row int) ([]byte, problem) {
			s, template, done := args[0].Strings[row], args[2].Strings[row], 0
			if why := checkTemplate(template, pattern.NumSubexp()); why != "" {
				return dst, why
			}
			for _, match := range pattern.FindAllStringSubmatchIndex(s, count) {
				dst, done = append(dst, s[done:match[0]]...), match[1]
				if dst = expand(dst, template, s, match); len(dst) > len(s)+maxGrowth {
					return dst, tooLong
				}
			}
			return append(dst, s[done:]...), ""
		}), nil
	})
}

func checkTemplate(template string, groups int) problem {
	for {
		_, rest, found := strings.Cut(template, `\`)
		if !found {
			return ""
		}
		if rest == "" || rest[0] != '\\' && int(rest[0]-'0') > min(groups, maxGroup) {
			return `in a replacement, \ must come before another \ or the number of a group`
		}
		template = rest[1:]
	}
}

// expand appends a checked template, and stops once that is too long.
func expand(dst []byte, template, s string, match []int) []byte {
	for len(dst) <= len(s)+maxGrowth {
		before, rest, found := strings.Cut(template, `\`)
		if dst = append(dst, before...); !found {
			break
		}
		if template = rest[1:]; rest[0] == '\\' {
			dst = append(dst, '\\')
		} else {
			dst = append(dst, group(s, match, int(rest[0]-'0'))...)
		}
	}
	return dst
}

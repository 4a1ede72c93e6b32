package function

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

// maxWidth limits a placeholder's width and its precision.
const maxWidth = 1000

// Each pattern matches an escape, a placeholder or, failing those, its first character alone.
var (
	percentPattern = regexp.MustCompile(`%%|%(?:([1-9]\d*)\$)?([-+ 0,]*)(\d*)(?:\.(\d+))?l{0,2}([a-zA-Z])|%`)
	bracePattern   = regexp.MustCompile(`\{\{|\}\}|\{(\d*)(?::(?:([^{}])?([<>^]))?([-+ ]?)(0?)(\d*)(,?)(?:\.(\d+))?([a-zA-Z]?))?\}|[{}]`)
)

func parsePercents(template string) ([]placeholder, error) {
	return parseTemplate(template, percentPattern, func(groups []string) placeholder {
		flags := groups[2]
		p := placeholder{
			argument: templateNumber(groups[1], 0), fill: " ", align: '>', commas: strings.Contains(flags, ","),
			width: templateNumber(groups[3], 0), precision: templateNumber(groups[4], -1), verb: groups[5][0], percent: true,
		}
		for _, sign := range []string{" ", "+"} {
			if strings.Contains(flags, sign) {
				p.sign = sign
			}
		}
		if strings.Contains(flags, "-") {
			p.align = '<'
		} else if strings.Contains(flags, "0") && p.verb != 's' {
			p.fill, p.align = "0", '='
		}
		return p
	})
}

func parseBraces(template string) ([]placeholder, error) {
	return parseTemplate(template, bracePattern, func(groups []string) placeholder {
		p := placeholder{
			argument: templateNumber(groups[1], -1) + 1, fill: cmp.Or(groups[2], " "), align: (groups[3] + "\x00")[0],
			sign: strings.Trim(groups[4], "-"), width: templateNumber(groups[6], 0), commas: groups[7] != "",
			precision: templateNumber(groups[8], -1), verb: (groups[9] + "\x00")[0],
		}
		if groups[5] != "" {
			p.fill, p.align = "0", '='
		}
		return p
	})
}

// templateNumber reads digits. Too many of them give a number that is past every limit.
func templateNumber(digits string, absent int) int {
	if digits == "" {
		return absent
	}
	n, _ := strconv.ParseInt(digits, 10, 32)
	return int(n)
}

// parseTemplate ends its result with a placeholder that has only text.
func parseTemplate(template string, pattern *regexp.Regexp, read func(groups []string) placeholder) ([]placeholder, error) {
	var placeholders []placeholder
	var before strings.Builder
	done, next := 0, 1
	for _, match := range pattern.FindAllStringIndex(template, -1) {
		before.WriteString(template[done:match[0]])
		done = match[1]
		switch found := template[match[0]:done]; {
		case len(found) == 1:
			return nil, invalid("the template has no valid placeholder at %s", text.Quote(template[match[0]:])).
				WithHint("write %s%[1]s for the character itself; docs/sql/functions.md lists the placeholders", found)
		case found[0] == found[1]:
			before.WriteByte(found[0])
		default:
			p := read(pattern.FindStringSubmatch(found))
			if p.before = before.String(); p.argument == 0 {
				p.argument, next = next, next+1
			}
			placeholders = append(placeholders, p)
			before.Reset()
		}
	}
	return append(placeholders, placeholder{before: before.String() + template[done:]}), nil
}

// check says whether p can write its argument.
func (p *placeholder) check(parameters []vector.Type) error {
	if p.argument >= len(parameters) {
		return invalid("the template needs %d values, and is given %d", p.argument, len(parameters)-1).WithHint("pass one for each placeholder")
	}
	if max(p.width, p.precision) > maxWidth {
		return invalid("a width or precision in the template is over %d", maxWidth).WithHint("pad with lpad or rpad")
	}
	verbs, t := "dixXob", parameters[p.argument]
	switch t.Kind {
	case varchar:
		verbs = "s"
	case double:
		verbs = "feEgG"
	case boolean:
		verbs = "sd"
	case hugeint:
		verbs = "di"
	default:
	}
	fits := p.verb == 0 || strings.IndexByte(verbs, p.verb) >= 0
	switch {
	case t.Kind == varchar:
		fits = fits && p.sign == "" && !p.commas && p.align != '='
	case p.precision >= 0 && !p.percent:
		fits = fits && t.Kind == double && p.verb != 0
	}
	if !fits || p.commas && strings.IndexByte("xXob", p.verb) >= 0 {
		return invalid("the placeholder for value %d does not suit a %s", p.argument, t).
			WithHint("cast the value, or end the placeholder with one of: %s", strings.Join(strings.Split(verbs, ""), " "))
	}
	return nil
}

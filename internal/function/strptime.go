package function

import (
	"fmt"
	"strings"

	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

func strptimeFunctions() []Function {
	overloads := func(try bool) []overload {
		return []overload{
			takes(varchar, varchar).gives(timestamp, planStrptime(try)),
			takes(varchar, list).gives(timestamp, planStrptime(try)),
		}
	}
	return []Function{
		define("strptime", "Reads a time in a constant [format](#time-formats), or in the first of a list that fits. "+
			"With `%z` or `%Z` the result is a TIMESTAMPTZ.", overloads(false)...),
		define("try_strptime", "Like strptime, but NULL for text that does not fit.", overloads(true)...),
	}
}

func planStrptime(try bool) planned {
	return func(b *Binding, args []Argument) error {
		formats, err := b.requireTexts(args, 1, "format")
		if err != nil {
			return err
		}
		parsers := make([]*timeParser, len(formats))
		for i, format := range formats {
			if parsers[i], err = newTimeParser(format); err != nil {
				return err
			}
			if parsers[i].has("zZ") {
				b.Result = vector.Of(timestampTZ)
			}
		}
		b.kernel = kernel{fallible: !try, run: func(f *Frame) {
			f.quiet = try
			parseTimes(f, parsers)
		}}
		return nil
	}
}

func parseTimes(f *Frame, parsers []*timeParser) {
	texts, out := f.args[0].Strings, f.out.Ints
	var last parsedTime
	for row := range f.needed {
		var ok bool
		if out[row], ok = last.sameDay(texts[row]); ok {
			continue
		}
		var why problem
		for i, parser := range parsers {
			if why = parser.parse(texts[row], f, &last); why == "" {
				// A later format cannot vouch for a text that an earlier one might take.
				out[row], last.reusable = last.micros, last.reusable && i == 0
				break
			}
		}
		if why != "" {
			f.fail(row, why)
		}
	}
}

// A timeParser reads one format.
type timeParser struct {
	directives []directive
	// basis is the specifier that places the day in its year: d, j, U, W or V.
	basis byte
	// plainClock says that hours, minutes and seconds simply add to the result.
	plainClock bool
	// mismatches says, for each directive, what the text should have had.
	mismatches []problem
}

func newTimeParser(format string) (*timeParser, error) {
	directives, err := compileFormat(format)
	if err != nil {
		return nil, err
	}
	p := &timeParser{directives: directives, basis: 'd'}
	for _, d := range directives {
		p.mismatches = append(p.mismatches, d.mismatch())
	}
	p.plainClock = !p.has("IpZ") && p.count("H") <= 1 && p.count("M") <= 1 && p.count("S") <= 1
	for _, basis := range []string{"j", "U", "W", "VG"} {
		if p.has("dm") || !p.has(basis) {
			continue
		}
		if p.basis != 'd' || basis == "VG" && p.has("Yy") {
			return nil, invalid("the format %s mixes ways to name a day", text.Quote(format)).
				WithHint("use %%Y with one of %%j, %%U and %%W, or use %%G with %%V")
		}
		p.basis = basis[0]
	}
	return p, nil
}

func (p *timeParser) has(specifiers string) bool { return p.count(specifiers) > 0 }

func (p *timeParser) count(specifiers string) (n int64) {
	for _, d := range p.directives {
		n += Flag(strings.IndexByte(specifiers, d.specifier) >= 0)
	}
	return n
}

func (d *directive) mismatch() problem {
	expected := "the end"
	if d.digits > 0 {
		expected = fmt.Sprintf("%%%c (%d to %d)", d.specifier, d.low, d.high)
	} else if d.specifier != 0 {
		expected = "%" + string(rune(d.specifier))
	}
	if d.literal != "" {
		expected = text.Quote(d.literal) + " and then " + expected
	}
	return problem("expected " + expected + "; try_strptime gives NULL instead")
}

// timeFields is what a text has said so far.
type timeFields struct {
	year, month, day, hour, minute, second, micros int64
	yearDay, week, isoYear                         int64
	weekday                                        int64 // from 0 on Sunday, or -1
	half                                           int64 // 1 for AM and 2 for PM
	offset                                         int64
	zone                                           string
}

func (p *timeParser) parse(whole string, f *Frame, result *parsedTime) problem {
	*result = parsedTime{text: whole}
	t := timeFields{year: 1900, isoYear: 1900, month: 1, day: 1, week: 1, weekday: -1}
	s := skipSpaces(whole)
	for i := range p.directives {
		d, ok := &p.directives[i], true
		if len(d.literal) == 1 && s != "" && s[0] == d.literal[0] && s[0] > ' ' {
			s = s[1:]
		} else if d.literal != "" {
			s, ok = skipLiteral(s, d.literal)
		}
		switch {
		case !ok:
		case d.digits == 0:
			s, ok = t.readWord(s, d.specifier)
		default:
			n, count := leadingDigits(s, d.digits)
			if d.unit != 0 && count == 2 && p.plainClock {
				result.noteClock(len(whole)-len(s), d, n)
			}
			s, ok = s[count:], count > 0 && n >= d.low && n <= d.high
			t.setNumber(d.specifier, n, count)
		}
		if !ok {
			return p.mismatches[i]
		}
	}
	micros, why := t.timestamp(p.basis, f)
	result.micros, result.reusable = micros, why == ""
	return why
}

func (t *timeFields) setNumber(specifier byte, n int64, digits int) {
	switch specifier {
	case 'Y':
		t.year = n
	case 'y':
		t.year = 1900 + n + 100*Flag(n < 69)
	case 'G':
		t.isoYear = n
	case 'm':
		t.month = n
	case 'd':
		t.day = n
	case 'H', 'I':
		t.hour = n
	case 'M':
		t.minute = n
	case 'S':
		t.second = n
	case 'j':
		t.yearDay = n
	case 'U', 'W', 'V':
		t.week = n
	case 'w', 'u':
		t.weekday = n % daysPerWeek
	default:
		for ; digits < 9; digits++ {
			n *= 10
		}
		t.micros = (n + 500) / 1000
	}
}

func (t *timeFields) timestamp(basis byte, f *Frame) (int64, problem) {
	days, why := t.date(basis)
	if why != "" {
		return 0, why
	}
	if t.half != 0 {
		if t.hour > 12 {
			return 0, "an hour with AM or PM is at most 12"
		}
		t.hour = t.hour%12 + 12*(t.half-1)
	}
	local := days*vector.Day + t.hour*vector.Hour + t.minute*vector.Minute + t.second*vector.Second + t.micros
	if t.zone == "" {
		return local - t.offset, ""
	}
	z := f.zoneNamed(t.zone)
	if z.rules == nil {
		return 0, "there is no such time zone in the IANA database"
	}
	return z.toInstant(local)
}

func (t *timeFields) date(basis byte) (int64, problem) {
	if basis == 'd' {
		return makeDate(t.year, t.month, t.day)
	}
	first, weekStart := yearStart(t.year), Flag(basis != 'U')
	if basis == 'j' {
		return first + t.yearDay - 1, check(first+t.yearDay <= yearStart(t.year+1), "that year has 365 days")
	}
	weekOne := first + floorMod(weekStart-weekday(first), daysPerWeek)
	if basis == 'V' {
		weekOne = isoYearStart(t.isoYear)
	}
	if t.weekday < 0 {
		t.weekday = weekStart
	}
	return weekOne + (t.week-1)*daysPerWeek + floorMod(t.weekday-weekStart, daysPerWeek), ""
}

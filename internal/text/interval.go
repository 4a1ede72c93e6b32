package text

import (
	"math"
	"strings"

	"github.com/reprise/reprise/vector"
)

// A unit is a length of time in months, days or microseconds: just one is set.
type unit struct {
	names                string // separated by spaces
	months, days, micros int64
}

var units = [...]unit{
	{names: "s sec secs second seconds", micros: vector.Second},
	{names: "m min mins minute minutes", micros: vector.Minute},
	{names: "h hr hrs hour hours", micros: vector.Hour},
	{names: "d day days dayofmonth", days: 1},
	{names: "w week weeks weekofyear", days: 7},
	{names: "mon mons month months", months: 1},
	{names: "quarter quarters", months: 3},
	{names: "y yr yrs year years", months: 12},
	{names: "dec decs decade decades", months: 120},
	{names: "c cent century centuries", months: 1200},
	{names: "mil mils millennium millenniums millennia millenium milleniums", months: 12000}, //nolint:misspell // DuckDB takes these too.
	{names: "ms msec msecs msecond mseconds millisecond milliseconds", micros: vector.Millisecond},
	{names: "us usec usecs usecond useconds microsecond microseconds", micros: 1},
}

func findUnit(name string) (unit, bool) {
	for _, u := range &units {
		for known := range strings.FieldsSeq(u.names) {
			if isWord(name, known) {
				return u, true
			}
		}
	}
	return unit{}, false
}

// A tally sums the parts of an interval, and remembers any overflow.
type tally struct {
	months, days, micros int64
	overflowed           bool
}

func (t *tally) add(part *int64, count, size int64) {
	product := count * size
	sum, ok := narrow(vector.Widen(*part).Add(vector.Widen(product)))
	*part = sum
	t.overflowed = t.overflowed || !ok || size != 0 && product/size != count
}

// addUnits adds count + fraction of u. What is left of the fraction spills into
// the next smaller parts, down to the one where DuckDB rounds it.
func (t *tally) addUnits(u unit, count int64, fraction float64) {
	t.add(&t.months, count, u.months)
	t.add(&t.days, count, u.days)
	t.add(&t.micros, count, u.micros)
	const daysPerMonth = 30
	days := float64(fraction * float64(u.days))
	switch months := float64(fraction * float64(u.months)); {
	case u.months >= 12:
		t.add(&t.months, int64(math.Round(months)), 1)
	case u.months > 1:
		t.add(&t.months, int64(months), 1)
		t.add(&t.days, int64(math.Round((months-math.Trunc(months))*daysPerMonth)), 1)
	case u.months == 1:
		days = float64(months * daysPerMonth)
	case u.micros > 1:
		t.add(&t.micros, int64(math.Round(fraction*float64(u.micros))), 1)
	}
	t.add(&t.days, int64(days), 1)
	t.add(&t.micros, int64(math.Round((days-math.Trunc(days))*float64(vector.Day))), 1)
}

// addTerm adds the term that starts s, such as "1.5 days" or "-01:30:00". A
// clock is the last term, and a number that is all there is counts seconds.
func (t *tally) addTerm(s string, first bool) (rest string, ok bool) {
	s, negative := strings.CutPrefix(s, "-")
	sign := int64(1)
	if negative {
		sign = -1
	}
	if clock, rest, ok := cutClock(s); ok {
		t.add(&t.micros, clock, sign)
		return rest, rest == "" || isWord(trimLeft(rest), "ago")
	}
	rest = strings.TrimLeft(s, "0123456789")
	count, ok := ParseInteger(s[:len(s)-len(rest)], vector.BigInt)
	var fraction float64
	if s = rest; strings.HasPrefix(s, ".") {
		rest = strings.TrimLeft(s[1:], "0123456789")
		fraction, _ = ParseFloat(s[:len(s)-len(rest)]) // a point alone gives 0
	}
	rest = trimLeft(rest)
	letters := 0
	for letters < len(rest) && rest[letters]|' '-'a' < 26 {
		letters++
	}
	name := rest[:letters]
	if first && rest == "" {
		name = "seconds"
	}
	u, known := findUnit(name)
	t.addUnits(u, sign*count, float64(sign)*fraction)
	return rest[letters:], ok && known
}

// ParseInterval parses terms such as "1 year 2.5 days 01:30:00". A last word
// "ago" negates them.
func ParseInterval(s string) (vector.Period, bool) {
	var t tally
	s = trim(strings.TrimPrefix(s, "@"))
	for first := true; first || s != ""; first = false {
		if !first && isWord(s, "ago") {
			t = tally{-t.months, -t.days, -t.micros, t.overflowed || t.micros == math.MinInt64}
			break
		}
		rest, ok := t.addTerm(s, first)
		if !ok {
			return vector.Period{}, false
		}
		s = trimLeft(rest)
	}
	period := vector.Period{Months: int32(t.months), Days: int32(t.days), Micros: t.micros}
	return period, !t.overflowed && int64(period.Months) == t.months && int64(period.Days) == t.days
}

func appendInterval(dst []byte, p vector.Period) []byte {
	dst = appendTerm(appendTerm(appendTerm(dst, p.Months/12, " year"), p.Months%12, " month"), p.Days, " day")
	switch {
	case p.Micros < 0:
		return appendClock(append(dst, '-'), -uint64(p.Micros))
	case p.Micros > 0 || p == vector.Period{}:
		return appendClock(dst, uint64(p.Micros))
	default:
		return dst[:len(dst)-1]
	}
}

// appendTerm appends a count that is not zero, its unit and a space.
func appendTerm(dst []byte, count int32, name string) []byte {
	if count == 0 {
		return dst
	}
	if dst = append(AppendInteger(dst, int64(count)), name...); count != 1 && count != -1 {
		dst = append(dst, 's')
	}
	return append(dst, ' ')
}

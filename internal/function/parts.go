package function

import (
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

// A part is a field of a time, such as its month, and the unit that it counts.
type part struct {
	names []string
	// At most one of these reads it: from days, or from microseconds after midnight.
	ofDate, ofClock func(int64) int64
	ofPeriod        func(vector.Period) int64 // nil if an interval lacks the part
	unit            grid                      // zero for the ISO year, whose length varies
}

var parts = sync.OnceValue(func() []part {
	months := func(count int64) grid { return grid{months: count} }
	day, week := grid{micros: vector.Day}, grid{micros: daysPerWeek * vector.Day, phase: mondayOrigin % (daysPerWeek * vector.Day)}
	calendar := func(names string, unit grid, ofDate func(int64) int64, ofPeriod func(vector.Period) int64) part {
		return part{names: strings.Fields(names), unit: unit, ofDate: ofDate, ofPeriod: ofPeriod}
	}
	years := func(names string, count int64, ofYear func(int64) int64) part {
		return calendar(names, months(count*monthsPerYear), func(days int64) int64 { return ofYear(yearOf(days)) },
			func(p vector.Period) int64 { return int64(p.Months) / monthsPerYear / count })
	}
	clock := func(names string, unit, within int64) part {
		of := func(micros int64) int64 { return micros % within / unit }
		return part{names: strings.Fields(names), unit: grid{micros: unit}, ofClock: of, ofPeriod: func(p vector.Period) int64 { return of(p.Micros) }}
	}
	return []part{
		years("millennium millennia millenniums mil mils", 1000, func(year int64) int64 { return ordinal(year, 1000) }),
		years("century centuries cent c", 100, func(year int64) int64 { return ordinal(year, 100) }),
		years("decade decades dec decs", 10, func(year int64) int64 { return year / 10 }),
		years("year years yr yrs y", 1, func(year int64) int64 { return year }),
		calendar("quarter quarters", months(3), func(days int64) int64 { return (monthOfYear(days)-1)/3 + 1 },
			func(p vector.Period) int64 { return int64(p.Months)%monthsPerYear/3 + 1 }),
		calendar("month months mon mons", months(1), monthOfYear, func(p vector.Period) int64 { return int64(p.Months) % monthsPerYear }),
		calendar("day days d dayofmonth", day, dayOfMonth, func(p vector.Period) int64 { return int64(p.Days) }),
		calendar("week weeks w weekofyear", week, weekOfYear, nil),
		calendar("dayofweek dow weekday", day, weekday, nil),
		calendar("isodow", day, isoWeekday, nil),
		calendar("dayofyear doy", day, dayOfYear, nil),
		calendar("isoyear", grid{}, isoYear, nil),
		calendar("yearweek", week, yearAndWeek, nil),
		clock("hour hours h hr hrs", vector.Hour, math.MaxInt64),
		clock("minute minutes m min mins", vector.Minute, vector.Hour),
		clock("second seconds s sec secs", vector.Second, vector.Minute),
		clock("millisecond milliseconds ms msec msecs msecond mseconds", vector.Millisecond, vector.Minute),
		clock("microsecond microseconds us usec usecs usecond useconds", 1, vector.Minute),
		{names: []string{"epoch"}, unit: grid{micros: vector.Second}},
	}
})

// ordinal numbers spans of years, of which the first starts with year 1.
func ordinal(year, span int64) int64 {
	if year > 0 {
		return (year-1)/span + 1
	}
	return year/span - 1
}

func monthOfYear(days int64) int64 {
	_, month, _ := text.Civil(days)
	return int64(month)
}

func dayOfMonth(days int64) int64 {
	_, _, day := text.Civil(days)
	return int64(day)
}

func weekOfYear(days int64) int64 {
	_, week := isoWeek(days)
	return week
}

func isoYear(days int64) int64 {
	year, _ := isoWeek(days)
	return year
}

func yearAndWeek(days int64) int64 {
	year, week := isoWeek(days)
	if year <= 0 {
		week = -week
	}
	return year*100 + week
}

func findPart(name string) (part, error) {
	var known []string
	for _, p := range parts() {
		if slices.Contains(p.names, strings.ToLower(name)) {
			return p, nil
		}
		known = append(known, p.names[0])
	}
	return part{}, invalid("%s is not a part of a time", text.Quote(name)).Suggest(name, known)
}

// mustPart takes a name that is in the table of parts.
func mustPart(name string) part {
	p, _ := findPart(name)
	return p
}

func timeKinds() []vector.Kind {
	return []vector.Kind{date, timestamp, timestampTZ, timeOfDay, interval}
}

func partFunctions() []Function {
	var datePart []overload
	for _, kind := range timeKinds() {
		datePart = append(datePart, takes(varchar, kind).gives(bigint, planned(planPart)))
	}
	functions := []Function{define("date_part, datepart", "A part of a time, also written `extract(part FROM t)`. "+
		"The parts are those with functions below, and `epoch`, which is a DOUBLE.", datePart...)}
	for _, f := range [][2]string{
		{"millennium", "The millennium; the third starts with 2001."},
		{"century", "The century; the 21st starts with 2001."},
		{"decade", "The year without its last digit."},
		{"year", "The year."},
		{"quarter", "The quarter, from 1 to 4."},
		{"month", "The month, from 1 to 12."},
		{"day, dayofmonth", "The day of the month."},
		{"week, weekofyear", "The ISO week."},
		{"dayofweek, weekday", "The day of the week, from 0 on Sunday."},
		{"isodow", "The day of the week, from 1 on Monday."},
		{"dayofyear", "The day of the year, from 1."},
		{"isoyear", "The year that the ISO week belongs to."},
		{"yearweek", "The ISO year and week, as in 202401."},
		{"hour", "The hour."},
		{"minute", "The minute."},
		{"second", "The whole second."},
		{"millisecond", "Milliseconds since the minute began."},
		{"microsecond", "Microseconds since the minute began."},
	} {
		name, _, _ := strings.Cut(f[0], ",")
		functions = append(functions, define(f[0], f[1], mustPart(name).overloads()...))
	}
	return append(functions,
		define("dayname", "The English name of the day of the week.", ofDays(varchar, dayName)...),
		define("monthname", "The English name of the month.", ofDays(varchar, monthName)...),
		define("days_in_month", "The number of days in the month.", ofDays(bigint, func(days int64) int64 {
			months, _ := monthOf(days)
			return monthStart(months+1) - monthStart(months)
		})...),
		define("last_day", "The last day of the month.", lastDays()...))
}

// ofDays lists a function of a time's date.
func ofDays[R scalar](result vector.Kind, compute func(days int64) R) []overload {
	instant := map1(func(t int64) R { return compute(timestampToDate(t)) })
	return []overload{takes(date).gives(result, map1(compute)), takes(timestamp).gives(result, instant), takes(timestampTZ).gives(result, instant)}
}

func lastDays() []overload {
	last := func(days int64) int64 {
		months, _ := monthOf(days)
		return monthStart(months+1) - 1
	}
	overloads := ofDays(date, last)
	overloads[0].planner = try1(func(days int64) (int64, problem) { return checkDate(last(days)) })
	return overloads
}

// overloads lists the function that reads p, for the kinds that have it.
func (p part) overloads() []overload {
	var overloads []overload
	switch {
	case p.ofDate != nil:
		overloads = ofDays(bigint, p.ofDate)
	case p.ofClock != nil:
		instant := map1(func(t int64) int64 { return p.ofClock(floorMod(t, vector.Day)) })
		overloads = []overload{
			takes(date).gives(bigint, map1(func(int64) int64 { return 0 })),
			takes(timestamp).gives(bigint, instant), takes(timestampTZ).gives(bigint, instant),
			takes(timeOfDay).gives(bigint, map1(p.ofClock)),
		}
	default:
		return epochSeconds()
	}
	if p.ofPeriod != nil {
		overloads = append(overloads, takes(interval).gives(bigint, map1(func(x vector.Int128) int64 { return p.ofPeriod(x.Period()) })))
	}
	return overloads
}

func epochSeconds() []overload {
	const secondsPerDay = vector.Day / vector.Second
	micros := map1(func(t int64) float64 { return float64(t) / 1e6 })
	return []overload{
		takes(date).gives(double, map1(func(days int64) float64 { return float64(days * secondsPerDay) })),
		takes(timestamp).gives(double, micros), takes(timeOfDay).gives(double, micros),
		takes(timestampTZ).gives(double, map1(func(t int64) float64 { // rounded twice, as in DuckDB
			return float64(floorDiv(t, vector.Millisecond))/1e3 + float64(floorMod(t, vector.Millisecond))/1e6
		})),
		takes(interval).gives(double, map1(func(x vector.Int128) float64 {
			p := x.Period()
			years, months := int64(p.Months/monthsPerYear), int64(p.Months%monthsPerYear)
			quarterDays := years*1461 + 4*(months*daysPerMonth+int64(p.Days)) // a year is 365.25 days here
			return float64(quarterDays*secondsPerDay/4) + float64(p.Micros)/1e6
		})),
	}
}

// planPart gives a DOUBLE if the part varies, since it could be the epoch.
func planPart(b *Binding, args []Argument) error {
	kind, varies := b.Parameters[1].Kind, args[0].Constant == nil
	if varies {
		b.Result = vector.Of(double)
	}
	return specialised(0, func(name string) (kernel, error) {
		reader, err := bindPart(name, kind)
		if err != nil {
			return kernel{}, err
		}
		if !varies {
			b.Result = reader.Result
			return reader.swapped(), nil
		}
		cast, err := Cast(reader.Result, b.Result, false)
		return kernel{run: func(f *Frame) { f.copyOut(f.call(cast, f.call(reader, f.args[1]))) }}, err
	})(b, args)
}

func bindPart(name string, kind vector.Kind) (*Binding, error) {
	p, err := findPart(name)
	if err != nil {
		return nil, err
	}
	for _, o := range p.overloads() {
		if o.parameters[0] == kind {
			b := &Binding{Result: vector.Of(o.result)}
			return b, o.planner.plan(b, nil)
		}
	}
	return nil, p.absentFrom(kind)
}

func (p part) absentFrom(kind vector.Kind) error {
	return invalid("%s has no %s", kind, p.names[0]).WithHint("use a DATE or a TIMESTAMP, or another part")
}

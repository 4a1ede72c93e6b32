package function

import (
	"cmp"
	"math"

	"github.com/reprise/reprise/vector"
)

func epochFunctions() []Function {
	nanoseconds := try1(func(t int64) (int64, problem) {
		count, ok := multiplyNarrow(t, 1000)
		return count, check(ok, outOfRange)
	})
	return []Function{
		define("epoch", "Seconds since 1970, or in an interval.", mustPart("epoch").overloads()...),
		define("epoch_ms", "Milliseconds since 1970, or in an interval; given a number, the TIMESTAMP that many milliseconds after 1970.",
			append(epochCounts(vector.Millisecond), takes(bigint).gives(timestamp, fromEpoch(vector.Millisecond)))...),
		define("epoch_us", "Microseconds since 1970, or in an interval.", epochCounts(1)...),
		define("epoch_ns", "Nanoseconds since 1970.", takes(timestamp).gives(bigint, nanoseconds), takes(timestampTZ).gives(bigint, nanoseconds)),
		define("to_timestamp", "The instant that many seconds after 1970.", takes(double).gives(timestampTZ, kernel{run: fromSeconds, fallible: true})),
		define("make_timestamp", "A TIMESTAMP from microseconds since 1970, or from a year, month, day, hour, minute and second.",
			takes(bigint).gives(timestamp, fromEpoch(1)),
			takes(bigint, bigint, bigint, bigint, bigint, double).gives(timestamp, tryRow(timestampFromParts))),
		define("make_timestamp_ms", "A TIMESTAMP from milliseconds since 1970.", takes(bigint).gives(timestamp, fromEpoch(vector.Millisecond))),
		define("make_timestamptz", "Like make_timestamp, as an instant. The parts are in UTC, or in a zone that follows them.",
			takes(bigint).gives(timestampTZ, fromEpoch(1)),
			takes(bigint, bigint, bigint, bigint, bigint, double).gives(timestampTZ, tryRow(timestampFromParts)),
			takes(bigint, bigint, bigint, bigint, bigint, double, varchar).gives(timestampTZ, specialised(6, instantFromParts))),
		define("make_time", "A TIME from an hour, minute and second.", takes(bigint, bigint, double).gives(timeOfDay, tryRow(timeFromParts))),
		define("make_date", "A DATE from days since 1970, or from a year, month and day.",
			takes(integer).gives(date, try1(checkDate)), takes(bigint, bigint, bigint).gives(date, tryRow(dateFromParts))),
	}
}

// epochCounts rounds an instant to the nearest unit, and cuts anything else.
func epochCounts(unit int64) []overload {
	instant := map1(func(t int64) int64 { return t/unit + t%unit*2/unit })
	return []overload{
		takes(timestamp).gives(bigint, instant),
		takes(timestampTZ).gives(bigint, instant),
		takes(date).gives(bigint, try1(func(days int64) (int64, problem) {
			count, ok := multiplyNarrow(days, vector.Day/unit)
			return count, check(ok, outOfRange)
		})),
		takes(timeOfDay).gives(bigint, map1(func(t int64) int64 { return t / unit })),
		takes(interval).gives(bigint, try1(func(x vector.Int128) (int64, problem) {
			p := x.Period()
			p.Micros -= p.Micros % unit
			count, ok := towardZero.divide(p.Length(), vector.Widen(unit)).Narrow()
			return count, check(ok, outOfRange)
		})),
	}
}

const wrongUnit problem = "the time is out of range; check the unit: to_timestamp takes seconds, " +
	"epoch_ms milliseconds and make_timestamp microseconds"

func fromEpoch(unit int64) kernel {
	low, high := minTimestamp/unit, maxTimestamp/unit
	return kernel{fallible: true, run: func(f *Frame) {
		out := f.out.Ints
		for row, count := range f.args[0].Ints {
			out[row] = count * unit
			if count < low || count > high {
				f.fail(row, wrongUnit)
			}
		}
	}}
}

func fromSeconds(f *Frame) {
	out := f.out.Ints
	for row, seconds := range f.args[0].Floats {
		if micros := math.RoundToEven(seconds * 1e6); micros >= float64(minTimestamp) && micros < maxTimestamp {
			out[row] = int64(micros)
		} else {
			f.fail(row, wrongUnit)
		}
	}
}

func dateFromParts(args []*vector.Vector, row int) (int64, problem) {
	return makeDate(args[0].Ints[row], args[1].Ints[row], args[2].Ints[row])
}

func timestampFromParts(args []*vector.Vector, row int) (int64, problem) {
	days, why := dateFromParts(args, row)
	if why != "" {
		return 0, why
	}
	micros, why := timeFromParts(args[3:], row)
	if why != "" {
		return 0, why
	}
	return makeTimestamp(days, micros)
}

func timeFromParts(args []*vector.Vector, row int) (int64, problem) {
	hour, minute, second := args[0].Ints[row], args[1].Ints[row], args[2].Floats[row]
	midnight := hour == 24 && minute == 0 && second == 0
	if inRange := uint64(hour) < 24 && uint64(minute) < 60 && second >= 0 && second < 60.5; !inRange && !midnight {
		return 0, "there is no such time of day"
	}
	whole, fraction := math.Modf(second)
	return hour*vector.Hour + minute*vector.Minute + int64(whole)*vector.Second + int64(math.Round(fraction*1e6)), ""
}

func instantFromParts(zoneName string) (kernel, error) {
	_, err := loadZone(zoneName)
	return kernel{fallible: true, run: func(f *Frame) {
		z := f.zoneNamed(zoneName)
		for row := range f.needed {
			local, why := timestampFromParts(f.args, row)
			if why == "" {
				f.out.Ints[row], why = z.toInstant(local)
			}
			if why != "" {
				f.fail(row, why)
			}
		}
	}}, err
}

func intervalFunctions() []Function {
	whole := func(name string, unit vector.Period) Function {
		return define("to_"+name, "An interval of that many "+name+".", takes(bigint).gives(interval,
			try1(func(count int64) (vector.Int128, problem) { return multiplyInterval(unit.Wide(), count) })))
	}
	fractional := func(name string, unit int64) Function {
		return define("to_"+name, "An interval of that many "+name+".", takes(double).gives(interval,
			try1(func(count float64) (vector.Int128, problem) {
				micros, ok := floatToWide(math.RoundToEven(count * float64(unit)))
				p, why := makeInterval(0, 0, micros)
				return p, cmp.Or(check(ok, outOfRange), why)
			})))
	}
	return []Function{
		whole("microseconds", vector.Period{Micros: 1}),
		fractional("milliseconds", vector.Millisecond),
		fractional("seconds", vector.Second),
		whole("minutes", vector.Period{Micros: vector.Minute}),
		whole("hours", vector.Period{Micros: vector.Hour}),
		whole("days", vector.Period{Days: 1}),
		whole("weeks", vector.Period{Days: daysPerWeek}),
		whole("months", vector.Period{Months: 1}),
		whole("quarters", vector.Period{Months: 3}),
		whole("years", vector.Period{Months: monthsPerYear}),
		whole("decades", vector.Period{Months: 10 * monthsPerYear}),
		whole("centuries", vector.Period{Months: 100 * monthsPerYear}),
		whole("millennia", vector.Period{Months: 1000 * monthsPerYear}),
	}
}

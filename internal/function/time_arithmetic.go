package function

import (
	"cmp"
	"math"

	"github.com/reprise/reprise/vector"
)

func timeAdditions() []overload {
	overloads := []overload{
		takes(date, integer).gives(date, try2(addDays)),
		takes(integer, date).gives(date, try2(addDays).swapped()),
		takes(date, timeOfDay).gives(timestamp, try2(makeTimestamp)),
		takes(timeOfDay, date).gives(timestamp, try2(makeTimestamp).swapped()),
		takes(interval, interval).gives(interval, try2(intervalSum(1))),
	}
	for _, o := range shifts(1) {
		k, _ := o.planner.(kernel)
		overloads = append(overloads, o, takes(interval, o.parameters[0]).gives(o.result, k.swapped()))
	}
	return overloads
}

func timeSubtractions() []overload {
	return append(shifts(-1),
		takes(date, integer).gives(date, try2(func(days, count int64) (int64, problem) { return addDays(days, -count) })),
		takes(date, date).gives(bigint, map2(func(x, y int64) int64 { return x - y })),
		takes(timestamp, timestamp).gives(interval, try2(timestampDifference)),
		takes(timestampTZ, timestampTZ).gives(interval, try2(timestampDifference)),
		takes(interval, interval).gives(interval, try2(intervalSum(-1))),
		takes(interval).gives(interval, try1(func(p vector.Int128) (vector.Int128, problem) { return multiplyInterval(p, -1) })))
}

func intervalProducts() []overload {
	return []overload{
		takes(interval, bigint).gives(interval, try2(multiplyInterval)),
		takes(bigint, interval).gives(interval, try2(multiplyInterval).swapped()),
		takes(interval, double).gives(interval, try2(stretchInterval)),
		takes(double, interval).gives(interval, try2(stretchInterval).swapped()),
	}
}

// shifts lists the ways to move a time by an interval, forwards or back as sign says.
func shifts(sign int64) []overload {
	instants := kernel{fallible: true, run: func(f *Frame) { shiftTimestamps(f, sign) }}
	return []overload{
		takes(timestamp, interval).gives(timestamp, instants),
		takes(timestampTZ, interval).gives(timestampTZ, instants),
		takes(date, interval).gives(timestamp, try2(func(days int64, by vector.Int128) (int64, problem) {
			t, why := dateToTimestamp(days)
			if why != "" {
				return 0, why
			}
			return shift(t, by.Period(), sign, timestamp)
		})),
		takes(timeOfDay, interval).gives(timeOfDay, map2(func(t int64, by vector.Int128) int64 {
			return floorMod(t+by.Period().Micros%vector.Day*sign, vector.Day)
		})),
	}
}

// shiftTimestamps has a fast path for values so small that no sum can overflow.
func shiftTimestamps(f *Frame, sign int64) {
	const smallMicros, smallDays = 1 << 61, 1 << 24
	times, out := f.args[0].Ints, f.out.Ints
	for row, by := range f.args[1].Wides {
		t, micros := times[row], int64(by.Lo)
		// The high word is the days alone if there are no months and they are not negative.
		if uint64(by.Hi) < smallDays && uint64(t+smallMicros)|uint64(micros+smallMicros) < 2*smallMicros {
			out[row] = t + (by.Hi*vector.Day+micros)*sign
			continue
		}
		var why problem
		if out[row], why = shift(t, by.Period(), sign, f.out.Type.Kind); why != "" {
			f.fail(row, why)
		}
	}
}

// shift adds the months first, except that DuckDB takes a TIMESTAMPTZ backwards
// by the hours first.
func shift(t int64, by vector.Period, sign int64, kind vector.Kind) (int64, problem) {
	if kind == timestampTZ && by.Months != 0 && min(int64(by.Months)*sign, int64(by.Days)*sign, by.Micros*sign) < 0 {
		t, before := shift(t, vector.Period{Micros: by.Micros}, sign, timestamp)
		t, after := shift(t, vector.Period{Months: by.Months, Days: by.Days}, sign, timestamp)
		return t, cmp.Or(before, after)
	}
	days := floorDiv(t, vector.Day)
	if by.Months != 0 {
		days = addMonths(days, int64(by.Months)*sign)
	}
	return makeTimestamp(days+(int64(by.Days)+by.Micros/vector.Day)*sign, floorMod(t, vector.Day)+by.Micros%vector.Day*sign)
}

func addDays(days, count int64) (int64, problem) { return checkDate(days + count) }

func timestampDifference(x, y int64) (vector.Int128, problem) {
	micros := x - y
	if (x^y)&(x^micros) < 0 {
		return vector.Int128{}, outOfRange
	}
	return makeInterval(0, micros/vector.Day, vector.Widen(micros%vector.Day))
}

// makeInterval checks that each part fits.
func makeInterval(months, days int64, micros vector.Int128) (vector.Int128, problem) {
	narrow, ok := micros.Narrow()
	p := vector.Period{Months: int32(months), Days: int32(days), Micros: narrow}
	return p.Wide(), check(ok && int64(p.Months) == months && int64(p.Days) == days, outOfRange)
}

func intervalSum(sign int64) func(x, y vector.Int128) (vector.Int128, problem) {
	return func(x, y vector.Int128) (vector.Int128, problem) {
		p, q := x.Period(), y.Period()
		micros, _ := fullProduct(q.Micros, sign).Add(vector.Widen(p.Micros))
		return makeInterval(int64(p.Months)+int64(q.Months)*sign, int64(p.Days)+int64(q.Days)*sign, micros)
	}
}

func multiplyInterval(x vector.Int128, factor int64) (vector.Int128, problem) {
	p := x.Period()
	months, monthsFit := multiplyNarrow(int64(p.Months), factor)
	days, daysFit := multiplyNarrow(int64(p.Days), factor)
	if !monthsFit || !daysFit {
		return x, outOfRange
	}
	return makeInterval(months, days, fullProduct(p.Micros, factor))
}

func divideInterval(x vector.Int128, divisor float64) (vector.Int128, problem) {
	if divisor == 0 {
		return x, divisionByZero
	}
	return stretchInterval(x, 1/divisor)
}

// stretchInterval carries a fraction of a month into days, and one of a day into
// the time, each rounded to a millionth.
func stretchInterval(x vector.Int128, factor float64) (vector.Int128, problem) {
	p := x.Period()
	split := func(part int32) (whole, rest float64) {
		whole = math.Trunc(float64(part) * factor)
		return whole, math.FMA(float64(part), factor, -whole)
	}
	const secondsPerDay = float64(vector.Day / vector.Second)
	millionths := func(x float64) float64 { return math.RoundToEven(x*1e6) / 1e6 }
	months, monthRest := split(p.Months)
	days, dayRest := split(p.Days)
	carriedDays, carriedRest := math.Modf(millionths(monthRest * daysPerMonth))
	seconds := millionths((dayRest + carriedRest) * secondsPerDay)
	wholeDays := math.Trunc(seconds / secondsPerDay)
	seconds -= float64(wholeDays * secondsPerDay)
	micros, ok := floatToWide(math.RoundToEven(float64(float64(p.Micros)*factor) + float64(seconds*1e6)))
	if !ok || max(math.Abs(months), math.Abs(days)) > 1<<32 {
		return vector.Int128{}, outOfRange
	}
	return makeInterval(int64(months), int64(days+carriedDays+wholeDays), micros)
}

package function

import (
	"cmp"

	"github.com/reprise/reprise/vector"
)

func elapsedFunctions() []Function {
	var wholeParts []overload
	for _, kind := range []vector.Kind{date, timestamp, timestampTZ, timeOfDay} {
		wholeParts = append(wholeParts, takes(varchar, kind, kind).gives(bigint, byPart(kind, part.elapsed)))
	}
	return []Function{
		define("date_sub, datesub", "How many whole parts pass from one time to another.", wholeParts...),
		define("age", "The first time less the second, in months, days and a time of day.",
			takes(timestamp, timestamp).gives(interval, map2(age)), takes(timestampTZ, timestampTZ).gives(interval, map2(age))),
	}
}

func age(to, from int64) vector.Int128 {
	if to < from {
		negated, _ := multiplyInterval(age(from, to), -1)
		return negated
	}
	fromMonth, fromDay := monthOf(timestampToDate(from))
	toMonth, toDay := monthOf(timestampToDate(to))
	months, days, micros := toMonth-fromMonth, int64(toDay-fromDay), floorMod(to, vector.Day)-floorMod(from, vector.Day)
	if micros < 0 {
		days, micros = days-1, micros+vector.Day
	}
	if days < 0 {
		months, days = months-1, days+monthStart(fromMonth+1)-monthStart(fromMonth)
	}
	return vector.Period{Months: int32(months), Days: int32(days), Micros: micros}.Wide()
}

func (p part) elapsed(kind vector.Kind) kernel {
	return tryRow(func(args []*vector.Vector, row int) (int64, problem) {
		from, early := instantAt(args[1], row)
		to, late := instantAt(args[2], row)
		if why := cmp.Or(early, late); why != "" {
			return 0, why
		}
		if p.unit.micros == 0 {
			return wholeMonths(from, to, kind) / cmp.Or(p.unit.months, monthsPerYear), ""
		}
		return (to - from) / p.unit.micros, check((to^from)&(to^(to-from)) >= 0, outOfRange)
	})
}

// wholeMonths counts the 31st to the last day of a shorter month as a month.
// DuckDB steps from the earlier time, but from the first if it is a TIMESTAMPTZ.
func wholeMonths(from, to int64, kind vector.Kind) int64 {
	if to < from && kind != timestampTZ {
		return -wholeMonths(to, from, kind)
	}
	fromMonth, _ := monthOf(timestampToDate(from))
	toMonth, _ := monthOf(timestampToDate(to))
	months, direction := toMonth-fromMonth, cmp.Compare(to, from)
	if reached, why := shift(from, vector.Period{Months: int32(months)}, 1, timestamp); why != "" || cmp.Compare(reached, to) == direction {
		return months - int64(direction)
	}
	return months
}

package function

import (
	"cmp"

	"github.com/reprise/reprise/vector"
)

func truncationFunctions() []Function {
	var differences []overload
	for _, kind := range []vector.Kind{date, timestamp, timestampTZ, timeOfDay} {
		differences = append(differences, takes(varchar, kind, kind).gives(bigint, byPart(kind, part.difference)))
	}
	return []Function{
		define("date_trunc, datetrunc", "Rounds down to the start of a part, such as `'hour'`. Weeks start on Monday.",
			takes(varchar, date).gives(timestamp, byPart(date, part.truncation)),
			takes(varchar, timestamp).gives(timestamp, byPart(timestamp, part.truncation)),
			takes(varchar, timestampTZ).gives(timestampTZ, byPart(timestampTZ, part.truncation)),
			takes(varchar, interval).gives(interval, byPart(interval, part.truncation))),
		define("date_diff, datediff", "How many starts of a part lie between two times; for weeks, the whole weeks between their dates.",
			differences...),
	}
}

// byPart plans a function of a kind of time, whose first argument names a part.
func byPart(kind vector.Kind, kernelFor func(part, vector.Kind) kernel) planned {
	return specialised(0, func(name string) (kernel, error) {
		p, err := findPart(name)
		if err == nil && kind == timeOfDay && p.ofDate != nil {
			err = p.absentFrom(kind)
		}
		return kernelFor(p, kind), err
	})
}

func (p part) truncation(kind vector.Kind) kernel {
	if kind == interval {
		return map1(p.truncatePeriod).swapped()
	}
	if p.unit != (grid{}) && kind != date {
		return kernel{run: p.unit.run, fallible: true}
	}
	return tryRow(func(args []*vector.Vector, row int) (int64, problem) {
		switch t, why := instantAt(args[1], row); {
		case why != "":
			return 0, why
		case p.unit == grid{}:
			return dateToTimestamp(isoYearStart(isoYear(timestampToDate(t))))
		default:
			return p.unit.start(t)
		}
	})
}

func (p part) truncatePeriod(x vector.Int128) vector.Int128 {
	period := x.Period()
	switch {
	case p.unit.micros == 0:
		period = vector.Period{Months: period.Months - period.Months%int32(cmp.Or(p.unit.months, monthsPerYear))}
	case p.unit.micros >= vector.Day:
		period.Days, period.Micros = period.Days-period.Days%int32(p.unit.micros/vector.Day), 0
	default:
		period.Micros -= period.Micros % p.unit.micros
	}
	return period.Wide()
}

func (p part) difference(kind vector.Kind) kernel {
	return tryRow(func(args []*vector.Vector, row int) (int64, problem) {
		from, to := args[1].Ints[row], args[2].Ints[row]
		if p.ofDate == nil && kind == date {
			count, ok := multiplyNarrow(to-from, vector.Day/p.unit.micros)
			return count, check(ok, outOfRange)
		}
		if p.ofDate == nil {
			from, to = floorDiv(from, p.unit.micros), floorDiv(to, p.unit.micros)
			return to - from, check((to^from)&(to^(to-from)) >= 0, outOfRange)
		}
		if kind != date {
			from, to = timestampToDate(from), timestampToDate(to)
		}
		switch {
		case p.unit.micros != 0:
			return (to - from) / (p.unit.micros / vector.Day), ""
		case p.unit.months == 0:
			return isoYear(to) - isoYear(from), ""
		default:
			from, _ = monthOf(from)
			to, _ = monthOf(to)
			return floorDiv(to, p.unit.months) - floorDiv(from, p.unit.months), ""
		}
	})
}

package function

import (
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

func strftimeFunctions() []Function {
	var overloads []overload
	for _, kind := range []vector.Kind{date, timestamp, timestampTZ} {
		overloads = append(overloads,
			takes(kind, varchar).gives(varchar, planStrftime(0)), takes(varchar, kind).gives(varchar, planStrftime(1)))
	}
	return []Function{define("strftime", "Writes a time in a [format](#time-formats).", overloads...)}
}

// planStrftime takes the index of the time; the other argument is the format.
func planStrftime(index int) planned {
	return specialised(1-index, func(format string) (kernel, error) {
		directives, err := compileFormat(format)
		return tryText(func(dst []byte, args []*vector.Vector, row int) ([]byte, problem) {
			kind, days, clock := args[index].Type.Kind, args[index].Ints[row], int64(0)
			if kind != date {
				days, clock = timestampToDate(days), floorMod(days, vector.Day)
			}
			for i := range directives {
				dst = directives[i].write(append(dst, directives[i].literal...), days, clock, kind)
			}
			return dst, ""
		}).infallible(), err
	})
}

func (d *directive) write(dst []byte, days, clock int64, kind vector.Kind) []byte {
	switch d.specifier {
	case 0:
		return dst
	case 'a':
		return append(dst, dayName(days)[:3]...)
	case 'A':
		return append(dst, dayName(days)...)
	case 'b':
		return append(dst, monthName(days)[:3]...)
	case 'B':
		return append(dst, monthName(days)...)
	case 'p':
		return append(dst, "AP"[clock/(12*vector.Hour)], 'M')
	case 'z':
		return append(dst, "+00"...)
	case 'Z':
		if kind == timestampTZ {
			return append(dst, "UTC"...)
		}
		return dst
	}
	n := d.number(days, clock)
	if n >= 0 && !d.unpadded {
		for place, digits := int64(10), 1; digits < d.digits; place, digits = place*10, digits+1 {
			if n < place {
				dst = append(dst, '0')
			}
		}
	}
	return text.AppendInteger(dst, n)
}

func (d *directive) number(days, clock int64) int64 {
	switch d.specifier {
	case 'Y':
		return yearOf(days)
	case 'y':
		return max(yearOf(days), -yearOf(days)) % 100
	case 'G':
		return isoYear(days)
	case 'm':
		return monthOfYear(days)
	case 'd':
		return dayOfMonth(days)
	case 'j':
		return dayOfYear(days)
	case 'w':
		return weekday(days)
	case 'u':
		return isoWeekday(days)
	case 'U':
		return (dayOfYear(days) + 6 - weekday(days)) / daysPerWeek
	case 'W':
		return (dayOfYear(days) + 7 - isoWeekday(days)) / daysPerWeek
	case 'V':
		return weekOfYear(days)
	case 'H':
		return clock / vector.Hour
	case 'I':
		return (clock/vector.Hour+11)%12 + 1
	case 'M':
		return clock / vector.Minute % 60
	case 'S':
		return clock / vector.Second % 60
	case 'g':
		return clock % vector.Second / vector.Millisecond
	case 'f':
		return clock % vector.Second
	default:
		return clock % vector.Second * 1000
	}
}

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
		grain := grainOf(directives)
		return kernel{run: func(f *Frame) {
			// Times in a stream are close together, so most read the same as the one before.
			kind, written, from, to := f.args[index].Type.Kind, "", int64(0), int64(0)
			for row := range f.needed {
				if at := f.args[index].Ints[row]; at < from || at >= to {
					days, clock, span := at, int64(0), int64(1)
					if kind != date {
						days, clock, span = timestampToDate(at), floorMod(at, vector.Day), grain
					}
					f.bytes = f.bytes[:0]
					for i := range directives {
						f.bytes = directives[i].write(append(f.bytes, directives[i].literal...), days, clock, kind)
					}
					from = at - clock%span
					written, to = f.out.Arena.Keep(vector.View(f.bytes)), from+span
				}
				f.out.Strings[row] = written
			}
		}}, err
	})
}

// grainOf returns the length of the stretches of time within which a format writes the same.
func grainOf(directives []directive) int64 {
	grain := vector.Day
	for _, d := range directives {
		switch d.specifier {
		case 'H', 'M', 'S':
			grain = min(grain, d.unit)
		case 'I', 'p':
			grain = min(grain, vector.Hour)
		case 'g', 'f', 'n':
			grain = 1
		}
	}
	return grain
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

package function

import (
	"cmp"

	"github.com/reprise/reprise/vector"
)

func bucketFunctions() []Function {
	var overloads []overload
	for _, kind := range []vector.Kind{date, timestamp, timestampTZ} {
		overloads = append(overloads,
			takes(interval, kind).gives(kind, planBucket(kind, nil)),
			takes(interval, kind, interval).gives(kind, planBucket(kind, bucketWithOffset)),
			takes(interval, kind, kind).gives(kind, planBucket(kind, bucketWithOrigin)))
	}
	overloads = append(overloads, takes(interval, timestampTZ, varchar).gives(timestampTZ, specialised(2, bucketInZone)))
	return []Function{define("time_bucket",
		"The start of the bucket of the given width that holds a time. Buckets are aligned to 2000-01-03, a Monday, "+
			"or for months to 2000-01-01. A third argument is an offset, another origin or a time zone.", overloads...)}
}

// The default origins: a Monday for fixed widths, and a January for months.
const (
	mondayOrigin  = 10959 * vector.Day
	januaryOrigin = 2000 * monthsPerYear
)

// A grid divides time into buckets of some months or, if months is 0, of some
// microseconds. The phase, in the same unit, is where the first after 0 starts.
type grid struct{ months, micros, phase int64 }

func newGrid(width vector.Period) (grid, error) {
	micros, fits := width.Length().Narrow()
	switch {
	case width.Months != 0 && (width.Days != 0 || width.Micros != 0):
		return grid{}, invalid("a bucket's width cannot mix months with days or time").WithHint("use whole months, or none")
	case width.Months > 0:
		return grid{months: int64(width.Months), phase: januaryOrigin % int64(width.Months)}, nil
	case micros <= 0 || !fits:
		return grid{}, invalid("a bucket's width must be above zero and under 292,000 years").WithHint("try INTERVAL '1' HOUR")
	default:
		return grid{micros: micros, phase: mondayOrigin % micros}, nil
	}
}

// start returns the start of the bucket that holds t.
func (g grid) start(t int64) (int64, problem) {
	if g.months != 0 {
		months, _ := monthOf(timestampToDate(t))
		return makeTimestamp(monthStart(months-floorMod(months-g.phase, g.months)), 0)
	}
	into := floorMod(t, g.micros) - g.phase
	into += g.micros & (into >> 63)
	return t - into, check(t >= minTimestamp+into, outOfRange)
}

// run divides only when a row leaves the bucket of the row before.
func (g grid) run(f *Frame) {
	out := f.out.Ints
	var start, size int64
	for row, t := range f.args[1].Ints {
		if uint64(t-start) >= uint64(size) {
			var why problem
			if start, why = g.start(t); why != "" {
				f.fail(row, why)
			}
			size = g.micros * Flag(why == "" && start < maxTimestamp-g.micros)
		}
		out[row] = start
	}
}

// An alignment finds t's bucket on a grid that the third argument moves.
type alignment func(g grid, t int64, third *vector.Vector, row int) (int64, problem)

func planBucket(kind vector.Kind, align alignment) planned {
	return specialised(0, func(width vector.Int128) (kernel, error) {
		g, err := newGrid(width.Period())
		if align == nil && kind != date {
			return kernel{run: g.run, fallible: true}, err
		}
		return tryRow(func(args []*vector.Vector, row int) (int64, problem) {
			t, why := instantAt(args[1], row)
			switch {
			case why != "":
			case align == nil:
				t, why = g.start(t)
			default:
				t, why = align(g, t, args[2], row)
			}
			if kind == date {
				t = timestampToDate(t)
			}
			return t, why
		}), err
	})
}

// instantAt reads a DATE or a timestamp as microseconds.
func instantAt(v *vector.Vector, row int) (int64, problem) {
	if v.Type.Kind == date {
		return dateToTimestamp(v.Ints[row])
	}
	return v.Ints[row], ""
}

func bucketWithOffset(g grid, t int64, offsets *vector.Vector, row int) (int64, problem) {
	offset := offsets.Wides[row].Period()
	t, before := shift(t, offset, -1, timestamp)
	t, within := g.start(t)
	t, after := shift(t, offset, 1, timestamp)
	return t, cmp.Or(before, within, after)
}

func bucketWithOrigin(g grid, t int64, origins *vector.Vector, row int) (int64, problem) {
	origin, why := instantAt(origins, row)
	switch {
	case why != "":
		return 0, why
	case g.months != 0:
		months, _ := monthOf(floorDiv(origin, vector.Day))
		g.phase = floorMod(months, g.months)
	default:
		g.phase = floorMod(origin, g.micros)
	}
	return g.start(t)
}

// bucketInZone counts days and months on a zone's calendar, and shorter widths
// as elapsed time since the zone's midnight at the origin.
func bucketInZone(name string) (kernel, error) {
	_, err := loadZone(name)
	return kernel{fallible: true, run: func(f *Frame) {
		clock := f.zoneNamed(name)
		origin, _ := clock.toInstant(mondayOrigin)
		for row := range f.needed {
			width, t := f.args[0].Wides[row].Period(), f.args[1].Ints[row]
			g, err := newGrid(width)
			var before, within, after problem
			switch {
			case err != nil:
				before = problemOf(err)
			case width.Micros != 0:
				g.phase = origin % g.micros
				t, within = g.start(t)
			default:
				t, before = clock.toLocal(t)
				t, within = g.start(t)
				t, after = clock.toInstant(t)
			}
			f.out.Ints[row] = t
			if why := cmp.Or(before, within, after); why != "" {
				f.fail(row, why)
			}
		}
	}}, err
}

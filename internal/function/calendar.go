package function

import (
	"math"

	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

// Infinite dates and timestamps are these values and their negations.
const (
	infiniteDate      = math.MaxInt32
	infiniteTimestamp = math.MaxInt64
	// minTimestamp is the first midnight that a TIMESTAMP holds.
	minTimestamp = -infiniteTimestamp / vector.Day * vector.Day
)

const (
	daysPerWeek   = 7
	daysPerMonth  = 30 // where an interval's months must have a length
	monthsPerYear = 12
)

func isFinite(t int64) bool { return t != infiniteTimestamp && t != -infiniteTimestamp }

func isFiniteDate(days int64) bool { return days > -infiniteDate && days < infiniteDate }

// floorDiv takes a positive divisor.
func floorDiv(x, divisor int64) int64 { return x/divisor + (x%divisor)>>63 }

// floorMod takes a positive divisor.
func floorMod(x, divisor int64) int64 {
	rest := x % divisor
	return rest + divisor&(rest>>63)
}

// makeTimestamp returns the finite time that is micros after the start of a day.
func makeTimestamp(days, micros int64) (int64, problem) {
	days, micros = days+floorDiv(micros, vector.Day), floorMod(micros, vector.Day)
	midnight, ok := multiplyNarrow(days, vector.Day)
	return midnight + micros, check(ok && midnight < infiniteTimestamp-micros, outOfRange)
}

func dateToTimestamp(days int64) (int64, problem) {
	if !isFiniteDate(days) {
		return days / infiniteDate * infiniteTimestamp, ""
	}
	return makeTimestamp(days, 0)
}

func timestampToDate(t int64) int64 {
	if !isFinite(t) {
		return t / infiniteTimestamp * infiniteDate
	}
	return floorDiv(t, vector.Day)
}

// monthOf returns the number of a day's month, counted from January of year 0,
// and the day of that month.
func monthOf(days int64) (months int64, day int) {
	year, month, day := text.Civil(days)
	return int64(year)*monthsPerYear + int64(month) - 1, day
}

// monthStart is the first day of a month that is numbered as by monthOf.
func monthStart(months int64) int64 {
	return text.Days(int(floorDiv(months, monthsPerYear)), int(floorMod(months, monthsPerYear))+1, 1)
}

// addMonths keeps the day of the month, or takes the last if there is no such day.
func addMonths(days, count int64) int64 {
	months, day := monthOf(days)
	return min(monthStart(months+count)+int64(day)-1, monthStart(months+count+1)-1)
}

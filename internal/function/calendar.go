package function

import (
	"math"
	"time"

	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

// The ranges of dates and timestamps, which are DuckDB's less its infinities.
const (
	maxDate      = math.MaxInt32 - 1
	maxTimestamp = math.MaxInt64 - 1
	minTimestamp = -maxTimestamp / vector.Day * vector.Day
)

const (
	daysPerWeek   = 7
	daysPerMonth  = 30 // where an interval's months must have a length
	monthsPerYear = 12
)

// floorDiv takes a positive divisor.
func floorDiv(x, divisor int64) int64 { return x/divisor + (x%divisor)>>63 }

// floorMod takes a positive divisor.
func floorMod(x, divisor int64) int64 {
	rest := x % divisor
	return rest + divisor&(rest>>63)
}

// makeTimestamp returns the time that is micros after the start of a day.
func makeTimestamp(days, micros int64) (int64, problem) {
	days, micros = days+floorDiv(micros, vector.Day), floorMod(micros, vector.Day)
	midnight, ok := multiplyNarrow(days, vector.Day)
	return midnight + micros, check(ok && midnight <= maxTimestamp-micros, outOfRange)
}

func dateToTimestamp(days int64) (int64, problem) { return makeTimestamp(days, 0) }

func timestampToDate(t int64) int64 { return floorDiv(t, vector.Day) }

func checkDate(days int64) (int64, problem) {
	return days, check(days >= -maxDate && days <= maxDate, outOfRange)
}

// makeDate returns a day of the calendar, if there is such a day.
func makeDate(year, month, day int64) (int64, problem) {
	const noSuchDay problem = "there is no such day"
	if month < 1 || month > monthsPerYear || day < 1 || day > 31 || year != int64(int32(year)) {
		return 0, noSuchDay
	}
	days := text.Days(int(year), int(month), int(day))
	if day > 28 && days >= monthStart(year*monthsPerYear+month) {
		return 0, noSuchDay
	}
	return checkDate(days)
}

func yearOf(days int64) int64 {
	year, _, _ := text.Civil(days)
	return int64(year)
}

func yearStart(year int64) int64 { return text.Days(int(year), 1, 1) }

func dayOfYear(days int64) int64 { return days - yearStart(yearOf(days)) + 1 }

// weekday counts from 0 on Sunday.
func weekday(days int64) int64 { return floorMod(days+4, daysPerWeek) }

// isoWeekday counts from 1 on Monday.
func isoWeekday(days int64) int64 { return floorMod(days+3, daysPerWeek) + 1 }

// isoWeek numbers a day's week within the year that holds the week's Thursday.
func isoWeek(days int64) (year, week int64) {
	thursday := days - isoWeekday(days) + 4
	return yearOf(thursday), (dayOfYear(thursday)-1)/daysPerWeek + 1
}

// isoYearStart returns the Monday of week 1.
func isoYearStart(year int64) int64 {
	fourth := yearStart(year) + 3
	return fourth - isoWeekday(fourth) + 1
}

func dayName(days int64) string { return time.Weekday(weekday(days)).String() }

func monthName(days int64) string {
	_, month, _ := text.Civil(days)
	return time.Month(month).String()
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

package text

import (
	"github.com/reprise/reprise/vector"
)

// The calendar is Gregorian throughout, and year 0 is 1 BC. The arithmetic
// starts years in March, which puts leap days last, and starts time many
// 400-year cycles early, which keeps every division unsigned.
const (
	daysPerCycle = 146097
	earlyCycles  = 1 << 32
	earlyYears   = earlyCycles * 400
	epochDay     = earlyCycles*daysPerCycle + 719468 // 1970-01-01
)

// Civil returns the date that is the given number of days after 1970-01-01.
// Year 0 is 1 BC.
func Civil(days int64) (year, month, day int) {
	quarters := 4*uint64(days+epochDay) + 3
	century := quarters / daysPerCycle
	quarters = quarters%daysPerCycle | 3
	year = int(century*100+quarters/1461) - earlyYears
	fifths := 5*(quarters%1461/4) + 2
	month, day = int(fifths/153)+3, int(fifths%153/5)+1
	if month > 12 {
		return year + 1, month - 12, day
	}
	return year, month, day
}

// Days is the inverse of [Civil]. The month is from 1 to 12; a day past its
// end runs on into the next.
func Days(year, month, day int) int64 {
	years, months := uint64(year+earlyYears), uint64(month-3)
	if month < 3 {
		years, months = years-1, months+12
	}
	centuries := years / 100
	return int64(years*1461/4-centuries+centuries/4+(979*months+15)/32) + int64(day) - 1 - epochDay
}

func isDate(year, month, day int) bool {
	return uint(month-1) < 12 && (uint(day-1) < 28 || uint(day-1) < monthLength(year, month))
}

func monthLength(year, month int) uint {
	switch {
	case month != 2:
		return uint(30 + (month+month>>3)&1)
	case year%4 == 0 && (year%100 != 0 || year%400 == 0):
		return 29
	default:
		return 28
	}
}

// AppendDate appends a DATE as 2024-01-31, or 0044-03-15 (BC).
func AppendDate(dst []byte, days int64) []byte {
	year, month, day := Civil(days)
	beforeChrist := year < 1
	if beforeChrist {
		year = 1 - year
	}
	if year > 9999 {
		dst, year = appendUnsigned(dst, uint64(year/1e4)), year%1e4
	}
	digits := spread(uint64(year*1e4+month*100+day)) | zeros
	dst = appendWord(dst, digits&0xffffffff|digits<<8&0xffff0000000000|'-'<<32|'-'<<56, 8)
	dst = append(dst, byte(digits>>48), byte(digits>>56))
	if beforeChrist {
		return append(dst, " (BC)"...)
	}
	return dst
}

// AppendTimestamp appends a TIMESTAMP as 2024-01-31 12:00:00, and any fraction
// of a second without trailing zeros.
func AppendTimestamp(dst []byte, micros int64) []byte {
	days, clock := micros/vector.Day, micros%vector.Day
	if clock < 0 {
		days, clock = days-1, clock+vector.Day
	}
	return appendClock(append(AppendDate(dst, days), ' '), uint64(clock))
}

// appendClock appends 12:00:00 and any fraction. The hours may pass 24.
func appendClock(dst []byte, micros uint64) []byte {
	seconds, fraction := micros/1e6, micros%1e6
	minutes, hours := seconds/60, seconds/3600
	minutes, seconds = minutes-hours*60, seconds-minutes*60
	if hours > 99 {
		dst, hours = appendUnsigned(dst, hours/100), hours%100
	}
	pairs := hours | minutes<<24 | seconds<<48
	tens := pairs * 103 >> 10 & 0x000f00000f00000f
	dst = appendWord(dst, tens|(pairs-tens*10)<<8|clockPattern, 8)
	if fraction == 0 {
		return dst
	}
	return appendMillionths(dst, fraction)
}

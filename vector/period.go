package vector

import "math/bits"

// Microseconds in larger units.
const (
	Millisecond int64 = 1000
	Second            = 1000 * Millisecond
	Minute            = 60 * Second
	Hour              = 60 * Minute
	Day               = 24 * Hour
)

// A Period is an INTERVAL value. Its parts stay apart because months and days
// have no fixed length.
type Period struct {
	Months, Days int32
	Micros       int64
}

// Wide packs p as a vector holds it.
func (p Period) Wide() Int128 {
	return Int128{int64(p.Months)<<32 | int64(uint32(p.Days)), uint64(p.Micros)}
}

// Period unpacks an INTERVAL.
func (x Int128) Period() Period { return Period{int32(x.Hi >> 32), int32(x.Hi), int64(x.Lo)} }

// Length returns p in microseconds, with 30-day months. Intervals compare by it.
func (p Period) Length() Int128 {
	days := int64(p.Months)*30 + int64(p.Days)
	hi, lo := bits.Mul64(uint64(days), uint64(Day))
	length, _ := Int128{int64(hi) - days>>63&Day, lo}.Add(Widen(p.Micros))
	return length
}

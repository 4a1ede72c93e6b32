package vector

import "math"

// The watermark before any time is known, and once the input is complete.
const (
	MinTime int64 = math.MinInt64
	MaxTime int64 = math.MaxInt64
)

// Shift returns time + micros. MinTime and MaxTime stay as they are, and a
// result past either becomes it.
func Shift(time, micros int64) int64 {
	shifted := time + micros
	switch {
	case time == MinTime || time == MaxTime:
		return time
	case micros > 0 && shifted < time:
		return MaxTime
	case micros < 0 && shifted > time:
		return MinTime
	default:
		return shifted
	}
}

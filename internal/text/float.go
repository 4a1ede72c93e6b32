package text

import (
	"bytes"
	"math"
	"strconv"
)

// AppendFloat appends the shortest text that reads back as x, which has 32 or
// 64 bits. Magnitudes below 1e-4 or from 1e16 up have an exponent.
func AppendFloat(dst []byte, x float64, bits int) []byte {
	if math.Signbit(x) && !math.IsNaN(x) { // the sign of a NaN depends on the processor
		dst, x = append(dst, '-'), -x
	}
	if bits == 64 && x >= 1e-4 && x < 1e9 {
		// No two numbers of 15 digits share a double, so one that reads back as
		// x is the shortest.
		if n := int64(float64(x*1e6) + 0.5); float64(n)/1e6 == x {
			return appendMillionths(appendUnsigned(dst, uint64(n)/1e6), uint64(n)%1e6)
		}
	}
	switch {
	case x == 0:
		return append(dst, "0.0"...)
	case math.IsNaN(x):
		return append(dst, "nan"...)
	case math.IsInf(x, 0):
		return append(dst, "inf"...)
	}
	least, greatest := 1e-4, 1e16
	if bits == 32 {
		if least, greatest = float64(float32(least)), float64(float32(greatest)); isCloseCall(float32(x)) {
			bits = 64
		}
	}
	if x < least || x >= greatest {
		return strconv.AppendFloat(dst, x, 'e', -1, bits)
	}
	if dst = strconv.AppendFloat(dst, x, 'f', -1, bits); x == math.Trunc(x) {
		return append(dst, ".0"...)
	}
	return dst
}

// isCloseCall reports whether the shortest digits of a positive FLOAT depend on
// how a tie is broken. DuckDB prints such a value with the digits of a DOUBLE.
func isCloseCall(x float32) bool {
	if scaled := float64(x) * (1 << 14); scaled != math.Trunc(scaled) {
		return false // it has over ten digits, so it is not halfway between two of nine
	}
	var buffers [2][32]byte
	short := shortestDigits(buffers[0][:0], float64(x), 32)
	long := shortestDigits(buffers[1][:0], float64(x), 64)
	if len(long) == len(short)+1 && long[len(long)-1] == '5' {
		return true
	}
	if x < 1<<24 {
		return false // the midpoints to its neighbours have more digits than it has
	}
	for _, toward := range [...]float32{0, math.MaxFloat32} {
		midpoint := (float64(x) + float64(math.Nextafter32(x, toward))) / 2
		digits := shortestDigits(buffers[1][:0], midpoint, 64)
		if len(digits) < len(short) || bytes.Equal(digits, short) {
			return true
		}
	}
	return false
}

// shortestDigits returns the significant digits of a positive x, in buffer.
func shortestDigits(buffer []byte, x float64, bits int) []byte {
	digits, _, _ := bytes.Cut(strconv.AppendFloat(buffer, x, 'e', -1, bits), []byte("e"))
	if len(digits) == 1 {
		return digits
	}
	digits[1] = digits[0] // over the point
	return digits[1:]
}

package state

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strings"

	"github.com/reprise/reprise/vector"
)

// Each value starts with a tag. Tags sort as the values do, and stay below
// escapedZero so that the end of a string is unambiguous.
const (
	tagListEnd  = 0x01
	tagValue    = 0x02
	tagZero     = 0x80 // an integer of n bytes has tagZero+n, or tagZero-1-n if it is negative
	tagNull     = 0xfe
	escapedZero = 0xff
	signBit     = 1 << 63
)

// AppendKey appends one row of the columns as a key. Keys are equal when SQL
// groups the rows together, and their bytes sort as the rows do, NULL last.
// Stored state depends on this encoding, so it never changes.
func AppendKey(dst []byte, columns []*vector.Vector, row int) []byte {
	for _, v := range columns {
		dst = appendValue(dst, v, row, true)
	}
	return dst
}

// AppendExact appends one value as [AppendKey] does, but keeps apart values
// that SQL finds equal, such as 0.0 and -0.0, so that reading loses nothing.
// Only NaNs are made one, since their bits depend on the processor.
func AppendExact(dst []byte, v *vector.Vector, row int) []byte {
	return appendValue(dst, v, row, false)
}

// AnyNull reports whether a row is NULL in any of the columns. Such a key
// joins with nothing.
func AnyNull(columns []*vector.Vector, row int) bool {
	for _, v := range columns {
		if v.IsNull(row) {
			return true
		}
	}
	return false
}

func appendValue(dst []byte, v *vector.Vector, row int, canonical bool) []byte {
	if v.IsNull(row) {
		return append(dst, tagNull)
	}
	switch v.Layout() {
	case vector.Ints:
		return appendInt(dst, v.Ints[row])
	case vector.Strings:
		return appendString(dst, v.Strings[row])
	case vector.Floats:
		return binary.BigEndian.AppendUint64(append(dst, tagValue), floatWord(v.Floats[row], canonical))
	case vector.Wides:
		wide := v.Wides[row]
		if canonical && v.Type.Kind == vector.Interval {
			wide = canonicalPeriod(wide.Period()).Wide()
		}
		return binary.BigEndian.AppendUint64(appendInt(dst, wide.Hi), wide.Lo)
	case vector.Spans:
		dst = append(dst, tagValue)
		for element := v.Spans[row].Start; element < v.Spans[row].End; element++ {
			dst = appendValue(dst, v.Children[0], int(element), canonical)
		}
		return append(dst, tagListEnd)
	default:
		dst = append(dst, tagValue)
		for _, field := range v.Children {
			dst = appendValue(dst, field, row, canonical)
		}
		return dst
	}
}

func appendInt(dst []byte, n int64) []byte {
	sign := n >> 63
	size := (bits.Len64(uint64(n^sign)) + 7) >> 3
	dst = append(dst, byte(tagZero+(int64(size)^sign)))
	return binary.BigEndian.AppendUint64(dst, uint64(n)<<(64-8*size))[:len(dst)+size]
}

func appendString(dst []byte, s string) []byte {
	// Four overlapping words cover the usual lengths with no branch between them.
	if at, last := len(dst), len(s)-8; uint(last) <= ShortKey-8 && cap(dst)-at >= ShortKey+2 {
		second, third := min(8, last), min(16, last)
		a, b, c, d := vector.Word(s, 0), vector.Word(s, second), vector.Word(s, third), vector.Word(s, last)
		const ones, highs = 0x0101010101010101, 0x8080808080808080
		if ((a-ones)&^a|(b-ones)&^b|(c-ones)&^c|(d-ones)&^d)&highs == 0 {
			out := (*[ShortKey + 2]byte)(dst[at : at+ShortKey+2])
			out[0], out[1+len(s)] = tagValue, 0
			binary.LittleEndian.PutUint64(out[1:], a)
			binary.LittleEndian.PutUint64(out[1+second:], b)
			binary.LittleEndian.PutUint64(out[1+third:], c)
			binary.LittleEndian.PutUint64(out[1+last:], d)
			return dst[:at+len(s)+2]
		}
	}
	dst = append(dst, tagValue)
	for {
		zero := strings.IndexByte(s, 0)
		if zero < 0 {
			return append(append(dst, s...), 0)
		}
		dst, s = append(append(dst, s[:zero]...), 0, escapedZero), s[zero+1:]
	}
}

func floatWord(x float64, canonical bool) uint64 {
	if canonical && x == 0 {
		x = 0
	} else if math.IsNaN(x) {
		x = math.NaN()
	}
	word := math.Float64bits(x)
	return word ^ (uint64(int64(word)>>63) | signBit)
}

// canonicalPeriod spells an interval as days and less than a day.
func canonicalPeriod(p vector.Period) vector.Period {
	days := int64(p.Months)*30 + int64(p.Days) + p.Micros/vector.Day
	micros := p.Micros % vector.Day
	if days > 0 && micros < 0 {
		days, micros = days-1, micros+vector.Day
	} else if days < 0 && micros > 0 {
		days, micros = days+1, micros-vector.Day
	}
	if int64(int32(days)) != days {
		return p
	}
	return vector.Period{Days: int32(days), Micros: micros}
}

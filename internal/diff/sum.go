package diff

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

// The parts of a float64.
const (
	fractionBits = 52
	exponents    = 1 << 11
	// leastPower is the power of two that the last bit stands for, at exponent 0.
	leastPower = -1075
)

// A sum adds up numbers of one type exactly, so that their order cannot show.
type sum struct {
	low, middle uint64 // with high, a 192-bit total of unscaled values
	high        int64
	mantissas   *[exponents]vector.Int128 // of finite floats, by exponent
	special     float64                   // of infinities and NaNs
}

// add adds some rows of v, if it is numeric.
func (s *sum) add(v *vector.Vector, rows []int32) {
	if !v.Type.Kind.IsNumeric() {
		return
	}
	layout, low, middle, high := v.Layout(), s.low, s.middle, s.high
	for _, row := range rows {
		var n vector.Int128
		switch {
		case v.IsNull(int(row)):
		case layout == vector.Ints:
			n = vector.Widen(v.Ints[row])
		case layout == vector.Wides:
			n = v.Wides[row]
		default:
			s.addFloat(v.Floats[row])
		}
		var carry uint64
		low, carry = bits.Add64(low, n.Lo, 0)
		middle, carry = bits.Add64(middle, uint64(n.Hi), carry)
		high += n.Hi>>63 + int64(carry)
	}
	s.low, s.middle, s.high = low, middle, high
}

func (s *sum) addFloat(x float64) {
	word := math.Float64bits(x)
	exponent, mantissa := word>>fractionBits%exponents, int64(word%(1<<fractionBits))
	switch exponent {
	case exponents - 1:
		s.special += x
		return
	case 0:
		exponent = 1
	default:
		mantissa += 1 << fractionBits
	}
	if s.mantissas == nil {
		s.mantissas = new([exponents]vector.Int128)
	}
	sign := int64(word) >> 63
	s.mantissas[exponent], _ = s.mantissas[exponent].Add(vector.Widen(mantissa ^ sign - sign))
}

// A balance is sums of any types, added and subtracted.
type balance struct {
	finite  big.Rat
	special float64
}

// add adds a sum of values of type t, times a sign.
func (b *balance) add(s *sum, t vector.Type, sign int64) {
	total := vector.Int128{Hi: s.high, Lo: s.middle}.Big()
	total.Add(total.Lsh(total, 64), new(big.Int).SetUint64(s.low))
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.Scale)), nil)
	if s.mantissas != nil {
		for exponent, mantissa := range s.mantissas {
			if mantissa != (vector.Int128{}) {
				total.Add(total, new(big.Int).Lsh(mantissa.Big(), uint(exponent)))
			}
		}
		unit.Lsh(unit, -leastPower)
	}
	b.finite.Add(&b.finite, new(big.Rat).SetFrac(total.Mul(total, big.NewInt(sign)), unit))
	b.special += float64(float64(sign) * s.special)
}

// format prints a balance of values of two types, or nothing unless they are numbers.
func (b *balance) format(x, y vector.Type) string {
	numeric := func(t vector.Type) bool { return t.Kind.IsNumeric() || t.Kind == vector.Null }
	switch {
	case !numeric(x) || !numeric(y) || x.Kind == vector.Null && y.Kind == vector.Null:
		return ""
	case x.Layout() != vector.Floats && y.Layout() != vector.Floats:
		return b.finite.FloatString(int(max(x.Scale, y.Scale)))
	case math.IsNaN(b.special):
		// Processors differ in the sign of the NaNs that they make.
		return string(text.AppendFloat(nil, math.NaN(), 64))
	case b.special != 0:
		return string(text.AppendFloat(nil, b.special, 64))
	default:
		rounded, _ := b.finite.Float64()
		return string(text.AppendFloat(nil, rounded, 64))
	}
}

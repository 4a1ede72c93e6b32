package text

import (
	"math/bits"
	"strings"

	"github.com/reprise/reprise/vector"
)

// A numeral is a decimal number in any spelling, split into its parts.
type numeral struct {
	negative        bool
	whole, fraction string // digits, with underscores between some
	exponent        int
}

// maxExponent is the largest exponent of an integer or a DECIMAL.
const maxExponent = 1<<15 - 1

// scanNumeral returns the zero numeral if s is not one.
func scanNumeral(s string) (numeral, bool) {
	var n numeral
	s, n.negative = cutSign(trim(s))
	n.whole, s = cutDigits(s, 10)
	if strings.HasPrefix(s, ".") {
		n.fraction, s = cutDigits(s[1:], 10)
	}
	if n.whole == "" && n.fraction == "" {
		return numeral{}, false
	}
	if s == "" {
		return n, true
	}
	unsigned, negative := cutSign(s[1:])
	exponent, ok := parseRadix(unsigned, 10)
	if !ok || s[0] != 'e' && s[0] != 'E' || exponent.Compare(vector.Widen(maxExponent)) > 0 {
		return numeral{}, false
	}
	if n.exponent = int(exponent.Lo); negative {
		n.exponent = -n.exponent
	}
	return n, true
}

// magnitude returns |n| * 10^scale, rounded with halves up, as an unsigned
// number, and whether it fits.
func (n numeral) magnitude(scale int) (x vector.Int128, ok bool) {
	// How many digits, written or not, come before the place of rounding.
	wanted := len(n.whole) - strings.Count(n.whole, "_") + n.exponent + scale
	if wanted < 0 {
		return x, true
	}
	for _, digits := range [...]string{n.whole, n.fraction} {
		for i := range len(digits) {
			if digits[i] == '_' {
				continue
			}
			digit := uint64(digits[i] - '0')
			if wanted == 0 {
				return multiplyAdd(x, 1, digit/5)
			}
			if x, ok = multiplyAdd(x, 10, digit); !ok {
				return x, false
			}
			wanted--
		}
	}
	for ok = true; ok && wanted > 0 && x != (vector.Int128{}); wanted-- {
		x, ok = multiplyAdd(x, 10, 0)
	}
	return x, ok
}

// parseRadix parses digits of the given base, with no sign.
func parseRadix(s string, base uint64) (x vector.Int128, ok bool) {
	digits, rest := cutDigits(s, base)
	ok = digits != "" && rest == ""
	for i := 0; ok && i < len(digits); i++ {
		if digits[i] != '_' {
			x, ok = multiplyAdd(x, base, digitValue(digits[i]))
		}
	}
	return x, ok && x.Hi >= 0
}

// cutDigits splits s after its leading digits, which single underscores may separate.
func cutDigits(s string, base uint64) (digits, rest string) {
	end := 0
	for end < len(s) && digitValue(s[end]) < base {
		end++
		if end+1 < len(s) && s[end] == '_' && digitValue(s[end+1]) < base {
			end++
		}
	}
	return s[:end], s[end:]
}

// digitValue returns 16 or more for what is not a hexadecimal digit.
func digitValue(c byte) uint64 {
	if isDigit(c) {
		return uint64(c - '0')
	}
	return uint64(c|' '-'a') + 10
}

// multiplyAdd returns x*factor + term with x taken as unsigned, and whether it fits.
func multiplyAdd(x vector.Int128, factor, term uint64) (vector.Int128, bool) {
	middle, lo := bits.Mul64(x.Lo, factor)
	over, hi := bits.Mul64(uint64(x.Hi), factor)
	lo, carry := bits.Add64(lo, term, 0)
	hi, carry = bits.Add64(hi, middle, carry)
	return vector.Int128{Hi: int64(hi), Lo: lo}, over|carry == 0
}

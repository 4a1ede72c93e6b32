package vector

import (
	"cmp"
	"math/big"
	"math/bits"
)

// Int128 is a two's complement integer: a HUGEINT, or a wide DECIMAL unscaled.
type Int128 struct {
	Hi int64
	Lo uint64
}

// Widen returns n as an Int128.
func Widen(n int64) Int128 { return Int128{n >> 63, uint64(n)} }

// Narrow returns x as an int64, and whether it fits.
func (x Int128) Narrow() (int64, bool) { return int64(x.Lo), x.Hi == int64(x.Lo)>>63 }

// Add returns x + y, wrapped, and whether it fits.
func (x Int128) Add(y Int128) (Int128, bool) {
	lo, carry := bits.Add64(x.Lo, y.Lo, 0)
	hi := x.Hi + y.Hi + int64(carry)
	return Int128{hi, lo}, (x.Hi^hi)&(y.Hi^hi) >= 0
}

// Neg returns -x. The least value is its own negation.
func (x Int128) Neg() Int128 {
	lo, borrow := bits.Sub64(0, x.Lo, 0)
	return Int128{-x.Hi - int64(borrow), lo}
}

// Compare returns -1, 0 or 1 as x is less than, equal to or greater than y.
func (x Int128) Compare(y Int128) int {
	if x.Hi != y.Hi {
		return cmp.Compare(x.Hi, y.Hi)
	}
	return cmp.Compare(x.Lo, y.Lo)
}

// Big returns x as a new big.Int.
func (x Int128) Big() *big.Int {
	n := big.NewInt(x.Hi)
	return n.Add(n.Lsh(n, 64), new(big.Int).SetUint64(x.Lo))
}

// FromBig returns n as an Int128, and whether it fits.
func FromBig(n *big.Int) (Int128, bool) {
	hi := new(big.Int).Rsh(n, 64)
	lo := new(big.Int).Sub(n, new(big.Int).Lsh(hi, 64))
	return Int128{hi.Int64(), lo.Uint64()}, hi.IsInt64()
}

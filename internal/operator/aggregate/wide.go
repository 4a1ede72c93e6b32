package aggregate

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
)

// wide is a two's complement integer in the heap, in units of the smallest
// double. It spans every double, with room for 2^64 additions.
type wide struct {
	*States
	offset uint64
}

const (
	wideWords        = 34
	wideBytes        = 8 * wideWords
	fractionBits     = 52
	smallestExponent = 1074 // the smallest double is 2^-1074
)

func (w wide) word(i int) uint64 { return w.heapWord(w.offset + uint64(8*i)) }

func (w wide) setWord(i int, value uint64) {
	binary.LittleEndian.PutUint64(w.heap[w.offset+uint64(8*i):], value)
}

// addFloat adds a finite double.
func (w wide) addFloat(x float64) {
	word := math.Float64bits(math.Abs(x))
	fraction, shift := word&(1<<fractionBits-1), int(word>>fractionBits)
	if shift > 0 {
		fraction, shift = fraction|1<<fractionBits, shift-1
	}
	combine := bits.Add64
	if x < 0 {
		combine = bits.Sub64
	}
	low, high := fraction<<(shift%64), fraction>>(64-shift%64)
	var carry uint64
	for i := shift / 64; i < wideWords && low|high|carry != 0; i++ {
		word, carry = combine(w.word(i), low, carry)
		w.setWord(i, word)
		low, high = high, 0
	}
}

func (w wide) add(other wide) {
	var word, carry uint64
	for i := range wideWords {
		word, carry = bits.Add64(w.word(i), other.word(i), carry)
		w.setWord(i, word)
	}
}

func (w wide) rational() *big.Rat {
	n := big.NewInt(int64(w.word(wideWords - 1)))
	for i := wideWords - 2; i >= 0; i-- {
		n.Add(n.Lsh(n, 64), new(big.Int).SetUint64(w.word(i)))
	}
	return new(big.Rat).SetFrac(n, new(big.Int).Lsh(big.NewInt(1), smallestExponent))
}

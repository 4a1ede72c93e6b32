package aggregate

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/reprise/reprise/vector"
)

// sketch is a HyperLogLog of one-byte registers. Its size, hash and estimator
// (Ertl's, from "New cardinality estimation algorithms for HyperLogLog sketches")
// give DuckDB's values, except for intervals and nested types.
type sketch struct{}

const (
	registerBits = 6
	registers    = 1 << registerBits
	rankBits     = 64 - registerBits
	mixFactor    = 0xd6e8feb86659fd93
)

func (sketch) width() int { return registers / wordBytes }

func mix(x uint64) uint64 {
	x = (x ^ x>>32) * mixFactor
	x = (x ^ x>>32) * mixFactor
	return x ^ x>>32
}

func hashText(text string) uint64 {
	const seed, lengthFactor = 0xe17a1465, 0xc6a4a7935bd1e995
	hash := seed ^ uint64(len(text))*lengthFactor
	for len(text) > 0 {
		var word [wordBytes]byte
		text = text[copy(word[:], text):]
		hash = (hash ^ binary.LittleEndian.Uint64(word[:])) * mixFactor
	}
	return mix(hash)
}

func hashFloat(x float64, single bool) uint64 {
	const singleNaN, doubleNaN = 0x7fc0 << 16, 0x7ff8 << 48
	switch {
	case x == 0:
		return mix(0)
	case math.IsNaN(x) && single:
		return mix(singleNaN)
	case math.IsNaN(x):
		return mix(doubleNaN)
	case single:
		return mix(uint64(math.Float32bits(float32(x))))
	default:
		return mix(math.Float64bits(x))
	}
}

// integerMask returns the bits of an integer that are hashed.
func integerMask(t vector.Type) uint64 {
	const digitsIn32Bits = 9
	if t.Kind <= vector.Integer || t.Kind == vector.Date || t.Kind == vector.Decimal && t.Precision <= digitsIn32Bits {
		return math.MaxUint32
	}
	return math.MaxUint64
}

func register(words []uint64, index uint64) uint64 {
	return words[index/wordBytes] >> (index % wordBytes * 8) & math.MaxUint8
}

func raise(words []uint64, index, rank uint64) {
	if held := register(words, index); rank > held {
		words[index/wordBytes] += (rank - held) << (index % wordBytes * 8)
	}
}

func observe(words []uint64, hash uint64) {
	raise(words, hash%registers, uint64(bits.TrailingZeros64(hash>>registerBits|1<<rankBits)+1))
}

func (sketch) update(c cells, groups []uint32, argument *vector.Vector) {
	if kind := argument.Type.Kind; kind == vector.Interval || kind.IsNested() {
		eachKey(argument, func(row int, key []byte) { observe(c.of(groups[row]), hashText(vector.View(key))) })
		return
	}
	mask := integerMask(argument.Type)
	for row, group := range groups {
		if argument.IsNull(row) {
			continue
		}
		switch words := c.of(group); argument.Layout() {
		case vector.Ints:
			observe(words, mix(uint64(argument.Ints[row])&mask))
		case vector.Floats:
			observe(words, hashFloat(argument.Floats[row], argument.Type.Kind == vector.Float))
		case vector.Wides:
			observe(words, mix(argument.Wides[row].Lo)^mix(uint64(argument.Wides[row].Hi)))
		default:
			observe(words, hashText(argument.Strings[row]))
		}
	}
}

func (sketch) merge(dst cells, to []uint32, src cells, from []uint32) {
	for i, group := range to {
		words := dst.of(group)
		for j, other := range src.of(from[i])[:registers/wordBytes] {
			// Ranks are below 128, so each byte's top bit can take its comparison.
			const tops = 0x8080808080808080
			keep := ((words[j] | tops) - other) & tops >> 7 * math.MaxUint8
			words[j] = words[j]&keep | other&^keep
		}
	}
}

func (sketch) finish(c cells, group uint32, out *vector.Vector, row int) bool {
	var counts [rankBits + 2]float64
	words := c.of(group)
	for index := range uint64(registers) {
		counts[register(words, index)]++
	}
	z := float64(registers * fullCorrection(1-counts[rankBits+1]/registers))
	for rank := rankBits; rank > 0; rank-- {
		z = float64((z + counts[rank]) / 2)
	}
	z += float64(registers * emptyCorrection(counts[0]/registers))
	out.Ints[row] = int64(min(math.Round(registers*registers/(2*math.Ln2)/z), 1<<62))
	return true
}

// emptyCorrection is Ertl's sigma, of the share of registers that are empty.
func emptyCorrection(share float64) float64 {
	if share == 1 {
		return math.Inf(1)
	}
	sum := share
	for weight, before := 1.0, -1.0; sum != before; weight *= 2 {
		share *= share
		before, sum = sum, sum+float64(share*weight)
	}
	return sum
}

// fullCorrection is Ertl's tau, of the share of registers that can still rise.
func fullCorrection(share float64) float64 {
	if share == 0 {
		return 0
	}
	sum := 1 - share
	for weight, before := 0.5, -1.0; sum != before; weight /= 2 {
		share = math.Sqrt(share)
		before, sum = sum, sum-float64((1-share)*(1-share)*weight)
	}
	return sum / 3
}

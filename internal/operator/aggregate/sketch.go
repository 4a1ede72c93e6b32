package aggregate

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/vector"
)

// sketch is a HyperLogLog of one-byte registers. Its size, hash and estimator
// (Ertl's, from "New cardinality estimation algorithms for HyperLogLog sketches")
// give DuckDB's values, except for intervals and nested types.
//
// Its block is a log of ranks, each as two bytes with its register's index, until
// that would take half the room of the registers. Then it holds them all.
type sketch struct{}

const (
	registerBits = 10
	registers    = 1 << registerBits
	rankBits     = 64 - registerBits
	mixFactor    = 0xd6e8feb86659fd93
)

func (sketch) width() int { return blockWidth }

func mix(x uint64) uint64 {
	x = (x ^ x>>32) * mixFactor
	x = (x ^ x>>32) * mixFactor
	return x ^ x>>32
}

func hashText(text string) uint64 {
	const seed, lengthFactor = 0xe17a1465, 0xc6a4a7935bd1e995
	hash := seed ^ uint64(len(text))*lengthFactor
	whole := len(text) &^ (wordBytes - 1)
	for at := 0; at < whole; at += wordBytes {
		hash = (hash ^ vector.Word(text, at)) * mixFactor
	}
	if rest := len(text) - whole; rest > 0 && whole > 0 {
		hash = (hash ^ vector.Word(text, len(text)-wordBytes)>>(64-8*rest)) * mixFactor
	} else if rest > 0 {
		var word [wordBytes]byte
		copy(word[:], text)
		hash = (hash ^ binary.LittleEndian.Uint64(word[:])) * mixFactor
	}
	return mix(hash)
}

func hashFloat(x float64, single bool) uint64 {
	switch x = vector.OneNaN(x); {
	case x == 0:
		return mix(0)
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

// An observation is a rank above the index of its register.
type observation uint16

func observe(hash uint64) observation {
	return observation(bits.TrailingZeros64(hash>>registerBits|1<<rankBits)+1)<<registerBits | observation(hash%registers)
}

func observationAt(log []byte, at int) observation {
	return observation(binary.LittleEndian.Uint16(log[at:]))
}

func (o observation) raise(all *[registers]byte) {
	all[o%registers] = max(all[o%registers], byte(o/registers))
}

// spell returns the registers that a log stands for.
func spell(log []byte) (all [registers]byte) {
	for at := 0; at < len(log); at += 2 {
		observationAt(log, at).raise(&all)
	}
	return all
}

// tidy leaves in a log one observation for each register.
func tidy(s *States, b block) {
	log := b.bytes(s)
	all, kept := spell(log), 0
	for at := 0; at < len(log); at += 2 {
		index := observationAt(log, at) % registers
		binary.LittleEndian.PutUint16(log[kept:], uint16(all[index])*registers+uint16(index))
		kept += 2 * oneIf(all[index] != 0)
		all[index] = 0
	}
	b[blockLength] = uint64(kept)
}

func densify(s *States, b block) {
	all := spell(b.bytes(s))
	b.set(s, all[:])
}

// record adds an observation to a block of either kind.
func record(s *States, b block, o observation) {
	const shortLog = 64
	if full := b[blockLength]; full == b[blockCapacity] && full < registers {
		if full > shortLog {
			tidy(s, b)
		}
		if crowded := 2*b[blockLength] >= full; crowded && full >= registers/2 {
			densify(s, b)
		} else if crowded {
			b.reserve(s, max(4*full, wordBytes))
		}
	}
	if b[blockLength] == registers {
		o.raise((*[registers]byte)(b.bytes(s)))
		return
	}
	binary.LittleEndian.PutUint16(s.heap[b[blockOffset]+b[blockLength]:], uint16(o))
	b[blockLength] += 2
}

func (sketch) update(c cells, groups []uint32, argument *vector.Vector) {
	// Hashing comes first, so that the loop that misses the cache is short.
	var observed [256]observation
	argument.Warm()
	for first := 0; first < len(groups); first += len(observed) {
		some := observed[:min(len(observed), len(groups)-first)]
		observeRows(some, argument, first)
		for i, o := range some {
			if b := block(c.of(groups[first+i])); b[blockLength] == registers {
				o.raise((*[registers]byte)(c.heap[b[blockOffset]:]))
			} else if o != 0 {
				record(c.States, b, o)
			}
		}
	}
}

// observeRows sets the observations of the rows from the first on. That of a NULL is 0.
func observeRows(observed []observation, v *vector.Vector, first int) {
	var key []byte
	mask, keyed := integerMask(v.Type), v.Type.Kind == vector.Interval || v.Type.Kind.IsNested()
	for i := range observed {
		switch row := first + i; {
		case v.IsNull(row):
			observed[i] = 0
		case v.Layout() == vector.Strings:
			observed[i] = observe(hashText(v.Strings[row]))
		case v.Layout() == vector.Ints:
			observed[i] = observe(mix(uint64(v.Ints[row]) & mask))
		case v.Layout() == vector.Floats:
			observed[i] = observe(hashFloat(v.Floats[row], v.Type.Kind == vector.Float))
		case keyed:
			key = state.AppendKey(key[:0], []*vector.Vector{v}, row)
			observed[i] = observe(hashText(vector.View(key)))
		default:
			observed[i] = observe(mix(v.Wides[row].Lo) ^ mix(uint64(v.Wides[row].Hi)))
		}
	}
}

func (sketch) merge(dst cells, to []uint32, src cells, from []uint32) {
	for i, group := range to {
		into, other := block(dst.of(group)), block(src.of(from[i]))
		if log := other.bytes(src.States); len(log) < registers {
			for at := 0; at < len(log); at += 2 {
				record(dst.States, into, observationAt(log, at))
			}
			continue
		}
		if into[blockLength] < registers {
			densify(dst.States, into)
		}
		raiseAll(into.words(dst.States), other.words(src.States))
	}
}

// raiseAll makes each byte of some words at least that of others. All are below 128.
func raiseAll(words, others []uint64) {
	const highs = 0x8080808080808080
	for i, other := range others {
		keep := ((words[i] | highs) - other) & highs >> 7 * math.MaxUint8
		words[i] = words[i]&keep | other&^keep
	}
}

func (sketch) finish(c cells, group uint32, out *vector.Vector, row int) bool {
	var counts [rankBits + 2]float64 // of the registers, by rank
	if b := block(c.of(group)); b[blockLength] == registers {
		for _, rank := range b.bytes(c.States) {
			counts[rank]++
		}
	} else {
		tidy(c.States, b)
		log := b.bytes(c.States)
		counts[0] = float64(registers - len(log)/2)
		for at := 0; at < len(log); at += 2 {
			counts[observationAt(log, at)/registers]++
		}
	}
	z := float64(registers * fullCorrection(1-float64(counts[rankBits+1]/registers)))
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

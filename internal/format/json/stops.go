package json

import (
	"math/bits"
	"slices"

	"github.com/reprise/reprise/internal/text"
)

// Each byte of a word set to 1, and to 0x80.
const (
	ones  = 0x0101010101010101
	highs = 0x8080808080808080
)

// blockSize is how many bytes are marked at a time.
const blockSize = 64

// mark builds the chunk's bitmaps, each with a spare word after it. A stop is a
// byte that ends a run of plain string contents: a quote, a backslash or a control
// character. A foreign byte is one that is not ASCII. The bitmap of bytes that are
// not digits is for followRoutes alone, and is filled only where that can run.
func (d *decoder) mark(data []byte) {
	size := (len(data) + blockSize - 1) / blockSize * blockSize
	each := size/8 + 8
	d.bitmaps = slices.Grow(d.bitmaps[:0], 3*each)[:3*each]
	stops, foreign, nonDigits := d.bitmaps[:each], d.bitmaps[each:2*each], d.bitmaps[2*each:]
	markBlocks(stops, foreign, nonDigits, data[:size])
	d.stops, d.foreign, d.nonDigits = bufferOf(stops), bufferOf(foreign), bufferOf(nonDigits)
}

// markPortable fills the bitmaps for data made of whole blocks.
func markPortable(stops, foreign, data []byte) {
	const gather = 0x0002040810204081 // multiplying by it moves the 8 high bits to the top byte
	words := bufferOf(data)
	stops, foreign = stops[:len(data)/8], foreign[:len(data)/8]
	for i := range stops {
		word := words.word(8 * i)
		stops[i], foreign[i] = byte(text.JSONStops(word)*gather>>56), byte(word&highs*gather>>56)
	}
}

// bitsFrom returns at least visibleBits of a bitmap, from pos on.
func (b buffer) bitsFrom(pos int) uint64 { return b.word(pos>>3) >> (pos & 7) }

const visibleBits = 56

// nextStop returns the first position from pos on whose bit is set.
func (b buffer) nextStop(pos int) int {
	for {
		if rest := b.bitsFrom(pos); rest != 0 {
			return pos + bits.TrailingZeros64(rest)
		}
		pos += visibleBits
	}
}

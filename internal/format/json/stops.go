package json

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// Each byte of a word set to 1, and to 0x80.
const (
	ones  = 0x0101010101010101
	highs = 0x8080808080808080
)

// blockSize is how many bytes are marked at a time.
const blockSize = 64

// stopsOf returns a bitmap, reusing its memory, with a bit set for each byte of
// data that ends a run of plain string contents: a quote, a backslash or a
// control character. A spare word follows it. The data must have its padding.
func stopsOf(bitmap, data []byte) []byte {
	size := (len(data) + blockSize - 1) / blockSize * blockSize
	bitmap = slices.Grow(bitmap[:0], size/8+8)[:size/8+8]
	markStops(bitmap, data[:size])
	return bitmap
}

// markStopsPortable fills the bitmap for data made of whole blocks.
func markStopsPortable(bitmap, data []byte) {
	for i := range len(data) / 8 {
		// The product gathers the 8 high bits in its top byte.
		bitmap[i] = byte(stopBits(binary.LittleEndian.Uint64(data[8*i:])) * 0x0002040810204081 >> 56)
	}
}

// stopBits sets the high bit of each byte of a word that is a stop.
func stopBits(word uint64) uint64 {
	// Flipping bit 1 moves the quote next to the control characters.
	low := word &^ highs
	aboveQuote, notBackslash := (low^2*ones)+(0x80-0x21)*ones, (low^'\\'*ones)+0x7f*ones
	return highs &^ (word | aboveQuote&notBackslash)
}

// nextStop returns the first position from pos on whose bit is set.
func (b buffer) nextStop(pos int) int {
	for {
		if rest := b.word(pos>>3) >> (pos & 7); rest != 0 {
			return pos + bits.TrailingZeros64(rest)
		}
		pos += 56
	}
}

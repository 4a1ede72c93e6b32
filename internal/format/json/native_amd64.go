//go:build !purego

package json

import "golang.org/x/sys/cpu"

func isNative() bool { return cpu.X86.HasAVX2 && cpu.X86.HasBMI1 }

// sift keeps the lines that have a gap's text, moved on by advance, and returns their count.
// It and the next two put the rest in others, which must have room for all.
//
//go:noescape
func sift(next *gap, data buffer, lines, others []cursor, advance int) (count int)

// passStrings keeps the lines that have a gap's text and then the rest of a string,
// moved past both. It stores their tokens, unless those are nil.
//
//go:noescape
func passStrings(next *gap, data buffer, lines, others []cursor, tokens []token) (count int)

// escapeClasses has bits for the low half of a byte, and then for its high half. If the two share
// one of the lower four, the byte may follow a backslash. If they share a higher one, it is a hexadecimal digit.
var escapeClasses = func() (halves [2][16]byte) { //nolint:unused // the assembly reads it
	for bit, class := range []string{`"/`, `\`, "bfn", "rtu", "0123456789", "ABCDEFabcdef"} {
		for _, c := range []byte(class) {
			halves[0][c%16] |= 1 << bit
			halves[1][c/16] |= 1 << bit
		}
	}
	return halves
}()

// passNumbers is passStrings for numbers.
//
//go:noescape
func passNumbers(next *gap, data buffer, lines, others []cursor, tokens []token) (count int)

// readForms is [decoder.read], and returns how many rows it has put in others.
//
//go:noescape
func readForms(all *forms, data buffer, tokens []token, values []int64, others []int32, limit int64) (count int)

// passPlain passes whole blocks of data, which has at least one and starts outside a string. It stops
// at a backslash, a bracket outside strings or a line end within one, and says whether that is in a string.
//
//go:noescape
func passPlain(data []byte) (length int, inString bool)

func findLineEnds(data []byte, start int, ends *lineEnds) int {
	if !isNative() {
		return findLineEndsPortable(data, start, ends)
	}
	count := findLineEndsAVX2(data, start, ends)
	for int(ends[count-1]) >= len(data) { // in the padding
		count--
	}
	return count
}

//go:noescape
func findLineEndsAVX2(data []byte, start int, ends *lineEnds) (count int)

func markBlocks(stops, data []byte) {
	if cpu.X86.HasAVX2 {
		markAVX2(stops, data)
	} else {
		markPortable(stops, data)
	}
}

//go:noescape
func markAVX2(stops, data []byte)

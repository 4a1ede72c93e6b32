//go:build !purego

package json

import (
	"golang.org/x/sys/cpu"

	"github.com/reprise/reprise/vector"
)

func canFollowRoutes() bool { return cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 }

// followRoutes reads lines from start on into the records and tokens from row on,
// until it runs out of either or a line leaves the routes. That line may have left
// tokens behind. Every field must have as many tokens as there are records.
//
//go:noescape
func followRoutes(first *gap, data []byte, stops, nonDigits buffer, records []vector.Span, start, row int) (nextStart, nextRow int)

func markBlocks(stops, foreign, nonDigits, data []byte) {
	if cpu.X86.HasAVX2 {
		markAVX2(stops, foreign, nonDigits, data)
	} else {
		markPortable(stops, foreign, data)
	}
}

//go:noescape
func markAVX2(stops, foreign, nonDigits, data []byte)

//go:build !amd64 || purego

package json

import "github.com/reprise/reprise/vector"

func canFollowRoutes() bool { return false }

// followRoutes reads no lines here, which leaves them all to the scanner.
func followRoutes(_ *gap, _ []byte, _, _ buffer, _ []vector.Span, start, row int) (nextStart, nextRow int) {
	return start, row
}

func markBlocks(stops, foreign, _, data []byte) { markPortable(stops, foreign, data) }

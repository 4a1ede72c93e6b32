//go:build !purego

package json

import "golang.org/x/sys/cpu"

func markBlocks(stops, foreign, data []byte) {
	if cpu.X86.HasAVX2 {
		markAVX2(stops, foreign, data)
	} else {
		markPortable(stops, foreign, data)
	}
}

//go:noescape
func markAVX2(stops, foreign, data []byte)

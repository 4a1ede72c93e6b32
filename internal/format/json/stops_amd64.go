//go:build !purego

package json

import "golang.org/x/sys/cpu"

func markStops(bitmap, data []byte) {
	if cpu.X86.HasAVX2 {
		markStopsAVX2(bitmap, data)
	} else {
		markStopsPortable(bitmap, data)
	}
}

//go:noescape
func markStopsAVX2(bitmap, data []byte)

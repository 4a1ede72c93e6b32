package json

import (
	"encoding/binary"
	"unsafe"
)

// A buffer reads memory without bounds checks. This file holds all of the
// package's unsafe code.
//
// Callers stay in bounds because every scan stops at a newline, the data ends
// with one, and no load reaches further past it than the format's padding.
type buffer struct{ base unsafe.Pointer }

func bufferOf(data []byte) buffer { return buffer{unsafe.Pointer(unsafe.SliceData(data))} }

func (b buffer) at(pos int) byte { return *(*byte)(unsafe.Add(b.base, pos)) }

// word returns the 8 bytes from pos on, the first of them lowest.
func (b buffer) word(pos int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(b.base, pos))[:])
}

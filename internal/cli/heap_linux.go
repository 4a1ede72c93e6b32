package cli

import (
	"bytes"
	"os"
	"runtime/debug"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// heapPages is a gigabyte of the heap, for a system that gives huge pages only on request. They spare large state most of its
// page faults and misses of the TLB. The runtime has no such setting, but it reuses memory that is freed, which keeps the advice.
type heapPages struct{ address uintptr }

const advisedBytes = 1 << 30

// advise asks for huge pages, or for no more of them. Its first use takes the heap's next gigabyte, and touches none of it.
func (p *heapPages) advise(huge bool) {
	if p.address == 0 {
		if !canAdvise() {
			return
		}
		p.address = garbage(advisedBytes)
		defer debug.FreeOSMemory()
	}
	advice := unix.MADV_NOHUGEPAGE
	if huge {
		advice = unix.MADV_HUGEPAGE
	}
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, p.address, advisedBytes, uintptr(advice)) // it is only advice
}

func canAdvise() bool {
	mode, _ := os.ReadFile("/sys/kernel/mm/transparent_hugepage/enabled")
	if !bytes.Contains(mode, []byte("[madvise]")) {
		return false
	}
	// A refusal would be fatal to the runtime, so the system is asked first, and for more.
	trial, err := unix.Mmap(-1, 0, 2*advisedBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	return err == nil && unix.Munmap(trial) == nil
}

// garbage takes its memory from a Builder, because make might clear it, and so touch all of it.
//
//go:noinline
func garbage(size int) uintptr {
	var room strings.Builder
	room.Grow(size)
	room.WriteByte(0)
	return uintptr(unsafe.Pointer(unsafe.StringData(room.String())))
}

package cli

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

var hugePages sync.Once

// tuneHeap suits the process's heap to the room for state, which is 0 for the default.
func tuneHeap(memory int64) {
	const buffers = 128 << 20
	switch {
	case os.Getenv("GOMEMLIMIT") != "":
	case memory == 0:
		hugePages.Do(awaitLargeHeap)
	case memory < math.MaxInt64/2:
		// Well past the room for state, the collector works harder instead of letting garbage double the heap.
		debug.SetMemoryLimit(memory + memory/2 + buffers)
	}
}

// awaitLargeHeap turns to huge pages once the heap is more than read buffers. A smaller one only loses by them.
func awaitLargeHeap() {
	const large = 56 << 20
	afterCollection(func() {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		if metrics.Read(live); live[0].Value.Uint64() < large {
			awaitLargeHeap()
		} else {
			useHugePages()
		}
	})
}

// paceCollections spares a small job the collections at each doubling of a heap that starts at 4 MiB. It also gives
// garbage less room once the last collection is a while ago: a long run makes little, and would still double its heap.
func paceCollections() {
	const (
		firstAt64MiB, usual, tight = 1600, 100, 15
		while                      = 400 * time.Millisecond
	)
	if os.Getenv("GOGC") != "" {
		return
	}
	debug.SetGCPercent(firstAt64MiB)
	tighten := time.AfterFunc(math.MaxInt64, func() { debug.SetGCPercent(tight) })
	var loosen func()
	loosen = func() {
		debug.SetGCPercent(usual)
		tighten.Reset(while)
		afterCollection(loosen)
	}
	afterCollection(loosen)
}

func afterCollection(do func()) {
	runtime.AddCleanup(new(*byte), func(do func()) { do() }, do)
}

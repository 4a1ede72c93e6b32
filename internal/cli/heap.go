package cli

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/room"
)

// buffers is about what the process takes beside its state.
const buffers = 128 << 20

var hugePages sync.Once

// tuneHeap suits the process's heap to the room for state, which is 0 for the default.
func tuneHeap(memory int64) {
	const leastForHugePages = 3 << 30
	switch {
	case os.Getenv("GOMEMLIMIT") != "":
	case memory == 0 && room.Total() >= leastForHugePages:
		hugePages.Do(choosePages)
	case memory > 0 && memory < math.MaxInt64/2:
		// Well past the room for state, the collector works harder instead of letting garbage double the heap.
		debug.SetMemoryLimit(min(memory+memory/2+buffers, debug.SetMemoryLimit(-1)))
	}
}

// guardHeap keeps garbage within the process's memory. If what is in use nearly fills that, it ends the
// process with a reason, before the system does so with none. That is as safe as any crash.
func guardHeap(fail func(error) int) {
	total := room.Heap()
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	reserve := max(min(total/4, buffers), total/10)
	debug.SetMemoryLimit(total - reserve - reserve/4)
	var check func()
	check = func() {
		if live := liveHeap(); live > total-reserve {
			os.Exit(fail(diag.New(diag.Failed, "out of memory: %s is in use, and the process has %s", size(live), size(room.Total())).
				WithHint("nothing is lost; give it more memory or fewer --workers, or look for very long texts or lists")))
		}
		afterCollection(check)
	}
	afterCollection(check)
}

func liveHeap() int64 {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	return int64(live[0].Value.Uint64())
}

// choosePages has the heap use huge pages while they pay. A short job gains once it has more than read buffers.
// In a long one the system fills in each page that garbage has touched, so a modest heap would creep to twice its size.
func choosePages() {
	const largeAtFirst, large, first = 56 << 20, 256 << 20, 10 * time.Second
	var pages heapPages
	var choose func()
	began, huge := time.Now(), false
	choose = func() {
		live := liveHeap()
		if pays := live >= large || time.Since(began) < first && (huge || live >= largeAtFirst); pays != huge {
			huge = pays
			pages.advise(huge)
		}
		afterCollection(choose)
	}
	afterCollection(choose)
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

// Package room knows how much memory the process may use, and fits limits to it.
package room

import (
	"fmt"
	"math"
	"sync"
	"syscall"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"
)

// Total returns the least of the machine's memory, the limit of the process's control group, and ulimit -d.
func Total() int64 { return total() }

var total = sync.OnceValue(func() int64 {
	least := uint64(math.MaxInt64)
	for _, ask := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup, dataLimit} {
		if bytes, err := ask(); err == nil && bytes > 0 {
			least = min(least, bytes)
		}
	}
	return int64(least)
})

// Heap is what of [Total] the heap can have. Unlike the others, ulimit -d also counts the tables that the runtime maps and never touches.
func Heap() int64 {
	const untouched = 72 << 20
	if limit, err := dataLimit(); err == nil && limit > 2*untouched {
		return int64(min(uint64(Total()), limit-untouched))
	}
	return Total()
}

func dataLimit() (uint64, error) {
	var limit syscall.Rlimit
	err := syscall.Getrlimit(syscall.RLIMIT_DATA, &limit)
	return limit.Cur, err
}

// A Limit is on things that are held in memory together. A small process has a lower one, so that it can
// still refuse. Passing it must therefore stop the work, and never change a result.
type Limit struct {
	Usual int64
	// Cost is how many bytes the process must have for each thing.
	Cost int64
}

// Most returns the limit in this process.
func (l Limit) Most() int64 { return min(l.Usual, Total()/l.Cost) }

// Count spells a limit on a number of things, and why it is lower than usual, if it is.
func (l Limit) Count(things string) string {
	return fmt.Sprintf("%d %s%s", l.Most(), things, l.cause())
}

// Size is [Limit.Count] for bytes.
func (l Limit) Size() string { return fmt.Sprintf("%d MiB%s", l.Most()>>20, l.cause()) }

func (l Limit) cause() string {
	if l.Most() == l.Usual {
		return ""
	}
	return " in a process with " + humanize.IBytes(uint64(Total())) + " of memory"
}

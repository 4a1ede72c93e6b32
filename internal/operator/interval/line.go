package interval

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/reprise/reprise/internal/operator/order"
	"github.com/reprise/reprise/vector"
)

// An entry stands for a held row. Its key is the row's time, and its value is
// 32 bits of the hash of the row's key, above its ref.
type entry = order.Item

// nullHash marks a key with a NULL, which pairs with nothing. Every other hash
// has hashMark set.
const (
	nullHash = 0
	hashMark = 1 << 31
)

func newEntry(time int64, hash uint32, r ref) entry {
	return entry{Key: time, Value: uint64(hash)<<32 | uint64(r)}
}

func hashOf(e entry) uint32 { return uint32(e.Value >> 32) }
func refOf(e entry) ref     { return ref(e.Value) }

// A line is the rows of one side whose keys fall in one range of buckets. A row
// waits until the watermark passes it. It then stands in order of time, looks
// back for partners, and stays for as long as later rows can reach it.
type line struct {
	waiting order.Heap
	entries []entry
	// Cursors into entries: the first that has not expired, has not been put in
	// the index, and has not been considered for padding.
	live, indexed, padded int
	// The index chains entries by hash, newest first. Each link is 1 + a position.
	heads, previous []uint32
}

// compact drops the expired entries once they are half of all.
func (l *line) compact() {
	if dropped := l.live; dropped > 0 && 2*dropped >= len(l.entries) {
		l.entries = l.entries[:copy(l.entries, l.entries[dropped:])]
		l.live, l.padded = 0, max(0, l.padded-dropped)
		l.dropIndex()
	}
}

func (l *line) dropIndex() { l.heads, l.indexed = l.heads[:0], l.live }

// arrive takes new entries. Those before the watermark go on the end, unsorted.
func (l *line) arrive(arrivals []entry, watermark int64) {
	for _, e := range arrivals {
		if e.Key < watermark {
			l.entries = append(l.entries, e)
		} else {
			l.waiting.Push(e)
		}
	}
}

// admit adds the waiting entries that are before the watermark, and sorts all
// that have come since there were so many. It returns those.
func (l *line) admit(watermark int64, since int, sorter *order.ItemSorter) []entry {
	for len(l.waiting) > 0 && l.waiting[0].Key < watermark {
		l.entries = append(l.entries, l.waiting.Pop())
	}
	sorter.Sort(l.entries[since:])
	return l.entries[since:]
}

// prepareIndex makes room for every entry, in a table so empty that most
// probes find no chain at all.
func (l *line) prepareIndex() {
	const slotsPerEntry = 4
	if need := slotsPerEntry*(len(l.entries)-l.live) + 1; len(l.heads) < need {
		l.dropIndex()
		l.heads = vector.Resized(l.heads, 1<<bits.Len(uint(need)))
		clear(l.heads)
	}
	l.previous = vector.Resized(l.previous, len(l.entries))
}

// expire passes over the entries before a time.
func (l *line) expire(before int64) {
	passed, _ := slices.BinarySearchFunc(l.entries[l.live:], before, func(e entry, time int64) int { return cmp.Compare(e.Key, time) })
	l.live += passed
}

func (l *line) bytes() int64 {
	const entryBytes, linkBytes = 16, 4
	return int64(entryBytes*(len(l.waiting)+len(l.entries)) + linkBytes*(len(l.heads)+len(l.previous)))
}

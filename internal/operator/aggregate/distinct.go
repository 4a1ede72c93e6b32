package aggregate

import (
	"sync"

	"github.com/reprise/reprise/vector"
)

// distinct gives another aggregate each of a group's values once. It decodes
// them from their keys, so it cannot show which of two equal values came first.
//
// Keys wait at the end of the table's log until there are several times as many
// as it holds, because looking up one group's together seldom misses the cache.
type distinct struct {
	table
	inner   accumulator // nil for count, which the table knows
	scratch *sync.Pool  // of *arrivals
}

const (
	// distinctSettled is the word with the length of the log before the keys that wait.
	distinctSettled = tableWidth
	distinctWidth   = distinctSettled + 1
	waitingFactor   = 4
	leastWaiting    = 64
)

// arrivals is values that are new to a group.
type arrivals struct {
	groups []uint32
	values *vector.Vector
}

func newDistinct(inner accumulator, argument vector.Type) distinct {
	if _, counts := inner.(count); counts {
		inner = nil
	}
	return distinct{inner: inner, scratch: &sync.Pool{New: func() any { return &arrivals{values: vector.New(argument)} }}}
}

func (a distinct) width() int {
	if a.inner == nil {
		return distinctWidth
	}
	return distinctWidth + a.inner.width()
}

func innerCells(c cells) cells {
	c.offset += distinctWidth
	return c
}

// enqueue adds entries of a log to those that wait.
func (a distinct) enqueue(c cells, group uint32, entries []byte) {
	words := c.of(group)
	block(words).append(c.States, entries)
	if words[blockLength] > waitingFactor*words[distinctSettled]+leastWaiting {
		a.settle(c, group)
	}
}

// settle adds the keys that wait to the table, which writes over them as it goes.
func (a distinct) settle(c cells, group uint32) {
	words, settled := c.of(group), c.of(group)[distinctSettled]
	waiting := block(words).bytes(c.States)[settled:]
	words[blockLength] = settled
	for len(waiting) > 0 {
		var key []byte
		key, waiting = cutField(waiting)
		a.add(c.States, words, key)
	}
	if words[distinctSettled] = words[blockLength]; a.inner == nil || words[blockLength] == settled {
		return
	}
	fresh := a.scratch.Get().(*arrivals)
	for added := block(words).bytes(c.States)[settled:]; len(added) > 0; {
		var key []byte
		key, added = cutField(added)
		fresh.groups = append(fresh.groups, group)
		store(key, fresh.values, fresh.values.Grow())
	}
	a.inner.update(innerCells(c), fresh.groups, fresh.values)
	fresh.groups = fresh.groups[:0]
	fresh.values.Reset()
	a.scratch.Put(fresh)
}

func (a distinct) update(c cells, groups []uint32, argument *vector.Vector) {
	entry := make([]byte, 0, typicalKey)
	eachKey(argument, func(row int, key []byte) {
		entry = appendField(entry[:0], key)
		a.enqueue(c, groups[row], entry)
	})
}

func (a distinct) merge(dst cells, to []uint32, src cells, from []uint32) {
	for i, group := range to {
		a.enqueue(dst, group, block(src.of(from[i])).bytes(src.States))
	}
}

func (a distinct) finish(c cells, group uint32, out *vector.Vector, row int) bool {
	if a.settle(c, group); a.inner != nil {
		return a.inner.finish(innerCells(c), group, out, row)
	}
	out.Ints[row] = int64(c.of(group)[tableCount])
	return true
}

package aggregate

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"sync"

	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/vector"
)

// A table is a group's set of keys, as a log. An entry is a key's length and bytes
// and, if the table tallies, a word that says how often it came.
//
// Entries wait at the end of the log until there are several times as many as have
// settled, because sifting one group's together seldom misses the cache. That uses a
// hash index, which the group keeps only if it is asked for its result after few entries.
type table struct {
	tallyBytes int
	scratch    *sync.Pool // of *sifting
}

// The words of a table, after its log.
const (
	tableIndex   = blockWidth
	tableCount   = 2 * blockWidth // of the settled keys
	tableSettled = tableCount + 1 // the length of their entries
	tablePatient = tableCount + 2 // 1 if nearly every entry was new at the last sifting
	tableWidth   = tableCount + 3
)

const (
	// A slot is the top of a key's hash, over one more than its place in the log.
	placeMask = 1<<40 - 1
	// A full log is sifted before it grows if it has leastWaiting bytes more than a factor times its settled length.
	leastWaiting  = 128
	usualFactor   = 2
	patientFactor = 12
	// typicalKey is the room on the stack for encoding one.
	typicalKey = 128
	recentBits = 11
)

// sifting is the scratch space of a table.
type sifting struct {
	bare  vector.Vector
	keys  state.List
	rows  []int32
	slots []uint64
	// recent is the last row of a batch with each hash, and rest how many batches are not worth that.
	recent [1 << recentBits]int32
	rest   int
}

// dropRepeats drops most of the rows whose group and value an earlier one has, at a fraction of what logging and sifting them costs.
func (s *sifting) dropRepeats(groups []uint32, values []int64) {
	const restBatches, multiplier = 32, 0x9e3779b97f4a7c15
	if s.rest--; s.rest > 0 || len(s.rows) < 1<<recentBits/32 {
		return
	}
	// No row has come before the first, and any other that equals it is a repeat.
	for i := range s.recent {
		s.recent[i] = s.rows[0]
	}
	kept := 1
	for _, row := range s.rows[1:] {
		place := &s.recent[(uint64(values[row])+uint64(groups[row])<<24)*multiplier>>(64-recentBits)]
		s.rows[kept] = row
		kept += oneIf(uint64(values[row]^values[*place])|uint64(groups[row]^groups[*place]) != 0)
		*place = row
	}
	if 8*kept > 7*len(s.rows) {
		s.rest = restBatches
	}
	s.rows = s.rows[:kept]
}

func newTable(tallyBytes int) table {
	return table{tallyBytes, &sync.Pool{New: func() any { return new(sifting) }}}
}

// next splits the first entry off a log.
func (t table) next(log []byte) (key, tally, rest []byte) {
	key, rest = state.CutSized(log)
	return key, rest[:t.tallyBytes], rest[t.tallyBytes:]
}

func (t table) count(log []byte) (entries int) {
	for at := 0; at < len(log); entries++ {
		if size := int(log[at]); size < 0x80 {
			at += 1 + size + t.tallyBytes
		} else {
			_, _, rest := t.next(log[at:])
			at = len(log) - len(rest)
		}
	}
	return entries
}

// A settler settles a group's table.
type settler func(c cells, group uint32)

// makeRoom makes room for n more bytes in a group's log.
func makeRoom(c cells, group uint32, n int, settle settler) {
	words := c.of(group)
	if words[blockLength]+uint64(n) <= words[blockCapacity] {
		return
	}
	if words[blockLength] > words[tableSettled]*[...]uint64{usualFactor, patientFactor}[words[tablePatient]]+leastWaiting {
		settle(c, group)
	}
	block(words).reserveMore(c.States, n)
}

// enqueue adds an entry for each row that is not NULL.
func (t table) enqueue(c cells, groups []uint32, argument *vector.Vector, settle settler) {
	s := t.scratch.Get().(*sifting)
	defer t.scratch.Put(s)
	if s.rows = present(s.rows, argument); t.tallyBytes == 0 && argument.Layout() == vector.Ints {
		s.dropRepeats(groups, argument.Ints)
	}
	if s.bare = *argument; !argument.Type.Kind.IsNested() {
		s.bare.Nulls = nil // it is quicker to encode what lies under a NULL than to branch on it
	}
	s.keys.Encode([]*vector.Vector{&s.bare}, len(groups))
	c.warmTails(groups, s.rows)
	for rows := s.rows; len(rows) > 0; rows = rows[1:] {
		if t.tallyBytes == 0 {
			if rows = logShortKeys(c, groups, rows, &s.keys); len(rows) == 0 {
				break
			}
		}
		var space [typicalKey]byte
		entry := state.AppendSized(space[:0], s.keys.Key(uint32(rows[0])))
		entry = binary.NativeEndian.AppendUint64(entry, 1)[:len(entry)+t.tallyBytes]
		makeRoom(c, groups[rows[0]], len(entry), settle)
		block(c.of(groups[rows[0]])).append(c.States, entry)
	}
}

// logShortKeys adds the entries of rows for as long as that takes no call, and returns the rest.
func logShortKeys(c cells, groups []uint32, rows []int32, keys *state.List) []int32 {
	const room = 1 + state.ShortKey
	words, stride, heap := c.of(0), c.stride, c.heap
	for i, row := range rows {
		at, key := int(groups[row])*stride, keys.Key(uint32(row))
		log := (*[blockWidth]uint64)(words[at : at+blockWidth : at+blockWidth])
		if len(key) > state.ShortKey || log[blockLength]+room > log[blockCapacity] {
			return rows[i:]
		}
		tail := log[blockOffset] + log[blockLength]
		entry, short := (*[room]byte)(heap[tail:tail+room:tail+room]), [state.ShortKey]byte(key[:state.ShortKey])
		entry[0], *(*[state.ShortKey]byte)(entry[1:]) = byte(len(key)), short
		log[blockLength] += uint64(1 + len(key))
	}
	return nil
}

// enqueueLogs is [table.enqueue] for the entries of other groups.
func enqueueLogs(dst cells, to []uint32, src cells, from []uint32, settle settler) {
	for i, group := range to {
		other := block(src.of(from[i]))
		makeRoom(dst, group, int(other[blockLength]), settle)
		block(dst.of(group)).append(dst.States, other.bytes(src.States))
	}
}

// settle drops the entries that repeat a key. The others stay in order.
func (t table) settle(c cells, group uint32) {
	words := c.of(group)
	log, index, from := block(words), block(words[tableIndex:]), int(words[tableSettled])
	vector.Warm(log.bytes(c.States)[from:])
	known, waiting := int(words[tableCount]), t.count(log.bytes(c.States)[from:])
	if waiting == 0 {
		return
	}
	const fewKeys = 16
	slots, count := index.words(c.States), known
	switch all := known + waiting; {
	case 4*all <= 3*len(slots):
	case known > max(fewKeys, 4*waiting):
		index[blockLength], from, count = 0, 0, 0
		clear(index.extend(c.States, wordBytes<<bits.Len(uint(all+all/2))))
		slots = index.words(c.States)
	default:
		s := t.scratch.Get().(*sifting)
		defer t.scratch.Put(s)
		const sparseSlots = 1 << 12 // up to so many, emptier slots save more mispredictions than they cost
		s.slots = vector.Resized(s.slots, 1<<bits.Len(uint(max(all+all/2, min(4*all, sparseSlots)))))
		clear(s.slots)
		index[blockLength], from, count, slots = 0, 0, 0, s.slots
	}
	length, kept := t.sift(log.bytes(c.States), from, slots)
	words[blockLength], words[tableSettled], words[tableCount], words[tablePatient] = uint64(length), uint64(length), uint64(count+kept), 0
	if waiting > 2*fewKeys && 8*(count+kept-known) >= 7*waiting {
		words[tablePatient] = 1
	}
}

// sift indexes the entries from a place in a log on, and closes up over those whose
// key the slots already have. It returns the log's new length, and how many it kept.
func (t table) sift(log []byte, from int, slots []uint64) (length, kept int) {
	// The entries from unmoved to at are kept, and still have to move back by gap.
	mask, unmoved, gap := uint64(len(slots)-1), from, 0
entries:
	for at, end := from, 0; at < len(log); at = end {
		key, tally, rest := t.next(log[at:])
		hash := state.Key(key).Hash()
		end = len(log) - len(rest)
		place := hash & mask
		for ; slots[place] != 0; place = (place + 1) & mask {
			if (slots[place]^hash)&^placeMask != 0 {
				continue
			}
			if gap > 0 && unmoved < at {
				copy(log[unmoved-gap:], log[unmoved:at])
			}
			unmoved = at
			if other, total, _ := t.next(log[slots[place]&placeMask-1:]); bytes.Equal(other, key) {
				if t.tallyBytes > 0 {
					binary.NativeEndian.PutUint64(total, binary.NativeEndian.Uint64(total)+binary.NativeEndian.Uint64(tally))
				}
				unmoved, gap = end, gap+end-at
				continue entries
			}
		}
		slots[place] = hash&^placeMask | uint64(at-gap+1)
		kept++
	}
	copy(log[unmoved-gap:], log[unmoved:])
	return len(log) - gap, kept
}

// mode tallies each value.
type mode struct{ table }

func (mode) width() int { return tableWidth }

func (a mode) update(c cells, groups []uint32, argument *vector.Vector) {
	a.enqueue(c, groups, argument, a.settle)
}

func (a mode) merge(dst cells, to []uint32, src cells, from []uint32) {
	enqueueLogs(dst, to, src, from, a.settle)
}

func (a mode) finish(c cells, group uint32, out *vector.Vector, row int) bool {
	var best []byte
	var most uint64
	a.settle(c, group)
	for log := block(c.of(group)).bytes(c.States); len(log) > 0; {
		key, tally, rest := a.next(log)
		if times := binary.NativeEndian.Uint64(tally); times > most || times == most && bytes.Compare(key, best) < 0 {
			best, most = key, times
		}
		log = rest
	}
	if most == 0 {
		out.SetNull(row)
	} else {
		store(best, out, row)
	}
	return true
}

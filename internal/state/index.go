package state

import (
	"math"
	"math/bits"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/vector"
)

// An Index numbers distinct keys from 0, in order of arrival. The zero value
// is empty. A key given to Append, and not to Add, is listed but never found.
type Index struct {
	List
	slots   []uint64 // open addressing: 32 bits of hash, then the number + 1
	indexed int      // how many keys the slots hold
}

// Find returns the number of a key with the given [Key.Hash], if it is there, and otherwise Absent.
func (x *Index) Find(key Key, hash uint64) (uint32, bool) {
	if x.indexed == 0 {
		return Absent, false
	}
	slot := *x.locate(key, uint32(hash))
	return uint32(slot) - 1, slot != 0
}

// Add returns the number of a key with the given hash, which is Len if it is new.
func (x *Index) Add(key Key, hash uint64) uint32 {
	if 2*x.indexed >= len(x.slots) {
		x.Spread(2 * len(x.slots))
	}
	slot := x.locate(key, uint32(hash))
	if *slot == 0 {
		*slot = hash<<32 | uint64(x.Append(key)+1)
		x.indexed++
	}
	return uint32(*slot) - 1
}

// Absent is what [Index.Glance] gives for a key that it does not find.
const Absent = math.MaxUint32

// glanceKeys is how many keys are looked for at a time.
const glanceKeys = 256

// A place is where a key is in a list.
type place struct{ start, length uint32 } //nolint:unused // the assembly uses it

// Glance sets numbers[i] for each key that is quick to find, as nearly all known
// ones are, and to Absent for the rest. With no calls in the loop, the loads of many keys overlap.
func (x *Index) Glance(keys *List, hashes []uint64, numbers []uint32) {
	for first := 0; first < keys.Len(); first += glanceKeys {
		x.glance(keys, first, hashes[first:min(first+glanceKeys, keys.Len())], numbers[first:])
	}
}

// glance looks for as many keys as there are hashes, from the first on.
func (x *Index) glance(keys *List, first int, hashes []uint64, numbers []uint32) {
	start, ends := keys.start(uint32(first)), keys.ends[first:][:len(hashes)]
	if numbers = numbers[:len(hashes)]; x.indexed == 0 {
		for i := range numbers {
			numbers[i] = Absent
		}
		return
	}
	if native {
		var places [glanceKeys]place
		glanceNative(x, keys.bytes, start, ends, hashes, numbers, &places)
		return
	}
	slots, known, given, mask := x.slots, x.List, keys.bytes, uint64(len(x.slots)-1)
	for i, end := range ends {
		key, slot := Key(given[start:end]), slots[hashes[i]&mask]
		start, numbers[i] = end, Absent
		if slot == 0 || uint32(slot>>32) != uint32(hashes[i]) || len(key) > ShortKey {
			continue
		}
		other := known.Key(uint32(slot) - 1)
		a, b, keep := key.block(), other.block(), key.mask()
		if len(key) == len(other) && differ(a, b, keep, 0)|differ(a, b, keep, 1)|differ(a, b, keep, 2)|differ(a, b, keep, 3) == 0 {
			numbers[i] = uint32(slot) - 1
		}
	}
}

// FindAll sets numbers[i] to that of key i, or to Absent.
func (x *Index) FindAll(keys *List, hashes []uint64, numbers []uint32) {
	if x.Glance(keys, hashes, numbers); x.indexed == 0 {
		return
	}
	for i, number := range numbers[:keys.Len()] {
		if number == Absent {
			numbers[i] = uint32(*x.locate(keys.Key(uint32(i)), uint32(hashes[i]))) - 1
		}
	}
}

// AddAll sets numbers[i] to what [Index.Add] gives for key i. It appends to added each i whose key was new.
func (x *Index) AddAll(keys *List, hashes []uint64, numbers []uint32, added []int32) []int32 {
	// A key that is new in one part is known at a glance in the next.
	var missed [glanceKeys]uint8
	for first := 0; first < keys.Len(); first += glanceKeys {
		last, count := min(first+glanceKeys, keys.Len()), 0
		x.glance(keys, first, hashes[first:last], numbers[first:])
		for i, number := range numbers[first:last] {
			missed[uint8(count)] = uint8(i)
			count += int((uint64(number) + 1) >> 32) // 1 for Absent, with no branch to mispredict
		}
		for _, offset := range missed[:count] {
			i, next := first+int(offset), uint32(x.Len())
			if numbers[i] = x.Add(keys.Key(uint32(i)), hashes[i]); numbers[i] == next {
				added = append(added, int32(i))
			}
		}
	}
	return added
}

// locate returns the slot that holds key, or the empty one where it belongs.
func (x *Index) locate(key Key, hash uint32) *uint64 {
	mask := uint32(len(x.slots) - 1)
	for at := hash & mask; ; at = (at + 1) & mask {
		slot := &x.slots[at]
		if *slot == 0 || uint32(*slot>>32) == hash && key.equal(x.Key(uint32(*slot)-1)) {
			return slot
		}
	}
}

// Spread gives the index at least so many slots. The emptier they are, the
// fewer lookups take a second, mispredicted probe.
func (x *Index) Spread(slots int) {
	const minSlots = 8
	old := x.slots
	if len(old) >= max(slots, minSlots) {
		return
	}
	x.slots = make([]uint64, 1<<bits.Len(uint(max(slots, minSlots)-1)))
	// A new page that is read before it is written faults twice, and the second time interrupts every core.
	clear(x.slots)
	mask := uint32(len(x.slots) - 1)
	for _, slot := range old {
		if slot == 0 {
			continue
		}
		at := uint32(slot>>32) & mask
		for x.slots[at] != 0 {
			at = (at + 1) & mask
		}
		x.slots[at] = slot
	}
}

// Warm reads the index into the cache, as [vector.Warm] does.
func (x *Index) Warm() {
	vector.Warm(x.slots)
	vector.Warm(x.ends)
	vector.Warm(x.bytes)
}

// Reset removes every key and keeps the memory.
func (x *Index) Reset() {
	if x.List.Reset(); x.indexed > 0 {
		clear(x.slots)
	}
	x.indexed = 0
}

// Bytes returns how much memory x holds.
func (x *Index) Bytes() int64 { return x.List.Bytes() + int64(8*cap(x.slots)) }

// Code describes the index for a checkpoint. Read it only into an empty one.
func (x *Index) Code(c *codec.Coder) {
	saved := x.List
	if saved.Code(c); x.Len() == 0 {
		x.Spread(2 * saved.Len())
		for number := range uint32(saved.Len()) {
			x.Add(saved.Key(number), saved.Key(number).Hash())
		}
	}
}

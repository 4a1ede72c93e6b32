package state

// Keys numbers distinct keys from 0, in order of arrival. The zero value is
// empty. It holds up to 4 GiB of keys.
type Keys struct {
	slots   []uint64 // open addressing: 32 bits of hash, then the number + 1
	indexed int      // how many keys the slots hold
	ends    []uint32
	bytes   []byte
}

// Len returns the number of keys.
func (k *Keys) Len() int { return len(k.ends) }

// Key returns a key by its number. It is valid until Reset.
func (k *Keys) Key(number uint32) []byte {
	start := uint32(0)
	if number > 0 {
		start = k.ends[number-1]
	}
	return k.bytes[start:k.ends[number]]
}

// Find returns the number of a key, if it is there.
func (k *Keys) Find(key []byte, hash uint64) (uint32, bool) {
	if k.indexed == 0 {
		return 0, false
	}
	slot := *k.locate(key, uint32(hash))
	return uint32(slot) - 1, slot != 0
}

// Add returns the number of a key, which is Len if the key is new.
func (k *Keys) Add(key []byte, hash uint64) uint32 {
	if 2*k.indexed >= len(k.slots) {
		k.grow()
	}
	slot := k.locate(key, uint32(hash))
	if *slot == 0 {
		*slot = hash<<32 | uint64(k.Append(key)+1)
		k.indexed++
	}
	return uint32(*slot) - 1
}

// Append gives a key a new number without looking for it. Neither Find nor Add
// will see it.
func (k *Keys) Append(key []byte) uint32 {
	k.bytes = append(k.bytes, key...)
	k.ends = append(k.ends, uint32(len(k.bytes)))
	return uint32(len(k.ends) - 1)
}

// locate returns the slot that holds key, or the empty one where it belongs.
func (k *Keys) locate(key []byte, hash uint32) *uint64 {
	mask := uint32(len(k.slots) - 1)
	for at := hash & mask; ; at = (at + 1) & mask {
		slot := &k.slots[at]
		if *slot == 0 || uint32(*slot>>32) == hash && string(k.Key(uint32(*slot)-1)) == string(key) {
			return slot
		}
	}
}

func (k *Keys) grow() {
	const minSlots = 8
	old := k.slots
	k.slots = make([]uint64, max(minSlots, 2*len(old)))
	mask := uint32(len(k.slots) - 1)
	for _, slot := range old {
		if slot == 0 {
			continue
		}
		at := uint32(slot>>32) & mask
		for k.slots[at] != 0 {
			at = (at + 1) & mask
		}
		k.slots[at] = slot
	}
}

// Reset removes every key and keeps the memory.
func (k *Keys) Reset() {
	if k.indexed > 0 {
		clear(k.slots)
	}
	k.indexed, k.ends, k.bytes = 0, k.ends[:0], k.bytes[:0]
}

// Bytes returns how much memory k holds.
func (k *Keys) Bytes() int64 { return int64(8*cap(k.slots) + 4*cap(k.ends) + cap(k.bytes)) }

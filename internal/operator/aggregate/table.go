package aggregate

import (
	"bytes"
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/vector"
)

// A table is a group's set of keys: a log of them, and a hash index once there
// are more than a few. Each is its length, its bytes and then a payload.
type table struct{ payload int }

// The words of a table.
const (
	tableLog   = 0
	tableSlots = blockWidth
	tableCount = 2 * blockWidth
	tableWidth = tableCount + 1
)

const (
	// A slot is the top of a key's hash, over one more than its place in the log.
	placeMask = 1<<40 - 1
	// fewKeys are searched without an index.
	fewKeys = 8
	// typicalKey is the room on the stack for encoding one.
	typicalKey = 128
)

// next splits the first entry off a log.
func (t table) next(log []byte) (key, payload, rest []byte) {
	key, rest = cutField(log)
	return key, rest[:t.payload], rest[t.payload:]
}

// cutField splits off bytes that follow their length.
func cutField(data []byte) (field, rest []byte) {
	size, n := uint64(data[0]), 1
	if size >= 0x80 {
		size, n = binary.Uvarint(data)
	}
	return data[n:][:size], data[n:][size:]
}

func appendField(dst, field []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(field))), field...)
}

// add returns a key's payload, which starts as zeros.
func (t table) add(s *States, words []uint64, key []byte) (payload []byte) {
	log, slots := block(words[tableLog:]).bytes(s), block(words[tableSlots:]).words(s)
	if len(slots) == 0 {
		for rest := log; len(rest) > 0; {
			var held []byte
			if held, payload, rest = t.next(rest); bytes.Equal(held, key) {
				return payload
			}
		}
	} else {
		hash, mask := xxh3.Hash(key), uint64(len(slots)-1)
		at := hash & mask
		for ; slots[at] != 0; at = (at + 1) & mask {
			if (slots[at]^hash)&^placeMask != 0 {
				continue
			}
			if held, payload, _ := t.next(log[slots[at]&placeMask-1:]); bytes.Equal(held, key) {
				return payload
			}
		}
		slots[at] = hash&^placeMask | uint64(len(log)+1)
	}
	var length [binary.MaxVarintLen64]byte
	n := binary.PutUvarint(length[:], uint64(len(key)))
	appendField(block(words[tableLog:]).extend(s, n+len(key)+t.payload)[:0], key)
	if words[tableCount]++; words[tableCount] > max(fewKeys, uint64(len(slots)/4*3)) {
		t.index(s, words, max(4*fewKeys, 2*len(slots)))
	}
	log = block(words[tableLog:]).bytes(s)
	return log[len(log)-t.payload:]
}

// index makes a new index, with a power of two of slots.
func (t table) index(s *States, words []uint64, size int) {
	index := block(words[tableSlots:])
	index[blockLength] = 0
	index.extend(s, size*wordBytes)
	log, slots, mask := block(words[tableLog:]).bytes(s), index.words(s), uint64(size-1)
	for rest := log; len(rest) > 0; {
		key, _, after := t.next(rest)
		hash := xxh3.Hash(key)
		at := hash & mask
		for slots[at] != 0 {
			at = (at + 1) & mask
		}
		slots[at], rest = hash&^placeMask|uint64(len(log)-len(rest)+1), after
	}
}

// eachKey calls use with the key of each row that is not NULL.
func eachKey(argument *vector.Vector, use func(row int, key []byte)) {
	key, columns := make([]byte, 0, typicalKey), []*vector.Vector{argument}
	for row := range argument.Len() {
		if !argument.IsNull(row) {
			key = state.AppendKey(key[:0], columns, row)
			use(row, key)
		}
	}
}

// mode counts each value in its payload.
type mode struct{ table }

func (mode) width() int { return tableWidth }

func (a mode) tally(c cells, group uint32, key []byte, times uint64) {
	payload := a.add(c.States, c.of(group), key)
	binary.LittleEndian.PutUint64(payload, binary.LittleEndian.Uint64(payload)+times)
}

func (a mode) update(c cells, groups []uint32, argument *vector.Vector) {
	eachKey(argument, func(row int, key []byte) { a.tally(c, groups[row], key, 1) })
}

func (a mode) merge(dst cells, to []uint32, src cells, from []uint32) {
	for i, group := range to {
		for log := block(src.of(from[i])).bytes(src.States); len(log) > 0; {
			key, payload, rest := a.next(log)
			a.tally(dst, group, key, binary.LittleEndian.Uint64(payload))
			log = rest
		}
	}
}

func (a mode) finish(c cells, group uint32, out *vector.Vector, row int) bool {
	var best []byte
	var most uint64
	for log := block(c.of(group)).bytes(c.States); len(log) > 0; {
		key, payload, rest := a.next(log)
		if times := binary.LittleEndian.Uint64(payload); times > most || times == most && bytes.Compare(key, best) < 0 {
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

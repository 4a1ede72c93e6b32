package state

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/vector"
)

// Runs are merged in memory, so those that are this large are left alone.
const maxMergedBytes = 16 << 20

var errRunTooLarge = errors.New("over 4 GiB of it share one key or partition; use a smaller --memory, so that it spills sooner")

// A merger is the memory in which a run is made.
type merger struct {
	entries, value, blocks []byte
	refs, sorted           []ref // the newest first
	next                   []uint32
}

// A ref is where an entry is in a merger's entries.
type ref struct {
	hash       uint64
	start, end uint32
}

// Add writes a run of distinct keys. AppendValue appends the value of a key by
// its number, or nothing for one that is deleted.
func (r *Runs) Add(keys *List, appendValue func(dst []byte, number uint32) []byte) {
	m, _ := r.spill.mergers.Get().(*merger)
	if m == nil {
		m = &merger{}
	}
	defer r.spill.mergers.Put(m)
	m.entries, m.refs = m.entries[:0], m.refs[:0]
	for number := range uint32(keys.Len()) {
		key, start := keys.Key(number), len(m.entries)
		m.value = appendValue(m.value[:0], number)
		m.entries = AppendSized(AppendSized(m.entries, key), m.value)
		m.refs = append(m.refs, ref{key.Hash(), uint32(start), uint32(len(m.entries))})
	}
	if len(m.entries) > math.MaxUint32-math.MaxUint32/blockBytes*2*checksumBytes {
		r.spill.fail(errRunTooLarge)
		return
	}
	// Merging runs of like size keeps their number logarithmic.
	for len(r.runs) > 0 {
		last, base := r.runs[len(r.runs)-1], len(m.entries)
		if 2*last.size() > 3*base || last.size()+base > maxMergedBytes {
			break
		}
		m.entries = r.appendBlocks(m.entries, last)
		for block, end := range last.ends {
			start := base + last.start(block)
			m.list(start, r.checked(m.entries[start:base+int(end)]))
		}
		r.spill.release(last.pages)
		r.runs = r.runs[:len(r.runs)-1]
	}
	// A deletion matters only while an older run may have the key.
	if made := m.build(!r.Empty()); made.size() > checksumBytes*len(made.ends) {
		made.pages = r.spill.write(m.blocks)
		r.runs = append(r.runs, made)
	}
}

// list adds a ref for each of some entries, which are at an offset in m.entries.
func (m *merger) list(offset int, entries []byte) {
	for len(entries) > 0 {
		key, _, rest := cutEntry(entries)
		end := offset + len(entries) - len(rest)
		m.refs = append(m.refs, ref{Key(key).Hash(), uint32(offset), uint32(end)})
		offset, entries = end, rest
	}
}

// build fills m.blocks with the newest entry of each key.
func (m *merger) build(keepDeletions bool) *run {
	made := &run{ends: make([]uint32, len(m.entries)/blockBytes+1), filter: make([]uint64, len(m.refs)/keysPerWord+1)}
	m.sortByBlock(len(made.ends))
	m.blocks = m.blocks[:0]
	from := uint32(0)
	for block, to := range m.next[:len(made.ends)] {
		refs := m.sorted[from:to]
		for i, entry := range refs {
			key, value, _ := cutEntry(m.entries[entry.start:])
			word, bits := &made.filter[share(entry.hash, len(made.filter))], filterBits(entry.hash)
			overridden := *word&bits == bits && slices.ContainsFunc(refs[:i], func(newer ref) bool {
				other, _ := CutSized(m.entries[newer.start:])
				return newer.hash == entry.hash && string(other) == string(key)
			})
			if *word |= bits; !overridden && (keepDeletions || len(value) > 0) {
				m.blocks = append(m.blocks, m.entries[entry.start:entry.end]...)
			}
		}
		m.blocks = binary.LittleEndian.AppendUint32(m.blocks, uint32(xxh3.Hash(m.blocks[made.start(block):])))
		made.ends[block], from = uint32(len(m.blocks)), to
	}
	return made
}

// sortByBlock keeps the order within a block, and leaves in m.next where each ends.
func (m *merger) sortByBlock(blocks int) {
	m.next, m.sorted = vector.Resized(m.next, blocks+1), vector.Resized(m.sorted, len(m.refs))
	clear(m.next)
	for _, entry := range m.refs {
		m.next[share(entry.hash, blocks)+1]++
	}
	for block := range blocks {
		m.next[block+1] += m.next[block]
	}
	for _, entry := range m.refs {
		place := &m.next[share(entry.hash, blocks)]
		m.sorted[*place] = entry
		*place++
	}
}

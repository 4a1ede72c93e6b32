package state

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// Bags is any number of sorted multisets of byte strings, each under the name
// of an owner, of which none may start with another. A bag is a B+ tree whose
// pages are values of a [Map], so that even a single large one spills.
//
// A page is its height above the leaves, and then entries: an item and its
// count in a leaf, and otherwise the least item that a child may have and the
// child's number. A page's first entry has no lower bound.
type Bags struct {
	*Map
	key, edit, spare []byte
	path             []int64
	walked           [][]byte // by depth
}

const (
	rootPage    = 0
	counterPage = 1 // holds the number of the newest page
	// A page is split once it has more bytes than this, and enough entries.
	splitBytes, splitEntries = 512, 4
)

func appendCounted(dst, item []byte, n int64) []byte {
	return binary.AppendVarint(AppendSized(dst, item), n)
}

func cutCounted(data []byte) (item []byte, n int64, rest []byte) {
	item, rest = CutSized(data)
	n, size := binary.Varint(rest)
	return item, n, rest[size:]
}

func (b *Bags) keyOf(owner []byte, page int64) Key {
	b.key = slices.Grow(binary.AppendUvarint(append(b.key[:0], owner...), uint64(page)), shortKey)
	return b.key
}

func (b *Bags) get(owner []byte, page int64) []byte {
	key := b.keyOf(owner, page)
	return b.Get(key, key.Hash())
}

func (b *Bags) put(owner []byte, page int64, data []byte) {
	key := b.keyOf(owner, page)
	b.Put(key, key.Hash(), data)
}

// Add changes how often an item is in a bag, and returns the new count.
func (b *Bags) Add(owner, item []byte, delta int64) int64 {
	b.path = append(b.path[:0], rootPage)
	page := b.get(owner, rootPage)
	for page != nil && page[0] > 0 {
		_, child, rest := cutCounted(page[1:])
		for len(rest) > 0 {
			bound, next, after := cutCounted(rest)
			if bytes.Compare(bound, item) > 0 {
				break
			}
			child, rest = next, after
		}
		b.path, page = append(b.path, child), b.get(owner, child)
	}
	entries := page[min(1, len(page)):]
	rest, before := entries, 0
	for ; len(rest) > 0; before = len(entries) - len(rest) {
		other, count, after := cutCounted(rest)
		order := bytes.Compare(other, item)
		if order == 0 {
			delta, rest = delta+count, after
		}
		if order >= 0 {
			break
		}
		rest = after
	}
	if b.edit = append(append(b.edit[:0], 0), entries[:before]...); delta != 0 {
		b.edit = appendCounted(b.edit, item, delta)
	}
	b.edit = append(b.edit, rest...)
	b.store(owner)
	return delta
}

// store writes b.edit as the last page of b.path, and mends those above it.
func (b *Bags) store(owner []byte) {
	for depth, number := range slices.Backward(b.path) {
		var sibling []byte // the entry for a page that is split off
		switch middle := splitPoint(b.edit); {
		case len(b.edit) == 1:
			if b.put(owner, number, nil); depth == 0 {
				b.put(owner, counterPage, nil)
				return
			}
		case middle == 0:
			b.put(owner, number, b.edit)
			return
		default:
			bound, _ := CutSized(b.edit[middle:])
			b.spare = append(append(b.spare[:0], b.edit[0]), b.edit[middle:]...)
			sibling = appendCounted(nil, bound, b.addPage(owner, b.spare))
			if depth == 0 {
				b.put(owner, rootPage, append(appendCounted([]byte{b.edit[0] + 1}, nil, b.addPage(owner, b.edit[:middle])), sibling...))
				return
			}
			b.put(owner, number, b.edit[:middle])
		}
		b.editParent(b.get(owner, b.path[depth-1]), number, sibling)
	}
}

// editParent sets b.edit to a page with an entry added after a child's, or else without the child's.
func (b *Bags) editParent(page []byte, child int64, sibling []byte) {
	b.edit = append(b.edit[:0], page[0])
	for rest := page[1:]; len(rest) > 0; {
		_, number, after := cutCounted(rest)
		if number != child || sibling != nil {
			b.edit = append(b.edit, rest[:len(rest)-len(after)]...)
		}
		if rest = after; number == child {
			b.edit = append(b.edit, sibling...)
		}
	}
}

// splitPoint returns where a page's second half starts, or 0 if it is to stay whole.
func splitPoint(page []byte) int {
	if len(page) <= splitBytes {
		return 0
	}
	count, half := 0, page[1:]
	for rest := page[1:]; len(rest) > 0; count++ {
		if _, _, rest = cutCounted(rest); count%2 == 1 {
			_, _, half = cutCounted(half)
		}
	}
	if count < splitEntries {
		return 0
	}
	return len(page) - len(half)
}

func (b *Bags) addPage(owner, data []byte) int64 {
	newest, _ := binary.Varint(b.get(owner, counterPage))
	number := max(newest, counterPage) + 1
	b.put(owner, counterPage, binary.AppendVarint(nil, number))
	b.put(owner, number, data)
	return number
}

// Ascend lends a bag's distinct items to visit, in order, until that returns false.
func (b *Bags) Ascend(owner []byte, visit func(item []byte) bool) { b.ascend(owner, rootPage, 0, visit) }

func (b *Bags) ascend(owner []byte, number int64, depth int, visit func([]byte) bool) bool {
	if depth == len(b.walked) {
		b.walked = append(b.walked, nil)
	}
	page := append(b.walked[depth][:0], b.get(owner, number)...)
	b.walked[depth] = page
	for rest := page[min(1, len(page)):]; len(rest) > 0; {
		item, child, after := cutCounted(rest)
		if rest = after; page[0] == 0 && !visit(item) || page[0] > 0 && !b.ascend(owner, child, depth+1, visit) {
			return false
		}
	}
	return true
}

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
	key, spare []byte
	levels     []level // by depth
	count      int64   // of the last item that was changed
}

type level struct{ page, edited []byte }

const (
	rootPage    = 0
	counterPage = 1   // holds the number of the newest page
	splitBytes  = 512 // a larger page is split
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

// A Change adds to how often an item is in a bag.
type Change struct {
	Item  []byte
	Delta int64
}

// Add makes one change, and returns the item's new count.
func (b *Bags) Add(owner, item []byte, delta int64) int64 {
	b.Apply(owner, []Change{{item, delta}})
	return b.count
}

// Apply makes changes that are sorted by item, and writes each page once.
func (b *Bags) Apply(owner []byte, changes []Change) {
	root := b.edit(owner, rootPage, 0, changes)
	if root == nil {
		return
	}
	for firstPage(root[1:]) < len(root)-1 {
		root = b.place([]byte{root[0] + 1}, owner, nil, b.newPage(owner), root)
	}
	if len(root) == 1 {
		b.put(owner, counterPage, nil)
		root = nil
	}
	b.put(owner, rootPage, root)
}

// edit returns a page as the changes leave it, however large, or nil if it stays as it is.
func (b *Bags) edit(owner []byte, number int64, depth int, changes []Change) []byte {
	page := b.copyOf(owner, number, depth)
	edited := b.levels[depth].edited
	edited = append(edited[:0], page[0])
	if page[0] == 0 {
		b.levels[depth].edited = b.mergeLeaf(edited, page[1:], changes)
		return b.levels[depth].edited
	}
	copied := 1 // how much of the page edited stands for
	for rest := page[1:]; len(changes) > 0; {
		start, own := len(page)-len(rest), len(changes)
		bound, child, after := cutCounted(rest)
		if rest = after; len(rest) > 0 {
			next, _ := CutSized(rest)
			for own = 0; own < len(changes) && bytes.Compare(changes[own].Item, next) < 0; {
				own++
			}
		}
		if own == 0 {
			continue
		}
		switch content := b.edit(owner, child, depth+1, changes[:own]); {
		case content == nil:
		case len(content) > 1 && len(content) <= splitBytes:
			b.put(owner, child, content)
		default:
			edited, copied = b.place(append(edited, page[copied:start]...), owner, bound, child, content), len(page)-len(rest)
		}
		changes = changes[own:]
	}
	if copied == 1 {
		return nil
	}
	edited = append(edited, page[copied:]...)
	b.levels[depth].edited = edited
	return edited
}

func (b *Bags) mergeLeaf(dst, entries []byte, changes []Change) []byte {
	for len(changes) > 0 {
		item, rest, skipped := changes[0].Item, entries, 0
		for b.count = 0; len(changes) > 0 && bytes.Equal(changes[0].Item, item); changes = changes[1:] {
			b.count += changes[0].Delta
		}
		for ; len(rest) > 0; skipped = len(entries) - len(rest) {
			other, count, after := cutCounted(rest)
			order := bytes.Compare(other, item)
			if order == 0 {
				b.count, rest = b.count+count, after
			}
			if order >= 0 {
				break
			}
			rest = after
		}
		if dst, entries = append(dst, entries[:skipped]...), rest; b.count != 0 {
			dst = appendCounted(dst, item, b.count)
		}
	}
	return append(dst, entries...)
}

// place stores a page's content as any number of pages, and appends their entries to their parent.
func (b *Bags) place(parent, owner, bound []byte, number int64, content []byte) []byte {
	if len(content) == 1 {
		b.put(owner, number, nil)
	}
	for entries := content[1:]; len(entries) > 0; {
		size := firstPage(entries)
		b.spare = append(append(b.spare[:0], content[0]), entries[:size]...)
		b.put(owner, number, b.spare)
		if parent, entries = appendCounted(parent, bound, number), entries[size:]; len(entries) > 0 {
			bound, _ = CutSized(entries)
			number = b.newPage(owner)
		}
	}
	return parent
}

// firstPage returns how many bytes of entries go in one page. It leaves room in
// those that are split, and gives each two entries, so that the tree narrows.
func firstPage(entries []byte) int {
	if len(entries) < splitBytes {
		return len(entries)
	}
	rest := entries
	for count := 0; len(rest) > 0 && (count < 2 || len(entries)-len(rest) < splitBytes/2); count++ {
		_, _, rest = cutCounted(rest)
	}
	return len(entries) - len(rest)
}

func (b *Bags) newPage(owner []byte) int64 {
	newest, _ := binary.Varint(b.get(owner, counterPage))
	number := max(newest, counterPage) + 1
	b.put(owner, counterPage, binary.AppendVarint(b.spare[:0], number))
	return number
}

// copyOf returns a page, which stays valid while those below it are used. One that is missing is an empty leaf.
func (b *Bags) copyOf(owner []byte, number int64, depth int) []byte {
	if depth == len(b.levels) {
		b.levels = append(b.levels, level{})
	}
	page := b.levels[depth].page
	if page = append(page[:0], b.get(owner, number)...); len(page) == 0 {
		page = append(page, 0)
	}
	b.levels[depth].page = page
	return page
}

// Ascend lends a bag's distinct items to visit, in order, until that returns false.
func (b *Bags) Ascend(owner []byte, visit func(item []byte) bool) {
	b.ascend(owner, rootPage, 0, visit)
}

func (b *Bags) ascend(owner []byte, number int64, depth int, visit func([]byte) bool) bool {
	page := b.copyOf(owner, number, depth)
	for rest := page[1:]; len(rest) > 0; {
		item, child, after := cutCounted(rest)
		if rest = after; page[0] == 0 && !visit(item) || page[0] > 0 && !b.ascend(owner, child, depth+1, visit) {
			return false
		}
	}
	return true
}

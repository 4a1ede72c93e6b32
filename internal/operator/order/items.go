package order

import (
	"math/bits"
	"slices"
)

// An Item is something to sort by Key.
type Item struct {
	Key   int64
	Value uint64
}

// An ItemSorter sorts by spreading items over bins and not by comparing them,
// since about half of all comparisons are mispredicted. It reuses its memory.
type ItemSorter struct {
	spare []Item
	bins  []int32 // a stack, with one run of bins for each level of recursion
}

// fewItems is how many are left to insertion.
const fewItems = 20

// Sort sorts items by key. Ties end up in any order.
func (s *ItemSorter) Sort(items []Item) {
	if len(items) > fewItems && s.spread(items) {
		return
	}
	for i := 1; i < len(items); i++ {
		if item := items[i]; item.Key < items[i-1].Key {
			j := i
			for ; j > 0 && item.Key < items[j-1].Key; j-- {
				items[j] = items[j-1]
			}
			items[j] = item
		}
	}
}

// spread leaves each item within fewItems of its place, and reports whether
// all are in their places.
func (s *ItemSorter) spread(items []Item) (sorted bool) {
	least, greatest, fall := items[0].Key, items[0].Key, uint64(0)
	for _, item := range items {
		least, greatest = min(least, item.Key), max(greatest, item.Key)
		fall |= uint64(greatest - item.Key)
	}
	if fall == 0 {
		return true
	}
	const maxBinBits = 13
	binBits := min(bits.Len(uint(len(items)))+1, maxBinBits)
	shift := uint(max(bits.Len64(uint64(greatest-least))-binBits, 0)) & 63
	base, count := len(s.bins), int(uint64(greatest-least)>>shift)+1
	s.bins = slices.Grow(s.bins, count)[:base+count]
	bins := s.bins[base:]
	clear(bins)
	for _, item := range items {
		bins[uint64(item.Key-least)>>shift]++
	}
	var start, largest int32
	for i, size := range bins {
		bins[i], start, largest = start, start+size, max(largest, size)
	}
	s.spare = append(s.spare[:0], items...)
	for _, item := range s.spare {
		next := &bins[uint64(item.Key-least)>>shift]
		items[*next] = item
		*next++
	}
	if start = 0; shift > 0 && largest > fewItems {
		for _, end := range bins {
			if end-start > fewItems {
				s.spread(items[start:end])
			}
			start = end
		}
	}
	s.bins = s.bins[:base]
	return shift == 0
}

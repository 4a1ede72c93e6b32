package avro

import (
	"fmt"
	"slices"

	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

const (
	// maxDepth is how deep the values of a recursive type may nest.
	maxDepth = 1000
	// maxEmptyItems is how many items that take no bytes, such as nulls, are read from one record.
	maxEmptyItems = 100
	// fewKeys is how many of a map's keys are compared pair by pair.
	fewKeys = 16
)

// blockHead reads what starts a block of an array or a map. The size is -1 if it is not given.
func blockHead(data []byte, at, end int) (count, size int64, next int) {
	if count, at = varint(data, at); count >= 0 || at > end {
		return count, -1, at
	}
	if size, at = varint(data, at); size < 0 || size > int64(end-at) || -count < 0 {
		return 0, 0, malformed
	}
	return -count, size, at
}

func (d *decoder) readItems(s *step, data []byte, at, end, row int) int {
	items := s.to.Children[0]
	first := items.Len()
	for at <= end {
		var count int64
		if count, _, at = blockHead(data, at, end); count == 0 || at > end {
			break
		}
		// A count is believed only if there are bytes enough.
		if s.kind == arrayKind && s.items.size == 0 {
			if d.emptyItems -= int(min(count, maxEmptyItems+1)); d.emptyItems < 0 {
				d.excess, at = fmt.Sprintf("has more than the limit of %d items that hold nothing", maxEmptyItems), malformed
				break
			}
		} else if count > int64(end-at) {
			at = malformed
			break
		}
		item := items.Len()
		format.AdmitElements(s.path, item+int(count), items.Type)
		for items.Resize(item + int(count)); item < items.Len() && at <= end; item++ {
			at = d.run(s.inner, data, at, end, item)
		}
	}
	if at > end {
		items.Resize(first) // some were never filled
		return malformed
	}
	if s.to.Spans[row] = (vector.Span{Start: int32(first), End: int32(items.Len())}); s.kind == mapKind && s.inner[0].to != nil {
		d.checkKeys(s, row, first)
	}
	return at
}

// checkKeys refuses a map whose keys, from the first on, are not distinct text.
func (d *decoder) checkKeys(s *step, row, first int) {
	column := s.to.Children[0].Children[0]
	keys := column.Strings[first:]
	var seen map[string]bool
	if len(keys) > fewKeys {
		seen = make(map[string]bool, len(keys))
	}
	for i, key := range keys {
		var repeats bool
		if seen == nil {
			repeats = slices.Contains(keys[:i], key)
		} else {
			repeats, seen[key] = seen[key], true
		}
		// A key that is NULL has made the record bad already.
		if repeats || column.IsNull(first+i) {
			d.refuse(s, row, "the key %s is there twice, and a MAP's must differ", text.Quote(key))
			s.to.Children[0].Resize(first)
			return
		}
	}
}

func (d *decoder) readBranch(s *step, data []byte, at, end, row int) int {
	index, at := varint(data, at)
	if uint64(index) >= uint64(len(s.inner)) || at > end {
		return malformed
	}
	branch := &s.inner[index]
	switch value := branch.to; {
	case value == nil:
		s.to.SetNull(row)
	case s.action == readAsText:
		value.Reset()
		value.Resize(1)
		if at = d.run(branch.inner, data, at, end, 0); at > end || value.IsNull(0) {
			s.to.SetNull(row)
		} else {
			s.to.Strings[row] = s.to.Arena.Commit(text.Append(s.to.Arena.Reserve(usualText), value, 0))
		}
	default:
		for _, other := range s.to.Children {
			if value != s.to && other != value {
				other.SetNull(row)
			}
		}
		at = d.run(branch.inner, data, at, end, row)
	}
	return at
}

// skip passes over a value.
func (d *decoder) skip(n *node, data []byte, at, end, depth int) int {
	switch skipping(n) {
	case skipFixed:
		return at + n.size
	case skipNumber:
		_, at = varint(data, at)
		return at
	case skipBytes:
		_, at = sized(data, at, end)
		return at
	}
	if depth == maxDepth {
		d.excess = fmt.Sprintf("nests deeper than the limit of %d levels", maxDepth)
		return malformed
	}
	switch n.kind {
	case recordKind:
		for i := 0; i < len(n.fields) && at <= end; i++ {
			if !n.fields[i].absent {
				at = d.skip(n.fields[i].node, data, at, end, depth+1)
			}
		}
		return at
	case unionKind:
		index, at := varint(data, at)
		if uint64(index) >= uint64(len(n.branches)) || at > end {
			return malformed
		}
		return d.skip(n.branches[index], data, at, end, depth)
	default:
		return d.skipItems(n, data, at, end, depth+1)
	}
}

func (d *decoder) skipItems(n *node, data []byte, at, end, depth int) int {
	for at <= end {
		var count, size int64
		switch count, size, at = blockHead(data, at, end); {
		case count == 0:
			return at
		case size >= 0:
			at += int(size)
		case n.kind == arrayKind && n.items.size != varies:
			at += int(min(count, malformed)) * n.items.size
		default:
			for ; count > 0 && at <= end; count-- {
				if n.kind == mapKind {
					_, at = sized(data, at, end)
				}
				if at <= end {
					at = d.skip(n.items, data, at, end, depth)
				}
			}
		}
	}
	return malformed
}

package kafka

import (
	"slices"
	"sort"
)

// A span is the offsets [from, to) of a partition, and the file that holds them.
type span struct {
	from, to int64
	file     *archiveFile
}

// spans are in order, and never overlap. Neighbours in one file are merged.
type spans []span

// after returns the index of the first span that ends after an offset.
func (l spans) after(offset int64) int {
	return sort.Search(len(l), func(i int) bool { return l[i].to > offset })
}

func (l spans) at(offset int64) (span, bool) {
	if i := l.after(offset); i < len(l) && l[i].from <= offset {
		return l[i], true
	}
	return span{}, false
}

// gap returns the first stretch of [from, to) that no span has. It starts at or
// after to if there is none.
func (l spans) gap(from, to int64) (start, end int64) {
	for _, s := range l[l.after(from):] {
		if s.from > from {
			return from, min(to, s.from)
		}
		from = s.to
	}
	return from, to
}

// add takes the parts of s that no span has yet. There is an overlap only if a
// power cut brought back a file that had been removed.
func (l *spans) add(s span) {
	for from, to := l.gap(s.from, s.to); from < s.to; from, to = l.gap(to, s.to) {
		list, part := *l, span{from, to, s.file}
		first := list.after(from)
		last := first
		if last < len(list) && list[last].from == to && list[last].file == s.file {
			part.to, last = list[last].to, last+1
		}
		if first > 0 && list[first-1].to == from && list[first-1].file == s.file {
			part.from, first = list[first-1].from, first-1
		}
		*l = slices.Replace(list, first, last, part)
	}
}

package order

import (
	"fmt"
	"sync/atomic"

	"github.com/dustin/go-humanize"

	"github.com/reprise/reprise/internal/work"
	"github.com/reprise/reprise/vector"
)

const (
	// valueBytes is what a value counts for, beside its text.
	valueBytes = 16
	// Rows that do not fit are counted up to so many times the room, to tell how much they need.
	countedExcess = 4
)

// An Overflow is a step that gave a [Merge] too much. It has the least that the step would have given.
type Overflow struct {
	Name                  string
	Rows, Bytes, MaxBytes int64
}

func (e *Overflow) Error() string {
	return fmt.Sprintf("at least %d results become final at once, which take %s, and the limit is %s",
		e.Rows, humanize.IBytes(uint64(e.Bytes)), humanize.IBytes(uint64(e.MaxBytes)))
}

// A load is what a step has given a [Merge].
type load struct {
	name        string
	maxBytes    int64 // or 0 for no limit
	rows, bytes atomic.Int64
}

// Limit says how many bytes one step may give. Past that, Push aborts or [Drain] fails, with an [Overflow] that has the name.
func (m *Merge) Limit(name string, bytes int64) { m.load.name, m.load.maxBytes = name, bytes }

// admit counts a batch, and reports whether there is room for it.
func (l *load) admit(b *vector.Batch) bool {
	if l.rows.Add(int64(b.Len)); l.maxBytes == 0 {
		return true
	}
	bytes := int64(valueBytes * b.Len * len(b.Order))
	for _, column := range b.Columns {
		bytes += weigh(column, 0, b.Len)
	}
	if bytes = l.bytes.Add(bytes); bytes/countedExcess > l.maxBytes {
		work.Abort(l.overflow())
	}
	return bytes <= l.maxBytes
}

func (l *load) overflow() error {
	if bytes := l.bytes.Load(); bytes > l.maxBytes {
		return &Overflow{l.name, l.rows.Load(), bytes, l.maxBytes}
	}
	return nil
}

// weigh returns about how much a copy of some rows takes. Rows may share text or elements, which a copy does not.
func weigh(v *vector.Vector, from, to int) int64 {
	bytes := valueBytes * int64(to-from)
	switch v.Layout() {
	case vector.Strings:
		for i, s := range v.Strings[from:to] {
			if !v.IsNull(from + i) {
				bytes += int64(len(s))
			}
		}
	case vector.Spans:
		for i, span := range v.Spans[from:to] {
			if !v.IsNull(from + i) {
				bytes += weigh(v.Children[0], int(span.Start), int(span.End))
			}
		}
	case vector.Children:
		for _, child := range v.Children {
			bytes += weigh(child, from, to)
		}
	}
	return bytes
}

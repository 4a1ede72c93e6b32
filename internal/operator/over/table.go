package over

import (
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/vector"
)

// A table is what some partitions remember of their earlier rows. To keep
// each one's first row, it is only their keys.
type table struct {
	keys   state.Index
	counts []count
	lanes  []lane // by frame
	// kept is how many keys and nodes the table had when it was last copied, and added how many rows have come since.
	kept, added int
	changed     bool
}

func (o *Over) newTable() *table {
	t := &table{lanes: make([]lane, len(o.frames))}
	t.reset()
	return t
}

func (t *table) reset() {
	t.keys.Reset()
	t.counts, t.kept, t.added = t.counts[:0], 0, 0
	for i := range t.lanes {
		t.lanes[i].reset()
	}
}

// grow gives the new keys their empty state.
func (o *Over) grow(t *table) {
	if o.node.KeepsFirst() {
		return
	}
	t.counts = extended(t.counts, t.keys.Len())
	for i := range t.lanes {
		t.lanes[i].queues = extended(t.lanes[i].queues, t.keys.Len())
	}
}

func extended[T any](s []T, n int) []T {
	old := len(s)
	s = vector.Resized(s, n)
	clear(s[old:])
	return s
}

// copy gives each key to[i] of dst, which has no rows, what key from[i] of src still needs.
func (o *Over) copy(s *slider, dst *table, to []uint32, src *table, from []uint32) {
	if o.grow(dst); len(dst.counts) == 0 {
		return
	}
	for i, key := range from {
		dst.counts[to[i]] = src.counts[key]
	}
	for i, f := range o.frames {
		f.copy(s, &dst.lanes[i], to, &src.lanes[i], from, s.outputs[i].values)
	}
}

// tidy copies a bucket's table without what no later row can need, each time it has doubled.
func (o *Over) tidy(w *worker, b *bucket, watermark int64) {
	const slack = 64
	t, expires := b.table, o.memory != vector.MaxTime
	if t.added <= t.kept+slack || len(t.lanes) == 0 && !expires {
		return
	}
	tidied, live := w.spare, w.numbers[:0]
	tidied.reset()
	for key := range uint32(t.keys.Len()) {
		if !expires {
			live = append(live, key)
		} else if o.reachable(t, key, watermark) {
			live = append(live, key)
			tidied.keys.Add(t.keys.Key(key), t.keys.Key(key).Hash())
		}
	}
	if !expires {
		tidied.keys, t.keys = t.keys, tidied.keys
	}
	o.copy(&w.slider, tidied, w.counting(0, len(live)), t, live)
	tidied.kept, tidied.changed = len(live), true
	for _, l := range tidied.lanes {
		tidied.kept = max(tidied.kept, len(l.nodes))
	}
	b.table, w.spare, w.numbers = tidied, t, live
}

// reachable reports whether a frame of a row that is still to come can hold one of a key's rows.
func (o *Over) reachable(t *table, key uint32, watermark int64) bool {
	for i, f := range o.frames {
		l := &t.lanes[i]
		if last := l.queues[key].last; last != 0 && l.nodes[last].place >= vector.Shift(watermark, f.From) {
			return true
		}
	}
	return false
}

func (t *table) code(c *codec.Coder) {
	t.keys.Code(c)
	codec.Int(c, &t.kept)
	codec.Int(c, &t.added)
	t.codeState(c)
}

// codeState describes all that the keys have.
func (t *table) codeState(c *codec.Coder) {
	codec.Slice(c, &t.counts, func(n *count, c *codec.Coder) {
		codec.Int(c, &n.rows)
		codec.Int(c, &n.groups)
	})
	for i := range t.lanes {
		t.lanes[i].code(c)
	}
}

func (t *table) bytes() int64 {
	const countBytes = 16
	total := t.keys.Bytes() + int64(countBytes*cap(t.counts))
	for i := range t.lanes {
		total += t.lanes[i].bytes()
	}
	return total
}

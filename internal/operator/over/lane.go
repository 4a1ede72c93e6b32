package over

import (
	"slices"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/operator/aggregate"
	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/vector"
)

// A lane holds one frame's rows for every key of a table. Rows are only ever
// added to it; those that no frame needs go when the table is copied.
//
// A key's frame is a queue made of two stacks, so a row costs the same however
// long the frame is. A node of the back stack has the aggregate of that stack up
// to itself, its prefix. One of the front stack has that of the stack from itself
// on, its suffix. Neither changes once it is made, so a batch's merges can be
// listed first and then done function by function.
type lane struct {
	queues             []queue // by key
	nodes              []node  // number 0 stands for none, and its aggregates are empty
	prefixes, suffixes aggregate.States
	values             state.Rows // of each node but 0
}

// A node is a row of a partition.
type node struct {
	place int64 // in the frame's unit
	next  uint32
}

// A queue points into one key's chain of nodes. The frame is empty if head is coming.
type queue struct {
	head   uint32 // the first that has not left the frame
	back   uint32 // the first of the back stack
	end    uint32 // the last that has entered the frame
	coming uint32 // the first that has not
	last   uint32
}

// slide adds rows, which are sorted by key, and notes in s what makes up each one's frame.
func (f *frame) slide(s *slider, l *lane, keys []uint32, places []int64) {
	n := len(keys)
	s.firsts, s.lasts, s.fronts, s.backs = vector.Resized(s.firsts, n), vector.Resized(s.lasts, n), vector.Resized(s.fronts, n), vector.Resized(s.backs, n)
	s.pushes.reset()
	s.flips.reset()
	for row, linked := 0, 0; row < n; row++ {
		q := &l.queues[keys[row]]
		for ; linked < n && keys[linked] == keys[row]; linked++ {
			l.link(q, places[linked])
		}
		l.enter(q, reach(places[row], f.To), &s.pushes)
		l.leave(q, reach(places[row], f.From), &s.flips)
		s.firsts[row], s.lasts[row], s.fronts[row], s.backs[row] = 0, 0, 0, 0
		if q.head == q.coming {
			continue
		}
		if s.firsts[row], s.lasts[row] = q.head, q.end; q.head != q.back {
			s.fronts[row] = q.head
		}
		if q.back != 0 {
			s.backs[row] = q.end
		}
	}
}

// reach returns the place at which one end of a row's frame is.
func reach(place, offset int64) int64 {
	if offset == vector.MinTime || offset == vector.MaxTime {
		return offset
	}
	return vector.Shift(place, offset)
}

func (l *lane) link(q *queue, place int64) {
	number := uint32(len(l.nodes))
	if l.nodes = append(l.nodes, node{place: place}); q.last != 0 {
		l.nodes[q.last].next = number
	}
	if q.last = number; q.coming == 0 {
		q.coming = number
	}
	if q.head == 0 {
		q.head = number
	}
}

// enter pushes the nodes up to a place on the back stack.
func (l *lane) enter(q *queue, place int64, pushes *merges) {
	for ; q.coming != 0 && l.nodes[q.coming].place <= place; q.end, q.coming = q.coming, l.nodes[q.coming].next {
		if q.back == 0 {
			q.back = q.coming
		} else {
			pushes.add(q.coming, q.end)
		}
	}
}

// leave pops the nodes before a place. When the front stack is empty, the back one becomes it.
func (l *lane) leave(q *queue, place int64, flips *merges) {
	for ; q.head != q.coming && l.nodes[q.head].place < place; q.head = l.nodes[q.head].next {
		if q.head != q.back {
			continue
		}
		since := len(flips.to)
		for ; q.back != q.end; q.back = l.nodes[q.back].next {
			flips.add(q.back, l.nodes[q.back].next)
		}
		slices.Reverse(flips.to[since:])
		slices.Reverse(flips.from[since:])
		q.back = 0
	}
}

func (f *frame) growStates(l *lane) {
	if f.aggregates.Grow(&l.prefixes, len(l.nodes)); f.slides() {
		f.aggregates.Grow(&l.suffixes, len(l.nodes))
	}
}

// copy gives each key to[i] of dst, which has no rows, what key from[i] of src still needs.
func (f *frame) copy(s *slider, dst *lane, to []uint32, src *lane, from []uint32, values []*vector.Vector) {
	moves := &s.pushes
	moves.reset()
	for i, key := range from {
		f.copyQueue(dst, &dst.queues[to[i]], src, src.queues[key], moves)
	}
	f.growStates(dst)
	if f.aggregates.Merge(&dst.prefixes, moves.to, &src.prefixes, moves.from); f.slides() {
		f.aggregates.Merge(&dst.suffixes, moves.to, &src.suffixes, moves.from)
	}
	if len(f.picks) > 0 && len(moves.from) > 0 {
		f.shape.Gather(values, 0, f.valuesOf(s, src, moves.from))
		f.shape.Append(&dst.values, values, 0, len(moves.from))
	}
}

func (f *frame) copyQueue(dst *lane, q *queue, src *lane, old queue, moves *merges) {
	// Of a frame that nothing leaves, only the ends matter, and only first_value needs the first.
	ends := !f.slides() && old.end != 0
	if ends && len(f.picks) == 0 {
		old.head, old.back = old.end, old.end
	}
	var coming uint32
	for number := old.head; number != 0; {
		dst.link(q, src.nodes[number].place)
		if moves.add(q.last, number); number == old.back {
			q.back = q.last
		}
		if number == old.end {
			q.end = q.last
		}
		if number == old.coming {
			coming = q.last
		}
		if ends && number == old.head && number != old.end {
			number = old.end
		} else {
			number = src.nodes[number].next
		}
	}
	q.coming = coming
}

func (l *lane) reset() {
	l.queues, l.nodes = l.queues[:0], append(l.nodes[:0], node{})
	l.prefixes.Reset()
	l.suffixes.Reset()
	l.values.Reset()
}

func (l *lane) code(c *codec.Coder) {
	codec.Slice(c, &l.queues, func(q *queue, c *codec.Coder) {
		for _, number := range [...]*uint32{&q.head, &q.back, &q.end, &q.coming, &q.last} {
			codec.Int(c, number)
		}
	})
	codec.Slice(c, &l.nodes, func(n *node, c *codec.Coder) {
		codec.Int(c, &n.place)
		codec.Int(c, &n.next)
	})
	l.prefixes.Code(c)
	l.suffixes.Code(c)
	l.values.Code(c)
}

func (l *lane) bytes() int64 {
	const queueBytes, nodeBytes = 20, 16
	return int64(queueBytes*cap(l.queues)+nodeBytes*cap(l.nodes)) + l.prefixes.Bytes() + l.suffixes.Bytes() + l.values.Bytes()
}

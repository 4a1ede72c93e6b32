package window

import (
	"github.com/reprise/reprise/internal/operator"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/vector"
)

// A span is the times of a group's first and last rows.
type span struct{ first, last int64 }

// widen makes spans[group] cover another. A new group must be the next.
func widen(spans []span, group uint32, other span) []span {
	if int(group) == len(spans) {
		return append(spans, other)
	}
	s := &spans[group]
	s.first, s.last = min(s.first, other.first), max(s.last, other.last)
	return spans
}

// A tracker finds sessions. Its slices are one gap long, so a key's rows in one
// slice are always in one session, and can be aggregated in any order. Once the
// watermark is a gap past such a group's last row, the group either joins the
// key's group in the next slice, or is a whole session.
type tracker struct {
	cursored
	clock   plan.Clock
	gap     int64
	cutters []*cutter
}

func newTracker(node *plan.SessionAggregate, wiring operator.Wiring) tracker {
	return tracker{newCursored(&node.WindowAggregate, wiring), node.Clock, node.Size, newCutters(node.Window(), wiring.Workers)}
}

// track adds the rows that are not late, and returns them.
func (t *tracker) track(worker int, b *vector.Batch) *vector.Batch {
	p, c := t.partials[worker], t.cutters[worker]
	b = c.admit(worker, b, t.clock, t.Inputs[0].Reject)
	t.add(p, b, c.froms)
	for len(p.spans) < p.keys.Len() {
		p.spans = append(p.spans, span{vector.MaxTime, vector.MinTime})
	}
	for row, time := range b.Columns[t.clock.Column].Ints {
		widen(p.spans, p.groups[row], span{time, time})
	}
	return b
}

// advance is [operator.Stateful.Advance], given what to do with one bucket, and after several.
func (t *tracker) advance(watermarks []int64, visit func(worker, number int, watermark int64), flush func(worker int)) (int64, error) {
	watermark := vector.Shift(watermarks[0], -t.clock.Lag)
	defer t.closeUpTo(watermark)
	due := vector.Shift(t.earliest(), t.gap) <= watermark
	return watermark, t.sweep(due, func(worker, number int) { visit(worker, number, watermark) }, flush)
}

// closeSessions passes on the groups of each slice in turn that are whole sessions and have just ended.
func (t *tracker) closeSessions(own *partial, b *bucket, watermark int64, ended func(s *slice, groups []uint32)) {
	froms := b.sorted()
	kept := froms
	for _, from := range froms {
		if from+t.gap > watermark {
			break
		}
		s, next := b.slices[from], b.slices[from+t.gap]
		own.whole, own.sources, own.groups = own.whole[:0], own.sources[:0], own.groups[:0]
		for group := range uint32(len(s.spans)) {
			end := s.spans[group].last + t.gap
			if end <= t.closed || end > watermark {
				continue
			}
			if next != nil {
				key := s.keys.Key(group)
				if later, found := next.keys.Find(key, key.Hash()); found && next.spans[later].first < end {
					next.spans[later].first = s.spans[group].first
					own.groups, own.sources = append(own.groups, later), append(own.sources, group)
					continue
				}
			}
			own.whole = append(own.whole, group)
		}
		if len(own.groups) > 0 {
			t.aggregates.Merge(&next.states, own.groups, &s.states, own.sources)
			b.touch(next)
		}
		if ended(s, own.whole); from+2*t.gap-1 <= watermark {
			b.drop(from)
			kept = kept[1:]
		}
	}
	b.keep(kept)
}

// Session aggregates each key's sessions. One ends a gap after its last row, which is its final time.
type Session struct {
	tracker
	node     *plan.SessionAggregate
	outboxes []*outbox
}

// NewSession returns the operator for a node.
func NewSession(node *plan.SessionAggregate, wiring operator.Wiring) *Session {
	s := &Session{tracker: newTracker(node, wiring), node: node}
	s.outboxes = newOutboxes(&s.store, &node.WindowAggregate, plan.Session, false)
	return s
}

// Order implements [operator.Operator].
func (s *Session) Order() []vector.Type {
	return shapedOrder(vector.TypesOf(s.node.Columns[:firstKeyColumn+len(s.node.Keys)]), plan.Session)
}

// Push implements [operator.Operator].
func (s *Session) Push(worker, _ int, b *vector.Batch) { s.track(worker, b) }

// Advance implements [operator.Stateful].
func (s *Session) Advance(watermarks []int64) (int64, error) {
	return s.advance(watermarks, func(worker, number int, watermark int64) {
		out := s.outboxes[worker]
		s.closeSessions(s.partials[worker], s.buckets[number], watermark, func(from *slice, groups []uint32) {
			for _, group := range groups {
				out.pair(out.add(from.spans[group].first, from.spans[group].last+s.gap, from.keys.Key(group)), group)
			}
			out.take(&from.states)
			out.flushIfFull()
		})
	}, func(worker int) { s.outboxes[worker].flush() })
}

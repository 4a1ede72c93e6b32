package source

import (
	"math"
	"slices"
	"time"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/vector"
)

// A Course is the way that another version, the leader, has gone. A reader that
// follows it derives time afresh, but never reads past the leader. So the two
// can always be compared, and can hand over at one position.
type Course struct {
	// Leads has an entry for each source, which is nil if the leader does not read it.
	Leads []*Lead
	// Turns is where lookups change. Each call lists those of the last, and maybe more.
	Turns []Turn
	// Complete says that all of the leader's input was declared complete.
	Complete bool
	// Behind says that the leader has a backlog, and Final that it will not move again.
	Behind, Final bool
}

// A Lead is where the leader stands in one source.
type Lead struct {
	Partitions []store.Partition
	Complete   bool
	// SameTimes says that both versions give a row the same event time.
	SameTimes bool
	// WallClock is the time that the leader's watermark has followed, or vector.MinTime.
	WallClock int64
}

// A Turn is a change of lookups. A step ends exactly at its offsets.
type Turn struct {
	Offsets [][]int64 // by source; nil for one that it does not concern
	Digests []string  // by lookup; empty for one that stays
}

// noStop is the stop of a partition with no turn ahead.
const noStop = math.MaxInt64

// StartAt returns the state of a version that begins a partition at a point,
// given the state of one that has read it.
func StartAt(read store.PartitionState, at store.Point) store.PartitionState {
	p := read
	p.Position, p.Clock, p.End = at.Position, at.Clock, at.Offset
	p.Earliest, p.Idle, p.Blocked, p.Lost = vector.MaxTime, false, false, 0
	return p
}

// follow takes the leader's partitions, under the leader's numbers.
func (s *stream) follow(course *Course) {
	if s.lead = course.Leads[s.index]; s.lead == nil {
		s.complete = course.Complete
		return
	}
	s.complete = s.lead.Complete
	for _, p := range s.lead.Partitions[min(len(s.partitions), len(s.lead.Partitions)):] {
		s.add(StartAt(p.PartitionState, store.Point{Position: connector.Position{Offset: p.First}, Clock: vector.MinTime}))
	}
}

// led returns the leader's state of the partition, or nil.
func (p *partition) led() *store.Partition {
	if lead := p.stream.lead; lead != nil && p.Index < len(lead.Partitions) {
		return &lead.Partitions[p.Index]
	}
	return nil
}

// hold ends each partition where the leader stands, and hides those that it has not found.
func (s *stream) hold(sightings []connector.Sighting) []connector.Sighting {
	if s.lead == nil {
		return sightings
	}
	for i, p := range s.partitions {
		end := p.Offset
		if led := p.led(); led != nil {
			if end = max(end, led.Offset); s.lead.SameTimes {
				p.ceiling = led.Clock
			}
		}
		seen := &sightings[i]
		p.held = max(seen.End, seen.Written) > end
		seen.End, seen.Written = end, end
	}
	return sightings[:len(s.partitions)]
}

// steer takes each turn that has been reached, and has every partition stop at
// the next. It reports whether it took any.
func (r *Reader) steer() (turned bool) {
	for r.course != nil {
		reached := r.turned < len(r.course.Turns)
		r.each(func(p *partition) {
			if p.stop = noStop; r.turned < len(r.course.Turns) {
				p.stop = r.course.Turns[r.turned].stopOf(p)
			}
			reached = reached && (p.stop == noStop || p.atStop())
		})
		if !reached {
			break
		}
		r.lookups = slices.Clone(r.lookups)
		for i, digest := range r.course.Turns[r.turned].Digests {
			if digest != "" && digest != r.lookups[i] {
				r.lookups[i], r.mustStep = digest, true
			}
		}
		r.turned, turned = r.turned+1, true
	}
	return turned
}

func (t *Turn) stopOf(p *partition) int64 {
	switch offsets := t.Offsets[p.stream.index]; {
	case p.stream.lead == nil:
		return noStop
	case p.Index < len(offsets):
		return offsets[p.Index]
	default:
		return 0
	}
}

// atStop reports whether no row before the partition's stop is left to take.
func (p *partition) atStop() bool {
	c := p.nextChunk()
	return p.Offset >= p.stop || p.atEdge() || p.nextOffset >= p.stop || c != nil && c.offsets[c.taken] >= p.stop
}

// stopsBefore reports whether the stop is in a gap before what is left of a chunk. The position must not
// skip that gap: after a restart, a turn that is behind it counts as taken.
func (p *partition) stopsBefore(c *chunk) bool {
	next := c.end.Offset
	if c.taken < c.len() {
		next = c.offsets[c.taken]
	}
	return p.Offset <= p.stop && p.stop < next
}

// seenStop reports whether a row at or past the stop has been judged, which is
// as far as there is any use in reading.
func (p *partition) seenStop() bool {
	if p.stop == noStop {
		return false
	}
	return slices.ContainsFunc(p.queue[:p.placed], func(c *chunk) bool { return c.judged > 0 && c.offsets[c.judged-1] >= p.stop })
}

// wallLimit returns the time past which a jump that few rows have voted on is
// not believed. A follower may see fewer of those rows than its leader did.
func (r *Reader) wallLimit(p *partition) int64 {
	if p.stream.complete {
		return vector.MaxTime
	}
	return vector.Shift(min(r.polledAt.UnixMicro(), p.ceiling), p.stream.MaxJump)
}

// wallClock returns the time that a quiet source's watermark follows, or vector.MinTime.
func (r *Reader) wallClock(s *stream) int64 {
	quiet := s.CloseAfter > 0 && !s.complete && s.timed() && len(s.partitions) > 0
	for _, p := range s.partitions {
		quiet = quiet && p.hasNothing() && (s.lead != nil || r.polledAt.Sub(p.movedAt) >= s.CloseAfter)
	}
	switch {
	case !quiet:
		return vector.MinTime
	case s.lead != nil:
		return s.lead.WallClock
	default:
		// Whole seconds keep a quiet source from filling the journal.
		return r.polledAt.Truncate(time.Second).UnixMicro()
	}
}

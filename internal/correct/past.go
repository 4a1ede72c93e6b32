package correct

import (
	"fmt"
	"slices"

	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/view"
	"github.com/reprise/reprise/vector"
)

// The times from which a replay can start, besides event times.
const (
	Beginning = vector.MinTime // everything
	Now       = vector.MaxTime // only what is not final yet
)

// A Past is what is left of the live version's history, as a new version needs it.
type Past struct {
	*Book
	Live *view.Edition
	// At is where the live version stands. Set each partition's Oldest and Gone from a fresh look, if there is one.
	At       *store.Step
	timeline *store.Timeline

	next   *view.Edition
	kin    []int // the live version's index for each source of the next, or -1
	sinks  []pastSink
	legacy legacy
}

// A pastSink is what has been published of one sink.
type pastSink struct {
	held    view.View
	through *store.Cut // nil if the sink is new
	lost    store.Pruned
	grid    int64
	noCut   error
}

// Past returns the live version's history, as that version itself would need it.
func (b *Book) Past() (p *Past, err error) {
	p = &Past{Book: b}
	if p.Live, err = b.Edition(b.Catalog().Live); err != nil {
		return nil, err
	}
	err = b.withTimeline(p.Live.Number, func(s *standing) error {
		p.At, p.timeline = s.step.Clone(), s.timeline.Clone()
		return nil
	})
	if err != nil {
		return nil, err
	}
	return p, p.For(p.Live)
}

// For says which version is to be made from the past. Its origin needs only its lineages.
func (p *Past) For(next *view.Edition) error {
	p.next, p.kin, p.sinks = next, kinship(next.Origin.Sources, p.Live.Origin.Sources), make([]pastSink, len(next.Shapes))
	for i, shape := range next.Shapes {
		name, s := next.Plan.Sinks[i].Name, &p.sinks[i]
		var err error
		if s.held, s.through, err = p.Published(name); err != nil {
			return err
		}
		s.lost = p.Lost(name, s.held)
		versions := p.Remaining(name, s.held.Drop(s.lost.Rows)).Versions()
		if p.Live.Shape(name) != nil {
			versions = append(versions, p.Live.Number)
		}
		shapes, err := p.Shapes(versions, name)
		if err != nil {
			return err
		}
		s.grid, s.noCut = grid(append(shapes, shape)...)
	}
	return p.findLegacy()
}

// cutTime returns the final time up to which a sink of windows or pairs keeps what was published.
func (p *Past) cutTime(sink int, since int64) int64 {
	s := p.sinks[sink]
	if s.through != nil && !s.through.ByOffset() {
		return plan.Floor(min(since, s.through.Time), s.grid)
	}
	// A new sink begins where the sources stand, if that is earlier.
	for i, at := range p.At.Sources {
		if p.Live.Plan.Sources[i].Time >= 0 {
			since = min(since, at.Watermark)
		}
	}
	return plan.Floor(since, s.grid)
}

// needs returns the earliest event time that is needed of each source of the next version.
func (p *Past) needs(since int64) []int64 {
	seed := p.seed(since)
	if seed == nil {
		return p.needsOf(since, make([]bool, len(p.sinks)))
	}
	times := p.needsOf(since, p.legacy.sinks)
	for source, carried := range p.legacy.sources {
		if carried {
			_, times[source] = seed.Sources[p.kin[source]].Span()
		}
	}
	return times
}

// needsOf is needs for the sinks whose state is not carried over.
func (p *Past) needsOf(since int64, carried []bool) []int64 {
	need := map[*plan.Source]int64{}
	for _, source := range p.next.Plan.Sources {
		need[source] = Now
	}
	for i, shape := range p.next.Shapes {
		switch {
		case carried[i]:
		case shape.Changelog, shape.Source != nil && plan.Remembers(shape.Node):
			plan.Need(shape.Node, Beginning, need)
		case shape.Source != nil:
			plan.Need(shape.Node, since, need)
		default:
			plan.Need(shape.Node, vector.Shift(p.cutTime(i, since), 1), need)
		}
	}
	times := make([]int64, len(p.kin))
	for i, source := range p.next.Plan.Sources {
		times[i] = need[source]
	}
	return times
}

// indexed reports whether the timeline has the times of a source of the next version.
func (p *Past) indexed(source int) bool {
	return p.kin[source] >= 0 && plan.ClockRule(p.next.Plan.Sources[source]) == plan.ClockRule(p.Live.Plan.Sources[p.kin[source]])
}

// startOf returns where a partition has to be read from for all rows at or after a
// time. Stray says that this is for a row whose time was ahead of the clock.
func (p *Past) startOf(seed *store.Step, source, partition int, time int64) (start store.Point, stray bool) {
	if point, seeded := p.seedPoint(seed, source, partition); seeded {
		return point, false
	}
	at, trail := p.At.Sources[p.kin[source]], &p.timeline.Trails[p.kin[source]][partition]
	if !p.indexed(source) && time != Now {
		time = Beginning
	}
	start = trail.Before(time)
	_, latest := at.Span()
	for _, r := range trail.Strays {
		// One that is gone stands in the way only if time has caught up with it.
		if before := trail.AtOrBefore(r.First); r.Latest >= time && before.Offset <= start.Offset && (r.Latest <= latest || readable(at.Partitions[partition], before)) {
			return before, true
		}
	}
	return start, false
}

func readable(p store.Partition, from store.Point) bool {
	return from.Offset >= p.Offset || !p.Gone && from.Offset >= p.Oldest
}

// Obstacle says what is missing for a replay from a time, or returns "".
func (p *Past) Obstacle(since int64, currentLookups bool) string {
	seed := p.seed(since)
	for i, time := range p.needs(since) {
		if p.kin[i] < 0 {
			continue
		}
		for index, partition := range p.At.Sources[p.kin[i]].Partitions {
			switch start, _ := p.startOf(seed, i, index, time); {
			case readable(partition, start):
			case partition.Gone:
				return partition.Name + " is gone"
			default:
				return fmt.Sprintf("%s now starts at offset %d", partition.Name, partition.Oldest)
			}
		}
		if forgotten := p.timeline.Forgotten; !currentLookups && forgotten != vector.MinTime && time <= forgotten {
			return "the lookups of that time are past the horizon"
		}
	}
	for i, s := range p.sinks {
		if s.lost.Cut != nil && (since <= s.lost.Clock || !s.lost.Cut.ByOffset() && p.cutTime(i, since) < s.lost.Cut.Time) && since != Now ||
			s.lost.Cut != nil && p.seeded(i, seed) && !p.next.Shapes[i].Changelog && !p.seedCut(i, seed).Covers(s.lost.Cut) && !s.lost.Cut.ByOffset() {
			return fmt.Sprintf("the first results of sink %s are past the horizon", p.next.Plan.Sinks[i].Name)
		}
	}
	return ""
}

// Earliest returns the first whole second from which a replay has all that it
// needs, which may be [Beginning] or [Now], and whether there is one.
func (p *Past) Earliest(currentLookups bool) (since int64, exists bool) {
	works := func(since int64) bool { return p.Obstacle(since, currentLookups) == "" }
	if works(Beginning) || !works(Now) {
		return Beginning, works(Beginning)
	}
	latest := vector.MinTime
	for _, s := range p.At.Sources {
		_, clock := s.Span()
		latest = max(latest, clock)
	}
	const limit = 1 << 62 / vector.Second
	low, high := -limit, min(max(latest/vector.Second+1, -limit), limit)
	if latest == vector.MinTime || !works(high*vector.Second) {
		return Now, true
	}
	for low < high {
		if middle := low + (high-low)/2; works(middle * vector.Second) {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return high * vector.Second, true
}

// Whole reports whether all of the live version's history is still there, which is quicker than a [Past] can.
func (b *Book) Whole(at *store.Step) bool {
	for _, s := range at.Sources {
		if slices.ContainsFunc(s.Partitions, func(p store.Partition) bool { return p.Gone || p.Oldest > p.First }) {
			return false
		}
	}
	return !slices.ContainsFunc(b.Catalog().Versions, func(e *store.Entry) bool { return len(e.Pruned) > 0 || e.PrunedStep > 0 })
}

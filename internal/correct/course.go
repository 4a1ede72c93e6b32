package correct

import (
	"slices"

	"github.com/reprise/reprise/internal/source"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/view"
	"github.com/reprise/reprise/vector"
)

// A guide tells a follower the leader's course.
type guide struct {
	*Book
	follower, leader *view.Edition
	// sources and lookups have the leader's index for each of the follower's, or -1.
	sources, lookups []int
	start, moved     [][]int64 // where the follower stood when it was started; the same, with 0 where it had read nothing
	turns            []source.Turn
	seen             int64 // the leader's last step whose adoption is among the turns
}

// kinship returns where each lineage is among others, or -1.
func kinship(lineages, among []string) []int {
	kin := make([]int, len(lineages))
	for i, lineage := range lineages {
		kin[i] = slices.Index(among, lineage)
	}
	return kin
}

// pickKin returns the kin's element for each index, or the zero value for -1.
func pickKin[T any](kin []int, elements []T) []T {
	picked := make([]T, len(kin))
	for i, index := range kin {
		if index >= 0 && index < len(elements) {
			picked[i] = elements[index]
		}
	}
	return picked
}

func offsetsOf(at *store.Step) [][]int64 {
	offsets := make([][]int64, len(at.Sources))
	for i, s := range at.Sources {
		offsets[i] = s.Offsets()
	}
	return offsets
}

// Course returns how a version follows the leader. Final says when that will not move again.
func (b *Book) Course(version int, final func() bool) (_ func() *source.Course, err error) {
	g := &guide{Book: b, seen: -1}
	if g.follower, err = b.Edition(version); err != nil {
		return nil, err
	}
	if g.leader, err = b.Edition(Leader(b.Catalog())); err != nil {
		return nil, err
	}
	own, other := g.follower.Origin, g.leader.Origin
	g.sources, g.lookups = kinship(own.Sources, other.Sources), kinship(own.Lookups, other.Lookups)
	if own.Parent == g.leader.Number {
		g.seen = own.ParentStep
	}
	err = b.withTimeline(version, func(s *standing) error {
		if s.step.Number > 0 {
			g.start, g.moved = offsetsOf(s.step), movedOffsets(s.step, own.Start)
		}
		for _, adoption := range s.timeline.Adoptions[min(1, len(s.timeline.Adoptions)):] {
			g.addTurn(source.Turn{Offsets: adoption.Offsets, Digests: adoption.Digests})
		}
		return nil
	})
	if err == nil {
		err = b.withTimeline(g.leader.Number, func(*standing) error { return nil })
	}
	return func() *source.Course {
		course := &source.Course{Final: final()}
		_ = b.withTimeline(g.leader.Number, func(s *standing) error { // it is loaded, so this cannot fail
			g.describe(course, s)
			return nil
		})
		return course
	}, err
}

// movedOffsets is offsetsOf, with 0 for each partition that is still where the version began it.
func movedOffsets(at, origin *store.Step) [][]int64 {
	offsets := offsetsOf(at)
	for i, s := range at.Sources {
		for index, p := range s.Partitions {
			if began := origin.Sources[i].Partitions; p.Offset == p.First || index < len(began) && p.Offset == began[index].Offset {
				offsets[i][index] = 0
			}
		}
	}
	return offsets
}

// addTurn adds one unless the follower has read a row past it. A partition may have begun past it.
func (g *guide) addTurn(turn source.Turn) {
	if g.start == nil || !g.covers(g.start, turn.Offsets) || g.covers(turn.Offsets, g.moved) {
		g.turns = append(g.turns, turn)
	}
}

// covers is [store.Covers] over the sources that both versions read.
func (g *guide) covers(a, b [][]int64) bool {
	for i := range b {
		if g.sources[i] >= 0 && !store.Covers(a[i], b[i]) {
			return false
		}
	}
	return true
}

func (g *guide) describe(course *source.Course, leader *standing) {
	// Only changes are followed, so a version keeps a copy of its own until the leader takes a newer one.
	adoptions, seen := leader.timeline.Adoptions, g.seen
	for i := 1; i < len(adoptions); i++ {
		turn := source.Turn{Offsets: pickKin(g.sources, adoptions[i].Offsets)}
		if adoptions[i].Step <= seen || !g.covers(turn.Offsets, g.follower.Origin.Reach) {
			continue
		}
		turn.Digests = pickKin(g.lookups, adoptions[i].Digests)
		for lookup, earlier := range pickKin(g.lookups, adoptions[i-1].Digests) {
			if turn.Digests[lookup] == earlier {
				turn.Digests[lookup] = ""
			}
		}
		g.addTurn(turn)
	}
	g.seen = leader.step.Number
	course.Turns = g.turns
	lead(course, g.follower, g.leader, leader.step, g.sources)
}

// Course returns the live version as a leader that stands still, with no turns.
func (p *Past) Course() *source.Course {
	course := &source.Course{Final: true}
	lead(course, p.next, p.Live, p.At, p.kin)
	return course
}

// lead says in a course where a leader stands, given its index for each of the follower's sources.
func lead(course *source.Course, follower, leader *view.Edition, step *store.Step, kin []int) {
	course.Behind, course.Complete = !step.Edge, true
	leads := make([]*source.Lead, len(step.Sources))
	for i, at := range step.Sources {
		leads[i] = &source.Lead{Partitions: slices.Clone(at.Partitions), Complete: at.Watermark == vector.MaxTime, WallClock: vector.MinTime}
		declared := leader.Plan.Sources[i]
		if _, latest := at.Span(); declared.Time >= 0 && !leads[i].Complete && at.Watermark > vector.Shift(latest, -declared.Delay) {
			leads[i].WallClock = vector.Shift(at.Watermark, declared.Delay)
		}
		course.Complete = course.Complete && leads[i].Complete
	}
	course.Leads = pickKin(kin, leads)
	for i, lead := range course.Leads {
		if lead != nil {
			lead.SameTimes = plan.ClockRule(follower.Plan.Sources[i]) == plan.ClockRule(leader.Plan.Sources[kin[i]])
		}
	}
}

// Lag returns how many offsets a version has read of those that the leader has, and how many that is.
func (b *Book) Lag(version int) (done, total int64, err error) {
	var editions [2]*view.Edition
	var at [2]*store.Step
	for i, number := range []int{version, Leader(b.Catalog())} {
		if editions[i], err = b.Edition(number); err != nil {
			return 0, 0, err
		}
		if at[i], err = b.Standing(number); err != nil {
			return 0, 0, err
		}
	}
	for i, kin := range kinship(editions[0].Origin.Sources, editions[1].Origin.Sources) {
		own, start, goal := at[0].Sources[i].Partitions, editions[0].Origin.Start.Sources[i].Partitions, at[0].Sources[i].Partitions
		if kin >= 0 {
			goal = at[1].Sources[kin].Partitions
		}
		for index, p := range goal {
			from, to := p.First, p.Offset
			if index < len(start) {
				from = start[index].Offset
			}
			if kin < 0 {
				to = p.End
			}
			if total += max(to-from, 0); index < len(own) {
				done += max(min(own[index].Offset, to)-from, 0)
			}
		}
	}
	return done, total, nil
}

package correct

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/view"
	"github.com/reprise/reprise/vector"
)

// A legacy is the state that the next version can take from a checkpoint of the
// live one, its seed, instead of reading all the input that went into it.
type legacy struct {
	heirs plan.Heirs
	// sinks says which have all their state carried over, and sources which start at the seed for that.
	sinks, sources []bool
	checkpoints    []*store.Step // oldest first; none if no state can or need be carried over
	// hindrance is why none can.
	hindrance error
}

// findLegacy pairs the state of each sink that remembers input of any age. It
// also pairs that of sinks that have not changed, which lets the seed be later.
func (p *Past) findLegacy() error {
	l := &p.legacy
	*l = legacy{heirs: plan.Heirs{}, sinks: make([]bool, len(p.sinks)), sources: make([]bool, len(p.kin))}
	if !p.next.Plan.Remembers() {
		return nil
	} else if max(p.next.Definition.Shards, 1) != max(p.Live.Definition.Shards, 1) {
		l.hindrance = errors.New("state cannot be carried over to another number of shards")
		return nil
	}
	for i, shape := range p.next.Shapes {
		old, needed := p.Live.Shape(shape.Sink.Name), plan.Remembers(shape.Node)
		if !needed && (shape.Source != nil || old == nil || plan.ID(old.Node) != plan.ID(shape.Node) || p.next.Origin.CurrentLookups) {
			continue
		}
		heirs := maps.Clone(l.heirs)
		if err := p.inherit(heirs, shape, old); err != nil && needed {
			l.hindrance = fmt.Errorf("the state of %s %s cannot be carried over, because %w", shape.Sink.Kind(), shape.Sink.Name, err)
			return nil
		} else if err == nil {
			l.heirs, l.sinks[i] = heirs, true
			for _, source := range shape.Sources {
				l.sources[source] = true
			}
		}
	}
	return p.listCheckpoints()
}

func (p *Past) listCheckpoints() error {
	var kept []*store.Step
	err := p.with(p.Live.Number, func(s *standing) error { kept = s.kept; return nil })
	if err == nil {
		kept, err = p.Live.CheckpointSteps(kept)
	}
	if err != nil {
		return err
	}
	pruned := p.Catalog().Entry(p.Live.Number).PrunedStep
	p.legacy.checkpoints = slices.DeleteFunc(slices.Clone(kept), func(s *store.Step) bool { return s.Number < pruned || s.Number > p.At.Number })
	return p.with(p.Live.Number, func(s *standing) error { s.kept = kept; return nil })
}

func (p *Past) inherit(heirs plan.Heirs, shape, old *view.Shape) error {
	if old == nil {
		return errors.New("it is new")
	}
	if err := heirs.Inherit(shape.Node, old.Node); err != nil {
		return err
	}
	switch {
	case !slices.Equal(vector.Pick(nil, p.kin, shape.Sources), old.Sources):
		return errors.New("it reads other input")
	case shape.Changelog && (!slices.Equal(vector.NamesOf(shape.Columns), vector.NamesOf(old.Columns)) || !sameKey(shape, old)):
		return errors.New("its columns or its key have changed")
	default:
		return nil
	}
}

// seed returns the last checkpoint from which a replay can start, or nil.
func (p *Past) seed(since int64) *store.Step {
	if since == Beginning || len(p.legacy.checkpoints) == 0 {
		return nil
	}
	needs := p.needsOf(since, p.legacy.sinks)
	for _, seed := range slices.Backward(p.legacy.checkpoints) {
		fits := true
		for source, carried := range p.legacy.sources {
			fits = fits && (!carried || p.precedes(seed, source, since, needs[source]))
		}
		for i, carried := range p.legacy.sinks {
			through := p.sinks[i].through
			fits = fits && (!carried || p.next.Shapes[i].Changelog || through != nil && through.Covers(p.seedCut(i, seed)))
		}
		if fits {
			return seed
		}
	}
	return nil
}

// precedes reports whether a checkpoint is before a time in a source, and before all rows that other sinks need.
func (p *Past) precedes(seed *store.Step, source int, since, need int64) bool {
	if min(since, need) == Now {
		return true
	}
	at, trails := seed.Sources[p.kin[source]], p.timeline.Trails[p.kin[source]]
	for index, partition := range at.Partitions {
		stray := slices.ContainsFunc(trails[index].Strays, func(r store.Range) bool { return r.First < partition.Offset && r.Latest >= need })
		if stray || partition.Clock >= min(since, need) {
			return false
		}
	}
	return !p.timeless(source)
}

// seeded reports whether a sink's state comes from a seed, which may be nil.
func (p *Past) seeded(sink int, seed *store.Step) bool { return seed != nil && p.legacy.sinks[sink] }

// seedPoint returns where a seed, which may be nil, has a partition start, if it does.
func (p *Past) seedPoint(seed *store.Step, source, partition int) (point store.Point, ok bool) {
	if seed == nil || !p.legacy.sources[source] {
		return point, false
	}
	if read := seed.Sources[p.kin[source]].Partitions; partition < len(read) {
		return store.Point{Position: read[partition].Position, Clock: read[partition].Clock}, true
	}
	return p.timeline.Trails[p.kin[source]][partition].Points[0], true
}

// seedCut returns the cut before which the live version had made a sink's results, at a checkpoint.
func (p *Past) seedCut(sink int, seed *store.Step) *store.Cut {
	old := p.Live.Shape(p.next.Plan.Sinks[sink].Name)
	if plan.Remembers(old.Node) {
		return old.Closed(seed)
	}
	// It may have begun without the input of the results that it kept.
	return store.Later(old.Closed(seed), p.Live.Origin.Sinks[old.Index].Cut)
}

// keepToSeed gives a sink whose state is carried over the results that go with that state.
func (p *Past) keepToSeed(sink int, seed *store.Step) (err error) {
	name, beginning := p.next.Plan.Sinks[sink].Name, &p.next.Origin.Sinks[sink]
	old := p.Live.Shape(name)
	if p.next.Origin.Start.Reached[sink] = seed.Reached[old.Index]; old.Changelog {
		beginning.Kept = view.View(p.Live.Origin.Sinks[old.Index].Kept).With(store.Span{Version: p.Live.Number, To: seed.Outputs[old.Index].Rows})
		return nil
	}
	var replaced view.View
	beginning.Cut = p.seedCut(sink, seed)
	if beginning.Kept, replaced, err = p.Split(name, p.sinks[sink].held, beginning.Cut); err != nil {
		return err
	}
	shapes, err := p.Shapes(append(replaced.Versions(), p.Live.Number), name)
	if err != nil {
		return err
	}
	if size, err := grid(shapes...); err != nil || !rounded(beginning.Cut, size, plan.Floor).Covers(beginning.Cut) {
		return diag.New(diag.Refused, "sink %s cannot be cut at the checkpoint before that time, because an earlier version's results lie across it", name).
			WithWay("go on", "choose a time after "+VersionName(p.Live.Number)+" took over")
	}
	return nil
}

// Hindrance returns why no state can be carried over to the next version, if some would have to be.
func (p *Past) Hindrance() error { return p.legacy.hindrance }

// Plant gives the next version, once it is stored, the seed that [Past.Begin] chose, if any.
func (p *Past) Plant() error {
	origin := p.next.Origin
	if origin.Seed == nil {
		return nil
	}
	return p.next.Seed(store.Checkpoint{Step: origin.Start, PlanHash: p.next.Definition.Hash()}, p.Live.Version, origin.Seed.Step, p.legacy.heirs)
}

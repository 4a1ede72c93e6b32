package correct

import (
	"slices"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/source"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/vector"
)

// A Replay is what is asked of a new version.
type Replay struct {
	Since int64
	// Current has the digest of each lookup as it is now, where that is to be used throughout.
	Current []string
	// Seek is [source.Seek] over the new version's sources.
	Seek func(from *store.Step, times []int64) (*store.Step, error)
}

// CheckCuts refuses a replay from a time if some sink cannot keep its results up to there.
func (p *Past) CheckCuts(since int64) *diag.Error {
	seed := p.seed(since)
	for i, s := range p.sinks {
		name, shape := p.next.Plan.Sinks[i].Name, p.next.Shapes[i]
		switch {
		case since == Beginning, shape.Changelog, p.seeded(i, seed):
		case s.noCut != nil:
			return diag.New(diag.Refused, "sink %s cannot keep its earlier results: %w", name, s.noCut).
				WithHint("no cut exists at which every result would be made exactly once").
				WithWay("start it anew beside the old one", "give the sink another name, and another path, table or topic")
		case since != Now && shape.Source != nil && slices.ContainsFunc(shape.Sources, p.timeless):
			source := p.next.Plan.Sources[shape.Sources[slices.IndexFunc(shape.Sources, p.timeless)]]
			return diag.New(diag.Refused, "sink %s cannot be cut at a time, because source %s has no WATERMARK", name, source.Name)
		}
	}
	return nil
}

// timeless reports whether a source has neither event times nor record times.
func (p *Past) timeless(source int) bool {
	return p.next.Plan.Sources[source].Time < 0 && !p.hasClock(source)
}

// hasClock reports whether a source with no event time goes by the time of its records.
func (p *Past) hasClock(source int) bool {
	if !p.indexed(source) {
		return false
	}
	_, latest := p.At.Sources[p.kin[source]].Span()
	return latest != vector.MinTime
}

// Begin completes the next version's origin, and returns its timeline.
func (p *Past) Begin(r Replay) (_ *store.Timeline, err error) {
	origin, seed := p.next.Origin, p.seed(r.Since)
	origin.Parent, origin.ParentStep, origin.Reach = p.Live.Number, p.At.Number, pickKin(p.kin, offsetsOf(p.At))
	if origin.Start, err = p.locate(r, seed, p.needs(r.Since)); err != nil {
		return nil, err
	}
	if seed != nil {
		origin.Seed = &store.Seed{Step: seed.Number, Clock: seed.Clock()}
	}
	// Once the pipeline is live, so is every result that is handed over, however early it was computed.
	origin.Start.Backfill = p.At.Backfill
	if r.Since != Beginning {
		if err := p.cut(r, seed); err != nil {
			return nil, err
		}
	}
	t := store.NewTimeline(len(p.kin))
	t.Reach = origin.Reach
	for i, s := range origin.Start.Sources {
		for index, partition := range s.Partitions {
			t.Trails[i] = append(t.Trails[i], p.trailTo(i, index, store.Point{Position: partition.Position, Clock: partition.Clock}))
		}
	}
	p.adopt(t, r.Current)
	origin.Start.Lookups = t.Adoptions[0].Digests
	return t, nil
}

// locate returns where the rows begin that are at or after each source's time.
func (p *Past) locate(r Replay, seed *store.Step, times []int64) (*store.Step, error) {
	at, sought := store.Start(len(p.kin), len(p.sinks)), slices.Clone(times)
	at.Backfill = p.At.Backfill
	strays := map[[2]int]store.Partition{}
	for i, kin := range p.kin {
		if kin < 0 || times[i] == Now {
			sought[i] = Beginning
		}
		if kin < 0 {
			continue
		}
		at.Sources[i].Backfilled = p.At.Sources[kin].Backfilled
		if seed != nil && p.legacy.sources[i] {
			at.Sources[i].Watermark, sought[i] = seed.Sources[kin].Watermark, Beginning
		}
		for index, read := range p.At.Sources[kin].Partitions {
			point, stray := p.startOf(seed, i, index, times[i])
			if !p.indexed(i) {
				point.Clock = vector.MinTime
			}
			partition := store.Partition{PartitionState: source.StartAt(read.PartitionState, point)}
			if at.Sources[i].Partitions = append(at.Sources[i].Partitions, partition); stray {
				strays[[2]int{i, index}] = partition
			}
		}
		if !p.indexed(i) {
			sought[i] = Beginning
		}
	}
	if !slices.ContainsFunc(sought, func(time int64) bool { return time != Beginning }) {
		return at, nil
	}
	at, err := r.Seek(at, sought)
	if err != nil {
		return nil, err
	}
	for place, partition := range strays {
		at.Sources[place[0]].Partitions[place[1]] = partition
	}
	return at, nil
}

// cut gives each sink of the next version the results that it keeps.
func (p *Past) cut(r Replay, seed *store.Step) (err error) {
	var reached *store.Step // where row-by-row results are cut
	for i, shape := range p.next.Shapes {
		cut := &store.Cut{Time: p.cutTime(i, r.Since)}
		switch {
		case p.seeded(i, seed):
			if err := p.keepToSeed(i, seed); err != nil {
				return err
			}
			continue
		case shape.Changelog:
			continue
		case shape.Source == nil:
		case slices.Max(vector.Pick(nil, p.kin, shape.Sources)) < 0:
			continue
		case r.Since == Now:
			cut = store.OffsetCut(shape.Lineage, shape.Sources, func(source int) []int64 { return p.next.Origin.Reach[source] })
		default:
			if reached == nil {
				if reached, err = r.Seek(p.next.Origin.Start, slices.Repeat([]int64{r.Since}, len(p.kin))); err != nil {
					return err
				}
			}
			cut = shape.Closed(reached)
		}
		beginning := &p.next.Origin.Sinks[i]
		if beginning.Cut, beginning.Kept = cut, p.sinks[i].held; p.sinks[i].through != nil && !cut.Covers(p.sinks[i].through) {
			if beginning.Kept, _, err = p.Split(p.next.Plan.Sinks[i].Name, p.sinks[i].held, cut); err != nil {
				return err
			}
		}
	}
	return nil
}

// trailTo returns the part of a partition's trail that the next version will not read.
func (p *Past) trailTo(source, partition int, start store.Point) store.Trail {
	known := p.timeline.Trails[p.kin[source]][partition]
	trail := store.Trail{Points: known.Points[:1:1]}
	if p.indexed(source) {
		trail.Points = slices.DeleteFunc(slices.Clone(known.Points), func(point store.Point) bool { return point.Offset >= start.Offset })
		trail.Strays = slices.DeleteFunc(slices.Clone(known.Strays), func(r store.Range) bool { return r.First >= start.Offset })
	} else if start.Offset > known.Points[0].Offset {
		// Nothing is known of the times that were passed over.
		trail.Strays = []store.Range{{First: known.Points[0].Offset, Last: start.Offset - 1, Latest: vector.MaxTime - 1}}
	}
	if last := len(trail.Points) - 1; last < 0 || trail.Points[last].Offset < start.Offset {
		trail.Points = append(trail.Points, start)
	}
	return trail
}

// adopt gives the next version the lookups as they were, but for those that are to be current.
func (p *Past) adopt(t *store.Timeline, current []string) {
	kin := kinship(p.next.Origin.Lookups, p.Live.Origin.Lookups)
	for _, adoption := range p.timeline.Adoptions {
		digests := pickKin(kin, adoption.Digests)
		for i, digest := range current {
			if digest != "" {
				digests[i] = digest
			} else {
				t.Forgotten = p.timeline.Forgotten
			}
		}
		if last := len(t.Adoptions) - 1; last < 0 || !slices.Equal(digests, t.Adoptions[last].Digests) {
			t.Adoptions = append(t.Adoptions, store.Adoption{Offsets: pickKin(p.kin, adoption.Offsets), Digests: digests})
		}
	}
}

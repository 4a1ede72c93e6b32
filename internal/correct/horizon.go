package correct

import (
	"errors"
	"slices"
	"time"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/view"
	"github.com/reprise/reprise/vector"
)

// The horizons that are not lengths of time.
const (
	SourceHorizon = 0 // whatever the source keeps
	NoHorizon     = vector.MaxTime
)

// A Retention is what is to be kept.
type Retention struct {
	// Horizons has that of each of the live version's sources, in microseconds.
	Horizons []int64
	// Safe returns how many rows an outlet would hold after a crash, as far as is known.
	Safe func(*store.Outlet) int64
	// Wanted is the versions that someone is waiting for, and Pins the lookups that the next step may use.
	Wanted map[int]bool
	Pins   []string
	// Runs reports whether a version is running.
	Runs func(version int) bool
	// Hurried reports whether a stop or a command is waiting. A compaction is then left for another time.
	Hurried func() bool
}

// Prune removes what is past the horizon, which is measured in event time, back
// from the newest row or from the wall clock if that is earlier. It returns the
// input that is still needed. No version may be made or promoted meanwhile.
func (b *Book) Prune(r Retention) (needed []connector.Partition, err error) {
	at, err := b.Standing(b.Catalog().Live)
	if err != nil {
		return nil, err
	}
	lines := slices.Repeat([]int64{Beginning}, len(r.Horizons))
	var past *Past
	for i, horizon := range r.Horizons {
		if horizon == NoHorizon || horizon == SourceHorizon && b.Whole(at) || b.Catalog().Trailing != 0 {
			continue
		}
		if past == nil {
			if past, err = b.Past(); err != nil {
				return nil, err
			}
		}
		lines[i] = past.line(i, horizon)
	}
	before := Beginning
	if line := slices.Min(lines); line != Beginning {
		before = slices.Min(past.needs(line))
		longest := time.Duration(slices.Max(r.Horizons)) * time.Microsecond
		if err := b.expire(before, longest, r.Wanted); err != nil {
			return nil, err
		}
	}
	if before != Beginning && !b.quiet(r) {
		before = Beginning
	}
	if before != Beginning {
		if err := errors.Join(past.pruneLive(before, r), past.compactDropped(before, r.Hurried)); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(b.Sweep(before, r.Runs), b.pruneChanges(), b.pruneLookups(r.Pins)); err != nil {
		return nil, err
	}
	return b.neededInput(past, lines, r.Horizons)
}

// line returns the time from which a source's results must stay correctable.
func (p *Past) line(source int, horizon int64) int64 {
	_, latest := p.At.Sources[source].Span()
	if horizon != SourceHorizon {
		return vector.Shift(min(latest, p.Now().UnixMicro()), -horizon)
	}
	if earliest, exists := p.Earliest(true); exists {
		return min(earliest, latest)
	}
	return Beginning
}

// quiet reports whether no correction is being prepared or carried out, and
// every outlet has had all that is not in its open leg.
func (b *Book) quiet(r Retention) bool {
	catalog := b.Catalog()
	return len(r.Wanted) == 0 && !slices.ContainsFunc(catalog.Versions, func(e *store.Entry) bool { return e.Role == store.Candidate }) &&
		!slices.ContainsFunc(catalog.Outlets, func(o *store.Outlet) bool {
			return o.Stage != store.Dormant && (o.Stage != store.Shown || openLeg(o) == nil || safeRow(o, r) < openLeg(o).From)
		})
}

// safeRow returns the first row of an outlet's open leg's log that it may yet need.
func safeRow(o *store.Outlet, r Retention) int64 {
	row := r.Safe(o) + openLeg(o).From
	for _, leg := range o.Legs[:len(o.Legs)-1] {
		row -= leg.Rows()
	}
	return row
}

// pruneLive removes whole segments of the live version's logs, of steps whose input was all before a time.
func (p *Past) pruneLive(before int64, r Retention) error {
	var checkpoint int64
	if err := p.with(p.Live.Number, func(s *standing) error { checkpoint = s.checkpoint.Number; return nil }); err != nil {
		return err
	}
	marks := p.timeline.Marks
	old := slices.IndexFunc(marks, func(m store.Mark) bool {
		return m.Clock >= before || m.Step > checkpoint || slices.Max(m.Reached) > before
	})
	if old < 0 {
		old = len(marks)
	}
	if old == 0 {
		return nil
	}
	mark, entry := marks[old-1], *p.Catalog().Entry(p.Live.Number)
	pruned, err := p.prunable(mark, r)
	if err != nil {
		return err
	}
	compacted, err := p.compactable(mark, r)
	if err != nil {
		return err
	}
	steps, err := p.Live.JournalBoundary(mark.Step)
	if err != nil {
		return err
	}
	rejected, err := p.Live.RejectedBoundary(mark.Rejected)
	if err != nil {
		return err
	}
	forgets := len(p.timeline.Adoptions) > 2 && p.timeline.Adoptions[2].Step > 0 && p.timeline.Adoptions[2].Step <= mark.Step
	if len(pruned)+len(compacted) == 0 && steps <= entry.PrunedJournal && rejected <= entry.PrunedRejected && !forgets {
		return nil
	}
	if err := p.forget(mark); err != nil {
		return err
	}
	err = p.Update(func(c *store.Catalog) error {
		entry := c.Entry(p.Live.Number)
		entry.PrunedStep, entry.PrunedJournal, entry.PrunedRejected = max(entry.PrunedStep, mark.Step), steps, max(entry.PrunedRejected, rejected)
		for sink, log := range pruned {
			setPruned(entry, sink, log)
		}
		for sink, c := range compacted {
			setCompacted(entry, sink, c)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return p.removePruned()
}

// prunable returns the output logs that have a segment to lose.
func (p *Past) prunable(mark store.Mark, r Retention) (map[string]store.Pruned, error) {
	pruned := map[string]store.Pruned{}
	for i, shape := range p.Live.Shapes {
		sink := p.Live.Plan.Sinks[i].Name
		contested, err := p.contested(sink)
		if err != nil {
			return nil, err
		}
		rows := min(mark.Rows[i], safeRow(p.Catalog().Current(sink), r))
		for _, span := range contested {
			if span.Version == p.Live.Number {
				rows = min(rows, span.From)
			}
		}
		if rows, err = p.Live.OutputBoundary(i, rows); err != nil {
			return nil, err
		}
		// A changelog is compacted instead.
		if shape.Changelog || rows <= p.Pruned(p.Live.Number, sink).Rows {
			continue
		}
		cut := &store.Cut{Time: shape.Timing.Closed(mark.Reached[i])}
		if shape.Source != nil {
			cut = store.OffsetCut(shape.Lineage, shape.Sources, func(source int) (offsets []int64) {
				for _, trail := range p.timeline.Trails[source] {
					offsets = append(offsets, trail.AtOrAfter(trail.Before(mark.Clock+1).Offset+1).Offset)
				}
				return offsets
			})
		}
		pruned[sink] = store.Pruned{Rows: rows, Cut: cut, Clock: mark.Clock}
	}
	return pruned, nil
}

// contested returns the rows, of either side, in which a sink whose history was corrected differs from a
// version that was retired by then. They outlast the horizon, or a rollback could undo only part of that.
func (b *Book) contested(sink string) (spans view.View, err error) {
	published, closed, err := b.Published(sink)
	if err != nil || closed == nil {
		return nil, err
	}
	catalog := b.Catalog()
	corrects := func(e store.Event) bool {
		return slices.Contains([]Policy{Swap, Restate}, Policy(e.Sinks[sink].Policy))
	}
	for _, entry := range catalog.Versions {
		if entry.Role != store.Retired || !slices.ContainsFunc(sinceRetired(catalog, entry.Number), corrects) {
			continue
		}
		e, err := b.Edition(entry.Number)
		if err != nil {
			return nil, err
		}
		if e.Shape(sink) == nil {
			continue
		}
		result, _, err := b.Result(entry.Number, sink)
		if err != nil {
			return nil, err
		}
		common := view.Common(published, result)
		spans = slices.Concat(spans, published.Drop(common), result.Drop(common))
	}
	return spans, nil
}

// forget has the timeline drop the lookups that were replaced by a step, and saves it.
func (p *Past) forget(mark store.Mark) error {
	err := p.withTimeline(p.Live.Number, func(s *standing) error {
		t := s.timeline
		for i := len(t.Adoptions) - 1; i > 0; i-- {
			if step := t.Adoptions[i].Step; step > 0 && step <= mark.Step {
				t.Adoptions, t.Forgotten = t.Adoptions[i:], mark.Clock
				break
			}
		}
		return nil
	})
	return errors.Join(err, p.saveTimeline(p.Live.Number))
}

// removePruned removes the files of what the catalog says is gone.
func (p *Past) removePruned() error {
	entry := p.Catalog().Entry(p.Live.Number)
	err := p.Live.PruneHistory(entry.PrunedJournal, entry.PrunedRejected)
	for i, sink := range p.Live.Plan.Sinks {
		err = errors.Join(err, p.Live.PruneOutput(i, entry.Pruned[sink.Name].Rows))
		if compacted, is := entry.Compacted[sink.Name]; is {
			err = errors.Join(err, p.Live.PruneCompacted(i, compacted))
		}
	}
	return err
}

// pruneChanges removes the restatements that were sent before some row which is pruned.
func (b *Book) pruneChanges() (err error) {
	for _, o := range b.Catalog().Outlets {
		if o.RestatedFrom < o.Restated {
			err = errors.Join(err, b.pruneChangesOf(o))
		}
	}
	return err
}

func (b *Book) pruneChangesOf(o *store.Outlet) error {
	feed, _, err := b.Feed(o)
	if err != nil {
		return err
	}
	from := o.RestatedFrom
	lastLost, _ := feed.Find(feed.Lost)
	for _, leg := range feed.Legs[:lastLost] {
		if leg.Mode == store.Restate {
			from = max(from, leg.To)
		}
	}
	home, err := b.Shape(o.Number, o.Sink)
	if err != nil || from == o.RestatedFrom {
		return err
	}
	err = b.Update(func(c *store.Catalog) error {
		c.Numbered(o.Sink, o.Number).RestatedFrom = from
		return nil
	})
	if err != nil {
		return err
	}
	return b.Store.Version(o.Number).PruneChanges(home.Index, from)
}

func (b *Book) pruneLookups(pins []string) error {
	needed := map[string]bool{}
	for _, digest := range pins {
		needed[digest] = true
	}
	for _, entry := range b.Catalog().Versions {
		if entry.Role == store.Dropped {
			continue
		}
		if e, err := b.Edition(entry.Number); err == nil && len(e.Plan.Lookups) == 0 {
			continue
		}
		err := b.withTimeline(entry.Number, func(s *standing) error {
			for _, adoption := range s.timeline.Adoptions {
				for _, digest := range adoption.Digests {
					needed[digest] = true
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return b.Store.PruneLookups(needed)
}

// neededInput returns the positions from which input may be read again: by a
// recovery of any version, or by a replay from a source's line. It is nil if a
// source has yet to find its partitions, and nothing can be said.
func (b *Book) neededInput(past *Past, lines, horizons []int64) (needed []connector.Partition, err error) {
	catalog, unknown := b.Catalog(), false
	keep := func(p store.Partition, offset int64) {
		p.Offset = offset
		needed = append(needed, p.Partition)
	}
	for _, entry := range catalog.Versions {
		// With no horizon of its own to serve, the archive is only for versions that run.
		if entry.Role == store.Dropped || entry.Role == store.Retired && !Owed(catalog)[entry.Number] && slices.Max(horizons) == SourceHorizon {
			continue
		}
		err := b.with(entry.Number, func(s *standing) error {
			for i, source := range s.step.Sources {
				unknown = unknown || len(source.Partitions) == 0 && entry.Role != store.Retired
				needed = slices.Grow(needed, 2*len(source.Partitions))
				for index, p := range source.Partitions {
					offset := p.First
					if saved := s.checkpoint.Sources[i].Partitions; index < len(saved) {
						offset = saved[index].Offset
					}
					switch keep(p, offset); {
					case entry.Role != store.Live || horizons[i] == SourceHorizon:
					case lines[i] == Beginning || index >= len(past.timeline.Trails[i]):
						keep(p, p.First)
					}
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	for i, line := range lines {
		if line == Beginning || horizons[i] == SourceHorizon {
			continue
		}
		time, seed := past.needs(line)[i], past.seed(line)
		for index, p := range past.At.Sources[i].Partitions {
			point, seeded := past.seedPoint(seed, i, index)
			if !seeded {
				point = past.timeline.Trails[i][index].Before(time)
			}
			keep(p, point.Offset)
		}
	}
	if unknown {
		return nil, nil
	}
	return needed, nil
}

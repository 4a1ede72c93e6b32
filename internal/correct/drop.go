package correct

import (
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/view"
	"github.com/reprise/reprise/vector"
)

// VersionName returns "v1" and the like.
func VersionName(number int) string { return "v" + strconv.Itoa(number) }

// Drop gives up a version in a catalog, and returns the outlets that go with it.
// Nothing is removed before [Book.Sweep].
func (b *Book) Drop(c *store.Catalog, version int, act string) (outlets []store.Outlet, err error) {
	switch name := VersionName(version); {
	case version == c.Live:
		return nil, diag.New(diag.Refused, "%s is live", name).WithWay("go back first", b.Command("rollback"))
	case version == c.Trailing || Owed(c)[version] || slices.ContainsFunc(c.Outlets, func(o *store.Outlet) bool {
		return o.Stage == store.Closing && o.Writer == version
	}):
		return nil, diag.New(diag.Refused, "%s is still handing over to %s", name, VersionName(c.Live)).WithWay("see what that waits for", b.Command("status"))
	}
	e, err := b.Edition(version)
	if err != nil {
		return nil, err
	}
	at, err := b.Standing(version)
	if err != nil {
		return nil, err
	}
	remains := &store.Remains{Rows: at.Rows(), Logs: map[string]store.Pruned{}}
	remains.Earliest, remains.Latest = Span(at)
	for i, shape := range e.Shapes {
		remains.Logs[e.Plan.Sinks[i].Name] = store.Pruned{Rows: at.Outputs[i].Rows, Cut: shape.Closed(at), Clock: remains.Latest}
	}
	for _, o := range c.Outlets {
		if o.Effect { // its ledger stays
			continue
		}
		if !Active(o) && o.Writer == version {
			outlets = append(outlets, *o)
		}
		if !Active(o) && (o.Writer == version || slices.ContainsFunc(o.Duties, func(d store.Duty) bool { return d.Version == version })) {
			abandon(o)
		}
	}
	c.Entry(version).Role, c.Entry(version).Remains = store.Dropped, remains
	c.Events = append(c.Events, store.Event{Time: b.Now().UnixMicro(), Act: act, Version: version})
	return outlets, nil
}

// Span returns the least and the greatest event time that a version has read.
func Span(at *store.Step) (earliest, latest int64) {
	earliest, latest = vector.MaxTime, vector.MinTime
	for _, s := range at.Sources {
		first, last := s.Span()
		earliest, latest = min(earliest, first), max(latest, last)
	}
	return earliest, latest
}

// Sweep removes what dropped versions have left: all but their SQL, and the
// results that a sink still holds and that are not before a time. It leaves those that have yet to stop running.
func (b *Book) Sweep(before int64, runs func(version int) bool) error {
	for _, entry := range b.Catalog().Versions {
		if entry.Remains == nil || entry.Remains.Swept && len(entry.Remains.Logs) == 0 || runs(entry.Number) {
			continue
		}
		if err := b.sweep(entry, before); err != nil {
			return err
		}
	}
	return nil
}

func (b *Book) sweep(entry *store.Entry, before int64) error {
	e, err := b.Edition(entry.Number)
	if err != nil {
		return err
	}
	var gone []string
	for sink, log := range entry.Remains.Logs {
		needed, err := b.needed(e, sink, log.Clock < before)
		if err != nil {
			return err
		}
		if !needed {
			gone = append(gone, sink)
		}
	}
	if len(gone) == 0 && entry.Remains.Swept {
		return nil
	}
	change := func(change func(*store.Entry)) error {
		return b.Update(func(c *store.Catalog) error {
			change(c.Entry(entry.Number))
			return nil
		})
	}
	// The catalog says first that rows are gone, and last that their files are.
	err = change(func(entry *store.Entry) {
		for _, sink := range gone {
			setPruned(entry, sink, entry.Remains.Logs[sink])
			delete(entry.Remains.Logs, sink)
		}
		entry.Remains.Swept = false
	})
	if err != nil {
		return err
	}
	for i, sink := range e.Plan.Sinks {
		if _, kept := b.Catalog().Entry(entry.Number).Remains.Logs[sink.Name]; !kept {
			err = errors.Join(err, e.RemoveOutput(i))
		} else if c := entry.Compacted[sink.Name]; c.Ends {
			err = errors.Join(err, e.PruneCompacted(i, c))
		}
	}
	for _, o := range b.Catalog().Outlets {
		if home, failure := b.Shape(o.Number, o.Sink); o.Writer == 0 && failure == nil {
			err = errors.Join(err, b.Store.Version(o.Number).RemoveOutlet(home.Index))
		}
	}
	if err := errors.Join(err, e.Dismantle()); err != nil {
		return err
	}
	return change(func(entry *store.Entry) { entry.Remains.Swept = true })
}

func setPruned(entry *store.Entry, sink string, pruned store.Pruned) {
	if entry.Pruned == nil {
		entry.Pruned = map[string]store.Pruned{}
	}
	entry.Pruned[sink] = pruned
}

// needed reports whether a dropped version's log is still of use. Old says that it is past the horizon.
// A key's last value may be anywhere in a changelog, so that is needed for as long as it is part of a result.
func (b *Book) needed(e *view.Edition, sink string, old bool) (bool, error) {
	own := func(s store.Span) bool { return s.Version == e.Number }
	if old && !e.Shape(sink).Changelog {
		contested, err := b.contested(sink)
		return slices.ContainsFunc(contested, own), err
	}
	results, err := b.resultsHeld(sink)
	spans := slices.Concat(results...)
	for _, o := range b.Catalog().Outlets {
		for _, leg := range o.Legs {
			if o.Sink == sink && !old {
				spans = append(spans, leg.Span)
			}
		}
	}
	return slices.ContainsFunc(spans, own), err
}

// resultsHeld returns what a sink's outlets hold or go on from, and the earlier results with which the versions that are kept begin.
func (b *Book) resultsHeld(sink string) (results []view.View, err error) {
	for _, o := range b.Catalog().Outlets {
		if o.Sink != sink {
			continue
		}
		results = append(results, o.View)
		for _, duty := range o.Duties {
			results = append(results, view.View{{Version: duty.Version, To: duty.Next}})
		}
	}
	for _, entry := range b.Catalog().Versions {
		if entry.Role == store.Dropped {
			continue
		}
		e, err := b.Edition(entry.Number)
		if err != nil {
			return nil, err
		}
		if shape := e.Shape(sink); shape != nil {
			results = append(results, e.Origin.Sinks[shape.Index].Kept)
		}
	}
	return results, nil
}

// ForgetSpent frees the memory of the dropped versions that nothing reads any more, and returns those.
func (b *Book) ForgetSpent() (spent []int) {
	catalog, homes := b.Catalog(), map[int]bool{}
	for _, o := range catalog.Outlets {
		homes[o.Number] = homes[o.Number] || o.Writer != 0
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for _, entry := range catalog.Versions {
		if entry.Remains == nil || !entry.Remains.Swept {
			continue
		}
		if delete(b.standings, entry.Number); len(entry.Remains.Logs) == 0 && !homes[entry.Number] {
			b.Forget(entry.Number)
			spent = append(spent, entry.Number)
		}
	}
	return spent
}

// sinceRetired returns the audit trail from the last time that a version was replaced, if it ever was.
func sinceRetired(c *store.Catalog, version int) []store.Event {
	for i, event := range slices.Backward(c.Events) {
		if event.From == version {
			return c.Events[i:]
		}
	}
	return nil
}

// expire drops the versions that are wholly past the horizon. A candidate must
// also have been left for as long on the wall clock, and nobody may be waiting for either.
func (b *Book) expire(before int64, horizon time.Duration, wanted map[int]bool) error {
	for _, entry := range b.Catalog().Versions {
		abandoned := entry.Role == store.Candidate && horizon > 0 && b.Now().Sub(time.UnixMicro(entry.Created)) > horizon
		if wanted[entry.Number] || entry.Role != store.Retired && !abandoned {
			continue
		}
		at, err := b.Standing(entry.Number)
		if err != nil {
			return err
		}
		_, latest := Span(at)
		// Its times may have been wrong, and far ahead.
		if events := sinceRetired(b.Catalog(), entry.Number); len(events) > 0 {
			latest = min(latest, events[0].Time)
		}
		if !abandoned && latest >= before {
			continue
		}
		err = b.Update(func(c *store.Catalog) error {
			_, err := b.Drop(c, entry.Number, "expire")
			return err
		})
		if err != nil && diag.ClassOf(err) != diag.Refused {
			return err
		}
	}
	return nil
}

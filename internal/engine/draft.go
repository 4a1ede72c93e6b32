package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/endpoint"
	"github.com/reprise/reprise/internal/pipeline"
	"github.com/reprise/reprise/internal/source"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/internal/view"
	"github.com/reprise/reprise/vector"
)

// A draft is a new version while it is planned. Nothing is stored before create.
type draft struct {
	*owner
	ctx       context.Context
	request   reprocessRequest
	next, old *Program
	edition   *view.Edition
	past      *correct.Past
	config    pipeline.Config
	timeline  *store.Timeline
	// contents has each lookup that is to be used as it is now, and digests their digests.
	contents [][]byte
	digests  []string
	notes    []string
}

func (o *owner) draft(ctx context.Context, p *Program, request reprocessRequest) (_ *draft, err error) {
	d := &draft{owner: o, ctx: ctx, request: request, next: p}
	number := len(o.Catalog().Versions) + 1
	if d.past, err = o.Past(); err != nil {
		return nil, err
	}
	if d.past.Live.Number == 1 && !hasBegun(d.past.At) {
		return nil, diag.New(diag.Refused, "no row has been read yet, so there is nothing to correct").WithWay("start with this SQL", o.config.Command("run", p.name))
	}
	// The old version's secrets may now be only in the new one's file.
	o.locked(func() { o.programs[number] = p })
	if d.old, err = o.program(d.past.Live.Number); err != nil {
		return nil, err
	}
	for _, sink := range p.sinks {
		if outlet := o.Catalog().Outlet(sink.Name, func(*store.Outlet) bool { return true }); outlet != nil && outlet.Effect != sink.Effect {
			return nil, diag.At(sink.Span, "a sink and an effect cannot have one name, even in different versions").WithHint("give %s another name", sink.Name)
		}
	}
	origin := &store.Origin{Since: request.Since, CurrentLookups: request.Lookups == LookupsCurrent, Sinks: make([]store.Beginning, len(p.sinks))}
	for _, s := range p.sources {
		origin.Sources = append(origin.Sources, d.sourceLineage(s, origin.Sources, number))
	}
	if err := d.readLookups(origin, number); err != nil {
		return nil, err
	}
	d.edition = view.NewEdition(o.store.Version(number), p.definition, origin, p.plan)
	d.config = p.pipelineConfig(o.store, d.edition, RunOptions{}, o.config, o.surroundings(p, number, true))
	return d, nil
}

func (d *draft) close() { _ = source.CloseAll(d.config.Input.Sources) } // they were only read

// sourceLineage returns that of the live version's source which is the same input, or a new one.
func (d *draft) sourceLineage(s *endpoint.Source, taken []string, number int) string {
	kin := -1
	for i, old := range d.old.sources {
		if old.Address == s.Address && old.Start == s.Start && !slices.Contains(taken, d.past.Live.Origin.Sources[i]) && (kin < 0 || old.Name == s.Name) {
			kin = i
		}
	}
	if kin >= 0 {
		return d.past.Live.Origin.Sources[kin]
	}
	d.notes = append(d.notes, fmt.Sprintf("%s does not read %s as source %s does, so that is read from its start", correct.VersionName(d.past.Live.Number), s.Shown, s.Name))
	return view.Lineage(s.Name, number)
}

// readLookups gives each lookup its lineage, and reads those that have no pinned copy to use.
func (d *draft) readLookups(origin *store.Origin, number int) error {
	d.contents, d.digests = make([][]byte, len(d.next.lookups)), make([]string, len(d.next.lookups))
	for i, l := range d.next.lookups {
		lineage := view.Lineage(l.Name, number)
		kin := slices.IndexFunc(d.old.lookups, func(old *endpoint.Lookup) bool { return old.Address == l.Address && old.Name == l.Name })
		switch {
		case kin < 0:
			d.notes = append(d.notes, fmt.Sprintf("lookup %s is used as %s is now, because it has no earlier copy", l.Name, l.Shown))
		case !l.Remote || copyServes(d.old.lookups[kin], l):
			lineage = d.past.Live.Origin.Lookups[kin]
		case !origin.CurrentLookups:
			retry := d.request.ReprocessOptions
			retry.Lookups = LookupsCurrent
			return diag.New(diag.Refused, "the pinned copies of lookup %s hold only the columns that were read then, and this SQL reads others", l.Name).
				WithWay("use the table as it is now", d.Command(retry.words(d.next.name)...))
		}
		if origin.Lookups = append(origin.Lookups, lineage); kin >= 0 && !origin.CurrentLookups {
			continue
		}
		contents, err := l.Read(d.ctx)
		if err == nil {
			err = l.CheckStart(contents)
		}
		if err != nil {
			return err
		}
		d.contents[i], d.digests[i] = contents, store.LookupDigest(contents)
	}
	return nil
}

// copyServes reports whether a copy of a table that was made for one lookup has all that another reads.
func copyServes(made, reader *endpoint.Lookup) bool {
	return !slices.ContainsFunc(reader.Stored, func(column vector.Field) bool {
		at := view.Find(made.Stored, column.Name)
		return column.Type.Kind != vector.Null && (at == nil || made.Stored[at[0]].Type.Kind == vector.Null)
	})
}

// earlier returns the version that an equal request has begun, or 0.
func (d *draft) earlier() (int, error) {
	catalog, wanted := d.Catalog(), d.edition
	for _, entry := range slices.Backward(catalog.Versions) {
		inPlace := entry.Role == store.Live && catalog.Trailing != 0
		if inPlace != d.request.InPlace || !inPlace && entry.Role != store.Candidate {
			continue
		}
		e, err := d.Edition(entry.Number)
		if err != nil {
			return 0, err
		}
		// A time that is counted back from now moves on.
		_, fixed := text.ParseTimestamp(e.Origin.Since)
		stale := !inPlace && (e.Origin.Parent != catalog.Live || e.Origin.Since != "" && !fixed && e.Origin.ParentStep != d.past.At.Number && d.request.deploy)
		same := e.Definition.SQL == wanted.Definition.SQL && e.Definition.Path == wanted.Definition.Path && e.Definition.Hash() == wanted.Definition.Hash() &&
			e.Definition.Shards == wanted.Definition.Shards && e.Origin.Since == wanted.Origin.Since && e.Origin.CurrentLookups == wanted.Origin.CurrentLookups
		for i, digest := range d.digests {
			same = same && (digest == "" || e.Origin.Start.Lookups[i] == digest)
		}
		if same && !stale {
			return entry.Number, nil
		}
	}
	if catalog.Trailing != 0 {
		return 0, diag.New(diag.Refused, "%s is still replaying in place", correct.VersionName(catalog.Live)).
			WithWay("see how far that is", d.Command("status")).WithWay("give it up", d.Command("rollback"))
	}
	return 0, nil
}

func (d *draft) resume(number int) (*Replay, error) {
	replay, err := d.describe(number)
	if replay.Resumed = true; err != nil || d.request.DryRun {
		return replay, err
	}
	d.locked(func() {
		d.programs[number], d.publishing = d.next, d.publishing || d.request.InPlace
		delete(d.failures, number)
	})
	if d.request.Rate != d.Catalog().Entry(number).Rate {
		err = d.setRate(d.request.Rate, func(version int) bool { return version == number }, nil)
	}
	if err == nil && d.request.Call {
		err = d.allowCalls(number)
	}
	if d.nudge(); err == nil && d.request.InPlace && !d.online {
		err = d.paused(d.ctx, func() error { return nil })
	}
	return replay, err
}

// since returns the time that the request names.
func (d *draft) since() (int64, error) {
	since := d.request.Since
	if since == "" {
		return correct.Beginning, nil
	} else if strings.EqualFold(since, "now") {
		return correct.Now, nil
	} else if micros, isTime := text.ParseTimestamp(since); isTime && micros != vector.MinTime {
		return micros, nil
	}
	if micros, isLength := endpoint.ParseDuration(strings.TrimSuffix(since, " ago")); isLength {
		_, latest := correct.Span(d.past.At)
		return vector.Shift(min(latest, d.Now().UnixMicro()), -micros), nil
	}
	return 0, diag.New(diag.Invalid, "--since %s is not a time", since).
		WithHint("write a time in UTC such as '2026-03-01 08:00', a length of time before the newest row such as '3 days', or now")
}

// plan checks that the history which is needed exists, and works out where the version starts.
func (d *draft) plan() error {
	since, err := d.since()
	if err != nil {
		return err
	}
	if err := d.look(); err != nil {
		return err
	}
	if err := d.past.For(d.edition); err != nil {
		return err
	}
	if refusal := d.past.CheckCuts(since); refusal != nil {
		whole := d.request.ReprocessOptions
		whole.Since = ""
		return refusal.WithWay("replace all of its results", d.Command(whole.words(d.next.name)...))
	}
	if obstacle := d.past.Obstacle(since, d.edition.Origin.CurrentLookups); obstacle != "" {
		return d.refuseHistory(obstacle)
	}
	input := d.config.Input
	input.Course = d.past.Course
	d.timeline, err = d.past.Begin(correct.Replay{Since: since, Current: d.digests, Seek: func(from *store.Step, times []int64) (*store.Step, error) {
		return source.Seek(d.ctx, input, from, times)
	}})
	if err != nil {
		return err
	}
	if since != correct.Beginning && d.edition.Origin.Seed == nil && d.next.plan.Remembers() {
		why := cmp.Or(d.past.Hindrance(), errors.New("no checkpoint is kept from early enough"))
		d.notes = append(d.notes, why.Error()+"; so state is built from the start of the input, and a changelog is replaced whole")
	}
	d.Propose(d.edition, d.timeline)
	return d.try(input)
}

// look finds out what is left of the input that the live version has read, and refuses if any has changed.
func (d *draft) look() error {
	for i, lineage := range d.edition.Origin.Sources {
		kin := slices.Index(d.past.Live.Origin.Sources, lineage)
		if kin < 0 {
			continue
		}
		read := d.past.At.Sources[kin]
		sightings, err := d.config.Input.Sources[i].Connector.Poll(d.ctx, partitionsOf(read), false)
		if err != nil {
			return err
		}
		for index := range read.Partitions {
			read.Partitions[index].Partition, read.Partitions[index].Oldest = sightings[index].Partition, sightings[index].First
		}
	}
	return nil
}

func (d *draft) refuseHistory(obstacle string) error {
	from := "the beginning"
	if d.request.Since != "" {
		from = d.request.Since
	}
	refusal := diag.New(diag.Refused, "cannot reprocess from %s: %s", from, obstacle)
	earliest, exists := d.past.Earliest(d.edition.Origin.CurrentLookups)
	if hindrance := d.past.Hindrance(); hindrance != nil && !exists {
		return d.refuseState(diag.New(diag.Refused, "cannot reprocess from %s: %s, and %w", from, obstacle, hindrance))
	} else if !exists {
		return refusal.WithHint("no time works yet, because results that are still open need that input").
			WithWay("go on", "restore it, or run the pipeline until those results are final")
	}
	retry := d.request.ReprocessOptions
	retry.Since = formatSince(earliest)
	return refusal.WithHint("the earliest time that works is %s", retry.Since).WithWay("correct from there on", d.Command(retry.words(d.next.name)...))
}

// refuseState adds what can be done when state can neither be built again nor carried over.
func (d *draft) refuseState(refusal *diag.Error) error {
	unchanged, err := d.Past()
	if err != nil {
		return err
	}
	unchanged.At = d.past.At
	if earliest, exists := unchanged.Earliest(d.edition.Origin.CurrentLookups); exists && earliest != correct.Beginning {
		refusal = refusal.WithHint("with state of the same shape, the earliest time that works is %s", formatSince(earliest))
	}
	return refusal.WithWay("carry the state over", "change only the expressions that feed it, and cast them to the types that they had").
		WithWay("or build it anew", "restore the input, or run this SQL in a new state folder")
}

func formatSince(since int64) string {
	if since == correct.Now {
		return "now"
	}
	return formatTime(since)
}

// try finds the faults that would stop the version at once: a wrong schema, no input, or a bad lookup.
func (d *draft) try(input source.Config) error {
	start := d.edition.Origin.Start
	reader, err := source.NewReader(d.ctx, input, start)
	if err != nil {
		return err
	}
	if err := d.next.checkInput(reader, source.CaughtUp); err != nil {
		return err
	}
	for i, l := range d.next.lookups {
		contents := d.contents[i]
		if d.digests[i] == "" {
			contents, err = d.store.Lookup(start.Lookups[i])
		}
		if err == nil {
			if _, err = l.Decode(contents); err == nil {
				err = l.CheckStart(contents)
			}
		}
		if err != nil && d.digests[i] == "" {
			retry := d.request.ReprocessOptions
			retry.Lookups = LookupsCurrent
			return diag.New(diag.Refused, "the pinned copy of lookup %s does not fit this SQL: %w", l.Name, err).
				WithWay("use it as it is now", d.Command(retry.words(d.next.name)...))
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (d *draft) describe(number int) (*Replay, error) {
	replay := &Replay{Version: correct.VersionName(number), Number: number, Shards: d.next.definition.Shards, Keeps: map[string]string{}, Notes: append([]string{}, d.notes...)}
	e, err := d.Edition(number)
	if err != nil {
		return replay, err
	}
	parent, err := d.Edition(e.Origin.Parent)
	if err != nil {
		return replay, err
	}
	replay.Parent, replay.Changes = correct.VersionName(parent.Number), append([]string{}, changes(parent.Definition, e.Definition)...)
	if from, to := parent.Definition.Shards, e.Definition.Shards; from != to {
		replay.Changes = append(replay.Changes, fmt.Sprintf("it has %d shards, where %s has %d", to, replay.Parent, from))
	}
	if seed := e.Origin.Seed; seed != nil {
		replay.Notes = append(replay.Notes, fmt.Sprintf("state is carried over from %s's checkpoint at %s, and the new SQL applies to the input after that",
			replay.Parent, cmp.Or(formatTime(seed.Clock), fmt.Sprint("step ", seed.Step))))
	}
	for i, beginning := range e.Origin.Sinks {
		if rows := view.View(beginning.Kept).Rows(); rows > 0 {
			replay.Keeps[e.Plan.Sinks[i].Name] = fmt.Sprintf("its first %s results%s", comma(rows), describeCut(", final by ", beginning.Cut))
		}
	}
	for i, reach := range e.Origin.Reach {
		for index, p := range e.Origin.Start.Sources[i].Partitions {
			replay.InputOffsets, replay.ParentOffsets = replay.InputOffsets+reach[index]-p.Offset, replay.ParentOffsets+reach[index]-p.First
		}
	}
	return replay, nil
}

// register adds the version to a catalog.
func (d *draft) register(c *store.Catalog) {
	now := d.Now().UnixMicro()
	c.Versions = append(c.Versions, &store.Entry{Number: d.edition.Number, Role: store.Candidate, Created: now, Reason: d.request.Reason, Rate: d.request.Rate, Calls: d.request.Call})
	c.Events = append(c.Events, store.Event{Time: now, Act: "reprocess", Version: d.edition.Number, From: c.Live})
}

func (d *draft) order() correct.Order {
	return correct.Order{Version: d.edition.Number, Act: "promote", InPlace: d.request.InPlace, Deploy: d.request.deploy}
}

func (d *draft) rehearse() (*Promotion, error) {
	return d.owner.rehearse(d.ctx, d.order(), d.register)
}

// create stores the version, and if it is to replay in place, promotes it in the same instant.
func (d *draft) create() error {
	for _, contents := range d.contents {
		if contents != nil {
			if err := d.store.PinLookup(contents); err != nil {
				return err
			}
		}
	}
	if len(d.Catalog().Versions) == 1 {
		if err := d.Update(func(*store.Catalog) error { return nil }); err != nil {
			return err
		}
	}
	if err := d.edition.Create(portable(*d.next.definition, d.owner.config.State), d.edition.Origin, d.timeline); err != nil {
		return err
	}
	if err := d.past.Plant(); err != nil {
		return err
	}
	record := func() error {
		return d.Update(func(c *store.Catalog) (err error) {
			if d.register(c); d.request.InPlace {
				_, err = d.Promote(c, d.order(), d.destination)
			}
			return err
		})
	}
	if !d.request.InPlace {
		return record()
	}
	return d.paused(d.ctx, func() error {
		err := d.ctx.Err()
		if err == nil {
			err = record()
		}
		d.locked(func() { d.publishing = d.publishing || err == nil })
		return err
	})
}

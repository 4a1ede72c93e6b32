package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/internal/view"
	"github.com/reprise/reprise/internal/why"
	"github.com/reprise/reprise/vector"
)

// DefaultWhyLimit is how many records of each kind are listed, unless the options say otherwise.
const DefaultWhyLimit = 100

// WhyOptions says which row is to be explained.
type WhyOptions struct {
	// Sink is the name of a sink or an effect.
	Sink string
	// Version is one such as "v2". If it is empty, the row is among those that were published.
	Version string
	// Where has the values, as text, of enough columns to pick out one row. "NULL" stands for NULL.
	Where map[string]string
	// Nth picks one of several rows that match, counting from 1. If it is 0, only one may match.
	Nth int
	// Limit is how many records of each kind to list, or 0 for [DefaultWhyLimit].
	Limit int
}

// Explain finds the input behind one row of a sink. It changes nothing, and may run beside the pipeline.
func Explain(ctx context.Context, config Config, options WhyOptions) (*Explanation, error) {
	if options.Limit < 0 || options.Nth < 0 {
		return nil, diag.New(diag.Invalid, "a limit or a row's number cannot be negative")
	}
	return look(config, func(f *folder) (*Explanation, error) { return f.explain(ctx, options) })
}

func (f *folder) explain(ctx context.Context, options WhyOptions) (*Explanation, error) {
	asked, _, err := f.open(options.Version)
	if err != nil {
		return nil, err
	}
	result, matches, err := f.findResult(ctx, asked, options)
	if err != nil {
		return nil, err
	}
	x := &Explanation{
		Sink: options.Sink, Version: correct.VersionName(asked.Number), Columns: vector.NamesOf(result.Columns), Matches: matches,
		Records: []InputRecord{}, Lookups: []LookupRecord{}, SetAside: []SetAsideRecord{}, Notes: []string{},
	}
	for _, column := range result.Row.Columns {
		var value *string
		if !column.IsNull(0) {
			value = new(string(text.Append(nil, column, 0)))
		}
		x.Row = append(x.Row, value)
	}
	if x.ComputedBy = correct.VersionName(result.Version); f.Catalog().Entry(result.Version).Role == store.Dropped {
		return nil, diag.New(diag.Failed, "that row was computed by %s, which has been dropped with its journal", x.ComputedBy)
	}
	if err := f.trace(ctx, x, result, cmp.Or(options.Limit, DefaultWhyLimit)); err != nil {
		return nil, err
	}
	return x, nil
}

// findResult returns the one row that the options pick out, and how many have its values.
func (f *folder) findResult(ctx context.Context, e *view.Edition, options WhyOptions) (result why.Result, matches int, err error) {
	shape, version := e.Shape(options.Sink), correct.VersionName(e.Number)
	if shape == nil {
		var names []string
		for _, sink := range e.Plan.Sinks {
			names = append(names, sink.Name)
		}
		return result, 0, diag.New(diag.Invalid, "%s has no sink or effect %s", version, options.Sink).Suggest(options.Sink, names)
	}
	rows, _, err := f.Result(e.Number, options.Sink)
	if options.Version == "" && !shape.Changelog && !shape.Sink.Effect {
		rows, _, err = f.Published(options.Sink)
	}
	if err != nil {
		return result, 0, err
	}
	lost := f.Lost(options.Sink, rows)
	first, count, err := why.Find(ctx, f.Library, shape, rows.Drop(lost.Rows), options.Where, options.Nth-1)
	if err != nil {
		return result, 0, err
	}
	subject := fmt.Sprintf("%s %s in %s", shape.Sink.Kind(), options.Sink, version)
	if len(first) > 0 && (count == 1 || options.Nth > 0) {
		return first[0], count, nil
	}
	if count > 0 && options.Nth > count {
		return result, 0, diag.New(diag.Invalid, "%s has no row number %d%s, since the last is number %d", subject, options.Nth, describeWhere(options.Where), count)
	}
	if count > 1 {
		lines := []string{"name one, with more of its columns as COLUMN=VALUE, or by its number with --nth; the first are"}
		for _, r := range first {
			lines = append(lines, fmt.Sprintf("%.300s", text.AppendRow(nil, r.Columns, r.Row.Columns, 0)))
		}
		return result, 0, diag.New(diag.Invalid, "%s has %s rows%s", subject, comma(int64(count)), describeWhere(options.Where)).WithHint("%s", strings.Join(lines, "\n"))
	}
	hint := "values must be equal in full, times are in UTC, and a result is there only once it is final"
	if shape.Changelog {
		hint = "only the rows that stand now are searched, so leave out the columns whose values change"
	} else if lost.Rows > 0 {
		hint = "its first " + comma(lost.Rows) + " rows are past the horizon, and were not searched"
	}
	return result, 0, diag.New(diag.Invalid, "%s has no row%s", subject, describeWhere(options.Where)).WithHint("%s", hint)
}

func describeWhere(where map[string]string) (description string) {
	for i, name := range slices.Sorted(maps.Keys(where)) {
		description += [...]string{" with ", " and "}[min(i, 1)] + name + "=" + where[name]
	}
	return description
}

// trace fills in what is behind a result.
func (f *folder) trace(ctx context.Context, x *Explanation, result why.Result, limit int) (err error) {
	e, latest, err := f.open(x.ComputedBy)
	if err != nil {
		return err
	}
	p, config, finish, err := f.replayOf(e, latest)
	if err != nil {
		return err
	}
	defer finish(&err)
	q := why.Question{Config: config, Sink: result.Index, Target: result, Latest: latest, Limit: limit}
	// With no such checkpoint, a span that is recent enough may still be whole.
	if q.Oldest, err = f.oldestReplayable(e, latest); err != nil && !errors.Is(err, errNoReplay) {
		return err
	}
	answer, err := why.Ask(ctx, q)
	switch {
	case errors.Is(err, why.ErrHorizon), errors.Is(err, why.ErrNotFound) && q.Oldest != nil:
		return diag.New(diag.Failed, "that row cannot be traced: %w", cmp.Or(beforeState(err, q.Oldest), err)).
			WithWay("see how far back the input is kept", f.Command("status"))
	case errors.Is(err, why.ErrNotFound) && result.Changelog && x.ComputedBy != x.Version:
		return diag.New(diag.Failed, "that row cannot be traced: %s took it over from %s, where it has changed since", x.Version, x.ComputedBy).
			WithWay("see what is behind it there", "repeat this command with --version "+x.ComputedBy)
	case errors.Is(err, why.ErrNotFound):
		return diag.New(diag.Failed, "that row cannot be traced: %w", err).WithWay("find what has changed", f.Command("verify", x.ComputedBy))
	case err != nil:
		return err
	}
	if from := answer.Restored; from != nil && from.Step.Number > 0 {
		x.Notes = append(x.Notes, "input up to "+formatTime(from.Step.Clock())+" is past the horizon, so any records from then are not listed")
	} else if from != nil && plan.Remembers(result.Node) {
		x.Notes = append(x.Notes, fmt.Sprintf("%s took over the state of %s at %s, so any records from before are not listed",
			x.ComputedBy, correct.VersionName(e.Origin.Parent), formatTime(e.Origin.Seed.Clock)))
	}
	x.addRecords(e, latest, answer)
	return x.addLookups(f.store, p, answer)
}

// beforeState explains a row that a replay from a checkpoint did not give, and returns nil for any other failure.
func beforeState(err error, from *store.Checkpoint) error {
	if !errors.Is(err, why.ErrNotFound) {
		return nil
	}
	return fmt.Errorf("it last changed before %s, and the input up to then is past the horizon", formatTime(from.Step.Clock()))
}

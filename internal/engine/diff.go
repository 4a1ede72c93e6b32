package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/diff"
	"github.com/reprise/reprise/internal/format"
	jsonformat "github.com/reprise/reprise/internal/format/json"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/vector"
)

// DiffOptions is what to compare.
type DiffOptions struct {
	// From is the live version if it is empty, and To the newest other one.
	From, To string
	// Sinks is all of them if it is empty.
	Sinks []string
	// Samples is how many examples of each kind of difference to give.
	Samples int
	// Each, if set, is lent every difference.
	Each func(*Difference) error
	// Timeline asks for each sink's results over event time.
	Timeline bool
	// Progress, if set, is called often, on one goroutine at a time. It must be quick.
	Progress func(DiffProgress)
	// OnlyColumns, if not nil, is a gate: no row may come or go, and no other column change.
	OnlyColumns []string
	// MaxChanged, if not nil, is a gate: the most rows of one sink that may be added, removed or changed.
	MaxChanged *int64
}

// A Diff is how two versions' results differ.
type Diff struct {
	From    string                 `json:"from"`
	To      string                 `json:"to"`
	Sinks   map[string]*SinkDiff   `json:"sinks"`
	Effects map[string]*EffectDiff `json:"effects"`
	Notes   []string               `json:"notes"`
	// Violations says why a gate does not hold.
	Violations []string `json:"violations"`
}

// A SinkDiff is how one sink's results differ, as far as both versions have made them final.
type SinkDiff struct {
	Added     int64 `json:"added"`
	Removed   int64 `json:"removed"`
	Changed   int64 `json:"changed"`
	Unchanged int64 `json:"unchanged"`
	// Pending counts the rows that only one version has made final so far, and Ahead those of them that the later one has.
	Pending int64 `json:"pending"`
	Ahead   int64 `json:"ahead"`
	// First and Last bound the event times of the rows that differ.
	First string `json:"first_affected"`
	Last  string `json:"last_affected"`
	// Key is the columns that rows were matched by, or none for their identity.
	Key     []string     `json:"key"`
	Columns []ColumnDiff `json:"columns"`
	Samples []Sample     `json:"samples"`
	Notes   []string     `json:"notes"`
	// Timeline is nil unless it was asked for.
	Timeline *Timeline `json:"timeline,omitempty"`
}

// An EffectDiff is what a correction makes of the history of an effect that was live.
type EffectDiff struct {
	Same int64 `json:"same"`
	// Missed is the rows that are added, and Wrong those that are removed.
	Missed int64 `json:"missed"`
	Wrong  int64 `json:"wrong"`
	*SinkDiff
}

// A ColumnDiff is how one column differs. A type is empty where a version lacks the column.
type ColumnDiff struct {
	Name       string `json:"name"`
	BeforeType string `json:"before_type"`
	AfterType  string `json:"after_type"`
	Changed    int64  `json:"changed"`
	// Difference is the sum of after less before over the changed rows. Total also
	// counts added and removed ones. Both are empty unless it holds numbers.
	Difference string `json:"difference,omitempty"`
	Total      string `json:"total_difference,omitempty"`
}

// A Sample is one difference, with a value for each of the columns as text, or nil for NULL.
type Sample struct {
	Change string    `json:"change"`
	Before []*string `json:"before"`
	After  []*string `json:"after"`
	// Differs says which of a changed row's values do.
	Differs []bool `json:"differs"`
}

// A Difference is one row that differs. Before and After are JSON objects, or nil.
type Difference struct {
	Sink   string          `json:"sink"`
	Change string          `json:"change"`
	Time   string          `json:"time,omitempty"`
	Before json.RawMessage `json:"before"`
	After  json.RawMessage `json:"after"`
}

// Compare compares two versions. It changes nothing, and may run beside the pipeline.
func Compare(ctx context.Context, config Config, options DiffOptions) (*Diff, error) {
	return compare(ctx, config, options, nil)
}

// compare also puts each sink's differences in shelves, unless that is nil. They stay there after an error.
func compare(ctx context.Context, config Config, options DiffOptions, shelves map[string]*diff.Shelf) (*Diff, error) {
	use := func(f *folder) (*Diff, error) { return f.diff(ctx, options, shelves) }
	if options.Each == nil && shelves == nil {
		return look(config, use)
	}
	// Differences that have been handed out cannot be taken back.
	f, err := inspect(config)
	if err != nil {
		return nil, err
	}
	result, err := use(f)
	return result, f.blameOwner(err)
}

func (f *folder) diff(ctx context.Context, options DiffOptions, shelves map[string]*diff.Shelf) (*Diff, error) {
	versions, err := f.findPair(options.From, options.To)
	if err != nil {
		return nil, err
	}
	sinks, err := f.sinksOf(versions, options)
	if err != nil {
		return nil, err
	}
	result := &Diff{From: correct.VersionName(versions[0]), To: correct.VersionName(versions[1]), Sinks: map[string]*SinkDiff{}, Effects: map[string]*EffectDiff{}, Notes: []string{}, Violations: []string{}}
	for i, sink := range sinks {
		wanted := diff.Options{Samples: options.Samples, Timeline: options.Timeline, Shelf: shelves != nil, Progress: options.progressOf(sinks, i)}
		found, err := f.Compare(ctx, sink, versions, wanted, differences(sink, options.Each))
		if err != nil {
			return nil, err
		}
		if shelves != nil {
			shelves[sink] = found.Shelf
		}
		if wanted.Progress != nil {
			wanted.Progress(1)
		}
		d := newSinkDiff(found)
		if found.Effect {
			result.Effects[sink] = &EffectDiff{d.Unchanged, d.Added, d.Removed, d}
		} else {
			result.Sinks[sink] = d
		}
		// An effect's rows come and go with the values that a gate lets change.
		if !found.Effect || len(options.Sinks) > 0 {
			result.Violations = append(result.Violations, options.judge(sink, d)...)
		}
	}
	// A gate must not pass on the part of history that has been replayed so far.
	for _, version := range versions {
		at, err := f.Standing(version)
		if err != nil {
			return nil, err
		}
		e, err := f.Edition(version)
		if err != nil {
			return nil, err
		}
		if !e.Replayed(at) {
			result.Notes = append(result.Notes, correct.VersionName(version)+" has not finished its replay")
		}
	}
	if options.OnlyColumns != nil || options.MaxChanged != nil {
		result.Violations = append(result.Violations, result.Notes...)
	}
	return result, nil
}

func (f *folder) findPair(from, to string) (versions [2]int, err error) {
	if versions[0], err = f.find(from); err != nil || to != "" {
		if err == nil {
			versions[1], err = f.find(to)
		}
		return versions, err
	}
	for _, entry := range f.Catalog().Versions {
		if entry.Role != store.Dropped && entry.Number != versions[0] {
			versions[1] = entry.Number
		}
	}
	if versions[1] == 0 {
		return versions, diag.New(diag.Invalid, "there is only one version").WithWay("build another", f.Command("reprocess", "FIXED.sql"))
	}
	slices.Sort(versions[:])
	return versions, nil
}

// sinksOf returns the sinks to compare, and refuses a name that neither version has.
func (f *folder) sinksOf(versions [2]int, options DiffOptions) ([]string, error) {
	var sinks, columns []string
	for _, version := range versions {
		e, err := f.Edition(version)
		if err != nil {
			return nil, err
		}
		for _, sink := range e.Plan.Sinks {
			sinks = append(sinks, sink.Name)
			for _, column := range sink.Columns {
				columns = append(columns, column.Name)
			}
		}
	}
	sinks, columns = distinct(sinks), distinct(columns)
	for _, name := range options.Sinks {
		if !slices.Contains(sinks, name) {
			return nil, diag.New(diag.Invalid, "neither version has a sink %s", name).Suggest(name, sinks)
		}
	}
	for _, name := range options.OnlyColumns {
		if !containsFold(columns, name) {
			return nil, diag.New(diag.Invalid, "no sink has a column %s", name).Suggest(name, columns)
		}
	}
	if len(options.Sinks) > 0 {
		sinks = distinct(options.Sinks)
	}
	return sinks, nil
}

// distinct returns each name once, in order.
func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

func (o DiffOptions) judge(sink string, d *SinkDiff) (violations []string) {
	differing := d.Added + d.Removed + d.Changed
	if (o.MaxChanged != nil || o.OnlyColumns != nil) && differing+d.Unchanged == 0 && d.Pending > 0 {
		violations = append(violations, fmt.Sprintf("sink %s: no row could be compared, because all %s are pending", sink, comma(d.Pending)))
	}
	if o.MaxChanged != nil && differing > *o.MaxChanged {
		violations = append(violations, fmt.Sprintf("sink %s: %s rows differ, and %s may", sink, comma(differing), comma(*o.MaxChanged)))
	}
	if o.OnlyColumns == nil {
		return violations
	}
	if d.Added+d.Removed > 0 {
		violations = append(violations, fmt.Sprintf("sink %s: %s rows are added and %s removed, and only columns may change", sink, comma(d.Added), comma(d.Removed)))
	}
	for _, column := range d.Columns {
		if column.Changed > 0 && !containsFold(o.OnlyColumns, column.Name) {
			violations = append(violations, fmt.Sprintf("sink %s: column %s changes in %s rows", sink, column.Name, comma(column.Changed)))
		}
	}
	return violations
}

func newSinkDiff(c *correct.Comparison) *SinkDiff {
	d := &SinkDiff{
		Added: c.Added, Removed: c.Removed, Changed: c.Changed, Unchanged: c.Unchanged, Pending: c.Pending[0] + c.Pending[1], Ahead: c.Pending[1],
		First: formatTime(c.First), Last: formatTime(c.Last), Key: append([]string{}, c.Key...), Samples: []Sample{}, Notes: []string{},
		Timeline: newTimeline(c),
	}
	for _, column := range c.Columns {
		d.Columns = append(d.Columns, ColumnDiff(column))
	}
	for _, s := range c.Samples {
		d.Samples = append(d.Samples, newSample(s))
	}
	if c.Apart {
		d.Notes = append(d.Notes, "the key has changed, so no row has a match")
	}
	if c.Floor != nil {
		d.Notes = append(d.Notes, cmp.Or(describeCut("results final by ", c.Floor), "the first results")+" are past the horizon, and are not compared")
	}
	return d
}

func newSample(s diff.Sample) Sample { return Sample{s.Kind.String(), s.Before, s.After, s.Differs} }

// differences returns what hands a comparison's differences to each, or nil for nil.
func differences(sink string, each func(*Difference) error) func(before, after []vector.Field) func(*diff.Differences) error {
	if each == nil {
		return nil
	}
	return func(before, after []vector.Field) func(*diff.Differences) error {
		outputs, buffers := [2]format.Output{jsonformat.NewOutput(before), jsonformat.NewOutput(after)}, [2][]byte{}
		encode := func(side int, b *vector.Batch, row int, present bool) json.RawMessage {
			if !present {
				return nil
			}
			buffers[side] = outputs[side].AppendRows(buffers[side][:0], b.Columns, row, row+1)
			return buffers[side][:len(buffers[side])-1]
		}
		return func(d *diff.Differences) error {
			for row, kind := range d.Kinds {
				found := Difference{sink, kind.String(), formatTime(d.Times[row]), encode(0, d.Before, row, kind != connector.Added), encode(1, d.After, row, kind != connector.Removed)}
				if err := each(&found); err != nil {
					return err
				}
			}
			return nil
		}
	}
}

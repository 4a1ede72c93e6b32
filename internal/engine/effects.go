package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/effect"
	"github.com/reprise/reprise/internal/endpoint"
	"github.com/reprise/reprise/internal/expr"
	"github.com/reprise/reprise/internal/format"
	jsonformat "github.com/reprise/reprise/internal/format/json"
	"github.com/reprise/reprise/internal/operator"
	"github.com/reprise/reprise/internal/sql/bind"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/vector"
)

// An EffectSelection chooses among the effects that have been recorded.
type EffectSelection struct {
	// Effects is their names. It is all of them if it is empty.
	Effects []string
	// Kinds is those that need a decision if it is empty: held, parked, missed, changed and wrong.
	Kinds []effect.Kind
	// Where is a SQL condition on the effect's columns, and ID an idempotency key. Either may be empty.
	Where, ID string
}

// A Decision is a release or a discard.
type Decision struct {
	// Counts has, for each effect, how many of each kind it covers.
	Counts map[string]map[effect.Kind]int64 `json:"effects"`
	Total  int64                            `json:"total"`
	// Unamendable counts, for each effect without amendments = true, the changed and wrong ones that a release leaves.
	Unamendable map[string]int64 `json:"unamendable"`
	// Rates has each effect's limit on requests a second, or 0.
	Rates map[string]int64 `json:"rates"`
	// Ledger is how each effect stands, and Done says that it is after the decision.
	Ledger map[string]effect.Counts `json:"ledger"`
	Done   bool                     `json:"done"`

	Cursors map[string]int64 `json:"cursors"` // keeps it to what was shown
}

// DecideOptions is how to release or discard.
type DecideOptions struct {
	EffectSelection
	// Confirm is shown the counts, and calls it off with an error. It may be nil.
	Confirm func(*Decision) error
	// DryRun only counts. Detach does not wait for what is released to be delivered.
	DryRun, Detach bool
}

type effectsRequest struct {
	EffectSelection
	// Act is list, release, discard, pause or resume.
	Act string
	// A list is of the first effect, from After on.
	After []byte
	// Cursors is nil for a decision that is only to be counted.
	Cursors map[string]int64
}

type effectsReply struct {
	Decision
	Names   []string
	Entries []effect.Entry
	Next    []byte
}

// ListEffects hands each of the selected effects to visit, with related ones together.
func ListEffects(ctx context.Context, config Config, selection EffectSelection, visit func(*effect.Entry) error) (err error) {
	c, err := connect(ctx, config)
	if err != nil {
		return err
	}
	defer c.close(&err)
	for request := (effectsRequest{EffectSelection: selection, Act: "list"}); ; {
		reply, err := ask(ctx, c, askEffects(), request)
		if err != nil {
			return err
		}
		for i := range reply.Entries {
			if err := visit(&reply.Entries[i]); err != nil {
				return err
			}
		}
		if request.Effects, request.After = reply.Names, reply.Next; reply.Next == nil {
			request.Effects = reply.Names[1:]
		}
		if len(request.Effects) == 0 {
			return nil
		}
	}
}

// ReleaseEffects makes the selected effects due, and waits until they are delivered.
func ReleaseEffects(ctx context.Context, config Config, options DecideOptions) (*Decision, error) {
	return decide(ctx, config, "release", options)
}

// DiscardEffects decides that the selected effects are not to be sent.
func DiscardEffects(ctx context.Context, config Config, options DecideOptions) (*Decision, error) {
	return decide(ctx, config, "discard", options)
}

func decide(ctx context.Context, config Config, act string, options DecideOptions) (_ *Decision, err error) {
	c, err := connect(ctx, config)
	if err != nil {
		return nil, err
	}
	defer c.close(&err)
	request := effectsRequest{EffectSelection: options.EffectSelection, Act: act}
	reply, err := ask(ctx, c, askEffects(), request)
	if err != nil || options.DryRun {
		return &reply.Decision, err
	}
	if reply.Total > 0 && options.Confirm != nil {
		if err := options.Confirm(&reply.Decision); err != nil {
			return nil, err
		}
	}
	// With none to decide, a release still finishes one that was interrupted, but starts no other delivery.
	if reply.Total == 0 && !slices.ContainsFunc(reply.Names, func(name string) bool { return reply.Ledger[name].Released > 0 }) {
		return &reply.Decision, nil
	}
	request.Cursors = reply.Cursors
	if reply, err = ask(ctx, c, askEffects(), request); err != nil || act != "release" || options.Detach {
		return &reply.Decision, err
	}
	if _, err := await(ctx, c, askDelivery(), reply.Names, c.config.Command(options.words(act)...)); err != nil {
		return nil, err
	}
	doing, err := ask(ctx, c, askActivity(), struct{}{})
	if err == nil {
		reply.Ledger = doing.Effects
	}
	return &reply.Decision, err
}

// PauseEffects stops or restarts the delivery of the named effects, or of all, and returns their names.
func PauseEffects(ctx context.Context, config Config, names []string, paused bool) (_ []string, err error) {
	c, err := connect(ctx, config)
	if err != nil {
		return nil, err
	}
	defer c.close(&err)
	request := effectsRequest{EffectSelection: EffectSelection{Effects: names}, Act: "resume"}
	if paused {
		request.Act = "pause"
	}
	reply, err := ask(ctx, c, askEffects(), request)
	return reply.Names, err
}

func (o *owner) effects(ctx context.Context, request effectsRequest) (reply effectsReply, err error) {
	outlets, err := o.effectOutlets(request.Effects)
	if err != nil {
		return reply, err
	}
	reply.Names = slices.Sorted(maps.Keys(outlets))
	if request.Act == "pause" || request.Act == "resume" {
		return reply, o.setPaused(reply.Names, request.Act == "pause")
	}
	ledger, err := o.recordEffects(ctx)
	if err != nil {
		return reply, err
	}
	if request.Act == "list" {
		const page = 4096
		selection, err := o.selection(reply.Names[0], request)
		if err == nil {
			reply.Entries, reply.Next, err = ledger.List(ctx, selection, request.After, page)
		}
		return reply, err
	}
	reply.Decision = Decision{
		Counts: map[string]map[effect.Kind]int64{}, Unamendable: map[string]int64{}, Rates: map[string]int64{}, Cursors: map[string]int64{}, Done: request.Cursors != nil,
	}
	for _, name := range reply.Names {
		if err := o.decideEffect(ctx, ledger, outlets[name], request, &reply.Decision); err != nil {
			return reply, err
		}
	}
	if reply.Ledger = ledger.Counts(); request.ID != "" && reply.Total == 0 {
		err = o.requireID(ctx, ledger, reply.Names, request.ID)
	}
	return reply, err
}

// requireID refuses an id that the effects have under no kind. One that is already decided passes, so a decision can be repeated.
func (o *owner) requireID(ctx context.Context, ledger *effect.Ledger, names []string, id string) error {
	for _, name := range names {
		selection, err := o.selection(name, effectsRequest{EffectSelection: EffectSelection{ID: id, Kinds: []effect.Kind{"all"}}, Act: "list"})
		if err != nil {
			return err
		}
		if counts, _, err := ledger.Count(ctx, selection); err != nil || len(counts) > 0 {
			return err
		}
	}
	return diag.New(diag.Invalid, "%s has nothing with the id %q", strings.Join(names, " or "), id).
		WithHint("one that was settled is forgotten past the horizon").
		WithWay("see the ids", o.Command(append([]string{"effects", "list"}, names...)...))
}

// setPaused needs only the ledger, so it waits for no recording, and for no variable that the SQL names.
func (o *owner) setPaused(names []string, paused bool) error {
	ledger, err := o.openLedger()
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := ledger.SetPaused(name, paused); err != nil {
			return err
		}
	}
	return nil
}

// effectOutlets returns the outlet of each named effect, or of all.
func (f *folder) effectOutlets(names []string) (map[string]*store.Outlet, error) {
	all, chosen := map[string]*store.Outlet{}, map[string]*store.Outlet{}
	for _, o := range f.Catalog().Outlets {
		if o.Effect {
			all[o.Sink] = o
		}
	}
	for _, name := range names {
		if chosen[name] = all[name]; all[name] == nil {
			return nil, diag.New(diag.Invalid, "no version that has been live has an effect %s", name).Suggest(name, slices.Sorted(maps.Keys(all)))
		}
	}
	if len(all) == 0 {
		return nil, diag.New(diag.Invalid, "no version that has been live has an effect").WithHint("one is declared with CREATE EFFECT")
	} else if len(names) == 0 {
		return all, nil
	}
	return chosen, nil
}

func (o *owner) selection(name string, request effectsRequest) (s effect.Selection, err error) {
	outlet := o.Catalog().Outlet(name, func(*store.Outlet) bool { return true })
	undecided := []effect.Kind{effect.Held, effect.Parked, effect.Missed, effect.Changed, effect.Wrong}
	allowed := map[string][]effect.Kind{
		"list": append(undecided, effect.Due, effect.Same, effect.Delivered, effect.Discarded), "release": undecided, "discard": append(undecided, effect.Due),
	}[request.Act]
	s = effect.Selection{Effect: name, Kinds: request.Kinds, ID: request.ID, Reviewed: outlet.Reviewed, Before: request.Cursors[name]}
	if len(s.Kinds) == 0 {
		s.Kinds = undecided
	} else if slices.Contains(s.Kinds, "all") && request.Act == "list" {
		s.Kinds = allowed
	}
	for _, kind := range s.Kinds {
		if !slices.Contains(allowed, kind) {
			var names []string
			for _, other := range allowed {
				names = append(names, string(other))
			}
			return s, diag.New(diag.Invalid, "%q is not a kind of effect to %s", kind, request.Act).WithHint("the kinds are %s", strings.Join(names, ", "))
		}
	}
	if request.Where == "" {
		return s, nil
	}
	shape, err := o.Shape(outlet.Writer, name)
	if err == nil {
		s.Where, err = rowFilter(name, shape.Columns, request.Where)
	}
	return s, err
}

// rowFilter returns what tests rows in JSON against a SQL condition. A row that
// cannot be tested is an error, since leaving it out or in could both do harm.
func rowFilter(name string, columns []vector.Field, condition string) (func([]json.RawMessage) ([]bool, error), error) {
	bound, err := bind.Condition(&diag.File{Name: "--where", Text: condition, Masked: condition}, name, columns)
	if err != nil {
		return nil, err
	}
	read := slices.Clone(columns)
	for i := range read {
		if !bound.Reads(i) {
			read[i].Type = vector.Of(vector.Null)
		}
	}
	input, evaluator, rows := jsonformat.NewInput(read), expr.NewEvaluator(bound), format.NewRows(read)
	layout, err := input.Layout([]byte("{}\n"), true)
	decoder := input.NewDecoder()
	return func(objects []json.RawMessage) ([]bool, error) {
		var data []byte
		for _, object := range objects {
			data = append(append(data, object...), '\n')
		}
		decoder.Decode(layout, slices.Grow(data, format.Padding), rows)
		results, failures := evaluator.Eval(&vector.Batch{Len: len(objects), Columns: rows.Columns})
		if len(rows.Bad) > 0 {
			return nil, fmt.Errorf("--where cannot read the row %.200s: %s", objects[rows.Bad[0].Row], rows.Bad[0].Reason)
		} else if len(failures) > 0 {
			return nil, fmt.Errorf("--where fails on the row %.200s: %s", objects[failures[0].Row], failures[0].Reason)
		}
		passes := make([]bool, len(objects))
		for _, row := range operator.Passing(nil, results[0]) {
			passes[row] = true
		}
		return passes, nil
	}, err
}

// decideEffect counts one effect's part of a decision, or makes it.
func (o *owner) decideEffect(ctx context.Context, ledger *effect.Ledger, outlet *store.Outlet, request effectsRequest, d *Decision) error {
	name, releases := outlet.Sink, request.Act == "release"
	selection, err := o.selection(name, request)
	if err != nil {
		return err
	}
	var spec *endpoint.Delivery
	if releases {
		p, err := o.program(outlet.Writer)
		if err == nil {
			err = p.lacking[name]
		}
		if err != nil {
			return err
		}
		spec = p.sink(name).Delivery
		d.Rates[name] = spec.Rate
	}
	var counts map[effect.Kind]int64
	switch {
	case !d.Done:
		counts, d.Cursors[name], err = ledger.Count(ctx, selection)
	case selection.Before == 0: // there was nothing to show
	case releases:
		counts, err = ledger.Release(ctx, selection, spec.Amendments)
	default:
		counts, err = ledger.Discard(ctx, selection)
	}
	if releases && !spec.Amendments {
		d.Unamendable[name] = counts[effect.Changed] + counts[effect.Wrong]
		delete(counts, effect.Changed)
		delete(counts, effect.Wrong)
	}
	d.Counts[name] = map[effect.Kind]int64{}
	for kind, n := range counts {
		if d.Total += n; n > 0 {
			d.Counts[name][kind] = n
		}
	}
	return err
}

// delivery says how far the released rows of some effects have been delivered, and has them dispatched.
func (o *owner) delivery(ctx context.Context, names []string) (Progress, error) {
	ledger, err := o.openLedger()
	if err != nil {
		return Progress{}, err
	}
	releasing := map[string]bool{}
	for _, name := range names {
		releasing[name] = ledger.Counts()[name].Released > 0
	}
	o.locked(func() { o.releasing = releasing })
	o.nudge()
	return poll(ctx, func() (Progress, error) {
		progress := Progress{Delivering: true}
		for name, counts := range ledger.Counts() {
			if releasing[name] && !counts.Paused {
				progress.Rows += counts.Released
			}
		}
		progress.CaughtUp = progress.Rows == 0
		return progress, nil
	})
}

// words returns the command that makes the same selection.
func (s EffectSelection) words(act string) []string {
	words := append([]string{"effects", act}, s.Effects...)
	for _, kind := range s.Kinds {
		words = append(words, "--kind", string(kind))
	}
	if s.Where != "" {
		words = append(words, "--where", s.Where)
	}
	if s.ID != "" {
		words = append(words, "--id", s.ID)
	}
	return words
}

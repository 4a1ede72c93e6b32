package engine

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/effect"
	"github.com/reprise/reprise/internal/endpoint"
	"github.com/reprise/reprise/internal/store"
)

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

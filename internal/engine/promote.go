package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/endpoint"
	"github.com/reprise/reprise/internal/store"
)

// PromoteOptions is how to switch to another version.
type PromoteOptions struct {
	// Corrections is the policy of some sinks by name, and under "" of those whose SQL names none.
	Corrections map[string]correct.Policy
	// Confirm is shown what will happen, and calls it off with an error. It may be nil.
	Confirm func(*Promotion) error
	// HoldUndelivered holds back the live effects that have yet to be delivered. Otherwise they stay due.
	HoldUndelivered bool
	// Call lets the version call recorded functions, as [ReprocessOptions].Call does, while it catches up.
	Call bool
	// Detach returns once the decision is durable, and does not wait for the sinks.
	Detach bool
}

// A Promotion is a switch from one version to another.
type Promotion struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Already says that To was live before.
	Already bool                     `json:"already"`
	Sinks   map[string]*SinkSwitch   `json:"sinks"`
	Effects map[string]*EffectSwitch `json:"effects"`
	// HoldUndelivered starts as the option, and Confirm may change it.
	HoldUndelivered bool `json:"hold_undelivered"`
	// Status is set once it has been carried out, as far as the input allows.
	Status *Status `json:"status,omitempty"`

	Number int `json:"number"`
}

// A SinkSwitch is what a promotion does to one sink.
type SinkSwitch struct {
	// Policy is swap, restate or forward, or empty if the sink is gone.
	Policy string `json:"policy"`
	// Action says it in a sentence.
	Action string `json:"action"`
	// Rate is how many corrected rows a second it gets, or 0 for no limit.
	Rate int64     `json:"rate"`
	Diff *SinkDiff `json:"diff,omitempty"`
}

// An EffectSwitch is what a promotion does to one effect.
type EffectSwitch struct {
	// Action says it in a sentence.
	Action string `json:"action"`
	// Outruns says that the new version's event times are so far ahead that its pending rows count as missed.
	Outruns bool `json:"outruns"`
	// Undelivered is how many of its rows are due.
	Undelivered int64       `json:"undelivered"`
	Diff        *EffectDiff `json:"diff,omitempty"`
}

type promoteRequest struct {
	// Version is empty for a rollback.
	Version     string
	Corrections map[string]correct.Policy
	// Decided, if not 0, is the version that a rehearsal found. From is the one that was live then.
	Decided         int
	From            string
	Totals          map[string]store.Correction
	HoldUndelivered bool
	Call            bool
}

// Promote switches every sink to a version, once that has caught up.
func Promote(ctx context.Context, config Config, version string, options PromoteOptions) (*Promotion, error) {
	if version == "" {
		return nil, diag.New(diag.Invalid, "name the version to promote")
	}
	return promote(ctx, config, version, options)
}

// Rollback promotes the version that the live one replaced.
func Rollback(ctx context.Context, config Config, options PromoteOptions) (*Promotion, error) {
	return promote(ctx, config, "", options)
}

func promote(ctx context.Context, config Config, version string, options PromoteOptions) (promotion *Promotion, err error) {
	c, err := connect(ctx, config)
	if err != nil {
		return nil, err
	}
	var target *Promotion
	defer func() {
		// A rollback that was made must not be repeated, so any failure after it has to say that it was.
		if c.close(&err); err != nil && target != nil && isLive(c.config, target.Number) {
			if _, worded := errors.AsType[*diag.Error](err); !worded {
				err = diag.New(diag.Failed, "%w", err).WithWay("once that is mended, go on", c.config.Command("promote", target.To))
			}
			err = fmt.Errorf("%s is live, and its sinks have yet to follow: %w", target.To, err)
		}
	}()
	request := promoteRequest{Version: version, Corrections: options.Corrections, HoldUndelivered: options.HoldUndelivered, Call: options.Call}
	if promotion, err = ask(ctx, c, askPromote(), request); err != nil {
		return nil, err
	}
	if target = promotion; !promotion.Already {
		if promotion, err = c.decide(ctx, request, promotion, options.Confirm); err != nil {
			return nil, err
		}
	}
	if options.Detach {
		return promotion, nil
	}
	if _, err := await(ctx, c, askSettle(), struct{}{}, c.config.Command("promote", promotion.To)); err != nil {
		return nil, err
	}
	promotion.Status, err = ReadStatus(c.config)
	return promotion, err
}

func isLive(config Config, version int) bool {
	f, err := inspect(config)
	return err == nil && f.Catalog().Live == version
}

func (c *client) decide(ctx context.Context, request promoteRequest, planned *Promotion, confirm func(*Promotion) error) (*Promotion, error) {
	again := c.config.Command("promote", planned.To)
	if request.Version == "" {
		again = c.config.Command("rollback")
	}
	if _, err := await(ctx, c, askProgress(), planned.Number, again); err != nil {
		return nil, err
	}
	planned, err := ask(ctx, c, askPromote(), request)
	if err != nil || planned.Already {
		return planned, err
	}
	found, err := Compare(ctx, c.config, DiffOptions{From: planned.From, To: planned.To})
	if err != nil {
		return nil, err
	}
	request.Decided, request.From = planned.Number, planned.From
	request.Totals, planned.HoldUndelivered = planned.attach(found), request.HoldUndelivered
	if confirm != nil {
		if err := confirm(planned); err != nil {
			return nil, err
		}
	}
	request.HoldUndelivered = planned.HoldUndelivered
	// The live version stands still while the other covers the last stretch, so that must be short.
	if _, err := await(ctx, c, askProgress(), planned.Number, again); err != nil {
		return nil, err
	}
	done, err := ask(ctx, c, askPromote(), request)
	if err != nil {
		return nil, err
	}
	done.attach(found)
	return done, nil
}

// attach gives each sink and effect its diff, and returns the totals.
func (p *Promotion) attach(found *Diff) map[string]store.Correction {
	totals := map[string]store.Correction{}
	total := func(name string, d *SinkDiff) {
		totals[name] = store.Correction{Compared: true, Added: d.Added, Removed: d.Removed, Changed: d.Changed, Unchanged: d.Unchanged}
	}
	for name, sink := range p.Sinks {
		if sink.Diff = found.Sinks[name]; sink.Diff != nil {
			total(name, sink.Diff)
		}
	}
	for name, e := range p.Effects {
		if e.Diff = found.Effects[name]; e.Diff != nil {
			total(name, e.Diff.SinkDiff)
		}
	}
	return totals
}

// promote rehearses a promotion or, if it is decided, makes it.
func (o *owner) promote(ctx context.Context, request promoteRequest) (promotion *Promotion, err error) {
	o.admin.Lock()
	defer o.admin.Unlock()
	catalog := o.Catalog()
	order := correct.Order{Act: "promote", Rest: request.Corrections[""], Named: map[string]correct.Policy{}, Totals: request.Totals}
	for sink, policy := range request.Corrections {
		if policy != correct.Swap && policy != correct.Restate && policy != correct.Forward {
			return nil, diag.New(diag.Invalid, "%q is not a way to correct a sink", policy).Suggest(string(policy), []string{"swap", "restate", "forward"})
		} else if sink != "" {
			order.Named[sink] = policy
		}
	}
	live := correct.VersionName(catalog.Live)
	if request.Decided == catalog.Live { // the request is repeated, after its answer was lost
		order.Version = catalog.Live
	} else if request.Version == "" {
		order.Act = "rollback"
		if order.Version = correct.Undone(catalog).From; order.Version == 0 {
			return nil, diag.New(diag.Refused, "%s replaced no other version, so there is none to go back to", live).WithWay("see them all", o.Command("history"))
		} else if catalog.Entry(order.Version).Role == store.Dropped {
			return nil, diag.New(diag.Refused, "%s replaced %s, which has been dropped", live, correct.VersionName(order.Version)).
				WithWay("get its SQL, to reprocess that", o.Command("history", "--sql", correct.VersionName(order.Version)))
		}
	} else if order.Version, err = o.find(request.Version); err != nil {
		return nil, err
	}
	if request.Call && order.Version != catalog.Live {
		if err := o.allowCalls(order.Version); err != nil {
			return nil, err
		}
	}
	if _, err := o.recordEffects(ctx); err != nil {
		return nil, err
	}
	switch {
	case order.Version == catalog.Live:
		return &Promotion{From: live, To: live, Already: true, Sinks: map[string]*SinkSwitch{}, Effects: map[string]*EffectSwitch{}, Number: order.Version}, nil
	case request.Decided == 0:
		return o.rehearse(ctx, order, func(*store.Catalog) {})
	case request.Decided != order.Version || request.From != live:
		return nil, diag.New(diag.Refused, "%s has become live meanwhile", live).WithWay("look again", o.Command("history"))
	}
	order.Checked, order.Hold = true, request.HoldUndelivered
	err = o.paused(ctx, func() (err error) {
		if promotion, err = o.decide(ctx, order); err == nil {
			promotion.HoldUndelivered = request.HoldUndelivered
			o.locked(func() { o.begun, o.publishing = true, true })
		}
		return err
	})
	return promotion, err
}

// rehearse makes a promotion in a copy of the catalog, and asks each sink whether it would take it.
func (o *owner) rehearse(ctx context.Context, order correct.Order, prepare func(*store.Catalog)) (*Promotion, error) {
	catalog, err := o.Catalog().Clone()
	if err != nil {
		return nil, err
	}
	prepare(catalog)
	switches, err := o.Promote(catalog, order, o.destination)
	if err != nil {
		return nil, err
	}
	p, err := o.program(order.Version)
	if err != nil {
		return nil, err
	}
	for _, s := range switches {
		if s.Policy != correct.Swap && !p.registers(s.Outlet.Sink) {
			continue
		}
		target, err := o.target(p, s.Outlet, nil)
		if err != nil {
			return nil, err
		}
		if vetter, vets := target.Sink.(connector.SchemaVetter); vets {
			if err := vetter.VetSchema(ctx); err != nil {
				return nil, err
			}
		}
		if vetter, vets := target.Sink.(connector.Vetter); vets && s.Policy == correct.Swap {
			takeover := connector.Takeover{Owner: o.store.Writer(s.Outlet.Sink).Owner, Version: s.Outlet.Number, Shown: s.Shown, Inherit: s.Outlet.Inherits > 0}
			if err := vetter.Vet(ctx, takeover); err != nil {
				return nil, err
			}
		}
	}
	return o.describePromotion(o.Catalog().Live, order.Version, p, switches), nil
}

// decide has a version cover the last stretch to the leader, and promotes it. Nothing else may be running.
func (o *owner) decide(ctx context.Context, order correct.Order) (*Promotion, error) {
	from := o.Catalog().Live
	if order.Version != correct.Leader(o.Catalog()) {
		r := o.newRunner(ctx, order.Version, true, func() bool { return true })
		r.throttle.Set(0)
		if err := r.follow(); err != nil {
			return nil, stopped(order.Version, err, o.config)
		}
	}
	p, err := o.program(order.Version)
	if err := errors.Join(err, ctx.Err(), o.markReported(order.Version)); err != nil {
		return nil, err
	}
	var switches []correct.Switch
	err = o.Update(func(c *store.Catalog) (err error) {
		switches, err = o.Promote(c, order, o.destination)
		c.Entry(from).Rate, c.Entry(order.Version).Rate = 0, 0
		return err
	})
	if err == nil {
		err = o.holdUndelivered()
	}
	if err != nil {
		return nil, err
	}
	o.locked(func() { delete(o.leases, order.Version) })
	o.config.Logger.Info("version promoted", "version", correct.VersionName(order.Version), "from", correct.VersionName(from))
	return o.describePromotion(from, order.Version, p, switches), nil
}

func (o *owner) destination(version int, sink string) (correct.Destination, error) {
	p, err := o.program(version)
	if err != nil {
		return correct.Destination{}, err
	}
	// Only its connector knows where a sink is.
	if absent, ok := errors.AsType[*endpoint.Absence](p.lacking[sink]); ok && !p.sink(sink).Effect {
		return correct.Destination{}, absent
	}
	return p.sink(sink).Destination, nil
}

func (o *owner) describePromotion(from, to int, p *Program, switches []correct.Switch) *Promotion {
	promotion := &Promotion{From: correct.VersionName(from), To: correct.VersionName(to), Number: to, Sinks: map[string]*SinkSwitch{}, Effects: map[string]*EffectSwitch{}}
	for _, s := range switches {
		if s.Outlet.Effect {
			promotion.Effects[s.Sink] = o.describeEffectSwitch(s, promotion.To)
			continue
		}
		described := &SinkSwitch{Policy: string(s.Policy), Rate: s.Outlet.Rate}
		var place string
		if s.Policy != "" {
			place = p.sink(s.Sink).OutletName(s.Outlet)
		}
		switch {
		case s.Policy == "":
			described.Action, described.Rate = "it gets no more results, and its output stays", 0
		case s.Policy == correct.Swap && s.Shown == 0:
			described.Action = fmt.Sprintf("%s gets the whole result of %s", place, promotion.To)
		case s.Policy == correct.Swap && !p.sink(s.Sink).Destination.Inherits:
			described.Action = fmt.Sprintf("%s gets the whole result of %s; the old topic then gets no more, so move its consumers over", place, promotion.To)
		case s.Policy == correct.Swap:
			described.Action = fmt.Sprintf("%s gets the whole result of %s, and then its readers see that at one instant", place, promotion.To)
		case s.Policy == correct.Restate:
			described.Action = place + " gets the differences: new values, and deletions for rows that vanish"
		default:
			described.Action, described.Rate = fmt.Sprintf("%s keeps its history, and %s takes over%s", place, promotion.To, describeCut(" with results final after ", s.Cut)), 0
		}
		if s.Omitted > 0 {
			described.Action += fmt.Sprintf("; it lacks the first %s results, which are past the horizon", comma(s.Omitted))
		}
		promotion.Sinks[s.Sink] = described
	}
	return promotion
}

func (o *owner) describeEffectSwitch(s correct.Switch, to string) *EffectSwitch {
	described := &EffectSwitch{Action: "it gets no more rows"}
	if s.Policy != "" {
		described.Action = to + " takes over" + describeCut(" with results final after ", s.Cut) + ", and nothing is sent for history"
	}
	if described.Outruns = s.Outruns; s.Outruns {
		described.Action += "; its event times are far ahead, so all that it has made final is history"
	}
	if ledger := o.openedLedger(); ledger != nil {
		described.Undelivered = ledger.Counts()[s.Sink].Due
	}
	return described
}

// settle says how far the sinks have followed the catalog, and has them fed.
func (o *owner) settle(ctx context.Context, _ struct{}) (Progress, error) {
	var idle bool
	o.locked(func() { idle, o.publishing = !o.publishing, true })
	if idle {
		if err := o.paused(ctx, func() error { return nil }); err != nil {
			return Progress{}, err
		}
	}
	return poll(ctx, func() (Progress, error) {
		s, catalog := o.currentShift(), o.Catalog()
		progress := Progress{Publishing: true, CaughtUp: s != nil && catalog.Trailing == 0 && s.ctx.Err() == nil}
		for _, outlet := range catalog.Outlets {
			if s == nil || outlet.Stage == store.Dormant {
				continue
			}
			c := s.courierOf(outlet)
			progress.CaughtUp = progress.CaughtUp && c != nil && c.Settled() && outlet.Stage == store.Shown
			if c != nil && catalog.Current(outlet.Sink) == outlet {
				feed, _, err := o.Feed(outlet)
				if err != nil {
					return progress, err
				}
				from := c.Publisher.Began.Load()
				progress.Offsets, progress.TotalOffsets = progress.Offsets+c.Publisher.Sent.Load()-from, progress.TotalOffsets+feed.Rows()-from
			}
		}
		progress.Rows = progress.Offsets
		return progress, nil
	})
}

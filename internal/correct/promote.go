package correct

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/view"
	"github.com/reprise/reprise/vector"
)

// A Policy is how a correction reaches a sink.
type Policy string

// The policies.
const (
	Swap    Policy = "swap"
	Restate Policy = "restate"
	Forward Policy = "forward"
)

// defaultRate is the least that corrected history is throttled to on a server, in rows a second.
const defaultRate = 5000

// A Destination is a sink as one version configures it.
type Destination struct {
	// Policy is the one in the SQL, and Default the one of its kind. Either may be empty.
	Policy, Default Policy
	// Address is equal for two that are the same place. Traits is what they must
	// then have in common for one to go on from the other, by name.
	Address string
	Traits  map[string]string
	Rate    int64
	// Remote says that it is on a server. Stream says that it keeps nothing, and can only go forward.
	Remote, Stream bool
	// Single says that it has no room for a second version's output, so it cannot swap.
	Single bool
	// Inherits says that it can copy rows from an earlier version's output, and
	// ByPosition that it finds them by counting, and cannot convert them.
	Inherits, ByPosition bool
}

// An Order is a promotion that is asked for.
type Order struct {
	Version int
	// Act is for the audit trail: "promote" or "rollback".
	Act string
	// InPlace says that the version has yet to replay. Deploy says that it takes over from now on, by any means.
	InPlace, Deploy bool
	// Named is the policy of some sinks, and Rest that of those whose SQL names none.
	Named map[string]Policy
	Rest  Policy
	// Checked says that a rehearsal has read the kept rows through.
	Checked bool
	// Hold has the undelivered live rows of every effect held.
	Hold bool
	// Totals is what a comparison found, by sink.
	Totals map[string]store.Correction
}

// A Switch is what a promotion does to one sink.
type Switch struct {
	Sink   string
	Policy Policy // empty if the sink is gone
	Outlet *store.Outlet
	// Shown is the outlet that readers see at that place, or 0.
	Shown int
	// Fresh says that the outlet is new, and Cut is where live results change hands, if anywhere.
	Fresh bool
	Cut   *store.Cut
	// Outruns says that an effect's cut is at the new version's clock, because the old one's is far behind.
	Outruns bool
	// Omitted is how many rows past the horizon a new outlet will lack.
	Omitted int64
}

// A promotion is the work on one catalog.
type promotion struct {
	*Book
	Order
	catalog  *store.Catalog
	next     *view.Edition
	describe func(version int, sink string) (Destination, error)
}

// Promote makes a version the live one in a catalog. Unless that is in place, it
// must stand where the leader does, and no version may be running.
func (b *Book) Promote(c *store.Catalog, order Order, describe func(version int, sink string) (Destination, error)) (switches []Switch, err error) {
	p := &promotion{Book: b, Order: order, catalog: c, describe: describe}
	if p.next, err = b.Edition(order.Version); err != nil {
		return nil, err
	}
	var names []string
	for _, sink := range p.next.Plan.Sinks {
		names = append(names, sink.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(order.Named)) {
		if !slices.Contains(names, name) || p.next.Shape(name).Sink.Effect {
			return nil, diag.New(diag.Invalid, "v%d has no sink %s", order.Version, name).Suggest(name, names)
		}
	}
	event := store.Event{Time: b.Now().UnixMicro(), Act: order.Act, Version: order.Version, From: c.Live, Sinks: map[string]store.Correction{}}
	for _, name := range names {
		switchOver := p.switchSink
		if p.next.Shape(name).Sink.Effect {
			switchOver = p.switchEffect
		}
		s, err := switchOver(name)
		if err != nil {
			return nil, err
		}
		correction := order.Totals[name]
		if correction.Policy = string(s.Policy); s.Outlet.Effect {
			correction.Policy = "effect"
		}
		switches, event.Sinks[name] = append(switches, s), correction
	}
	for _, o := range c.Outlets {
		if o.Effect && order.Hold {
			o.Hold = true
		}
		if Active(o) && !slices.Contains(names, o.Sink) {
			if o.Stage != store.Leaving {
				switches = append(switches, Switch{Sink: o.Sink, Outlet: o})
			}
			o.Stage = store.Closing
			if err := b.suspend(o); err != nil {
				return nil, err
			}
		}
	}
	if c.Trailing = 0; order.InPlace {
		c.Trailing = c.Live
	}
	c.Entry(c.Live).Role, c.Entry(order.Version).Role = store.Retired, store.Live
	c.Entry(c.Live).Calls = false // a rollback is another replay
	c.Live, c.Events = order.Version, append(c.Events, event)
	return switches, nil
}

// current returns the outlet that a sink's readers see, or are going to. A swap that is under way is called off.
func (p *promotion) current(sink string) (o *store.Outlet, interrupted bool, err error) {
	o = p.catalog.Current(sink)
	old := leaving(p.catalog, sink)
	if old == nil {
		return o, false, nil
	}
	// The switch may have been made just before a crash, so it is made again, backwards.
	o.Stage, old.Stage = store.Dormant, store.Filling
	if err = p.suspend(o); o.Inherits > 0 {
		abandon(o)
	}
	return old, true, err
}

// abandon gives up an outlet for good. It stays in the catalog, because its name is taken.
func abandon(o *store.Outlet) {
	*o = store.Outlet{Sink: o.Sink, Number: o.Number, Beside: o.Beside, Stage: store.Dormant}
}

func (p *promotion) switchSink(sink string) (s Switch, err error) {
	to, err := p.describe(p.Version, sink)
	if err != nil {
		return s, err
	}
	o, interrupted, err := p.current(sink)
	if err != nil {
		return s, err
	}
	s = Switch{Sink: sink, Policy: Swap}
	var from Destination
	if o != nil {
		if from, err = p.describe(o.Writer, sink); err != nil {
			return s, err
		}
	}
	if o != nil && from.Address == to.Address {
		s.Shown = o.Number
		if s.Policy, err = p.policy(sink, from, to); err != nil {
			return s, err
		}
	}
	switch {
	case o != nil && o.Writer == p.Version:
		s.Outlet = o
	case s.Policy == Swap:
		err = p.swap(&s, o, from, to)
	case s.Policy == Restate:
		s.Outlet, err = o, p.restateInto(o)
	case interrupted || restating(o):
		err = diag.New(diag.Refused, "sink %s is still being corrected, so its history cannot be left as it is", sink).
			WithWay("see how far that is", p.Command("status")).WithWay("correct it again", p.retry(sink, Restate))
	default:
		s.Outlet = o
		s.Cut, err = p.forward(o)
	}
	if err != nil {
		return s, err
	}
	if s.Outlet.Rate = to.Rate; to.Rate == 0 && to.Remote {
		s.Outlet.Rate = max(defaultRate, 2*p.liveRate(sink))
	}
	_, err = p.discharge(s.Outlet)
	return s, err
}

func (p *promotion) retry(sink string, policy Policy) string {
	words := []string{"promote", VersionName(p.Version)}
	if p.Act == "rollback" {
		words = []string{"rollback"}
	}
	command := p.Command(append(words, "--corrections", sink+"="+string(policy))...)
	if !p.InPlace && !p.Deploy {
		return command
	}
	// The refusal has kept the version from being made.
	words = []string{"reprocess", p.next.Definition.Path}
	if since := p.next.Origin.Since; since != "" {
		words = append(words, "--since", since)
	}
	if p.next.Origin.CurrentLookups {
		words = append(words, "--lookups", "current")
	}
	return p.Command(words...) + ", then " + command
}

// policy chooses how a sink that stays in one place is corrected, and refuses what it cannot take.
func (p *promotion) policy(sink string, from, to Destination) (Policy, error) {
	var changed string
	for _, trait := range slices.Sorted(maps.Keys(to.Traits)) {
		if from.Traits[trait] != to.Traits[trait] {
			changed = trait
		}
	}
	policy := cmp.Or(p.Named[sink], to.Policy, p.Rest, to.Default)
	switch {
	case p.Deploy && changed != "" && to.Inherits:
		return Swap, nil
	case p.Deploy, to.Stream && p.Named[sink] == "" && to.Policy == "":
		policy = Forward
	case p.InPlace && to.Policy == Swap:
		return "", diag.New(diag.Refused, "sink %s has corrections = 'swap', and a replay in place restates", sink).
			WithWay("go on", "leave out --in-place, or give the sink corrections = 'restate'")
	case p.InPlace:
		policy = cmp.Or(to.Policy, Restate)
	case p.Act == "rollback":
		policy = cmp.Or(p.Named[sink], p.Rest, Policy(Undone(p.catalog).Sinks[sink].Policy), policy)
	}
	switch {
	case to.Single && changed != "":
		return "", diag.New(diag.Refused, "sink %s cannot be corrected in the same place, because its %s would change from %s to %s", sink, changed,
			cmp.Or(from.Traits[changed], "none"), cmp.Or(to.Traits[changed], "none")).WithWay("replace it whole", "point the sink elsewhere, and reprocess")
	case to.Single && (policy == "" || policy == Swap):
		return "", diag.New(diag.Refused, "sink %s needs corrections = 'restate' or 'forward', since its connector keeps one version's output", sink).
			WithWay("send it the differences", p.retry(sink, Restate)).
			WithWay("leave history as it is", p.retry(sink, Forward)).
			WithWay("replace it whole", "point the sink elsewhere, and reprocess")
	case policy == "":
		return "", diag.New(diag.Refused, "sink %s does not say how its consumers take corrections", sink).
			WithHint("say it here, or with corrections = '...' in its WITH list").
			WithWay("give the new version a topic of its own", p.retry(sink, Swap)).
			WithWay("send the differences to the same topic", p.retry(sink, Restate)).
			WithWay("leave history as it is", p.retry(sink, Forward))
	case to.Stream && policy != Forward:
		return "", diag.New(diag.Refused, "sink %s keeps nothing that could be corrected", sink).WithWay("go on from now", p.retry(sink, Forward))
	case policy != Swap && changed != "":
		return "", diag.New(diag.Refused, "sink %s cannot %s, because its %s would change from %s to %s", sink, policy.verb(), changed,
			cmp.Or(from.Traits[changed], "none"), cmp.Or(to.Traits[changed], "none")).WithWay("replace it whole", p.retry(sink, Swap))
	}
	return policy, nil
}

func (p Policy) verb() string {
	if p == Forward {
		return "go forward in the same place"
	}
	return "be restated"
}

// Undone returns the promotion that a rollback would undo. Its From is 0 if there is none.
func Undone(c *store.Catalog) store.Event {
	for _, event := range slices.Backward(c.Events) {
		if event.Act == "promote" && event.Version == c.Live {
			return event
		}
	}
	return store.Event{}
}

func (p *promotion) forward(o *store.Outlet) (*store.Cut, error) {
	if err := p.suspend(o); err != nil {
		return nil, err
	}
	cut, err := p.handover(o, p.next)
	if none, ok := errors.AsType[*noCut](err); ok {
		return p.carryOn(o, none.error)
	} else if err != nil {
		return nil, err
	}
	endLastDuty(o, cut)
	o.Writer, o.Duties = p.Version, append(o.Duties, store.Duty{Version: p.Version, After: cut})
	return cut, nil
}

// carryOn goes forward with no cut, which it can if all that an outlet holds is the start of the version's own result.
func (p *promotion) carryOn(o *store.Outlet, noCut error) (*store.Cut, error) {
	result, closed, err := p.Result(p.Version, o.Sink)
	if err != nil {
		return nil, err
	}
	shape := p.next.Shape(o.Sink)
	beginning, held := p.next.Origin.Sinks[shape.Index], view.View(o.View).Rows()
	next := held - view.View(beginning.Kept).Rows()
	if (shape.Changelog || p.next.Origin.Seed != nil) && next >= 0 && view.Common(o.View, result) == held {
		o.Writer, o.Through, o.Duties = p.Version, beginning.Cut, []store.Duty{{Version: p.Version, Next: next}}
		return closed, nil
	}
	refusal := diag.New(diag.Refused, "sink %s cannot go forward: %w", o.Sink, noCut).WithHint("no cut exists at which every result would be published exactly once")
	to, err := p.describe(p.Version, o.Sink)
	switch {
	case err != nil:
		return nil, err
	case to.Stream:
		return nil, refusal.WithWay("start it anew with the whole result", "give the sink another name, and reprocess")
	case shape.Changelog:
		refusal = refusal.WithWay("send the differences", p.retry(o.Sink, Restate))
	}
	return nil, refusal.WithWay("replace it whole", p.retry(o.Sink, Swap))
}

func endLastDuty(o *store.Outlet, cut *store.Cut) {
	last := &o.Duties[len(o.Duties)-1]
	if last.Until = cut; last.After != nil && last.After.Covers(cut) {
		o.Duties = o.Duties[:len(o.Duties)-1]
	}
}

func (p *promotion) restateInto(o *store.Outlet) error {
	if err := p.suspend(o); err != nil {
		return err
	}
	o.Writer, o.Duties = p.Version, []store.Duty{{Version: p.Version, Mode: store.Restate}}
	result, _, err := p.Result(p.Version, o.Sink)
	if err != nil {
		return err
	}
	r, err := p.wholeRound(o, result)
	if err != nil {
		return err
	}
	shapes, err := p.Shapes(r.old.Drop(p.Lost(o.Sink, r.old).Rows).Versions(), o.Sink)
	if err != nil {
		return err
	}
	for _, s := range shapes {
		if !sameKey(s, shapes[0]) {
			return diag.New(diag.Refused, "sink %s cannot be restated, because v%d and v%d published its history under different keys", o.Sink, shapes[0].Version, s.Version).
				WithWay("replace it whole", p.retry(o.Sink, Swap))
		}
	}
	unsent := result.Drop(r.same.Rows())
	return p.checkConversion(o.Sink, unsent.Drop(p.Lost(o.Sink, unsent).Rows), p.next.Shape(o.Sink))
}

// liveRate returns how many results a second a sink has lately been getting at the live edge.
func (p *promotion) liveRate(sink string) (rate int64) {
	shape, err := p.Shape(p.catalog.Live, sink)
	if err != nil {
		return 0
	}
	_ = p.withTimeline(p.catalog.Live, func(s *standing) error { // without one, the default will do
		var last *store.Mark
		for _, mark := range slices.Backward(s.timeline.Marks) {
			switch {
			case !mark.Edge:
			case last == nil:
				last = &mark
			case last.Time-mark.Time >= vector.Second:
				if rate = (last.Rows[shape.Index] - mark.Rows[shape.Index]) * 1000 / ((last.Time - mark.Time) / vector.Millisecond); last.Time-mark.Time >= vector.Minute {
					return nil
				}
			}
		}
		return nil
	})
	return rate
}

package correct

import (
	"errors"
	"slices"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/view"
	"github.com/reprise/reprise/vector"
)

// switchEffect hands an effect over at a cut. The old version owns what is final
// by then, and the new one the rest. What the new one makes of the time before
// the cut is restated, which tells the ledger and sends nothing.
func (p *promotion) switchEffect(name string) (s Switch, err error) {
	o := p.catalog.Outlet(name, func(*store.Outlet) bool { return true })
	s = Switch{Sink: name, Policy: Forward, Outlet: o, Fresh: o == nil}
	_, closed, err := p.Result(p.Version, name)
	switch {
	case err != nil:
		return s, err
	case p.InPlace && (o == nil || !Active(o)):
		return s, diag.New(diag.Refused, "effect %s is new, so a replay in place could not tell its history from its live rows", name).
			WithWay("go on", "leave out --in-place")
	case o == nil:
		o = &store.Outlet{Sink: name, Effect: true, Number: p.Version}
		s.Outlet, s.Cut, p.catalog.Outlets = o, closed, append(p.catalog.Outlets, o)
	default:
		if s.Outruns, err = p.outruns(name, closed); err != nil {
			return s, err
		}
		if s.Cut, err = p.handEffectOver(o, closed, s.Outruns); err != nil {
			return s, err
		}
	}
	o.Stage, o.Writer, o.Duties = store.Shown, p.Version, append(o.Duties, store.Duty{Version: p.Version, Mode: store.Restate, Until: s.Cut})
	_, err = p.discharge(o)
	return s, err
}

// outruns reports whether the next version has made results final that lie well past
// every event time that the leader has seen. The leader's clock has then been wrong,
// and they are history that it missed, not results that it was about to send.
func (p *promotion) outruns(effect string, closed *store.Cut) (bool, error) {
	leader, err := p.Edition(Leader(p.catalog))
	if err != nil {
		return false, err
	}
	old, next := leader.Shape(effect), p.next.Shape(effect)
	if old == nil || old == next || next.Source != nil {
		return false, nil
	}
	sameInput := slices.Equal(vector.Pick(nil, leader.Origin.Sources, old.Sources), vector.Pick(nil, p.next.Origin.Sources, next.Sources))
	if p.InPlace && (old.Clocks != next.Clocks || !sameInput) {
		return false, diag.New(diag.Refused, "effect %s gets other event times, so a replay in place could not tell its history from its live rows", effect).
			WithWay("go on", "leave out --in-place")
	}
	at, err := p.Standing(leader.Number)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(old.Sources, func(source int) bool {
		seen, declared := vector.MinTime, leader.Plan.Sources[source]
		if _, latest := at.Sources[source].Span(); declared.Time >= 0 {
			seen = max(latest, vector.Shift(at.Sources[source].Watermark, declared.Delay))
		}
		return closed.Time > vector.Shift(seen, max(old.Size, next.Size))
	}), nil
}

// CheckEffects refuses a version to which some effect could never be handed over.
func (b *Book) CheckEffects(c *store.Catalog, next *view.Edition) error {
	for _, o := range c.Outlets {
		if shape := next.Shape(o.Sink); o.Effect && shape != nil && shape.Sink.Effect {
			if err := b.checkEffect(o, shape); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *Book) checkEffect(o *store.Outlet, next *view.Shape) error {
	old, err := b.Shape(o.Writer, o.Sink)
	if err != nil {
		return err
	}
	if _, err = grid(old, next); !sameKey(old, next) || !sameNames(old.DeclaredKey(), next.DeclaredKey()) {
		err = errors.New("its key changes")
	}
	if err == nil {
		return nil
	}
	return diag.New(diag.Refused, "effect %s cannot be handed over: %w", o.Sink, err).
		WithHint("some of its rows could be lost, or sent under a second key").
		WithWay("start it anew, with its history held back", "give the effect another name, and reprocess")
}

// handEffectOver leaves an outlet the duties of the versions that own its rows up to the cut.
func (p *promotion) handEffectOver(o *store.Outlet, closed *store.Cut, outruns bool) (*store.Cut, error) {
	if err := p.checkEffect(o, p.next.Shape(o.Sink)); err != nil {
		return nil, err
	}
	if err := p.suspend(o); err != nil {
		return nil, err
	}
	last := &o.Duties[len(o.Duties)-1]
	if last.Mode == store.Restate {
		*last = store.Duty{Version: last.Version, After: last.Until}
	}
	cut, err := p.handover(o, p.next)
	if err != nil {
		return nil, err
	}
	if !Active(o) {
		// Nothing was sent while the live version lacked the effect, so all that is history.
		o.Duties = nil
		return store.Later(cut, closed), nil
	}
	if outruns {
		// The old version might never reach the cut, so it stops where it is.
		_, reached, err := p.Result(o.Writer, o.Sink)
		endLastDuty(o, reached)
		return store.Later(cut, closed), err
	}
	endLastDuty(o, cut)
	return cut, nil
}

// backfillTest returns what says whether a difference is in the part of a result
// that the input of the first start made.
func backfillTest(shape *view.Shape, at *store.Step) func(identity string, time int64) bool {
	cut := shape.Backfill(at)
	if !cut.ByOffset() {
		return func(_ string, time int64) bool { return vector.Shift(time, shape.Extent()) <= cut.Time }
	}
	order := vector.NewBatch(nil, shape.Order[:3])
	order.Resize(1)
	return func(identity string, _ int64) bool {
		state.Read([]byte(identity), order.Order[1:], 0)
		return cut.Holds(order.Order, 0)
	}
}

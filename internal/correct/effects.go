package correct

import (
	"errors"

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
		if s.Cut, err = p.handEffectOver(o, closed); err != nil {
			return s, err
		}
	}
	o.Stage, o.Writer, o.Duties = store.Shown, p.Version, append(o.Duties, store.Duty{Version: p.Version, Mode: store.Restate, Until: s.Cut})
	_, err = p.discharge(o)
	return s, err
}

// handEffectOver leaves an outlet the duties of the versions that own its rows up to the cut.
func (p *promotion) handEffectOver(o *store.Outlet, closed *store.Cut) (*store.Cut, error) {
	refuse := func(why error) error {
		return diag.New(diag.Refused, "effect %s cannot be handed over: %w", o.Sink, why).
			WithHint("some of its rows could be lost, or sent under a second key").
			WithWay("start it anew, with its history held back", "give the effect another name, and reprocess")
	}
	shapes, err := p.Shapes([]int{o.Writer, p.Version}, o.Sink)
	if err != nil {
		return nil, err
	}
	if !sameKey(shapes[0], shapes[1]) || !sameNames(shapes[0].DeclaredKey(), shapes[1].DeclaredKey()) {
		return nil, refuse(errors.New("its key changes"))
	}
	if err := p.suspend(o); err != nil {
		return nil, err
	}
	last := &o.Duties[len(o.Duties)-1]
	if last.Mode == store.Restate {
		*last = store.Duty{Version: last.Version, After: last.Until}
	}
	cut, err := p.handover(o, p.next)
	if none, ok := errors.AsType[*noCut](err); ok {
		return nil, refuse(none.error)
	} else if err != nil {
		return nil, err
	}
	if !Active(o) {
		// Nothing was sent while the live version lacked the effect, so all that is history.
		o.Duties = nil
		return store.Later(cut, closed), nil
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

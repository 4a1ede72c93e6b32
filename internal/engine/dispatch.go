package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/reprise/reprise/internal/effect"
	"github.com/reprise/reprise/internal/store"
)

// openLedger opens the ledger when it is first needed.
func (o *owner) openLedger() (_ *effect.Ledger, err error) {
	o.opening.Lock()
	defer o.opening.Unlock()
	if o.ledger == nil {
		o.ledger, err = effect.Open(o.config.Files, o.store.EffectsPath(), o.config.Now)
	}
	return o.ledger, err
}

// openedLedger returns nil if nothing has needed the ledger yet.
func (o *owner) openedLedger() *effect.Ledger {
	o.opening.Lock()
	defer o.opening.Unlock()
	return o.ledger
}

// startDispatchers starts one for each effect that lacks it. Only a run delivers,
// and a release. An effect that the live version lacks may still have rows due.
func (s *shift) startDispatchers(catalog *store.Catalog) error {
	var releasing map[string]bool
	s.locked(func() { releasing = s.releasing })
	for _, o := range catalog.Outlets {
		if !o.Effect || s.dispatchers[o.Sink] || !s.online && !releasing[o.Sink] {
			continue
		}
		ledger, err := s.openLedger()
		if err != nil {
			return err
		}
		if o.Stage == store.Dormant && ledger.Counts()[o.Sink].Due == 0 {
			continue
		}
		p, err := s.program(o.Writer)
		if err != nil {
			return err
		}
		if err := p.lacking[o.Sink]; err != nil {
			s.dispatchers[o.Sink] = true
			s.health.of(p, "effect "+o.Sink)(err)
			continue
		}
		spec, c := p.sink(o.Sink).Delivery, s.courierOf(o)
		dispatching, drain := spec.Dispatching, make(chan struct{})
		dispatching.Receiver, dispatching.Health, s.dispatchers[o.Sink] = spec.NewReceiver(), s.health.of(p, "effect "+o.Sink), true
		if s.config.mirror != nil {
			dispatching.Receiver = confirmedReceiver{dispatching.Receiver, s.config.mirror}
		}
		go func() {
			if <-s.finished; c != nil {
				<-c.done
			}
			close(drain)
		}()
		s.start(func() error {
			return errors.Join(ledger.Dispatch(s.ctx, o.Sink, dispatching, drain), dispatching.Receiver.Close())
		}, func(err error) error { return err })
	}
	return nil
}

// recordEffects returns the ledger once it has been told all that is durable, or nil if there is no effect.
func (o *owner) recordEffects(ctx context.Context) (*effect.Ledger, error) {
	if !hasEffects(o.Catalog()) {
		return nil, nil
	}
	o.locked(func() { o.recording = true })
	o.nudge()
	for {
		progress, err := poll(ctx, func() (Progress, error) {
			s, recorded := o.currentShift(), true
			for _, outlet := range o.Catalog().Outlets {
				if outlet.Effect && outlet.Stage != store.Dormant {
					recorded = recorded && s != nil && s.courierOf(outlet) != nil && s.courierOf(outlet).Settled()
				}
			}
			// A run that is still recovering records nothing, and must not keep commands waiting.
			return Progress{CaughtUp: recorded || o.online && s != nil && s.first && s.runner(o.Catalog().Live) == nil}, nil
		})
		if err != nil {
			return nil, err
		} else if progress.CaughtUp {
			return o.openLedger()
		}
	}
}

func hasEffects(c *store.Catalog) bool {
	return slices.ContainsFunc(c.Outlets, func(o *store.Outlet) bool { return o.Effect })
}

// pruneLedger has the ledger forget the settled effects whose rows have been pruned.
func (o *owner) pruneLedger() error {
	ledger := o.openedLedger()
	for _, outlet := range o.Catalog().Outlets {
		if !outlet.Effect || ledger == nil {
			continue
		}
		feed, _, err := o.Feed(outlet)
		if err == nil && feed.Lost > 0 {
			err = ledger.Prune(context.Background(), outlet.Sink, feed.Lost)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// holdUndelivered carries out the holds that a promotion has put in the catalog. It comes
// before anything is recorded or delivered, so a crash cannot part the two.
func (o *owner) holdUndelivered() error {
	for _, outlet := range o.Catalog().Outlets {
		if !outlet.Hold {
			continue
		}
		ledger, err := o.openLedger()
		if err != nil {
			return err
		}
		if _, err := ledger.HoldDue(context.Background(), outlet.Sink, effect.ReasonPromotion); err != nil {
			return err
		}
		err = o.Update(func(c *store.Catalog) error {
			c.Numbered(outlet.Sink, outlet.Number).Hold = false
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/effect"
	"github.com/reprise/reprise/internal/endpoint"
	"github.com/reprise/reprise/internal/publish"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/work"
)

// A courier is a [correct.Courier] in a shift.
type courier struct {
	*correct.Courier
	// blocks says that its sink may never answer, records that it is the ledger, and started that it has been set going.
	blocks, records, started bool
	done                     chan struct{} // closed once it has ended
}

// target returns an outlet's sink as a program configures it. Only an effect needs the ledger.
func (f *folder) target(p *Program, o *store.Outlet, ledger *effect.Ledger) (*publish.Target, error) {
	home, index, err := f.home(o)
	if err == nil && !o.Effect {
		err = p.lacking[o.Sink]
	}
	if err != nil {
		return nil, err
	}
	with := f.config.sinkSurroundings(home, index)
	with.Beside, with.Ledger, with.Schemas = o.Beside, ledger, f.schemas
	return p.sink(o.Sink).Target(with), nil
}

func (c Config) sinkSurroundings(home *store.Version, index int) endpoint.SinkSurroundings {
	return endpoint.SinkSurroundings{Workers: c.Workers, Files: c.Files, Stdout: c.Stdout, Version: home, Index: index}
}

// publisher returns one for an outlet, given what returns any version's program.
func (f *folder) publisher(halt context.Context, o *store.Outlet, program func(int) (*Program, error), ledger *effect.Ledger) (*publish.Publisher, error) {
	home, index, err := f.home(o)
	as := f.store.Writer(o.Sink)
	return &publish.Publisher{
		Name: o.Sink, Owner: as.Owner, Adopted: as.Cursor, Library: f.Library, Home: home, Index: index, Writer: o.Writer,
		Throttle: work.NewThrottle(), Halt: halt,
		Connect: func(writer int) (*publish.Target, error) {
			p, err := program(writer)
			if err != nil {
				return nil, err
			}
			return f.target(p, o, ledger)
		},
	}, err
}

func (s *shift) newPublisher(o *store.Outlet) (*publish.Publisher, error) {
	p, err := s.program(o.Writer)
	if err != nil {
		return nil, err
	}
	var ledger *effect.Ledger
	if o.Effect {
		if ledger, err = s.openLedger(); err != nil {
			return nil, err
		}
	}
	publisher, err := s.publisher(s.ctx, o, s.program, ledger)
	publisher.AcceptGap, publisher.Command, publisher.Health = s.options.AcceptGap, p.runCommand(s.options), s.health.of(p, "sink "+o.Sink)
	publisher.Confirm = s.config.confirmer()
	return publisher, err
}

func (s *shift) courier(o *store.Outlet) (*courier, error) {
	key := outletKey{o.Sink, o.Number}
	if c := s.couriers[key]; c != nil {
		return c, nil
	}
	publisher, err := s.newPublisher(o)
	if err != nil {
		return nil, err
	}
	p, err := s.program(o.Writer)
	if err != nil {
		return nil, err
	}
	c := &courier{
		Courier: &correct.Courier{Book: s.Book, Sink: o.Sink, Number: o.Number, Publisher: publisher, Predecessor: s.newPublisher},
		blocks:  (p.sink(o.Sink).Path == nil || p.sink(o.Sink).InS3()) && !o.Effect, records: o.Effect, done: make(chan struct{}),
	}
	s.locked(func() { s.couriers[key] = c })
	return c, nil
}

// openLocalSinks makes their refusals come before any new step. A server may be
// down, which must stall only its own courier.
//
// A folder may hold rows past its cursor. Whether those are ours must be settled
// before new steps can make others to write over them.
func (s *shift) openLocalSinks(catalog *store.Catalog) error {
	for _, o := range catalog.Outlets {
		if o.Stage != store.Shown || o.Rate > 0 {
			continue
		}
		c, err := s.courier(o)
		if err != nil {
			return err
		}
		if c.blocks {
			continue
		}
		feed, _, err := s.Feed(o)
		if err == nil && o.Effect {
			err = c.Publisher.Publish(s.stopping, feed)
		} else if err == nil {
			err = c.Publisher.Publish(context.WithoutCancel(s.ctx), feed)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *shift) closeCouriers() (err error) {
	for _, c := range s.couriers {
		err = errors.Join(err, c.Publisher.Close())
	}
	return err
}

// startCouriers starts one for each outlet that lacks it. They finish what is
// durable even after a stop or a failure, but for corrected history.
func (s *shift) startCouriers(catalog *store.Catalog) error {
	var publishing, recording bool
	s.locked(func() { publishing, recording = s.publishing, s.recording })
	for _, o := range catalog.Outlets {
		if !publishing && (!recording || !o.Effect) || o.Stage == store.Dormant || correct.Waits(catalog, o) {
			continue
		}
		c, err := s.courier(o)
		if err != nil {
			return err
		}
		if !c.started {
			c.started = true
			s.start(func() error { return s.carry(c) }, func(err error) error { return err })
		}
	}
	return nil
}

func (s *shift) carry(c *courier) error {
	defer close(c.done)
	ctx, giveUp := context.WithCancel(context.WithoutCancel(s.ctx))
	defer giveUp()
	if c.blocks {
		defer context.AfterFunc(s.ctx, func() { time.AfterFunc(stopGrace, giveUp) })()
	} else if c.records {
		// A promotion needs the ledger whole, so a pause does not cut this short.
		defer context.AfterFunc(s.stopping, func() { time.AfterFunc(stopGrace, giveUp) })()
	}
	err := work.Guard(func() error { return c.Run(ctx, s.finished) })()
	if ctx.Err() != nil || s.ctx.Err() != nil && errors.Is(err, s.ctx.Err()) {
		err = nil
	}
	return cmp.Or(err, c.Publisher.Close())
}

// courierOf returns nil if an outlet has none in this shift.
func (s *shift) courierOf(o *store.Outlet) (c *courier) {
	s.locked(func() { c = s.couriers[outletKey{o.Sink, o.Number}] })
	return c
}

func (s *shift) safe(o *store.Outlet) int64 {
	if c := s.courierOf(o); c != nil {
		return c.Publisher.Safe.Load()
	}
	return 0
}

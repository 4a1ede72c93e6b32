package effect

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/reprise/reprise/connector"
)

// grace is how long requests in flight get to finish.
const grace = 2 * time.Second

// Dispatching says how an effect is delivered.
type Dispatching struct {
	Receiver connector.Receiver
	// Rate is the most requests a second, retries included, or 0 for any number.
	Rate int64
	// Concurrency is the most requests in flight. It is at least 1.
	Concurrency int
	// MaxAge, if not 0, holds what is undelivered so long after it was computed.
	MaxAge time.Duration
	// Health, if not nil, is told while deliveries are failing.
	Health connector.Health
}

// Dispatch delivers what is due, at least once and in order within each key. It
// returns nil when ctx ends, or once drain is closed and either nothing is due or
// the effect is paused. It does not close the receiver.
func (l *Ledger) Dispatch(ctx context.Context, effect string, options Dispatching, drain <-chan struct{}) error {
	if ctx.Err() != nil {
		return nil
	}
	return l.use(context.WithoutCancel(ctx), effect, func(b *book) error {
		if b.dispatching.Swap(true) {
			return fmt.Errorf("effect %s is already being dispatched", effect)
		}
		defer b.dispatching.Store(false)
		options.Concurrency = max(options.Concurrency, 1)
		if options.Health == nil {
			options.Health = func(error) {}
		}
		d := &dispatcher{
			Dispatching: options, ledger: l, book: b,
			lanes:    lanes{db: l.db, book: b, byKey: map[uint64]*lane{}, unread: b.header.Load().drained + 1},
			schedule: schedule{retryShare: (options.Concurrency + 1) / 2},
			attempts: make(chan attempt, options.Concurrency), answers: make(chan attempt, options.Concurrency),
			outcomes: make(chan outcome, 256), recorded: make(chan struct{}),
		}
		if d.Rate > 0 {
			// Timers are late by up to a few milliseconds, which a high rate must make up for.
			d.limiter = rate.NewLimiter(rate.Limit(d.Rate), int(1+d.Rate/200))
		}
		return d.run(ctx, drain)
	})
}

type dispatcher struct {
	Dispatching
	ledger   *Ledger
	book     *book
	lanes    lanes
	schedule schedule
	limiter  *rate.Limiter

	attempts, answers chan attempt
	inFlight          int
	outcomes          chan outcome
	recorded          chan struct{} // closed when recording has ended
}

// An attempt is one request, and then its answer.
type attempt struct {
	outcome
	lane *lane
	made bool // it was not stopped by a pause or by the end of dispatching
	err  error
}

func (d *dispatcher) run(ctx context.Context, drain <-chan struct{}) error {
	if err := d.lanes.clear(); err != nil {
		return err
	}
	requests, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	var workers sync.WaitGroup
	for range d.Concurrency {
		workers.Go(func() { d.work(requests) })
	}
	var recordErr error
	workers.Go(func() {
		defer close(d.recorded)
		recordErr = d.ledger.record(d.book, d.outcomes, d.MaxAge)
	})
	err := errors.Join(d.loop(ctx, drain), d.lanes.rest())
	close(d.attempts)
	defer time.AfterFunc(grace, abandon).Stop()
	for d.inFlight > 0 {
		err = errors.Join(err, d.settle(<-d.answers))
	}
	close(d.outcomes)
	workers.Wait()
	if d.schedule.failing > 0 && d.book.header.Load().counts.Due == 0 {
		d.Health(nil)
	}
	return errors.Join(err, recordErr)
}

func (d *dispatcher) loop(ctx context.Context, drain <-chan struct{}) (err error) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for draining := false; err == nil && ctx.Err() == nil; {
		counts := &d.book.header.Load().counts
		if draining && (counts.Paused || counts.Due == 0) {
			break
		}
		var wake <-chan time.Time
		if !counts.Paused {
			wait, ok, err := d.start()
			if err != nil {
				return err
			}
			if ok {
				timer.Reset(wait)
				wake = timer.C
			}
		}
		select {
		case a := <-d.answers:
			for err = d.settle(a); err == nil && len(d.answers) > 0; {
				err = d.settle(<-d.answers)
			}
		case <-wake:
		case <-d.book.changed:
		case <-drain:
			draining, drain = true, nil
		case <-ctx.Done():
		case <-d.recorded:
			return nil
		case <-d.ledger.closing:
			return errClosed
		}
	}
	return err
}

// start begins the requests that may begin, and returns how long it is until there
// is more to do, or false if that takes an answer or a new delivery.
func (d *dispatcher) start() (wait time.Duration, ok bool, err error) {
	if d.schedule.hungry() && d.lanes.behind() {
		if d.schedule.fresh, err = d.lanes.read(d.schedule.fresh); err != nil {
			return 0, false, err
		}
	}
	now := time.Now()
	for turns := 0; d.inFlight < d.Concurrency && err == nil; turns++ {
		if wait, ok = d.schedule.wait(now); ok && d.limiter != nil {
			wait = max(wait, time.Duration((1-d.limiter.TokensAt(now))/float64(d.Rate)*float64(time.Second)))
		}
		if !ok || wait > 0 || turns == chunkEntries {
			break
		}
		ok, err = false, d.begin(d.schedule.take(now), now)
	}
	if d.schedule.hungry() && d.lanes.behind() {
		wait, ok = 0, true
	} else if d.inFlight == 0 {
		err = errors.Join(err, d.lanes.rest())
	}
	return wait, ok, errors.Join(err, d.ledger.failure())
}

// begin hands a lane's first delivery to a worker, unless it is withdrawn or too old.
func (d *dispatcher) begin(l *lane, now time.Time) error {
	o, err := d.lanes.first(l)
	if err != nil {
		return err
	}
	if o.delivery == nil {
		return d.finish(l, o)
	}
	if d.MaxAge > 0 && o.tooOld(d.ledger.now().UnixMicro(), d.MaxAge) {
		o.shelf, o.reason = held, reasonTooOld
		return d.finish(l, o)
	}
	if d.limiter != nil {
		d.limiter.ReserveN(now, 1)
	}
	d.schedule.started(now)
	d.inFlight++
	d.attempts <- attempt{outcome: o, lane: l}
	return nil
}

func (d *dispatcher) work(ctx context.Context) {
	for a := range d.attempts {
		// Counting comes first, so that a pause either stops this request or sees it.
		d.book.requests.Add(1)
		if !d.book.header.Load().counts.Paused {
			a.err = d.Receiver.Deliver(ctx, a.message(d.book.name))
			a.made = a.err == nil || ctx.Err() == nil
		}
		d.book.requests.Add(-1)
		d.answers <- a
	}
}

func (d *delivery) message(effect string) connector.Delivery {
	id := d.id
	if d.followUp > 0 {
		id = id.followUp(d.followUp)
	}
	m := connector.Delivery{ID: id.String(), Effect: effect, Action: d.action.String(), Mode: d.mode.String(), Time: time.UnixMicro(d.due).UTC()}
	if d.action != retract {
		m.Data = d.data
	}
	if d.action != send {
		m.Previous = rawRow(d.base)
	}
	return m
}

func (d *dispatcher) settle(a attempt) error {
	d.inFlight--
	if !a.made {
		d.schedule.putBack(a.lane)
		return nil
	}
	if _, permanent := errors.AsType[*connector.Unacceptable](a.err); permanent {
		a.shelf, a.reason = parked, a.err.Error()
	} else if a.err != nil {
		var asked time.Duration
		if busy, ok := errors.AsType[*connector.Busy](a.err); ok {
			asked = busy.For
		}
		d.schedule.failed(a.lane, time.Now(), asked)
		d.Health(a.err)
		return nil
	}
	d.schedule.answered()
	return d.finish(a.lane, a.outcome)
}

// finish moves a lane past its first delivery, and has any outcome recorded.
func (d *dispatcher) finish(l *lane, o outcome) error {
	if o.delivery != nil {
		select {
		case d.outcomes <- o:
		case <-d.recorded:
		}
	}
	failing := d.schedule.failing
	if d.schedule.finished(l); failing > 0 && d.schedule.failing == 0 {
		d.Health(nil)
	}
	more, err := d.lanes.pop(l)
	if more {
		d.schedule.putBack(l)
	}
	return err
}

package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/work"
)

// stopGrace is how long a publisher that can be blocked, or that feeds the ledger, may go on after a stop.
// What it has not sent by then is sent by the next run.
const stopGrace = 3 * time.Second

// A shift is all that runs while one version is the leader: the live version,
// those that follow it, and a courier for each outlet.
type shift struct {
	*owner
	ctx  context.Context
	halt context.CancelFunc
	// stopping ends only when the process is told to stop, where ctx also ends for a pause or a failure.
	stopping context.Context
	first    bool // of this process
	// pause is set if one ended the shift, and again if the leader has changed.
	pause *pause
	again bool

	final       atomic.Bool   // the leader will not move again
	finished    chan struct{} // closed when no version will
	ended       chan func() error
	active      int // runners and couriers that have not ended
	pruning     chan struct{}
	dispatchers map[string]bool // the effects that have had one started

	// These are written by the shift's own goroutine, under the owner's mutex.
	live     *runner
	runners  map[int]*runner
	couriers map[outletKey]*courier
}

type outletKey struct {
	sink   string
	number int
}

func newShift(ctx context.Context, o *owner, first bool) *shift {
	s := &shift{
		owner: o, first: first, stopping: ctx, finished: make(chan struct{}), ended: make(chan func() error), pruning: make(chan struct{}, 1),
		runners: map[int]*runner{}, couriers: map[outletKey]*courier{}, dispatchers: map[string]bool{},
	}
	s.ctx, s.halt = context.WithCancel(ctx)
	s.final.Store(!o.online || o.Catalog().Trailing != 0)
	return s
}

// run returns when everything has ended: by itself, after a failure, or for a pause.
func (s *shift) run() (err error) {
	var chores sync.WaitGroup
	defer chores.Wait()
	defer s.halt()
	chores.Go(s.awaitPause)
	if err := s.startLive(); err != nil {
		if s.ctx.Err() != nil && errors.Is(err, s.ctx.Err()) {
			return nil
		}
		return err
	}
	chores.Go(s.keepPruning)
	ticker := time.NewTicker(lease / 4)
	defer ticker.Stop()
	for seen, halted := (*store.Catalog)(nil), s.ctx.Done(); ; {
		changed := s.Changed()
		err = cmp.Or(err, s.Doubt())
		if catalog := s.Catalog(); catalog != seen {
			if seen = catalog; err == nil {
				err = s.reconcile(catalog)
			}
		}
		if err != nil {
			s.halt()
		}
		if s.idle() && (s.online || s.ctx.Err() != nil) && !work.Closed(s.finished) {
			close(s.finished)
		}
		if s.active == 0 && work.Closed(s.finished) {
			return err
		}
		select {
		case settle := <-s.ended:
			s.active--
			err, seen = cmp.Or(err, settle()), nil
		case <-halted:
			halted = nil
		case <-changed:
		case <-s.nudges:
			seen = nil
		case <-ticker.C:
			seen = nil
		}
	}
}

func (s *shift) awaitPause() {
	select {
	case s.pause = <-s.pauses:
		s.halt()
	case <-s.ctx.Done():
	}
}

func (s *shift) keepPruning() {
	for {
		select {
		case <-s.pruning:
			s.prune(s)
		case <-s.ctx.Done():
			return
		}
	}
}

// idle reports whether no version is running.
func (s *shift) idle() bool {
	for _, r := range s.runners {
		if !work.Closed(r.done) {
			return false
		}
	}
	return true
}

// start runs work, and then settles its error on the shift's own goroutine.
func (s *shift) start(task func() error, settle func(error) error) {
	s.active++
	go func() {
		err := work.Guard(task)()
		s.ended <- func() error { return settle(err) }
	}()
}

// startLive recovers the live version, if it is to run, and starts it.
func (s *shift) startLive() error {
	catalog := s.Catalog()
	var publishing bool
	s.locked(func() { publishing = s.publishing })
	trailing := catalog.Trailing != 0
	if !s.online && (!trailing || !publishing) {
		return nil
	}
	r := s.newRunner(s.ctx, catalog.Live, trailing, s.final.Load)
	r.checkpointed = func() {
		select {
		case s.pruning <- struct{}{}:
		default:
		}
	}
	err := r.prepare()
	if err == nil && s.first {
		err = s.openLocalSinks(catalog)
	}
	if err != nil {
		return errors.Join(err, r.close(), s.closeCouriers())
	}
	s.locked(func() { s.live, s.runners[r.version], s.recovered = r, r, true })
	s.start(r.execute, func(err error) error {
		close(r.done)
		if s.final.Store(true); err != nil || !trailing || s.ctx.Err() != nil {
			return err
		}
		s.again = true
		s.halt()
		return s.Update(func(c *store.Catalog) error {
			c.Trailing, c.Entry(c.Live).Rate = 0, 0
			return s.markReported(c.Live)
		})
	})
	return nil
}

// reconcile starts and stops followers, and starts couriers, as the catalog and the commands that wait need.
func (s *shift) reconcile(catalog *store.Catalog) error {
	if work.Closed(s.finished) {
		return nil
	}
	needed := s.wanted()
	if s.online {
		for version := range correct.Owed(catalog) {
			needed[version] = true
		}
	}
	for _, entry := range catalog.Versions {
		version, r := entry.Number, s.runners[entry.Number]
		var failed bool
		s.locked(func() { failed = s.failures[version] != nil })
		switch follows := entry.Role != store.Dropped && (needed[version] || s.online && entry.Role == store.Candidate); {
		case version == catalog.Live || version == catalog.Trailing:
		case entry.Role == store.Dropped && r != nil && work.Closed(r.done):
			s.locked(func() { delete(s.runners, version) })
		case !follows && r != nil:
			r.stop()
		case follows && !failed && s.ctx.Err() == nil && (r == nil || work.Closed(r.done) && !r.complete):
			s.startFollower(version)
		}
	}
	if err := s.startCouriers(catalog); err != nil || s.ctx.Err() != nil {
		return err
	}
	return s.startDispatchers(catalog)
}

func (s *shift) startFollower(version int) {
	r := s.newRunner(s.ctx, version, true, s.final.Load)
	s.locked(func() { s.runners[version] = r })
	s.start(r.follow, func(err error) error {
		defer close(r.done)
		if r.complete = err == nil && r.ctx.Err() == nil; err == nil {
			return nil
		}
		err = s.redact(err)
		s.locked(func() { s.failures[version] = err })
		catalog := s.Catalog()
		for _, o := range catalog.Outlets {
			if o.Stage == store.Shown && len(o.Duties) > 0 && o.Duties[0].Version == version {
				return fmt.Errorf("%s has results to finish for sink %s: %w", correct.VersionName(version), o.Sink, err)
			}
		}
		if s.online {
			s.config.Notify(fmt.Sprintf("%s has stopped, and %s goes on: %s", correct.VersionName(version), correct.VersionName(catalog.Live), err))
		}
		return s.noteFailure(version, err.Error())
	})
}

// pins returns the lookups that the live version's next step uses, or nil if it is not running freely.
func (s *shift) pins() (digests []string) {
	s.locked(func() {
		if s.live != nil && !s.live.follows {
			digests = append([]string{}, s.live.pins.current()...)
		}
	})
	return digests
}

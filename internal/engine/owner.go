package engine

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reprise/reprise/connector/kafka"
	"github.com/reprise/reprise/internal/control"
	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/effect"
	"github.com/reprise/reprise/internal/mirror"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/work"
)

// An owner is the process that holds a state folder's lock. It runs the pipeline,
// or only does what a command needs, and either way it answers other commands.
type owner struct {
	*folder
	// online says that the live version runs, as options say.
	online  bool
	options RunOptions
	// giveWay ends an owner that is not online.
	giveWay    func()
	archive    *kafka.Archive
	health     *health
	recordings *store.Recordings

	announced sync.Once

	opening sync.Mutex
	ledger  *effect.Ledger

	// admin orders the making, promoting, dropping and pruning of versions.
	admin  queue
	pauses chan *pause
	nudges chan struct{}

	mutex    sync.Mutex
	programs map[int]*Program
	lent     map[string]string // variables that commands have, and this process may lack
	// environment looks a variable up in this process alone.
	environment func(string) (string, bool)
	leases      map[int]time.Time // until when someone is waiting for a version
	failures    map[int]error
	shift       *shift
	// publishing says that sinks are fed, and begun that the live version has been started.
	publishing, begun bool
	// recovered stays set through a promotion. ending is closed once the owner has been asked to end.
	recovered bool
	ending    <-chan struct{}
	// With nothing running, recording says that the ledger is fed, and releasing which effects are delivered.
	recording bool
	releasing map[string]bool
	newRows   int64
}

// A pause is work that is done while nothing runs.
type pause struct {
	work func() error
	done chan error
}

// lease is how long a version goes on after the last sign that someone waits for it.
const lease = 5 * time.Second

// own takes a state folder, whose lock it closes in the end. Read reads it. An outage of the remote copy is waited out until ctx ends.
func own(ctx context.Context, config Config, lock io.Closer, read func(*owner, *store.Store, Config) (*folder, error)) (_ *owner, err error) {
	defer func() {
		if err != nil {
			config.closeCopy()
			err = errors.Join(err, lock.Close())
		}
	}()
	h := newHealth(config)
	if config.member != nil {
		h = config.member.health
	}
	if err := h.clear(); err != nil {
		return nil, err
	}
	var s *store.Store
	if config, s, err = config.take(ctx, lock, h); err != nil {
		return nil, err
	}
	o := &owner{
		archive: kafka.OpenArchive(config.Files, s.ArchivePath(), false), health: h, recordings: s.Recordings(),
		pauses: make(chan *pause), nudges: make(chan struct{}, 1),
		programs: map[int]*Program{}, lent: map[string]string{}, leases: map[int]time.Time{}, failures: map[int]error{},
	}
	o.environment = config.LookupEnv
	config.LookupEnv = func(name string) (string, bool) {
		if value, set := o.environment(name); set {
			return value, true
		}
		o.mutex.Lock()
		defer o.mutex.Unlock()
		value, set := o.lent[name]
		return value, set
	}
	if o.folder, err = read(o, s, config); err != nil {
		return nil, err
	}
	return o, o.secure()
}

// secure makes durable what a killed process left in the page cache, before anything is built on it.
func (o *owner) secure() error {
	for _, entry := range o.Catalog().Versions {
		// A lone version is secured when it starts.
		if entry.Role == store.Dropped || o.online && len(o.Catalog().Versions) == 1 && o.options.OnChange == "" {
			continue
		}
		history, err := o.History(entry.Number)
		if err != nil {
			return err
		}
		if history.Latest.Number == 0 || history.Checkpoint != nil && history.Checkpoint.Step.Number == history.Latest.Number {
			continue
		}
		writer, err := o.store.Version(entry.Number).NewWriter(history.Latest, false)
		if err != nil {
			return err
		}
		if err := writer.Close(); err != nil {
			return err
		}
	}
	return nil
}

func (o *owner) close() (err error) {
	if o.ledger != nil {
		err = o.ledger.Close()
	}
	err = errors.Join(err, o.archive.Close(), o.recordings.Close())
	o.config.closeCopy()
	return errors.Join(err, o.store.Close())
}

// listen answers the commands that come to the folder's socket, until stop is called.
func (c Config) listen(handle control.Handler) (stop func()) {
	if c.Socket == "" {
		return func() {}
	}
	stop, err := control.Serve(c.Socket, handle)
	if err != nil {
		c.Notify("other commands cannot reach this process, and will wait for it to end: " + err.Error())
		return func() {}
	}
	return stop
}

// serve runs shift after shift, and answers commands, until the run is done or ctx ends.
func (o *owner) serve(ctx context.Context) (err error) {
	ctx, stop := o.config.whileOwner(ctx)
	defer stop()
	defer func() {
		if cause := context.Cause(ctx); errors.Is(cause, mirror.ErrFenced) {
			err = cause
		}
	}()
	o.locked(func() { o.ending = ctx.Done() })
	if m := o.config.member; m != nil {
		defer m.takeCommands(o.handle)()
	} else {
		defer o.config.listen(o.handle)()
	}
	for first := true; ; first = false {
		if err := o.Doubt(); err != nil {
			return err
		}
		if err := o.holdUndelivered(); err != nil {
			return err
		}
		s := newShift(ctx, o, first)
		o.locked(func() { o.shift = s })
		err := s.run()
		o.locked(func() { o.shift = nil })
		if s.pause != nil && cmp.Or(err, ctx.Err()) != nil {
			s.pause.done <- control.ErrHungUp
		} else if s.pause != nil {
			s.pause.done <- work.Guard(s.pause.work)()
		}
		if err != nil || ctx.Err() != nil || s.pause == nil && !s.again {
			if err == nil && o.online {
				o.prune(s)
			}
			return err
		}
	}
}

func (o *owner) locked(work func()) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	work()
}

// paused stops every version and publisher, does the work, and starts those that are then needed.
func (o *owner) paused(ctx context.Context, work func() error) error {
	p := &pause{work, make(chan error, 1)}
	select {
	case o.pauses <- p:
		return <-p.done
	case <-ctx.Done():
		return ctx.Err()
	}
}

// nudge has the shift look again at what should be running.
func (o *owner) nudge() {
	select {
	case o.nudges <- struct{}{}:
	default:
	}
}

// wanted returns the versions that someone is waiting for.
func (o *owner) wanted() map[int]bool {
	wanted := map[int]bool{}
	o.locked(func() {
		maps.DeleteFunc(o.leases, func(_ int, until time.Time) bool { return time.Now().After(until) })
		for version := range o.leases {
			wanted[version] = true
		}
	})
	return wanted
}

// program returns what a version runs.
func (o *owner) program(version int) (p *Program, err error) {
	var donors []*Program
	o.locked(func() { p, donors = o.programs[version], slices.Collect(maps.Values(o.programs)) })
	if p != nil {
		return p, nil
	}
	if p, err = o.compileVersion(version, donors); err == nil {
		o.locked(func() { o.programs[version] = p })
	}
	return p, err
}

// redact hides the secrets of every version that has been compiled.
func (o *owner) redact(err error) error {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	for _, p := range o.programs {
		err = p.redact(err)
	}
	return err
}

// A queue is a mutex whose holder can tell that others are waiting.
type queue struct {
	sync.Mutex
	waiting atomic.Int32
}

// Lock counts the caller as waiting until it has the lock.
func (q *queue) Lock() {
	q.waiting.Add(1)
	defer q.waiting.Add(-1)
	q.Mutex.Lock()
}

// prune removes what is past the horizon. A failure costs only disk space, and the next try may succeed.
func (o *owner) prune(s *shift) {
	if !o.admin.TryLock() {
		return
	}
	defer o.admin.Unlock()
	live, err := o.program(o.Catalog().Live)
	retention := correct.Retention{Safe: s.safe, Wanted: o.wanted(), Pins: s.pins(), Runs: o.runs}
	retention.Hurried = func() bool { return s.stopping.Err() != nil || o.admin.waiting.Load() > 0 }
	if err != nil || retention.Pins == nil {
		return
	}
	for _, source := range live.sources {
		retention.Horizons = append(retention.Horizons, source.Horizon)
	}
	needed, err := o.Prune(retention)
	for _, version := range o.ForgetSpent() {
		o.locked(func() {
			delete(o.programs, version)
			delete(o.failures, version)
		})
	}
	if needed != nil {
		err = o.archive.Prune(needed)
	}
	if err := errors.Join(err, o.pruneLedger(), o.pruneAnswers(), o.store.PruneScratch(time.Now())); err != nil {
		o.config.Notify("what is past the horizon cannot be removed yet: " + err.Error())
	}
}

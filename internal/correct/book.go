// Package correct replaces one version's results with another's: it plans replays
// and cuts, promotes, carries promotions out, and prunes what is past the horizon.
package correct

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/publish"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/view"
)

// A Book is a state folder's catalog, and where each version stands. It is safe for concurrent use.
type Book struct {
	*view.Library
	Settings

	writing   sync.Mutex // orders changes to the catalog
	mutex     sync.Mutex
	catalog   *store.Catalog // replaced, never changed
	standings map[int]*standing
	doubt     error
	changed   chan struct{} // closed and replaced whenever the three above change
}

// Settings is what a book works with.
type Settings struct {
	Files   disk.FS
	Workers int
	Now     func() time.Time
	// Command returns a command line, for a message.
	Command func(words ...string) string
}

// A standing is how far a version has durably come.
type standing struct {
	step, checkpoint *store.Step     // with every partition; the latter is the start if there is none
	timeline         *store.Timeline // nil until it is needed
	saved            int64           // the timeline's step on disk
	kept             []*store.Step   // those of its checkpoints, as they were last listed
}

// NewBook returns the book of a folder. With no catalog, it has only the first version.
func NewBook(library *view.Library, catalog *store.Catalog, settings Settings) (*Book, error) {
	if catalog == nil {
		first, err := library.Edition(1)
		if err != nil {
			return nil, err
		}
		catalog = &store.Catalog{Live: 1, Versions: []*store.Entry{{Number: 1, Role: store.Live, Created: library.Store.Created}}}
		for _, sink := range first.Plan.Sinks {
			o := &store.Outlet{Sink: sink.Name, Effect: sink.Effect, Number: 1, Stage: store.Shown, Writer: 1}
			extend(o, store.Leg{Span: store.Span{Version: 1, To: store.Open}, Writer: 1})
			catalog.Outlets = append(catalog.Outlets, o)
		}
	}
	b := &Book{Library: library, Settings: settings, catalog: catalog, standings: map[int]*standing{}, changed: make(chan struct{})}
	library.Pruned = func(version int, sink string) (none store.Pruned) {
		if entry := b.Catalog().Entry(version); entry != nil {
			return entry.Pruned[sink]
		}
		return none
	}
	library.Compacted = func(version int, sink string) (none store.Compacted) {
		if entry := b.Catalog().Entry(version); entry != nil {
			return entry.Compacted[sink]
		}
		return none
	}
	return b, nil
}

// Catalog returns the catalog as it is now, which must not be changed.
func (b *Book) Catalog() *store.Catalog {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.catalog
}

// Changed returns a channel that closes at the next step or change of the catalog.
func (b *Book) Changed() <-chan struct{} {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.changed
}

func (b *Book) announce(change func()) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	change()
	close(b.changed)
	b.changed = make(chan struct{})
}

// Doubt returns the failure, if there was one, after which the catalog on disk may not be the one
// in memory. The next process could go by either, so nothing more may be decided or published.
func (b *Book) Doubt() error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.doubt
}

// Update durably changes the catalog, or not at all, or leaves a [Book.Doubt].
func (b *Book) Update(change func(*store.Catalog) error) error {
	b.writing.Lock()
	defer b.writing.Unlock()
	catalog, err := b.Catalog().Clone()
	if err = cmp.Or(b.Doubt(), err); err == nil {
		err = change(catalog)
	}
	if err == nil {
		err = b.Store.SetCatalog(catalog)
	}
	if err == nil {
		b.announce(func() { b.catalog = catalog })
	} else if errors.As(err, new(disk.Unsettled)) {
		b.announce(func() { b.doubt = err })
	}
	return err
}

// Leader returns the version whose position all others keep to.
func Leader(c *store.Catalog) int {
	if c.Trailing != 0 {
		return c.Trailing
	}
	return c.Live
}

// History reads where a version stands from disk. Call it only while the version is not running.
func (b *Book) History(version int) (store.History, error) {
	e, err := b.Edition(version)
	if err != nil {
		return store.History{}, err
	}
	history, err := e.History(e.Origin.Start)
	if err != nil {
		return history, err
	}
	b.announce(func() {
		if s := b.standings[version]; s == nil || s.step.Number != history.Latest.Number {
			b.standings[version] = newStanding(e, history)
		}
	})
	return history, nil
}

// Propose makes a version known that is not stored yet.
func (b *Book) Propose(e *view.Edition, timeline *store.Timeline) {
	b.Set(e)
	b.announce(func() {
		b.standings[e.Number] = &standing{step: e.Origin.Start.Clone(), checkpoint: e.Origin.Start, timeline: timeline.Clone()}
	})
}

func newStanding(e *view.Edition, history store.History) *standing {
	s := &standing{step: history.Latest.Clone(), checkpoint: e.Origin.Start}
	if history.Checkpoint != nil {
		s.checkpoint = history.Checkpoint.Step
	}
	return s
}

// with lends a version's standing, under the lock.
func (b *Book) with(version int, use func(*standing) error) error {
	e, err := b.Edition(version)
	if err != nil {
		return err
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.standings[version] == nil {
		history, err := e.History(e.Origin.Start)
		if err != nil {
			return err
		}
		b.standings[version] = newStanding(e, history)
	}
	return use(b.standings[version])
}

// withTimeline is with, for a use that needs the timeline.
func (b *Book) withTimeline(version int, use func(*standing) error) error {
	return b.with(version, func(s *standing) (err error) {
		if s.timeline == nil {
			if s.timeline, s.saved, err = b.Store.Version(version).Timeline(s.step); err != nil {
				return err
			}
		}
		return use(s)
	})
}

// Standing returns a version's last durable step, with every partition.
func (b *Book) Standing(version int) (at *store.Step, err error) {
	err = b.with(version, func(s *standing) error {
		at = s.step.Clone()
		return nil
	})
	return at, err
}

// Covered returns the step of a version's newest checkpoint, or else its start. It must not be changed.
func (b *Book) Covered(version int) (at *store.Step, err error) {
	err = b.with(version, func(s *standing) error {
		at = s.checkpoint
		return nil
	})
	return at, err
}

// Committed notes a running version's next step.
func (b *Book) Committed(version int, step *store.Step) {
	b.announce(func() {
		s := b.standings[version]
		if s.step.Apply(step); s.timeline != nil {
			s.timeline.Add(step)
		}
	})
}

// Checkpointed notes a running version's newest checkpoint, and saves its
// timeline if building that from the journal would take long.
func (b *Book) Checkpointed(version int, at *store.Step) error {
	const steps = 2048
	var due bool
	err := b.with(version, func(s *standing) error {
		s.checkpoint, due = at, at.Number-s.saved >= steps
		return nil
	})
	if err != nil || !due {
		return err
	}
	return b.saveTimeline(version)
}

func (b *Book) saveTimeline(version int) error {
	b.writing.Lock()
	defer b.writing.Unlock()
	var encoded []byte
	err := b.withTimeline(version, func(s *standing) error {
		encoded, s.saved = s.timeline.Encode(), s.timeline.Step
		return nil
	})
	if err != nil {
		return err
	}
	return b.Store.Version(version).SaveTimeline(encoded)
}

// rows returns how many durable rows a version has for a sink.
func (b *Book) rows(version int, sink string) (rows int64, err error) {
	shape, err := b.Shape(version, sink)
	if err != nil {
		return 0, err
	}
	err = b.with(version, func(s *standing) error {
		rows = s.step.Outputs[shape.Index].Rows
		return nil
	})
	return rows, err
}

// Result returns a version's whole result for a sink, and the cut before which all of it is final.
func (b *Book) Result(version int, sink string) (view.View, *store.Cut, error) {
	e, err := b.Edition(version)
	if err != nil {
		return nil, nil, err
	}
	at, err := b.Standing(version)
	if err != nil {
		return nil, nil, err
	}
	shape := e.Shape(sink)
	beginning := e.Origin.Sinks[shape.Index]
	own := store.Span{Version: version, To: at.Outputs[shape.Index].Rows}
	return view.View(beginning.Kept).With(own), store.Later(shape.Closed(at), beginning.Cut), nil
}

// openLeg returns an outlet's last leg if that grows with its log, and else nil.
func openLeg(o *store.Outlet) *store.Leg {
	if last := len(o.Legs) - 1; last >= 0 && o.Legs[last].To == store.Open {
		return &o.Legs[last]
	}
	return nil
}

// extend adds rows of an output log to what an outlet is sent and holds.
func extend(o *store.Outlet, leg store.Leg) {
	o.View = view.View(o.View).With(leg.Span)
	addLeg(o, leg)
}

func addLeg(o *store.Outlet, leg store.Leg) {
	if leg.To != store.Open && leg.Rows() == 0 {
		return
	}
	if n := len(o.Legs); n > 0 {
		if last := &o.Legs[n-1]; last.Mode == leg.Mode && last.Writer == leg.Writer && slices.Equal(last.Previous, leg.Previous) && last.Join(leg.Span) {
			return
		}
	}
	o.Legs = append(o.Legs, leg)
}

// closeAt returns an outlet's legs and view, with the open ones ending at a row of their log.
func closeAt(o *store.Outlet, rows int64) ([]store.Leg, view.View) {
	legs, held := slices.Clone(o.Legs), slices.Clone(o.View)
	if openLeg(o) != nil {
		legs[len(legs)-1].To, held[len(held)-1].To = rows, rows
	}
	return legs, view.View{}.With(held...)
}

// Feed returns what an outlet can be sent now, and what it then holds.
func (b *Book) Feed(o *store.Outlet) (feed publish.Feed, held view.View, err error) {
	var rows int64
	if open := openLeg(o); open != nil {
		if rows, err = b.rows(open.Version, o.Sink); err != nil {
			return feed, nil, err
		}
	}
	feed.Legs, held = closeAt(o, rows)
	var before int64
	for _, leg := range feed.Legs {
		lost := min(o.RestatedFrom, leg.To) - leg.From
		if leg.Mode != store.Restate {
			lost = b.Lost(o.Sink, view.View{leg.Span}).Rows
			if c := b.Compacted(leg.Version, o.Sink); c.Ends && leg.To > c.To {
				lost = leg.Rows()
			} else if leg.Compacted != c.To || leg.From < c.From {
				lost = max(lost, b.Rewritten(o.Sink, view.View{leg.Span}))
			}
		}
		if lost > 0 {
			feed.Lost = before + lost
		}
		before += leg.Rows()
	}
	return feed, held, nil
}

// Published returns what a sink's readers have, or are about to, and the cut
// before which that is whole. The cut is nil if there is no such sink.
func (b *Book) Published(sink string) (view.View, *store.Cut, error) {
	o := b.Catalog().Current(sink)
	if o == nil {
		o = b.Catalog().Outlet(sink, func(o *store.Outlet) bool { return o.Effect })
	}
	switch {
	case o == nil:
		return nil, nil, nil
	// An effect's restatement may still be waiting behind the old version's last rows.
	case Active(o) && slices.ContainsFunc(o.Duties, func(d store.Duty) bool { return d.Mode == store.Restate }):
		return b.Result(o.Writer, sink)
	}
	copied := *o
	err := b.suspend(&copied)
	return copied.View, copied.Through, err
}

func restating(o *store.Outlet) bool { return len(o.Duties) > 0 && o.Duties[0].Mode == store.Restate }

// suspend turns an outlet's open leg into a duty, so that it has been given only what is durable now.
func (b *Book) suspend(o *store.Outlet) error {
	open := openLeg(o)
	if open == nil {
		return nil
	}
	result, closed, err := b.Result(open.Version, o.Sink)
	if err != nil {
		return err
	}
	var rows int64
	if last := len(result) - 1; last >= 0 && result[last].Version == open.Version {
		rows = result[last].To
	}
	o.Duties, o.Through = []store.Duty{{Version: open.Version, Next: rows}}, store.Later(o.Through, closed)
	o.Legs, o.View = closeAt(o, rows)
	return nil
}

// Active reports whether an outlet may still be given more than it has.
func Active(o *store.Outlet) bool { return o.Stage != store.Closing && o.Stage != store.Dormant }

// Owed returns the versions whose new results some outlet is waiting for.
func Owed(c *store.Catalog) map[int]bool {
	owed := map[int]bool{}
	for _, o := range c.Outlets {
		if !Active(o) {
			continue
		}
		if open := openLeg(o); open != nil {
			owed[open.Version] = true
		}
		for _, duty := range o.Duties {
			owed[duty.Version] = true
		}
	}
	return owed
}

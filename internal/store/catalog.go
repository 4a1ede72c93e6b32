package store

import (
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/disk"
)

// A Catalog is the versions, and what each sink is to hold. It is replaced
// whole, so any decision in it is made durable at one instant.
type Catalog struct {
	Live int
	// Trailing is the version whose position the live one, promoted in place, has yet to reach.
	Trailing int      `json:",omitempty"`
	Versions []*Entry // in order, from 1
	Outlets  []*Outlet
	Events   []Event
}

// A Role is what a version is for.
type Role string

// The roles.
const (
	Candidate Role = "candidate" // built beside the live one
	Live      Role = "live"
	Retired   Role = "retired" // once live, and kept for a rollback
	Dropped   Role = "dropped"
)

// An Entry is one version.
type Entry struct {
	Number  int
	Role    Role
	Created int64  // on the wall clock, in microseconds
	Reason  string `json:",omitempty"`
	// Rate is how many input rows a second it may replay, or 0 for any number.
	Rate int64 `json:",omitempty"`
	// Calls says that it was told to make the calls that were never recorded, when it replays.
	Calls bool `json:",omitempty"`
	// Failure is why it last stopped, if it is not live.
	Failure string `json:",omitempty"`
	// Pruned is the start of each sink's output log that has been removed.
	Pruned map[string]Pruned `json:",omitempty"`
	// Compacted is the start of each changelog that has been reduced to its net effect.
	Compacted map[string]Compacted `json:",omitempty"`
	// PrunedStep is the last step of which anything may have been removed. The
	// other two count the journal's records and the rows set aside that have been.
	PrunedStep, PrunedJournal, PrunedRejected int64 `json:",omitempty"`
	// Remains is set once it is dropped.
	Remains *Remains `json:",omitempty"`
}

// Pruned is the start of an output log.
type Pruned struct {
	Rows int64
	// Cut covers those rows, and Clock is an event time that none of their input is after.
	Cut   *Cut
	Clock int64
}

// Remains is what is remembered of a dropped version's progress.
type Remains struct {
	Rows, Earliest, Latest int64
	// Logs is each output log that is kept, because a sink holds its rows.
	Logs map[string]Pruned `json:",omitempty"`
	// Swept says that all its other files are gone.
	Swept bool
}

// A Stage is how far an outlet is in its life.
type Stage string

// The stages.
const (
	Filling Stage = "filling" // readers are switched to it once it has caught up
	Shown   Stage = "shown"
	Leaving Stage = "leaving" // shown until one that is filling takes over
	Closing Stage = "closing" // it gets the legs that it has, and no more
	Dormant Stage = "dormant"
)

// An Outlet is one folder, table or topic of a sink.
type Outlet struct {
	Sink string
	// Effect says that it is the ledger of an effect, which has only ever one outlet.
	Effect bool `json:",omitempty"`
	// Hold says that an effect's undelivered rows have yet to be held, as a promotion asked.
	Hold bool `json:",omitempty"`
	// Reviewed is how many rows it had been sent when a restatement last ended or paused.
	Reviewed int64 `json:",omitempty"`
	// Number is the version that first wrote it, after which it is named.
	Number int
	// Beside says that it took over from another with the same path, table or topic in its SQL.
	Beside bool `json:",omitempty"`
	Stage  Stage
	// Writer is the version whose results it holds in the end.
	Writer int
	// Legs is all that it is sent, in order. A sink's cursor counts their rows.
	Legs []Leg
	// View is the result that readers get by applying the legs. Through covers it, but for an open leg.
	View    []Span
	Through *Cut `json:",omitempty"`
	// Duties become legs, in order, as versions make results final.
	Duties []Duty `json:",omitempty"`
	// Restated is how many changes its own log holds, and RestatedFrom the first that is still there.
	Restated, RestatedFrom int64 `json:",omitempty"`
	// Corrected is how many rows of the legs are known to have been sent, of those up to the last of corrected history.
	Corrected int64 `json:",omitempty"`
	// Inherits is how many of its first rows it has yet to take from the outlet that is leaving.
	Inherits int64 `json:",omitempty"`
	// Rate is how many corrected rows a second it gets, or 0 for any number.
	Rate int64 `json:",omitempty"`
}

// Correcting reports whether some corrected history among the legs may not have been sent.
func (o *Outlet) Correcting() bool { return o.Corrected < o.CorrectedEnd() }

// CorrectedEnd returns how many rows of the legs it takes to include all corrected history.
func (o *Outlet) CorrectedEnd() (end int64) {
	var rows int64
	for _, leg := range o.Legs {
		if rows += leg.Rows(); leg.Mode != "" {
			end = rows
		}
	}
	return end
}

// Same reports whether o, which may be nil, is the same outlet as another, perhaps in another copy of the catalog.
func (o *Outlet) Same(other *Outlet) bool {
	return o != nil && o.Sink == other.Sink && o.Number == other.Number
}

// A Mode says why a row is sent.
type Mode string

// The modes. Rows sent as they are computed have none, and are live or backfill.
const (
	Replay  Mode = "replay"
	Restate Mode = "restate"
)

// A Leg is consecutive rows that an outlet is sent. In mode Restate, its span
// is of the outlet's own log of changes.
type Leg struct {
	Span
	Mode Mode `json:",omitempty"`
	// Writer is the version whose columns and sink options are used.
	Writer int
	// Previous is the versions whose rows a restatement corrects.
	Previous []int `json:",omitempty"`
	// Compacted is how far its log had been compacted, if it sends those rows.
	Compacted int64 `json:",omitempty"`
}

// A Duty is a version's results that an outlet has yet to be given.
type Duty struct {
	Version int
	Mode    Mode `json:",omitempty"`
	// Unless the mode is Restate, it is for the rows of the log from Next on that lie between two cuts, which may be nil.
	// A restatement with an Until goes exactly that far.
	Next         int64 `json:",omitempty"`
	After, Until *Cut  `json:",omitempty"`
}

// An Event is one line of the audit trail.
type Event struct {
	Time    int64
	Act     string // reprocess, promote, rollback, drop or expire
	Version int
	From    int                   `json:",omitempty"` // the version that was live
	Sinks   map[string]Correction `json:",omitempty"`
}

// A Correction is what a promotion did to one sink.
type Correction struct {
	Policy string
	// Compared says that the counts are known.
	Compared                           bool
	Added, Removed, Changed, Unchanged int64
}

// Entry returns a version's entry, or nil.
func (c *Catalog) Entry(number int) *Entry {
	if number < 1 || number > len(c.Versions) {
		return nil
	}
	return c.Versions[number-1]
}

// Outlet returns a sink's first outlet that is wanted, or nil.
func (c *Catalog) Outlet(sink string, wanted func(*Outlet) bool) *Outlet {
	if i := slices.IndexFunc(c.Outlets, func(o *Outlet) bool { return o.Sink == sink && wanted(o) }); i >= 0 {
		return c.Outlets[i]
	}
	return nil
}

// Numbered returns a sink's outlet with a number, or nil.
func (c *Catalog) Numbered(sink string, number int) *Outlet {
	return c.Outlet(sink, func(o *Outlet) bool { return o.Number == number })
}

// Current returns the outlet that takes the live version's results for a sink, or nil.
func (c *Catalog) Current(sink string) *Outlet {
	return c.Outlet(sink, func(o *Outlet) bool { return o.Stage == Filling || o.Stage == Shown })
}

// Clone returns a copy that shares nothing.
func (c *Catalog) Clone() (*Catalog, error) {
	clone := &Catalog{}
	return clone, codec.Decode(codec.Encode(nil, asJSON(c)), asJSON(clone))
}

// asJSON describes a record that is small and has many optional parts.
func asJSON(record any) func(*codec.Coder) {
	return func(c *codec.Coder) { codec.Text(c, record, json.Marshal, json.Unmarshal) }
}

func (s *Store) catalogPath() string { return filepath.Join(s.path, catalogFile) }

// Catalog returns the catalog, or nil if the folder has only ever had one version.
func (s *Store) Catalog() (*Catalog, error) {
	// The catalog is first written before a second version is.
	_, secondErr := s.files.Stat(s.Version(2).path)
	c := &Catalog{}
	switch err := load(s.files, s.catalogPath(), asJSON(c)); {
	case !errors.Is(err, fs.ErrNotExist):
		return c, err
	case secondErr == nil:
		return nil, withWays(disk.Unreadable(s.catalogPath(), errors.Join(err, errMissing)))
	default:
		return nil, nil
	}
}

// SetCatalog durably replaces the catalog.
func (s *Store) SetCatalog(c *Catalog) error { return disk.Save(s.files, s.catalogPath(), asJSON(c)) }

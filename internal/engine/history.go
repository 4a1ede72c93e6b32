package engine

import (
	"time"

	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/store"
)

// A History is the audit trail of a state folder.
type History struct {
	Versions []VersionHistory `json:"versions"`
}

// A VersionHistory is what one version was, and what became of it.
type VersionHistory struct {
	Version string    `json:"version"`
	Role    string    `json:"role"` // candidate, live, retired or dropped
	Created time.Time `json:"created"`
	Reason  string    `json:"reason"`
	File    string    `json:"file"`
	SQL     string    `json:"sql"`
	// Parent, Since, CurrentLookups and Changes are those of a version that was reprocessed.
	Parent         string   `json:"parent,omitempty"`
	Since          string   `json:"since,omitempty"`
	CurrentLookups bool     `json:"current_lookups,omitempty"`
	Changes        []string `json:"changes,omitempty"`
	// Rows is how many it has read, and From and To their event times.
	Rows   int64   `json:"rows"`
	From   string  `json:"input_from"`
	To     string  `json:"input_to"`
	Events []Event `json:"events"`
}

// An Event is something that was done with a version.
type Event struct {
	Time time.Time `json:"time"`
	Act  string    `json:"act"` // promote, rollback, drop or expire
	// Replaced is the version that was live before, and Sinks what each got.
	Replaced string                `json:"replaced,omitempty"`
	Sinks    map[string]Correction `json:"sinks,omitempty"`
}

// A Correction is how a sink was switched, and the diff that was shown beforehand, if one was.
type Correction struct {
	Policy    string `json:"policy"`
	Compared  bool   `json:"compared"`
	Added     int64  `json:"added"`
	Removed   int64  `json:"removed"`
	Changed   int64  `json:"changed"`
	Unchanged int64  `json:"unchanged"`
}

// ReadHistory returns the audit trail, whether or not the folder is in use.
func ReadHistory(config Config) (*History, error) { return look(config, (*folder).histories) }

func (f *folder) histories() (*History, error) {
	history := &History{}
	for _, entry := range f.Catalog().Versions {
		v, err := f.history(entry)
		if err != nil {
			return nil, err
		}
		history.Versions = append(history.Versions, v)
	}
	for _, event := range f.Catalog().Events {
		if event.Act == "reprocess" {
			continue
		}
		told := Event{Time: wallTime(event.Time), Act: event.Act, Sinks: map[string]Correction{}}
		if event.From != 0 {
			told.Replaced = correct.VersionName(event.From)
		}
		for sink, correction := range event.Sinks {
			told.Sinks[sink] = Correction(correction)
		}
		v := &history.Versions[event.Version-1]
		v.Events = append(v.Events, told)
	}
	return history, nil
}

func (f *folder) history(entry *store.Entry) (v VersionHistory, err error) {
	e, err := f.Edition(entry.Number)
	if err != nil {
		return v, err
	}
	v = VersionHistory{
		Version: correct.VersionName(entry.Number), Role: string(entry.Role), Created: wallTime(entry.Created), Reason: entry.Reason,
		File: e.Definition.Path, SQL: e.Definition.SQL, Since: e.Origin.Since, CurrentLookups: e.Origin.CurrentLookups, Events: []Event{},
	}
	if e.Origin.Parent != 0 {
		parent, err := f.Edition(e.Origin.Parent)
		if err != nil {
			return v, err
		}
		v.Parent, v.Changes = correct.VersionName(parent.Number), changes(parent.Definition, e.Definition)
	}
	remains := entry.Remains
	if remains == nil {
		at, err := f.Standing(entry.Number)
		if err != nil {
			return v, err
		}
		remains = &store.Remains{Rows: at.Rows()}
		remains.Earliest, remains.Latest = correct.Span(at)
	}
	v.Rows, v.From, v.To = remains.Rows, formatTime(remains.Earliest), formatTime(remains.Latest)
	return v, nil
}

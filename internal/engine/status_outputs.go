package engine

import (
	"fmt"

	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/effect"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/view"
	"github.com/reprise/reprise/vector"
)

// VersionStatus is where one version stands.
type VersionStatus struct {
	Version string `json:"version"`
	Role    string `json:"role"` // candidate, live or retired
	Rows    int64  `json:"rows"`
	// Offsets is how much of the TotalOffsets that it has to replay it has.
	Offsets      int64 `json:"offsets"`
	TotalOffsets int64 `json:"total_offsets"`
	// Replaying says that it has yet to reach where the live version stood when it was made.
	Replaying bool  `json:"replaying"`
	Rate      int64 `json:"rate"`
	// StateBytes is what its state holds in memory. Only a running process knows.
	StateBytes int64 `json:"state_bytes,omitempty"`
	// Failure is why it last stopped, if it is not live.
	Failure string `json:"failure,omitempty"`
}

// SinkStatus is where one sink stands.
type SinkStatus struct {
	// Rows is how many results are durable.
	Rows int64 `json:"rows"`
	// RefusedRows is how many of them it could not take, and were set aside.
	RefusedRows int64 `json:"refused_rows"`
	// Unsent is how many rows and changes it has yet to get. Only a running process knows.
	Unsent *int64 `json:"unsent,omitempty"`
	// Correction says what is under way, or is empty.
	Correction string `json:"correction,omitempty"`
	// While it is restated, its results between these event times may still be the old ones.
	InconsistentFrom string `json:"inconsistent_from,omitempty"`
	InconsistentTo   string `json:"inconsistent_to,omitempty"`
	// Rate is how many corrected rows a second it gets, or 0 for no limit.
	Rate int64 `json:"rate,omitempty"`
}

// EffectStatus is where one effect stands.
type EffectStatus struct {
	effect.Counts
	// Unrecorded is how many rows and changes the ledger has yet to be told. Only a running process knows.
	Unrecorded *int64 `json:"unrecorded,omitempty"`
	// Correction says what is under way, or is empty.
	Correction string `json:"correction,omitempty"`
}

// effectStatus describes the effects, given what the folder's owner has told.
func (f *folder) effectStatus(doing *activity) (statuses map[string]EffectStatus, err error) {
	counts := doing.Effects
	if statuses = map[string]EffectStatus{}; counts == nil && hasEffects(f.Catalog()) {
		counts, err = effect.ReadCounts(f.config.Files, f.store.EffectsPath())
	}
	for _, o := range f.Catalog().Outlets {
		status := EffectStatus{Counts: counts[o.Sink]}
		switch {
		case !o.Effect:
			continue
		case !correct.Active(o):
			status.Correction = "the live version does not have it"
		case len(o.Duties) > 0 && o.Duties[0].Mode != store.Restate:
			status.Correction = describeHandover(o) + "; its history is sorted after that"
		case len(o.Duties) > 0:
			status.Correction = fmt.Sprintf("its history is sorted as %s makes results final%s", correct.VersionName(o.Writer), describeCut(" up to ", o.Duties[0].Until))
		}
		if recorded, known := doing.Sent[o.Sink]; known {
			feed, _, err := f.Feed(o)
			if err != nil {
				return nil, err
			}
			status.Unrecorded = new(max(feed.Rows()-recorded, 0))
		}
		statuses[o.Sink] = status
	}
	return statuses, err
}

func describeHandover(o *store.Outlet) string {
	return fmt.Sprintf("%s is finishing its results%s, and %s then takes over",
		correct.VersionName(o.Duties[0].Version), describeCut(" up to ", o.Duties[0].Until), correct.VersionName(o.Writer))
}

func (f *folder) versionStatus(entry *store.Entry) (status VersionStatus, err error) {
	status = VersionStatus{Version: correct.VersionName(entry.Number), Role: string(entry.Role), Rate: entry.Rate, Failure: entry.Failure}
	e, at, err := f.open(status.Version)
	if err != nil {
		return status, err
	}
	status.Rows, status.Replaying = at.Rows(), !e.Replayed(at)
	status.Offsets, status.TotalOffsets, err = f.Lag(entry.Number)
	return status, err
}

func (f *folder) refused(o *store.Outlet) (rows int64, err error) {
	home, index, err := f.home(o)
	if err != nil {
		return 0, err
	}
	for _, err := range home.Refused(index) {
		if rows++; err != nil {
			return 0, err
		}
	}
	return rows, nil
}

// sinkStatus describes a sink of the live version. Sent has what the running process knows.
func (f *folder) sinkStatus(sink string, sent map[string]int64) (status SinkStatus, err error) {
	o := f.Catalog().Current(sink)
	feed, held, err := f.Feed(o)
	if err != nil {
		return status, err
	}
	status.Rows = held.Rows()
	if status.RefusedRows, err = f.refused(o); err != nil {
		return status, err
	}
	if has, known := sent[sink]; known {
		status.Unsent = new(max(feed.Rows()-has, 0))
	}
	writer := correct.VersionName(o.Writer)
	switch {
	case o.Stage == store.Filling:
		status.Correction, status.Rate = "it is being filled with "+writer+", and readers are then switched over", o.Rate
	case len(o.Duties) > 0 && o.Duties[0].Mode == store.Restate:
		status.Correction, status.Rate = "it is being restated as "+writer+" makes results final", o.Rate
		err = f.inconsistentSpan(&status, o, held)
	case o.Correcting():
		status.Correction, status.Rate = "corrected history has yet to reach it all, and live results wait behind that", o.Rate
	case len(o.Duties) > 0 && o.Duties[0].Version != o.Writer:
		status.Correction = describeHandover(o)
	}
	return status, err
}

// inconsistentSpan sets the times between which an outlet still holds old results.
func (f *folder) inconsistentSpan(status *SinkStatus, o *store.Outlet, held view.View) error {
	result, _, err := f.Result(o.Writer, o.Sink)
	if err != nil {
		return err
	}
	old := held.Drop(view.Common(held, result))
	if old = f.Remaining(o.Sink, old.Drop(f.Lost(o.Sink, old).Rows)); len(old) == 0 {
		return nil
	}
	first, err := f.timeOf(o.Sink, old[0].Version, old[0].From)
	if err != nil {
		return err
	}
	last, err := f.timeOf(o.Sink, old[len(old)-1].Version, old[len(old)-1].To-1)
	status.InconsistentFrom, status.InconsistentTo = formatTime(first[0]), formatTime(last[1])
	return err
}

// timeOf returns the first and last event time that a row of an output log stands for.
func (f *folder) timeOf(sink string, version int, row int64) (times [2]int64, err error) {
	shape, err := f.Shape(version, sink)
	if err != nil {
		return times, err
	}
	for b, err := range f.Batches(sink, view.View{{Version: version, From: row, To: row + 1}}, nil) {
		if err != nil {
			return times, err
		}
		time := b.Order[0].Ints[0]
		if shape.Source != nil {
			if time = vector.Shift(time, shape.Source.Delay); plan.ClockRule(shape.Source) == "" {
				time = vector.MinTime
			}
		}
		times = [2]int64{vector.Shift(time, -shape.Extent()), time}
	}
	return times, nil
}

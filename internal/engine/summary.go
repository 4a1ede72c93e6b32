package engine

import (
	"context"

	"github.com/reprise/reprise/internal/store"
)

// A Summary is what a run did.
type Summary struct {
	// Finished is false if the run was stopped before it was done.
	Finished bool `json:"finished"`
	// NewRows is how many rows this run read.
	NewRows int64 `json:"new_rows"`
	// NewLateRows and NewBadRows count the rows set aside since the last run that
	// finished, so a crash cannot hide them. They are 0 unless this one finished.
	NewLateRows int64 `json:"new_late_rows"`
	NewBadRows  int64 `json:"new_bad_rows"`
	// NewRefusedRows counts likewise the results that sinks could not take.
	NewRefusedRows int64 `json:"new_refused_rows"`
	*Status
}

// SetAside returns how many new rows are late, bad or refused. With any, the command's exit status is 3.
func (s *Summary) SetAside() int64 { return s.NewLateRows + s.NewBadRows + s.NewRefusedRows }

func (o *owner) summarise(finished bool) (*Summary, error) {
	doing, _ := o.activity(context.Background(), struct{}{}) // it never fails
	status, err := o.status(&activity{Effects: doing.Effects})
	summary := &Summary{Finished: finished, NewRows: o.newRows, Status: status}
	if err != nil || !finished {
		return summary, err
	}
	var totals store.Reported
	for _, source := range status.Sources {
		totals.Late, totals.Bad = totals.Late+source.LateRows, totals.Bad+source.BadRows
	}
	for _, sink := range status.Sinks {
		totals.Refused += sink.RefusedRows
	}
	previous, err := o.store.Version(o.Catalog().Live).Report(totals)
	summary.NewLateRows, summary.NewBadRows, summary.NewRefusedRows = totals.Late-previous.Late, totals.Bad-previous.Bad, max(totals.Refused-previous.Refused, 0)
	return summary, err
}

// markReported keeps a run from telling again of the rows that a replay set aside.
func (o *owner) markReported(version int) error {
	at, err := o.Standing(version)
	if err != nil {
		return err
	}
	progress := progressOf(at, at)
	totals := store.Reported{Late: progress.LateRows, Bad: progress.BadRows}
	for _, outlet := range o.Catalog().Outlets {
		if outlet.Stage == store.Shown {
			refused, err := o.refused(outlet)
			if totals.Refused += refused; err != nil {
				return err
			}
		}
	}
	_, err = o.store.Version(version).Report(totals)
	return err
}

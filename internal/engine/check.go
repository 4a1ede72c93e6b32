package engine

import (
	"errors"
	"slices"

	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/view"
)

// A Check is what running a program would mean.
type Check struct {
	Sinks   map[string]CheckedSink   `json:"sinks"`
	Sources map[string]CheckedSource `json:"sources"`
	// LiveVersion is empty if the state folder has read no row, so that a run
	// starts at the beginning.
	LiveVersion string `json:"live_version"`
	// Changes is how the meaning differs from the live version's. With any, it takes
	// a new version.
	Changes []string `json:"changes"`
}

// A CheckedSink is one sink's plan.
type CheckedSink struct {
	Plan  string         `json:"plan"`
	State []CheckedState `json:"state"`
}

// CheckedState is what one window or join holds.
type CheckedState struct {
	Bound string `json:"bound"`
	// CarriesOver says that the live version holds this very state.
	CarriesOver bool `json:"carries_over"`
}

// A CheckedSource says how far back one source's results can be corrected.
type CheckedSource struct {
	Path string `json:"path"`
	// Topic says that it is a Kafka topic, and Path names that.
	Topic bool `json:"topic"`
	// Connector is set if a program supplies it.
	Connector string `json:"connector,omitempty"`
	Horizon
}

// Check describes the program, against the state folder. It changes nothing.
func (p *Program) Check() (*Check, error) {
	check := &Check{Sinks: map[string]CheckedSink{}, Sources: map[string]CheckedSource{}, Changes: []string{}}
	live := &Status{}
	var held []uint64
	var e *view.Edition
	var at *store.Step
	f, err := inspect(p.config)
	if err == nil {
		e, at, err = f.open("")
	}
	if err != nil && !errors.Is(err, store.ErrEmpty) {
		return nil, err
	}
	if err == nil && (e.Number > 1 || hasBegun(at)) {
		if live, err = f.status(&activity{}); err != nil {
			return nil, err
		}
		check.LiveVersion, check.Changes = live.LiveVersion, append(check.Changes, changes(e.Definition, p.definition)...)
		for _, sink := range e.Plan.Sinks {
			for _, node := range sink.StatefulNodes() {
				held = append(held, plan.ID(node))
			}
		}
	}
	for _, sink := range p.plan.Sinks {
		checked := CheckedSink{Plan: plan.Explain(sink), State: []CheckedState{}}
		for _, node := range sink.StatefulNodes() {
			checked.State = append(checked.State, CheckedState{plan.Bound(node), slices.Contains(held, plan.ID(node))})
		}
		check.Sinks[sink.Name] = checked
	}
	for _, s := range p.sources {
		checked := CheckedSource{Path: s.Shown, Topic: s.Remote && s.Custom == "", Connector: s.Custom, Horizon: Horizon{Whole: true, Horizon: s.Option("horizon")}}
		if status := live.Sources[s.Name]; status != nil {
			checked.CorrectableBackTo, checked.Whole = status.CorrectableBackTo, status.Whole
		}
		check.Sources[s.Name] = checked
	}
	return check, nil
}

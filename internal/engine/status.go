package engine

import (
	"context"
	"slices"
	"time"

	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/store"
)

// Status is where a pipeline stood after its last durable step. Event times
// are text, as a TIMESTAMP prints, and empty where there is none.
type Status struct {
	LiveVersion string                   `json:"live_version"`
	Running     bool                     `json:"running"`
	File        string                   `json:"file"`
	SQL         string                   `json:"-"`
	Steps       int64                    `json:"steps"`
	LastStep    time.Time                `json:"last_step,omitzero"`
	Sources     map[string]*SourceStatus `json:"sources"`
	Sinks       map[string]SinkStatus    `json:"sinks"`
	Effects     map[string]EffectStatus  `json:"effects"`
	// Ready says that the running process has recovered, and is not stopping.
	Ready bool `json:"ready"`
	// LastCheckpoint is when the last step that a checkpoint covers was computed.
	LastCheckpoint time.Time `json:"last_checkpoint,omitzero"`
	// CorrectableSeconds is how much event time can be corrected, back from the newest row, or
	// from the wall clock if that is earlier. It is 0 if the rows have no time.
	CorrectableSeconds float64 `json:"correctable_seconds"`
	// MemoryLimit is what a version's state may hold. Only a running process knows.
	MemoryLimit int64 `json:"memory_limit,omitempty"`
	// Versions is those that are kept, and Disk what the state folder holds.
	Versions []VersionStatus `json:"versions"`
	Disk     store.Usage     `json:"disk"`
	// Remote is where the state is kept too, and Shards how many the live version is spread over.
	Remote string `json:"remote,omitempty"`
	Shards int    `json:"shards,omitempty"`
	// Members has the one that runs each shard, the head first. Only a member knows, and not while they regroup.
	Members []string `json:"members,omitempty"`
	// Problems is what the running process is waiting out.
	Problems []Problem `json:"problems"`
}

// A Problem is a source, lookup or sink that is unavailable, and is being retried.
type Problem struct {
	Subject string    `json:"subject"` // such as "sink revenue"
	Since   time.Time `json:"since"`
	Message string    `json:"message"`
}

// ReadStatus returns the status of a state folder, whether or not it is in use.
func ReadStatus(config Config) (*Status, error) {
	config, err := config.WithDefaults()
	if err != nil {
		return nil, err
	}
	// An owner needs no request to S3, and so can tell of an outage there.
	link, err := store.ReadLink(config.Files, config.State)
	remote := err == nil && link.URL != "" && config.remoteURL(link) == link.URL
	if remote {
		if told, err := callBriefly(config, askStatus()); err == nil {
			told.Status.SQL = told.SQL
			return told.Status, told.Status.addProblemsOf(config)
		}
	}
	return look(config, func(f *folder) (*Status, error) { return f.statusBeside(config, remote) })
}

// statusBeside adds what only the folder's owner knows, if there is one.
func (f *folder) statusBeside(config Config, remote bool) (*Status, error) {
	doing := &activity{Online: f.store.Running()}
	if doing.Online && !remote {
		if told, err := callBriefly(f.config, askActivity()); err == nil {
			doing = told
		}
	}
	status, err := f.status(doing)
	if err != nil || !f.store.Running() {
		return status, err
	}
	status.Running, status.Ready, status.MemoryLimit = doing.Online, doing.Ready, doing.Memory
	return status, status.addProblemsOf(config)
}

// callBriefly gives up soon. A process that is paused, or is not listening yet, must not keep its status from being read.
func callBriefly[Reply any](config Config, v verb[struct{}, Reply]) (Reply, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	return call(ctx, config, v, struct{}{})
}

// addProblemsOf adds those of the process that runs in a folder.
func (s *Status) addProblemsOf(config Config) error {
	problems, err := store.ReadProblems(config.Files, config.State)
	s.addProblems(problems)
	return err
}

func (s *Status) addProblems(problems []store.Problem) {
	for _, p := range problems {
		if !slices.ContainsFunc(s.Problems, func(known Problem) bool { return known.Subject == p.Subject }) {
			s.Problems = append(s.Problems, Problem{p.Subject, wallTime(p.Since), p.Message})
		}
	}
}

// A toldStatus adds what a status leaves out of its JSON.
type toldStatus struct {
	Status *Status
	SQL    string
}

func (o *owner) tellStatus(ctx context.Context, _ struct{}) (toldStatus, error) {
	doing, _ := o.activity(ctx, struct{}{}) // it never fails
	status, err := o.status(doing)
	if err != nil {
		return toldStatus{}, err
	}
	status.Running, status.Ready, status.MemoryLimit, status.Members = doing.Online, doing.Ready, doing.Memory, doing.Members
	status.addProblems(o.health.list())
	return toldStatus{status, status.SQL}, nil
}

// status describes the folder, given what its owner has told.
func (f *folder) status(doing *activity) (*Status, error) {
	e, at, err := f.open("")
	if err != nil {
		return nil, err
	}
	var remote string
	if f.config.mirror != nil {
		remote = f.config.mirror.URL
	}
	status := &Status{
		Remote: remote, Shards: e.Definition.Shards,
		LiveVersion: correct.VersionName(e.Number), File: e.Definition.Path, SQL: e.Definition.SQL, Steps: at.Number,
		Sources: map[string]*SourceStatus{}, Sinks: map[string]SinkStatus{}, Problems: []Problem{},
	}
	if at.Number > 0 {
		status.LastStep = wallTime(at.Time)
	}
	if covered, err := f.Covered(e.Number); err != nil {
		return nil, err
	} else if covered.Number > 0 {
		status.LastCheckpoint = wallTime(covered.Time)
	}
	since, whole, seconds, err := f.correctable(at)
	if err != nil {
		return nil, err
	}
	status.CorrectableSeconds = seconds
	groups := e.Plan.GroupSources()
	for i, s := range e.Plan.Sources {
		source := newSourceStatus(s, at.Sources[i], at.Edge)
		if source.Horizon = (Horizon{since, whole, s.Option("horizon")}); !source.Complete && groups[s] != 0 {
			source.WaitingFor = waitingFor(s, at.Sources[i], at.Edge)
		}
		status.Sources[s.Name] = source
	}
	for _, s := range e.Plan.Sinks {
		if s.Effect {
			continue
		}
		if status.Sinks[s.Name], err = f.sinkStatus(s.Name, doing.Sent); err != nil {
			return nil, err
		}
	}
	if status.Effects, err = f.effectStatus(doing); err != nil {
		return nil, err
	}
	for _, entry := range f.Catalog().Versions {
		if entry.Role == store.Dropped {
			continue
		}
		version, err := f.versionStatus(entry)
		version.StateBytes = doing.StateBytes[entry.Number]
		if status.Versions = append(status.Versions, version); err != nil {
			return nil, err
		}
	}
	status.Disk, err = f.store.Usage()
	return status, err
}

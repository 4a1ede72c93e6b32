package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/endpoint"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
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

// SourceStatus is where one source stands.
type SourceStatus struct {
	Rows     int64 `json:"rows"`
	LateRows int64 `json:"late_rows"`
	BadRows  int64 `json:"bad_rows"`
	// Connector is set if a program supplies it.
	Connector string `json:"connector,omitempty"`
	// Topic says that it is a Kafka topic. Tombstones counts its records with no value.
	Topic      bool  `json:"topic"`
	Tombstones int64 `json:"tombstones"`
	// How much input had been seen and not read: of text, or of a topic or a Parquet or Avro file.
	LagBytes   int64  `json:"lag_bytes"`
	LagOffsets int64  `json:"lag_offsets"`
	Watermark  string `json:"watermark"`
	// WatermarkSeconds is the watermark in Unix time, or nil where that is empty.
	WatermarkSeconds *float64 `json:"watermark_seconds,omitempty"`
	// Complete says that the input was declared complete, and all results are final.
	Complete bool `json:"complete"`
	// WaitingFor says what would make more results final. It is empty if no
	// window or join reads the source.
	WaitingFor string `json:"waiting_for"`
	Horizon
	// Notes is what else its owner should know.
	Notes      []string          `json:"notes"`
	Partitions []PartitionStatus `json:"partitions"`
}

// A Horizon says how far back results can be corrected, as of the last step.
type Horizon struct {
	// CorrectableBackTo is an event time, or "now" if only results that are not
	// final can be. It is empty if Whole and they have no time, or if none can be.
	CorrectableBackTo string `json:"correctable_back_to"`
	// Whole says that this is the very beginning.
	Whole bool `json:"correctable_from_start"`
	// Horizon is the source's option, as it is written.
	Horizon string `json:"horizon"`
}

// PartitionStatus is where one partition stands. Its offsets count bytes or records, as its source's lag does.
type PartitionStatus struct {
	Name   string `json:"name"`
	Offset int64  `json:"offset"`
	End    int64  `json:"end"`
	Clock  string `json:"clock"`
	Idle   bool   `json:"idle"`
	Gone   bool   `json:"gone"`
	Lost   int64  `json:"lost"`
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
	f, err := inspect(config)
	if err != nil {
		return nil, err
	}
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
	groups := groupSources(e.Plan)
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

func formatTime(micros int64) string {
	if micros == vector.MinTime || micros == vector.MaxTime {
		return ""
	}
	return string(text.AppendTimestamp(nil, micros))
}

func unixSeconds(micros int64) float64 { return float64(micros) / 1e6 }

func newSourceStatus(source *plan.Source, at store.Source, edge bool) *SourceStatus {
	s := &SourceStatus{
		Rows: at.Rows, LateRows: at.LateRows, BadRows: at.BadRows, Complete: at.Watermark == vector.MaxTime, Topic: endpoint.IsTopic(source), Connector: endpoint.CustomConnector(source),
		Notes: []string{}, Partitions: []PartitionStatus{},
	}
	if source.Time >= 0 {
		s.Watermark = formatTime(at.Watermark)
	}
	if s.Watermark != "" {
		s.WatermarkSeconds = new(unixSeconds(at.Watermark))
	}
	lag, unit, absence := &s.LagOffsets, "offsets", "its topic has not been found yet"
	packed := endpoint.IsPacked(source)
	if s.Connector != "" {
		absence = "its connector lists no partition yet"
	} else if !s.Topic {
		lag, unit, absence = &s.LagBytes, "bytes", "no file matches its path yet"
	}
	if packed {
		lag, unit = &s.LagOffsets, "records"
	}
	if len(at.Partitions) == 0 {
		s.Notes = append(s.Notes, absence)
	}
	for _, p := range at.Partitions {
		*lag, s.Tombstones = *lag+p.End-p.Offset, s.Tombstones+p.Tombstones
		s.Partitions = append(s.Partitions, PartitionStatus{p.Name, p.Offset, p.End, formatTime(p.Clock), p.Idle, p.Gone, p.Lost})
		switch {
		case p.Lost > 0:
			s.Notes = append(s.Notes, fmt.Sprintf("%d %s of %s vanished unread", p.Lost, unit, p.Name))
		case s.Topic || s.Connector != "" || !edge || p.End == p.Offset:
		// An array with no closing bracket counts for one more byte than it has.
		case packed || p.Offset > 0 && (p.Lines == 0 || p.End == p.Offset+1 && source.Option("format") == "json"):
			s.Notes = append(s.Notes, p.Name+" is not finished yet")
		case p.Offset == 0:
			s.Notes = append(s.Notes, p.Name+" has no whole record, or no header that names the columns, yet; --until end reads it as it is")
		default:
			s.Notes = append(s.Notes, fmt.Sprintf("%s:%d has no line end yet; it is read once it has, or with --until end", p.Name, p.Lines+1))
		}
	}
	return s
}

// waitingFor names what holds a source's watermark where it is.
func waitingFor(s *plan.Source, at store.Source, edge bool) string {
	var slowest *store.Partition
	for i, p := range at.Partitions {
		if !p.Idle && (slowest == nil || p.Clock < slowest.Clock) {
			slowest = &at.Partitions[i]
		}
	}
	switch {
	case s.Time < 0:
		return "the end of the input (--until end), because the source has no WATERMARK"
	case len(at.Partitions) == 0 && endpoint.IsTopic(s):
		return "its topic"
	case len(at.Partitions) == 0 && endpoint.CustomConnector(s) != "":
		return "a first partition"
	case len(at.Partitions) == 0:
		return "a first file"
	case !edge && (slowest == nil || slowest.Offset < slowest.End):
		return "the backlog to be read"
	case slowest == nil && s.Option("close_after") != "":
		return "new rows or, once the source has been quiet for close_after, the wall clock"
	case slowest == nil:
		return "new rows: the source is quiet, and its producer may only be down (close_after would close results without them)"
	case slowest.Blocked:
		return fmt.Sprintf("the open transaction at offset %d of %s to end", slowest.End, slowest.Name)
	case !endpoint.IsTopic(s) && endpoint.CustomConnector(s) == "" && slowest.Offset < slowest.End:
		return "the last line of " + slowest.Name + " to be ended"
	case slowest.Clock == vector.MinTime:
		return slowest.Name + ", which has no event time yet, to get rows or go idle"
	default:
		return fmt.Sprintf("%s, which has reached %s, to move on or go idle", slowest.Name, formatTime(slowest.Clock))
	}
}

package engine

import (
	"fmt"
	"slices"
	"time"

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
	// Topic says that it is a Kafka topic. Tombstones counts its records with no value.
	Topic      bool  `json:"topic"`
	Tombstones int64 `json:"tombstones"`
	// How much input had been seen and not read: of files, or of a topic.
	LagBytes   int64  `json:"lag_bytes"`
	LagOffsets int64  `json:"lag_offsets"`
	Watermark  string `json:"watermark"`
	// Complete says that the input was declared complete, and all results are final.
	Complete bool `json:"complete"`
	// WaitingFor says what would make more results final. It is empty if no
	// window or join reads the source.
	WaitingFor string `json:"waiting_for"`
	// CorrectableBackTo is the event time from which the input is still all there.
	CorrectableBackTo string `json:"correctable_back_to"`
	// Notes is what else its owner should know.
	Notes      []string          `json:"notes"`
	Partitions []PartitionStatus `json:"partitions"`
}

// PartitionStatus is where one partition stands. A file's offsets count bytes.
type PartitionStatus struct {
	Name   string `json:"name"`
	Offset int64  `json:"offset"`
	End    int64  `json:"end"`
	Clock  string `json:"clock"`
	Idle   bool   `json:"idle"`
	Gone   bool   `json:"gone"`
	Lost   int64  `json:"lost"`
}

// SinkStatus is where one sink stands.
type SinkStatus struct {
	// Rows is how many results are durable.
	Rows int64 `json:"rows"`
	// RefusedRows is how many of them it could not take, and were set aside.
	RefusedRows int64 `json:"refused_rows"`
}

// ReadStatus returns the status of a state folder, whether or not it is in use.
func ReadStatus(config Config) (*Status, error) {
	in, err := inspect(config, "")
	if err != nil {
		return nil, err
	}
	status, err := newStatus(in.version, in.plan, in.definition, in.latest)
	if err != nil {
		return nil, err
	}
	if status.Running = in.store.Running(); !status.Running {
		return status, nil
	}
	problems, err := in.store.Problems()
	for _, p := range problems {
		status.Problems = append(status.Problems, Problem{p.Subject, time.UnixMicro(p.Since).UTC(), p.Message})
	}
	return status, err
}

func newStatus(version *store.Version, p *plan.Pipeline, d *store.Definition, at *store.Step) (*Status, error) {
	status := &Status{
		LiveVersion: versionName(version.Number), File: d.Path, SQL: d.SQL, Steps: at.Number,
		Sources: map[string]*SourceStatus{}, Sinks: map[string]SinkStatus{}, Problems: []Problem{},
	}
	if at.Number > 0 {
		status.LastStep = time.UnixMicro(at.Time).UTC()
	}
	groups := groupSources(p)
	for i, s := range p.Sources {
		source := newSourceStatus(s, at.Sources[i], at.Edge)
		if !source.Complete && groups[s] != 0 {
			source.WaitingFor = waitingFor(s, at.Sources[i], at.Edge)
		}
		status.Sources[s.Name] = source
	}
	for i, s := range p.Sinks {
		sink := SinkStatus{Rows: at.Outputs[i].Rows}
		for _, err := range version.Refused(i) {
			if sink.RefusedRows++; err != nil {
				return nil, err
			}
		}
		status.Sinks[s.Name] = sink
	}
	return status, nil
}

func formatTime(micros int64) string {
	if micros == vector.MinTime || micros == vector.MaxTime {
		return ""
	}
	return string(text.AppendTimestamp(nil, micros))
}

// isTopic tells the two kinds of source apart without reading the environment.
func isTopic(s *plan.Source) bool { return hasOption(s, "topic") }

func hasOption(s *plan.Source, key string) bool {
	return slices.ContainsFunc(s.Options, func(o plan.Option) bool { return o.Key == key })
}

func newSourceStatus(source *plan.Source, at store.Source, edge bool) *SourceStatus {
	s := &SourceStatus{
		Rows: at.Rows, LateRows: at.LateRows, BadRows: at.BadRows, Complete: at.Watermark == vector.MaxTime, Topic: isTopic(source),
		Notes: []string{}, Partitions: []PartitionStatus{},
	}
	if source.Time >= 0 {
		s.Watermark = formatTime(at.Watermark)
	}
	lag, unit, absence := &s.LagOffsets, "offsets", "its topic has not been found yet"
	if !s.Topic {
		lag, unit, absence, s.CorrectableBackTo = &s.LagBytes, "bytes", "no file matches its path yet", correctableBackTo(at)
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
		case s.Topic || !edge || p.End == p.Offset:
		case p.Offset == 0:
			s.Notes = append(s.Notes, p.Name+" has no whole record, or no header that names the columns, yet; --until end reads it as it is")
		default:
			s.Notes = append(s.Notes, fmt.Sprintf("%s:%d has no line end yet; it is read once it has, or with --until end", p.Name, p.Lines+1))
		}
	}
	return s
}

// correctableBackTo returns the earliest time, or the latest in a file that is gone.
func correctableBackTo(at store.Source) string {
	earliest, lost := vector.MaxTime, vector.MinTime
	for _, p := range at.Partitions {
		if earliest = min(earliest, p.Earliest); p.Gone {
			lost = max(lost, p.Clock)
		}
	}
	return formatTime(max(earliest, lost))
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
	case len(at.Partitions) == 0 && isTopic(s):
		return "its topic"
	case len(at.Partitions) == 0:
		return "a first file"
	case !edge && (slowest == nil || slowest.Offset < slowest.End):
		return "the backlog to be read"
	case slowest == nil && hasOption(s, "close_after"):
		return "new rows or, once the source has been quiet for close_after, the wall clock"
	case slowest == nil:
		return "new rows: the source is quiet, and its producer may only be down (close_after would close results without them)"
	case slowest.Blocked:
		return fmt.Sprintf("the open transaction at offset %d of %s to end", slowest.End, slowest.Name)
	case !isTopic(s) && slowest.Offset < slowest.End:
		return "the last line of " + slowest.Name + " to be ended"
	case slowest.Clock == vector.MinTime:
		return slowest.Name + ", which has no event time yet, to get rows or go idle"
	default:
		return fmt.Sprintf("%s, which has reached %s, to move on or go idle", slowest.Name, formatTime(slowest.Clock))
	}
}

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
}

// SourceStatus is where one source stands.
type SourceStatus struct {
	Rows     int64 `json:"rows"`
	LateRows int64 `json:"late_rows"`
	BadRows  int64 `json:"bad_rows"`
	// LagBytes is how much input had been seen and not read.
	LagBytes  int64  `json:"lag_bytes"`
	Watermark string `json:"watermark"`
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

// PartitionStatus is where one file stands. Offsets count bytes.
type PartitionStatus struct {
	Name      string `json:"name"`
	Offset    int64  `json:"offset"`
	End       int64  `json:"end"`
	Clock     string `json:"clock"`
	Idle      bool   `json:"idle"`
	Gone      bool   `json:"gone"`
	LostBytes int64  `json:"lost_bytes"`
}

// SinkStatus is where one sink stands.
type SinkStatus struct {
	// Rows is how many results are durable.
	Rows int64 `json:"rows"`
}

// ReadStatus returns the status of a state folder, whether or not it is in use.
func ReadStatus(config Config) (*Status, error) {
	in, err := inspect(config, "")
	if err != nil {
		return nil, err
	}
	status := newStatus(in.version, in.plan, in.definition, in.latest)
	status.Running = in.store.Running()
	return status, nil
}

func newStatus(version *store.Version, p *plan.Pipeline, d *store.Definition, at *store.Step) *Status {
	status := &Status{
		LiveVersion: versionName(version.Number), File: d.Path, SQL: d.SQL, Steps: at.Number,
		Sources: map[string]*SourceStatus{}, Sinks: map[string]SinkStatus{},
	}
	if at.Number > 0 {
		status.LastStep = time.UnixMicro(at.Time).UTC()
	}
	for i, s := range p.Sources {
		source := newSourceStatus(at.Sources[i], at.Edge)
		if !source.Complete && holdsState(p, s) {
			source.WaitingFor = waitingFor(s, at.Sources[i], at.Edge)
		}
		status.Sources[s.Name] = source
	}
	for i, s := range p.Sinks {
		status.Sinks[s.Name] = SinkStatus{Rows: at.Outputs[i].Rows}
	}
	return status
}

func formatTime(micros int64) string {
	if micros == vector.MinTime || micros == vector.MaxTime {
		return ""
	}
	return string(text.AppendTimestamp(nil, micros))
}

func newSourceStatus(at store.Source, edge bool) *SourceStatus {
	s := &SourceStatus{
		Rows: at.Rows, LateRows: at.LateRows, BadRows: at.BadRows, Watermark: formatTime(at.Watermark), Complete: at.Watermark == vector.MaxTime,
		CorrectableBackTo: correctableBackTo(at), Notes: []string{}, Partitions: []PartitionStatus{},
	}
	if len(at.Partitions) == 0 {
		s.Notes = append(s.Notes, "no file matches its path yet")
	}
	for _, p := range at.Partitions {
		s.LagBytes += p.End - p.Offset
		s.Partitions = append(s.Partitions, PartitionStatus{p.Name, p.Offset, p.End, formatTime(p.Clock), p.Idle, p.Gone, p.Lost})
		switch {
		case p.Lost > 0:
			s.Notes = append(s.Notes, fmt.Sprintf("%d bytes of %s vanished unread", p.Lost, p.Name))
		case !edge || p.End == p.Offset:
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
	case len(at.Partitions) == 0:
		return "a first file"
	case !edge && (slowest == nil || slowest.Offset < slowest.End):
		return "the backlog to be read"
	case slowest == nil && slices.ContainsFunc(s.Options, func(o plan.Option) bool { return o.Key == "close_after" }):
		return "new rows or, once the source has been quiet for close_after, the wall clock"
	case slowest == nil:
		return "new rows: the source is quiet, and its producer may only be down (close_after would close results without them)"
	case slowest.Clock == vector.MinTime:
		return slowest.Name + ", which has no event time yet, to get rows or go idle"
	default:
		return fmt.Sprintf("%s, which has reached %s, to move on or go idle", slowest.Name, formatTime(slowest.Clock))
	}
}

// walk visits a node and all that it reads.
func walk(node plan.Node, visit func(plan.Node)) {
	visit(node)
	for _, input := range node.Inputs() {
		walk(input, visit)
	}
}

// statefulNodes returns the windows and joins under a sink, outermost first.
func statefulNodes(sink *plan.Sink) (nodes []plan.Node) {
	walk(sink.Input, func(node plan.Node) {
		if plan.Bound(node) != "" {
			nodes = append(nodes, node)
		}
	})
	return nodes
}

func holdsState(p *plan.Pipeline, s *plan.Source) (holds bool) {
	for _, sink := range p.Sinks {
		for _, stateful := range statefulNodes(sink) {
			walk(stateful, func(node plan.Node) {
				scan, isScan := node.(*plan.Scan)
				holds = holds || isScan && scan.Source == s
			})
		}
	}
	return holds
}

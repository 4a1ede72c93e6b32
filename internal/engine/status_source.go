package engine

import (
	"fmt"

	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/endpoint"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/vector"
)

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

// correctable returns the event time from which the live version's results can be corrected, as of
// its last step: as a [Horizon] has it, and in seconds back from where a horizon is measured.
func (f *folder) correctable(at *store.Step) (since string, whole bool, seconds float64, err error) {
	earliest := correct.Beginning
	_, latest := correct.Span(at)
	back := func(to int64) float64 {
		if to == correct.Now || to == vector.MinTime {
			return 0
		}
		return max(unixSeconds(min(latest, f.config.Now().UnixMicro()))-unixSeconds(to), 0)
	}
	if !f.Whole(at) {
		past, err := f.Past()
		if err != nil {
			return "", false, 0, err
		}
		var exists bool
		if earliest, exists = past.Earliest(false); !exists {
			return "", false, 0, nil
		}
	}
	if earliest != correct.Beginning {
		return formatSince(earliest), false, back(earliest), nil
	}
	// A version that kept its first results has not read the first rows.
	earliest, _ = correct.Span(at)
	for _, entry := range f.Catalog().Versions {
		if entry.Remains != nil {
			earliest = min(earliest, entry.Remains.Earliest)
		} else if other, err := f.Standing(entry.Number); err == nil {
			first, _ := correct.Span(other)
			earliest = min(earliest, first)
		}
	}
	return formatTime(earliest), true, back(earliest), nil
}

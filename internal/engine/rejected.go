package engine

import (
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/endpoint"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/view"
	"github.com/reprise/reprise/vector"
)

// A Rejected row is one that was set aside.
type Rejected struct {
	Kind   string `json:"kind"` // "late", "bad", or "refused" by a sink
	Source string `json:"source,omitempty"`
	// Sink and Row, from 1, are set for a refused row. Raw is then its values.
	Sink string `json:"sink,omitempty"`
	Row  int64  `json:"row,omitempty"`
	// A record of a topic has Topic, Partition and Offset.
	Topic     string `json:"topic,omitempty"`
	Partition *int   `json:"partition,omitempty"`
	// File, Line and Offset are absent for a row that a window or a join made.
	// Raw is then its values.
	File   string `json:"file,omitempty"`
	Line   int64  `json:"line,omitempty"`
	Offset *int64 `json:"offset,omitempty"`
	Reason string `json:"reason"`
	// DelaySeconds is the delay that would have kept a late row. It is absent if
	// the row came after the input was declared complete.
	DelaySeconds int64 `json:"delay_seconds,omitempty"`
	// Raw is the record. JSON cannot hold it exactly unless it is valid UTF-8, and
	// RawBytes is then set too.
	Raw      string `json:"raw"`
	RawBytes []byte `json:"raw_base64,omitempty"`
}

// ReadRejected yields the rows that a version, or the live one for "", set aside,
// in input order, and then those that sinks refused. It stops at the first error.
func ReadRejected(config Config, version string) iter.Seq2[*Rejected, error] {
	return func(yield func(*Rejected, error) bool) {
		version, next := version, int64(0)
		_, err := look(config, func(f *folder) (none struct{}, _ error) {
			e, at, err := f.open(version)
			if err != nil {
				return none, err
			}
			// Another try goes on with the same version, after what has been pruned.
			version, next = correct.VersionName(e.Number), max(next, f.Catalog().Entry(e.Number).PrunedRejected)
			for row, err := range e.Rejected(next, at.Rejected.Rows) {
				if err != nil || !yield(describeRejected(e, at, row), nil) {
					return none, err
				}
				next++
			}
			if e.Number == f.Catalog().Live {
				f.yieldRefused(e, yield)
			}
			return none, nil
		})
		if err != nil {
			yield(nil, err)
		}
	}
}

func describeRejected(e *view.Edition, at *store.Step, row *store.Rejected) *Rejected {
	r := &Rejected{Kind: "bad", Source: e.Plan.Sources[row.Source].Name, Reason: row.Reason, Raw: string(row.Raw)}
	if row.Partition >= 0 {
		r.File, r.Line, r.Offset = at.Sources[row.Source].Partitions[row.Partition].Name, row.Line, &row.Offset
	}
	if end := strings.LastIndexByte(r.File, '['); end >= 0 && endpoint.IsTopic(e.Plan.Sources[row.Source]) {
		r.File, r.Topic, r.Partition = "", r.File[:end], &row.Partition
	}
	if !utf8.Valid(row.Raw) {
		r.RawBytes = row.Raw
	}
	if row.Late && row.Delay == vector.MaxTime {
		r.Kind, r.Reason = "late", "it came after --until end had declared the input complete"
	} else if row.Late {
		r.Kind, r.DelaySeconds = "late", (row.Delay-1)/vector.Second+1
	}
	return r
}

func (f *folder) yieldRefused(e *view.Edition, yield func(*Rejected, error) bool) {
	for _, sink := range e.Plan.Sinks {
		home, index, err := f.home(f.Catalog().Current(sink.Name))
		if err != nil {
			yield(nil, err)
			return
		}
		for row, err := range home.Refused(index) {
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(&Rejected{Kind: "refused", Sink: sink.Name, Row: row.Row + 1, Reason: row.Reason, Raw: row.Values}, nil) {
				return
			}
		}
	}
}

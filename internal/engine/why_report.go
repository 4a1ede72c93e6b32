package engine

import (
	"unicode/utf8"

	"github.com/reprise/reprise/connector/file"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/internal/view"
	"github.com/reprise/reprise/internal/why"
)

// An Explanation is the input behind one row of a sink. Each list is the first of as many as its total says.
type Explanation struct {
	Sink    string `json:"sink"`
	Version string `json:"version"`
	// ComputedBy is an earlier version if the row was kept from one.
	ComputedBy string `json:"computed_by"`
	// Row has a value for each of the Columns, as text, or nil for NULL.
	Columns []string  `json:"columns"`
	Row     []*string `json:"row"`
	// Matches counts the rows that have the values that were asked for. This is one of them.
	Matches int `json:"matches"`
	// Records is in order of source, partition and offset.
	Records       []InputRecord    `json:"records"`
	TotalRecords  int              `json:"total_records"`
	Lookups       []LookupRecord   `json:"lookups"`
	TotalLookups  int              `json:"total_lookups"`
	SetAside      []SetAsideRecord `json:"set_aside"`
	TotalSetAside int              `json:"total_set_aside"`
	Notes         []string         `json:"notes"`
	Read          InputRead        `json:"read"`
}

// An InputRecord is one record of a source. Its fields are as in [Rejected].
type InputRecord struct {
	Source    string `json:"source"`
	Topic     string `json:"topic,omitempty"`
	Partition *int   `json:"partition,omitempty"`
	File      string `json:"file,omitempty"`
	Line      int64  `json:"line,omitempty"`
	Offset    int64  `json:"offset"`
	Raw       string `json:"raw"`
	RawBytes  []byte `json:"raw_base64,omitempty"`
}

// A LookupRecord is one row of a lookup, as it was when it was joined.
type LookupRecord struct {
	Lookup string `json:"lookup"`
	// Row counts from 1. Line is absent where there are no lines.
	Row  int   `json:"row"`
	Line int64 `json:"line,omitempty"`
	// Raw is the record if that is text, and otherwise the values that the SQL uses.
	Raw string `json:"raw"`
}

// A SetAsideRecord is a record that is not behind a row, because it was late or bad.
type SetAsideRecord struct {
	Rejected
	// Belongs says that it otherwise would be. Of any other it is known only that it came at the right time.
	Belongs bool `json:"belongs"`
}

// InputRead is how much input an answer took.
type InputRead struct {
	// Offsets were read, where the version has read TotalOffsets: bytes of files, and records of topics.
	// A long span is read more than once, and counts each time.
	Offsets      int64 `json:"offsets"`
	TotalOffsets int64 `json:"total_offsets"`
	Rows         int64 `json:"rows"`
}

func (x *Explanation) addRecords(e *view.Edition, at *store.Step, answer *why.Answer) {
	x.TotalRecords, x.TotalSetAside, x.Read = answer.RecordCount, answer.SetAsideCount, InputRead{Offsets: answer.Offsets, Rows: answer.Rows}
	for _, record := range answer.Records {
		r := describeRejected(e, at, &record)
		x.Records = append(x.Records, InputRecord{r.Source, r.Topic, r.Partition, r.File, r.Line, *r.Offset, r.Raw, r.RawBytes})
	}
	for _, aside := range answer.Aside {
		x.SetAside = append(x.SetAside, SetAsideRecord{*describeRejected(e, at, &aside.Rejected), aside.Certain})
	}
	for _, source := range at.Sources {
		for _, p := range source.Partitions {
			x.Read.TotalOffsets += p.Offset - p.First
		}
	}
}

func (x *Explanation) addLookups(s *store.Store, p *Program, answer *why.Answer) error {
	x.TotalLookups = answer.LookupCount
	var rows *file.Whole
	for i, found := range answer.Lookups {
		l := p.lookups[found.Lookup]
		if i == 0 || found.Lookup != answer.Lookups[i-1].Lookup || found.Digest != answer.Lookups[i-1].Digest {
			contents, err := s.Lookup(found.Digest)
			if err != nil {
				return err
			}
			if rows, err = l.Records(contents); err != nil {
				return err
			}
		}
		record := LookupRecord{Lookup: l.Name, Row: found.Row + 1, Raw: string(text.AppendRow(nil, l.Stored, rows.Columns, found.Row))}
		if line := rows.Line(found.Row); line > 0 && utf8.Valid(rows.Record(found.Row)) {
			record.Raw = string(rows.Record(found.Row))
			if !l.Remote {
				record.Line = line
			}
		}
		x.Lookups = append(x.Lookups, record)
	}
	return nil
}

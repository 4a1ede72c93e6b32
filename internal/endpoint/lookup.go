package endpoint

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/reprise/reprise/internal/sql/plan"

	"github.com/reprise/reprise/connector/file"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/vector"
)

// A Lookup is a declared one, with its options read.
type Lookup struct {
	*plan.Lookup
	reading
	Place
	Refresh time.Duration // 0 for never
	// Read returns its contents as they are now.
	Read func(context.Context) ([]byte, error)
}

func configureLookup(l *plan.Lookup, o *options) (*Lookup, error) {
	name, err := o.connector("file", "postgres")
	if err != nil {
		return nil, err
	}
	spec := &Lookup{Lookup: l, Refresh: time.Duration(o.duration("refresh", 0)) * time.Microsecond}
	if name == "postgres" {
		spec.configurePostgres(o)
	} else {
		spec.Place = o.path()
		spec.reading = o.reading(l.Stored, FormatOf(spec.Path.Expanded))
		spec.Read = func(ctx context.Context) ([]byte, error) { return file.ReadLookup(ctx, *spec.Path) }
	}
	return spec, o.finish()
}

// Records decodes contents, and keeps the bytes and the line of each row.
func (l *Lookup) Records(contents []byte) (*file.Whole, error) {
	return l.ofFiles().DecodeWhole(contents, l.Stored)
}

// CheckStart stops contents that would decode, and then silently join nothing.
func (l *Lookup) CheckStart(contents []byte) error {
	if !l.hasHeader && !l.hasKeys {
		return nil
	}
	rows, err := l.Records(contents)
	switch {
	case err != nil:
		return fmt.Errorf("cannot read %s: %w", l.Shown, err)
	case l.hasHeader && rows.Empty:
		return diag.New(diag.Failed, "%s is empty, as a failed export would leave it", l.Shown).
			WithHint("if lookup %s is meant to have no rows, give the file its header", l.Name)
	}
	records := func(yield func([]byte) bool) {
		for row := range rows.Len {
			if !yield(rows.Record(row)) {
				return
			}
		}
	}
	return l.searchKeys(l.Stored, records, func(record []byte) []byte { return record }, math.MaxInt).judge("lookup "+l.Name, true, nil)
}

// Decode returns the rows of a lookup's contents. Every one must be good, since
// a missing one would silently change what it is joined to.
func (l *Lookup) Decode(contents []byte) (*vector.Batch, error) {
	rows, err := l.Records(contents)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", l.Shown, err)
	}
	fail := func(row int, problem string) error {
		if l.Remote {
			return diag.New(diag.Failed, "%s: %s", l.Shown, problem).WithHint("the row: %.500s\na lookup is used whole or not at all: mend the table and run again", rows.Record(row))
		}
		return diag.New(diag.Failed, "%s: %s", diag.Place(l.Shown, rows.Line(row), int64(row)), problem).
			WithHint("a lookup is used whole or not at all: mend the file and run again")
	}
	if len(rows.Bad) > 0 {
		return nil, fail(rows.Bad[0].Row, rows.Bad[0].Reason)
	}
	if columns := vector.Pick(nil, rows.Columns, l.Key); len(columns) > 0 {
		var keys state.Index
		var encoded state.List
		encoded.Encode(columns, rows.Len)
		for row := range rows.Len {
			if state.AnyNull(columns, row) {
				return nil, fail(row, "the PRIMARY KEY is NULL")
			}
			key := encoded.Key(uint32(row))
			if earlier := int(keys.Add(key, key.Hash())); earlier != row && l.Remote {
				return nil, fail(row, "two rows have the same PRIMARY KEY")
			} else if earlier != row && rows.Line(earlier) == 0 {
				return nil, fail(row, fmt.Sprintf("the PRIMARY KEY is the same as at offset %d", earlier))
			} else if earlier != row {
				return nil, fail(row, fmt.Sprintf("the PRIMARY KEY is the same as on line %d", rows.Line(earlier)))
			}
		}
	}
	return &vector.Batch{Len: rows.Len, Columns: rows.Columns}, nil
}

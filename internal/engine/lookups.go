package engine

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/reprise/reprise/connector/file"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/vector"
)

// Lookups says what to do about a lookup that has changed since it was pinned.
type Lookups string

// The choices. The zero value refuses to resume.
const (
	LookupsPinned  Lookups = "pinned"  // keep the copy
	LookupsCurrent Lookups = "current" // use the new one from here on
)

// pinLookups returns the digest of the copy of each lookup that new steps use,
// given those that the last step used, if there was one.
func (p *Program) pinLookups(s *store.Store, pinned []string, options RunOptions) ([]string, error) {
	command := func(choice Lookups) string {
		retry := options
		retry.Lookups = choice
		return p.runCommand(retry)
	}
	if options.Lookups == LookupsPinned && pinned != nil {
		return pinned, nil
	}
	digests := make([]string, len(p.lookups))
	for i, l := range p.lookups {
		contents, err := file.ReadLookup(l.path)
		if err == nil {
			digests[i] = store.LookupDigest(contents)
		}
		switch {
		case pinned == nil && err != nil:
			return nil, diag.New(diag.Failed, "%w", err).WithHint(relativePaths, p.name)
		case pinned == nil:
		case err != nil:
			return nil, diag.New(diag.Refused, "%w", err).WithWay("keep the pinned copy", command(LookupsPinned))
		case digests[i] == pinned[i]:
			continue
		case options.Lookups != LookupsCurrent:
			return nil, diag.New(diag.Refused, "%s has changed since lookup %s was pinned", l.path.Written, l.Name).
				WithWay("keep the pinned copy", command(LookupsPinned)).
				WithWay("use the new one from now", command(LookupsCurrent))
		}
		if err := l.checkStart(contents); err != nil {
			return nil, err
		}
		if err := s.PinLookup(contents); err != nil {
			return nil, err
		}
	}
	return digests, nil
}

// checkStart stops contents that would decode, and then silently join nothing.
func (l *lookupSpec) checkStart(contents []byte) error {
	if l.hasHeader && len(contents) == 0 {
		return diag.New(diag.Failed, "%s is empty, as a failed export would leave it", l.path.Written).
			WithHint("if lookup %s is meant to have no rows, give the file its header", l.Name)
	}
	return l.checkKeys("lookup "+l.Name, l.Stored, bytes.Lines(bytes.TrimPrefix(contents, []byte("\ufeff"))))
}

// decode returns the rows of a lookup's contents. Every one must be good, since
// a missing one would silently change what it is joined to.
func (l *lookupSpec) decode(contents []byte) (*vector.Batch, error) {
	layout, err := l.input.Layout(contents, true)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", l.path.Written, err)
	}
	data := slices.Grow(contents[layout.Start():], 1+format.Padding)
	if !bytes.HasSuffix(data, []byte("\n")) {
		data = append(data, '\n')
	}
	rows := format.NewRows(l.Stored)
	l.input.NewDecoder().Decode(layout, data, rows)
	line := func(row int) int {
		return 1 + bytes.Count(contents[:layout.Start()+int(rows.Records[row].Start)], []byte("\n"))
	}
	fail := func(row int, problem string) error {
		return diag.New(diag.Failed, "%s:%d: %s", l.path.Written, line(row), problem).WithHint("a lookup is used whole or not at all: mend the file and run again")
	}
	if len(rows.Bad) > 0 {
		return nil, fail(rows.Bad[0].Row, rows.Bad[0].Reason)
	}
	if columns := vector.Pick(nil, rows.Columns, l.Key); len(columns) > 0 {
		var keys state.Index
		var encoded state.List
		encoded.Encode(columns, len(rows.Records))
		for row := range rows.Records {
			if state.AnyNull(columns, row) {
				return nil, fail(row, "the PRIMARY KEY is NULL")
			}
			key := encoded.Key(uint32(row))
			if earlier := int(keys.Add(key, key.Hash())); earlier != row {
				return nil, fail(row, fmt.Sprintf("the PRIMARY KEY is the same as on line %d", line(earlier)))
			}
		}
	}
	return &vector.Batch{Len: len(rows.Records), Columns: rows.Columns}, nil
}

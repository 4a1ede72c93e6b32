package file

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/vector"
)

// Restate implements [connector.Restater]. The cursor is saved on both sides of
// the file, so a crash can repeat only the last one, and under the same name.
func (s *Sink) Restate(_ context.Context, changes connector.Changes, after connector.Cursor) error {
	err := s.save()
	if err == nil && len(changes.Kinds) > 0 {
		err = s.writeRestatement(changes)
	}
	if err == nil {
		s.written.rows = after.Rows
		err = s.save()
	}
	return s.fail(err)
}

func (s *Sink) writeRestatement(changes connector.Changes) error {
	fields := s.restatementColumns(changes.Previous)
	output, err := s.NewOutput(fields)
	if err != nil {
		return err
	}
	labels := vector.NewBatch(vector.TypesOf(fields[:3]), nil)
	labels.Resize(len(changes.Kinds))
	for row, kind := range changes.Kinds {
		c := labels.Columns
		c[0].Strings[row], c[1].Ints[row], c[2].Strings[row] = kind.String(), int64(changes.Version), changes.IDs[row]
	}
	columns := slices.Concat(labels.Columns, changes.After.Columns[:len(s.Columns)], changes.Before.Columns)
	data := output.AppendRows(output.AppendHeader(nil), columns, 0, labels.Len)

	path := s.resolve(s.restatementName(s.written.rows))
	if err := disk.MakeFolder(s.Files, filepath.Dir(path), fs.ModePerm); err != nil {
		return err
	}
	return disk.Replace(s.Files, path, data)
}

// restatementColumns keeps the query's names. Any other that is taken gets an
// underscore at its end.
func (s *Sink) restatementColumns(previous []vector.Field) []vector.Field {
	taken := map[string]bool{}
	for _, column := range s.Columns {
		taken[strings.ToLower(column.Name)] = true
	}
	added := func(name string, t vector.Type) vector.Field {
		for taken[strings.ToLower(name)] {
			name += "_"
		}
		taken[strings.ToLower(name)] = true
		return vector.Field{Name: name, Type: t}
	}
	fields := append([]vector.Field{
		added("reprise_change", vector.Of(vector.Varchar)),
		added("reprise_version", vector.Of(vector.Integer)),
		added("reprise_id", vector.Of(vector.Varchar)),
	}, s.Columns...)
	for _, column := range previous {
		fields = append(fields, added("previous_"+column.Name, column.Type))
	}
	return fields
}

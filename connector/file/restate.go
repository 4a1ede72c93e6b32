package file

import (
	"context"
	"hash/crc32"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/vector"
)

// Restate implements [connector.Restater]. The cursor is saved on both sides of
// the file, so a crash can repeat only the last one, and under the same name.
func (s *Sink) Restate(_ context.Context, changes connector.Changes, after connector.Cursor) error {
	writing, rows, err := s.restatement(changes)
	if err != nil {
		return err
	}
	if err = s.last.save(); err == nil && rows != nil {
		err = s.writeRestatement(writing, rows, after)
	}
	if err == nil {
		s.written.rows = after.Rows
		err = s.last.save()
	}
	return s.fail(err)
}

// restatement returns the rows of a file of changes, or nil for none, and how to write them.
func (s *SinkConfig) restatement(changes connector.Changes) (Writing, *vector.Batch, error) {
	fields := s.restatementColumns(changes.Previous)
	writing, err := s.NewWriting(fields)
	if err != nil || len(changes.Kinds) == 0 {
		return writing, nil, err
	}
	rows := s.restatementRows(fields, changes)
	return writing, rows, writing.check(rows.Columns, rows.Len)
}

func (s *SinkConfig) restatementRows(fields []vector.Field, changes connector.Changes) *vector.Batch {
	rows := vector.NewBatch(vector.TypesOf(fields[:3]), nil)
	rows.Resize(len(changes.Kinds))
	for row, kind := range changes.Kinds {
		c := rows.Columns
		c[0].Strings[row], c[1].Ints[row], c[2].Strings[row] = kind.String(), int64(changes.Version), changes.IDs[row]
	}
	rows.Columns = slices.Concat(rows.Columns, changes.After.Columns[:len(s.Columns)], changes.Before.Columns)
	return rows
}

func (s *Sink) writeRestatement(writing Writing, rows *vector.Batch, after connector.Cursor) error {
	name := s.restatementName(s.written.rows)
	data, err := writing.whole(rows)
	if err == nil {
		err = disk.MakeFolder(s.Files, s.resolve(path.Dir(name)), fs.ModePerm)
	}
	if err == nil {
		err = s.describe(path.Dir(name), writing.Output)
	}
	if err == nil {
		err = disk.Replace(s.Files, s.resolve(name), data)
	}
	if err != nil {
		return err
	}
	return s.storeSum(name, fileSum{rows: after.Rows, length: int64(len(data)), checksum: crc32.Checksum(data, castagnoli)})
}

// restatementColumns keeps the query's names. Any other that is taken gets an
// underscore at its end.
func (s *SinkConfig) restatementColumns(previous []vector.Field) []vector.Field {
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

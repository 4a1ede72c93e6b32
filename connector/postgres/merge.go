package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/vector"
)

// changes is the rows of one write.
type changes struct {
	batches []*vector.Batch
	rows    int
	// deletions has each pattern of NULLs among the deleted keys, a bit for a column.
	deletions []uint32
	// mayEmpty says that the table could be left with no rows.
	mayEmpty bool
}

func (s *sink) survey(batches []*vector.Batch) changes {
	c := changes{batches: batches}
	for _, b := range batches {
		c.rows += b.Len
		for row := range b.Weights {
			if !isDeletion(b, row) {
				continue
			}
			var nulls uint32
			for bit, column := range s.Key {
				if b.Columns[column].IsNull(row) {
					nulls |= 1 << bit
				}
			}
			if !slices.Contains(c.deletions, nulls) {
				c.deletions = append(c.deletions, nulls)
			}
		}
	}
	c.mayEmpty = len(c.deletions) > 0
	return c
}

// changeColumn names the column that orders staged rows and marks deletions.
func (s *sink) changeColumn() string {
	name := "change"
	for i := 0; hasColumn(s.Columns, name); i++ {
		name = fmt.Sprint("change", i)
	}
	return name
}

// merge copies rows to a temporary table, and applies each key's last change.
func (s *sink) merge(ctx context.Context, c changes) error {
	columns, definitions, change := list(s.Columns, columnName), list(s.Columns, columnDefinition), s.changeColumn()
	// Behind a pooler the session may have another sink's, which would read our bytes as its own types.
	stagingTable := fmt.Sprintf("pg_temp.reprise_staging_%x", xxh3.HashString(definitions))
	err := s.conn.run(ctx, fmt.Sprintf(`SET LOCAL work_mem = '64MB'; SET LOCAL client_min_messages = warning;
		CREATE TEMPORARY TABLE IF NOT EXISTS %s (%s, %s bigint) ON COMMIT DELETE ROWS`, stagingTable, definitions, change))
	if err != nil {
		return err
	}
	if err := s.copyInto(ctx, stagingTable, newCopyStream(s.Columns, c.batches, true), columns+", "+change); err != nil {
		return err
	}
	last := s.lastChanges(stagingTable)
	var sql strings.Builder
	for _, nulls := range c.deletions {
		fmt.Fprintf(&sql, `DELETE FROM %s AS held USING %s WHERE last.%s %% 2 = 1`, s.table, last, change)
		// IS NOT DISTINCT FROM would need only one statement, but cannot use the index.
		for bit, column := range s.key {
			if nulls>>bit&1 == 0 {
				fmt.Fprintf(&sql, ` AND held.%s = last.%[1]s`, quote(column.Name))
			} else {
				fmt.Fprintf(&sql, ` AND held.%s IS NULL AND last.%[1]s IS NULL`, quote(column.Name))
			}
		}
		sql.WriteString(";")
	}
	action := "NOTHING"
	if values := slices.DeleteFunc(slices.Clone(s.Columns), func(f vector.Field) bool { return hasColumn(s.key, f.Name) }); len(values) > 0 {
		action = "UPDATE SET " + list(values, func(f vector.Field) string { return quote(f.Name) + " = excluded." + quote(f.Name) })
	}
	fmt.Fprintf(&sql, `INSERT INTO %s (%s) SELECT %[2]s FROM %s WHERE %s %% 2 = 0 ON CONFLICT (%s) DO %s`,
		s.table, columns, last, change, list(s.key, columnName), action)
	return s.conn.run(ctx, sql.String())
}

// lastChanges returns a table, named last, of each key's last row among some that were staged.
func (s *sink) lastChanges(staged string) string {
	// Any order brings equal keys together, and that of bytes is the quickest.
	order := list(s.key, func(f vector.Field) string {
		if f.Type.Kind == vector.Varchar {
			return quote(f.Name) + ` COLLATE "C"`
		}
		return quote(f.Name)
	})
	return fmt.Sprintf(`(SELECT DISTINCT ON (%s) * FROM %s ORDER BY %[1]s, %[3]s DESC) AS last`, order, staged, s.changeColumn())
}

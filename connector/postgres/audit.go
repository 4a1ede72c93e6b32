package postgres

import (
	"context"
	"fmt"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/vector"
)

const publishedTable = "pg_temp.reprise_published"

// An auditor copies what was published to a temporary table, and has the server compare the two.
// It stays in one transaction, whose snapshot has the table as of its cursor.
type auditor struct {
	table *sink // which is never opened
	// columns are those that are compared.
	columns          []vector.Field
	staged, compared int64
}

// Auditor implements [connector.Auditable].
func (s *sink) Auditor() connector.Auditor {
	return &auditor{table: &sink{SinkConfig: s.SinkConfig, key: s.key}, columns: s.Columns}
}

func (a *auditor) Open(ctx context.Context, owner string, version int) (cursor connector.Cursor, _ error) {
	s := a.table
	err := s.begin(ctx, version, func(ctx context.Context) error {
		if err := s.conn.run(ctx, beginning(oneSnapshot)); err != nil {
			return err
		}
		if err := s.findCursor(ctx, ""); err != nil {
			return err
		}
		if err := s.admit(ctx, owner); err != nil || s.found.table == 0 {
			return err
		}
		if err := s.vetTable(ctx); err != nil {
			return err
		}
		err := s.conn.run(ctx, fmt.Sprintf(`SET LOCAL work_mem = '64MB'; CREATE TEMPORARY TABLE %s (%s, %s bigint)`,
			publishedTable, list(s.Columns, columnDefinition), s.changeColumn()))
		if err == nil {
			cursor = s.saved.Cursor
		} else if hasState(err, insufficientPrivilege) {
			return nil // then nothing is compared
		}
		return err
	})
	if err != nil {
		s.conn.close()
	}
	return cursor, explain(ctx, "examine", s.Shown, err)
}

func (a *auditor) Write(ctx context.Context, batches []*vector.Batch, after connector.Cursor) error {
	s := a.table
	return explain(ctx, "examine", s.Shown, s.conn.watch(ctx, func(ctx context.Context) error {
		rows := newCopyStream(s.Columns, batches, true)
		rows.count = uint64(a.staged)
		err := s.copyInto(ctx, publishedTable, rows, list(s.Columns, columnName)+", "+s.changeColumn())
		if a.staged = int64(rows.count); err != nil || after.Rows < s.saved.Rows {
			return err
		}
		stray, err := a.compare(ctx)
		if stray == "" {
			return err
		}
		return diag.New(diag.Failed, "the row %.500s of the table %s is not what was published", stray, s.shownTable()).
			WithWay("write all of the output again", s.dropAdvice())
	}))
}

// Restate leaves marks out of the comparison, since it does not know those of a row that goes.
func (a *auditor) Restate(ctx context.Context, c connector.Changes, after connector.Cursor) error {
	a.columns = a.table.Columns[:len(c.Previous)]
	return a.Write(ctx, []*vector.Batch{a.table.asWrites(restatement{Changes: c, removes: true})}, after)
}

// compare returns a row of the table that was not published, if it has any. Users may delete rows.
func (a *auditor) compare(ctx context.Context) (stray string, err error) {
	s, columns := a.table, list(a.columns, columnName)
	rows, change := publishedTable, s.changeColumn()
	if len(s.key) > 0 {
		rows = s.lastChanges(publishedTable)
	}
	published := fmt.Sprintf(`SELECT %s FROM %s WHERE %s %% 2 = 0`, columns, rows, change)
	if len(s.key) == 0 {
		published += fmt.Sprintf(` EXCEPT ALL SELECT %s FROM %s WHERE %s %% 2 = 1`, columns, rows, change)
	}
	err = s.conn.QueryRow(ctx, fmt.Sprintf(`SELECT (SELECT count(*) FROM %s) - count(*), coalesce(min(ROW(%s)::text), '')
		FROM (SELECT %[2]s FROM %[1]s EXCEPT ALL (%[3]s)) AS strays`, s.table, columns, published)).Scan(&a.compared, &stray)
	return stray, err
}

// Commit counts what it can of a table that has gone on past the rows that were given.
func (a *auditor) Commit(ctx context.Context) error {
	if a.staged == 0 || a.compared > 0 {
		return nil
	}
	return explain(ctx, "examine", a.table.Shown, a.table.conn.watch(ctx, func(ctx context.Context) error {
		_, err := a.compare(ctx)
		return err
	}))
}

func (a *auditor) Compared() int64 { return a.compared }

// Close ends the transaction, and the temporary table with it.
func (a *auditor) Close() error { return a.table.Close() }

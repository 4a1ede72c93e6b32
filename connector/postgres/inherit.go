package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/vector"
)

// A legacy is an earlier version's table.
type legacy struct {
	*sink   // of that version, and never opened
	columns []storedColumn
}

// findLegacy refuses unless a version's table is as owner left it.
func (s *sink) findLegacy(ctx context.Context, owner string, version int) (legacy, error) {
	l := legacy{sink: &sink{SinkConfig: s.SinkConfig, conn: s.conn, view: s.view, cursors: s.cursors, version: version, table: s.view.ofVersion(version)}}
	if err := l.findCursor(ctx, ""); err != nil {
		return l, err
	}
	table, err := s.conn.find(ctx, l.table)
	if err != nil {
		return l, err
	}
	if table == 0 || table != l.saved.table || l.saved.owner != owner {
		return l, l.cannotKeep("is gone")
	}
	found, err := l.examine(ctx)
	if l.columns = found.columns; err == nil && l.saved.filled && !found.filled {
		return l, l.cannotKeep("has been emptied")
	}
	return l, err
}

func (l legacy) cannotKeep(problem string) error {
	return diag.New(diag.Refused, "the rows of %s cannot be kept: the table %s", l.shownTable(), problem).
		WithWay("compute those rows again", "reprocess without --since")
}

// source returns the column that fills one of the new table's, if there is any.
func (l legacy) source(f vector.Field) (storedColumn, bool) {
	i := slices.IndexFunc(l.columns, func(c storedColumn) bool { return c.Name == f.Name })
	if i < 0 {
		i = slices.IndexFunc(l.columns, func(c storedColumn) bool { return strings.EqualFold(c.Name, f.Name) })
	}
	if i < 0 {
		return storedColumn{}, false
	}
	return l.columns[i], true
}

// value returns SQL for a column of the new table, from the row "held".
func (l legacy) value(f vector.Field) string {
	if column, found := l.source(f); found {
		return fmt.Sprintf(`held.%s::%s`, quote(column.Name), typeName(f.Type))
	}
	return "NULL::" + typeName(f.Type)
}

// checkCasts tries every value whose type changes.
func (l legacy) checkCasts(ctx context.Context) error {
	for _, f := range l.Columns {
		column, found := l.source(f)
		if !found || column.Type == typeName(f.Type) {
			continue
		}
		err := l.conn.run(ctx, fmt.Sprintf(`SELECT count(%s) FROM %s AS held`, l.value(f), l.table))
		if refusesCast(err) {
			return l.cannotKeep(fmt.Sprintf("has the column %s as %s, which cannot be cast to %s: %s", quote(column.Name), column.Type, typeName(f.Type), describe(err)))
		} else if err != nil {
			return err
		}
	}
	return nil
}

// refusesCast includes "not supported", which is what a NaN gets on its way to an integer.
func refusesCast(err error) bool { return hasState(err, cannotCoerce, dataException, "0A") }

func (s *sink) Inherit(ctx context.Context, from connector.Legacy) error {
	return s.change(ctx, func(ctx context.Context) error {
		var l legacy
		err := s.conn.transact(ctx, func() (err error) {
			l, err = s.findLegacy(ctx, s.saved.owner, from.Version)
			return err
		})
		if err != nil || from.Rows == 0 {
			return err
		}
		if l.saved.Rows < from.Rows {
			return l.cannotKeep("holds fewer than were published")
		}
		err = s.store(ctx, changes{rows: 1, mayEmpty: true}, connector.Cursor{Rows: from.Rows},
			func(ctx context.Context, _ changes) error { return s.inherit(ctx, l, from) })
		if refusesCast(err) || blamesRow(err) {
			return l.cannotKeep(fmt.Sprintf("has a row that %s cannot take: %s", s.shownTable(), describe(err)))
		}
		return err
	})
}

func (s *sink) inherit(ctx context.Context, l legacy, from connector.Legacy) error {
	matched := slices.Clone(from.Key)
	for i := 0; len(from.Key) == 0 && i < len(from.Columns); i++ {
		matched = append(matched, i)
	}
	q := search{columns: vector.Pick(nil, from.Columns, matched)}
	if err := s.conn.run(ctx, q.start()); err != nil {
		return err
	}
	for b, err := range from.Rest {
		if err == nil {
			err = s.seek(ctx, q, &vector.Batch{Len: b.Len, Columns: vector.Pick(nil, b.Columns, matched)})
		}
		if err != nil {
			return err
		}
	}
	// A table records no order but that of its storage, so the copy keeps to that.
	kept := fmt.Sprintf(`FROM %s AS held WHERE NOT EXISTS (SELECT FROM (%s) AS rest WHERE rest.place = held.ctid)`, l.table, q.places(l.table))
	if len(s.key) > 0 {
		kept = fmt.Sprintf(`FROM %s AS held WHERE held.ctid IN (SELECT max(held.ctid) %s GROUP BY %s)`, l.table, kept, list(s.key, l.value))
	}
	// The planner expects few rows to be found, and would compare each with every row of the table.
	return s.conn.run(ctx, fmt.Sprintf(`SET LOCAL enable_nestloop = off; ANALYZE %s; INSERT INTO %s (%s) SELECT %s %s ORDER BY held.ctid`,
		soughtTable, s.table, list(s.Columns, columnName), list(s.Columns, l.value), kept))
}

// seek adds rows to soughtTable. It passes over any that the server cannot
// hold, since those were set aside and are in no table.
func (s *sink) seek(ctx context.Context, q search, b *vector.Batch) error {
	if err := s.conn.run(ctx, `SAVEPOINT seek`); err != nil {
		return err
	}
	err := s.copyColumns(ctx, soughtTable, q.fields(), b.Columns, b.Len)
	if err == nil {
		return s.conn.run(ctx, `RELEASE seek`)
	} else if !hasState(err, dataException) {
		return err
	}
	if err := s.conn.run(ctx, `ROLLBACK TO seek; RELEASE seek`); err != nil || b.Len <= 1 {
		return err
	}
	for _, bounds := range [][2]int{{0, b.Len / 2}, {b.Len / 2, b.Len}} {
		half := b.Like()
		half.AppendRange(b, bounds[0], bounds[1])
		if err := s.seek(ctx, q, half); err != nil {
			return err
		}
	}
	return nil
}

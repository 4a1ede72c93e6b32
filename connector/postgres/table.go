package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/reprise/reprise/internal/diag"
)

// storageQuery gives the number of a table's file.
const storageQuery = `SELECT coalesce(pg_relation_filenode(to_regclass($1)), 0)`

// prepare makes the table and view if neither exists, and otherwise checks them
// against the locked cursor.
func (s *sink) prepare(ctx context.Context, owner string) error {
	var table, view uint32
	err := s.conn.QueryRow(ctx, `SELECT coalesce(to_regclass($1)::oid, 0), coalesce(to_regclass($2)::oid, 0)`,
		s.table.String(), s.view.String()).Scan(&table, &view)
	switch {
	case err != nil:
		return err
	case table == 0 && view == 0:
		return s.create(ctx)
	case s.saved.table == 0 && table != 0:
		return diag.New(diag.Refused, "%s is already taken, by a table that has no cursor in %s", s.shownTable(), cursorsName).
			WithHint("either Reprise did not make it, or its cursor was lost").
			WithWay("keep it", "give the sink another table").
			WithWay("write anew", s.dropAdvice())
	case view != 0 && view != s.saved.view:
		return s.taken()
	case s.saved.owner != owner:
		return diag.New(diag.Refused, "%s holds output that this state folder did not write", s.Shown).
			WithWay("continue that output", "pass the state folder that wrote it with --state").
			WithWay("write anew", s.dropAdvice()+", or give the sink another table")
	case table == 0:
		return s.tampered("is missing")
	}
	found, err := s.examine(ctx)
	if err != nil {
		return err
	}
	if found.table == s.saved.table && !found.filled && s.saved.Rows == 0 && s.misfit(found) != "" {
		if err := s.conn.run(ctx, fmt.Sprintf(`DROP VIEW IF EXISTS %s; DROP TABLE %s`, s.view, s.table)); err != nil {
			return err
		}
		return s.create(ctx)
	}
	if err := s.accept(found); err != nil || view != 0 {
		return err
	}
	return s.createView(ctx)
}

// create makes the table and view, and starts the cursor again.
func (s *sink) create(ctx context.Context) error {
	s.saved = cursorRow{key: list(s.key, columnName)}
	sql := fmt.Sprintf(`CREATE TABLE %s (%s)`, s.table, list(s.Columns, columnDefinition))
	if len(s.key) > 0 {
		// A key that may be NULL cannot be the replica identity, and with none a
		// table that is published for logical replication refuses updates.
		sql += fmt.Sprintf(`; ALTER TABLE %s ADD UNIQUE NULLS NOT DISTINCT (%s), REPLICA IDENTITY FULL`, s.table, s.saved.key)
	}
	if err := s.define(ctx, sql); err != nil {
		return err
	}
	found, err := s.examine(ctx)
	if err != nil {
		return err
	}
	s.saved.table, s.storage = found.table, found.storage
	return s.createView(ctx)
}

func (s *sink) createView(ctx context.Context) error {
	return s.define(ctx, fmt.Sprintf(`CREATE VIEW %s AS SELECT * FROM %s`, s.view, s.table))
}

// define runs a CREATE, whose name may belong to a type though no relation has it.
func (s *sink) define(ctx context.Context, sql string) error {
	err := s.conn.run(ctx, sql)
	if hasState(err, duplicateObject) {
		return s.taken()
	}
	return err
}

// A shape is the table as it is now.
type shape struct {
	table, storage uint32
	names, types   []string
	unique         bool // whether a constraint keeps the sink's key unique
	filled         bool
}

func (s *sink) examine(ctx context.Context) (found shape, err error) {
	key := make([]string, len(s.key))
	for i, column := range s.key {
		key[i] = column.Name
	}
	err = s.conn.QueryRow(ctx, fmt.Sprintf(`
		WITH columns AS (SELECT * FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped)
		SELECT to_regclass($1)::oid, (%s),
			ARRAY(SELECT attname::text FROM columns ORDER BY attnum),
			ARRAY(SELECT format_type(atttypid, atttypmod) FROM columns ORDER BY attnum),
			EXISTS (SELECT FROM pg_constraint WHERE conrelid = to_regclass($1) AND contype IN ('u', 'p')
				AND conkey <@ ARRAY(SELECT attnum FROM columns WHERE attname::text = ANY ($2::text[]))
				AND cardinality(conkey) = cardinality($2::text[])),
			EXISTS (SELECT FROM %s)`, storageQuery, s.table), s.table.String(), key).
		Scan(&found.table, &found.storage, &found.names, &found.types, &found.unique, &found.filled)
	return found, err
}

// inspect refuses a table that is not as we left it.
func (s *sink) inspect(ctx context.Context) error {
	found, err := s.examine(ctx)
	if err != nil {
		return err
	}
	return s.accept(found)
}

func (s *sink) accept(found shape) error {
	switch misfit := s.misfit(found); {
	case found.table != s.saved.table:
		return s.tampered("has been dropped and made again")
	case misfit != "":
		return s.tampered(misfit)
	case s.saved.filled && !found.filled:
		return s.tampered("has been emptied")
	}
	s.storage = found.storage
	return nil
}

// misfit says how a table's columns or key differ from the sink's, if they do.
func (s *sink) misfit(found shape) string {
	for _, column := range s.Columns {
		if i := slices.Index(found.names, column.Name); i < 0 {
			return "has no column " + quote(column.Name)
		} else if wanted := typeName(column.Type); found.types[i] != wanted {
			return fmt.Sprintf("has the column %s as %s, and the sink writes %s", quote(column.Name), found.types[i], wanted)
		}
	}
	for _, name := range found.names {
		if !hasColumn(s.Columns, name) {
			return fmt.Sprintf("has a column %s that the sink does not write", quote(name))
		}
	}
	if key := list(s.key, columnName); key != s.saved.key {
		return fmt.Sprintf("was written with the key (%s), and the sink now has (%s)", s.saved.key, key)
	} else if key != "" && !found.unique {
		return fmt.Sprintf("has lost its constraint UNIQUE NULLS NOT DISTINCT (%s)", key)
	}
	return ""
}

// shownTable is what messages call the version's table.
func (s *sink) shownTable() string {
	if last := len(s.Shown) - 1; last > 0 && s.Shown[last] == '"' {
		return fmt.Sprintf(`%s_v%d"`, s.Shown[:last], s.version)
	}
	return fmt.Sprintf("%s_v%d", s.Shown, s.version)
}

func (s *sink) dropAdvice() string {
	return fmt.Sprintf("DROP VIEW IF EXISTS %s; DROP TABLE IF EXISTS %s", s.Shown, s.shownTable())
}

func (s *sink) taken() error {
	return diag.New(diag.Refused, "%s is already taken in PostgreSQL, by something that Reprise did not make", s.Shown).
		WithWay("go on", "give the sink another table, or rename what has the name")
}

func (s *sink) tampered(problem string) error {
	return diag.New(diag.Refused, "the table %s %s", s.shownTable(), problem).
		WithWay("go on", "undo that change").
		WithWay("write all of the output again", s.dropAdvice())
}

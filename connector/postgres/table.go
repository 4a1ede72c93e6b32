package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/vector"
)

// storageQuery gives the number of a table's file.
const storageQuery = `SELECT coalesce(pg_relation_filenode(to_regclass($1)), 0)`

// prepare makes whatever is missing of the table and view, and checks the rest
// against the locked cursor.
func (s *sink) prepare(ctx context.Context, owner string) error {
	if err := s.admit(ctx, owner); err != nil {
		return err
	}
	if s.found.table == 0 {
		return s.create(ctx)
	}
	found, err := s.examine(ctx)
	if err != nil {
		return err
	}
	if s.isDisposable(found) {
		sql := fmt.Sprintf(`DROP TABLE %s`, s.table)
		if s.found.shown == s.version {
			sql, s.found.view = fmt.Sprintf(`DROP VIEW %s; %s`, s.view, sql), 0
		}
		if err := s.conn.run(ctx, sql); err != nil {
			return err
		}
		return s.create(ctx)
	}
	if err := s.accept(found); err != nil {
		return err
	}
	return s.showIfFirst(ctx)
}

// isDisposable reports whether the table does not fit the sink, and never had a row.
func (s *sink) isDisposable(found shape) bool {
	return found.table == s.saved.table && !found.filled && s.saved.Rows == 0 && s.misfit(found) != ""
}

// relations is what has the sink's names. A missing one has the oid 0.
type relations struct {
	table, view uint32
	// viewOwner wrote the view. It is "" if no version's cursor knows it.
	viewOwner string
	// shown is the version whose table, shownTable, the view reads.
	shown      int
	shownTable uint32
}

// findRelations sets s.found. The version that made the view has it in its
// cursor, and every version looks in all the sink's cursors, so a switch need
// not wait for another version's writer.
func (s *sink) findRelations(ctx context.Context) error {
	var cursors uint32
	s.found = relations{}
	f := &s.found
	err := s.conn.QueryRow(ctx, `SELECT coalesce(to_regclass($1)::oid, 0), coalesce(to_regclass($2)::oid, 0), coalesce(to_regclass($3)::oid, 0)`,
		s.table.String(), s.view.String(), s.cursors.String()).Scan(&f.table, &f.view, &cursors)
	if err != nil || f.view == 0 || cursors == 0 {
		return err
	}
	return s.conn.QueryRow(ctx, fmt.Sprintf(`
		WITH shown AS (SELECT version, data_table::oid FROM %s WHERE name = $1 AND data_table::oid IN (
			SELECT refobjid FROM pg_depend JOIN pg_rewrite r ON r.oid = objid
			WHERE classid = 'pg_rewrite'::regclass AND refclassid = 'pg_class'::regclass AND ev_class = $2) ORDER BY version LIMIT 1)
		SELECT coalesce((SELECT min(owner) FROM %[1]s WHERE name = $1 AND data_view::oid = $2), ''),
			coalesce((SELECT version FROM shown), 0), coalesce((SELECT data_table FROM shown), 0)`, s.cursors), s.view.name, f.view).
		Scan(&f.viewOwner, &f.shown, &f.shownTable)
}

// admit sets s.found, and refuses names that owner may not use.
func (s *sink) admit(ctx context.Context, owner string) error {
	switch err, f := s.findRelations(ctx), &s.found; {
	case err != nil:
		return err
	case s.saved.table == 0 && f.table != 0:
		return diag.New(diag.Refused, "%s is already taken, by a table that has no cursor in %s", s.shownTable(), cursorsName).
			WithHint("either Reprise did not make it, or its cursor was lost").
			WithWay("keep it", "give the sink another table").
			WithWay("write anew", s.dropAdvice())
	case f.view != 0 && f.viewOwner == "":
		return taken(s.Shown)
	case f.view != 0 && f.viewOwner != owner, f.table != 0 && s.saved.owner != owner:
		return diag.New(diag.Refused, "%s holds output that this state folder did not write", s.Shown).
			WithWay("continue that output", "pass the state folder that wrote it with --state").
			WithWay("or, if that is lost", "run with --adopt").
			WithWay("write anew", s.dropAdvice()+", or give the sink another table")
	case f.table == 0 && f.shown == s.version:
		return s.tampered("is missing")
	}
	return nil
}

// create makes the table, and starts the cursor again.
func (s *sink) create(ctx context.Context) error {
	s.saved = cursorRow{key: list(s.key, columnName)}
	sql := fmt.Sprintf(`CREATE TABLE %s (%s)`, s.table, list(s.Columns, columnDefinition))
	if len(s.key) > 0 {
		// A key that may be NULL cannot be the replica identity, and with none a
		// table that is published for logical replication refuses updates.
		sql += fmt.Sprintf(`; ALTER TABLE %s ADD UNIQUE NULLS NOT DISTINCT (%s), REPLICA IDENTITY FULL`, s.table, s.saved.key)
	}
	if err := s.define(ctx, s.shownTable(), sql); err != nil {
		return err
	}
	found, err := s.examine(ctx)
	if err != nil {
		return err
	}
	s.saved.table, s.storage = found.table, found.storage
	return s.showIfFirst(ctx)
}

// define runs a CREATE, whose name may belong to a type though no relation has it.
func (s *sink) define(ctx context.Context, shown, sql string) error {
	err := s.conn.run(ctx, sql)
	if hasState(err, duplicateObject) {
		return taken(shown)
	}
	return err
}

// A shape is the table as it is now.
type shape struct {
	table, storage uint32
	columns        []storedColumn
	unique         bool // whether a constraint keeps the sink's key unique
	filled         bool
}

func (s *sink) examine(ctx context.Context) (found shape, err error) {
	err = s.conn.QueryRow(ctx, fmt.Sprintf(`
		SELECT to_regclass($1)::oid, (%s),
			EXISTS (SELECT FROM pg_constraint WHERE conrelid = to_regclass($1) AND contype IN ('u', 'p')
				AND conkey <@ ARRAY(SELECT attnum FROM pg_attribute WHERE attrelid = conrelid AND attname::text = ANY ($2::text[]))
				AND cardinality(conkey) = cardinality($2::text[])),
			EXISTS (SELECT FROM %s)`, storageQuery, s.table), s.table.String(), vector.NamesOf(s.key)).
		Scan(&found.table, &found.storage, &found.unique, &found.filled)
	if err == nil {
		found.columns, err = s.conn.columns(ctx, found.table)
	}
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
		if i := slices.IndexFunc(found.columns, func(c storedColumn) bool { return c.Name == column.Name }); i < 0 {
			return "has no column " + quote(column.Name)
		} else if wanted := typeName(column.Type); found.columns[i].Type != wanted {
			return fmt.Sprintf("has the column %s as %s, and the sink writes %s", quote(column.Name), found.columns[i].Type, wanted)
		}
	}
	for _, column := range found.columns {
		if !hasColumn(s.Columns, column.Name) {
			return fmt.Sprintf("has a column %s that the sink does not write", quote(column.Name))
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

// dropAdvice spares a view that shows another version of the same output.
func (s *sink) dropAdvice() string {
	if f := s.found; f.shown != 0 && f.shown != s.version && f.viewOwner == s.saved.owner {
		return "DROP TABLE IF EXISTS " + s.shownTable()
	}
	return fmt.Sprintf("DROP VIEW IF EXISTS %s; DROP TABLE IF EXISTS %s", s.Shown, s.shownTable())
}

func taken(shown string) error {
	return diag.New(diag.Refused, "%s is already taken in PostgreSQL, by something that Reprise did not make", shown).
		WithWay("go on", "give the sink another table, or rename what has the name")
}

func (s *sink) tampered(problem string) error {
	return diag.New(diag.Refused, "the table %s %s", s.shownTable(), problem).
		WithWay("go on", "undo that change").
		WithWay("write all of the output again", s.dropAdvice())
}

package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/vector"
)

// switchPatience is how long a switch waits for the view's readers. New ones
// queue behind it meanwhile.
const switchPatience = "250ms"

func (s *sink) viewDefinition(options string) string {
	return fmt.Sprintf(`VIEW %s %s AS SELECT %s FROM %s`, s.view, options, list(s.Columns, columnName), s.table)
}

// showIfFirst makes the view if s.found has none.
func (s *sink) showIfFirst(ctx context.Context) error {
	if s.found.view != 0 {
		return nil
	}
	return s.define(ctx, s.Shown, "CREATE "+s.viewDefinition(""))
}

func (s *sink) Show(ctx context.Context) error {
	return s.change(ctx, func(ctx context.Context) error {
		if err := s.admit(ctx, s.saved.owner); err != nil {
			return err
		}
		if s.found.table != 0 && s.found.shown != s.version {
			if err := s.furnish(ctx); err != nil {
				return err
			}
		}
		return s.alone(ctx, func() error { return s.show(ctx) })
	})
}

func (s *sink) show(ctx context.Context) error {
	if err := s.advance(ctx, s.saved); err != nil {
		return err
	}
	if err := s.admit(ctx, s.saved.owner); err != nil || s.found.shown == s.version {
		return err
	}
	switchView := s.replaceView
	if s.found.view == 0 {
		switchView = s.showIfFirst
	}
	if err := switchView(ctx); err != nil {
		return err
	}
	return s.conn.run(ctx, fmt.Sprintf(`UPDATE %s SET data_view = to_regclass($3) WHERE name = $1 AND version = $2`, s.cursors),
		s.view.name, s.version, s.view.String())
}

// A viewChange is what it takes to point the view at the sink's table.
type viewChange struct {
	// remake says that the view must be dropped, since it can only gain columns at its end.
	remake         bool
	owner, options string // as SQL
}

// planView refuses a change that the server would, or that would lose something of the user's.
func (s *sink) planView(ctx context.Context) (change viewChange, err error) {
	var mayAlter, mayGive bool
	err = s.conn.QueryRow(ctx, `SELECT relowner::regrole::text,
		coalesce((SELECT 'WITH (' || string_agg(format('%I = %L', option_name, option_value), ', ') || ')' FROM pg_options_to_table(reloptions)), ''),
		pg_has_role(relowner, 'USAGE') AND has_schema_privilege(relnamespace, 'CREATE'),
		has_schema_privilege(relowner, relnamespace, 'CREATE') OR current_setting('is_superuser')::boolean
		FROM pg_class WHERE oid = $1`, s.found.view).Scan(&change.owner, &change.options, &mayAlter, &mayGive)
	if err != nil {
		return change, err
	}
	columns, err := s.conn.columns(ctx, s.found.view)
	if err != nil {
		return change, err
	}
	for i, column := range columns {
		change.remake = change.remake || i >= len(s.Columns) || column.Name != s.Columns[i].Name || column.Type != typeName(s.Columns[i].Type)
	}
	if !mayAlter || change.remake && !mayGive {
		return change, diag.New(diag.Refused, "the sink's role may not replace the view %s, which belongs to %s", s.Shown, change.owner).
			WithWay("go on", "make it a member of that role, and give both CREATE on the schema")
	}
	if !change.remake {
		return change, nil
	}
	dependents, err := s.conn.texts(ctx, dependentsQuery, s.found.view)
	if err != nil || len(dependents) == 0 {
		return change, err
	}
	return change, diag.New(diag.Refused, "the view %s must be dropped and made again, but other objects depend on it: %s", s.Shown, strings.Join(dependents, ", ")).
		WithHint("the new version drops, retypes or reorders columns, and PostgreSQL can only add them at a view's end").
		WithWay("go on", "drop those objects, and make them again after the switch").
		WithWay("leave them", "keep the columns as they were, or give the sink another table")
}

// dependentsQuery names what would stop DROP VIEW, and the triggers, rules and
// defaults that would go with it.
const dependentsQuery = `
	SELECT DISTINCT CASE WHEN r.rulename = '_RETURN' THEN pg_describe_object('pg_class'::regclass, r.ev_class, 0)
		ELSE pg_describe_object(classid, objid, objsubid) END
	FROM pg_type t, pg_depend LEFT JOIN pg_rewrite r ON classid = 'pg_rewrite'::regclass AND r.oid = objid
	WHERE t.typrelid = $1 AND deptype IN ('n', 'a') AND (r.rulename = '_RETURN' AND r.ev_class = $1) IS NOT TRUE
		AND (refclassid = 'pg_class'::regclass AND refobjid = $1 OR refclassid = 'pg_type'::regclass AND refobjid IN (t.oid, t.typarray))
	ORDER BY 1`

func (s *sink) replaceView(ctx context.Context) error {
	change, err := s.planView(ctx)
	if err != nil {
		return err
	}
	impatient := fmt.Sprintf(`SET LOCAL lock_timeout = '%s'; `, switchPatience)
	if !change.remake {
		return s.conn.run(ctx, impatient+"CREATE OR REPLACE "+s.viewDefinition(change.options))
	}
	grants, err := s.grants(ctx, s.found.view, s.view)
	if err != nil {
		return err
	}
	comments, err := s.comments(ctx)
	if err != nil {
		return err
	}
	err = s.conn.run(ctx, impatient+fmt.Sprintf(`DROP VIEW %s; CREATE %s; ALTER VIEW %[1]s OWNER TO %[3]s`, s.view, s.viewDefinition(change.options), change.owner))
	if err != nil {
		return err
	}
	// Default privileges may have given the new view grants that the old one lacked.
	revocations, err := s.conn.texts(ctx, `SELECT DISTINCT format('REVOKE ALL ON %s FROM %s', $1::text, `+granteeName+`)
		FROM pg_class, aclexplode(relacl) WHERE oid = to_regclass($1)`, s.view.String())
	if err != nil {
		return err
	}
	return s.conn.run(ctx, strings.Join(slices.Concat(revocations, grants, comments), ";"))
}

// comments returns statements that restore the comments on the view, and on the columns that stay.
func (s *sink) comments(ctx context.Context) ([]string, error) {
	return s.conn.texts(ctx, `
		SELECT CASE WHEN objsubid = 0 THEN format('COMMENT ON VIEW %s IS %L', $2::text, description)
			ELSE format('COMMENT ON COLUMN %s.%I IS %L', $2::text, attname, description) END
		FROM pg_description LEFT JOIN pg_attribute ON attrelid = objoid AND attnum = objsubid
		WHERE classoid = 'pg_class'::regclass AND objoid = $1 AND (objsubid = 0 OR attname::text = ANY ($3::text[]))`,
		s.found.view, s.view.String(), vector.NamesOf(s.Columns))
}

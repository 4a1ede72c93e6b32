package postgres

import (
	"context"
	"fmt"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diag"
)

// visit does work on a version through a connection of its own, without claiming it.
func (s *sink) visit(ctx context.Context, action string, version int, work func(context.Context, *sink) error) error {
	visitor := &sink{SinkConfig: s.SinkConfig, key: s.key}
	err := visitor.begin(ctx, version, func(ctx context.Context) error { return work(ctx, visitor) })
	visitor.conn.close()
	return explain(ctx, action, s.Shown, err)
}

func (s *sink) Vet(ctx context.Context, t connector.Takeover) error {
	return s.visit(ctx, "examine", t.Version, func(ctx context.Context, s *sink) error {
		// In one snapshot a cursor agrees with its table, whatever their writer does.
		return s.conn.transactAs(ctx, oneSnapshot+" READ ONLY", func() error { return s.vet(ctx, t) })
	})
}

func (s *sink) Claim(ctx context.Context) (claim connector.Claim, _ error) {
	err := s.visit(ctx, "examine", 1, func(ctx context.Context, s *sink) error {
		if cursors, err := s.conn.find(ctx, s.cursors); err != nil || cursors == 0 {
			return err
		}
		err := s.conn.QueryRow(ctx, fmt.Sprintf(`SELECT coalesce(max(version), 0) FROM %s
			WHERE name = $1 AND data_table::oid IN (SELECT oid FROM pg_class)`, s.cursors), s.view.name).Scan(&s.version)
		if err != nil || s.version == 0 {
			return err
		}
		err = s.findCursor(ctx, "")
		claim = connector.Claim{Owner: s.saved.owner, Version: s.version, Cursor: s.saved.Cursor}
		return err
	})
	return claim, err
}

func (s *sink) vet(ctx context.Context, t connector.Takeover) error {
	if err := s.findCursor(ctx, ""); err != nil {
		return err
	}
	if err := s.admit(ctx, t.Owner); err != nil {
		return err
	}
	if err := s.vetTable(ctx); err != nil {
		return err
	}
	if s.found.view != 0 && s.found.shown != s.version {
		if _, err := s.planView(ctx); err != nil {
			return err
		}
	}
	if !t.Inherit {
		return nil
	}
	l, err := s.findLegacy(ctx, t.Owner, t.Shown)
	if err != nil {
		return err
	}
	return l.checkCasts(ctx)
}

// vetTable refuses a table that Open could neither use nor make.
func (s *sink) vetTable(ctx context.Context) error {
	if s.found.table != 0 {
		found, err := s.examine(ctx)
		if err != nil || s.isDisposable(found) {
			return err
		}
		return s.accept(found)
	}
	var mayCreate, tableIsType, viewIsType bool
	err := s.conn.QueryRow(ctx, `SELECT has_schema_privilege($1::text, 'CREATE'), to_regtype($2) IS NOT NULL, to_regtype($3) IS NOT NULL`,
		s.view.schema, s.table.String(), s.view.String()).Scan(&mayCreate, &tableIsType, &viewIsType)
	switch {
	case err != nil:
		return err
	case tableIsType:
		return taken(s.shownTable())
	case viewIsType && s.found.view == 0:
		return taken(s.Shown)
	case !mayCreate:
		return diag.New(diag.Refused, "the sink's role may not make the table %s", s.shownTable()).WithWay("go on", "grant it CREATE on the schema")
	}
	return nil
}

func (s *sink) Drop(ctx context.Context, owner string, version int) error {
	return s.visit(ctx, "drop a version of", version, func(ctx context.Context, s *sink) error {
		return s.alone(ctx, func() error { return s.drop(ctx, owner) })
	})
}

func (s *sink) drop(ctx context.Context, owner string) error {
	if err := s.findRelations(ctx); err != nil || s.found.shown == s.version {
		return err
	}
	if err := s.findCursor(ctx, "FOR UPDATE"); err != nil || s.saved.table == 0 || s.saved.owner != owner {
		return err
	}
	if s.found.table == s.saved.table {
		if err := s.conn.run(ctx, fmt.Sprintf(`DROP TABLE %s`, s.table)); hasState(err, dependentObjects) {
			return diag.New(diag.Refused, "the table %s cannot be dropped, because other objects depend on it", s.shownTable()).
				WithWay("go on", "drop them, or have them read "+s.Shown)
		} else if err != nil {
			return err
		}
	}
	return s.conn.run(ctx, fmt.Sprintf(`DELETE FROM %s WHERE name = $1 AND version = $2`, s.cursors), s.view.name, s.version)
}

package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/reprise/reprise/vector"
)

// furnish readies the table for the readers of the one that is shown. Nothing
// here blocks a reader, and what one attempt has built the next one keeps.
func (s *sink) furnish(ctx context.Context) error {
	if s.found.shownTable == 0 {
		return nil
	}
	if err := s.copyIndexes(ctx); err != nil {
		return err
	}
	grants, err := s.grants(ctx, s.found.shownTable, s.table)
	if err != nil {
		return err
	}
	return s.conn.runAlone(ctx, strings.Join(append(grants, fmt.Sprintf(`ANALYZE (SKIP_LOCKED) %s`, s.table)), ";"))
}

// An index is one that a table has.
type index struct {
	// Method is its definition from USING on, which holds no name but those of columns and functions.
	Method string
	// Unique leaves out the sink's own key, which another version need not share.
	Unique bool
}

func (s *sink) indexes(ctx context.Context, table uint32) ([]index, error) {
	rows, _ := s.conn.Query(ctx, fmt.Sprintf(`
		SELECT substr(pg_get_indexdef(indexrelid), 1 + length(format('CREATE %%sINDEX %%I ON %%I.%%I ',
				CASE WHEN indisunique THEN 'UNIQUE ' END, i.relname, nspname, t.relname))),
			indisunique AND NOT EXISTS (SELECT FROM %s WHERE data_table::oid = $1 AND key = (
				SELECT string_agg('"' || replace(attname, '"', '""') || '"', ', ' ORDER BY place)
				FROM unnest(indkey) WITH ORDINALITY AS k (number, place) JOIN pg_attribute ON attrelid = $1 AND attnum = number))
		FROM pg_index JOIN pg_class i ON i.oid = indexrelid JOIN pg_class t ON t.oid = indrelid JOIN pg_namespace n ON n.oid = t.relnamespace
		WHERE indrelid = $1 AND indisvalid ORDER BY 2 DESC, indexrelid`, s.cursors), table)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[index])
}

// copyIndexes leaves out an index that the new columns or values do not allow,
// and the uniqueness of one that they break: neither is a reason to show wrong rows.
func (s *sink) copyIndexes(ctx context.Context) error {
	wanted, err := s.indexes(ctx, s.found.shownTable)
	if err != nil {
		return err
	}
	held, err := s.indexes(ctx, s.found.table)
	if err != nil {
		return err
	}
	for _, next := range wanted {
		if isRowIndex(next) || slices.ContainsFunc(held, func(i index) bool { return i.Method == next.Method }) {
			continue
		}
		var err error
		if next.Unique {
			err = s.conn.runAlone(ctx, fmt.Sprintf(`CREATE UNIQUE INDEX ON %s %s`, s.table, next.Method))
		}
		if !next.Unique || hasState(err, uniqueViolation) {
			err = s.conn.runAlone(ctx, fmt.Sprintf(`CREATE INDEX ON %s %s`, s.table, next.Method))
		}
		if err != nil && (mayPass(err) || sqlState(err) == "") {
			return err
		}
	}
	return nil
}

// granteeName spells the grantee of aclexplode.
const granteeName = `CASE WHEN grantee = 0 THEN 'PUBLIC' ELSE grantee::regrole::text END`

// grants returns statements that give one relation the privileges of another,
// on the whole and on the sink's columns. There are none for a table with row
// security, since without its policies they would give away more.
func (s *sink) grants(ctx context.Context, from uint32, to tableName) ([]string, error) {
	return s.conn.texts(ctx, `
		SELECT format('GRANT %s %s ON %s TO %s %s', privilege_type, part, $2::text, `+granteeName+`, CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
		FROM (SELECT '' AS part, coalesce(relacl, acldefault('r', relowner)) AS list FROM pg_class WHERE oid = $1
			UNION ALL SELECT format('(%I)', attname), attacl FROM pg_attribute WHERE attrelid = $1 AND attname::text = ANY ($3::text[])
		) AS lists, aclexplode(list) WHERE NOT (SELECT relrowsecurity FROM pg_class WHERE oid = $1)`, from, to.String(), vector.NamesOf(s.Columns))
}

// A storedColumn is a column as the server has it.
type storedColumn struct{ Name, Type string }

func (c connection) columns(ctx context.Context, relation uint32) ([]storedColumn, error) {
	rows, _ := c.Query(ctx, `SELECT attname::text, format_type(atttypid, atttypmod) FROM pg_attribute
		WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped ORDER BY attnum`, relation)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[storedColumn])
}

package postgres

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/room"
	"github.com/reprise/reprise/vector"
)

// ReadLookup returns one snapshot of a table or view as JSON Lines, keyed by the
// names of the columns whose kind is not vector.Null. The lines are sorted, so
// equal contents give equal bytes. Shown is what messages call the table.
func ReadLookup(ctx context.Context, url, table, shown string, columns []vector.Field) ([]byte, error) {
	return lookup{shown: shown, columns: columns, limit: format.LookupBytes}.read(ctx, url, table)
}

type lookup struct {
	shown   string
	columns []vector.Field
	limit   room.Limit
}

// A selection is one used column.
type selection struct {
	declared vector.Type
	key      []byte // its declared name, in JSON
	sql      string // gives its value in JSON
	respell  bool   // whether that is in PostgreSQL's spelling, where ours differs
}

func (l lookup) read(ctx context.Context, url, table string) (contents []byte, err error) {
	name, err := parseTable(table, l.shown)
	if err != nil {
		return nil, err
	}
	conn, err := connect(ctx, url)
	if err == nil {
		defer conn.close()
		err = conn.watch(ctx, func(ctx context.Context) error {
			return conn.transact(ctx, func() error {
				selected, err := l.match(ctx, conn, name)
				if err == nil {
					contents, err = l.fetch(ctx, conn, name, selected)
				}
				return err
			})
		})
	}
	return contents, explain(ctx, "read", l.shown, err)
}

// match finds each used column in the table.
func (l lookup) match(ctx context.Context, conn connection, table tableName) ([]selection, error) {
	var exists bool
	var names []string
	var freeForm []bool // text and JSON hold what someone wrote, which is read as a file's would be
	err := conn.QueryRow(ctx, `SELECT to_regclass($1) IS NOT NULL, array_agg(attname::text ORDER BY attnum),
		array_agg(typcategory = 'S' OR coalesce(nullif(typbasetype, 0), nullif(typelem, 0), t.oid)::regtype
			= ANY ('{json,jsonb,text,varchar}'::regtype[]) ORDER BY attnum)
		FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
		WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped`, table.String()).Scan(&exists, &names, &freeForm)
	if err != nil {
		return nil, err
	}
	if !exists {
		return nil, diag.New(diag.Failed, "PostgreSQL has no table or view %s", l.shown).
			WithHint(`name its schema too, and put a name that has capitals in double quotes: table = 'shop."Merchants"'`)
	}
	var selected []selection
	for _, column := range l.columns {
		if column.Type.Kind == vector.Null {
			continue
		}
		i, err := l.find(column.Name, names)
		if err != nil {
			return nil, err
		}
		s := selection{declared: column.Type, sql: "to_json(" + quote(names[i]) + ")", respell: !freeForm[i] && isSpeltOtherwise(column.Type)}
		if column.Type.Kind == vector.Varchar {
			s.sql, s.respell = "to_json("+quote(names[i])+"::text)", false
		}
		if s.key, err = json.Marshal(column.Name); err != nil {
			return nil, err
		}
		selected = append(selected, s)
	}
	return selected, nil
}

// find prefers the name as it is declared to one in another letter case.
func (l lookup) find(declared string, names []string) (int, error) {
	if i := slices.Index(names, declared); i >= 0 {
		return i, nil
	}
	alike := func(name string) bool { return strings.EqualFold(name, declared) }
	i := slices.IndexFunc(names, alike)
	if i < 0 {
		return 0, diag.New(diag.Failed, "%s has no column %s", l.shown, declared).Suggest(declared, names)
	}
	if slices.ContainsFunc(names[i+1:], alike) {
		return 0, diag.New(diag.Failed, "%s has several columns that differ from %s only in letter case", l.shown, declared).
			WithHint("declare it exactly as one of them is spelt")
	}
	return i, nil
}

func (l lookup) fetch(ctx context.Context, conn connection, table tableName, selected []selection) ([]byte, error) {
	values := make([]string, len(selected))
	for i, s := range selected {
		values[i] = s.sql
	}
	conn.PgConn().Frontend().SetMaxBodyLen(int(l.limit.Most()))
	ctx, cancel := context.WithCancel(ctx)
	rows, _ := conn.Query(ctx, "SELECT "+strings.Join(values, ", ")+" FROM "+table.String(), pgx.QueryExecModeExec) // Err has the error
	defer rows.Close()
	defer cancel() // first, or Close would read all the rows that are left
	var arena vector.Arena
	var lines []string
	var line []byte
	var err error
	size := 0
	for rows.Next() {
		if line, err = appendLine(line[:0], selected, rows.RawValues()); err != nil {
			return nil, err
		}
		if size += len(line); int64(size) > l.limit.Most() {
			return nil, l.tooLarge(l.limit.Size())
		} else if int64(len(lines)) == format.LookupRows.Most() {
			return nil, l.tooLarge(format.LookupRows.Count("rows"))
		}
		lines = append(lines, arena.Keep(vector.View(line)))
	}
	if _, long := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](rows.Err()); long {
		return nil, l.tooLarge(l.limit.Size())
	} else if rows.Err() != nil {
		return nil, rows.Err()
	}
	slices.Sort(lines)
	contents := make([]byte, 0, size)
	for _, line := range lines {
		contents = append(contents, line...)
	}
	return contents, nil
}

func (l lookup) tooLarge(limit string) error {
	return diag.New(diag.Failed, "%s is too large: a lookup is held in memory, and the limit is %s", l.shown, limit).
		WithHint("read a view that has only the rows that are needed")
}

func appendLine(dst []byte, selected []selection, values [][]byte) (_ []byte, err error) {
	dst = append(dst, '{')
	for i, value := range values {
		if i > 0 {
			dst = append(dst, ',')
		}
		switch {
		case value == nil:
			value = []byte("null")
		case selected[i].respell:
			if value, err = respell(value, selected[i].declared); err != nil {
				return nil, err
			}
		}
		// The type json keeps the white space that it was given.
		if bytes.ContainsAny(value, "\r\n") {
			value = bytes.Join(bytes.FieldsFunc(value, func(r rune) bool { return r == '\r' || r == '\n' }), nil)
		}
		dst = append(append(append(dst, selected[i].key...), ':'), value...)
	}
	return append(dst, '}', '\n'), nil
}

package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise/reprise/vector"
)

const (
	soughtTable = "pg_temp.reprise_sought"
	// rowHashFunction hashes any type, and agrees with IS NOT DISTINCT FROM.
	rowHashFunction = "hash_array_extended"
	// maxHashedColumns keeps an index's definition within the size that the server can store.
	maxHashedColumns = 24
	idColumn         = "reprise_id"
)

// A search finds one row of a table for each row that is put in soughtTable:
// one that has the same values in some columns, with NULLs equal.
type search struct {
	columns []vector.Field
	// byID says that each sought row ends with a reprise_id, which chooses among equal rows.
	byID bool
}

// fields returns the columns of soughtTable. They are numbered, so no name can clash.
func (q search) fields() (fields []vector.Field) {
	for i, column := range q.columns {
		fields = append(fields, vector.Field{Name: fmt.Sprint("c", i), Type: column.Type})
	}
	if q.byID {
		fields = append(fields, field("id", vector.Varchar))
	}
	return fields
}

// start returns SQL that makes soughtTable for this transaction.
func (q search) start() string {
	return fmt.Sprintf(`SET LOCAL work_mem = '64MB'; CREATE TEMPORARY TABLE %s (%s) ON COMMIT DROP`, soughtTable, list(q.fields(), columnDefinition))
}

// places returns a query for the ctid of each row found. Of equal rows it takes the last.
func (q search) places(table tableName) string {
	sought, preference := q.fields()[:len(q.columns)], ""
	if q.byID {
		preference = fmt.Sprintf(`(held.%s IN (SELECT id FROM %s)) IS TRUE DESC, `, idColumn, soughtTable)
	}
	return fmt.Sprintf(`SELECT place FROM (
		SELECT held.ctid AS place, sought.copies, row_number() OVER (PARTITION BY sought.number ORDER BY %s held.ctid DESC) AS rank
		FROM (SELECT %s, count(*) AS copies, row_number() OVER () AS number FROM %s GROUP BY %[2]s) AS sought
		JOIN %[4]s AS held ON %s = %s AND ROW(%s) IS NOT DISTINCT FROM ROW(%s)) AS equal WHERE rank <= copies`,
		preference, list(sought, columnName), soughtTable, table, rowHash("held.", q.columns), rowHash("sought.", sought),
		list(q.columns, qualified("held.")), list(sought, qualified("sought.")))
}

func qualified(prefix string) func(vector.Field) string {
	return func(f vector.Field) string { return prefix + quote(f.Name) }
}

// rowHash gives a join something to hash or look up, which IS NOT DISTINCT FROM does not.
func rowHash(prefix string, columns []vector.Field) string {
	var hashes []string
	for i, column := range columns[:min(len(columns), maxHashedColumns)] {
		hashes = append(hashes, fmt.Sprintf(`%s(ARRAY[%s%s], %d)`, rowHashFunction, prefix, quote(column.Name), i+1))
	}
	return "(" + strings.Join(hashes, " # ") + ")"
}

func isRowIndex(i index) bool { return strings.Contains(i.Method, rowHashFunction+"(ARRAY[") }

// indexRows lets searches of the sink's table go without a scan. It blocks no reader.
func (s *sink) indexRows(ctx context.Context, columns []vector.Field) error {
	held, err := s.indexes(ctx, s.saved.table)
	if err != nil || slices.ContainsFunc(held, isRowIndex) {
		return err
	}
	err = s.conn.runAlone(ctx, fmt.Sprintf(`CREATE INDEX ON %s (%s)`, s.table, rowHash("", columns)))
	if hasState(err, undefinedTable) {
		return errTableGone
	}
	return err
}

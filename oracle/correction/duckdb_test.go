//go:build servers

package correction_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/reprise/reprise/oracle"
)

var tumble = regexp.MustCompile(`TUMBLE\(orders, ts, ([^)]*)\)`)

// duckDB answers queries over all the orders that have been produced.
type duckDB struct {
	t      *testing.T
	db     *sql.DB
	orders *orders
	file   string
	loaded int // bytes of orders
}

func newDuckDB(t *testing.T, o *orders) *duckDB {
	db, err := oracle.Open()
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	d := &duckDB{t: t, db: db, orders: o, file: filepath.Join(t.TempDir(), "rows.jsonl")}
	d.execute("SET threads = 1; CREATE TABLE orders (" + orderColumns + ")")
	return d
}

func (d *duckDB) execute(statement string) {
	d.t.Helper()
	_, err := d.db.Exec(statement)
	must(d.t, err)
}

func (d *duckDB) insert(table string, lines []byte) {
	d.t.Helper()
	if len(lines) > 0 {
		must(d.t, os.WriteFile(d.file, lines, 0o600))
		d.execute(fmt.Sprintf("COPY %s FROM '%s' (FORMAT json)", table, d.file))
	}
}

// answer makes a table of a query in Reprise's dialect.
func (d *duckDB) answer(table, query string) {
	d.t.Helper()
	lines := d.orders.text()
	d.insert("orders", lines[d.loaded:])
	d.loaded = len(lines)
	d.execute("CREATE OR REPLACE TABLE " + table + " AS " + tumble.ReplaceAllString(query, "(SELECT *, time_bucket($1, ts) AS window_start FROM orders)"))
}

// hold makes a table of JSON Lines, which have the columns of a query.
func (d *duckDB) hold(table, query string, lines []byte) {
	d.t.Helper()
	d.answer(table, "FROM ("+query+") LIMIT 0")
	d.insert(table, lines)
}

func (d *duckDB) scan(query string, into ...any) {
	d.t.Helper()
	must(d.t, d.db.QueryRow(query).Scan(into...))
}

// differs says how a sink's rows differ from the answer to its query, duplicates counted, or returns "".
func (d *duckDB) differs(k sink, lines []byte) (wrong string) {
	d.t.Helper()
	d.answer("wanted", k.query)
	d.hold("held", "FROM wanted", lines)
	for _, tables := range [][2]string{{"wanted", "held"}, {"held", "wanted"}} {
		var count int
		var example sql.NullString
		if d.scan(fmt.Sprintf("SELECT count(*), min(extra::VARCHAR) FROM (FROM %s EXCEPT ALL FROM %s) extra", tables[0], tables[1]), &count, &example); count > 0 {
			wrong += fmt.Sprintf("sink %s: %d rows are %s and not %s, such as %s; ", k.name, count, tables[0], tables[1], example.String)
		}
	}
	return wrong
}

// spliced is one query's results while a column is before a time, and another's from then on.
func spliced(before, after, column string, cut time.Time) string {
	return fmt.Sprintf("FROM (%[1]s) WHERE %[3]s < '%[4]s' UNION ALL BY NAME FROM (%[2]s) WHERE %[3]s >= '%[4]s'", before, after, column, cut.Format(time.DateTime))
}

// counts is what a diff reports of one sink. Total is by how much the column of that name moves.
type counts struct {
	added, removed, changed, unchanged int64
	total                              string
}

// join compares the tables before and after.
func (d *duckDB) join(key string) (c counts) {
	d.t.Helper()
	d.scan(`SELECT count(*) FILTER (b.total IS NULL), count(*) FILTER (a.total IS NULL),
		count(*) FILTER (b.total IS NOT NULL AND a.total IS NOT NULL AND a IS DISTINCT FROM b), count(*) FILTER (a IS NOT DISTINCT FROM b),
		(sum(a.total) - sum(b.total))::VARCHAR FROM before b FULL OUTER JOIN after a USING (`+key+")", &c.added, &c.removed, &c.changed, &c.unchanged, &c.total)
	if min(c.added, c.removed, c.changed, c.unchanged) == 0 {
		d.t.Fatalf("the fix lacks a kind of difference: %+v", c)
	}
	return c
}

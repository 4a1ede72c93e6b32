//go:build servers

package postgres

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/tests/servers"
	"github.com/reprise/reprise/vector"
)

const null = "<null>"

// A database is a test's own, with a session for looking at it and meddling.
type database struct {
	testing.TB
	url  string
	conn connection
}

func newDatabase(t testing.TB) database { return session(t, servers.PostgresURL(t)) }

func session(t testing.TB, url string) database {
	conn, err := connect(t.Context(), url)
	must(t, err)
	t.Cleanup(conn.close)
	return database{t, url, conn}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (d database) run(sql string) {
	d.Helper()
	must(d, d.conn.run(d.Context(), sql))
}

// query returns each row's text, with spaces between them.
func (d database) query(sql string) string {
	d.Helper()
	rows, _ := d.conn.Query(d.Context(), "SELECT found::text FROM ("+sql+") AS found", pgx.QueryExecModeExec)
	lines, err := pgx.CollectRows(rows, pgx.RowTo[string])
	must(d, err)
	return strings.Join(lines, " ")
}

func (d database) expect(sql, want string) {
	d.Helper()
	if got := d.query(sql); got != want {
		d.Fatalf("%s\n got %s\nwant %s", sql, got, want)
	}
}

func (d database) await(sql string) {
	d.Helper()
	for deadline := time.Now().Add(time.Minute); d.query(sql) == ""; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			d.Fatalf("still no row from %s", sql)
		}
	}
}

func (d database) address() *url.URL {
	address, err := url.Parse(d.url)
	must(d, err)
	return address
}

// pairs is the configuration of a sink with the columns k and v.
func (d database) pairs(table string, key ...int) SinkConfig {
	return SinkConfig{URL: d.url, Table: table, Shown: table, Key: key,
		Columns: []vector.Field{field("k", vector.BigInt), field("v", vector.Varchar)}}
}

// A writer is a sink, and the cursor that a publisher would keep for it.
type writer struct {
	*sink
	t      testing.TB
	cursor connector.Cursor
}

func newWriter(t testing.TB, config SinkConfig) *writer {
	w := &writer{sink: NewSink(config).(*sink), t: t}
	t.Cleanup(func() { must(t, w.Close()) })
	return w
}

func open(t testing.TB, config SinkConfig) *writer {
	t.Helper()
	w := newWriter(t, config)
	must(t, w.open("owner"))
	return w
}

func (w *writer) open(owner string) (err error) {
	w.cursor, err = w.Open(w.t.Context(), owner, 1)
	return err
}

func (w *writer) send(batches ...*vector.Batch) error {
	after := w.cursor
	for _, b := range batches {
		after.Rows += int64(b.Len)
	}
	after.Proof = ^uint64(after.Rows)
	err := w.Write(w.t.Context(), batches, after)
	if err == nil {
		w.cursor = after
	}
	return err
}

// write sends rows such as "1|a". One that starts with ! is a deletion.
func (w *writer) write(rows ...string) error { return w.send(batchOf(w.t, w.Columns, rows...)) }

func batchOf(t testing.TB, columns []vector.Field, rows ...string) *vector.Batch {
	t.Helper()
	b := vector.NewBatch(vector.TypesOf(columns), nil)
	b.Resize(len(rows))
	for row, line := range rows {
		line, deleted := strings.CutPrefix(line, "!")
		if b.Weights = append(b.Weights, 1); deleted {
			b.Weights[row] = -1
		}
		for i, value := range strings.Split(line, "|") {
			if v := b.Columns[i]; value == null {
				v.SetNull(row)
			} else if !text.Parse(v, row, value) {
				t.Fatal(text.Explain(value, v.Type))
			}
		}
	}
	return b
}

// fails checks an error's sort and words.
func fails(t testing.TB, err error, sort, words string) {
	t.Helper()
	got := map[diag.Class]string{diag.Failed: "failed", diag.Invalid: "invalid", diag.Refused: "refused"}[diag.ClassOf(err)]
	if _, ok := errors.AsType[*connector.Unavailable](err); ok {
		got = "unavailable"
	} else if _, ok := errors.AsType[*connector.Unacceptable](err); ok {
		got = "unacceptable"
	}
	if err == nil || got != sort || !strings.Contains(fmt.Sprint(err), words) {
		t.Fatalf("got %s: %v\nwant %s: %s", got, err, sort, words)
	}
}

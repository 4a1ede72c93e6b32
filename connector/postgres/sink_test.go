//go:build servers

package postgres

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/tests/servers"
	"github.com/reprise/reprise/vector"
)

func TestKeysFollowAModel(t *testing.T) {
	t.Parallel()
	d, random := newDatabase(t), rand.New(rand.NewPCG(3, 4))
	for table, key := range map[string][]int{"one": {0}, "other": {1}, "every": {1, 0}} {
		w, model := open(t, d.pairs(table, key...)), map[string]string{}
		for step := range 40 {
			var batches []*vector.Batch
			for range random.IntN(3) {
				var rows []string
				for range random.IntN(5) {
					values := []string{[]string{"1", "2", "3", null}[random.IntN(4)], []string{"a", "A", null}[random.IntN(3)]}
					identity, row := fmt.Sprint(vector.Pick(nil, values, key)), strings.Join(values, "|")
					model[identity] = "(" + strings.NewReplacer(null, "", "|", ",").Replace(row) + ")"
					if random.IntN(4) == 0 {
						row = "!" + row
						delete(model, identity)
					}
					rows = append(rows, row)
				}
				batches = append(batches, batchOf(t, w.Columns, rows...))
			}
			must(t, w.send(batches...))
			d.expect(fmt.Sprintf(`SELECT * FROM %s t ORDER BY t::text COLLATE "C"`, table), strings.Join(slices.Sorted(maps.Values(model)), " "))
			if before := w.cursor; step%8 == 0 {
				if w = open(t, w.SinkConfig); w.cursor != before {
					t.Fatalf("the cursor is %v, not %v", w.cursor, before)
				}
			}
		}
	}
	fails(t, open(t, d.pairs("none")).write("!1|a"), "invalid", "has no key")
}

func TestHostileNames(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	d.run(`CREATE SCHEMA "a.b ""%s"`)
	table := `"a.b ""%s"."x'); DROP TABLE $1; --\"`
	var columns []vector.Field
	for _, name := range []string{`"`, "select", "change", "change0", "last", "excluded", "%d $1 '\\", "A", "a", strings.Repeat("é", 31)} {
		columns = append(columns, field(name, vector.Varchar))
	}
	config := SinkConfig{URL: d.url, Table: table, Shown: table, Columns: columns, Key: []int{0, 6}}
	must(t, open(t, config).write("0|1|2|3|4|5|6|7|8|9", "x|1|2|3|4|5|6|7|8|9"))
	must(t, open(t, config).write("0|a|b|c|d|e|6|f|g|h", "!x|1|2|3|4|5|6|7|8|9"))
	d.expect("SELECT * FROM "+table, "(0,a,b,c,d,e,6,f,g,h)")
	contents, err := ReadLookup(t.Context(), d.url, table, table, columns)
	must(t, err)
	if got := sortedLines(columns, decode(t, columns, contents)); got != sortedLines(columns, batchOf(t, columns, "0|a|b|c|d|e|6|f|g|h")) {
		t.Error(got)
	}
	open(t, d.pairs(strings.Repeat("X", maxSinkNameBytes)))
	d.expect("SELECT relname FROM pg_class WHERE relname LIKE 'xxx%v1'", "("+strings.Repeat("x", maxSinkNameBytes)+"_v1)")
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	fresh := func() SinkConfig {
		d.run("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
		return d.pairs("t", 0)
	}
	for _, before := range []string{"CREATE TABLE t (k bigint, v text)", "CREATE VIEW t AS SELECT 1", "CREATE TABLE t_v1 (k bigint, v text)",
		"CREATE SEQUENCE t", "CREATE TYPE t AS ENUM ()"} {
		config := fresh()
		d.run(before)
		fails(t, newWriter(t, config).open("owner"), "refused", "already taken")
		d.expect("SELECT * FROM reprise_cursors", "")
	}
	for _, c := range []struct{ change, words string }{
		{"DELETE FROM reprise_cursors", "no cursor"},
		{"DROP TABLE reprise_cursors", "no cursor"},
		{"ALTER TABLE reprise_cursors DROP proof", "not a table of sinks' cursors"},
		{"UPDATE reprise_cursors SET format = 2", "format 2"},
		{"UPDATE reprise_cursors SET owner = 'other'", "did not write"},
		{"TRUNCATE t_v1", "emptied"},
		{"DELETE FROM t", "emptied"},
		{"CREATE TABLE u AS TABLE t; DROP TABLE t_v1 CASCADE; ALTER TABLE u RENAME TO t_v1", "made again"},
		{"ALTER TABLE t_v1 RENAME TO u", "is missing"},
		{"ALTER TABLE t_v1 ADD w text", `a column "w"`},
		{"ALTER TABLE t_v1 RENAME v TO w", `no column "v"`},
		{"DROP VIEW t; ALTER TABLE t_v1 ALTER k TYPE integer", `"k" as integer`},
		{"ALTER TABLE t_v1 DROP CONSTRAINT t_v1_k_key", "lost its constraint"},
		{"DROP VIEW t; CREATE VIEW t AS SELECT 1", "already taken"},
	} {
		config := fresh()
		w := open(t, config)
		must(t, w.write("1|a"))
		must(t, w.Close())
		d.run(c.change)
		fails(t, newWriter(t, config).open("owner"), "refused", c.words)
	}
	must(t, open(t, fresh()).write("1|a"))
	fails(t, newWriter(t, d.pairs("t")).open("owner"), "refused", "was written with the key")
	fails(t, newWriter(t, d.pairs("nowhere.t")).open("owner"), "failed", "no schema")
}

func TestChangesWhileOpen(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	w := open(t, d.pairs("t"))
	must(t, w.write("1|a"))
	d.run("CREATE INDEX ON t_v1 (v)")
	d.run("VACUUM FULL t_v1")
	must(t, w.write("2|b"))
	d.run("DROP VIEW t")
	must(t, w.open("owner"))
	d.expect("TABLE t", "(1,a) (2,b)")

	d.run("TRUNCATE t_v1")
	fails(t, w.write("3|c"), "refused", "emptied")
	d.run("DROP TABLE t_v1 CASCADE")
	fails(t, w.write("3|c"), "unavailable", "dropped")
	if must(t, w.open("owner")); w.cursor != (connector.Cursor{}) {
		t.Fatalf("the cursor of a new table is %v", w.cursor)
	}
	d.run("DROP TABLE t_v1 CASCADE")
	must(t, newWriter(t, d.pairs("t")).open("another owner"))
}

func TestUnusedTableIsMadeAgain(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	config := d.pairs("t")
	open(t, config)
	config.Columns, config.Key = []vector.Field{field("day", vector.Date)}, []int{0}
	fails(t, newWriter(t, config).open("another owner"), "refused", "did not write")
	d.run("CREATE VIEW report AS TABLE t")
	fails(t, newWriter(t, config).open("owner"), "failed", "depend on it")
	d.run("DROP VIEW report")
	must(t, open(t, config).write("2024-01-31", "2024-01-31"))
	d.expect("TABLE t", "(2024-01-31)")
}

func TestFirstRunsAtOnce(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	var running sync.WaitGroup
	for i := range 4 {
		w := newWriter(t, d.pairs(fmt.Sprint("t", i)))
		running.Go(func() {
			if err := w.open("owner"); err != nil {
				t.Error(err)
			}
		})
	}
	running.Wait()
}

func TestReplacedWriterRefuses(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	old := open(t, d.pairs("t"))
	must(t, old.write("1|a"))
	successor := open(t, d.pairs("t"))
	fails(t, old.write("2|old"), "refused", "taken over")
	fails(t, old.open("owner"), "refused", "taken over")
	must(t, successor.write("2|b"))
	d.expect("TABLE t", "(1,a) (2,b)")
}

func TestWriterPausedInCopyIsEnded(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	old := open(t, d.pairs("t"))
	rows, feed := io.Pipe()
	ended := make(chan error)
	go func() {
		ended <- old.store(t.Context(), changes{rows: 1}, connector.Cursor{Rows: 1}, func(ctx context.Context, _ changes) error {
			_, err := old.conn.PgConn().CopyFrom(ctx, rows, "COPY t_v1 FROM STDIN")
			return err
		})
	}()
	_, err := feed.Write([]byte("1\told\n"))
	must(t, err)
	d.await("SELECT 1 FROM pg_stat_progress_copy WHERE datname = current_database()")
	must(t, open(t, d.pairs("t")).write("1|a"))
	must(t, feed.Close())
	if <-ended == nil {
		t.Error("the paused writer committed")
	}
	fails(t, old.open("owner"), "refused", "taken over")
	d.expect("TABLE t", "(1,a)")
}

const someoneWaits = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"

func TestOpenSeesCommitInFlight(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	open(t, d.pairs("t"))
	flight, w, opened := session(t, d.url), newWriter(t, d.pairs("t")), make(chan error)
	flight.run("BEGIN; UPDATE reprise_cursors SET rows = 7")
	go func() {
		opened <- connector.Retry(t.Context(), func(error) {}, func() error { return w.open("owner") })
	}()
	d.await(someoneWaits)
	flight.run("COMMIT")
	if must(t, <-opened); w.cursor.Rows != 7 {
		t.Errorf("the cursor is %v", w.cursor)
	}
}

func TestLockedTable(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	w, holder := open(t, d.pairs("t")), session(t, d.url)
	holder.run("SET idle_in_transaction_session_timeout = 0; BEGIN; LOCK t_v1")
	fails(t, w.write("1|a"), "unavailable", "lock timeout")
	ctx, cancel := context.WithCancel(t.Context())
	written := make(chan error)
	go func() { written <- w.Write(ctx, nil, connector.Cursor{Rows: 1}) }()
	d.await(someoneWaits)
	cancel()
	fails(t, <-written, "unavailable", "context canceled")
}

func TestCommitsAreDurable(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	config := d.pairs("t")
	config.URL += "?synchronous_commit=off&statement_timeout=20s&default_transaction_isolation=serializable"
	w := open(t, config)
	d.run("ALTER TABLE t_v1 ADD CHECK (current_setting('synchronous_commit') = 'on' AND current_setting('statement_timeout') = '0')")
	must(t, w.write("1|a"))
}

// A pooler in transaction mode lends one session to many programs.
func TestASessionCanBeShared(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	whole, fractional := d.pairs("whole", 0), d.pairs("fractional", 0)
	whole.Columns[1], fractional.Columns[1] = field("v", vector.BigInt), field("v", vector.Double)
	first, second := open(t, whole), open(t, fractional)
	must(t, second.Close())
	second.conn = first.conn
	must(t, first.write("1|1", "1|2"))
	must(t, second.write("1|1.5", "1|2.5"))
	d.expect("TABLE fractional", "(1,2.5)")

	other := database{t, d.url, first.conn}
	other.expect("SELECT name FROM pg_settings WHERE source = 'session' UNION SELECT name FROM pg_prepared_statements", "")
	other.run("BEGIN; CREATE TABLE other ()")
	open(t, whole)
	other.run("COMMIT")
}

func TestConstraintAtCommit(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	w := open(t, d.pairs("t", 0))
	d.run("ALTER TABLE t_v1 ADD UNIQUE (v) DEFERRABLE INITIALLY DEFERRED")
	fails(t, w.write("1|a", "2|a"), "unacceptable", "t_v1_v_key")
	must(t, w.write("1|a"))
	d.expect("SELECT k, rows FROM t, reprise_cursors", "(1,1)")
}

func TestOutages(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	address, config := d.address(), d.pairs("t")
	proxy := servers.NewProxy(t, address.Host)
	address.Host = proxy.Addr()
	config.URL = address.String()
	w := open(t, config)
	must(t, w.write("1|a"))
	proxy.Down()
	fails(t, w.write("2|b"), "unavailable", "cannot write to t")
	fails(t, w.open("owner"), "unavailable", "cannot write to t")
	_, err := ReadLookup(t.Context(), config.URL, "t", "t", config.Columns)
	fails(t, err, "unavailable", "cannot read t")
	proxy.Up()
	must(t, w.open("owner"))
	d.run("SELECT pg_terminate_backend(backend_pid, 60000) FROM reprise_cursors")
	fails(t, w.write("2|b"), "unavailable", "")
	must(t, w.open("owner"))
	must(t, w.write("2|b"))
	d.expect("TABLE t", "(1,a) (2,b)")

	address.User = url.UserPassword(address.User.Username(), "hunter2")
	config.URL = address.String()
	err = newWriter(t, config).open("owner")
	if fails(t, err, "failed", "password authentication failed"); strings.Contains(err.Error(), "hunter2") {
		t.Error(err)
	}
}

func TestFrozenServer(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	// The first connection is passed on until the server is gone, and then only listened to.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	address, config := d.address(), d.pairs("t")
	server, err := net.Dial("tcp", address.Host)
	must(t, err)
	defer server.Close()
	go func() {
		if client, err := listener.Accept(); err == nil {
			defer client.Close()
			go io.Copy(client, server) //nolint:errcheck // ends when the server's side is closed
			_, _ = io.Copy(server, client)
			_, _ = io.Copy(io.Discard, client)
		}
	}()
	address.Host, address.RawQuery = listener.Addr().String(), "sslmode=disable"
	config.URL = address.String()
	w := open(t, config)
	must(t, server.Close())
	fails(t, w.write("1|a"), "unavailable", "does not answer")
}

func TestOrdinaryRole(t *testing.T) {
	t.Parallel()
	d, role := newDatabase(t), servers.Name(t)
	d.run(fmt.Sprintf(`CREATE ROLE %s LOGIN PASSWORD 'hunter2'; CREATE SCHEMA own AUTHORIZATION %[1]s;
		CREATE TABLE fees (k bigint, v text); GRANT SELECT (k) ON fees TO %[1]s; REVOKE CREATE ON SCHEMA public FROM public`, role))
	t.Cleanup(func() {
		must(t, d.conn.run(context.WithoutCancel(t.Context()), fmt.Sprintf("DROP OWNED BY %s; DROP ROLE %[1]s", role)))
	})
	address, config := d.address(), d.pairs("t", 0)
	address.User = url.UserPassword(role, "hunter2")
	config.URL = address.String()
	fails(t, newWriter(t, config).open("owner"), "failed", "permission denied")
	_, err := ReadLookup(t.Context(), config.URL, "fees", "fees", config.Columns)
	fails(t, err, "failed", "permission denied")
	_, err = ReadLookup(t.Context(), config.URL, "fees", "fees", config.Columns[:1])
	must(t, err)

	config.Table = "own.t"
	old := open(t, config)
	must(t, old.conn.run(t.Context(), "SET idle_in_transaction_session_timeout = 0; BEGIN; SELECT FROM own.reprise_cursors FOR UPDATE"))
	w := open(t, config)
	must(t, w.write("1|a", "1|b"))
	d.expect("TABLE own.t", "(1,b)")
}

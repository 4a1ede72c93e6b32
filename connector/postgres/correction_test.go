//go:build servers

package postgres

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/tests/servers"
	"github.com/reprise/reprise/vector"
)

func openVersion(t testing.TB, config SinkConfig, version int) *writer {
	t.Helper()
	w := newWriter(t, config)
	var err error
	w.cursor, err = w.Open(t.Context(), "owner", version)
	must(t, err)
	return w
}

// reveal is Show, tried again if a busy machine makes a reader slow.
func (w *writer) reveal() error {
	return connector.Retry(w.t.Context(), func(error) {}, func() error { return w.Show(w.t.Context()) })
}

func vet(t testing.TB, config SinkConfig, version, shown int, inherit bool) error {
	return newWriter(t, config).Vet(t.Context(), connector.Takeover{Owner: "owner", Version: version, Shown: shown, Inherit: inherit})
}

func with(config SinkConfig, columns ...vector.Field) SinkConfig {
	config.Columns = columns
	return config
}

func withMarks(config SinkConfig) SinkConfig {
	return with(config, append(slices.Clone(config.Columns), field("reprise_id", vector.Varchar))...)
}

// restate applies changes such as "ID:before~after", where one side may be
// empty. If marked, the sink's last column is reprise_id.
func (w *writer) restate(marked bool, lines ...string) error {
	c := connector.Changes{Version: 2, Previous: w.Columns, PreviousKey: w.Key}
	if marked {
		c.Previous = w.Columns[:len(w.Columns)-1]
	}
	nulls := strings.Repeat("|"+null, len(c.Previous))[1:]
	var before, after []string
	for _, line := range lines {
		id, line, _ := strings.Cut(line, ":")
		previous, next, _ := strings.Cut(line, "~")
		kind := connector.Changed
		if previous == "" {
			kind, previous = connector.Added, nulls
		} else if next == "" {
			kind, next = connector.Removed, nulls
		}
		if marked {
			next += "|" + id
		}
		c.Kinds, c.IDs, before, after = append(c.Kinds, kind), append(c.IDs, id), append(before, previous), append(after, next)
	}
	c.Before, c.After = batchOf(w.t, c.Previous, before...), batchOf(w.t, w.Columns, after...)
	cursor := connector.Cursor{Rows: w.cursor.Rows + int64(len(lines)), Proof: 7}
	err := w.Restate(w.t.Context(), c, cursor)
	if err == nil {
		w.cursor = cursor
	}
	return err
}

// inherit keeps all of an earlier writer's rows but the rest.
func (w *writer) inherit(from *writer, rest ...string) error {
	return w.Inherit(w.t.Context(), connector.Legacy{
		Version: from.version, Rows: from.cursor.Rows - int64(len(rest)), Columns: from.Columns, Key: from.Key,
		Rest: func(yield func(*vector.Batch, error) bool) {
			for rows := range slices.Chunk(rest, 3) {
				if !yield(batchOf(w.t, from.Columns, rows...), nil) {
					return
				}
			}
		},
	})
}

func TestReadersSeeOneWholeVersion(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	first := d.pairs("t", 0)
	configs := []SinkConfig{first, first, with(first, field("v", vector.Varchar), field("k", vector.BigInt))}
	var writers []*writer
	for i, config := range configs {
		must(t, vet(t, config, i+1, min(i, 1), false))
		w := openVersion(t, config, i+1)
		must(t, w.write(fmt.Sprintf("1|%d", i), fmt.Sprintf("2|%d", i)))
		writers = append(writers, w)
	}
	d.expect("TABLE t", "(1,0) (2,0)")
	var stop atomic.Bool
	var readers sync.WaitGroup
	for range 2 {
		reader := session(t, d.url)
		readers.Go(func() {
			for !stop.Load() {
				rows, err := reader.conn.texts(t.Context(), "SELECT k || v FROM t ORDER BY 1")
				if got := strings.Join(rows, " "); err != nil || !slices.Contains([]string{"10 20", "11 21", "21 22"}, got) {
					t.Errorf("a reader got %q, %v", got, err)
					return
				}
			}
		})
	}
	defer readers.Wait()
	defer stop.Store(true)
	for i := range 15 {
		must(t, writers[i%3].reveal())
		must(t, writers[i%3].reveal())
		d.expect("SELECT k || v FROM t ORDER BY 1 LIMIT 1", []string{"(10)", "(11)", "(21)"}[i%3])
	}
	for i, config := range configs {
		if w := openVersion(t, config, i+1); w.cursor != writers[i].cursor {
			t.Errorf("version %d has the cursor %v", i+1, w.cursor)
		}
	}
	d.expect("TABLE t", "(1,2) (2,2)")
	fails(t, writers[0].Show(t.Context()), "refused", "taken over")
}

func TestShowKeepsWhatUsersAdded(t *testing.T) {
	t.Parallel()
	d, role := newDatabase(t), servers.Name(t)
	first := with(d.pairs(`"T t"`, 0), field("k", vector.BigInt), field("v", vector.Varchar), field("u", vector.BigInt), field("gone", vector.BigInt))
	old := open(t, first)
	must(t, old.write("1|a|1|1"))
	d.run(fmt.Sprintf(`CREATE ROLE %s; CREATE INDEX "a USING b" ON "T t_v1" (lower(v) DESC) WHERE k > 0; CREATE INDEX ON "T t_v1" (gone);
		CREATE UNIQUE INDEX ON "T t_v1" (u); ALTER TABLE "T t_v1" ADD UNIQUE (u, v); GRANT SELECT ON "T t_v1" TO %[1]s;
		ALTER VIEW "T t" OWNER TO %[1]s; ALTER VIEW "T t" SET (security_barrier); GRANT SELECT (v, gone) ON "T t" TO PUBLIC;
		GRANT SELECT ON "T t" TO pg_monitor WITH GRANT OPTION; COMMENT ON VIEW "T t" IS 'it''s'; COMMENT ON COLUMN "T t".v IS 'value';
		COMMENT ON COLUMN "T t".gone IS 'gone'; ALTER DEFAULT PRIVILEGES GRANT UPDATE ON TABLES TO PUBLIC`, role))
	t.Cleanup(func() {
		must(t, d.conn.run(context.WithoutCancel(t.Context()), fmt.Sprintf("DROP OWNED BY %s CASCADE; DROP ROLE %[1]s", role)))
	})
	const facts = `SELECT relowner::regrole, ARRAY(SELECT unnest(relacl)::text ORDER BY 1), reloptions, obj_description(oid), attacl, col_description(oid, attnum)
		FROM pg_class JOIN pg_attribute ON attrelid = oid AND attname = 'v' WHERE relname = 'T t'`
	before, second := d.query(facts), with(first, first.Columns[:3]...)
	second.Key = []int{1}
	w := openVersion(t, second, 2)
	must(t, w.write("1|a|1", "2|b|1"))

	for _, c := range []struct{ create, name string }{
		{`CREATE VIEW report AS SELECT k FROM "T t"`, "view report"},
		{`CREATE FUNCTION f("T t"[]) RETURNS integer RETURN 1`, "function f"},
	} {
		d.run(c.create)
		fails(t, vet(t, second, 2, 1, false), "refused", c.name)
		fails(t, w.reveal(), "refused", c.name)
		d.run("DROP " + c.name)
	}
	must(t, vet(t, second, 2, 1, false))
	must(t, w.reveal())
	d.expect(`TABLE "T t"`, "(1,a,1) (2,b,1)")
	d.expect(facts, before)
	d.expect(`SELECT replace(regexp_replace(indexdef, 'CREATE | ?INDEX.*btree ', '', 'g'), ' ', '') COLLATE "C" FROM pg_indexes WHERE tablename = 'T t_v2' ORDER BY 1`,
		`("(k)NULLSNOTDISTINCT") ("(lower(v)DESC)WHERE(k>0)") ("(u)") ("UNIQUE(u,v)") ("UNIQUE(v)NULLSNOTDISTINCT")`)

	// Going back only adds a column, so the view stays, with whatever depends on it.
	d.run(`CREATE VIEW report AS SELECT k FROM "T t"`)
	must(t, vet(t, first, 1, 2, false))
	must(t, old.reveal())
	d.expect("TABLE report", "(1)")
	d.expect(facts, before)
}

func TestShowGivesWayToASlowReader(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	must(t, open(t, d.pairs("t")).write("1|a"))
	reader := session(t, d.url)
	reader.run("SET idle_in_transaction_session_timeout = 0; BEGIN; TABLE t")
	w := openVersion(t, d.pairs("t"), 2)
	must(t, w.write("2|b"))
	fails(t, w.Show(t.Context()), "unavailable", "lock timeout")
	d.expect("TABLE t", "(1,a)")
	reader.run("COMMIT")
	must(t, w.reveal())
	d.expect("TABLE t", "(2,b)")
}

func TestVetAndDrop(t *testing.T) {
	t.Parallel()
	d, ctx := newDatabase(t), t.Context()
	config, idle := d.pairs("t"), newWriter(t, d.pairs("t"))
	must(t, errors.Join(vet(t, config, 1, 0, false), idle.Drop(ctx, "owner", 1)))
	d.expect("SELECT FROM pg_class WHERE relnamespace = 'public'::regnamespace", "")
	must(t, open(t, config).write("1|a"))
	d.run("CREATE TABLE t_v3 (); CREATE TYPE t_v4 AS ENUM (); CREATE TABLE u ()")
	for _, version := range []int{3, 4} {
		_, err := newWriter(t, config).Open(ctx, "owner", version)
		fails(t, err, "refused", fmt.Sprintf("t_v%d is already taken", version))
		fails(t, vet(t, config, version, 1, false), "refused", "already taken")
	}
	fails(t, vet(t, d.pairs("u"), 2, 0, false), "refused", "already taken")
	_, err := newWriter(t, config).Open(ctx, "stranger", 2)
	fails(t, err, "refused", "did not write")
	fails(t, vet(t, d.pairs("t", 0), 1, 1, false), "refused", "was written with the key")
	fails(t, vet(t, with(config, field("k", vector.Date)), 2, 1, true), "refused", "cannot be cast to date")
	fails(t, vet(t, with(config, field("v", vector.BigInt)), 2, 1, true), "refused", "invalid input syntax")

	// A hidden table that never had a row is made again, and the view is left alone.
	openVersion(t, with(config, field("k", vector.Date)), 2)
	w := openVersion(t, config, 2)
	d.expect("TABLE t", "(1,a)")
	must(t, w.reveal())
	must(t, errors.Join(idle.Drop(ctx, "stranger", 1), idle.Drop(ctx, "owner", 2), idle.Drop(ctx, "owner", 3)))
	d.run("TABLE t; TABLE t_v3; CREATE VIEW report AS TABLE t_v1")
	fails(t, idle.Drop(ctx, "owner", 1), "refused", "depend on it")
	d.run("DROP VIEW report")
	must(t, errors.Join(idle.Drop(ctx, "owner", 1), idle.Drop(ctx, "owner", 1)))
	d.expect("SELECT version, to_regclass('t_v1') FROM reprise_cursors", "(2,)")
	fails(t, vet(t, config, 5, 1, true), "refused", "is gone")
	openVersion(t, config, 2)
}

func TestRestateFollowsAModel(t *testing.T) {
	t.Parallel()
	d, random := newDatabase(t), rand.New(rand.NewPCG(5, 6))
	columns := []vector.Field{field("k", vector.BigInt), field("v", vector.Double)}
	for _, table := range []string{"keyed", "plain", "marked"} {
		config, marked := with(d.pairs(table), columns...), table == "marked"
		if table == "keyed" {
			config.Key = []int{0}
		} else if marked {
			config = withMarks(config)
		}
		w := open(t, config)
		var model [][3]string // k, v and the id
		for step := range 25 {
			var lines []string
			for n := range random.IntN(7) {
				next := [3]string{[]string{"1", "2", null}[random.IntN(3)], []string{"1", "NaN", null}[random.IntN(3)], fmt.Sprint(step, "_", n)}
				i := random.IntN(2*len(model) + 1)
				if table == "keyed" {
					i = slices.IndexFunc(model, func(row [3]string) bool { return row[0] == next[0] })
				}
				before, after := "", next[0]+"|"+next[1]
				if 0 <= i && i < len(model) {
					before, next[2] = model[i][0]+"|"+model[i][1], model[i][2]
					model = slices.Delete(model, i, i+1)
				}
				if before != "" && random.IntN(2) == 0 {
					after = ""
				} else {
					model = append(model, next)
				}
				lines = append(lines, next[2]+":"+before+"~"+after)
			}
			must(t, w.restate(marked, lines...))
			var want []string
			for _, row := range model {
				want = append(want, "("+strings.ReplaceAll(strings.Join(row[:len(config.Columns)], ","), null, "")+")")
			}
			slices.Sort(want)
			d.expect(fmt.Sprintf(`SELECT * FROM %s t ORDER BY t::text COLLATE "C"`, table), strings.Join(want, " "))
		}
		d.expect(fmt.Sprintf("SELECT count(DISTINCT position) FROM reprise_restated WHERE name = '%s'", table), fmt.Sprintf("(%d)", w.cursor.Rows))
		if again := open(t, config); again.cursor != w.cursor {
			t.Errorf("the cursor is %v, not %v", again.cursor, w.cursor)
		}
	}
}

func TestRestateRecordsAndRefuses(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	for table, key := range map[string][]int{"keyed": {0}, "plain": nil} {
		w := open(t, d.pairs(table, key...))
		must(t, w.write("1|a", "2|b"))
		fails(t, w.restate(false, "x:1|a~1|A", "y:~3|\x00"), "unacceptable", "0x00")
		fails(t, w.restate(false, "x:1|a~1|\x00"), "unacceptable", "0x00")
		d.expect("TABLE "+table, "(1,a) (2,b)")
		must(t, w.restate(false, "x:1|a~1|A", "y:2|b~", "z:~3|c"))
		must(t, w.restate(false, "w:4|\x00~4|d"))
		d.expect("TABLE "+table+" ORDER BY k", "(1,A) (3,c) (4,d)")
		d.expect(fmt.Sprintf(`SELECT version, position, change, reprise_id, previous_values->>'v', new_values->'k', new_values->>'v'
			FROM reprise_restated WHERE name = '%s' ORDER BY position`, table), "(2,2,changed,x,a,1,A) (2,3,removed,y,b,,) (2,4,added,z,,3,c) (2,5,changed,w,,4,d)")
		must(t, w.restate(false, "x:1|A~", "z:3|c~", "w:4|d~"))
		open(t, w.SinkConfig) // it was emptied by us
	}
}

func TestRestateDoesNotScan(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	w := open(t, withMarks(d.pairs("t")))
	d.run("INSERT INTO t_v1 SELECT n, n, n FROM generate_series(1, 5000) AS n")
	var lines []string
	for n := range 500 {
		lines = append(lines, fmt.Sprintf("%d:%[1]d|%[1]d~", n+1))
	}
	// The counts of a transaction are exact, but can only be read inside it.
	d.run(`CREATE TABLE scans (rows bigint);
		CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			INSERT INTO scans VALUES (pg_stat_get_xact_tuples_returned('t_v1'::regclass)); RETURN NULL; END $$;
		CREATE TRIGGER first BEFORE DELETE ON t_v1 EXECUTE FUNCTION note(); CREATE TRIGGER last AFTER DELETE ON t_v1 EXECUTE FUNCTION note()`)
	must(t, w.restate(true, lines...))
	d.expect("SELECT count(*), max(rows) - min(rows) < 2000, (SELECT count(*) FROM t) FROM scans", "(2,t,4500)")
}

func TestEveryTypeIsFoundAgain(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	columns := []vector.Field{{Name: "decimal", Type: vector.DecimalOf(9, 2)}, {Name: "list", Type: vector.ListOf(vector.Of(vector.Double))}}
	row := "1.50|[1.5, nan]"
	for kind, value := range []string{
		vector.Boolean: "true", vector.TinyInt: "1", vector.HugeInt: "1", vector.Float: "-inf", vector.Double: "nan", vector.Blob: `\x00`,
		vector.Date: "2024-01-31", vector.Time: "01:02:03", vector.Timestamp: "2024-01-31 01:02:03", vector.TimestampTZ: "2024-01-31 01:02:03", vector.Interval: "1 day",
	} {
		if value != "" {
			columns, row = append(columns, field(vector.Kind(kind).String(), vector.Kind(kind))), row+"|"+value
		}
	}
	for _, name := range strings.Fields("held sought place rank copies number id c0 equal rest a b c d e f g") {
		columns, row = append(columns, field(name, vector.Varchar)), row+"|"+name
	}
	old := open(t, with(d.pairs("t"), columns...))
	must(t, old.write(row, row, row, row))
	w := openVersion(t, old.SinkConfig, 2)
	must(t, w.inherit(old, row))
	w.cursor.Rows = 3
	must(t, w.restate(false, "x:"+row+"~"))
	d.expect("SELECT count(*) FROM t_v2", "(2)")
}

func TestInherit(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	changed := []vector.Field{field("V", vector.Varchar), field("k", vector.Double), field("extra", vector.Date)}
	for i, c := range []struct {
		oldKey, newKey []int
		want           string
	}{
		{nil, nil, "(a,1,) (a,2,) (b,,) (b,3,)"},
		{nil, []int{0}, "(a,2,) (b,3,)"},
		{nil, []int{2}, "(b,3,)"},
		{[]int{0}, []int{1}, "(a,2,) (b,3,)"},
	} {
		old := open(t, d.pairs(fmt.Sprint("t", i), c.oldKey...))
		must(t, old.write("1|a", "2|a", null+"|b", "3|b"))
		must(t, old.write("1|a", null+"|b", null+"|"+null, "4|c"))
		must(t, old.Write(t.Context(), nil, connector.Cursor{Rows: 9}))
		old.cursor.Rows = 9
		config := with(d.pairs(old.Table, c.newKey...), changed...)
		must(t, vet(t, config, 2, 1, true))
		w := openVersion(t, config, 2)

		broken := errors.New("the log cannot be read")
		err := w.Inherit(t.Context(), connector.Legacy{Version: 1, Rows: 4, Columns: old.Columns, Rest: func(yield func(*vector.Batch, error) bool) { yield(nil, broken) }})
		if w = openVersion(t, config, 2); !errors.Is(err, broken) || w.cursor.Rows != 0 {
			t.Fatalf("got %v and the cursor %v", err, w.cursor)
		}
		must(t, w.inherit(old, "1|a", "5|\x00", null+"|b", null+"|"+null, "4|c"))
		if w = openVersion(t, config, 2); w.cursor.Rows != 4 {
			t.Fatalf("the cursor is %v", w.cursor)
		}
		must(t, w.reveal())
		d.expect("TABLE "+old.Table, c.want)
		fails(t, openVersion(t, with(d.pairs(old.Table), field("v", vector.BigInt)), 3).inherit(old), "refused", "cannot take")
	}
}

package oracle_test

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/expr"
	"github.com/reprise/reprise/internal/sql/bind"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/oracle"
	"github.com/reprise/reprise/vector"
)

const (
	plannerDeclarations = `
CREATE SOURCE events (k INT, ts TIMESTAMP, v BIGINT, s STRUCT(x INT, y INT), WATERMARK FOR ts AS ts) WITH ();
CREATE LOOKUP dim (k INT, w INT, note VARCHAR) WITH ();
CREATE SINK result WITH () AS `
	plannerTables = `
CREATE TABLE events AS SELECT nullif(i % 4, 3)::INT AS k, TIMESTAMP '2024-01-01' + INTERVAL (i * i % 23) SECOND AS ts,
  nullif(i % 7, 6) AS v, {'x': (i % 3)::INT, 'y': nullif(i % 5, 0)::INT} AS s FROM range(30) r(i);
CREATE TABLE dim AS SELECT nullif(i // 2, 2)::INT AS k, i::INT AS w, 'n' || i AS note FROM range(5) r(i);`
)

// TestPlanner writes each optimised plan back as SQL, and has DuckDB compare it
// with the query that it came from: names, types and rows.
func TestPlanner(t *testing.T) {
	db, err := oracle.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.Exec(plannerTables); err != nil {
		t.Fatal(err)
	}
	queries := []string{
		"SELECT K, s.X, -v, k + 1, k::text, v IS NOT NULL, k NOT IN (1, 2), CASE k WHEN 1 THEN v END, ts + INTERVAL 1 DAY FROM events",
		"SELECT k + 1 AS m, m * 2 AS k, k AS original, s.* FROM events WHERE m > 1",
		"SELECT * EXCLUDE (s) FROM dim RIGHT JOIN events USING (k)",
		"SELECT * FROM events a FULL JOIN (SELECT k, ts, v + 1 AS u FROM events) b USING (k, ts)",
		"SELECT window_end, count(*), sum(v) FILTER (WHERE k > 0), avg(v) FROM TUMBLE(events, ts, INTERVAL 5 SECOND) GROUP BY ALL",
		"SELECT window_start, k + v AS m, sum(v) AS v FROM TUMBLE(events, ts, INTERVAL 9 SECOND) GROUP BY 1, k, m HAVING v > 2",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		queries = append(queries, randomJoinQuery(random))
	}
	tumble := regexp.MustCompile(`TUMBLE\((\w+), (\w+), ([\w ]+)\)`)
	for _, query := range queries {
		pipeline, err := bind.Compile(&diag.File{Name: "case.sql", Text: plannerDeclarations + query})
		if err != nil {
			t.Error(err)
			continue
		}
		sink := pipeline.Sinks[0]
		batch := tumble.ReplaceAllString(query, "(SELECT *, time_bucket($3, $2) AS window_start, window_start + $3 AS window_end FROM $1)")
		var columns []string
		for _, c := range sink.Columns {
			columns = append(columns, c.Name+" "+c.Type.String())
		}
		want := plannerTexts(t, db, "SELECT column_name || ' ' || column_type FROM (DESCRIBE SELECT * FROM ("+batch+"))")
		if !slices.Equal(columns, want) {
			t.Errorf("%s\ngot  %q\nwant %q", query, columns, want)
		}
		const sorted = "SELECT row(%[2]s)::VARCHAR FROM (%[1]s) result(%[2]s) ORDER BY 1"
		names := strings.Join(planColumns("c", len(columns)), ", ")
		got, want := plannerTexts(t, db, fmt.Sprintf(sorted, planSQL(sink.Input), names)), plannerTexts(t, db, fmt.Sprintf(sorted, batch, names))
		if !slices.Equal(got, want) {
			t.Errorf("%s\n%sgot %d rows, want %d", query, plan.Explain(sink), len(got), len(want))
		}
	}
}

func randomJoinQuery(random *rand.Rand) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	test := func(values ...string) string {
		return pick(values...) + pick(" IS NULL", " IS NOT NULL", " > 0", " < 4", " + 1 > 1", " = "+pick(values...), " <= "+pick(values...))
	}
	stream := func() string {
		return pick("events", "(SELECT s, v, ts, k FROM events WHERE v <> 1)", "(SELECT k + 1 AS k, ts, s, coalesce(v, 2) AS v FROM events)",
			"(SELECT x.k, x.ts, y.v, y.s FROM events x LEFT JOIN events y ON x.ts = y.ts AND x.k < y.k)")
	}
	values := []string{"a.k", "a.v", "a.s.x", "b.k", "b.v", "b.s.y"}
	band := pick("b.ts BETWEEN a.ts - INTERVAL 2 SECOND AND a.ts + INTERVAL 3 SECOND", "a.ts + INTERVAL 1 SECOND = b.ts",
		"a.ts > b.ts AND a.ts < b.ts + INTERVAL 4 SECOND", "a.ts - b.ts BETWEEN INTERVAL 1 SECOND AND INTERVAL 5 SECOND")
	from := fmt.Sprintf("%s a %s JOIN %s b ON %s AND %s AND %s", stream(), pick("", "LEFT", "RIGHT", "FULL"), stream(),
		pick("a.k = b.k", "b.v = a.k", "true"), band, test(values...))
	values = append(values, "d.w")
	on := " ON " + pick("a.k = d.k", "d.w = b.v") + " AND " + test(values...)
	from = pick(from+" JOIN dim d"+on, from+" LEFT JOIN dim d"+on, "dim d RIGHT JOIN ("+from+")"+on, "dim d, "+from)
	return fmt.Sprintf("SELECT * FROM (SELECT %s AS p, %s AS q, d.note FROM %s WHERE %s) WHERE %s",
		pick(values...), pick(values...), from, test(values...), test("p", "q"))
}

func plannerTexts(t *testing.T, db *sql.DB, query string) (texts []string) {
	t.Helper()
	rows, err := db.Query(query)
	if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	defer rows.Close()
	for rows.Next() {
		var text string
		if err := rows.Scan(&text); err != nil {
			t.Fatal(err)
		}
		texts = append(texts, text)
	}
	if err := rows.Err(); err != nil {
		t.Fatal(err)
	}
	return texts
}

func planColumns(prefix string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprint(prefix, i)
	}
	return names
}

// planSQL returns a query that computes a node's columns, and one more so that
// there is always something to select.
func planSQL(node plan.Node) string {
	table := func(input plan.Node, prefix string) (string, []string) {
		names := planColumns(prefix, len(input.Output().Columns))
		return fmt.Sprintf("(%s) %s(%s)", planSQL(input), prefix, strings.Join(append(slices.Clone(names), "spare"), ", ")), names
	}
	format := func(names []string, exprs ...*expr.Expr) (texts []string) {
		for _, e := range exprs {
			if e != nil {
				texts = append(texts, "("+e.Format(func(i int) string { return names[i] })+")")
			}
		}
		return texts
	}
	join := func(kind plan.JoinKind, right string, leftKeys, rightKeys, rest []string) string {
		for i, key := range leftKeys {
			rest = append(rest, key+" = "+rightKeys[i])
		}
		return fmt.Sprintf(" %s JOIN %s ON %s", kind, right, strings.Join(append(rest, "true"), " AND "))
	}
	var from string
	var in, out []string
	if inputs := plan.Inputs(node); len(inputs) > 0 {
		from, in = table(inputs[0], "l")
	}
	switch n := node.(type) {
	case *plan.Scan:
		from, out = n.Source.Name, plan.Pick(vector.NamesOf(n.Source.Stored), n.Picks)
	case *plan.Filter:
		from, out = from+" WHERE "+format(in, n.Condition)[0], in
	case *plan.Project:
		out = format(in, n.Exprs...)
	case *plan.LookupJoin:
		names := vector.NamesOf(n.Lookup.Stored)
		out = slices.Concat(in, plan.Pick(names, n.Picks))
		from += join(n.Kind, n.Lookup.Name, format(in, n.Keys...), format(names, n.LookupKeys...), format(out, n.Residual))
	case *plan.IntervalJoin:
		l, r := n.Sides[0], n.Sides[1]
		right, names := table(r.Input, "r")
		out = slices.Concat(plan.Pick(in, l.Picks), plan.Pick(names, r.Picks))
		band := fmt.Sprintf("epoch_us(%s) - epoch_us(%s) BETWEEN %d AND %d", names[r.Clock.Column], in[l.Clock.Column], n.Lower, n.Upper)
		from += join(n.Kind, right, plan.Pick(in, l.Keys), plan.Pick(names, r.Keys), append(format(out, n.Residual), band))
	case *plan.WindowAggregate:
		start := in[n.Clock.Column]
		out = append([]string{start, fmt.Sprintf("%s + to_microseconds(%d)", start, n.Size)}, plan.Pick(in, n.Keys)...)
		from += " GROUP BY ALL"
		for _, a := range n.Aggregates {
			out = append(out, a.Function+"("+append([]string{"*"}, in...)[a.Argument+1]+")")
		}
	}
	return "SELECT " + strings.Join(append(out, "0"), ", ") + " FROM " + from
}

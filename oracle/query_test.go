package oracle_test

import (
	"database/sql"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/internal/query"
	"github.com/reprise/reprise/oracle"
	"github.com/reprise/reprise/tests/cases"
)

// queryData has DuckDB write the files that the queries read. The rows are out of order, and have ties and NULLs.
const queryData = `
CREATE TABLE orders AS SELECT
	i AS id,
	CASE WHEN i % 97 <> 0 THEN TIMESTAMP '2026-03-01' + to_seconds(hash(i) % 9000) END AS ts,
	['ant', 'bee', 'cat, dog', 'élan', 'fox "f"', 'gnu', NULL][1 + (hash(i, 1) % 7)::INT] AS shop,
	nullif((hash(i, 2) % 11)::INT, 10) AS qty
FROM range(3000) t(i);
COPY orders TO 'orders.csv';
COPY orders TO 'orders.parquet';
COPY (SELECT *, {'country': ['NO', 'PE', 'JP'][1 + id % 3], 'tags': [shop]} AS card FROM orders) TO 'orders.jsonl';
COPY (FROM orders WHERE id < 500) TO 'parts/a.csv';
COPY (FROM orders WHERE id >= 2800) TO 'parts/b.csv';
COPY (FROM (VALUES ('ant', 'Oslo'), ('bee', 'Lima'), ('bee', 'Oslo'), ('élan', NULL), ('yak', 'Lhasa')) t(shop, city)) TO 'shops.csv';
COPY (FROM (VALUES (1, 'a,b'), (2, 'c')) t(n, s)) TO 'semicolons.txt' (DELIMITER ';');`

func TestQueries(t *testing.T) {
	list, err := os.ReadFile("testdata/queries.sql")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	db, err := oracle.Open()
	if err == nil {
		defer db.Close()
		err = os.Mkdir("parts", 0o755)
	}
	if err == nil {
		_, err = db.Exec("SET GLOBAL threads = 1;" + queryData)
	}
	if err != nil {
		t.Fatal(err)
	}
	for number, line := range strings.Split(string(list), "\n") {
		if line != "" && !strings.HasPrefix(line, "--") {
			t.Run(fmt.Sprint("line ", number+1), func(t *testing.T) { compareQuery(t, db, line) })
		}
	}
}

func compareQuery(t *testing.T, db *sql.DB, line string) {
	line, anyOrder := strings.CutPrefix(line, "any order: ")
	ours, theirs, differs := strings.Cut(line, " => ")
	if !differs {
		theirs = ours
	}
	if _, err := db.Exec("COPY (" + theirs + ") TO 'want.csv'"); err != nil {
		t.Fatal(err)
	}
	written, err := os.ReadFile("want.csv")
	if err != nil {
		t.Fatal(err)
	}
	got, want := queryLines(t, ours, engine.Config{}, 1), strings.SplitAfter(string(written), "\n")
	cases.SameLines(t, "in small steps, "+ours, queryLines(t, ours, engine.Config{ChunkBytes: 3000, StepBytes: 40_000, BatchRows: 37}, 3), got)
	if anyOrder {
		slices.Sort(got[1:])
		slices.Sort(want[1:])
	}
	cases.SameLines(t, ours, got, want)
}

func queryLines(t *testing.T, sql string, config engine.Config, workers int) []string {
	t.Helper()
	var out strings.Builder
	result, err := (&query.Session{Config: config}).Query(t.Context(), sql, query.Options{Workers: workers})
	if err == nil {
		err = result.WriteCSV(&out)
	}
	if err != nil {
		t.Fatalf("%s\n%v", sql, err)
	}
	return strings.SplitAfter(out.String(), "\n")
}

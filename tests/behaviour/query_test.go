package behaviour

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/internal/query"
	"github.com/reprise/reprise/tests/cases"
)

// answer returns a query's CSV, in which # stands for a file with the given contents.
func answer(t *testing.T, contents, sql string, config engine.Config, options reprise.QueryOptions) (string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "in.csv")
	cases.Write(t, path, contents)
	var out strings.Builder
	result, err := (&query.Session{Config: config}).Query(t.Context(), strings.ReplaceAll(sql, "#", "'"+path+"'"), options)
	if err == nil {
		err = result.WriteCSV(&out)
	}
	return out.String(), err
}

func numberedLines(header string, count int, line func(i int) string) string {
	var text strings.Builder
	text.WriteString(header + "\n")
	for i := range count {
		text.WriteString(line(i) + "\n")
	}
	return text.String()
}

func TestQueryGivesTypedBatches(t *testing.T) {
	result, err := reprise.Query(t.Context(), "SELECT a, b || '!' AS b FROM stdin ORDER BY a DESC", reprise.QueryOptions{Stdin: strings.NewReader("a,b\n1,x\n2,\n")})
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(result.Columns, result.Updating, result.Follows); got != "[{a BIGINT} {b VARCHAR}] false false" {
		t.Errorf("got %s", got)
	}
	rows := 0
	for b, err := range result.Batches() {
		if err != nil {
			t.Fatal(err)
		}
		if rows += b.Len; !slices.Equal(b.Columns[0].Ints, []int64{2, 1}) || !b.Columns[1].IsNull(0) || b.Columns[1].Strings[1] != "x!" || len(b.Weights) > 0 {
			t.Errorf("got %v and %q", b.Columns[0].Ints, b.Columns[1].Strings)
		}
	}
	if rows != 2 {
		t.Errorf("got %d rows", rows)
	}
}

func TestFollowedQueryGivesWeightsUntilItIsCancelled(t *testing.T) {
	input, feed := io.Pipe()
	defer input.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	send := func(line string) { go func() { _, _ = io.WriteString(feed, line) }() } // the query notices any failure
	send("5\n")
	result, err := reprise.Query(ctx, "CREATE SOURCE s (n INT) WITH (connector = 'file', path = '-', format = 'csv', header = false); SELECT max(n) FROM s",
		reprise.QueryOptions{Follow: reprise.FollowInput, Stdin: input})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for b, err := range result.Batches() {
		if err != nil {
			got = append(got, fmt.Sprint(errors.Is(err, context.Canceled)))
		} else if got = append(got, fmt.Sprint(b.Weights, b.Columns[0].Ints)); len(got) == 1 {
			send("7\n")
		} else {
			cancel()
		}
	}
	cases.SameLines(t, "the changes", got, []string{"[1] [5]", "[-1 1] [5 7]", "true"})
}

func TestQuerySpillsGroupsAndLimitsSorts(t *testing.T) {
	scratch := t.TempDir()
	contents := numberedLines("k", 400_000, func(i int) string { return fmt.Sprint(i % 170_000) })
	const grouped = "SELECT n, count(*) AS keys FROM (SELECT count(*) AS n FROM # GROUP BY k) GROUP BY n"
	small, options := engine.Config{StepBytes: 1 << 18}, reprise.QueryOptions{Memory: 1 << 20, Workers: 1}
	t.Setenv("TMPDIR", scratch)
	if got, err := answer(t, contents, grouped, small, options); got != "n,keys\n2,110000\n3,60000\n" || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
	if left, err := os.ReadDir(scratch); len(left) > 0 || err != nil {
		t.Errorf("left %v, %v", left, err)
	}
	if got, err := answer(t, contents, "FROM # ORDER BY k DESC LIMIT 1 OFFSET 2", small, options); got != "k\n169998\n" || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := answer(t, contents, "FROM # ORDER BY k", small, options); err == nil || !strings.Contains(err.Error(), "--memory") {
		t.Errorf("got %v", err)
	}
	t.Setenv("TMPDIR", filepath.Join(scratch, "absent"))
	if _, err := answer(t, contents, grouped, small, options); err == nil || !strings.Contains(err.Error(), "temporary file") {
		t.Errorf("with nowhere to spill, got %v", err)
	}
}

func TestLongSortComesInOrder(t *testing.T) {
	const rows = 150_000
	got, err := answer(t, numberedLines("k", rows, func(i int) string { return fmt.Sprint(i * 7919 % rows) }), "FROM # ORDER BY k", engine.Config{}, reprise.QueryOptions{})
	if got != numberedLines("k", rows, func(i int) string { return fmt.Sprint(i) }) || err != nil {
		t.Errorf("got %.50s, %v", got, err)
	}
}

func TestQueryRecoversFromAMisleadingSample(t *testing.T) {
	const rows, odd = 60_000, 40_500
	padding := strings.Repeat("x", 100)
	contents := numberedLines("n,s", rows, func(i int) string { return map[bool]string{true: "2.5,", false: "1,"}[i == odd] + padding })
	small := engine.Config{StepBytes: 1 << 20}
	if got, err := answer(t, contents, "SELECT sum(n) AS n FROM #", small, reprise.QueryOptions{}); got != "n\n60001.5\n" || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := answer(t, contents, "SELECT n FROM #", small, reprise.QueryOptions{}); err == nil || !strings.Contains(err.Error(), "sample_size = -1") {
		t.Errorf("after some rows, got %v", err)
	}
	if got, err := answer(t, contents, "SELECT n FROM read_csv(#, sample_size = -1) OFFSET 59999", small, reprise.QueryOptions{}); got != "n\n1.0\n" || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestBadRowsOfALimitDoNotDependOnSteps(t *testing.T) {
	contents := numberedLines("a,b", 2000, func(i int) string { return map[bool]string{true: "short", false: "1,2"}[i%100 == 50] })
	for _, config := range []engine.Config{{}, {ChunkBytes: 64, StepBytes: 300}} {
		var places []string
		note := func(row reprise.BadRow) { places = append(places, filepath.Base(row.Place)) }
		if _, err := answer(t, contents, "FROM # LIMIT 248", config, reprise.QueryOptions{BadRow: note}); err != nil {
			t.Fatal(err)
		}
		cases.SameLines(t, "the bad rows", places, []string{"in.csv:52", "in.csv:152"})
	}
	if _, err := answer(t, contents, "FROM #", engine.Config{}, reprise.QueryOptions{}); err == nil || !strings.Contains(err.Error(), "in.csv:52") {
		t.Errorf("with nobody to tell, got %v", err)
	}
}

func TestInWithVeryManyValuesIsAJoin(t *testing.T) {
	contents := numberedLines("k", 110_000, func(i int) string { return fmt.Sprint(i) })
	got, err := answer(t, contents, "FROM # WHERE k + 109998 IN (FROM # ORDER BY k)", engine.Config{}, reprise.QueryOptions{})
	if got != "k\n0\n1\n" || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

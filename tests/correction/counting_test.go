package correction

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/internal/source"
)

const countSQL = `
CREATE SOURCE events (k VARCHAR, ts TIMESTAMP, v BIGINT, WATERMARK FOR ts AS ts - INTERVAL '0' SECOND)
WITH (connector = 'file', path = 'in/*.jsonl', format = 'json');
CREATE SINK counts WITH (connector = 'file', path = 'out/counts', format = 'json', marks = true) AS
SELECT epoch(window_start) - 1577836800 AS start, epoch(window_end) - 1577836800 AS stop, k, count(*) AS n
FROM TUMBLE(events, ts, INTERVAL '10' SECOND) WHERE v > 0 GROUP BY window_start, window_end, k;
`

// An edit is some text of countSQL, and what takes its place.
type edit [2]string

func delay(seconds int) edit { return edit{"'0' SECOND", fmt.Sprintf("'%d' SECOND", seconds)} }
func window(seconds int) edit {
	return edit{"ts, INTERVAL '10'", fmt.Sprintf("ts, INTERVAL '%d'", seconds)}
}
func sourceOption(option string) edit {
	return edit{"format = 'json');", "format = 'json', " + option + ");"}
}
func sinkOption(option string) edit { return edit{"marks = true", "marks = true, " + option} }
func count(expression string) edit  { return edit{"count(*) AS n", expression + " AS n"} }

// withRates makes n the sum of the rates in rates.csv.
func withRates(options string) []edit {
	return []edit{
		{"CREATE SINK", "CREATE LOOKUP rates (name VARCHAR PRIMARY KEY, rate BIGINT) WITH (connector = 'file', path = 'rates.csv', format = 'csv'" + options + ");\nCREATE SINK"},
		{" WHERE", " JOIN rates ON k = name WHERE"}, count("sum(rate)"),
	}
}

// counting returns a site whose 1.sql is countSQL with some edits.
func counting(t *testing.T, edits ...edit) *site {
	t.Parallel()
	s := newSite(t)
	s.edit("1.sql", edits...)
	return s
}

func (s *site) edit(file string, edits ...edit) {
	s.Helper()
	sql := countSQL
	for _, e := range edits {
		if !strings.Contains(sql, e[0]) {
			s.Fatalf("the SQL has no %q", e[0])
		}
		sql = strings.Replace(sql, e[0], e[1], 1)
	}
	s.write(file, sql)
}

func line(key string, second int) string {
	return fmt.Sprintf(`{"k":%q,"ts":%q,"v":1}`+"\n", key, timestamp(second))
}

// lines turns "a@5 b@7" into rows with those keys, at those seconds.
func lines(rows string) (text string) {
	for _, row := range strings.Fields(rows) {
		key, at, _ := strings.Cut(row, "@")
		second, _ := strconv.Atoi(at)
		text += line(key, second)
	}
	return text
}

// feed appends rows, and has a file's SQL read them.
func (s *site) feed(file, rows string) {
	s.Helper()
	s.append("in/0.jsonl", lines(rows))
	s.do(run(file, source.CaughtUp))
}

// finish ends the input, and verifies every version.
func (s *site) finish(file string) {
	s.Helper()
	s.do(run(file, source.End))
	s.verify()
}

func describe(r record) string {
	return fmt.Sprintf("%s[%s,%s)=%s", r["k"], r["start"], r["stop"], r["n"])
}

// sent describes each message that the sink has had, such as "a[0,10)=2 v1 live" or "a[0,10)=2 v2 removed".
func (s *site) sent() (all []string) {
	s.Helper()
	for _, m := range s.messages("counts") {
		values := m
		if m["reprise_change"] == "removed" {
			values = m.side("previous_")
		}
		all = append(all, fmt.Sprintf("%s v%s %s%s", describe(values), m["reprise_version"], m["reprise_mode"], m["reprise_change"]))
	}
	return all
}

func (s *site) expectSent(want ...string) {
	s.Helper()
	if got := s.sent(); !slices.Equal(got, want) {
		s.Fatalf("the sink has had\n%q, and not\n%q", got, want)
	}
}

// expect requires the rows, in any order, that a reader ends with.
func (s *site) expect(rows string) {
	s.Helper()
	held, err := fold(s.messages("counts"), []string{"reprise_id"}, false)
	s.check(err)
	got, want := map[string]int{}, strings.Fields(rows)
	for _, r := range held {
		got[describe(r)]++
	}
	for _, row := range want {
		if got[row]--; got[row] == 0 {
			delete(got, row)
		}
	}
	if len(got) > 0 {
		s.Fatalf("of %d rows, the sink has so many too many: %.600s", len(want), fmt.Sprint(got))
	}
}

// expectDiff requires the counts of rows added, removed, changed and unchanged since v1.
func (s *site) expectDiff(to string, want [4]int64) {
	s.Helper()
	found, err := engine.Compare(s.Context(), s.Config, engine.DiffOptions{From: "v1", To: to})
	s.check(err)
	d := found.Sinks["counts"]
	if got := [4]int64{d.Added, d.Removed, d.Changed, d.Unchanged}; got != want || d.Pending != 0 {
		s.Fatalf("the diff counts %v and not %v, with %d pending", got, want, d.Pending)
	}
}

func (s *site) awaitRows(rows int64) {
	s.Helper()
	s.awaitStatus("rows to be read", func(status *engine.Status) bool { return status.Sources["events"].Rows == rows })
}

func (s *site) awaitResults(rows int64) {
	s.Helper()
	s.awaitStatus("results", func(status *engine.Status) bool { return status.Sinks["counts"].Rows >= rows })
}

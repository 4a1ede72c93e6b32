package limits

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

const oneTime = ",2026-01-01 00:00:00\n"

const selfJoin = "SELECT a.id FROM t a JOIN t b ON a.id = b.id AND a.ts = b.ts"

// overflows runs a query over so many rows that are all alike.
func overflows(query string, rows int) func(site) {
	return func(s site) {
		s.write("in", "id,ts\n", strings.Repeat("1"+oneTime, rows))
		s.write("p.sql", timed, sink(query))
		s.run(failed, "the limit is 128 MiB")
		s.holds("")
	}
}

// wide is a text of 4,000 bytes that only its row has.
const wide = "lpad(id::VARCHAR, 4000, '-')"

var runLimits = []limit{
	{"workers", "1,024", trials{"just past": func(s site) {
		s.write("p.sql", timed, sink(everything))
		s.run(invalid, "from 1 to 1024", "--workers", "1025")
	}}},
	{"shards", "256", trials{"just past": func(s site) {
		s.write("p.sql", timed, sink(everything))
		s.run(invalid, "from 1 to 256", "--shards", "257")
	}}},
	{"open windows", "`--memory`", trials{
		"groups, and a resume with more": func(s site) {
			const rows = 600_000
			padding := strings.Repeat("-", 250)
			s.write("in", "id,ts\n", series("%[1]d"+oneTime, rows))
			s.write("p.sql", timed, sink("SELECT sum(n) FROM (SELECT window_start, window_end, count(*) AS n FROM TUMBLE(t, ts, INTERVAL '1' DAY) "+
				"GROUP BY window_start, window_end, id || '"+padding+"') GROUP BY window_start, window_end"))
			s.run(failed, "the limit is 128 MiB")
			s.capBytes = 2 * gib
			s.run(done, "")
			s.holds(fmt.Sprint(rows))
		},
		"a sort": func(s site) {
			s.write("t.csv", "id,pad\n", series("%[1]d,"+strings.Repeat("-", 100)+"\n", 200_000))
			s.query(failed, "the limit is 128 MiB", "SELECT "+wide+" AS v FROM 't.csv' ORDER BY -id")
		},
	}},
	{"results that become final at once", "`--memory`", trials{
		"a join of a trillion pairs": overflows(selfJoin, 1_000_000),
		"lists that are made":        overflows("SELECT range(id * 10000) AS v FROM t", 100_000),
		"lists that are unnested":    overflows("SELECT unnest(range(10000)) AS n FROM t", 100_000),
		"texts that are made":        overflows("SELECT repeat('0123456789abcdef' || id, 60000) AS v FROM t", 100_000),
		"one long text in every row": overflows("SELECT repeat('x', 1000000) AS v FROM t", 100_000),
		"a long text that is joined": overflows("SELECT id || repeat('x', 1000000) AS v FROM t", 100_000),
		"a one-off query": func(s site) {
			s.write("t.csv", "id\n", strings.Repeat("1\n", 200_000))
			s.query(failed, "the limit is 128 MiB", "FROM 't.csv' a JOIN 't.csv' b USING (id)")
		},
	}},
	{"memory in use", "nine tenths", trials{
		"keys to infer columns from": func(s site) {
			s.write("t.json", branching(1000, 1000))
			s.capBytes /= 2 // it is quicker to fill
			s.query(failed, "out of memory: ", "FROM 't.json'")
		},
	}},
	{"rows behind one row", "5,000,000", trials{"in a small process": func(s site) {
		s.write("in", "id,ts\n", strings.Repeat("1"+oneTime, 1_500_000))
		s.write("p.sql", timed, sink("SELECT id, count(*) AS n FROM TUMBLE(t, ts, INTERVAL '1' DAY) GROUP BY window_start, id"))
		s.run(done, "")
		s.exits(failed, "the limit is 1048576 rows in a process with 512 MiB", "why", "out", "id=1")
	}}},
	{"`--reason`", "4,096 bytes", trials{"just past": func(s site) {
		s.running()
		s.exits(invalid, "up to 4096 bytes", "reprocess", "p.sql", "--reason", strings.Repeat("x", 4097))
	}}},
	{"the time between shared window ends", "400 days", trials{"just past": func(s site) {
		forward := func(days int) {
			s.write("p.sql", timed, "CREATE SINK out WITH (connector = 'file', path = 'out', format = 'csv', corrections = 'forward') AS ",
				windows(fmt.Sprintf("TUMBLE(t, ts, INTERVAL '%d' DAY)", days)))
		}
		s.write("in", "id,ts\n1"+oneTime)
		forward(2)
		s.exits(done, "", "run", "p.sql", "--until", "caught-up")
		forward(201)
		s.exits(refused, "400 days", "run", "p.sql", "--until", "caught-up", "--on-change", "forward")
	}}},
}

// running leaves the state of a pipeline that has published the row 1.
func (s site) running() {
	s.write("in", "id,ts\n1"+oneTime)
	s.write("p.sql", timed, sink("SELECT id FROM t"))
	s.run(done, "")
}

func TestAFloodOfBadRowsIsKept(t *testing.T) {
	t.Parallel()
	const good, bad = 2000, 800_000
	s := newSite(t)
	s.write("in", "id\n", strings.Repeat("1\n", good), strings.Repeat("x\n", bad), "1\n")
	s.write("p.sql", source("id BIGINT", "format = 'csv'"), sink(everything))
	s.run(setAside, "800,000 rows set aside")
	s.holds(strings.Repeat("1 ", good) + "1")
}

func TestInputThatIsSampledFits(t *testing.T) {
	t.Parallel()
	const line = `{"id":1,"note":"a text that is as long as many are"}` + "\n"
	s := newSite(t)
	for _, size := range []int{63 * mib, 65 * mib} {
		s.write("t.jsonl", strings.Repeat(line, size/len(line)))
		s.exits(done, "", "init", "t.jsonl")
		if got := s.query(done, "", "SELECT sum(id) AS n FROM 't.jsonl'"); got != fmt.Sprintf("n\n%d\n", size/len(line)) {
			t.Errorf("the sum over %d bytes is %s", size, got)
		}
		s.must(os.RemoveAll(s.path("t.sql")))
	}
}

func TestShortRecordsFitAWideSource(t *testing.T) {
	t.Parallel()
	const rows, columns = 60_000, 1000
	s := newSite(t)
	s.write("in", `{"id":1`, series(`,"c%[1]d":1`, columns), "}\n", strings.Repeat("{}\n", rows))
	s.write("p.sql", source("id BIGINT"+series(", c%[1]d BIGINT", columns), "format = 'json'"),
		sink("SELECT coalesce(id"+series(", c%[1]d", columns)+") AS n FROM t WHERE n > 0"))
	s.run(done, "60,001 new rows")
	s.holds("1")
}

package effects_test

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/oracle"
	"github.com/reprise/reprise/tests/effects"
)

const (
	year, replayable, withFees, liveDays = 365, 60, 30, 5

	// The bug is that a fee is credited.
	ledgerSQL = `CREATE SOURCE entries (id BIGINT, ts TIMESTAMP, k VARCHAR, amount BIGINT, fee BIGINT, WATERMARK FOR ts AS ts - INTERVAL '1' MINUTE)
WITH (connector = 'file', path = 'in/*.jsonl', format = 'json', max_jump = '2 days', horizon = '60 days');
CREATE VIEW moves AS SELECT id, ts, k, amount %s fee AS net FROM entries;
CREATE VIEW totals AS SELECT k, sum(net) AS balance FROM moves GROUP BY k;
CREATE SINK balances WITH (connector = 'file', path = 'out/balances', format = 'csv', emit_every = '1 day') AS SELECT * FROM totals;
CREATE SINK running WITH (connector = 'file', path = 'out/running', format = 'csv') AS
SELECT id, sum(net) OVER (PARTITION BY k ORDER BY ts) AS balance FROM moves;
`
	runningSQL = `SELECT id, k, sum(amount %s fee) OVER (PARTITION BY k ORDER BY ts) AS balance FROM read_json('%s')`
)

// addEntries writes a file for each day, and a copy of all that is never lost.
func addEntries(s *effects.Site, all *strings.Builder, from, to int) {
	const rows, accounts = 16, 8
	for day := from; day < to; day++ {
		random, start := rand.New(rand.NewPCG(6, uint64(day))), all.Len()
		for i := range rows {
			at, fee := effects.Epoch().AddDate(-1, 0, day).Add(time.Duration(i)*time.Hour), 0
			if day >= year-withFees {
				fee = random.IntN(20)
			}
			// Each account pays out and is paid about as much each day, so many keep crossing zero.
			fmt.Fprintf(all, `{"id":%d,"ts":%q,"k":"a%d","amount":%d,"fee":%d}`+"\n",
				day*rows+i, at.Format(time.DateTime), i%accounts, (i/accounts*2-1)*3*day+random.IntN(101)-50, fee)
		}
		s.Write(fmt.Sprintf("in/%03d.jsonl", day), all.String()[start:])
	}
	s.Write("all.jsonl", all.String())
}

// askDuckDB returns the sorted rows of a query that gives one text.
func askDuckDB(s *effects.Site, query string) (answer []string) {
	db, err := oracle.Open()
	s.Check(err)
	defer db.Close()
	rows, err := db.Query(query)
	s.Check(err)
	defer rows.Close()
	for rows.Next() {
		answer = append(answer, "")
		s.Check(rows.Scan(&answer[len(answer)-1]))
	}
	s.Check(rows.Err())
	slices.Sort(answer)
	return answer
}

// shownRows returns the sorted rows that a sink's readers end with.
func shownRows(s *effects.Site, sink string) (held []string) {
	parts, err := filepath.Glob(s.Path("out/" + sink + "/current/part-*.csv"))
	s.Check(err)
	for _, part := range parts {
		text, err := os.ReadFile(part)
		s.Check(err)
		lines, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
		s.Check(err)
		for _, line := range lines[1:] {
			row := strings.Join(line[len(line)-2:], " ")
			if lines[0][0] != "op" || line[0] == "+" {
				held = append(held, row)
			} else if at := slices.Index(held, row); at >= 0 {
				held = slices.Delete(held, at, at+1)
			} else {
				s.Fatalf("sink %s takes back %s, which it does not have", sink, row)
			}
		}
	}
	slices.Sort(held)
	return held
}

func TestAYearOldBalanceIsCorrectedWithTwoMonthsOfInput(t *testing.T) {
	s, all := effects.NewSite(t), &strings.Builder{}
	alert := effects.Effect("overdrawn", ", key = 'k'", "SELECT k, balance AS amount FROM totals WHERE balance < 0")
	addEntries(s, all, 0, year-liveDays)
	s.Begin(fmt.Sprintf(ledgerSQL, "+") + alert)
	addEntries(s, all, year-liveDays, year)
	s.CatchUp("v1.sql")
	for day := range year - replayable {
		s.Check(os.Remove(s.Path(fmt.Sprintf("in/%03d.jsonl", day))))
	}

	s.Write("v2.sql", fmt.Sprintf(ledgerSQL, "-")+alert)
	refused := s.Start("reprocess v2.sql")
	if refused.Wait(4); !strings.Contains(refused.Said(), "the earliest time that works is 2025-11-0") {
		t.Fatal(refused.Said())
	}
	s.Do("reprocess v2.sql --detach --rate 200 --since", effects.Epoch().AddDate(0, 0, -withFees).Format(time.DateTime))
	// The first run of v2 is killed, so it recovers from the state that it was given.
	running := s.Follow("v1.sql")
	s.AwaitStatus("the replay to begin", func(status *engine.Status) bool { return status.Versions[1].Rows > 0 })
	running.Signal(syscall.SIGKILL).Wait(-1)
	s.Do("throttle none")
	s.Do("promote v2 --yes")
	addEntries(s, all, year, year+liveDays)
	s.Do("run v2.sql --until end")
	s.Do("verify")

	before, after := fmt.Sprintf(runningSQL, "+", s.Path("all.jsonl")), fmt.Sprintf(runningSQL, "-", s.Path("all.jsonl"))
	crossings := func(running string, from, to int) string {
		return fmt.Sprintf(`SELECT k || ' ' || balance FROM (FROM (%s) QUALIFY balance < 0 AND lag(balance, 1, 0) OVER (PARTITION BY k ORDER BY id) >= 0)
			WHERE id // 16 BETWEEN %d AND %d`, running, from, to-1)
	}
	var fired []string
	for _, request := range s.Requests() {
		fired = append(fired, fmt.Sprintf("%s %.0f", request.Data.K, request.Data.Amount))
	}
	slices.Sort(fired)
	for query, got := range map[string][]string{
		"SELECT id || ' ' || balance FROM (" + after + ")":                                             shownRows(s, "running"),
		"SELECT k || ' ' || arg_max(balance, id) FROM (" + after + ") GROUP BY k":                      shownRows(s, "balances"),
		crossings(before, year-liveDays, year) + " UNION ALL " + crossings(after, year, year+liveDays): fired,
	} {
		if want := askDuckDB(s, query); !slices.Equal(got, want) || len(want) < 8 {
			t.Errorf("%s\ngives %.600s\nand not %.600s", query, fmt.Sprint(len(want), want), fmt.Sprint(len(got), got))
		}
	}
	if acted := s.Acted(); len(acted) != len(fired) {
		t.Errorf("%d crossings have %d keys", len(fired), len(acted))
	}
}

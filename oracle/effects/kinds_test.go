// Package effects_test checks what a correction makes of an effect's history against DuckDB.
package effects_test

import (
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/effect"
	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/oracle"
	"github.com/reprise/reprise/tests/effects"
)

func TestMain(m *testing.M) {
	if err := effects.WithBinary(m); err != nil {
		log.Fatal(err)
	}
}

// A query is one version of an effect. Without a size it has a row for each event.
type query struct {
	size          int
	amount, where string
}

const (
	firstLive = 60  // where the backfill ends, as do all windows
	cut       = 600 // where the input ends
)

func (q query) reprise() string {
	if q.size == 0 {
		return fmt.Sprintf("SELECT id, k, %s AS amount FROM events WHERE %s", q.amount, q.where)
	}
	return fmt.Sprintf("SELECT window_start, k, sum(%s) AS amount FROM TUMBLE(events, ts, INTERVAL '%d' SECOND) WHERE %s GROUP BY window_start, k",
		q.amount, q.size, q.where)
}

// duckdb gives each result's name, whether it is live, and its amount.
func (q query) duckdb(backfill int) string {
	if q.size == 0 {
		return fmt.Sprintf("SELECT k || ' ' || id AS name, id >= %d AS live, %s AS amount FROM events WHERE %s", backfill, q.amount, q.where)
	}
	return fmt.Sprintf(`SELECT k || ' ' || time_bucket(INTERVAL %d SECOND, ts) AS name, min(id) >= %d AS live, sum(%s) AS amount
		FROM events WHERE k <> 'end' AND %s GROUP BY name`, q.size, backfill, q.amount, q.where)
}

func nameOf(row effects.Row) string {
	if row.Start == "" {
		return fmt.Sprint(row.K, " ", row.ID)
	}
	return row.K + " " + strings.Replace(row.Start, "T", " ", 1)[:len("2026-01-01 00:00:00")]
}

// A verdict is an effect's kind, with its amount before and after, or 0 for none.
type verdict struct {
	kind          effect.Kind
	before, after float64
}

func judge(s *effects.Site, before, after query, backfill int) (verdicts map[string]verdict, counts map[effect.Kind]int64) {
	db, err := oracle.Open()
	s.Check(err)
	defer db.Close()
	rows, err := db.Query(fmt.Sprintf(`WITH events AS (FROM read_json('%s', columns = {id: 'BIGINT', ts: 'TIMESTAMP', k: 'VARCHAR', v: 'BIGINT'}))
		SELECT name, CASE WHEN NOT coalesce(a.live, b.live) THEN (CASE WHEN b.name IS NULL THEN 'gone' ELSE 'held' END)
			WHEN a.name IS NULL THEN 'missed' WHEN b.name IS NULL THEN 'wrong' WHEN a.amount = b.amount THEN 'same' ELSE 'changed' END,
			coalesce(a.amount, 0)::DOUBLE, coalesce(b.amount, 0)::DOUBLE
		FROM (%s) a FULL JOIN (%s) b USING (name)`, s.Path("in/a.jsonl"), before.duckdb(backfill), after.duckdb(backfill)))
	s.Check(err)
	defer rows.Close()
	verdicts, counts = map[string]verdict{}, map[effect.Kind]int64{}
	for rows.Next() {
		var name string
		var v verdict
		if s.Check(rows.Scan(&name, &v.kind, &v.before, &v.after)); v.kind != "gone" {
			verdicts[name] = v
			counts[v.kind]++
		}
	}
	s.Check(rows.Err())
	return verdicts, counts
}

func TestTheFourKindsAreDuckDBs(t *testing.T) {
	const fixed = "CASE WHEN v % 5 = 0 THEN v + 0.5 ELSE v END"
	for name, c := range map[string]struct {
		key                           string
		before, after                 query
		backfill, running, amendments bool
	}{
		"rows":              {"", query{0, "v", "v < 80"}, query{0, fixed, "v > 20"}, false, true, true},
		"keyed rows":        {"id", query{0, "v", "v < 80"}, query{0, fixed, "v > 20"}, true, false, false},
		"windows":           {"k", query{10, "v", "v < 80"}, query{10, fixed, "v > 20"}, true, true, true},
		"different windows": {"window_start, k", query{10, "v", "v < 80"}, query{15, fixed, "v > 20"}, false, false, true},
	} {
		t.Run(name, func(t *testing.T) {
			s, random := effects.NewSite(t), rand.New(rand.NewPCG(1, uint64(len(name))))
			add := func(from, to int) {
				var events []effects.Event
				for time := from; time < to; time += 1 + random.IntN(2) {
					events = append(events, effects.Event{Time: time, K: string(rune('a' + random.IntN(5))), V: 1 + random.IntN(100)})
				}
				s.Add("a", events...)
			}
			options := fmt.Sprintf(", amendments = %t", c.amendments)
			if c.key != "" {
				options += ", key = '" + c.key + "'"
			}
			if c.backfill {
				add(0, firstLive)
				s.Add("a", effects.Event{Time: firstLive, K: "start", V: 50})
			}
			backfill := len(s.Events)
			if c.backfill && c.before.size > 0 {
				backfill-- // the last row's window is still open
			}
			s.Begin(effects.Source(0, "") + effects.Effect("pay", options, c.before.reprise()))
			add(firstLive, cut)
			s.Add("a", effects.Event{Time: cut, K: "end", V: 50})
			s.CatchUp("v1.sql")
			sent := len(s.Requests())
			if c.running {
				defer s.Follow("v1.sql").Stop()
			}
			s.Write("v2.sql", effects.Source(0, "")+effects.Effect("pay", options, c.after.reprise()))
			s.Do("reprocess v2.sql")
			verdicts, want := judge(s, c.before, c.after, backfill)
			requireCounts(s, want)
			requireList(s, verdicts)
			if len(s.Requests()) != sent {
				t.Fatal("the correction has sent something")
			}
			requireRelease(s, verdicts, c.amendments)
		})
	}
}

// requireCounts promotes v2, and checks every count that is shown on the way.
func requireCounts(s *effects.Site, want map[effect.Kind]int64) {
	four := [4]int64{want[effect.Same], want[effect.Missed], want[effect.Changed], want[effect.Wrong]}
	if min(four[0], four[1], four[2], four[3]) == 0 {
		s.Fatalf("the input lacks a kind: %v", want)
	}
	check := func(place string, d *engine.EffectDiff) {
		if got := [4]int64{d.Same, d.Missed, d.Changed, d.Wrong}; got != four {
			s.Errorf("%s has %v same, missed, changed and wrong, want %v", place, got, four)
		}
	}
	check("diff", effects.Report[engine.Diff](s, "diff").Effects["pay"])
	preview := s.Answering("n\n", "promote v2")
	preview.Wait(1)
	for _, kind := range []effect.Kind{effect.Same, effect.Missed, effect.Changed, effect.Wrong} {
		if phrase := fmt.Sprint(" ", want[kind], " ", kind); !strings.Contains(preview.Said(), phrase) {
			s.Errorf("no %q in the preview:\n%s", phrase, preview.Said())
		}
	}
	check("promote", effects.Report[engine.Promotion](s, "promote v2 --yes").Effects["pay"].Diff)
	c := effects.Report[engine.Status](s, "status").Effects["pay"]
	if c.Missed != four[1] || c.Changed != four[2] || c.Wrong != four[3] || c.Held != want[effect.Held] {
		s.Errorf("status has %+v, want %v", c.Counts, want)
	}
}

func requireList(s *effects.Site, want map[string]verdict) {
	got := map[string]verdict{}
	for _, e := range s.List("--kind all") {
		var before, after effects.Row
		if e.Data != nil {
			s.Check(json.Unmarshal(e.Data, &after))
		}
		if e.Previous != nil {
			s.Check(json.Unmarshal(e.Previous, &before))
		}
		name := nameOf(after)
		switch e.Kind {
		case effect.Wrong:
			name = nameOf(before)
		case effect.Same:
			before = after
		case effect.Held:
			before.Amount = want[name].before // it was never sent
		default:
		}
		got[name] = verdict{e.Kind, before.Amount, after.Amount}
	}
	requireEqual(s, "effects list", got, want)
}

// requireRelease releases everything twice, through a receiver that acts on some and then drops the connection.
func requireRelease(s *effects.Site, verdicts map[string]verdict, amendments bool) {
	before, tried := len(s.Acted()), map[string]bool{}
	s.Answer(func(r effects.Request) int {
		first := !tried[r.Key]
		if tried[r.Key] = true; first && len(tried)%5 == 0 {
			return effects.ActAndDrop
		}
		return http.StatusOK
	})
	s.Do("effects release --yes")
	s.Do("effects release --yes")
	got, want := map[string]verdict{}, map[string]verdict{}
	for _, r := range s.Acted()[before:] {
		got[nameOf(r.Data)] = verdict{effect.Kind(r.Type + " " + r.Mode), r.Previous.Amount, r.Data.Amount}
	}
	for name, v := range verdicts {
		switch {
		case v.kind == effect.Held:
			want[name] = verdict{"pay.send backfill", 0, v.after}
		case v.kind == effect.Missed:
			want[name] = verdict{"pay.send replay", 0, v.after}
		case v.kind == effect.Changed && amendments:
			want[name] = verdict{"pay.amend restate", v.before, v.after}
		case v.kind == effect.Wrong && amendments:
			want[name] = verdict{"pay.retract restate", v.before, v.before}
		}
	}
	if requireEqual(s, "the release", got, want); len(tried) != len(want) {
		s.Errorf("%d effects came under %d keys", len(want), len(tried))
	}
}

func requireEqual(s *effects.Site, place string, got, want map[string]verdict) {
	all := maps.Clone(got)
	maps.Copy(all, want)
	for name := range all {
		if got[name] != want[name] {
			s.Fatalf("%s has %s as %v, want %v", place, name, got[name], want[name])
		}
	}
}

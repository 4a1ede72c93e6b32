//go:build !race

package effects

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/effect"
	"github.com/reprise/reprise/internal/engine"
)

// both has an effect for each row and one for each window.
func both(where string) string {
	return Source(0, "") + Effect("row", "", eachRow+" WHERE "+where) + Effect("window", ", key = 'window_start, k'", windows(10, where))
}

func TestAFirstBackfillSendsNothing(t *testing.T) {
	t.Parallel()
	for until, held := range map[string]int64{"caught-up": 45, "end": 50} {
		t.Run(until, func(t *testing.T) {
			s := NewSite(t)
			s.Add("a", series(0, 100)...)
			s.Write("v1.sql", both("true"))
			s.Do("run v1.sql --until " + until)
			s.Do("run v1.sql --until " + until)
			s.AwaitCounts("row", effect.Counts{Held: 100})
			s.AwaitCounts("window", effect.Counts{Held: held})
			s.expect()
		})
	}
}

func TestABackfillThatIsKilledWhileRowsArriveSendsOnlyThose(t *testing.T) {
	s := NewSite(t)
	const rows = 600_000
	s.Add("a", series(0, rows)...)
	s.Write("v1.sql", both("v % 1000 = 0 OR v >= 599990"))
	p := s.Start("run v1.sql --workers 1")
	s.Await("a first step", func() bool {
		status, err := engine.ReadStatus(engine.Config{Options: engine.Options{State: s.Path(".reprise")}, Socket: s.Folder})
		return err == nil && status.Sources["events"].Rows > 0
	})
	p.Kill()
	read := Report[engine.Status](s, "status").Sources["events"].Rows
	t.Logf("killed after %d of %d rows", read, rows)
	s.expect()
	s.Add("a", Event{rows + 1, "z", rows})
	s.Add("b", Event{rows + 2, "z", rows})
	s.Do("run v1.sql --until end")
	want := []string{"live z#600000", "live z#600001", "live z[600000,600010)=2"}
	for _, k := range "abcde" {
		want = append(want, fmt.Sprintf("live %c[599990,600000)=2", k))
	}
	s.expect(want...)
}

func TestOldWindowsThatCloseOnceAFileIsIdleAreBackfill(t *testing.T) {
	s := NewSite(t)
	s.Add("silent", at(1)...)
	s.Add("busy", at(5, 15, 25, 35)...)
	s.Write("v1.sql", Source(0, ", idle_timeout = '1 hour'")+Effect("window", "", windows(10, "true")))
	s.CatchUp("v1.sql")
	s.Add("busy", at(45)...)
	s.CatchUp("v1.sql")
	s.AwaitCounts("window", effect.Counts{})

	s.Write("v1.sql", Source(0, ", idle_timeout = '1 second'")+Effect("window", "", windows(10, "true")))
	s.Check(os.Chtimes(s.Path("in/silent.jsonl"), time.Time{}, time.Now()))
	p := s.Follow("v1.sql")
	s.Await("live windows", func() bool {
		s.Add("busy", at(46)...)
		return len(s.Requests()) > 0
	})
	s.AwaitCounts("window", effect.Counts{Held: 3, Delivered: 1})
	p.Stop()
	s.expect("live a[30,40)=1")
	s.expectListed("", "held a[0,10)=2", "held a[10,20)=1", "held a[20,30)=1")
}

func TestADeletedStateFolderSendsNothingAgain(t *testing.T) {
	s := NewSite(t)
	s.Begin(both("true"))
	s.Add("a", at(1, 11)...)
	s.CatchUp("v1.sql")
	sent := []string{"live a#0", "live a#1", "live a[0,10)=1"}
	s.expect(sent...)
	s.Check(os.RemoveAll(s.Path(".reprise")))
	s.CatchUp("v1.sql")
	s.expect(sent...)
	for _, e := range s.List("") {
		if !slices.ContainsFunc(s.Requests(), func(r Request) bool { return r.Key == e.ID }) {
			t.Errorf("%s has another key in a new state folder", e.Data)
		}
	}
	s.Add("a", at(21)...)
	s.CatchUp("v1.sql")
	s.expect(append(sent, "live a#2", "live a[10,20)=1")...)
}

func TestNoCorrectionSendsAnything(t *testing.T) {
	bothWays(t, func(s *Site, start func(string) func()) {
		s.Add("a", series(0, 30)...)
		s.Begin(both("v % 2 = 0"))
		s.Add("a", series(30, 101)...)
		s.CatchUp("v1.sql")
		sent := len(s.Requests())
		s.Write("v2.sql", both("v % 3 = 0"))
		s.Write("v3.sql", both("true"))
		stop := start("v1.sql")
		for _, line := range []string{
			"verify", "reprocess v2.sql", "verify v2", "diff", "promote v2 --yes", "effects list", "verify", "rollback --yes",
			"reprocess v3.sql --in-place", "verify", "rollback --yes", "promote v3 --yes",
		} {
			s.Do(line)
			s.expectRequests(sent)
		}
		stop()
		s.CatchUp("v3.sql")
		s.expectRequests(sent)
		s.Add("a", Event{111, "z", 1})
		s.CatchUp("v3.sql")
		s.expectRequests(sent + 2)
	})
}

func TestCommandsLeaveDueEffectsToTheRun(t *testing.T) {
	s := NewSite(t)
	s.Begin(Source(0, "") + Effect("row", "", eachRow))
	s.leaveDue("row", at(1, 2)...)
	s.Write("v2.sql", Source(1, "")+Effect("row", "", eachRow))
	s.Write("v3.sql", Source(2, "")+Effect("row", "", eachRow))
	for _, line := range []string{"verify", "reprocess v2.sql", "promote v2 --yes", "rollback --yes", "reprocess v3.sql --in-place", "effects release --yes"} {
		s.Do(line)
		s.expect()
	}
	s.CatchUp("v3.sql")
	s.expect("live a#0", "live a#1")
}

// leaveDue has v1 record events, and leaves them undelivered with nothing running.
func (s *Site) leaveDue(name string, events ...Event) {
	s.Do("effects pause")
	s.Add("a", events...)
	s.CatchUp("v1.sql")
	s.Do("effects resume")
	s.AwaitCounts(name, effect.Counts{Due: int64(len(events))})
}

func TestRowsThatArriveAroundACorrectionAreLive(t *testing.T) {
	s := NewSite(t)
	s.Begin(both("true"))
	s.Add("a", at(1)...)
	s.CatchUp("v1.sql")
	s.Add("a", at(11)...)
	s.Write("v2.sql", both("v > 0"))
	s.Do("reprocess v2.sql --in-place")
	s.Add("a", at(21)...)
	s.correct("v3", both("v >= 0"))
	s.expect("live a#0")
	s.CatchUp("v3.sql")
	s.expect("live a#0", "live a#1", "live a#2", "live a[0,10)=1", "live a[10,20)=1")
}

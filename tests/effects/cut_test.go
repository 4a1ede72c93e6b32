//go:build !race

package effects

import (
	"strings"
	"syscall"
	"testing"

	"github.com/reprise/reprise/internal/engine"
)

func paying(delay, size int) string {
	return Source(delay, "") + Effect("pay", ", key = 'window_start, k', amendments = true", windows(size, "true"))
}

// after returns a site whose first version has had some live events.
func after(t *testing.T, sql string, times ...int) *Site {
	s := NewSite(t)
	s.Begin(sql)
	s.Add("a", at(times...)...)
	s.CatchUp("v1.sql")
	return s
}

func TestAWindowThatOnlyTheNewVersionHasClosedIsLive(t *testing.T) {
	s := after(t, paying(12, 10), 5, 10)
	s.correct("v2", paying(0, 10))
	s.expect()
	s.CatchUp("v2.sql")
	s.expect("live a[0,10)=1")
	s.Do("run v2.sql --until end")
	s.expect("live a[0,10)=1", "live a[10,20)=1")
	s.expectListed("")
}

func TestAWindowThatOnlyTheOldVersionHasClosedIsSentOnce(t *testing.T) {
	s := after(t, paying(0, 10), 6, 10)
	s.Write("v2.sql", paying(5, 10))
	s.Do("run v2.sql --on-change forward --until caught-up")
	s.Add("a", at(15)...)
	s.Do("run v2.sql --until end")
	s.expect("live a[0,10)=1", "live a[10,20)=2")
	s.expectListed("")
}

func TestSmallerWindowsDoNotPayARowAgain(t *testing.T) {
	s := after(t, paying(0, 10), 5, 11, 12)
	s.correct("v2", paying(5, 5))
	s.Add("a", at(21)...)
	s.CatchUp("v2.sql")
	s.expect("live a[0,10)=1", "live a[10,15)=2")
	s.expectListed("", "wrong a[0,10)=1", "missed a[5,10)=1")
	s.Do("rollback --yes")
	s.Do("run v1.sql --until end")
	s.expect("live a[0,10)=1", "live a[10,15)=2", "live a[20,30)=1")
	s.expectListed("", "changed a[10,20)=2")
}

func TestAMonthThatABugFilteredOutIsMissed(t *testing.T) {
	const day = 24 * 3600
	s := after(t, Source(0, ", max_jump = '40 days'")+Effect("pay", "", windows(10, "v < 0")), 0, 10*day, 20*day, 30*day)
	s.correct("v2", Source(0, ", max_jump = '40 days'")+Effect("pay", "", windows(10, "true")))
	s.CatchUp("v2.sql")
	s.expect()
	s.expectListed("", "missed a[0,10)=1", "missed a[864000,864010)=1", "missed a[1728000,1728010)=1")
}

func TestSinceNowKeepsTheOpenWindow(t *testing.T) {
	s := after(t, paying(0, 10), 3, 9)
	s.correct("v2", paying(1, 10), "--since", "now")
	s.Do("run v2.sql --until end")
	s.expect("live a[0,10)=2")
}

func TestLargerWindowsRestateOnceTheyHavePassed(t *testing.T) {
	sql := func(delay, size int) string {
		return Source(delay, "") + Effect("pay", ", key = 'window_end, k'", windows(size, "true"))
	}
	s := after(t, sql(0, 10), 6, 10)
	s.correct("v2", sql(12, 20))
	s.Add("a", at(21)...)
	s.CatchUp("v2.sql")
	s.expect("live a[0,10)=1", "live a[10,20)=1")
	s.expectListed("")
	s.Add("a", at(32)...)
	s.CatchUp("v2.sql")
	s.expectListed("", "wrong a[0,10)=1", "changed a[0,20)=2")
	s.expectRequests(2)
}

func TestAWindowThatTheClockClosedIsSentOnce(t *testing.T) {
	s := NewSite(t)
	sql := func(where string) string {
		return Source(0, ", idle_timeout = '1 second', close_after = '1 second'") + Effect("pay", "", windows(10, where))
	}
	s.Begin(sql("true"))
	s.Add("a", at(1)...)
	p := s.Follow("v1.sql")
	s.Await("the window", func() bool { return len(s.Requests()) > 0 })
	s.Add("a", at(2)...)
	s.AwaitStatus("a late row", func(status *engine.Status) bool { return status.Sources["events"].LateRows == 1 })
	s.Write("v2.sql", sql("v > 0"))
	s.Start("reprocess v2.sql").Wait(0, 3)
	s.Do("promote v2 --yes")
	p.Signal(syscall.SIGTERM).Wait(0, 3)
	s.Start("run v2.sql --until end").Wait(0, 3)
	s.expect("live a[0,10)=1")
}

func TestAChangedKeyIsRefused(t *testing.T) {
	s := after(t, paying(0, 10), 1, 11)
	s.Write("v2.sql", Source(0, "")+Effect("pay", ", key = 'window_end, k'", windows(10, "true")))
	refused := func(line string) {
		p := s.Start(line)
		p.Wait(4)
		s.expectSaid(p.Said(), "its key changes", "another name")
	}
	refused("reprocess v2.sql --in-place")
	refused("run v2.sql --on-change forward --until caught-up")
	refused("reprocess v2.sql --dry-run")
	refused("reprocess v2.sql")
	s.Do("run v1.sql --until end")
	s.expect("live a[0,10)=1", "live a[10,20)=1")
}

func TestAnEffectComesGoesAndComesBack(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		query        string
		sent, missed []string
	}{
		"rows":    {eachRow, []string{"live a#2", "live a#4"}, []string{"missed a#0", "missed a#1", "missed a#3"}},
		"windows": {windows(10, "true"), []string{"live a[10,20)=1", "live a[30,40)=1"}, []string{"missed a[0,10)=1", "missed a[20,30)=1"}},
	} {
		t.Run(name, func(t *testing.T) {
			without := Source(0, "") + "CREATE SINK kept WITH (connector = 'file', path = 'out', format = 'csv') AS " + eachRow + ";\n"
			with := without + Effect("pay", "", c.query)
			s := after(t, without, 1, 11)
			s.correct("v2", with)
			s.Add("a", at(21)...)
			s.CatchUp("v2.sql")
			s.Do("rollback --yes")
			s.Add("a", at(31)...)
			s.CatchUp("v1.sql")
			s.expect(c.sent[0])
			s.Do("promote v2 --yes")
			s.Add("a", at(41)...)
			s.CatchUp("v2.sql")
			s.expect(c.sent...)
			s.expectListed("", c.missed...)
		})
	}
}

func TestARemovedEffectStillDeliversWhatWasDue(t *testing.T) {
	s := NewSite(t)
	s.Begin(Source(0, "") + Effect("old", "", eachRow))
	s.leaveDue("old", at(1)...)
	s.correct("v2", Source(0, "")+Effect("other", "", eachRow+" WHERE v < 0"))
	s.Add("a", at(2)...)
	s.CatchUp("v2.sql")
	s.expect("live a#0")
}

func TestHoldUndelivered(t *testing.T) {
	bothWays(t, func(s *Site, start func(string) func()) {
		s.Begin(Source(0, "") + Effect("pay", "", eachRow))
		s.leaveDue("pay", Event{1, "a", 1}, Event{2, "b", 2})
		s.Do("effects pause")
		stop := start("v1.sql")
		s.Write("v2.sql", Source(0, "")+Effect("pay", "", "SELECT id, k, v * 10 AS amount FROM events WHERE k = 'a'"))
		s.Do("reprocess v2.sql")
		if e := Report[engine.Promotion](s, "promote v2 --yes --hold-undelivered").Effects["pay"]; e == nil {
			s.Fatal("the promotion says nothing of the effect")
		}
		s.Do("effects resume")
		stop()
		s.CatchUp("v2.sql")
		s.expect()
		s.expectListed("", "held a#0")
		s.Do("effects release --yes")
		if s.expectRequests(1); s.Requests()[0].Data.Amount != 10 || s.Requests()[0].Type != "pay.send" {
			s.Fatalf("got %+v, want the corrected row as a send", s.Requests()[0])
		}
	})
}

func TestOneRunFinishesTheOldVersionRestatesAndGoesOn(t *testing.T) {
	s := after(t, paying(0, 10), 1, 11)
	s.correct("v2", paying(0, 15))
	s.Add("a", at(31)...)
	s.Do("run v2.sql --until end")
	s.expect("live a[0,10)=1", "live a[10,20)=1", "live a[30,45)=1")
}

func TestACorrectionThatWaitsForItsCutOutlastsTheNextDeployment(t *testing.T) {
	sql := func(delay, size int, filter string) string {
		return Source(delay, "") + Effect("pay", "", windows(size, filter))
	}
	s := after(t, sql(0, 10, "v < 0"), 1, 21)
	s.correct("v2", sql(0, 15, "true"))
	s.correct("v3", sql(1, 15, "true"), "--since", "now")
	s.Do("run v3.sql --until end")
	s.expect()
	s.expectListed("", "missed a[0,15)=1", "missed a[15,30)=1")
}

func TestWhatAStuckClockHasMissedIsNotSent(t *testing.T) {
	good := paying(0, 10)
	stuck := strings.Replace(good, "WATERMARK FOR ts AS ts", "t AS least(ts, TIMESTAMP '2026-01-01 00:00:15'), WATERMARK FOR t AS t", 1)
	s := after(t, strings.Replace(stuck, ", ts, INTERVAL", ", t, INTERVAL", 1), 5, 12, 31, 52, 75)
	s.Write("v2.sql", good)
	p := s.Start("reprocess v2.sql --in-place")
	p.Wait(4)
	s.expectSaid(p.Said(), "other event times")
	s.correct("v2", good)
	s.Add("a", at(81)...)
	s.CatchUp("v2.sql")
	s.expect("live a[0,10)=1", "live a[70,80)=1")
	s.expectListed("", "missed a[10,20)=1", "missed a[30,40)=1", "missed a[50,60)=1")
}

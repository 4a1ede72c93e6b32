//go:build servers

package correction_test

import (
	"regexp"
	"testing"
	"time"
)

// oneOfEach returns a sink of each kind, with the bug.
func oneOfEach() []sink {
	return asking(hourly, []sink{
		{name: "folder", kind: "file"},
		{name: "revenue", kind: "postgres", options: hourlyKey},
		{name: "stream", kind: "kafka", options: hourlyKey + ", corrections = 'restate'"},
	})
}

// newMonth runs the bug over 35 days of orders, deletes all but the last 7 from the topic, and keeps new ones coming.
func newMonth(t *testing.T, horizon string) *shop {
	s := newShop(t, 35)
	s.write("bug.sql", horizon, oneOfEach())
	s.write("fix.sql", horizon, asking(fixedHourly, oneOfEach()))
	// A clean stop takes a checkpoint, so no recovery needs what is deleted.
	s.do("run", "bug.sql", "--until", "caught-up")
	s.start("bug.sql")
	s.awaitSent()
	s.deleteDays(28)
	s.flow()
	return s
}

func TestMonthOldBugIsCorrectedFromTheArchive(t *testing.T) {
	s := newMonth(t, "90 days")
	s.awaitOrders(1)
	before := s.status()
	if orders := before.Sources["orders"]; !orders.Whole || before.Disk.Archive == 0 {
		t.Fatalf("with %d bytes archived, the horizon is %+v", before.Disk.Archive, orders.Horizon)
	}
	s.do("reprocess", "fix.sql", "--rate", "4000")
	s.await("live results", func() bool { return s.status().Sinks["stream"].Rows > before.Sinks["stream"].Rows })
	s.do("promote", "v2", "--yes")
	s.awaitOrders(30)
	s.finish(asking(fixedHourly, oneOfEach()))
	s.do("verify")
}

// earliest requires a replay of everything to be refused, and returns the time that is offered instead.
func (s *shop) earliest(file string) string {
	s.Helper()
	_, refusal := s.exits(refused, "reprocess", file)
	match := regexp.MustCompile(`--since '([^']+)'`).FindStringSubmatch(refusal)
	if match == nil {
		s.Fatalf("the refusal names no time:\n%s", refusal)
	}
	return match[1]
}

func TestWithNoArchiveTheRefusalNamesTheEarliestTime(t *testing.T) {
	s := newMonth(t, "source")
	named := s.earliest("fix.sql")
	earliest, err := time.Parse(time.DateTime, named)
	must(t, err)
	if kept := firstDay().Add(28 * day); earliest.Before(kept) || earliest.After(kept.Add(day/2)) {
		t.Errorf("the topic starts at %v, and the refusal names %s", kept, named)
	}
	s.exits(refused, "reprocess", "fix.sql", "--since", earliest.Add(-time.Second).Format(time.DateTime))
	if status := s.status(); len(status.Versions) != 1 || status.Disk.Archive != 0 {
		t.Errorf("there are %d versions and %d bytes of archive", len(status.Versions), status.Disk.Archive)
	}

	promise := "correctable back to " + named
	s.await("status to notice", func() bool { return !s.status().Sources["orders"].Whole })
	s.requireText(s.do("status"), promise)
	s.requireText(s.do("check", "fix.sql"), promise)
	s.requireText(s.stop(), promise)
	s.start("bug.sql")

	s.do("reprocess", "fix.sql", "--since", named)
	s.do("promote", "v2", "--yes")
	s.awaitOrders(30)
	s.finish(asking(spliced(hourly, fixedHourly, "window_start", earliest), oneOfEach()))
}

func TestSwapInheritsRowsPastAShortHorizon(t *testing.T) {
	// The notes make the results large enough to be pruned.
	const (
		bug = `SELECT window_start, order_id, note, sum(amount) AS total FROM TUMBLE(orders, ts, INTERVAL '1' HOUR)
WHERE status IN ('paid', 'refunded') GROUP BY window_start, order_id, note`
		fix = `SELECT window_start, order_id, note, sum(amount - discount) AS total FROM TUMBLE(orders, ts, INTERVAL '1' HOUR)
WHERE status IN ('paid', 'shipped') GROUP BY window_start, order_id, note`
		days = 72
	)
	s := newShop(t, 0)
	sinks := asking(bug, []sink{
		{name: "folder", kind: "file"},
		{name: "keyed", kind: "postgres", options: "key = 'window_start, order_id'"},
		{name: "plain", kind: "postgres"},
	})
	s.write("bug.sql", "90 days", sinks)
	s.start("bug.sql")
	for range 9 {
		s.addDays(days / 9)
		s.awaitSent()
	}
	s.stop()
	whole := s.status().Disk

	s.write("bug.sql", "5 days", sinks)
	s.write("fix.sql", "5 days", asking(fix, sinks))
	s.deleteDays(days)
	s.start("bug.sql")
	s.flow()
	s.await("the archive and the results to shrink", func() bool {
		disk := s.status().Disk
		return disk.Archive < whole.Archive/2 && disk.Results < whole.Results*3/4
	})
	s.exits(refused, "reprocess", "fix.sql")
	since := firstDay().Add((days - 1) * day)
	s.do("reprocess", "fix.sql", "--since", since.Format(time.DateTime))
	s.do("promote", "v2", "--yes")
	s.awaitOrders(30)
	s.finish(asking(spliced(bug, fix, "window_start", since), sinks))
}

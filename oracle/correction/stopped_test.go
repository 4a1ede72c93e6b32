//go:build servers

package correction_test

import (
	"strings"
	"testing"
)

func TestStoppedPipelineIsCorrectedTwiceAndInPlace(t *testing.T) {
	s := newShop(t, 3)
	sinks := oneOfEach()
	sinks[2].options = hourlyKey
	counted := strings.Replace(fixedHourly, "count(*)", "count(*) + 1", 1)
	s.write("bug.sql", "90 days", sinks)
	s.write("fix.sql", "90 days", asking(fixedHourly, sinks))
	s.write("more.sql", "90 days", asking(counted, sinks))
	first := s.topics["stream"]
	step := func(query, suffix string, sinks []sink, commands ...string) {
		t.Helper()
		for _, command := range commands {
			s.do(strings.Fields(command)...)
		}
		s.topics["stream"] = first + suffix
		for _, k := range asking(query, sinks) {
			s.awaitNo(func() string { return s.oracle.differs(k, s.read(k)) })
		}
		s.addDays(1)
		s.closeWindows()
	}
	s.closeWindows()
	step(hourly, "", sinks, "run bug.sql --until caught-up")
	s.deleteDays(3)
	step(fixedHourly, "_v2", sinks, "reprocess fix.sql", "promote v2 --yes --corrections swap", "run fix.sql --until caught-up")
	step(hourly, "", sinks, "rollback --yes", "run bug.sql --until caught-up")
	step(fixedHourly, "_v2", sinks, "promote v2 --yes --corrections swap", "run fix.sql --until caught-up", "drop v1 --yes")
	if tables := s.ask("SELECT string_agg(tablename, ' ') FROM pg_tables WHERE tablename LIKE 'revenue%'"); tables != "revenue_v2" {
		t.Errorf("with v1 dropped, the tables are %s", tables)
	}
	// A folder's restatements are files of their own, which its parts do not show.
	step(counted, "_v2", sinks[1:], "reprocess more.sql --in-place", "run more.sql --until caught-up", "verify")
}

func TestQuietPipelineLearnsThatItsTopicHasLostRecords(t *testing.T) {
	s := newShop(t, 4)
	s.write("bug.sql", "source", oneOfEach()[:1])
	s.do("run", "bug.sql", "--until", "caught-up")
	s.deleteDays(1)
	promise := "correctable back to " + s.earliest("bug.sql")
	s.requireText(s.do("run", "bug.sql", "--until", "caught-up"), promise)
	s.requireText(s.do("status"), promise)
	s.requireText(s.do("check", "bug.sql"), promise)

	s.start("bug.sql")
	s.awaitSent()
	s.deleteDays(2)
	promise = "correctable back to " + s.earliest("bug.sql")
	s.await("status to say "+promise, func() bool { return strings.Contains(s.do("status"), promise) })
	s.requireText(s.stop(), promise)
}

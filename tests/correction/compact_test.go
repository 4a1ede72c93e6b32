package correction

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/internal/source"
)

// Two sites do the same, and only one has a horizon. Some keys are left alone after each day, and some come and go.
func TestACompactedChangelogIsCorrectedLikeAWholeOne(t *testing.T) {
	t.Parallel()
	const rowsPerDay, query = 400, "SELECT k, sum(x) AS total, md5(sum(x)::VARCHAR) AS bulk FROM e GROUP BY k HAVING sum(x) % 3 <> 0"
	short, whole, days := newSite(t), newSite(t), 0
	for s, horizon := range map[*site]string{short: "'1 day'", whole: "'forever'"} {
		for fees := 1; fees <= 3; fees++ {
			sql := fmt.Sprintf(familySQL, fees) + fmt.Sprintf(familySink, "swapped", query) + fmt.Sprintf(familySink, "restated", query)
			s.write(fmt.Sprint(fees, ".sql"), strings.Replace(sql, "max_jump", "horizon = "+horizon+", max_jump", 1))
		}
	}
	do := func(commands ...command) {
		t.Helper()
		short.do(commands...)
		whole.do(commands...)
	}
	pass := func(file string, more int) {
		t.Helper()
		var text strings.Builder
		for i := days * rowsPerDay; i < (days+more)*rowsPerDay; i++ {
			fmt.Fprintf(&text, `{"k":"k%d","ts":%q,"v":%d,"fee":1}`+"\n", i%13+i/rowsPerDay, timestamp(i*day/rowsPerDay), i%17)
		}
		days += more
		short.append("in/0.jsonl", text.String())
		whole.append("in/0.jsonl", text.String())
		do(run(file, source.CaughtUp))
	}
	policies := map[string]correct.Policy{"swapped": correct.Swap, "restated": correct.Restate}
	for version := 1; version <= 2; version++ {
		pass(fmt.Sprint(version, ".sql"), 4)
		pass(fmt.Sprint(version, ".sql"), 3)
		short.verify()
		if c := short.catalog().Entry(version).Compacted["swapped"]; c.To < 2*rowsPerDay || c.To-c.From > 100 {
			t.Fatalf("v%d is compacted to %+v", version, c)
		}
		before, next := short.holds("swapped"), fmt.Sprint("v", version+1)
		do(reprocess(fmt.Sprint(version+1, ".sql"), timestamp(days*day-day/2)))
		var counts [2][4]int64
		for i, s := range []*site{short, whole} {
			found, err := engine.Compare(t.Context(), s.Config, engine.DiffOptions{To: next})
			s.check(err)
			d := found.Sinks["swapped"]
			counts[i] = [4]int64{d.Added, d.Removed, d.Changed, d.Unchanged}
		}
		if counts[0] != counts[1] || counts[0][2] == 0 {
			t.Fatalf("the diffs count %v", counts)
		}
		promotion := command{verb: "promote", subject: next, policies: policies}
		do(promotion)
		short.expectHeld(whole.holds("swapped"), "swapped", "restated")
		if version == 2 {
			break
		}
		do(rollback())
		short.expectHeld(before, "swapped", "restated")
		do(promotion)
	}
	kept, err := short.store().Usage()
	short.check(err)
	all, err := whole.store().Usage()
	if whole.check(err); 3*kept.Results > 2*all.Results {
		t.Errorf("the results take %d bytes, and %d with no horizon", kept.Results, all.Results)
	}
}

func TestAStopPutsACompactionOff(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	sql := fmt.Sprintf(familySQL, 1) + fmt.Sprintf(familySink, "out", "SELECT k, sum(x) AS total, md5(sum(x)::VARCHAR) AS bulk FROM e GROUP BY k")
	s.write("1.sql", strings.Replace(sql, "max_jump", "horizon = '30 days', max_jump", 1))
	for i := range 2800 {
		s.append("in/0.jsonl", fmt.Sprintf(`{"k":"k%d","ts":%q,"v":3,"fee":1}`+"\n", i%13, timestamp(i*day/400)))
		if i%700 == 699 {
			s.do(run("1.sql", source.CaughtUp))
		}
	}
	s.write("1.sql", strings.Replace(sql, "max_jump", "horizon = '1 day', max_jump", 1))
	pipeline := s.follow("1.sql")
	s.awaitStatus("the sink", func(status *engine.Status) bool { return status.Sinks["out"].Unsent != nil })
	s.check(pipeline.stop())
	if entry := s.catalog().Entry(1); len(entry.Compacted) > 0 {
		t.Fatalf("the stop waited for %+v", entry.Compacted)
	}
	if s.do(run("1.sql", source.CaughtUp)); s.catalog().Entry(1).Compacted["out"].To == 0 {
		t.Fatal("the next run did not compact")
	}
}

// Each version takes over its parent's state, so the result is a chain of their logs. A third of the keys are left alone after each day.
func TestAChangelogLevelsOffThroughManyVersions(t *testing.T) {
	t.Parallel()
	const rowsPerDay, versions = 300, 9
	const query = "SELECT k, sum(x) AS total, md5(sum(x)::VARCHAR) AS bulk FROM e GROUP BY k HAVING sum(x) % 3 <> 0"
	short, whole := newSite(t), newSite(t)
	var sizes []int64
	for version := 1; version <= versions; version++ {
		file, days := fmt.Sprint(version, ".sql"), 2*(version-1)
		var text strings.Builder
		for i := days * rowsPerDay; i < (days+2)*rowsPerDay; i++ {
			fmt.Fprintf(&text, `{"k":"k%d","ts":%q,"v":%d,"fee":1}`+"\n", i%3+i/rowsPerDay%12, timestamp(i*day/rowsPerDay), i%17)
		}
		for s, horizon := range map[*site]string{short: "'1 day'", whole: "'forever'"} {
			sql := fmt.Sprintf(familySQL, version) + fmt.Sprintf(familySink, "swapped", query) + fmt.Sprintf(familySink, "restated", query)
			if s.write(file, strings.Replace(sql, "max_jump", "horizon = "+horizon+", max_jump", 1)); version > 1 {
				policies := map[string]correct.Policy{"swapped": correct.Swap, "restated": correct.Restate}
				s.do(reprocess(file, timestamp(days*day-day/2)), command{verb: "promote", subject: correct.VersionName(version), policies: policies})
			}
			s.append("in/0.jsonl", text.String())
			s.do(run(file, source.CaughtUp))
		}
		short.expectHeld(whole.holds("swapped"), "swapped", "restated")
		sizes = append(sizes, short.status().Disk.Results)
	}
	if short.verify(); sizes[versions-1] > sizes[versions/2]*5/4 {
		t.Errorf("the results have grown: %v bytes", sizes)
	}
}

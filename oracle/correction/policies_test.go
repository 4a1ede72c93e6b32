//go:build servers

package correction_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

// requireRecords requires a topic's records to be of just these versions and modes.
func (s *shop) requireRecords(topic string, want ...string) folded {
	s.Helper()
	f := s.fold(topic)
	if !slices.Equal(slices.Sorted(maps.Keys(f.records)), want) {
		s.Errorf("topic %s has %v, want %q", topic, f.records, want)
	}
	return f
}

func TestRestatingSendsOnlyTheDifferences(t *testing.T) {
	const restate = "corrections = 'restate'"
	s := newShop(t, 6)
	pipeline := func(windows, rows, equalRows string) []sink {
		return []sink{
			{"stream", "kafka", restate + ", " + hourlyKey, windows}, {"keyless_stream", "kafka", restate, rows},
			{"keyed", "postgres", restate + ", " + hourlyKey, windows}, {"keyless", "postgres", restate, equalRows},
		}
	}
	bug, fix := pipeline(hourly, each, repeated), pipeline(fixedHourly, fixedEach, fixedRepeated)
	s.write("bug.sql", "source", bug)
	s.write("fix.sql", "source", fix)
	s.start("bug.sql")
	s.awaitSent()
	// With nothing open and nothing flowing, DuckDB can say just what is to be sent.
	s.closeWindows()
	s.awaitAnswers(bug)
	s.oracle.answer("before", hourly)
	s.oracle.answer("after", fixedHourly)
	want := s.oracle.join("window_start, merchant")
	s.do("reprocess", "fix.sql")
	s.do("promote", "v2", "--yes")
	s.awaitAnswers(fix)
	changes := map[string]int64{"2 added": want.added, "2 changed": want.changed, "2 removed": want.removed}
	if got := s.fold(s.topics["stream"]).changes; !maps.Equal(got, changes) {
		t.Errorf("the topic got %v, want %v", got, changes)
	}
	noted := s.ask("SELECT string_agg(n, ' ' ORDER BY change) FROM (SELECT change, count(*)::text n FROM reprise_restated WHERE name = 'keyed' GROUP BY 1) t")
	if noted != fmt.Sprint(want.added, want.changed, want.removed) {
		t.Errorf("the table got %s, want %v", noted, changes)
	}

	s.flow()
	s.awaitOrders(40)
	s.do("rollback", "--yes")
	s.awaitOrders(20)
	s.finish(bug)
	for _, name := range []string{"stream", "keyless_stream"} {
		f := s.fold(s.topics[name])
		for _, kind := range []string{"1 backfill", "2 restate", "2 live", "1 restate", "1 live"} {
			if f.records[kind] == 0 || len(f.records) != 5 {
				t.Errorf("sink %s got %v, want five kinds with %s", name, f.records, kind)
			}
		}
	}
}

func TestKafkaSinkMustSayHowItIsCorrected(t *testing.T) {
	s := newShop(t, 4)
	twoHourly := strings.Replace(fixedHourly, "'1' HOUR", "'2' HOUR", 1)
	bug := asking(hourly, []sink{
		{name: "folder", kind: "file"}, {name: "revenue", kind: "postgres"},
		{name: "swapped", kind: "kafka", options: hourlyKey}, {name: "onward", kind: "kafka", options: hourlyKey + ", corrections = 'forward'"},
		{name: "onward_table", kind: "postgres", options: "corrections = 'forward'"},
	})
	s.write("bug.sql", "source", bug)
	s.write("fix.sql", "source", asking(twoHourly, bug))
	s.start("bug.sql")
	s.awaitSent()
	s.closeWindows()
	s.awaitAnswers(bug)
	s.do("reprocess", "fix.sql")

	_, refusal := s.exits(refused, "promote", "v2", "--yes")
	s.requireText(refusal, "sink swapped", "swapped=swap", "swapped=restate", "swapped=forward")
	s.awaitAnswers(bug)
	old, fresh := s.topics["swapped"], s.topics["swapped"]+"_v2"
	topics, err := kadm.NewClient(s.client).ListTopics(t.Context(), fresh)
	must(t, err)
	if live, table := s.status().LiveVersion, s.ask("SELECT coalesce(to_regclass('revenue_v2')::text, '')"); live != "v1" || topics.Has(fresh) || table != "" {
		t.Fatalf("after the refusal %s is live, with the topics %v and the table %q", live, topics.Names(), table)
	}

	s.flow()
	s.awaitOrders(40)
	s.do("promote", "v2", "--yes", "--corrections", "swapped=swap")
	s.awaitOrders(90)
	s.closeWindows()
	s.topics["swapped"] = fresh
	s.awaitAnswers(asking(twoHourly, bug[:3]))

	// The versions hand over at the first hour from which the sink's windows are not the old ones.
	var cut time.Time
	s.oracle.answer("before", hourly)
	s.oracle.hold("held", hourly, s.read(bug[4]))
	s.oracle.scan("SELECT time_bucket(INTERVAL '2' HOUR, min(window_start)) FROM (FROM before EXCEPT FROM held)", &cut)
	if cut.Before(firstDay().Add(4 * day)) {
		t.Errorf("history has changed from %v on", cut)
	}
	s.finish(append(asking(twoHourly, bug[:3]), asking(spliced(hourly, twoHourly, "window_start", cut), bug[3:])...))
	s.requireRecords(s.topics["onward"], "1 backfill", "1 live", "2 live")
	var history int64
	s.oracle.answer("history", fmt.Sprintf("FROM (%s) WHERE window_start < '%s'", twoHourly, cut.Format(time.DateTime)))
	s.oracle.scan("SELECT count(*) FROM history", &history)
	if got := s.requireRecords(fresh, "2 live", "2 replay").records; got["2 replay"] != history {
		t.Errorf("the new topic has %v, and %d results are before the cut", got, history)
	}
	s.oracle.hold("held", hourly, s.requireRecords(old, "1 backfill", "1 live").lines())
	var foreign int
	if s.oracle.scan("SELECT count(*) FROM (FROM held EXCEPT FROM before)", &foreign); foreign > 0 {
		t.Errorf("the old topic has %d rows that are not v1's", foreign)
	}
}

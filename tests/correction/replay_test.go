package correction

import (
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/disk/disktest"
	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/internal/source"
)

// clock gives the site a wall clock that only the test moves, in seconds of event time.
func (s *site) clock(start int64) *atomic.Int64 {
	second := &atomic.Int64{}
	second.Store(start)
	s.Now = func() time.Time { return time.Unix(origin+second.Load(), 0) }
	return second
}

// arrive appends rows at the time on the site's clock.
func (s *site) arrive(name, rows string) {
	s.append(name, lines(rows))
	s.check(os.Chtimes(s.path(name), time.Time{}, s.Now()))
}

// closedBySilence returns a running site in which close_after has closed [0,10).
func closedBySilence(t *testing.T) (*site, *background) {
	s := counting(t, sourceOption("close_after = '30 seconds'"))
	s.edit("2.sql", sourceOption("close_after = '30 seconds'"), count("100 * count(*)"))
	clock := s.clock(1)
	s.arrive("in/0.jsonl", "a@1")
	pipeline := s.follow("1.sql")
	s.awaitRows(1)
	clock.Store(45)
	s.awaitResults(1)
	return s, pipeline
}

func TestAWindowThatSilenceClosedIsPublishedOnce(t *testing.T) {
	s, pipeline := closedBySilence(t)
	s.do(reprocess("2.sql", ""), promote("v2", correct.Forward))
	s.arrive("in/0.jsonl", "a@2")
	s.awaitRows(2)
	s.check(pipeline.stop())
	if late := s.status().Sources["events"].LateRows; late != 1 {
		t.Errorf("%d rows are late", late)
	}
	s.finish("2.sql")
	s.expect("a[0,10)=1")
}

func TestARowThatWasLateThroughSilenceComesInByAReplayAlone(t *testing.T) {
	for policy, want := range map[correct.Policy]string{correct.Forward: "a[0,10)=1", correct.Restate: "a[0,10)=200"} {
		t.Run(string(policy), func(t *testing.T) {
			s, pipeline := closedBySilence(t)
			s.arrive("in/0.jsonl", "a@2")
			s.awaitRows(2)
			s.do(reprocess("2.sql", ""), promote("v2", policy))
			s.check(pipeline.stop())
			s.finish("2.sql")
			s.expect(want)
		})
	}
}

func TestASelfDiffIsEmpty(t *testing.T) {
	t.Parallel()
	same := func(s *site, pipeline *background, rows int64) {
		s.Helper()
		s.do(reprocess("1.sql", ""))
		s.expectDiff("v2", [4]int64{3: rows})
		s.check(pipeline.stop())
		s.do(reprocess("1.sql", timestamp(10)))
		s.expectDiff("v3", [4]int64{3: rows})
		before := s.sent()
		s.do(promote("v2", correct.Restate))
		s.expectSent(before...)
		s.verify()
	}
	t.Run("with late and bad rows", func(t *testing.T) {
		s := counting(t, delay(2))
		s.append("in/0.jsonl", lines("a@1 b@11 a@9 a@25 a@3")+"{\n"+lines("a@40"))
		pipeline := s.follow("1.sql")
		s.awaitResults(3)
		same(s, pipeline, 3)
	})
	t.Run("with close_after", func(t *testing.T) {
		s, pipeline := closedBySilence(t)
		same(s, pipeline, 1)
	})
	t.Run("with an idle file", func(t *testing.T) {
		s, pipeline := closedByIdleness(t)
		same(s, pipeline, 2)
	})
	t.Run("with a refreshed lookup", func(t *testing.T) {
		s := counting(t, withRates(", refresh = '1 second'")...)
		s.write("rates.csv", "name,rate\na,1\n")
		s.append("in/0.jsonl", lines("a@1 a@11"))
		pipeline := s.follow("1.sql")
		s.awaitRows(2)
		s.write("rates.csv", "name,rate\na,100\n")
		rows := 2
		s.await("a window with the new rate", func() bool {
			time.Sleep(50 * time.Millisecond)
			s.append("in/0.jsonl", line("a", rows*5+5))
			rows++
			s.awaitRows(int64(rows))
			return strings.Contains(strings.Join(s.sent(), " "), "=200")
		})
		same(s, pipeline, s.status().Sinks["counts"].Rows)
	})
}

// closedByIdleness returns a running site with two windows closed while a file is idle.
func closedByIdleness(t *testing.T) (*site, *background) {
	s := counting(t)
	clock := s.clock(100)
	s.arrive("in/0.jsonl", "a@1 a@11")
	s.arrive("in/1.jsonl", "a@2")
	pipeline := s.follow("1.sql")
	s.awaitRows(3)
	clock.Store(150)
	s.arrive("in/0.jsonl", "a@25")
	s.awaitRows(4)
	clock.Store(170)
	s.awaitResults(2)
	return s, pipeline
}

func TestARowThatWasLateThroughIdlenessComesIn(t *testing.T) {
	s, pipeline := closedByIdleness(t)
	s.arrive("in/1.jsonl", "a@3 a@26")
	s.awaitRows(6)
	s.do(reprocess("1.sql", ""))
	s.expectDiff("v2", [4]int64{0, 0, 1, 1})
	s.do(promote("v2", correct.Swap))
	s.expect("a[0,10)=3 a[10,20)=1")
	s.check(pipeline.stop())
}

func TestRowsThatWereLateOrBadComeIn(t *testing.T) {
	s := counting(t)
	s.edit("2.sql", delay(15), edit{"v BIGINT", "v VARCHAR"}, edit{"v > 0", "v <> ''"})
	s.append("in/0.jsonl", lines("a@1")+strings.Replace(line("b", 2), `"v":1`, `"v":"one"`, 1))
	s.feed("1.sql", "a@12 a@3 a@40")
	s.expect("a[0,10)=1 a[10,20)=1")
	setAside := func(want int64) {
		if events := s.status().Sources["events"]; events.LateRows != want || events.BadRows != want {
			t.Errorf("%d rows are late and %d bad, and not %d of each", events.LateRows, events.BadRows, want)
		}
	}
	setAside(1)
	s.do(reprocess("2.sql", ""), promote("v2", correct.Swap))
	s.expect("a[0,10)=2 b[0,10)=1 a[10,20)=1")
	setAside(0)
	for row, err := range engine.ReadRejected(s.Config, "") {
		s.check(err)
		t.Errorf("a row is still set aside: %+v", row)
	}
}

func TestAReplayUsesLookupsAsTheyWereUnlessToldOtherwise(t *testing.T) {
	s := counting(t, withRates("")...)
	s.write("rates.csv", "name,rate\na,1\n")
	s.feed("1.sql", "a@1 a@11")
	s.write("rates.csv", "name,rate\na,10\n")
	s.append("in/0.jsonl", lines("a@12 a@21 a@31"))
	s.do(command{verb: "run", subject: "1.sql", until: source.CaughtUp, currentLookups: true})
	s.write("rates.csv", "name,rate\na,100\n")

	s.do(reprocess("1.sql", ""), promote("v2", correct.Swap))
	s.expect("a[0,10)=1 a[10,20)=11 a[20,30)=10")
	s.do(command{verb: "reprocess", subject: "1.sql", currentLookups: true}, promote("v3", correct.Swap))
	s.expect("a[0,10)=100 a[10,20)=200 a[20,30)=100")
	s.feed("1.sql", "a@41")
	s.do(rollback())
	s.expect("a[0,10)=1 a[10,20)=11 a[20,30)=10 a[30,40)=10")
	s.verify()
}

// Empty lines leave a gap in the offsets, as the markers of Kafka's transactions do.
func TestAReplayThatIsCutOffInAGapStillChangesItsLookup(t *testing.T) {
	s := counting(t, withRates("")...)
	s.write("rates.csv", "name,rate\na,1\n")
	s.feed("1.sql", "a@1 a@11")
	s.write("rates.csv", "name,rate\na,10\n")
	s.append("in/0.jsonl", "\n\n"+lines("a@12 a@21 a@31"))
	s.do(command{verb: "run", subject: "1.sql", until: source.CaughtUp, currentLookups: true})
	s.replayThroughCuts("", "a[0,10)=1 a[10,20)=11 a[20,30)=10")
}

func TestAReplayThatBeginsOneFilePastALookupsChangeStillMakesIt(t *testing.T) {
	s := counting(t, withRates("")...)
	s.write("rates.csv", "name,rate\na,1\n")
	s.append("in/1.jsonl", lines("a@1"))
	s.feed("1.sql", "a@1 a@11")
	s.write("rates.csv", "name,rate\na,10\n")
	s.append("in/0.jsonl", lines("a@12 a@21 a@31"))
	s.append("in/1.jsonl", lines("a@2 a@13 a@31"))
	s.do(command{verb: "run", subject: "1.sql", until: source.CaughtUp, currentLookups: true})
	s.replayThroughCuts(timestamp(10), "a[0,10)=12 a[10,20)=21 a[20,30)=10")
}

// replayThroughCuts cuts the power at each write of a replay, and expects the same rows once that is finished and promoted.
func (s *site) replayThroughCuts(since, rows string) {
	s.Helper()
	before := s.Files.(*disktest.Disk)
	for write, cut := 0, true; cut; write++ {
		files := before.Reboot(0, 0)
		files.CutPowerAt(write)
		s.Files = files
		cut = s.try(s.Context(), reprocess("1.sql", since)) != nil
		s.Files = files.Reboot(0, 100)
		s.do(reprocess("1.sql", since), promote("v2", correct.Swap))
		s.expect(rows)
	}
}

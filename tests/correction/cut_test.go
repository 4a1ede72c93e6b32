package correction

import (
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/correct"
)

func TestAWindowThatOnlyTheNewVersionHasClosedIsSentOnceAsLive(t *testing.T) {
	s := counting(t, delay(12))
	s.edit("2.sql")
	s.feed("1.sql", "a@-20")
	s.feed("1.sql", "a@5 a@10")
	s.do(reprocess("2.sql", ""), promote("v2", correct.Forward))
	want := []string{"a[-20,-10)=1 v1 live", "a[0,10)=1 v2 live"}
	s.expectSent(want...)
	s.feed("2.sql", "a@30")
	s.expectSent(append(want, "a[10,20)=1 v2 live")...)
}

func TestAWindowThatOnlyTheOldVersionHasClosedIsNotSentAgain(t *testing.T) {
	s := counting(t)
	s.edit("2.sql", delay(5))
	s.feed("1.sql", "a@6 a@10")
	s.do(reprocess("2.sql", ""), promote("v2", correct.Forward))
	s.feed("2.sql", "a@7 a@30")
	s.expectSent("a[0,10)=1 v1 backfill", "a[10,20)=1 v2 live")
	s.finish("2.sql")
}

func TestARowIsNotCountedAgainInASmallerWindowNorAfterARollback(t *testing.T) {
	s := counting(t)
	s.edit("2.sql", window(5), delay(5))
	s.feed("1.sql", "a@5 a@11 a@12")
	s.do(reprocess("2.sql", ""), promote("v2", correct.Forward))
	s.feed("2.sql", "a@16 a@20")
	s.expect("a[0,10)=1 a[10,15)=2")
	s.do(rollback())
	s.feed("1.sql", "a@26")
	s.finish("1.sql")
	s.expect("a[0,10)=1 a[10,15)=2 a[15,20)=1 a[20,30)=2")
}

func TestWhatAFilterKeptBackIsNotSentByGoingForward(t *testing.T) {
	s := counting(t, edit{"v > 0", "v > 5"})
	s.edit("2.sql")
	s.feed("1.sql", "a@1 a@11 a@21 a@31")
	s.do(reprocess("2.sql", ""))
	s.expectDiff("v2", [4]int64{3, 0, 0, 0})
	s.do(promote("v2", correct.Forward))
	s.expectSent()
	s.finish("2.sql")
	s.expect("a[30,40)=1")
}

func TestSinceNowCountsTheRowsOfAnOpenWindow(t *testing.T) {
	for _, policy := range []correct.Policy{correct.Swap, correct.Restate, correct.Forward} {
		t.Run(string(policy), func(t *testing.T) {
			s := counting(t)
			s.edit("2.sql", count("100 * count(*)"))
			s.feed("1.sql", "a@-5 a@3 a@9")
			s.do(reprocess("2.sql", "now"), promote("v2", policy))
			s.finish("2.sql")
			s.expect("a[-10,0)=1 a[0,10)=200")
		})
	}
}

func TestARowFromTheFutureJustBeforeTheStartOfAReplayIsKept(t *testing.T) {
	s := counting(t)
	s.edit("2.sql", count("100 * count(*)"))
	s.feed("1.sql", "a@1 a@2 b@6000000000 a@3 a@4 a@11 a@12")
	s.do(reprocess("2.sql", "now"), promote("v2", correct.Swap))
	s.finish("2.sql")
	s.expect("a[0,10)=4 a[10,20)=200 b[6000000000,6000000010)=100")
}

func TestAnOldWindowIsRestatedOnceTheNewVersionPassesIt(t *testing.T) {
	s := counting(t, sinkOption("key = 'start, stop, k'"))
	s.edit("2.sql", sinkOption("key = 'start, stop, k'"), window(20), delay(12))
	s.feed("1.sql", "a@6 a@10")
	s.do(reprocess("2.sql", ""), promote("v2", correct.Restate))
	s.feed("2.sql", "a@31")
	s.expectSent("a[0,10)=1 v1 backfill")
	if status := s.status().Sinks["counts"]; status.InconsistentFrom != timestamp(0) || status.InconsistentTo != timestamp(10) {
		t.Errorf("the status does not name the window that is still the old one: %+v", status)
	}
	s.feed("2.sql", "a@32")
	if sent := strings.Join(s.sent(), "\n"); len(s.sent()) != 3 || !strings.Contains(sent, "a[0,10)=1 v2 removed") || !strings.Contains(sent, "a[0,20)=2 v2 added") {
		t.Errorf("the sink has had\n%s", sent)
	}
}

func TestARestatementSendsOnlyTheDifferences(t *testing.T) {
	s := counting(t)
	s.edit("2.sql", count("count(*) * count(*)"), edit{"v > 0", "k <> 'b'"})
	s.feed("1.sql", "a@1 b@11 a@21 a@22 a@30")
	before := s.sent()
	s.do(reprocess("2.sql", ""), promote("v2", correct.Restate))
	if news := s.sent()[len(before):]; len(news) != 2 {
		t.Errorf("the restatement is %q", news)
	}
	s.expect("a[0,10)=1 a[20,30)=4")
}

package behaviour

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/internal/source"
)

func TestEmptyPartitionHoldsWindowsOnlyUntilIdle(t *testing.T) {
	t.Parallel()
	p := counting(t)
	p.append("in/p0", "a@1", "a@2", "a@25")
	p.append("in/p1")
	stop := p.follow()
	p.awaitRows(3)
	p.awaitWaitingFor("in/p1, which has no event time yet")
	p.pass(59 * time.Second)
	p.append("in/p0", "a@26")
	p.awaitRows(4)
	p.expect("")
	p.pass(time.Second)
	p.expect("0,a,2")
	stop()
}

func TestPartitionWithUnreadRowsIsNeverIdle(t *testing.T) {
	t.Parallel()
	for _, until := range []source.Until{source.Forever, source.CaughtUp} {
		p := counting(t)
		p.append("in/p0", "a@1", "a@30")
		p.append("in/p1", append(append(series("a", 2, 0, 100), "a@3"), "a@31")...)
		// Each of many small steps takes longer than idle_timeout.
		p.config.ChunkBytes, p.config.StepBytes = 256, 256
		p.config.Progress = func(engine.Progress) { p.pass(time.Hour) }
		p.pass(time.Hour)
		if until == source.Forever {
			stop := p.follow()
			p.awaitRows(104)
			stop()
		} else {
			p.run(until)
		}
		p.expect("0,a,102")
		p.expectLate()
	}
}

func TestBlockedSinkMakesNoRowLate(t *testing.T) {
	t.Parallel()
	p := newProject(t, countSQL, "'file', path = 'out'", "'stdout'")
	reader, writer := io.Pipe()
	p.config.Stdout = writer
	p.append("in/p0", "a@-5", "a@1")
	p.append("in/p1", "a@2")
	stop := p.follow()
	defer reader.Close()
	p.awaitRows(3)
	p.pass(time.Hour)
	p.append("in/p1", "a@3", "a@31")
	p.awaitRows(5)
	p.append("in/p0", "a@30")
	p.awaitRows(6)
	const want = "start,k,n\n-10,a,1\n0,a,3\n"
	got := make([]byte, len(want))
	if _, err := io.ReadFull(reader, got); err != nil || string(got) != want {
		t.Fatalf("got %q, %v", got, err)
	}
	stop()
	p.expectLate()
}

func TestWakingAndNewPartitionsCannotReopenWindows(t *testing.T) {
	t.Parallel()
	p := counting(t, "idle_timeout = '10 seconds'")
	p.append("in/p1", "b@2")
	p.pass(10 * time.Second)
	p.append("in/p0", "a@1", "a@25")
	stop := p.follow()
	p.awaitRows(3)
	p.expect("0,a,1 0,b,1")

	p.append("in/p1", "b@3", "b@26")
	p.awaitRows(5)
	p.append("in/p2", "c@4", "c@27")
	p.awaitRows(7)
	p.expectLate("b@3", "c@4")

	// Each of them holds the watermark back again.
	p.append("in/p0", "a@35")
	p.awaitWaitingFor("in/p1")
	p.append("in/p1", "b@36")
	p.awaitWaitingFor("in/p2")
	p.awaitRows(9)
	p.expect("0,a,1 0,b,1")
	p.append("in/p2", "c@37")
	p.expect("0,a,1 0,b,1 20,a,1 20,b,1 20,c,1")
	stop()
}

func TestPausesDoNotSplitAWindowOfOldRows(t *testing.T) {
	t.Parallel()
	p := newProject(t, countSQL, "'10' SECOND", "'60' SECOND")
	stop := p.follow()
	for i, row := range []string{"a@1", "a@2", "a@3"} {
		p.append("in/p0", row)
		p.awaitRows(i + 1)
		p.pass(24 * time.Hour)
		p.awaitWaitingFor("the source is quiet")
		p.expect("")
	}
	p.append("in/p0", "a@70")
	p.expect("0,a,3")
	stop()
	p.expectLate()
}

func TestRowAfterCloseAfterIsLateAndTheWindowIsPublishedOnce(t *testing.T) {
	t.Parallel()
	p := counting(t, "close_after = '30 seconds'", "idle_timeout = '5 seconds'")
	p.clock.Store(1)
	p.append("in/p0", "a@1")
	stop := p.follow()
	p.awaitRows(1)
	p.pass(29 * time.Second)
	p.awaitWaitingFor("once the source has been quiet for close_after")
	p.expect("")
	p.pass(time.Second)
	p.expect("0,a,1")
	p.append("in/p0", "a@2", "a@32")
	p.awaitRows(3)
	stop()
	p.run(source.End)
	p.expect("0,a,1 30,a,1")
	p.expectLate("a@2")
}

func TestCloseAfterWorksBetweenRunsWithAFileGone(t *testing.T) {
	t.Parallel()
	p := counting(t, "close_after = '30 seconds'")
	p.append("in/p0", "a@1")
	p.append("in/p1", "a@2")
	p.run(source.CaughtUp)
	p.check(os.Remove(p.path("in/p0")))
	p.pass(29 * time.Second)
	p.run(source.CaughtUp)
	p.expect("")
	p.pass(time.Minute)
	p.run(source.CaughtUp)
	p.expect("0,a,2")
}

func TestRowFromTheFutureMakesNoRowLate(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ rows, want string }{
		"among others":   {"a@1 a@86400 a@2 a@3 a@15", "0,a,3 10,a,1 86400,a,1"},
		"first":          {"a@86400 a@1 a@2 a@3 a@15", "0,a,3 10,a,1 86400,a,1"},
		"two in a row":   {"a@1 a@86400 a@86401 a@2 a@3 a@15", "0,a,3 10,a,1 86400,a,2"},
		"a real jump":    {"a@1 a@86400 a@86401 a@2 a@86402", "0,a,1 86400,a,3"},
		"within the max": {"a@1 a@901 a@2 a@3", "0,a,1 900,a,1"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, chunkBytes := range []int{40, 0} {
				p := counting(t)
				p.config.ChunkBytes, p.config.StepBytes = chunkBytes, chunkBytes
				p.append("in/p0", strings.Fields(test.rows)...)
				p.run(source.CaughtUp)
				p.run(source.End)
				p.expect(test.want)
				p.verify()
			}
		})
	}
}

func TestMaxJumpIsAnOption(t *testing.T) {
	t.Parallel()
	p := counting(t, "max_jump = '1 minute'")
	p.append("in/p0", "a@1", "a@901", "a@2", "a@3")
	p.run(source.End)
	p.expect("0,a,3 900,a,1")
}

func TestWallClockVetoesAJumpAtTheLiveEdge(t *testing.T) {
	t.Parallel()
	p := counting(t)
	p.clock.Store(5)
	stop := p.follow()
	for i, row := range []string{"a@1", "a@86400", "a@2", "a@3", "a@15"} {
		p.append("in/p0", row)
		p.awaitRows(i + 1)
	}
	p.expect("0,a,3")

	// A jump that the wall clock has made too is believed at once.
	p.clock.Store(7200)
	p.awaitPolls()
	p.append("in/p0", "a@7200")
	p.expect("0,a,3 10,a,1")
	stop()
	p.run(source.End)
	p.expect("0,a,3 10,a,1 7200,a,1 86400,a,1")
	p.expectLate()
}

func TestRestartDoesNotChangeWhatIsLate(t *testing.T) {
	t.Parallel()
	rows := []string{"a@7", "a@12", "a@8", "a@30", "a@19"}
	for restart := 1; restart < len(rows); restart++ {
		p := counting(t)
		p.append("in/p0", rows[:restart]...)
		p.run(source.CaughtUp)
		p.append("in/p0", rows[restart:]...)
		p.run(source.End)
		p.expect("0,a,1 10,a,1 30,a,1")
		p.expectLate("a@8", "a@19")
	}
}

func TestBadRowStillMovesTheClock(t *testing.T) {
	t.Parallel()
	p := newProject(t, countSQL, "k VARCHAR", "k INTEGER")
	p.append("in/p0", "1@1", "x@15")
	p.run(source.CaughtUp)
	p.expect("0,1,1")
}

func TestWithoutAWatermarkNothingIsLate(t *testing.T) {
	t.Parallel()
	p := newProject(t, countSQL, ", WATERMARK FOR ts AS ts - INTERVAL '0' SECOND", "")
	p.append("in/p0", "a@100", "a@1")
	p.run(source.CaughtUp)
	p.expect("")
	p.awaitWaitingFor("the source has no WATERMARK")
	p.run(source.End)
	p.expect("0,a,1 100,a,1")
}

func TestOfferedDelayIsTheLeastThatKeepsTheLateRows(t *testing.T) {
	t.Parallel()
	for name, sql := range map[string]string{"window": countSQL, "join": strings.ReplaceAll(joinSQL, "'orders'", "'in'")} {
		t.Run(name, func(t *testing.T) {
			needed := func(delay int64) (seconds int64) {
				p := newProject(t, strings.ReplaceAll(sql, "'0' SECOND", fmt.Sprintf("'%d' SECOND", delay)))
				for file := range 2 {
					var rows []string
					for i := range 200 {
						rows = append(rows, fmt.Sprintf("k%d@%d", i%7, i-(i*i+file)%43))
					}
					p.append(fmt.Sprint("in/p", file), rows...)
				}
				p.append("payments", "k1@5")
				p.run(source.End)
				for _, row := range p.rejected() {
					seconds = max(seconds, row.DelaySeconds)
				}
				return seconds
			}
			offered := needed(2)
			if offered <= 3 || needed(offered) != 0 || needed(offered-1) != offered {
				t.Fatalf("%d seconds is not the least delay that keeps them", offered)
			}
		})
	}
}

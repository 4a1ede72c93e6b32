package correction

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/disk/disktest"
	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/internal/source"
)

// backlog has 1.sql read a row in each of so many windows, and one more that closes the last.
func (s *site) backlog(count int) {
	var text strings.Builder
	for i := range count + 1 {
		text.WriteString(line("a", 10*i))
	}
	s.append("in/0.jsonl", text.String())
	s.do(run("1.sql", source.CaughtUp))
}

// windowsOf describes the first windows of a backlog, each with the same n.
func windowsOf(count, n int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "a[%d,%d)=%d ", 10*i, 10*i+10, n)
	}
	return text.String()
}

func TestAPollerSeesOnlyWholeVersions(t *testing.T) {
	const rows = 600
	parts := sinkOption("part_rows = '50', rate = '3000'")
	s := counting(t, parts).onRealDisk()
	s.edit("2.sql", parts, count("2 * count(*)"))
	s.backlog(rows)
	pipeline := s.follow("1.sql")
	s.do(reprocess("2.sql", ""))

	var polls atomic.Int64
	poller := s.inBackground(func(ctx context.Context) error {
		for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
			// A reader resolves the link once, and reads the folder that it names.
			folder, err := filepath.EvalSymlinks(s.path("out", "counts", "current"))
			if err != nil {
				return err
			}
			names, _ := filepath.Glob(filepath.Join(folder, "part-*"))
			var text string
			for _, name := range names {
				part, err := s.readFile(name)
				if text += part; err != nil {
					return err
				}
			}
			if old, fixed := strings.Count(text, `"n":1,`), strings.Count(text, `"n":2,`); old+fixed != rows || old*fixed != 0 {
				return fmt.Errorf("%s shows %d rows of v1 and %d of v2", folder, old, fixed)
			}
			polls.Add(1)
		}
		return nil
	})
	for i, c := range []command{promote("v2", correct.Swap), rollback(), promote("v2", correct.Swap), rollback()} {
		s.do(c)
		s.expect(windowsOf(rows, 2-i%2))
		enough := polls.Load() + 2
		s.await("polls", func() bool { return polls.Load() >= enough || poller.hasEnded() })
	}
	s.check(poller.stop())
	s.check(pipeline.stop())
}

// requireRate watches some progress for a while, which must never be more than slowRate allows since it began.
func (s *site) requireRate(began time.Time, progress func() int64) {
	s.Helper()
	watched := time.Now()
	s.await("a while", func() bool {
		rows := progress()
		// A throttle may give the rows of a short while in advance.
		if allowed := slowRate * (time.Since(began).Seconds() + 0.25); float64(rows) > allowed {
			s.Fatalf("%d rows have passed, and the rate allows %.0f", rows, allowed)
		}
		return time.Since(watched) > time.Second/2
	})
}

func (s *site) unthrottle(want string) {
	s.Helper()
	changed, err := engine.Throttle(s.Context(), s.Config, 0)
	if s.check(err); len(changed) != 1 || changed[0] != want {
		s.Fatalf("throttle has changed %q, and not %s", changed, want)
	}
}

// At this rate, so many rows take longer than a test will wait.
const slowRate, slowRows = 20, 3000

func TestARateHoldsAReplayBackUntilItIsThrottledUp(t *testing.T) {
	s := counting(t)
	s.edit("2.sql", count("2 * count(*)"))
	s.backlog(slowRows)
	pipeline, began := s.follow("1.sql"), time.Now()
	replay := s.start(command{verb: "reprocess", subject: "2.sql", rate: slowRate})
	s.awaitStatus("v2", func(status *engine.Status) bool { return len(status.Versions) == 2 })
	s.awaitStatus("progress", func(status *engine.Status) bool { return status.Versions[1].Rows > 0 })
	s.requireRate(began, func() int64 { return s.status().Versions[1].Rows })

	s.append("in/0.jsonl", line("a", 10*slowRows+10))
	s.awaitResults(slowRows + 1) // the live version is not held back
	s.unthrottle("the replay of v2")
	s.check(replay.wait())
	s.do(promote("v2", correct.Swap))
	s.expect(windowsOf(slowRows+1, 2))
	if _, err := engine.Throttle(t.Context(), s.Config, 5); err == nil {
		t.Error("there is nothing to throttle, and no error says so")
	}
	s.check(pipeline.stop())
}

func TestARateHoldsARestatementBackThroughARestart(t *testing.T) {
	s := counting(t)
	s.edit("2.sql", count("2 * count(*)"), sinkOption(fmt.Sprintf("rate = '%d'", slowRate)))
	s.backlog(slowRows)
	s.do(reprocess("2.sql", ""))
	switching, began := promote("v2", correct.Restate), time.Now()
	switching.detach = true
	s.do(switching)
	pipeline := s.follow("2.sql")
	s.awaitStatus("the changes", func(status *engine.Status) bool {
		unsent := status.Sinks["counts"].Unsent
		return unsent != nil && *unsent > 0
	})
	s.requireRate(began, func() int64 { return int64(len(s.messages("counts")) - slowRows) })
	s.unthrottle("the correction of sink counts")
	s.do(promote("v2", correct.Restate))
	s.expect(windowsOf(slowRows, 2))
	s.check(pipeline.stop())
}

func TestOnlyTheOwnerCanUseTheSocketHoweverLongItsPath(t *testing.T) {
	t.Parallel()
	for name, folder := range map[string]string{"short": "s", "long": strings.Repeat(strings.Repeat("long ", 40)+"/", 3)} {
		t.Run(name, func(t *testing.T) {
			s := counting(t)
			s.State = s.path(folder)
			s.onRealDisk().edit("2.sql", count("2 * count(*)"))
			s.backlog(3)
			pipeline, socket := s.follow("1.sql"), filepath.Join(s.State, "socket")
			info, err := os.Stat(socket)
			if s.check(err); info.Mode() != fs.ModeSocket|0o600 {
				t.Errorf("its mode is %v", info.Mode())
			}
			s.do(reprocess("2.sql", ""), promote("v2", correct.Swap))
			s.append("in/0.jsonl", line("a", 40))
			s.awaitResults(4)
			s.check(pipeline.stop())
			s.expect(windowsOf(4, 2))
			if _, err := os.Stat(socket); err == nil {
				t.Error("the socket is left behind")
			}
		})
	}
}

// The catalog has its new name, so the next process will go by it, though this one has been told that it failed.
func TestAPipelineStopsIfItCannotTellWhetherAPromotionWasMade(t *testing.T) {
	s := counting(t)
	s.edit("2.sql", count("2 * count(*)"))
	var armed, renamed atomic.Bool
	s.Files.(*disktest.Disk).BeforeWrite = func(op errorfs.Op) error {
		if op.Kind == errorfs.OpRename && strings.Contains(op.Path, "catalog") && armed.Swap(false) {
			renamed.Store(true)
		} else if op.Kind == errorfs.OpFileSync && op.Path == s.State && renamed.Swap(false) {
			return syscall.EIO
		}
		return nil
	}
	s.backlog(1)
	pipeline := s.follow("1.sql")
	s.do(reprocess("2.sql", ""))
	armed.Store(true)
	t.Log(s.try(s.Context(), promote("v2", correct.Forward))) // it may carry on without the pipeline
	s.append("in/0.jsonl", lines("a@20"))
	s.await("the pipeline to end, or to publish", func() bool { return pipeline.hasEnded() || len(s.sent()) > 1 })
	if err := pipeline.stop(); !errors.Is(err, syscall.EIO) {
		t.Errorf("the pipeline has ended with %v", err)
	}
	s.finish("2.sql")
	s.expect("a[0,10)=1 a[10,20)=2 a[20,30)=2")
}

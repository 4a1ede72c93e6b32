package embed

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"strings"
	"sync"
	"testing"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/connector/connectortest"
)

// correctWhileRunning takes a shop through every verb, beside its own run.
func correctWhileRunning(t *testing.T, fee int) {
	s, ctx := newShop(t), t.Context()
	var logged bytes.Buffer
	s.options.Logger = slog.New(slog.NewTextHandler(&logged, nil))
	s.sell(2)
	p := s.open(sqlWith(0))
	stop := s.start(p)
	var followed int
	for _, err := range p.Rows(ctx, "revenue", reprise.RowsOptions{Follow: true}) {
		if followed == 6 {
			fails(t, err, reprise.ErrRefused, "have since been corrected")
			break
		}
		check(t, err)
		switch followed++; followed {
		case 2:
			s.sell(6)
		case 6:
			s.letters(4, 0)
			replay := must(p.ReprocessSQL(ctx, s.file(), sqlWith(fee), reprise.ReprocessOptions{Reason: "a fee"}))(t)
			diff := must(p.Diff(ctx, reprise.DiffOptions{}))(t)
			if !replay.Running || diff.Sinks["revenue"].Changed != 6 {
				t.Fatalf("got %+v and %+v", replay, diff.Sinks["revenue"])
			}
			s.published(p, reprise.RowsOptions{Version: "v2"}, totals(0, 6, fee))
			must(p.Promote(ctx, "v2", reprise.PromoteOptions{}))(t)
		}
	}
	s.holds(s.revenue, totals(0, 6, fee))
	s.letters(4, 0)
	changed := reprise.EffectSelection{Kinds: []reprise.EffectKind{"changed"}}
	for effect, err := range p.Effects(ctx, changed) {
		if check(t, err); effect.Effect == "report" {
			break
		}
	}
	must(p.ReleaseEffects(ctx, reprise.DecideOptions{EffectSelection: changed}))(t)
	s.sell(7)
	s.letters(5, 4)
	must(p.Verify(ctx, ""))(t)

	fails(t, errorOf(p.Run(ctx, reprise.RunOptions{})), reprise.ErrRefused, "")
	must(p.Rollback(ctx, reprise.PromoteOptions{}))(t)
	s.holds(s.revenue, totals(0, 7, 0))
	s.published(p, reprise.RowsOptions{}, totals(0, 7, 0))
	must(p.Drop(ctx, "v2", nil))(t)
	stop()
	must(p.DiscardEffects(ctx, reprise.DecideOptions{}))(t)
	if history := must(p.History(ctx))(t); history.Versions[1].Reason != "a fee" || strings.Count(logged.String(), `msg="version promoted"`) != 2 {
		t.Errorf("the history is %+v, and the log:\n%s", history, &logged)
	}
}

func (s *shop) letters(sent, amended int) {
	s.Helper()
	connectortest.Eventually(s, func() error {
		all := fmt.Sprint(s.mail.letters())
		if strings.Count(all, ":send ") != sent || strings.Count(all, ":amend ") != amended {
			return fmt.Errorf("the mail is %s, want %d sent and %d amended", all, sent, amended)
		}
		return nil
	})
}

func descriptors(t *testing.T) int {
	folder := must(os.Open("/dev/fd"))(t)
	defer folder.Close()
	return len(must(folder.Readdirnames(0))(t))
}

// It is not parallel, so it has the process to itself.
func TestTwoPipelinesLeaveNothingBehind(t *testing.T) {
	// A collection would close a file that was forgotten.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	printed := must(os.Create(t.TempDir() + "/printed"))(t)
	defer printed.Close()
	defer func(stdout, stderr *os.File) { os.Stdout, os.Stderr = stdout, stderr }(os.Stdout, os.Stderr)
	os.Stdout, os.Stderr = printed, printed
	goroutines, files := runtime.NumGoroutine(), descriptors(t)
	var both sync.WaitGroup
	for fee := 1; fee <= 2; fee++ {
		both.Go(func() { t.Run(fmt.Sprint("fee ", fee), func(t *testing.T) { correctWhileRunning(t, fee) }) })
	}
	both.Wait()
	if now := descriptors(t); now > files {
		t.Errorf("%d files are open, and %d were before", now, files)
	}
	// A goroutine that has been waited for takes a moment to exit.
	connectortest.Eventually(t, func() error {
		if runtime.NumGoroutine() <= goroutines {
			return nil
		}
		var stacks strings.Builder
		check(t, pprof.Lookup("goroutine").WriteTo(&stacks, 1))
		return fmt.Errorf("there were %d goroutines before, and now:\n%s", goroutines, &stacks)
	})
	if text := must(os.ReadFile(printed.Name()))(t); len(text) > 0 {
		t.Errorf("it printed %s", text)
	}
}

// onStart is a log that calls a function when a run says that it has started.
type onStart func()

func (call onStart) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("run started")) {
		call()
	}
	return len(line), nil
}

func TestARunThatHasStartedCanBeReached(t *testing.T) {
	s := newShop(t)
	var p *reprise.Pipeline
	starts, live := 0, "v1"
	s.options.Logger = slog.New(slog.NewTextHandler(onStart(func() {
		starts++
		if status, err := p.Status(t.Context()); err != nil || !status.Running || status.LiveVersion != live {
			t.Errorf("the status at start %d is %+v: %v", starts, status, err)
		}
	}), nil))
	p = s.open(sqlWith(0))
	for windows := range 2 {
		s.sell(windows)
		check(t, s.catchUp(p))
	}
	p, live = s.open(sqlWith(1)), "v2"
	must(p.Run(t.Context(), reprise.RunOptions{Until: reprise.CaughtUp, OnChange: reprise.OnChangeForward}))(t)
	if starts != 3 {
		t.Errorf("three runs started %d times", starts)
	}
}

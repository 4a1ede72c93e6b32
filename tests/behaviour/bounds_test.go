package behaviour

import (
	"context"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/internal/source"
)

func TestACronRunWaitsForAFreshFileToGoIdleInsteadOfHoardingState(t *testing.T) {
	t.Parallel()
	p, rows := crowded(t)
	done := make(chan error, 1)
	go func() { done <- p.try(t.Context(), source.CaughtUp) }()
	p.awaitWaitingFor("in/p1")
	for before := int64(-1); before != p.events().Rows; p.awaitPolls() {
		before = p.events().Rows
	}
	p.pass(time.Minute)
	if p.check(<-done); p.events().Rows != int64(rows) {
		t.Fatalf("%d of %d rows were read", p.events().Rows, rows)
	}
}

func TestAQuietSourceDoesNotHoldBackOneThatItNeverMeets(t *testing.T) {
	t.Parallel()
	p := newProject(t, countSQL+`
		CREATE SOURCE busy (k VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts) WITH (connector = 'file', path = 'busy', format = 'json');
		CREATE SINK keys WITH (connector = 'file', path = 'keys', format = 'csv') AS
		SELECT k, count(*) FROM TUMBLE(busy, ts, INTERVAL '1' DAY) GROUP BY window_start, k;`)
	const rows = 20_000 // their groups take over half of the memory
	p.config.Memory, p.config.StepBytes, p.config.ChunkBytes = 1<<20, 64<<10, 16<<10
	distinct := make([]string, rows)
	for i := range distinct {
		distinct[i] = fmt.Sprintf("k%d@%d", i, i+100)
	}
	p.append("in/p0", "a@1")
	p.append("busy", distinct...)
	stop := p.follow()
	p.await("all of the busy source", func(s *engine.Status) bool { return s.Sources["busy"].Rows == rows })
	stop()
}

func TestAFileWithAnUnfinishedLineIsNeverIdle(t *testing.T) {
	t.Parallel()
	p := counting(t)
	p.append("in/p0", "a@1", "a@2")
	info, err := os.Stat(p.path("in/p0"))
	p.check(err)
	p.check(os.Truncate(p.path("in/p0"), info.Size()-1))
	p.check(os.Chtimes(p.path("in/p0"), p.now(), p.now()))
	p.append("in/p1", "a@3", "a@30")
	p.pass(time.Hour)
	p.run(source.CaughtUp)
	p.awaitWaitingFor("the last line of in/p0")
	p.run(source.End)
	p.expect("0,a,3 30,a,1")
}

// File systems hand a deleted file's inode to the next one that is made.
func TestANewFileThatStartsLikeADeletedOneIsReadWhole(t *testing.T) {
	t.Parallel()
	p := counting(t)
	p.append("in/monday", "a@1")
	p.run(source.CaughtUp)
	p.check(os.Remove(p.path("in/monday")))
	p.append("in/tuesday", "a@1", "a@2")
	p.run(source.End)
	p.expect("0,a,3")
}

func TestAJoinThatExplodesIsStoppedWithItsCause(t *testing.T) {
	t.Parallel()
	p := newProject(t, countSQL+`
		CREATE SINK pairs WITH (connector = 'file', path = 'pairs', format = 'csv') AS
		SELECT a.k FROM events a JOIN events b ON a.k = b.k AND b.ts = a.ts;`)
	p.config.ResultBytes = 1 << 20
	p.append("in/p0", slices.Repeat([]string{"a@1"}, 300)...)
	p.expectError(p.try(t.Context(), source.End), diag.Failed, "results become final at once")
	p.config.ResultBytes = 0
	if p.run(source.End); p.status().Sinks["pairs"].Rows != 90_000 {
		t.Fatalf("%d pairs", p.status().Sinks["pairs"].Rows)
	}
}

func TestAStopDoesNotWaitForEverOnAPipeThatNobodyReads(t *testing.T) {
	t.Parallel()
	p := newProject(t, countSQL+"CREATE SINK echo WITH (connector = 'stdout') AS SELECT k FROM events;")
	reader, writer := io.Pipe()
	defer reader.Close()
	p.config.Stdout = writer
	p.append("in/p0", "a@1")
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- p.try(ctx, source.Forever) }()
	p.awaitRows(1)
	cancel()
	p.check(<-done)
}

func TestWindowsOfHistoryAloneAreBackfillHoweverLateTheyClose(t *testing.T) {
	t.Parallel()
	p := newProject(t, countSQL+`
		CREATE SINK marked WITH (connector = 'file', path = 'marked', format = 'csv', marks = true) AS SELECT * FROM counts;`)
	p.append("in/p0", "a@1", "a@11")
	p.append("in/p1")
	p.run(source.CaughtUp)
	p.pass(time.Hour)
	p.run(source.CaughtUp)
	p.append("in/p0", "a@21")
	p.run(source.CaughtUp)
	part, err := os.ReadFile(p.path("marked/current/part-000000.csv"))
	p.check(err)
	if modes := regexp.MustCompile("backfill|live").FindAllString(string(part), -1); !slices.Equal(modes, []string{"backfill", "live"}) {
		t.Fatalf("got %s", part)
	}
}

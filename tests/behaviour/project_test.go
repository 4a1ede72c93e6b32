package behaviour

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/internal/source"
	"github.com/reprise/reprise/tests/harness"
)

// A project is a folder with a pipeline, and a wall clock that only the test moves.
type project struct {
	*testing.T
	folder string
	config engine.Config
	clock  atomic.Int64 // in seconds, as in a@5
	looks  atomic.Int64 // at the clock
}

// nextYear is where the wall clock starts.
const nextYear = 400 * 24 * 3600

// newProject writes the SQL, with each pair of edits applied.
func newProject(t *testing.T, sql string, edits ...string) *project {
	p := &project{T: t, folder: t.TempDir()}
	p.clock.Store(nextYear)
	p.config = engine.Config{Options: engine.Options{State: p.path("state"), Workers: 2}, Now: func() time.Time {
		p.looks.Add(1)
		return p.now()
	}}
	p.check(appendText(p.path("p.sql"), sql))
	for i := 0; i < len(edits); i += 2 {
		p.check(edit(p.path("p.sql"), edits[i], edits[i+1]))
	}
	return p
}

// counting returns a project that runs count.sql, with more options for its source.
func counting(t *testing.T, options ...string) *project {
	return newProject(t, countSQL, "'json'", strings.Join(append([]string{"'json'"}, options...), ", "))
}

func (p *project) path(name string) string { return filepath.Join(p.folder, name) }

func (p *project) now() time.Time { return eventTime(int(p.clock.Load())) }

func (p *project) pass(d time.Duration) { p.clock.Add(int64(d / time.Second)) }

func (p *project) check(err error) {
	if p.Helper(); err != nil {
		p.Fatal(err)
	}
}

func (p *project) append(name string, rows ...string) {
	p.check(appendText(p.path(name), lines(rows...)))
	p.check(os.Chtimes(p.path(name), time.Time{}, p.now()))
}

func (p *project) try(ctx context.Context, until source.Until) error {
	program, err := engine.Load(p.path("p.sql"), p.config)
	if err == nil {
		_, err = program.Run(ctx, engine.RunOptions{Until: until})
	}
	return err
}

func (p *project) run(until source.Until) {
	p.Helper()
	p.check(p.try(p.Context(), until))
}

// start runs the pipeline until stop is called.
func (p *project) start() (stop func()) {
	ctx, cancel := context.WithCancel(p.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := p.try(ctx, source.Forever); err != nil {
			p.Error(err)
		}
	}()
	p.Cleanup(func() { <-ended })
	return func() {
		cancel()
		<-ended
	}
}

// follow is start, and its stop also verifies the pipeline: what the clock
// decided must be in the journal, because a replay happens at another time.
func (p *project) follow() (stop func()) {
	halt := p.start()
	return func() {
		p.Helper()
		halt()
		p.verify()
	}
}

func (p *project) verify() {
	p.Helper()
	config := p.config
	config.Now, config.Progress = nil, nil
	_, err := engine.Verify(p.Context(), config, "")
	p.check(err)
}

func (p *project) status() *engine.Status {
	p.Helper()
	status, err := engine.ReadStatus(p.config)
	p.check(err)
	return status
}

func (p *project) events() *engine.SourceStatus { return p.status().Sources["events"] }

func (p *project) await(what string, holds func(*engine.Status) bool) {
	p.Helper()
	if !harness.Holds(func() bool {
		status, err := engine.ReadStatus(p.config)
		return p.Failed() || err == nil && holds(status)
	}) || p.Failed() {
		p.Fatalf("waited in vain for %s", what)
	}
}

// awaitRows waits until so many rows are durable, over all sources.
func (p *project) awaitRows(want int) {
	p.Helper()
	p.await("rows to be read", func(status *engine.Status) bool {
		var rows int64
		for _, s := range status.Sources {
			rows += s.Rows
		}
		return rows == int64(want)
	})
}

func (p *project) awaitWaitingFor(text string) {
	p.Helper()
	p.await("status to say "+text, func(s *engine.Status) bool { return strings.Contains(s.Sources["events"].WaitingFor, text) })
}

// awaitPolls waits until the input has been polled a few more times.
func (p *project) awaitPolls() {
	p.Helper()
	enough := p.looks.Load() + 4
	p.await("polls", func(*engine.Status) bool { return p.looks.Load() >= enough })
}

// expect waits until the sink holds these rows, and checks that no more are final.
func (p *project) expect(want string) {
	p.Helper()
	var got string
	harness.Holds(func() bool {
		got, _ = published(p.path("out"))
		return got == want || p.Failed() || !p.status().Running
	})
	got, _ = published(p.path("out"))
	for _, sink := range p.status().Sinks {
		if got != want || sink.Rows != int64(len(strings.Fields(want))) {
			p.Fatalf("%d rows are final, and the sink holds %.500q, not %.500q", sink.Rows, got, want)
		}
	}
}

func (p *project) rejected() (rows []*engine.Rejected) {
	for row, err := range engine.ReadRejected(p.config, "") {
		p.check(err)
		rows = append(rows, row)
	}
	return rows
}

// expectLate checks that these rows, and no others, were set aside as late.
func (p *project) expectLate(rows ...string) {
	p.Helper()
	var got string
	for _, row := range p.rejected() {
		if got += row.Raw + "\n"; row.Kind != "late" {
			p.Fatalf("a row is bad: %+v", row)
		}
	}
	if got != lines(rows...) {
		p.Fatalf("the late rows are not %v, but\n%.500s", rows, got)
	}
}

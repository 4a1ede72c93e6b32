package effects

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	_ "github.com/reprise/reprise/internal/cli" // so that a change to the binary voids a cached pass
	"github.com/reprise/reprise/internal/effect"
	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/tests/servers"
)

// Patience is the longest that a test waits for anything.
const Patience = 2 * time.Minute

// WithBinary runs the tests with the command on the path.
func WithBinary(m *testing.M) error {
	// The tests mostly wait, so more of them run at once than there are cores.
	if err := flag.Set("test.parallel", "8"); err != nil {
		return err
	}
	binary, err := servers.Build()
	if err = errors.Join(err, os.Setenv("PATH", filepath.Dir(binary)+string(os.PathListSeparator)+os.Getenv("PATH"))); err == nil {
		m.Run()
	}
	return err
}

// A Site is a folder of SQL, input and state, with a receiver.
type Site struct {
	*testing.T
	*Receiver
	Folder string
	// Events is all that Add has written.
	Events []Event
	// Variables is added to the environment of each process as it starts.
	Variables map[string]string
	// Lifetime is how long a process may run, or 0 for [Patience].
	Lifetime time.Duration
}

// An Event is a row of input. Its id is its index, and Time is in seconds.
type Event struct {
	Time int
	K    string
	V    int
}

// NewSite makes the test parallel, and returns a site with no input.
func NewSite(t *testing.T) *Site {
	t.Parallel()
	// A socket's path must be short, and a test's name is not.
	folder, err := os.MkdirTemp("", "site") //nolint:usetesting // see above
	s := &Site{T: t, Receiver: NewReceiver(t), Folder: folder}
	s.Check(err)
	t.Cleanup(func() { s.Check(os.RemoveAll(folder)) })
	s.Check(os.Mkdir(s.Path("in"), 0o700))
	return s
}

// Path returns where a file of the site is.
func (s *Site) Path(name string) string { return filepath.Join(s.Folder, name) }

// Check ends the test on an error.
func (s *Site) Check(err error) {
	if s.Helper(); err != nil {
		s.Fatal(err)
	}
}

// Write writes a file.
func (s *Site) Write(name, text string) { s.Check(os.WriteFile(s.Path(name), []byte(text), 0o600)) }

// Epoch is the event time 0. Windows of up to a day start there.
func Epoch() time.Time { return time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC) }

// Add appends events to a file of the input.
func (s *Site) Add(name string, events ...Event) {
	var lines []byte
	for _, e := range events {
		at := Epoch().Add(time.Duration(e.Time) * time.Second).Format(time.DateTime)
		lines, s.Events = fmt.Appendf(lines, `{"id":%d,"ts":%q,"k":%q,"v":%d}`+"\n", len(s.Events), at, e.K, e.V), append(s.Events, e)
	}
	file, err := os.OpenFile(s.Path("in/"+name+".jsonl"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	s.Check(err)
	_, err = file.Write(lines)
	s.Check(errors.Join(err, file.Close()))
}

// Source declares the input, with a delay in seconds and more options, each after a comma.
func Source(delay int, options string) string {
	return fmt.Sprintf(`CREATE SOURCE events (id BIGINT, ts TIMESTAMP, k VARCHAR, v BIGINT, WATERMARK FOR ts AS ts - INTERVAL '%d' SECOND)
WITH (connector = 'file', path = 'in/*.jsonl', format = 'json'%s);
`, delay, options)
}

// Effect declares an effect that goes to the site's receiver, with more options, each after a comma.
func Effect(name, options, query string) string {
	return fmt.Sprintf("CREATE EFFECT %s WITH (connector = 'webhook', url = '${HOOK_URL}', secret = '${HOOK_SECRET}'%s) AS\n%s;\n", name, options, query)
}

// Environment returns the variables that [Effect] uses, and the site's own.
func (s *Site) Environment() map[string]string {
	variables := map[string]string{"HOOK_URL": s.URL + "/hook", "HOOK_SECRET": Secret}
	maps.Copy(variables, s.Variables)
	return variables
}

// A Process is the binary at work. Its output may be read once it has exited.
type Process struct {
	Stdout, Stderr bytes.Buffer

	site    *Site
	command *exec.Cmd
	exited  chan struct{}
}

// Start starts a command. The line is split at spaces, and more arguments are not.
func (s *Site) Start(line string, more ...string) *Process { return s.Answering("", line, more...) }

// Answering is Start with some standard input.
func (s *Site) Answering(input, line string, more ...string) *Process {
	ctx, cancel := context.WithTimeout(s.Context(), cmp.Or(s.Lifetime, Patience))
	c := exec.CommandContext(ctx, "reprise", append(strings.Fields(line), more...)...) //nolint:gosec // the tests' own words
	p := &Process{site: s, command: c, exited: make(chan struct{})}
	c.Dir, c.Env, c.Stdin, c.Stdout, c.Stderr = s.Folder, os.Environ(), strings.NewReader(input), &p.Stdout, &p.Stderr
	for name, value := range s.Environment() {
		c.Env = append(c.Env, name+"="+value)
	}
	s.Check(c.Start())
	go func() {
		defer cancel()
		_ = c.Wait() // ProcessState has the outcome
		close(p.exited)
	}()
	s.Cleanup(func() {
		if <-p.exited; s.Failed() && p.Said() != "" {
			s.Logf("%v said:\n%s", c.Args, p.Said())
		}
	})
	return p
}

// ID returns the process's.
func (p *Process) ID() int { return p.command.Process.Pid }

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Wait requires one of some exit statuses, in which -1 stands for a signal, and returns it.
func (p *Process) Wait(statuses ...int) int {
	p.site.Helper()
	<-p.exited
	status := p.command.ProcessState.ExitCode()
	if !slices.Contains(statuses, status) {
		p.site.Fatalf("%v: %v, want %v\n%s", p.command.Args, p.command.ProcessState, statuses, p.Said())
	}
	return status
}

// Said returns all of its output.
func (p *Process) Said() string { return p.Stdout.String() + p.Stderr.String() }

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(signal syscall.Signal) *Process {
	_ = p.command.Process.Signal(signal)
	return p
}

// Kill requires that the process is still at work, and sends SIGKILL.
func (p *Process) Kill() {
	p.site.Helper()
	p.Signal(syscall.SIGKILL).Wait(-1)
}

// Stop ends a run cleanly.
func (p *Process) Stop() {
	p.site.Helper()
	p.Signal(syscall.SIGTERM).Wait(0)
}

// Do carries out a command, which must succeed, and returns its standard output.
func (s *Site) Do(line string, more ...string) string {
	s.Helper()
	p := s.Start(line, more...)
	p.Wait(0)
	return p.Stdout.String()
}

// Report carries out a command, and decodes its JSON.
func Report[T any](s *Site, line string, more ...string) (report T) {
	s.Helper()
	s.Check(json.Unmarshal([]byte(s.Do(line+" --json", more...)), &report))
	return report
}

// CatchUp runs a file until it has read and delivered what is there.
func (s *Site) CatchUp(file string) {
	s.Helper()
	s.Do("run --until caught-up " + file)
}

// Begin writes v1.sql and starts it for the first time, so that all later input is live.
func (s *Site) Begin(sql string) {
	s.Helper()
	s.Write("v1.sql", sql)
	s.CatchUp("v1.sql")
}

// Follow starts a run, and waits until commands can reach it.
func (s *Site) Follow(file string, more ...string) *Process {
	s.Helper()
	socket := s.Path(".reprise/socket")
	s.Check(os.RemoveAll(socket))
	p := s.Start("run "+file, more...)
	s.AwaitStatus("the run to start", func(status *engine.Status) bool {
		if p.Exited() {
			p.Wait()
		}
		_, err := os.Stat(socket)
		return err == nil && status.Running
	})
	return p
}

// Await waits until a condition holds.
func (s *Site) Await(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(3 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("waited in vain for %s", what)
		}
	}
}

// AwaitStatus waits until there is a status of which a condition holds.
func (s *Site) AwaitStatus(what string, holds func(*engine.Status) bool) {
	s.Helper()
	s.Await(what, func() bool {
		time.Sleep(10 * time.Millisecond)
		status, err := engine.ReadStatus(engine.Config{Options: engine.Options{State: s.Path(".reprise")}})
		return err == nil && holds(status)
	})
}

// AwaitCounts waits until an effect stands like this.
func (s *Site) AwaitCounts(name string, want effect.Counts) {
	s.Helper()
	var last effect.Counts
	defer func() {
		if last != want {
			s.Logf("%s stands at %+v", name, last)
		}
	}()
	s.AwaitStatus(fmt.Sprintf("%+v", want), func(status *engine.Status) bool {
		if last = status.Effects[name].Counts; last != want && !status.Running {
			s.Fatalf("want %+v", want)
		}
		return last == want
	})
}

// List returns what `effects list` gives.
func (s *Site) List(line string, more ...string) (entries []effect.Entry) {
	s.Helper()
	for object := range strings.Lines(s.Do("effects list --json "+line, more...)) {
		entries = append(entries, effect.Entry{})
		s.Check(json.Unmarshal([]byte(object), &entries[len(entries)-1]))
	}
	return entries
}

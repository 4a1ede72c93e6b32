//go:build servers

package sink

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/reprise/reprise/connector/connectortest"
	"github.com/reprise/reprise/tests/harness"
	"github.com/reprise/reprise/tests/servers"
)

// A pipeline is a folder in which the real binary copies a file to a sink.
type pipeline struct {
	*testing.T
	binary, folder string
	environment    []string
	fed            int64
	options        string // of the sink
	read           func() []connectortest.Row
	// Only a Kafka sink has these.
	topic *topic
	gate  *gate
}

const source = "CREATE SOURCE input (name VARCHAR, n BIGINT) WITH (connector = 'file', path = 'in.jsonl', format = 'json');\n"

var built struct {
	sync.Mutex
	path string
}

// binaryPath asks the go command once, and not from every test at the same time.
func binaryPath(t *testing.T) string {
	built.Lock()
	defer built.Unlock()
	if built.path == "" {
		built.path = servers.Binary(t)
	}
	return built.path
}

func newPipeline(t *testing.T) *pipeline {
	p := &pipeline{T: t, binary: binaryPath(t), folder: t.TempDir()}
	p.append()
	return p
}

func toKafka(t *testing.T) *pipeline {
	out := newTopic(t, 3, map[string]string{"max.message.bytes": "20000"})
	return newPipeline(t).into(out)
}

func (p *pipeline) into(out *topic) *pipeline {
	p.topic, p.gate, p.read = out, out.gated(), out.rows
	p.declare(fmt.Sprintf("connector = 'kafka', brokers = '%s', topic = '%s', format = 'json'", p.gate.address, out.Topic.Name))
	return p
}

func toPostgreSQL(t *testing.T) *pipeline {
	t.Parallel()
	p, url := newPipeline(t), servers.PostgresURL(t)
	p.environment = []string{"DATABASE=" + url}
	p.declare("connector = 'postgres', url = '${DATABASE}', table = 'result'")
	p.read = func() []connectortest.Row {
		connection, err := pgx.Connect(t.Context(), url)
		must(t, err)
		defer connection.Close(t.Context()) //nolint:errcheck // it only read
		result, _ := connection.Query(t.Context(), "SELECT name, n, false FROM result")
		rows, _ := pgx.CollectRows(result, pgx.RowToStructByPos[connectortest.Row]) // none until the table is there
		return rows
	}
	return p
}

func onEachServer(t *testing.T, test func(*pipeline)) {
	t.Parallel()
	t.Run("kafka", func(t *testing.T) { test(toKafka(t)) })
	t.Run("postgres", func(t *testing.T) { test(toPostgreSQL(t)) })
}

func (p *pipeline) path(name string) string { return filepath.Join(p.folder, name) }

func (p *pipeline) script(sql string) { must(p, os.WriteFile(p.path("p.sql"), []byte(sql), 0o600)) }

func (p *pipeline) declare(options string) {
	p.options = options
	p.script(source + "CREATE SINK result WITH (" + options + ") AS SELECT name, n FROM input;\n")
}

func (p *pipeline) append(rows ...connectortest.Row) {
	file, err := os.OpenFile(p.path("in.jsonl"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	must(p, err)
	var lines strings.Builder
	for _, row := range rows {
		must(p, json.NewEncoder(&lines).Encode(row))
	}
	_, err = file.WriteString(lines.String())
	must(p, err)
	must(p, file.Close())
}

func (p *pipeline) feed(count int64) {
	p.append(connectortest.Numbered(p.fed, p.fed+count)...)
	p.fed += count
}

// catchesUp waits until the sink holds every row that was fed, once.
func (p *pipeline) catchesUp() {
	p.Helper()
	holds(p, p.read, connectortest.Numbered(0, p.fed))
}

func (p *pipeline) copyState(to string) {
	must(p, os.CopyFS(p.path(to), withoutSockets{os.DirFS(p.path(".reprise"))}))
}

// withoutSockets hides the control socket, which cannot be copied.
type withoutSockets struct{ fs.FS }

func (w withoutSockets) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(w.FS, name)
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return e.Type() == fs.ModeSocket }), err
}

// A process is a run of the binary.
type process struct {
	*testing.T
	command *harness.Process
	log     string
}

func (p *pipeline) start(arguments ...string) *process {
	log, err := os.CreateTemp(p.folder, "log")
	must(p, err)
	defer log.Close()
	command := exec.Command(p.binary, arguments...)
	command.Dir, command.Env, command.Stdout, command.Stderr = p.folder, append(os.Environ(), p.environment...), log, log
	r := &process{p.T, harness.Start(p, command), log.Name()}
	p.Cleanup(func() {
		if r.kill(); p.Failed() {
			p.Logf("reprise %s:\n%.2000s", strings.Join(arguments, " "), r.output())
		}
	})
	return r
}

// run runs the pipeline over the input that is there now.
func (p *pipeline) run(status int, flags ...string) string {
	p.Helper()
	return p.start(append([]string{"run", "p.sql", "--until", "caught-up"}, flags...)...).exits(status)
}

func (r *process) output() string {
	output, _ := os.ReadFile(r.log)
	return string(output)
}

func (r *process) kill() { r.command.Kill() }

func (r *process) signal(signal syscall.Signal) { must(r, r.command.Process.Signal(signal)) }

// pause returns once the process has stopped.
func (r *process) pause() {
	r.signal(syscall.SIGSTOP)
	connectortest.Eventually(r, func() error {
		_, err := syscall.Wait4(r.command.Process.Pid, nil, syscall.WUNTRACED, nil)
		return err
	})
}

func (r *process) exits(status int) string {
	r.Helper()
	if got := r.command.Status(); got != status {
		r.Fatalf("%s exited with %d, want %d", r.command.Args[1:], got, status)
	}
	return r.output()
}

func await(t testing.TB, event <-chan struct{}) {
	t.Helper()
	select {
	case <-event:
	case <-time.After(connectortest.Patience):
		t.Fatal("waited in vain")
	}
}

func mentions(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%.2000s", part, text)
		}
	}
}

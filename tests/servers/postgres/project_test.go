//go:build servers

// Package postgres_test runs the real binary against a real PostgreSQL server.
package postgres_test

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/tests/harness"
	"github.com/reprise/reprise/tests/servers"
)

const eventsSQL = `CREATE SOURCE events (n BIGINT, k VARCHAR) WITH (connector = 'file', path = 'events.jsonl', format = 'json');
`

// A project is a folder with pipeline.sql, and a database that it reaches through a proxy.
type project struct {
	*testing.T
	folder  string
	address *url.URL
	proxy   *servers.Proxy
	conn    *pgx.Conn
}

func newProject(t *testing.T, sql string) *project {
	t.Parallel()
	direct := servers.PostgresURL(t)
	p := &project{T: t, folder: t.TempDir()}
	var err error
	p.conn, err = pgx.Connect(t.Context(), direct)
	p.must(err)
	t.Cleanup(func() { _ = p.conn.Close(t.Context()) })
	p.address, err = url.Parse(direct)
	p.must(err)
	p.proxy = servers.NewProxy(t, p.address.Host)
	p.address.Host = p.proxy.Addr()
	p.replace("pipeline.sql", eventsSQL+sql)
	p.replace("events.jsonl", "")
	t.Cleanup(p.requireNoPasswordInFiles)
	return p
}

func (p *project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) requireNoPassword(where string, contents []byte) {
	p.Helper()
	if password, _ := p.address.User.Password(); bytes.Contains(contents, []byte(password)) {
		p.Errorf("the password is in %s", where)
	}
}

func (p *project) requireNoPasswordInFiles() {
	p.must(filepath.WalkDir(p.folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		contents, err := os.ReadFile(path)
		p.requireNoPassword(path, contents)
		return err
	}))
}

// replace changes a file at one stroke.
func (p *project) replace(name, contents string) {
	path := filepath.Join(p.folder, name)
	p.must(os.WriteFile(path+".new", []byte(contents), 0o600))
	p.must(os.Rename(path+".new", path))
}

// add appends events, each given as its n and k: `1 a`.
func (p *project) add(events ...string) {
	file, err := os.OpenFile(filepath.Join(p.folder, "events.jsonl"), os.O_APPEND|os.O_WRONLY, 0)
	p.must(err)
	var lines strings.Builder
	for _, event := range events {
		n, k, _ := strings.Cut(event, " ")
		lines.WriteString(`{"n":` + n + `,"k":"` + k + "\"}\n")
	}
	_, err = file.WriteString(lines.String())
	p.must(err)
	p.must(file.Close())
}

func (p *project) execute(sql string) {
	p.Helper()
	_, err := p.conn.Exec(p.Context(), sql)
	p.must(err)
}

// query returns each row's text, with spaces between them, or else the error.
func (p *project) query(sql string) string {
	rows, _ := p.conn.Query(p.Context(), "SELECT found::text FROM ("+sql+") AS found", pgx.QueryExecModeExec)
	lines, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return err.Error()
	}
	return strings.Join(lines, " ")
}

// published returns the rows of the PostgreSQL sink.
func (p *project) published() string { return p.query("TABLE result ORDER BY 1") }

// copied returns the rows of the file sink.
func (p *project) copied() string {
	contents, _ := os.ReadFile(filepath.Join(p.folder, "copy", "current", "part-000000.csv")) // it may not be there yet
	_, rows, _ := strings.Cut(string(contents), "\n")
	return strings.Join(strings.Fields(rows), " ")
}

// problems returns what status says is unavailable.
func (p *project) problems() string {
	status := p.start("status", "--json")
	<-status.command.Exited()
	var report engine.Status
	if err := json.Unmarshal(status.output.Bytes(), &report); err != nil {
		return status.output.String()
	}
	var subjects []string
	for _, problem := range report.Problems {
		subjects = append(subjects, problem.Subject)
	}
	return strings.Join(subjects, ", ")
}

// waiting returns "(t)" if some session of the database waits for a lock.
func (p *project) waiting() string {
	return p.query("SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'")
}

func (p *project) expect(look func() string, want string) {
	p.Helper()
	if got := look(); got != want {
		p.Fatalf("got %q, want %q", got, want)
	}
}

type process struct {
	*project
	command *harness.Process
	output  bytes.Buffer
}

func (p *project) start(arguments ...string) *process {
	r, command := &process{project: p}, exec.Command(servers.Binary(p), arguments...)
	command.Dir, command.Stdout, command.Stderr = p.folder, &r.output, &r.output
	command.Env = append(os.Environ(), "DATABASE="+p.address.String())
	p.Cleanup(func() { p.requireNoPassword("the output of "+arguments[0], r.output.Bytes()) })
	r.command = harness.Start(p, command)
	return r
}

func (p *project) follow() *process { return p.start("run", "pipeline.sql") }

func (p *project) catchUp(flags ...string) *process {
	return p.start(append([]string{"run", "pipeline.sql", "--until", "caught-up"}, flags...)...)
}

// await waits, while the process runs, until look gives what is wanted.
func (r *process) await(look func() string, want string) {
	r.Helper()
	deadline := time.After(harness.Patience)
	for got := look(); got != want; got = look() {
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-r.command.Exited():
		case <-deadline:
			r.kill()
		}
		r.Fatalf("got %q, want %q; the process said:\n%s", got, want, &r.output)
	}
}

// exits waits for the process to end with a status, having said all the phrases.
func (r *process) exits(status int, phrases ...string) {
	r.Helper()
	if got := r.command.Status(); got != status {
		r.Fatalf("%v gave status %d, want %d:\n%s", r.command.Args[1:], got, status, &r.output)
	}
	for _, phrase := range phrases {
		if !strings.Contains(r.output.String(), phrase) {
			r.Fatalf("%v did not say %q:\n%s", r.command.Args[1:], phrase, &r.output)
		}
	}
}

func (r *process) kill() { r.command.Kill() }

func (r *process) stop() {
	r.Helper()
	r.must(r.command.Process.Signal(syscall.SIGTERM))
	r.exits(0)
}

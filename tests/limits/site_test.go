package limits

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise/reprise/tests/servers"
)

const (
	kib, mib, gib = 1 << 10, 1 << 20, 1 << 30
	// The caps on each process. Linux counts all writable memory that it maps, touched or not. macOS enforces only the second.
	capBytes, capSeconds = 512 * mib, 10
	// maxMessage keeps a refusal from quoting what it refuses.
	maxMessage = 4 * kib
)

// The exit statuses.
const done, failed, invalid, setAside, refused = 0, 1, 2, 3, 4

// A site is a folder in which the binary runs.
type site struct {
	*testing.T
	folder   string
	capBytes int
	program  string
}

func newSite(t *testing.T) site { return site{t, t.TempDir(), capBytes, servers.Binary(t)} }

func (s site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s site) path(name string) string { return filepath.Join(s.folder, name) }

// A hole is so many zero bytes, which take no room on disk.
type hole int64

// write makes a file of strings, bytes and holes.
func (s site) write(name string, parts ...any) {
	s.Helper()
	s.must(os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
	file, err := os.Create(s.path(name))
	s.must(err)
	var size int64
	for _, part := range parts {
		var n int
		switch part := part.(type) {
		case hole:
			size += int64(part)
		case string:
			n, err = file.WriteAt([]byte(part), size)
		default:
			n, err = file.WriteAt(part.([]byte), size)
		}
		s.must(err)
		size += int64(n)
	}
	s.must(file.Truncate(size))
	s.must(file.Close())
}

func (s site) command(arguments ...string) *exec.Cmd {
	capped := fmt.Sprintf(`ulimit -d %d && ulimit -t %d && exec "$@"`, s.capBytes/kib, capSeconds)
	command := exec.CommandContext(s.Context(), "sh", append([]string{"-c", capped, "sh", s.program}, arguments...)...)
	// Buffers and the collector's threads grow with the cores, which are therefore the same everywhere.
	command.Dir, command.Env = s.folder, append(os.Environ(), "GOMAXPROCS=2", "GOGC=", "GOMEMLIMIT=")
	return command
}

// exits requires a command's status, and part of its standard error. It returns its standard output.
func (s site) exits(status int, says string, arguments ...string) string {
	s.Helper()
	var stdout, stderr bytes.Buffer
	command := s.command(arguments...)
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		s.Fatal(err)
	}
	ended, said := command.ProcessState, stderr.String()
	s.Logf("%s took %v of CPU", arguments[0], ended.UserTime()+ended.SystemTime())
	if ended.ExitCode() != status || !strings.Contains(said, says) || strings.Contains(said, "goroutine ") || len(said) > maxMessage {
		s.Fatalf("%s: want status %d and %q, got %v and %d bytes:\n%.1200s", arguments[0], status, says, ended, len(said), said)
	}
	return stdout.String()
}

// run runs p.sql to the end of its input.
func (s site) run(status int, says string, flags ...string) {
	s.Helper()
	s.exits(status, says, append([]string{"run", "p.sql", "--until", "end"}, flags...)...)
}

func (s site) query(status int, says, sql string) string {
	s.Helper()
	s.write("q.sql", sql)
	return s.exits(status, says, "query", "--format", "csv", "--file", "q.sql")
}

// published returns the rows of the sink out, with spaces between them.
func (s site) published() string {
	parts, err := filepath.Glob(s.path("out/current/*.csv"))
	s.must(err)
	var rows []string
	for _, part := range parts {
		text, err := os.ReadFile(part)
		s.must(err)
		_, body, _ := strings.Cut(string(text), "\n")
		rows = append(rows, strings.Fields(body)...)
	}
	return strings.Join(rows, " ")
}

func (s site) holds(rows string) {
	s.Helper()
	if got := s.published(); got != rows {
		s.Fatalf("the sink holds %.200q, not %.200q", got, rows)
	}
}

// rejects requires that SQL is refused before anything is published.
func (s site) rejects(says string, sql ...any) {
	s.Helper()
	s.write("in", "")
	s.write("p.sql", sql...)
	s.run(invalid, says)
	s.holds("")
}

// setsAside requires that, of the rows 1, 2 and 3, the second is kept with its reason and the others are published.
func (s site) setsAside(says, sql string) {
	s.Helper()
	s.write("p.sql", sql)
	s.run(setAside, "")
	s.holds("1 3")
	if listed := s.exits(done, "", "rejected", "--json"); strings.Count(listed, "\n") != 1 || !strings.Contains(listed, says) {
		s.Fatalf("want one row set aside with %q, got %.1200s", says, listed)
	}
}

// stops requires that a run stops, and that it publishes the row 1 once a file is mended.
func (s site) stops(says, sql, file string, mended ...any) {
	s.Helper()
	s.write("p.sql", sql)
	s.run(failed, says)
	s.holds("")
	s.write(file, mended...)
	s.run(done, "")
	s.holds("1")
}

// source declares t, which reads the file in.
func source(columns, options string) string {
	return fmt.Sprintf("CREATE SOURCE t (%s) WITH (connector = 'file', path = 'in', %s);\n", columns, options)
}

func sink(query string) string {
	return "CREATE SINK out WITH (connector = 'file', path = 'out', format = 'csv') AS " + query + ";\n"
}

// ids publishes the id of each row, and reads its column v too.
func ids(typeOfV, options string) string {
	return source("id BIGINT, v "+typeOfV, options) + sink("SELECT id FROM t WHERE id > 0 OR v IS NULL")
}

// series formats %[1]d as i, and %[2]d as i-1, for each i from 1 to count.
func series(format string, count int) string {
	var text strings.Builder
	for i := 1; i <= count; i++ {
		fmt.Fprintf(&text, format, i, i-1)
	}
	return text.String()
}

func nest(open, core, shut string, depth int) string {
	return strings.Repeat(open, depth) + core + strings.Repeat(shut, depth)
}

// Package operating tests what the person on call relies on: probes, metrics, logs and completion.
package operating

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/reprise/reprise/internal/cli"
	"github.com/reprise/reprise/tests/harness"
)

// TestMain puts the command on the PATH.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"reprise": func() { os.Exit(cli.Main()) }})
}

const countSQL = `
CREATE SOURCE orders (ts TIMESTAMP, n BIGINT, WATERMARK FOR ts AS ts - INTERVAL '5' SECOND)
WITH (connector = 'file', path = 'in/*.jsonl', format = 'json');
CREATE SINK totals WITH (connector = 'file', path = 'out', format = 'csv') AS
SELECT window_start, sum(n) AS n FROM TUMBLE(orders, ts, INTERVAL '1' MINUTE) GROUP BY window_start;
`

// orders spans two hours, and has one late row and one bad one.
const orders = `{"ts": "2024-01-01 00:00:00", "n": 1}
{"ts": "2024-01-01 00:10:00", "n": 2}
{"ts": "2024-01-01 00:00:01", "n": 3}
{"ts": "2024-01-01 00:10:01", "n": "private"}
{"ts": "2024-01-01 02:00:00", "n": 5}
`

// A site is a folder with a pipeline.
type site struct {
	*testing.T
	folder string
}

func newSite(t *testing.T, sql string) site {
	s := site{t, t.TempDir()}
	s.write("p.sql", sql)
	s.write("in/a.jsonl", orders)
	return s
}

func (s site) check(err error) {
	if s.Helper(); err != nil {
		s.Fatal(err)
	}
}

func (s site) write(name, text string) {
	path := filepath.Join(s.folder, name)
	s.check(os.MkdirAll(filepath.Dir(path), 0o777))
	s.check(os.WriteFile(path, []byte(text), 0o666))
}

func (s site) command(words ...string) *exec.Cmd {
	command := exec.CommandContext(s.Context(), words[0], words[1:]...)
	command.Dir = s.folder
	return command
}

// run runs a program, which must end with a given status.
func (s site) run(status int, words ...string) (stdout, stderr string) {
	s.Helper()
	return harness.Run(s, s.command(words...), status)
}

// await asks until an answer matches, and returns it.
func (s site) await(pattern string, ask func() string) (answer string) {
	s.Helper()
	wanted := regexp.MustCompile(pattern)
	if !harness.Holds(func() bool { answer = ask(); return wanted.MatchString(answer) }) {
		s.Fatalf("nothing matches %s in:\n%s", pattern, answer)
	}
	return answer
}

// A server is a command that listens on a free loopback port.
type server struct {
	site
	process *exec.Cmd
	url     string
}

func (s site) serve(words ...string) server {
	log, err := os.CreateTemp(s.folder, "log")
	s.check(err)
	defer log.Close()
	process := s.command(append([]string{"reprise", "--log-format=json"}, append(words, "--http=0")...)...)
	process.Stderr = log
	s.check(process.Start())
	s.Cleanup(func() { _ = process.Wait() })
	const address = `http://127\.0\.0\.1:\d+`
	said := s.await(address, func() string {
		said, err := os.ReadFile(log.Name())
		s.check(err)
		return string(said)
	})
	return server{s, process, regexp.MustCompile(address).FindString(said)}
}

// get returns the status and the body of a request with no token.
func (s server) get(path string) string {
	response, err := http.Get(s.url + path)
	s.check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	s.check(err)
	return response.Status + "\n" + string(body)
}

func (s server) await(path, pattern string) (body string) {
	s.Helper()
	_, body, _ = strings.Cut(s.site.await(pattern, func() string { return s.get(path) }), "\n")
	return body
}

func (s server) stop() {
	s.check(s.process.Process.Signal(syscall.SIGTERM))
	s.check(s.process.Wait())
}

package manual

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reprise/reprise/tests/servers"
)

// secret signs the webhooks of the examples.
const secret = "whsec_dGhlIHNlY3JldCBvZiB0aGUgbWFudWFsJ3MgdGVzdHM="

const prelude = `set -euo pipefail
await() {
  local deadline=$((SECONDS + 60)) seen
  until seen=$("${@:2}" 2>&1) && grep -Eq -- "$1" <<<"$seen"; do
    if ((SECONDS > deadline)); then echo "never saw $1 in: $seen"; return 1; fi
    sleep 0.02
  done
}
`

var (
	// Bash goes on after a failure before && or ||.
	hidesFailure = regexp.MustCompile(` && |\|\| (true|:|echo)`)
	outsideWords = regexp.MustCompile(`\bsudo\b|[\s=>](/(etc|var|srv|usr|opt|tmp)\b|~)`)
)

// shellStep runs a block's commands, but for those that run elsewhere.
func shellStep(t *testing.T, b block) (step, error) {
	script, err := forThePage(t, b.text)
	switch {
	case err != nil:
	case hidesFailure.MatchString(script):
		err = errors.New("a failure could go unseen here; put each command on a line of its own")
	case outsideWords.MatchString(script):
		err = errors.New("this would reach outside the page's folder")
	case (b.exits != "" || b.until != "") && strings.Count(script, "\n") != 1:
		err = errors.New("with exits or until, a block must be one command that runs")
	case b.exits != "":
		script = fmt.Sprintf("status=0\n{ %s} || status=$?\necho \"exit status $status\"\ntest $status = %s", script, b.exits)
	case b.until != "":
		script = fmt.Sprintf("{ exec %s} &\nawait '%s' cat \"$OUTPUT\"\nkill $!\nwait $!", script, b.until)
	}
	return step{script: script}, err
}

// A world is what a page finds outside its folder.
type world struct {
	variables []string // NAME=VALUE
	standIns  []string // pairs of what a page says and what the test has
}

// run runs a page's steps in one shell, in an empty folder, and then checks what each printed.
func (w world) run(t *testing.T, path string, steps []step) error {
	folder, scratch := t.TempDir(), t.TempDir()
	file := func(i int, kind string) string { return filepath.Join(scratch, fmt.Sprint(i, ".", kind)) }
	standIns := strings.NewReplacer(append(w.standIns, "7737", freePort(t))...)
	script := prelude
	for i, s := range steps {
		must(t, os.WriteFile(file(i, "input"), []byte(standIns.Replace(s.input)), 0o600))
		script += fmt.Sprintf("INPUT=%q OUTPUT=%q\n{\n%s\n} >>\"$OUTPUT\" 2>&1\n", file(i, "input"), file(i, "output"), standIns.Replace(s.script))
	}
	script += `if [[ -n $(jobs -p) ]]; then echo "the page has not waited for a background command" >>"$OUTPUT"; exit 1; fi`
	failure := w.shell(t, folder, scratch, script)

	for i, s := range steps {
		output, _ := os.ReadFile(file(i, "output"))
		var err error
		if _, missing := os.Stat(file(i+1, "output")); missing != nil {
			err = failure // the shell got no further
		}
		for _, check := range s.checks {
			if err == nil {
				err = check(string(output))
			}
		}
		if err != nil {
			return fmt.Errorf("%s:%d: %w\n--- it ran:\n%s\n--- and printed:\n%s", path, s.line, err, s.script, output)
		}
	}
	return failure
}

// shell gives a script none of the test's environment but the PATH.
func (w world) shell(t *testing.T, folder, scratch, script string) error {
	fixtures, err := filepath.Abs("testdata/shop")
	must(t, err)
	requests := filepath.Join(scratch, "requests")
	receiver := record(t, requests)
	complaints, err := os.Create(filepath.Join(scratch, "complaints"))
	must(t, err)
	defer complaints.Close()

	binary := servers.Binary(t)
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	bash := exec.CommandContext(ctx, "bash", "-c", script)
	bash.Dir, bash.Stderr, bash.SysProcAttr = folder, complaints, &syscall.SysProcAttr{Setpgid: true}
	bash.Env = append([]string{
		"PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH"), "HOME=" + scratch, "TMPDIR=" + scratch, "FIXTURES=" + fixtures,
		"REQUESTS=" + requests, "PAYOUT_URL=" + receiver, "ALERT_URL=" + receiver, "PAYOUT_SECRET=" + secret,
	}, w.variables...)
	must(t, bash.Start())
	if err := bash.Wait(); err != nil {
		_ = syscall.Kill(-bash.Process.Pid, syscall.SIGKILL) // what it left in the background, if anything
		said, _ := os.ReadFile(complaints.Name())
		return fmt.Errorf("%w %s", err, said)
	}
	return nil
}

// record returns the URL of a receiver that appends each request's body to a file.
func record(t *testing.T, path string) string {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(t, err)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err == nil {
			_, err = file.Write(append(body, '\n'))
		}
		if err != nil {
			t.Error(err)
		}
	}))
	t.Cleanup(func() {
		server.Close()
		must(t, file.Close())
	})
	return server.URL
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

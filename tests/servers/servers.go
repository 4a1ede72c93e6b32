// Package servers gives tests the Kafka, PostgreSQL and S3 servers that scripts/services runs.
// Tests that use it have the build tag "servers", and fail if the servers' addresses are not in the environment.
package servers

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/reprise/reprise/tests/harness"
)

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// Name returns a new name that suits both a topic and a table.
func Name(t testing.TB) string {
	name := notInName.ReplaceAllString(strings.ToLower(t.Name()), "_")
	return name[:min(len(name), 24)] + "_" + strings.ToLower(rand.Text()[:10])
}

// Binary returns the path of the reprise binary. The test cache does not see its source, so run such tests with -count=1.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := Build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Build is [Binary] for where there is no test yet. Packages share one, which Go links again only if the source has changed.
var Build = sync.OnceValues(func() (string, error) {
	folder := filepath.Join(checkout(), ".cache", "tests")
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return "", err
	}
	lock, err := os.Open(folder)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	path := filepath.Join(folder, "reprise")
	_, err = run("env", "CGO_ENABLED=0", "go", "build", "-buildvcs=false", "-o", path, "./cmd/reprise")
	return path, err
})

func variable(t testing.TB, name string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		t.Fatalf("%s is not set; run: export $(scripts/services up)", name)
	}
	return value
}

// bounded returns a context that, unlike the test's own, also serves during clean-up.
func bounded() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), harness.Patience)
}

func checkout() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// run runs a program at the root of the checkout, and returns its standard output.
func run(program string, arguments ...string) (string, error) {
	var complaint bytes.Buffer
	command := exec.Command(program, arguments...)
	command.Dir, command.Stderr = checkout(), &complaint
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", command, err, &complaint)
	}
	return string(output), nil
}

// services runs scripts/services, and returns the variables that it prints.
func services(t testing.TB, arguments ...string) map[string]string {
	t.Helper()
	output, err := run("scripts/services", arguments...)
	if err != nil {
		t.Fatal(err)
	}
	variables := map[string]string{}
	for line := range strings.Lines(output) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		variables[name] = value
	}
	return variables
}

// Private is a set of servers that one test may kill.
type Private struct{ t testing.TB }

// NewPrivate starts servers for this test alone, and points the environment, and so this package, at them.
// The test cannot be parallel.
func NewPrivate(t testing.TB) Private {
	t.Helper()
	t.Setenv("REPRISE_SERVICES", Name(t))
	t.Cleanup(func() { services(t, "down") })
	for name, value := range services(t, "up") {
		t.Setenv(name, value)
	}
	return Private{t}
}

// Kill ends "kafka", "postgres" or "s3" with SIGKILL.
func (p Private) Kill(server string) {
	p.t.Helper()
	services(p.t, "kill", server)
}

// Up starts what was killed, on the same ports and data, and waits for it.
func (p Private) Up() {
	p.t.Helper()
	services(p.t, "up")
}

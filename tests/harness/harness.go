// Package harness waits for conditions and runs processes, for tests.
package harness

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reprise/reprise/connector/connectortest"
)

// Patience bounds every wait.
const Patience = connectortest.Patience

// Holds reports whether a condition came to hold. It looks less often as time goes by.
func Holds(condition func() bool) bool {
	for began := time.Now(); !condition(); time.Sleep(2*time.Millisecond + min(time.Since(began)/20, 50*time.Millisecond)) {
		if time.Since(began) > Patience {
			return false
		}
	}
	return true
}

// Await ends the test unless a condition comes to hold.
func Await(t testing.TB, what string, condition func() bool) {
	if t.Helper(); !Holds(condition) {
		t.Fatalf("waited in vain for %s", what)
	}
}

// Run runs a command that must end with a status.
func Run(t testing.TB, command *exec.Cmd, status int) (stdout, stderr string) {
	t.Helper()
	var output, complaint strings.Builder
	command.Stdout, command.Stderr = &output, &complaint
	if err := command.Run(); command.ProcessState.ExitCode() != status {
		t.Fatalf("%q: %v, want status %d\n%s%s", command.Args[1:], err, status, &output, &complaint)
	}
	return output.String(), complaint.String()
}

// Expect is [Run] for a command that must also say some phrases.
func Expect(t testing.TB, command *exec.Cmd, status int, phrases ...string) {
	t.Helper()
	stdout, stderr := Run(t, command, status)
	for _, phrase := range phrases {
		if !strings.Contains(stdout+stderr, phrase) {
			t.Fatalf("%q did not say %q:\n%s%s", command.Args[1:], phrase, stdout, stderr)
		}
	}
}

// A Process is a command that has been started. Once it has exited, ProcessState has the outcome.
type Process struct {
	*exec.Cmd
	exited chan struct{}
}

// Start starts a command, which is killed when the test ends.
func Start(t testing.TB, command *exec.Cmd) *Process {
	t.Helper()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	p := &Process{command, make(chan struct{})}
	go func() {
		_ = command.Wait() // ProcessState has the outcome
		close(p.exited)
	}()
	t.Cleanup(func() { p.Kill() })
	return p
}

// Exited returns a channel that is closed when the process ends. That of a nil one never is.
func (p *Process) Exited() <-chan struct{} {
	if p == nil {
		return nil
	}
	return p.exited
}

// Kill sends SIGKILL, waits, and reports whether that is what ended the process.
func (p *Process) Kill() bool {
	_ = p.Process.Kill() // it may have ended
	<-p.exited
	return p.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL
}

// Status waits for the process to end, and returns its exit status. One that takes too long is killed, and gives -1.
func (p *Process) Status() int {
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.Kill()
	}
	return p.ProcessState.ExitCode()
}

package behaviour

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestRunbookRunsAsItStands(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/correcting.md")
	if err != nil {
		t.Fatal(err)
	}
	var script strings.Builder
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(page, -1) {
		script.Write(block[1])
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	folder := t.TempDir()
	log, err := os.Create(folder + "/log")
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	shell := exec.CommandContext(ctx, "sh", "-exc", script.String())
	shell.Dir, shell.Stdout, shell.Stderr, shell.Env = folder, log, log, append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err = shell.Run(); err != nil && shell.Process != nil {
		_ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) // its pipeline, if that is still running
	}
	output, _ := os.ReadFile(log.Name())
	for _, want := range []string{
		"v2 was begun earlier", "the replay of v2: no limit", "more than net has changed\n+ reprise promote", "v2 is live.", "v1 is live.",
		"v2 has been dropped.", "v3 is live.", "takes over from now on as v4", "v4 holds",
	} {
		if err != nil || !strings.Contains(string(output), want) {
			t.Fatalf("the runbook ended with %v, and should have said %q:\n%s", err, want, output)
		}
	}
}

package correction

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	_ "github.com/reprise/reprise/internal/cli" // so that a change to the binary voids a cached pass
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/tests/servers"
)

func TestNoRowIsLostDoubledOrStaleThroughKills(t *testing.T) {
	t.Parallel()
	binary := servers.Binary(t)
	seeds, wanted := 10, []string{"crash in reprocess", "crash in promote"}
	if testing.Short() {
		seeds, wanted = 1, nil
	}
	tellStories(t, "REPRISE_KILL_SEEDS", seeds, func(s *story) {
		s.onRealDisk()
		s.machine, s.following = &host{story: s, binary: binary, processes: map[*background]*os.Process{}}, 85
	}, wanted...)
}

// A host runs the real binary, and kills it.
type host struct {
	*story
	binary    string
	processes map[*background]*os.Process
}

var errKilled = errors.New("it was killed")

func (h *host) start(c command) *background {
	const exitSetAside = 3
	words := append(c.words(), "--state", h.State)
	if c.verb == "run" {
		words = append(words, "--workers", strconv.Itoa(h.Workers), "--checkpoint-interval", h.CheckpointInterval.String())
	}
	var said strings.Builder
	process := exec.CommandContext(h.Context(), h.binary, words...)
	process.Dir, process.Stderr = h.folder, &said
	h.check(process.Start())
	b := h.inBackground(func(ctx context.Context) error {
		defer context.AfterFunc(ctx, func() { _ = process.Process.Signal(syscall.SIGTERM) })()
		defer time.AfterFunc(patience, func() { _ = process.Process.Signal(syscall.SIGQUIT) }).Stop()
		_ = process.Wait() // ProcessState has the outcome
		switch status := process.ProcessState.ExitCode(); {
		case status == 0, status == exitSetAside:
			return nil
		case process.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL:
			return errKilled
		default:
			return &diag.Error{Class: diag.Class(status), Message: fmt.Sprintf("%v: %s", process.ProcessState, &said)}
		}
	})
	h.processes[b] = process.Process
	return b
}

// crash kills the command, the pipeline or both, a little after some change to the state folder or after the start.
func (h *host) crash(c command, pipeline *background) (crash, error) {
	delay, changes := time.Duration(h.random.IntN(choose(h.random, 2000, 20000)))*time.Microsecond, h.random.IntN(4)
	seen := h.fingerprint()
	b := h.start(c)
	victims := []*background{b}
	if pipeline != nil {
		victims = choose(h.random, victims, []*background{pipeline}, []*background{pipeline, b})
	}
	for ; changes > 0 && !b.hasEnded(); time.Sleep(200 * time.Microsecond) {
		if now := h.fingerprint(); now != seen {
			seen, changes = now, changes-1
		}
	}
	time.Sleep(delay)
	fate := spared
	for _, victim := range victims {
		_ = h.processes[victim].Kill() // it may have finished
		if errors.Is(victim.wait(), errKilled) {
			h.Logf("killed after %v; it is the pipeline: %t", delay, victim == pipeline)
			fate = killed
		}
	}
	return fate, b.wait()
}

// fingerprint changes when a version is made, a decision is stored, or a sink moves on.
func (h *host) fingerprint() (changed time.Time) {
	for _, path := range []string{h.State, filepath.Join(h.State, "versions"), h.path("out", "s0")} {
		if info, err := os.Stat(path); err == nil && info.ModTime().After(changed) {
			changed = info.ModTime()
		}
	}
	return changed
}

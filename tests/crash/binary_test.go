package crash_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
	"time"

	_ "github.com/reprise/reprise/internal/cli" // so that a change to the binary voids a cached pass
	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/engine"
)

const (
	patience     = 5 * time.Minute
	exitSetAside = 3
)

// A host runs the real binary in a folder.
type host struct {
	*testing.T
	site
	binary string
}

func newHost(t *testing.T, binary, folder string) host {
	return host{t, newSite(folder, disk.System()), binary}
}

type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
	exited         chan struct{}
}

func (h host) start(arguments ...string) *process {
	h.Helper()
	p := &process{Cmd: exec.CommandContext(h.Context(), h.binary, append(arguments, "--state", h.State)...), exited: make(chan struct{})}
	p.Dir, p.Stdout, p.Stderr = h.folder, &p.stdout, &p.stderr
	must(h.T, p.Start())
	go func() {
		_ = p.Wait() // ProcessState has the outcome
		close(p.exited)
	}()
	h.Cleanup(func() { <-p.exited })
	return p
}

// startRun starts a run with seeded settings, none of which may show in a result.
func (h host) startRun(random *rand.Rand, arguments ...string) *process {
	h.Helper()
	workers := []int{1, 1, 1, 2, 3}[random.IntN(5)]
	interval := []string{"1ns", "3ms", "20ms", "1h"}[random.IntN(4)]
	return h.start(append([]string{"run", "shop.sql", "--workers", strconv.Itoa(workers), "--checkpoint-interval", interval}, arguments...)...)
}

// succeeded waits for a process, which must have done its work.
func (h host) succeeded(p *process) []byte {
	h.Helper()
	<-p.exited
	if status := p.ProcessState.ExitCode(); status != 0 && status != exitSetAside {
		h.Fatalf("%v: %v\n%s", p.Args, p.ProcessState, &p.stderr)
	}
	return p.stdout.Bytes()
}

// kill sends SIGKILL, and reports whether the process died of it.
func (h host) kill(p *process) bool {
	h.Helper()
	_ = p.Process.Signal(syscall.SIGKILL) // it may have finished
	<-p.exited
	if p.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL {
		return true
	}
	h.succeeded(p)
	return false
}

// journalSize grows with each step that is written.
func (h host) journalSize() (size int64) {
	segments, _ := os.ReadDir(h.versionPath("journal"))
	for _, segment := range segments {
		if info, err := segment.Info(); err == nil {
			size += info.Size()
		}
	}
	return size
}

// awaitStep waits until the journal is past a size, or the process has exited.
func (h host) awaitStep(p *process, size int64) {
	h.Helper()
	for deadline := time.Now().Add(patience); h.journalSize() == size; {
		select {
		case <-p.exited:
			return
		case <-time.After(300 * time.Microsecond):
		}
		if time.Now().After(deadline) {
			h.Fatalf("%v wrote no step", p.Args)
		}
	}
}

// status returns nil before the first step.
func (h host) status() *engine.Status {
	h.Helper()
	if h.journalSize() == 0 {
		return nil
	}
	var status engine.Status
	must(h.T, json.Unmarshal(h.succeeded(h.start("status", "--json")), &status))
	return &status
}

func (h host) published() result {
	h.Helper()
	sinks, err := h.shown("current")
	must(h.T, err)
	return result{sinks, string(h.succeeded(h.start("rejected", "--json")))}
}

// requireResult requires the result of an unbroken run, and that verify holds.
func (h host) requireResult(want result) {
	h.Helper()
	must(h.T, h.published().equals(want))
	var proof engine.Verification
	must(h.T, json.Unmarshal(h.succeeded(h.start("verify", "--json")), &proof))
	for _, sink := range sinkNames {
		if got := proof.Sinks[sink].ComparedRows; got != want.sinks.rows(sink) {
			h.Fatalf("verify compared %d of the %d rows of %s", got, want.sinks.rows(sink), sink)
		}
	}
}

// A tally says where kills fell.
type tally struct {
	kills, midRun int
	places        map[string]bool
}

// record checks what a kill left, and returns what the sinks now show.
func (k *tally) record(h host, before output, want result) output {
	h.Helper()
	k.kills++
	shown, err := h.shown("current")
	must(h.T, err)
	if err := shown.between(before, want.sinks); err != nil {
		h.Fatalf("after kill %d: %v", k.kills, err)
	}
	status := h.status()
	if status == nil {
		return shown
	}
	for _, sink := range sinkNames {
		if shown.rows(sink) > status.Sinks[sink].Rows {
			h.Fatalf("after kill %d: %s shows %d rows, and the journal has %d", k.kills, sink, shown.rows(sink), status.Sinks[sink].Rows)
		}
	}
	// An order comes every two seconds, so any watermark is inside a window and a band.
	orders, payments := status.Sources["orders"], status.Sources["payments"]
	if orders.Rows > 0 && payments.Rows > 0 && orders.WaitingFor != "" && payments.WaitingFor != "" &&
		status.Sinks["revenue"].Rows < want.sinks.rows("revenue") && status.Sinks["paid"].Rows < want.sinks.rows("paid") {
		k.midRun++
		k.places[fmt.Sprint(orders.Partitions[0].Offset, payments.Partitions[0].Offset)] = true
	}
	return shown
}

func (k *tally) requireSpread(t *testing.T, places int) {
	t.Helper()
	t.Logf("%d kills, %d with windows and bands open, at %d different offsets", k.kills, k.midRun, len(k.places))
	if 2*k.midRun <= k.kills || len(k.places) < places {
		t.Errorf("want most kills mid-run, at %d offsets or more", places)
	}
}

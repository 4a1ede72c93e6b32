package crash_test

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/disk/disktest"
	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/internal/source"
	"github.com/reprise/reprise/tests/servers"
)

// filling returns a disk on which, from some write on, nothing that takes room succeeds. It counts those that are tried.
func filling(d *disktest.Disk, room int, tried *int) *disktest.Disk {
	return watch(d, func(w write) error {
		if w.kind == errorfs.OpRemove || w.kind == errorfs.OpRemoveAll || w.kind == errorfs.OpLock || w.kind == errorfs.OpFileClose {
			return nil
		}
		if *tried++; *tried > room {
			return syscall.ENOSPC
		}
		return nil
	})
}

// fillAll has the disk fill up in the course of each command that writes, with all state spilled. The command is then repeated.
func (s specimen) fillAll(t *testing.T) {
	t.Helper()
	s.SpillMemory = 1
	for c, command := range s.commands {
		if !slices.Contains([]string{"run", "reprocess", "promote", "rollback", "effects release"}, command.name) {
			continue
		}
		var writes, stopped int
		if _, err := s.on(filling(s.disk.Reboot(0, 0), 1<<30, &writes)).witnessed(t).attempt(t, command); err != nil {
			t.Fatalf("%s: %v", command.name, err)
		}
		stride := writes / 2
		if thorough {
			stride = writes / 60
		}
		for room := stride / 2; room < writes; room += stride {
			failed, err := s.fill(t, c, room)
			if err != nil {
				t.Errorf("%s, full after %d of %d writes: %v", command.name, room, writes, err)
			} else if failed {
				stopped++
			}
		}
		if t.Logf("%s made %d writes, and a full disk stopped it %d times", command.name, writes, stopped); stopped == 0 {
			t.Errorf("%s never met a full disk", command.name)
		}
	}
}

func (s specimen) fill(t *testing.T, c, room int) (failed bool, _ error) {
	t.Helper()
	d, again := s.disk.Reboot(0, 0), s.commands[c]
	w := s.on(filling(d, room, new(int))).witnessed(t)
	got, failure := w.attempt(t, again)
	if failure != nil {
		if !strings.Contains(failure.Error(), syscall.ENOSPC.Error()) {
			return true, fmt.Errorf("it does not say that the disk is full: %w", failure)
		} else if err := got.within(s.want[c], ""); err != nil {
			return true, err
		}
		// A second rollback would undo the first, so the error must say if that was made.
		if again.name == "rollback" && strings.Contains(failure.Error(), "v1 is live") {
			again = promoteCommand("v1")
		}
		w.Files = d.Restart()
		var err error
		if got, err = w.attempt(t, again); err != nil {
			return true, fmt.Errorf("with room again, after %w: %w", failure, err)
		}
	}
	if err := got.equals(s.want[c], ""); err != nil {
		return true, fmt.Errorf("after %v: %w", failure, err) //nolint:errorlint // it may be nil
	}
	_, err := engine.Verify(t.Context(), w.on(d.Restart()).Config, "")
	return failure != nil, err
}

// A limit on the size of files has the system itself cut writes short, wherever in a frame or a row that falls.
func TestTheBinaryResumesOnceThereIsRoom(t *testing.T) {
	t.Parallel()
	shop := newShop(2000, 900, 0)
	h := newHost(t, servers.Binary(t), shop.install(t, 100))
	stopped := 0
	for blocks := 0; ; blocks = 3*blocks + 1 {
		limited := exec.CommandContext(t.Context(), "sh", "-c", `ulimit -f "$0" && exec "$@"`, fmt.Sprint(blocks), h.binary, "run", "shop.sql", "--until", "end", "--state", h.State)
		limited.Dir = h.folder
		said, _ := limited.CombinedOutput() // its status says more
		if limited.ProcessState.ExitCode() == exitSetAside {
			break
		}
		if stopped++; limited.ProcessState.ExitCode() != 1 || !strings.Contains(string(said), syscall.EFBIG.Error()) || strings.Contains(string(said), "goroutine") {
			t.Fatalf("with files of %d blocks: %v\n%s", blocks, limited.ProcessState, said)
		}
	}
	if stopped < 4 {
		t.Errorf("only %d runs were stopped", stopped)
	}
	unbroken := newSite(shop.install(t, 100), disk.System()).on(disktest.New())
	unbroken.ChunkBytes, unbroken.StepBytes = 0, 0
	must(t, unbroken.run(source.End))
	want, err := unbroken.result()
	must(t, err)
	h.requireResult(want)
}

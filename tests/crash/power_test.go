package crash_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/disk/disktest"
	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/internal/source"
	"github.com/reprise/reprise/internal/store"
)

// A write is named by what it does, not by its place in the run, which depends
// on how the goroutines interleave.
type write struct {
	kind   errorfs.OpKind
	path   string
	repeat int
}

// watch shows each of a disk's writes to visit, one at a time.
func watch(d *disktest.Disk, visit func(write) error) *disktest.Disk {
	var mutex sync.Mutex
	seen := map[write]int{}
	d.BeforeWrite = func(op errorfs.Op) error {
		mutex.Lock()
		defer mutex.Unlock()
		w := write{kind: op.Kind, path: op.Path}
		seen[w]++
		return visit(write{op.Kind, op.Path, seen[w]})
	}
	return d
}

// A sweep is an unbroken run, and all of the writes that it made.
type sweep struct {
	site
	want   result
	writes []write
	// wrap stands between the engine and the disk.
	wrap func(disk.FS) disk.FS
}

func newSweep(t *testing.T) *sweep {
	t.Helper()
	s := &sweep{wrap: func(files disk.FS) disk.FS { return files }}
	s.site = newSite(smallShop().install(t, 100), watch(disktest.New(), func(w write) error {
		s.writes = append(s.writes, w)
		return nil
	}))
	must(t, s.run(source.End))
	s.want = s.on(s.Files.(*disktest.Disk).Restart()).unbroken(t)
	return s
}

// each visits every write, or every so many under -short.
func (s *sweep) each(t *testing.T, visit func(i int, w write) error) {
	t.Helper()
	for i := 0; i < len(s.writes); i += scaled(1, 17) {
		if err := visit(i, s.writes[i]); err != nil {
			t.Fatalf("at write %d, %+v: %v", i, s.writes[i], err)
		}
	}
}

// timed reports whether a write belongs to a sink, which saves its cursor by
// the clock. A faster run may not make it.
func (s *sweep) timed(w write) bool { return strings.HasPrefix(w.path, s.sinkPath()) }

// runUntil runs on a new disk that fails from a write on.
func (s *sweep) runUntil(last write) (*disktest.Disk, error) {
	d, cut := disktest.New(), false
	watch(d, func(w write) error {
		if cut = cut || w == last; cut {
			return disktest.ErrPowerCut
		}
		return nil
	})
	err := s.on(s.wrap(d)).run(source.End)
	switch {
	case cut && !errors.Is(err, disktest.ErrPowerCut):
		return nil, fmt.Errorf("the run lost power, and returned %v", err) //nolint:errorlint // it may be nil
	case cut:
		return d, nil
	case err == nil && !s.timed(last):
		return nil, errors.New("the run never made this write")
	default:
		return d, err
	}
}

// nothingTakenBack checks that all that the sinks show is right, and is vouched
// for by the part of the journal that no power cut can lose.
func (s *sweep) nothingTakenBack(d *disktest.Disk) error {
	shown, err := s.on(d).shown("v1")
	if err == nil {
		err = shown.between(nil, s.want.sinks)
	}
	if err != nil {
		return err
	}
	durable, err := engine.ReadStatus(s.on(d.Reboot(0, 0)).Config)
	if errors.Is(err, store.ErrEmpty) {
		durable = &engine.Status{}
	} else if err != nil {
		return err
	}
	for _, sink := range sinkNames {
		if shown.rows(sink) > durable.Sinks[sink].Rows {
			return fmt.Errorf("%s shows %d rows, and only %d are durable", sink, shown.rows(sink), durable.Sinks[sink].Rows)
		}
	}
	return nil
}

// cutPower cuts the power at a write, and resumes from what may survive.
func (s *sweep) cutPower(i int, w write) error {
	d, err := s.runUntil(w)
	if err == nil {
		err = s.nothingTakenBack(d)
	}
	if err != nil {
		return err
	}
	for turn, percent := range []int{0, 50, 100} {
		rebooted := s.on(d.Reboot(uint64(i), percent))
		if err = rebooted.finish(s.want); err == nil && i%3 == turn {
			err = rebooted.verify()
		}
		if err != nil {
			return fmt.Errorf("with %d%% of what was not synced: %w", percent, err)
		}
	}
	return nil
}

func (s *sweep) position(kind errorfs.OpKind, pattern string) int {
	return slices.IndexFunc(s.writes, func(w write) bool {
		matches, _ := filepath.Match(pattern, w.path)
		return w.kind == kind && matches
	})
}

// requireCoverage requires that the run does all that a cut could interrupt.
func (s *sweep) requireCoverage(t *testing.T) {
	t.Helper()
	checkpoint := func(step int, suffix string) string {
		return s.versionPath("checkpoints", fmt.Sprintf("%016d.%s", step, suffix))
	}
	incremental := false
	for step := 2; step < 6; step++ {
		// A pack that outlasts the next checkpoint's pruning is used by it.
		incremental = incremental || s.position(errorfs.OpRemove, checkpoint(step, "pack")) > s.position(errorfs.OpRemove, checkpoint(step+1, "manifest"))
	}
	for what, present := range map[string]bool{
		"sixth checkpoint":       s.position(errorfs.OpRename, checkpoint(6, "manifest.tmp")) >= 0,
		"incremental checkpoint": incremental,
		"pruned manifest":        s.position(errorfs.OpRemove, s.versionPath("checkpoints", "*.manifest")) >= 0,
		"pruned pack":            s.position(errorfs.OpRemove, s.versionPath("checkpoints", "*.pack")) >= 0,
		"pinned lookup":          s.position(errorfs.OpRename, filepath.Join(s.State, "lookups", "*")) >= 0,
	} {
		if !present {
			t.Errorf("the run has no %s", what)
		}
	}
}

func TestPowerCutAtEveryWrite(t *testing.T) {
	t.Parallel()
	s := newSweep(t)
	s.requireCoverage(t)
	t.Logf("%d writes", len(s.writes))
	s.each(t, s.cutPower)
}

// A kill leaves writes that the next process can see, and must not rely on
// until it has synced them.
func TestKillThenPowerCut(t *testing.T) {
	t.Parallel()
	s, random := newSweep(t), rand.New(rand.NewPCG(7, 8))
	s.each(t, func(i int, w write) error {
		d, err := s.runUntil(w)
		if err != nil {
			return err
		}
		const recoveryWrites = 90
		at := random.IntN(recoveryWrites)
		d = d.Restart()
		d.CutPowerAt(at)
		if err = s.on(d).run(source.End); err == nil || errors.Is(err, disktest.ErrPowerCut) {
			err = s.nothingTakenBack(d)
		}
		if err == nil {
			err = s.on(d.Reboot(uint64(i), 50*(i%2))).finish(s.want)
		}
		if err != nil {
			return fmt.Errorf("with a cut at write %d of the recovery: %w", at, err)
		}
		return nil
	})
}

// One write fails, and the disk works again. The run must not go on as if it
// had not failed, and once the next has finished, all of it must be durable.
func TestDiskFullAtEveryWrite(t *testing.T) {
	t.Parallel()
	s, full := newSweep(t), errors.New("no space left on device")
	s.each(t, func(_ int, refused write) error {
		failed := false
		d := watch(disktest.New(), func(w write) error {
			if w != refused {
				return nil
			}
			failed = true
			return full
		})
		if err := s.on(d).run(source.End); errors.Is(err, full) != failed {
			return fmt.Errorf("the run returned %v", err) //nolint:errorlint // it may be nil
		}
		d = d.Restart()
		if err := errors.Join(s.nothingTakenBack(d), s.on(d).run(source.End)); err != nil {
			return err
		}
		return s.on(d.Reboot(0, 0)).holds(s.want)
	})
}

// A pipeline that has read nothing may change its columns. The old header must
// not come back from under the new one.
func TestPowerCutWhileStartingOver(t *testing.T) {
	t.Parallel()
	empty := smallShop()
	s := newSite(empty.install(t, 0), disktest.New())
	must(t, s.run(source.CaughtUp))
	started := s.Files.(*disktest.Disk)
	writeFile(t, filepath.Join(s.folder, "shop.sql"), []byte(strings.Replace(empty.sql, "id, ts, merchant, amount FROM", "id FROM", 1)))
	for at := 0; ; at++ {
		d := started.Reboot(0, 0)
		if d.CutPowerAt(at); s.on(d).run(source.CaughtUp) == nil {
			return
		}
		rebooted := s.on(d.Reboot(0, 0))
		err := rebooted.run(source.CaughtUp)
		if header, _ := rebooted.read(s.sinkPath("copied", "v1", "part-000000.csv")); err != nil || string(header) != "id\n" {
			t.Fatalf("at write %d: the part holds %q, and the run returned %v", at, header, err)
		}
	}
}

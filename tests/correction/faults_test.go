package correction

import (
	"errors"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/disk/disktest"
)

// A simulator runs commands in this process, on a disk in memory that fails.
type simulator struct {
	*story
	disk *disktest.Disk
	// fault, if there is one, may refuse a write.
	fault atomic.Pointer[func(errorfs.Op) error]
}

func newSimulator(s *story) *simulator {
	m := &simulator{story: s}
	m.boot(disktest.New())
	return m
}

func (m *simulator) boot(d *disktest.Disk) {
	m.disk, m.Files = d, d
	d.Tears, d.BeforeWrite = m.chance(50), func(op errorfs.Op) error {
		if fault := m.fault.Load(); fault != nil {
			return (*fault)(op)
		}
		return nil
	}
}

func (m *simulator) crash(c command, pipeline *background) (crash, error) {
	// Commands make from a dozen writes to several hundred.
	after, draw := m.random.IntN(choose(m.random, 12, 40, 100, 300)), m.random.IntN(100)
	switch {
	case draw < 15:
		m.Logf("the disk fills at write %d", after)
		return m.refuse(c, pipeline, "full disk", syscall.ENOSPC, after, math.MaxInt,
			errorfs.OpCreate, errorfs.OpLink, errorfs.OpMkdirAll, errorfs.OpFileWrite, errorfs.OpFileWriteAt)
	case draw < 35:
		m.Logf("sync %d fails", after/4)
		return m.refuse(c, pipeline, "failed sync", syscall.EIO, after/4, 1, errorfs.OpFileSync, errorfs.OpFileSyncData)
	case draw < 45 && pipeline == nil && m.read != nil && !m.spread:
		return m.flipBit(c)
	default:
		return m.cutPower(c, pipeline, after)
	}
}

func (m *simulator) cutPower(c command, pipeline *background, after int) (crash, error) {
	percent, seed := choose(m.random, -1, -1, 0, 0, 10, 50, 90, 100), m.random.Uint64()
	cut := m.disk.Writes() + after
	m.disk.CutPowerAt(cut)
	err := m.try(m.Context(), c)
	if pipeline == nil && m.disk.Writes() <= cut {
		// What a command has said is done must be durable.
		if m.disk.CutPowerAt(math.MaxInt); percent == 0 {
			m.Log("the power is cut afterwards")
			m.boot(m.disk.Reboot(seed, 0))
		}
		return spared, err
	}
	if m.disk.CutPowerAt(0); pipeline != nil {
		_ = pipeline.stop() // it has no power
	}
	m.Logf("the power is cut at write %d, and %d%% of what is not synced survives", after, percent)
	if m.tally.add("power cut"); m.disk.Tears {
		m.tally.add("torn write")
	}
	if m.noteShown(); percent < 0 {
		m.boot(m.disk.Restart())
		return killed, err
	}
	if m.boot(m.disk.Reboot(seed, percent)); m.spread && seed%2 == 0 {
		m.check(m.Files.RemoveAll(m.State))
	}
	return settled, err
}

// refuse has so many writes of some kinds fail, after some that do not. The command must then end, and say why unless it could do without them.
func (m *simulator) refuse(c command, pipeline *background, name string, cause error, after, failing int, kinds ...errorfs.OpKind) (crash, error) {
	var seen atomic.Int64
	under := choose(m.random, m.folder, m.folder, m.State, m.path("out"))
	m.fault.Store(new(func(op errorfs.Op) error {
		if !slices.Contains(kinds, op.Kind) || !strings.HasPrefix(op.Path, under) {
			return nil
		}
		if nth := int(seen.Add(1)) - after; nth > 0 && nth <= failing {
			return cause
		}
		return nil
	}))
	err := m.try(m.Context(), c)
	if pipeline != nil {
		// The command only learns that the pipeline has gone.
		if stopped := pipeline.stop(); stopped != nil {
			err = stopped
		}
	}
	m.fault.Store(nil)
	if int(seen.Load()) <= after || err == nil || diag.ClassOf(err) == diag.Refused && !strings.Contains(err.Error(), cause.Error()) {
		if pipeline != nil {
			m.pipeline, m.unfinished = nil, true
		}
		return spared, err
	}
	if m.tally.add(name); diag.ClassOf(err) != diag.Failed || !strings.Contains(err.Error(), cause.Error()) || errors.Is(err, errEndless) {
		m.Fatalf("%v, with a %s: %v", c, name, err)
	}
	m.Log(err)
	m.boot(m.disk.Restart())
	return killed, err
}

// flipBit damages a stored byte for the length of a command, which must name the file or else do without that byte.
func (m *simulator) flipBit(c command) (crash, error) {
	sizes := map[string]int64{}
	var paths []string
	m.check(disk.Walk(m.disk, m.State, func(names []string, size int64) {
		if path := filepath.Join(m.State, filepath.Join(names...)); size > 0 {
			sizes[path], paths = size, append(paths, path)
		}
	}))
	slices.Sort(paths)
	// The files and their sizes depend on timing, which must not decide how many numbers are drawn.
	path := paths[m.random.Uint64()%uint64(len(paths))]
	at, bit := int64(m.random.Uint64()%uint64(sizes[path])), byte(1)<<m.random.IntN(8)
	flip := func(b byte) byte { return b ^ bit }
	m.Logf("a bit is flipped in byte %d of the %d of %s", at, sizes[path], path)
	m.disk.Patch(path, at, flip)
	damaged, err := m.readFile(path)
	m.check(err)
	err = m.try(m.Context(), c)
	// The file may have been replaced or removed, and a log's last seal written over.
	if now, _ := m.readFile(path); strings.HasPrefix(now, damaged) || at < sizes[path]-disk.HeaderSize && strings.HasPrefix(now, damaged[:at+1]) {
		m.disk.Patch(path, at, flip)
	}
	if err == nil || !strings.Contains(err.Error(), path) {
		return spared, err
	}
	m.Log(err)
	m.tally.add("flipped bit")
	m.boot(m.disk.Restart())
	return killed, err
}

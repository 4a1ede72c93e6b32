// Package fuse lets a Pebble database meet a failing disk, or a damaged file, with an error.
package fuse

import (
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reprise/reprise/internal/disk"
)

// Memory for the database. The cache holds the filters of 10 million ids.
const (
	cacheBytes    = 64 << 20
	memtableBytes = 16 << 20
)

// A Fuse stands between Pebble and the disk. Pebble meets a failed write with a
// panic or an exit, often on a goroutine of its own. So the first failure blows
// the fuse instead: that write and all later ones seem to succeed but change
// nothing, which leaves the disk as a crash would. Whoever commits checks it.
type Fuse struct {
	disk.FS
	cause atomic.Pointer[error]
}

// Options returns those of a database, with keys in no order, that writes through f.
func (f *Fuse) Options() *pebble.Options {
	options := &pebble.Options{
		FS: f, Logger: f, FormatMajorVersion: pebble.FormatVirtualSSTables,
		CacheSize: cacheBytes, MemTableSize: memtableBytes, MemTableStopWritesThreshold: 2,
		L0CompactionThreshold: 8, L0StopWritesThreshold: 32, MaxOpenFiles: 256,
		EventListener: &pebble.EventListener{
			BackgroundError: f.blow,
			DataCorruption:  func(info pebble.DataCorruptionInfo) { f.blow(disk.Unreadable(info.Path, disk.ErrDamaged)) },
		},
	}
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	// Each flush spans all the ids, so a compaction that is started early rewrites far more than it saves.
	options.Experimental.ReadSamplingMultiplier = -1
	options.Experimental.TombstoneDenseCompactionThreshold = -1
	return options
}

func (f *Fuse) blow(err error) { f.cause.CompareAndSwap(nil, &err) }

// Blown returns the first failure, or nil.
func (f *Fuse) Blown() error {
	if cause := f.cause.Load(); cause != nil {
		return *cause
	}
	return nil
}

// pass does a write unless the fuse has blown, and never fails.
func (f *Fuse) pass(write func() error) error {
	if f.Blown() == nil {
		if err := write(); err != nil {
			f.blow(err)
		}
	}
	return nil
}

func (f *Fuse) open(open func() (vfs.File, error)) (vfs.File, error) {
	file := &fusedFile{fuse: f}
	err := f.pass(func() error {
		opened, err := open()
		if err == nil {
			file.File = opened
		}
		return err
	})
	if file.File == nil {
		file.File = vfs.NewMemFile(nil)
	}
	return file, err
}

// Infof implements [pebble.Logger].
func (*Fuse) Infof(string, ...any) {}

// Errorf implements [pebble.Logger].
func (*Fuse) Errorf(string, ...any) {}

// Fatalf implements [pebble.Logger].
func (f *Fuse) Fatalf(format string, args ...any) { f.blow(fmt.Errorf(format, args...)) }

// Create implements [vfs.FS].
func (f *Fuse) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return f.open(func() (file vfs.File, err error) {
		// Pebble names a new manifest in a marker file before it syncs their
		// folder, so a power cut could keep the marker and lose the manifest.
		if strings.HasPrefix(f.PathBase(name), "MANIFEST") {
			file, err = disk.Create(f.FS, name)
		} else {
			file, err = f.FS.Create(name, category)
		}
		return newFramedWriter(name, file), err
	})
}

// ReuseForWrite implements [vfs.FS] with a new file, since the old one's seals would vouch for a torn end.
func (f *Fuse) ReuseForWrite(from, to string, category vfs.DiskWriteCategory) (vfs.File, error) {
	_ = f.pass(func() error { return f.FS.Remove(from) })
	return f.Create(to, category)
}

// OpenDir implements [vfs.FS].
func (f *Fuse) OpenDir(name string) (vfs.File, error) {
	return f.open(func() (vfs.File, error) { return f.FS.OpenDir(name) })
}

// Rename implements [vfs.FS].
func (f *Fuse) Rename(from, to string) error {
	return f.pass(func() error { return f.FS.Rename(from, to) })
}

// Remove may fail, since Pebble expects that of it.
func (f *Fuse) Remove(name string) error {
	if f.Blown() != nil {
		return nil
	}
	return f.FS.Remove(name)
}

type fusedFile struct {
	vfs.File
	fuse *Fuse
}

func (f *fusedFile) Write(data []byte) (int, error) {
	return len(data), f.fuse.pass(func() error {
		_, err := f.File.Write(data)
		return err
	})
}

// Preallocate does nothing: reserving room for logs would cost a small ledger megabytes.
func (*fusedFile) Preallocate(_, _ int64) error { return nil }

func (f *fusedFile) Sync() error { return f.fuse.pass(f.File.Sync) }

func (f *fusedFile) SyncData() error { return f.fuse.pass(f.File.SyncData) }

func (f *fusedFile) SyncTo(length int64) (full bool, err error) {
	err = f.fuse.pass(func() (err error) {
		full, err = f.File.SyncTo(length)
		return err
	})
	return full, err
}

func (f *fusedFile) Close() error {
	if framed, written := f.File.(*framedWriter); written {
		_ = f.fuse.pass(framed.syncSeal)
	}
	err := f.File.Close()
	return f.fuse.pass(func() error { return err })
}

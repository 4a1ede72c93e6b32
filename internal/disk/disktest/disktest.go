// Package disktest is a disk in memory whose power can be cut at any write.
package disktest

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/reprise/reprise/internal/disk"
)

// ErrPowerCut is the cause of every failure once the power is cut.
var ErrPowerCut = errors.New("the power is cut")

// A Disk is a [disk.FS]. A write is any operation that changes or syncs anything.
type Disk struct {
	vfs.FS
	// BeforeWrite, if set, is shown each write and may refuse it. Set it before
	// the disk is used. Calls may overlap.
	BeforeWrite func(errorfs.Op) error
	// Tears makes two writes of each one to a file, so that a failure can leave a part of it. Set it likewise.
	Tears bool

	stranded      *stranded
	memory        *memory
	writes, cutAt atomic.Int64
}

var _ disk.FS = (*Disk)(nil)

// New returns an empty disk.
func New() *Disk { return on(&memory{MemFS: vfs.NewCrashableMem()}) }

// memory keeps clones apart from the calls in which Pebble takes its read lock twice, and would deadlock with one.
type memory struct {
	*vfs.MemFS
	cloning sync.Mutex
}

func (m *memory) clone(config vfs.CrashCloneCfg) *Disk {
	m.cloning.Lock()
	defer m.cloning.Unlock()
	return on(&memory{MemFS: m.CrashClone(config)})
}

func (m *memory) Lock(name string) (io.Closer, error) {
	m.cloning.Lock()
	defer m.cloning.Unlock()
	return m.MemFS.Lock(name)
}

func (m *memory) Link(from, to string) error {
	m.cloning.Lock()
	defer m.cloning.Unlock()
	return m.MemFS.Link(from, to)
}

func on(memory *memory) *Disk {
	d := &Disk{memory: memory, stranded: &stranded{files: map[string]map[int64]byte{}}}
	d.FS = errorfs.Wrap(memory, errorfs.InjectorFunc(d.admit))
	d.cutAt.Store(math.MaxInt64)
	return d
}

func (d *Disk) admit(op errorfs.Op) (err error) {
	switch {
	case op.Kind.ReadOrWrite() == errorfs.OpIsRead:
	case d.writes.Add(1) > d.cutAt.Load():
		err = ErrPowerCut
	case d.BeforeWrite != nil:
		err = d.BeforeWrite(op)
	}
	if err != nil {
		return &fs.PathError{Op: "write", Path: op.Path, Err: err}
	}
	return nil
}

// CutPowerAt makes that write, counting from 0, and all later ones fail.
func (d *Disk) CutPowerAt(write int) { d.cutAt.Store(int64(write)) }

// Writes returns how many writes were tried.
func (d *Disk) Writes() int { return int(d.writes.Load()) }

// Reboot returns a copy of what survives a cut: all that was synced, and about
// so many percent of the other names and 4 KiB blocks. 100 keeps every byte, as
// a kill -9 does. Whatever survives is durable. What was written before a sync
// that failed with EIO, and not again since, never survives.
func (d *Disk) Reboot(seed uint64, unsyncedPercent int) *Disk {
	rebooted := d.memory.clone(vfs.CrashCloneCfg{UnsyncedDataPercent: unsyncedPercent, RNG: rand.New(rand.NewPCG(seed, 0))})
	d.stranded.reveal(rebooted)
	return rebooted
}

// Restart returns the same disk, not a copy, as the next process finds it after
// a kill. What was not synced is still there, and a later cut can still lose it.
func (d *Disk) Restart() *Disk {
	restarted := on(d.memory)
	restarted.stranded = d.stranded
	return restarted
}

// Symlink implements [disk.FS] with a file that holds the target.
func (d *Disk) Symlink(target, name string) error {
	if err := d.admit(errorfs.Op{Kind: errorfs.OpLink, Path: name}); err != nil {
		return err
	}
	if _, err := d.memory.Stat(name); err == nil {
		return &fs.PathError{Op: "symlink", Path: name, Err: fs.ErrExist}
	}
	return d.WriteFile(name, []byte(target))
}

// Readlink implements [disk.FS].
func (d *Disk) Readlink(name string) (string, error) {
	target, err := d.ReadFile(name)
	return string(target), err
}

// ReadFile returns a file's contents. Links are not followed.
func (d *Disk) ReadFile(path string) ([]byte, error) {
	file, err := d.memory.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// WriteFile replaces a file and syncs its contents, but not its name. It is not
// counted as a write, and works without power.
func (d *Disk) WriteFile(path string, data []byte) error {
	file, err := d.memory.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(data, 0)
	return errors.Join(err, file.Sync(), file.Close())
}

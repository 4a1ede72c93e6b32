// Package disk is the seam through which Reprise writes files, so that tests
// can cut the power at any write.
package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// File is an open file.
type File = vfs.File

// FS is a file system.
type FS interface {
	vfs.FS
	// Symlink makes name a symbolic link to target.
	Symlink(target, name string) error
}

type system struct{ vfs.FS }

func (system) Symlink(target, name string) error { return os.Symlink(target, name) }

// System returns the operating system's files.
func System() FS { return system{vfs.Default} }

// Create makes an empty file, replacing any other, and makes its name durable.
func Create(files FS, path string) (File, error) {
	file, err := files.Create(path, vfs.WriteCategoryUnspecified)
	return named(files, path, file, err)
}

// Reopen opens a file for writing, creating it if need be, and makes its name
// durable.
func Reopen(files FS, path string) (File, error) {
	file, err := files.OpenReadWrite(path, vfs.WriteCategoryUnspecified)
	return named(files, path, file, err)
}

func named(files FS, path string, file File, err error) (File, error) {
	if err != nil {
		return nil, err
	}
	if err := SyncFolder(files, filepath.Dir(path)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// SyncFolder makes the names in a folder durable.
func SyncFolder(files FS, path string) error {
	folder, err := files.OpenDir(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// MakeFolder durably creates a folder, and its parents with the usual mode.
func MakeFolder(files FS, path string, mode fs.FileMode) error {
	parent := filepath.Dir(path)
	if _, err := files.Stat(parent); errors.Is(err, fs.ErrNotExist) {
		if err := MakeFolder(files, parent, fs.ModePerm); err != nil {
			return err
		}
	}
	if err := files.MkdirAll(path, mode); err != nil {
		return err
	}
	return SyncFolder(files, parent)
}

// TemporarySuffix ends the name of a file that [Replace] has not finished.
const TemporarySuffix = ".tmp"

// Replace durably gives a file new contents. After a crash it holds either
// the old ones or the new ones.
func Replace(files FS, path string, data []byte) error {
	temporary := path + TemporarySuffix
	file, err := files.Create(temporary, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	if _, err = file.WriteAt(data, 0); err == nil {
		err = file.Sync()
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if err := files.Rename(temporary, path); err != nil {
		return err
	}
	return SyncFolder(files, filepath.Dir(path))
}

// Size returns the length of an open file.
func Size(file File) (int64, error) {
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// ErrLocked means that another process, or pipeline, holds a lock.
var ErrLocked = errors.New("locked")

// Lock takes the lock at path, which the system releases if the process dies.
// It waits a moment, because a process that was just killed may still hold it.
func Lock(files FS, path string) (io.Closer, error) {
	const attempts, pause = 25, 10 * time.Millisecond
	for range attempts {
		if lock, err := tryLock(files, path); !errors.Is(err, ErrLocked) {
			return lock, err
		}
		time.Sleep(pause)
	}
	return nil, ErrLocked
}

// Locked reports whether the lock at path is held.
func Locked(files FS, path string) bool {
	lock, err := tryLock(files, path)
	if err == nil {
		err = lock.Close()
	}
	return errors.Is(err, ErrLocked)
}

func tryLock(files FS, path string) (io.Closer, error) {
	lock, err := files.Lock(path)
	if _, cannotOpen := errors.AsType[*fs.PathError](err); err == nil || cannotOpen {
		return lock, err
	}
	return nil, ErrLocked
}

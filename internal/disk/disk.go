// Package disk is the seam through which Reprise writes files, so that tests
// can cut the power at any write.
package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// File is an open file.
type File = vfs.File

// FS is a file system.
type FS interface {
	vfs.FS
	// Symlink makes name a symbolic link to target.
	Symlink(target, name string) error
	// Readlink returns the target of a symbolic link.
	Readlink(name string) (string, error)
}

type system struct{ vfs.FS }

func (system) Symlink(target, name string) error { return os.Symlink(target, name) }

func (system) Readlink(name string) (string, error) { return os.Readlink(name) }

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
// It also syncs the name of the last one that it finds, since a process may
// have made that and been killed.
func MakeFolder(files FS, path string, mode fs.FileMode) error {
	path = filepath.Clean(path)
	parent := filepath.Dir(path)
	_, err := files.Stat(path)
	missing := errors.Is(err, fs.ErrNotExist)
	if missing && parent != path {
		if err := MakeFolder(files, parent, fs.ModePerm); err != nil {
			return err
		}
	}
	if err := files.MkdirAll(path, mode); err != nil {
		return err
	}
	err = SyncFolder(files, parent)
	if !missing && (errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) || errors.Is(err, syscall.EINVAL)) {
		// The parent is closed to us or read-only, so the name is not of our making.
		return nil
	}
	return err
}

// TemporarySuffix ends the name of a file that [Replace] has not finished.
const TemporarySuffix = ".tmp"

// An Unsettled failure came so late in [Replace] that the file may have either contents, now or after a crash.
type Unsettled struct{ error }

func (e Unsettled) Unwrap() error { return e.error }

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
	if err = files.Rename(temporary, path); err == nil {
		err = SyncFolder(files, filepath.Dir(path))
	}
	if err != nil {
		return Unsettled{err}
	}
	return nil
}

// Size returns the length of an open file.
func Size(file File) (int64, error) {
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// Walk visits each file under a folder, with the names that lead to it. Files
// may vanish meanwhile.
func Walk(files FS, folder string, visit func(path []string, size int64)) error {
	var walk func(path []string) error
	walk = func(path []string) error {
		whole := filepath.Join(folder, filepath.Join(path...))
		info, err := files.Stat(whole)
		var names []string
		if err == nil && !info.IsDir() {
			visit(path, info.Size())
		} else if err == nil {
			names, err = files.List(whole)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		for _, name := range names {
			err = errors.Join(err, walk(append(path, name)))
		}
		return err
	}
	return walk(nil)
}

package disktest

import (
	"path/filepath"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reprise/reprise/internal/disk"
)

// Rotten is a file system that damages files which have no name, or lose it too soon for a test to reach them.
type Rotten struct {
	disk.FS
	// Once it has Begun, each read of a file that was made in Folder has a flipped bit.
	Folder string
	Begun  atomic.Bool
}

// Create implements [disk.FS].
func (r *Rotten) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := r.FS.Create(path, category)
	return r.wrap(path, file), err
}

// OpenReadWrite implements [disk.FS].
func (r *Rotten) OpenReadWrite(path string, category vfs.DiskWriteCategory, options ...vfs.OpenOption) (vfs.File, error) {
	file, err := r.FS.OpenReadWrite(path, category, options...)
	return r.wrap(path, file), err
}

func (r *Rotten) wrap(path string, file vfs.File) vfs.File {
	if file == nil || filepath.Dir(path) != r.Folder {
		return file
	}
	return rottenFile{file, &r.Begun}
}

type rottenFile struct {
	vfs.File
	begun *atomic.Bool
}

func (f rottenFile) ReadAt(data []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(data, offset)
	if n > 0 && f.begun.Load() {
		data[n/2] ^= 0x10
	}
	return n, err
}

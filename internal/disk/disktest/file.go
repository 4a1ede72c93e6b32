package disktest

import (
	"errors"
	"sync"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

// A file can tear its writes, and lose them to a sync that fails.
type file struct {
	vfs.File
	disk     *Disk
	path     string
	appended int64
}

func (f *file) Write(data []byte) (int, error) {
	n, err := f.write(data, f.appended, func(part []byte, _ int64) (int, error) { return f.File.Write(part) })
	f.appended += int64(n)
	return n, err
}

func (f *file) WriteAt(data []byte, offset int64) (int, error) {
	return f.write(data, offset, f.File.WriteAt)
}

func (f *file) write(data []byte, offset int64, write func([]byte, int64) (int, error)) (n int, err error) {
	if f.disk.Tears && len(data) > 1 {
		const scatter = 7919
		n, err = write(data[:1+f.disk.Writes()*scatter%(len(data)-1)], offset)
	}
	if err == nil {
		var rest int
		rest, err = write(data[n:], offset+int64(n))
		n += rest
	}
	f.disk.stranded.rewrite(f.path, offset, int64(n))
	return n, err
}

func (f *file) Sync() error { return f.synced(f.File.Sync()) }

func (f *file) SyncData() error { return f.synced(f.File.SyncData()) }

// synced does as Linux does after an I/O error: the bytes can still be read, and no later sync writes them.
func (f *file) synced(err error) error {
	if errors.Is(err, syscall.EIO) {
		cached, _ := f.disk.ReadFile(f.path) // a file that is gone has nothing to lose
		durable, _ := f.disk.memory.clone(vfs.CrashCloneCfg{}).ReadFile(f.path)
		f.disk.stranded.add(f.path, cached, durable)
	}
	return err
}

// stranded has, by file and offset, what the disk really holds under the bytes that a failed sync left in the cache.
type stranded struct {
	mutex sync.Mutex
	files map[string]map[int64]byte
}

func (s *stranded) add(path string, cached, durable []byte) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.files[path] == nil {
		s.files[path] = map[int64]byte{}
	}
	durable = append(durable, make([]byte, len(cached))...)
	for at := range cached {
		if cached[at] != durable[at] {
			s.files[path][int64(at)] = durable[at]
		}
	}
}

func (s *stranded) rewrite(path string, offset, length int64) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for at, bytes := offset, s.files[path]; len(bytes) > 0 && at < offset+length; at++ {
		delete(bytes, at)
	}
}

// move gives one file's to another name. With no such file, that name then has none.
func (s *stranded) move(from, to string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.files[to] = s.files[from]
	delete(s.files, from)
}

// reveal puts them on a disk that has been rebooted.
func (s *stranded) reveal(d *Disk) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for path, bytes := range s.files {
		for at, value := range bytes {
			d.Patch(path, at, func(byte) byte { return value })
		}
	}
}

// Patch durably changes one byte of a file, if it has that. It is not counted as a write.
func (d *Disk) Patch(path string, at int64, change func(byte) byte) {
	if data, _ := d.ReadFile(path); at < int64(len(data)) {
		// None of this can fail for a file that is in memory.
		opened, _ := d.memory.OpenReadWrite(path, vfs.WriteCategoryUnspecified)
		_, err := opened.WriteAt([]byte{change(data[at])}, at)
		_ = errors.Join(err, opened.Sync(), opened.Close())
	}
}

func (d *Disk) wrap(path string, opened vfs.File, err error) (vfs.File, error) {
	if err != nil {
		return nil, err
	}
	return &file{File: opened, disk: d, path: path}, nil
}

// Create implements [disk.FS].
func (d *Disk) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	opened, err := d.FS.Create(path, category)
	if err == nil {
		d.stranded.move("", path)
	}
	return d.wrap(path, opened, err)
}

// OpenReadWrite implements [disk.FS]. It is a write, since it may create the file.
func (d *Disk) OpenReadWrite(path string, category vfs.DiskWriteCategory, options ...vfs.OpenOption) (vfs.File, error) {
	if err := d.admit(errorfs.Op{Kind: errorfs.OpCreate, Path: path}); err != nil {
		return nil, err
	}
	opened, err := d.FS.OpenReadWrite(path, category, options...)
	return d.wrap(path, opened, err)
}

// Rename implements [disk.FS].
func (d *Disk) Rename(from, to string) error {
	err := d.FS.Rename(from, to)
	if err == nil {
		d.stranded.move(from, to)
	}
	return err
}

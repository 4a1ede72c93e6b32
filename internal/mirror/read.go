package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reprise/reprise/internal/blob"
	"github.com/reprise/reprise/internal/disk"
)

// Objects are read in blocks of this size, of which so many are kept.
const blockBytes, keptBlocks = 4 << 20, 16

// blocks is those that were last used, the newest first.
type blocks struct {
	mutex  sync.Mutex
	recent []*block
}

type block struct {
	object         string
	offset, length int64
	data           func() ([]byte, error)
}

// block returns an extent's bytes from an offset to the end of a block.
func (f *Folder) block(e Extent, offset int64) ([]byte, error) {
	if e.Object == "" {
		return e.Data[offset:], nil
	}
	b := &block{object: e.Object, offset: offset / blockBytes * blockBytes}
	b.length = min(e.Length-b.offset, blockBytes)
	b.data = sync.OnceValues(func() ([]byte, error) { return f.download(e, b.offset) })
	cache := &f.blocks
	cache.mutex.Lock()
	shared, others := b, cache.recent[:min(len(cache.recent), keptBlocks-1)]
	if i := slices.IndexFunc(cache.recent, func(o *block) bool { return o.object == b.object && o.offset == b.offset && o.length == b.length }); i >= 0 {
		shared = cache.recent[i]
		others = slices.Delete(cache.recent, i, i+1)
	}
	cache.recent = slices.Insert(others, 0, shared)
	cache.mutex.Unlock()
	data, err := shared.data()
	if err != nil {
		cache.mutex.Lock()
		defer cache.mutex.Unlock()
		cache.recent = slices.DeleteFunc(cache.recent, func(o *block) bool { return o == shared })
		return nil, err
	}
	return data[offset-b.offset:], nil
}

// errGone is not fs.ErrNotExist, which would say that the file was never there.
var errGone = errors.New("the copy of the state is damaged")

// download returns an extent's part of the block that starts at an offset.
func (f *Folder) download(e Extent, offset int64) ([]byte, error) {
	frame := make([]byte, disk.HeaderSize+min(e.Whole-offset, blockBytes))
	err := f.patiently(func(ctx context.Context) error {
		return f.Store.ReadAt(ctx, e.Object, "", frame, offset+offset/blockBytes*disk.HeaderSize)
	})
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, blob.ErrConflict) {
		return nil, fmt.Errorf("%w: %s", errGone, err.Error())
	} else if err != nil {
		return nil, err
	}
	header, err := disk.ParseHeader(frame)
	if err == nil && header.Checksum != disk.Checksum(frame) {
		err = disk.ErrDamaged
	}
	if err != nil {
		// It is not passed on as damage, which the end of a log could take for a torn write.
		return nil, errors.New(disk.Unreadable(f.URL+"/"+e.Object, err).Error())
	}
	return frame[disk.HeaderSize:][:min(e.Length-offset, blockBytes)], nil
}

// OpenTwin opens the local folder's copy of a file that is read from the remote one, if an owner would take it for the same.
func (f *Folder) OpenTwin(path string) (vfs.File, error) {
	n, local := f.find(path)
	if n == nil || local {
		return nil, fs.ErrNotExist
	}
	file, err := f.FS.Open(path)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !f.describe(n).matches(info) {
		return nil, errors.Join(cmp.Or(err, fs.ErrNotExist), file.Close())
	}
	return file, nil
}

// A reader is a file that is read from the copy.
type reader struct {
	unwritable
	folder *Folder
	path   string
	node   *node // under the folder's mutex
	offset int64 // of the next Read
}

// current follows the path, since a view builds new nodes as it goes, but keeps to a file that has been removed.
func (r *reader) current() *node {
	n, _ := r.folder.find(r.path)
	r.folder.mutex.Lock()
	defer r.folder.mutex.Unlock()
	if _, linked := r.node.pathFrom(r.folder.root); !linked && n != nil {
		r.node = n
	}
	return r.node
}

func (r *reader) ReadAt(data []byte, offset int64) (int, error) {
	for f, tried := r.folder, int64(-1); ; {
		n, err := r.readAt(data, offset)
		if !errors.Is(err, errGone) {
			return n, err
		}
		// The owner has moved those bytes to another object, or has removed the file.
		if err := f.Refresh(); err != nil {
			return 0, err
		} else if found, _ := f.find(r.path); found == nil {
			return 0, &fs.PathError{Op: "read", Path: r.path, Err: fs.ErrNotExist}
		} else if f.last.Load() == tried {
			return r.readAt(data, offset)
		}
		tried = f.last.Load()
	}
}

func (r *reader) readAt(data []byte, offset int64) (read int, err error) {
	n := r.current()
	r.folder.mutex.Lock()
	extents := n.extents
	r.folder.mutex.Unlock()
	for _, e := range extents {
		for offset < e.Length && read < len(data) {
			block, err := r.folder.block(e, offset)
			if err != nil {
				return read, err
			}
			copied := copy(data[read:], block)
			read, offset = read+copied, offset+int64(copied)
		}
		if offset -= e.Length; read == len(data) {
			break
		}
	}
	if read < len(data) {
		return read, io.EOF
	}
	return read, nil
}

func (r *reader) Read(data []byte) (int, error) {
	n, err := r.ReadAt(data, r.offset)
	if r.offset += int64(n); n > 0 && errors.Is(err, io.EOF) {
		err = nil
	}
	return n, err
}

func (r *reader) Stat() (vfs.FileInfo, error) { return r.folder.describe(r.current()), nil }

// unwritable is the rest of a file that can only be read.
type unwritable struct{}

func (unwritable) Write([]byte) (int, error)          { return 0, fs.ErrPermission }
func (unwritable) WriteAt([]byte, int64) (int, error) { return 0, fs.ErrPermission }
func (unwritable) Preallocate(_, _ int64) error       { return fs.ErrPermission }
func (unwritable) Prefetch(_, _ int64) error          { return nil }
func (unwritable) Sync() error                        { return nil }
func (unwritable) SyncData() error                    { return nil }
func (unwritable) SyncTo(int64) (bool, error)         { return false, nil }
func (unwritable) Fd() uintptr                        { return vfs.InvalidFd }
func (unwritable) Close() error                       { return nil }

type description struct {
	name        string
	size, stamp int64
	mode        fs.FileMode
}

func (f *Folder) describe(n *node) description {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	d := description{name: n.name, size: n.size, stamp: n.stamp}
	if n.children != nil {
		d.mode = fs.ModeDir
	}
	return d
}

func (d description) matches(local fs.FileInfo) bool {
	return local.Size() == d.size && local.ModTime().UnixNano() == d.stamp
}

func (d description) Name() string         { return d.name }
func (d description) Size() int64          { return d.size }
func (d description) Mode() fs.FileMode    { return d.mode }
func (d description) ModTime() time.Time   { return time.Unix(0, d.stamp) }
func (d description) IsDir() bool          { return d.mode.IsDir() }
func (description) Sys() any               { return nil }
func (description) DeviceID() vfs.DeviceID { return vfs.DeviceID{} }

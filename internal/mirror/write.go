package mirror

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/work"
)

const (
	// objectBytes is the most that one object holds.
	objectBytes = 8 << 20
	// So many bytes at the end of a file stay in the log while it is being written, and so many once it is closed.
	openInline, closedInline = 128 << 10, 4 << 10
)

// A writer is a local file whose syncs reach the copy.
type writer struct {
	vfs.File
	folder *Folder
	node   *node
	offset int64 // of the next Write
}

func (w *writer) Write(data []byte) (int, error) {
	n, err := w.WriteAt(data, w.offset)
	w.offset += int64(n)
	return n, err
}

func (w *writer) WriteAt(data []byte, offset int64) (int, error) {
	n, err := w.File.WriteAt(data, offset)
	w.folder.mutex.Lock()
	defer w.folder.mutex.Unlock()
	w.node.dirty = min(w.node.dirty, offset)
	return n, err
}

// Fd keeps writes in the system's cache, from which they are sent.
func (w *writer) Fd() uintptr { return vfs.InvalidFd }

func (w *writer) SyncData() error { return w.Sync() }

func (w *writer) SyncTo(length int64) (bool, error) {
	_, err := w.File.SyncTo(length)
	return false, err
}

func (w *writer) Sync() error {
	err := w.File.Sync()
	if err == nil {
		err = w.folder.send(w.node, w.File)
	}
	if err != nil {
		return err
	}
	return w.folder.flush()
}

// Close moves the file's end out of the log, where every whole tree would repeat it.
func (w *writer) Close() error {
	f, n := w.folder, w.node
	n.busy.Lock()
	defer n.busy.Unlock()
	f.mutex.Lock()
	tail, size, stamp := n.inline(), n.size, n.stamp
	f.mutex.Unlock()
	if len(tail) > closedInline {
		// The bytes are durable as they are, so a failure costs nothing.
		if extent, err := f.upload(f.lifetime, f.Epoch(), tail); err == nil {
			f.noteWrite(n, change{from: size - extent.Length, extents: []Extent{extent}, stamp: stamp})
		}
	}
	return w.File.Close()
}

// inline returns the bytes at the end of a file that are in the log itself.
func (n *node) inline() []byte {
	if len(n.extents) == 0 {
		return nil
	}
	return n.extents[len(n.extents)-1].Data
}

// send notes what has been written to a local file.
func (f *Folder) send(n *node, file vfs.File) error {
	n.busy.Lock()
	defer n.busy.Unlock()
	f.mutex.Lock()
	dirty, extents, size, inline := n.dirty, n.extents, n.size, int64(len(n.inline()))
	n.dirty = clean
	f.mutex.Unlock()
	if dirty == clean {
		return nil
	}
	info, err := file.Stat()
	if err == nil {
		c := change{from: min(dirty, size), stamp: info.ModTime().UnixNano()}
		if info.Size()-min(c.from, size-inline) <= openInline {
			c.extents = []Extent{{Length: info.Size() - c.from, Data: make([]byte, info.Size()-c.from)}}
			err = readFull(file, c.extents[0].Data, c.from)
		} else {
			c.from = mergedFrom(extents, size, min(c.from, size-inline), info.Size())
			c.extents, err = f.uploadRange(file, c.from, info.Size())
		}
		if err == nil {
			f.noteWrite(n, c)
			return nil
		}
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	n.dirty = min(n.dirty, dirty)
	return err
}

// mergedFrom returns where new objects start, that must hold [from, to). They take in earlier ones that are no
// larger than all that follows them, so a file that grows slowly has few objects, and each byte is sent a few times.
func mergedFrom(extents []Extent, size, from, to int64) int64 {
	const mergedBytes = objectBytes / 4
	for i, start := len(extents)-1, size; i >= 0; i-- {
		if start -= extents[i].Length; start >= from {
			continue
		} else if from-start > to-from || to-start > mergedBytes {
			break
		}
		from = start
	}
	return from
}

func (f *Folder) noteWrite(n *node, c change) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	var linked bool
	if c.path, linked = n.pathFrom(f.root); linked {
		c.kind = write
		f.note(c)
	} else {
		f.discard(objectsOf(c.extents))
	}
}

func (f *Folder) uploadRange(file io.ReaderAt, from, to int64) ([]Extent, error) {
	extents, buffers := make([]Extent, (to-from+objectBytes-1)/objectBytes), make([][]byte, requests)
	return extents, work.Each(requests, len(extents), func(worker, i int) error {
		if buffers[worker] == nil {
			buffers[worker] = make([]byte, min(to-from, objectBytes))
		}
		offset := from + int64(i)*objectBytes
		data := buffers[worker][:min(to-offset, objectBytes)]
		if err := readFull(file, data, offset); err != nil {
			return err
		}
		return f.patiently(func(ctx context.Context) (err error) {
			extents[i], err = f.upload(ctx, f.Epoch(), data)
			return err
		})
	})
}

// upload names an object after the owner that is to use it, so that a later one knows it for an orphan.
func (f *Folder) upload(ctx context.Context, epoch int64, data []byte) (Extent, error) {
	extent := Extent{Object: epochKey(epoch) + rand.Text()[:16], Length: int64(len(data)), Whole: int64(len(data))}
	frames := make([]byte, 0, len(data)+(len(data)/blockBytes+1)*disk.HeaderSize)
	for block := range slices.Chunk(data, blockBytes) {
		frames = disk.AppendFrame(frames, 0, 1, block)
	}
	_, err := f.Store.Put(ctx, extent.Object, "", frames)
	return extent, err
}

func epochKey(epoch int64) string { return fmt.Sprintf("%s%016d-", dataPrefix, epoch) }

func readFull(file io.ReaderAt, data []byte, offset int64) error {
	_, err := io.ReadFull(io.NewSectionReader(file, offset, int64(len(data))), data)
	return err
}

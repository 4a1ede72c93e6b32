package fuse

import (
	"cmp"
	"errors"
	"io"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/internal/disk"
)

// Pebble takes damage anywhere in its newest log, or in its manifest, for the end of the file,
// and silently goes on without the rest. Its options and its tables' footers have no checksum.
// So each of its files is kept as frames with seals, of which it sees only the payloads.
//
// A table is one frame, whose First is the checksum of its last footerBytes. Pebble
// checks the other bytes as it reads them. Any other file has a frame for each write.
const (
	footerBytes   = 64
	tableOverhead = 2 * disk.HeaderSize // its header and its seal
)

func isTable(name string) bool { return strings.HasSuffix(name, ".sst") }

// A framedWriter is a file that is being written. A table must be synced only once it is whole.
type framedWriter struct {
	vfs.File
	size, sealed int64
	sealUnsynced bool
	frame        []byte
	table        *xxh3.Hasher // nil for any other file
	footer       []byte
}

func newFramedWriter(name string, file vfs.File) *framedWriter {
	if isTable(name) {
		return &framedWriter{File: file, table: xxh3.New(), size: disk.HeaderSize}
	}
	return &framedWriter{File: file}
}

func (w *framedWriter) Write(data []byte) (int, error) {
	if w.table == nil {
		w.frame = disk.AppendFrame(w.frame[:0], 0, 1, data)
		return len(data), w.append(w.frame)
	}
	_, _ = w.table.Write(data) // it never fails
	w.footer = lastBytes(append(w.footer, lastBytes(data)...))
	return len(data), w.append(data)
}

func lastBytes(data []byte) []byte { return data[max(len(data)-footerBytes, 0):] }

func (w *framedWriter) append(data []byte) error {
	_, err := w.WriteAt(data, w.size)
	w.size += int64(len(data))
	return err
}

func (w *framedWriter) Sync() error { return w.seal(w.File.Sync) }

func (w *framedWriter) SyncData() error { return w.seal(w.File.SyncData) }

func (w *framedWriter) seal(sync func() error) error {
	if w.size == w.sealed {
		w.sealUnsynced = false
		return sync()
	}
	if w.table != nil {
		header := disk.Header{First: int64(xxh3.Hash(w.footer)), Count: 1, Length: w.size - disk.HeaderSize, Checksum: w.table.Sum64()}
		if _, err := w.WriteAt(header.Append(nil), 0); err != nil {
			return err
		}
	}
	if err := sync(); err != nil {
		return err
	}
	err := w.append(disk.Seal(w.size))
	w.sealed, w.sealUnsynced = w.size, true
	return err
}

// SyncTo never says that it synced everything, since Pebble would then leave out the sync that seals.
func (w *framedWriter) SyncTo(length int64) (bool, error) {
	_, err := w.File.SyncTo(length)
	return false, err
}

// syncSeal makes the last seal durable, before the file is closed.
func (w *framedWriter) syncSeal() error {
	if !w.sealUnsynced {
		return nil
	}
	return w.File.SyncData()
}

// Open implements [vfs.FS]. Damage blows the fuse too, so that nothing is written on the strength of it.
func (f *Fuse) Open(name string, options ...vfs.OpenOption) (_ vfs.File, err error) {
	file, err := f.FS.Open(name, options...)
	if err != nil {
		return nil, err
	}
	size, err := disk.Size(file)
	if err == nil && isTable(name) {
		t := &table{file, io.NewSectionReader(file, disk.HeaderSize, size-tableOverhead)}
		if err = t.checkFooter(); err == nil {
			return t, nil
		}
	}
	var contents []byte
	if err == nil {
		_, err = disk.Scan(file, 0, size, func(_ int64, _ disk.Header, payload []byte) error {
			contents = append(contents, payload...)
			return nil
		})
	}
	if err := disk.Unreadable(name, errors.Join(err, file.Close())); err != nil {
		f.blow(err)
		return nil, err
	}
	return vfs.NewMemFile(contents), nil
}

// Stat implements [vfs.FS].
func (f *Fuse) Stat(name string) (vfs.FileInfo, error) {
	info, err := f.FS.Stat(name)
	if err != nil || !isTable(name) {
		return info, err
	}
	return tableInfo{info}, nil
}

type tableInfo struct{ vfs.FileInfo }

func (i tableInfo) Size() int64 { return i.FileInfo.Size() - tableOverhead }

// A table is one that is being read.
type table struct {
	vfs.File
	payload *io.SectionReader
}

func (t *table) checkFooter() error {
	header, err := disk.ReadHeader(t.File, 0)
	if err != nil || header.Length != t.payload.Size() {
		return cmp.Or(err, disk.ErrDamaged)
	}
	footer := make([]byte, min(header.Length, footerBytes))
	if n, err := t.ReadAt(footer, header.Length-int64(len(footer))); n < len(footer) {
		return err
	} else if int64(xxh3.Hash(footer)) != header.First {
		return disk.ErrDamaged
	}
	return nil
}

func (t *table) Read(data []byte) (int, error) { return t.payload.Read(data) }

func (t *table) ReadAt(data []byte, offset int64) (int, error) { return t.payload.ReadAt(data, offset) }

func (t *table) Stat() (vfs.FileInfo, error) {
	info, err := t.File.Stat()
	return tableInfo{info}, err
}

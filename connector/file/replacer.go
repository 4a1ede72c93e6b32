package file

import (
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/work"
	"github.com/reprise/reprise/vector"
)

const (
	// restFactor is how many times as long as a replacement took the sink waits before the next.
	restFactor = 20
	// mostWaiting is the most full groups that are held, to be packed in parallel.
	mostWaiting = 8
)

// A replacer is a packed last part, which shows more rows by being replaced. A
// group that is full is sealed: packed once, and from then on copied. The rows
// after those are the tail, which is held in memory and packed each time.
type replacer struct {
	*Sink
	// groups is so many that are full and not yet packed, then the tail, then spares.
	groups  []group
	waiting int
	// staged is the next file as far as the written cursor, or nil if that has not been begun.
	staged disk.File
	// shown is how many rows readers see in the part, or absent. After a crash it can be ahead of the cursor.
	shown int64
}

const absent = -1

func (r *replacer) tail() *group { return &r.groups[r.waiting] }

// held returns how many rows the part has been given.
func (r *replacer) held() int64 {
	rows := r.written.sealedRows()
	for i := range r.waiting + 1 {
		rows += r.groups[i].rows()
	}
	return rows
}

func (r *replacer) resume() error {
	r.groups, r.shown = make([]group, min(max(r.Workers, 1), mostWaiting)+1), absent
	c, name := r.written, r.partName(r.written.part)
	if len(c.sealed) > 0 {
		if err := r.copyPart(io.Discard, r.written); err != nil {
			return err
		}
	}
	part, err := r.unpack(name, c.sealedRows())
	if c.sealedRows()+c.tail == 0 && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, errUnreadable)) {
		return nil // nothing in it is vouched for, and its columns may have changed
	}
	if err == nil {
		defer part.Close()
		r.shown = part.rows
		err = part.each(c.tail, func(b *vector.Batch) error {
			r.tail().take(b, 0, b.Len, int(c.tail))
			return nil
		})
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return r.tampered(name, "is missing")
	case errors.Is(err, errUnreadable) || err == nil && (r.tail().rows() != c.tail || r.tail().checksum() != c.tailChecksum):
		return r.tampered(name, "has changed since it was written")
	}
	return err
}

func (r *replacer) write(batches []*vector.Batch) error {
	for _, b := range batches {
		for from := 0; from < b.Len; {
			if part := r.rows / r.PartRows; part != r.written.part {
				if err := r.roll(part); err != nil {
					return err
				}
			}
			n := r.tail().take(b, from, int(min(int64(b.Len), int64(from)+r.PartRows-r.rows%r.PartRows)), r.Packer.GroupRows())
			from, r.rows, r.written.rows, r.written.laid = from+n, r.rows+int64(n), r.written.rows+int64(n), r.written.laid+int64(n)
			if r.tail().full(r.Packer.GroupRows()) {
				r.waiting++
			}
			if r.waiting == len(r.groups)-1 {
				if err := r.seal(r.waiting); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// roll finishes the open part. The cursor moves on before the next is seen, so
// that no crash can make the sink need a part that a reader may have removed.
func (r *replacer) roll(part int64) error {
	err := r.checkEnd()
	if err == nil && r.withholds() {
		err = r.replace()
	}
	if err != nil {
		return err
	}
	r.tail().empty()
	c := &r.written
	c.part, c.length, c.checksum, c.sealed, c.tail, c.tailChecksum, r.shown = part, 0, 0, nil, 0, 0, absent
	return r.store(*c)
}

// seal packs the first so many groups, and stages those that are full.
func (r *replacer) seal(count int) error {
	err := work.Each(r.Workers, count, func(_, i int) error {
		g := &r.groups[i]
		g.data, g.note = r.Packer.AppendGroup(g.data[:0], g.Columns)
		return nil
	})
	if err == nil && r.staged == nil {
		err = r.stage()
	}
	for i := 0; i < r.waiting && err == nil; i++ {
		g := &r.groups[i]
		r.written.sealed = append(r.written.sealed, format.Group{Rows: g.rows(), Offset: r.written.length, Note: g.note})
		err = r.extend(r.staged, g.data)
		g.empty()
	}
	r.groups[0], r.groups[r.waiting], r.waiting = r.groups[r.waiting], r.groups[0], 0
	return err
}

// stage begins the next file with the sealed groups of the one that readers see.
func (r *replacer) stage() (err error) {
	// Create makes a new file, even if a crash has left this name on the part too.
	if r.staged, err = r.Files.Create(r.resolve(r.stagedName()), vfs.WriteCategoryUnspecified); err != nil {
		return err
	}
	if len(r.written.sealed) > 0 {
		return r.copyPart(io.NewOffsetWriter(r.staged, 0), r.written)
	}
	r.written.length, r.written.checksum = 0, 0
	return r.extend(r.staged, r.Packer.AppendHeader(nil))
}

// replace shows every row of the part.
func (r *replacer) replace() error {
	if err := r.seal(r.waiting + int(min(r.tail().rows(), 1))); err != nil {
		return err
	}
	tail, groups, end := r.tail(), r.written.sealed, []byte(nil)
	if tail.rows() > 0 {
		groups, end = append(groups, format.Group{Rows: tail.rows(), Offset: r.written.length, Note: tail.note}), tail.data
	}
	end, err := r.Packer.AppendFooter(end, groups)
	if err = errors.Join(err, r.spool.Flush()); err == nil {
		_, err = r.staged.WriteAt(end, r.written.length)
	}
	if err == nil {
		err = r.staged.Sync()
	}
	if err := errors.Join(err, closeOnce(&r.staged)); err != nil {
		return err
	}
	if err := r.Files.Rename(r.resolve(r.stagedName()), r.resolve(r.partName(r.written.part))); err != nil {
		return err
	}
	r.shown = r.held()
	if err := disk.SyncFolder(r.Files, r.resolve(r.version)); err != nil {
		return err
	}
	c := r.written
	return r.storeSum(r.partName(c.part), fileSum{rows: c.rows, length: c.length + int64(len(end)), checksum: crc32.Update(c.checksum, castagnoli, end), packed: r.shown})
}

func (r *replacer) checkEnd() error {
	if r.shown > r.held() {
		return r.overlong()
	}
	return nil
}

// withholds is also true of rows that a crash left ahead of the cursor, since those may have been packed by another release.
func (r *replacer) withholds() bool { return r.shown == absent || r.written.laid != r.saved.laid }

func (r *replacer) save() error {
	switch began := time.Now(); {
	case r.shown > r.held():
		return nil // rows that readers have seen must not go away
	case r.withholds():
		if err := r.replace(); err != nil {
			return err
		}
		r.written.tail, r.written.tailChecksum = r.tail().rows(), r.tail().checksum()
		err := r.store(r.written)
		r.due = time.Now().Add(max(cursorInterval, restFactor*time.Since(began)))
		return err
	case r.written.rows != r.saved.rows:
		return r.store(r.written)
	default:
		return nil
	}
}

func (r *replacer) close() error { return r.closeFile(&r.staged) }

func (r *replacer) copyStart(earlier *parts, held cursor) error {
	name := earlier.partName(r.written.part)
	source, err := earlier.unpack(name, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		defer source.Close()
		records := source.rows
		if r.written.part == held.part {
			records = min(records, held.sealedRows()+held.tail)
		}
		if records, err = r.toKeep(earlier, held, records); err != nil {
			return err
		}
		c := &r.written
		r.rows, c.rows, c.laid, c.inherited.lines = r.rows-records, c.rows-records, c.laid-records, records
		err = source.each(records, func(b *vector.Batch) error { return r.write([]*vector.Batch{b}) })
	}
	if errors.Is(err, errUnreadable) {
		return earlier.tampered(name, "has changed since it was written")
	}
	return err
}

package file

import (
	"errors"
	"io/fs"

	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/vector"
)

// errUnreadable means that a packed part is not a whole file of the sink's columns.
var errUnreadable = errors.New("it is not as it was written")

// An unpacker reads a packed part's rows back.
type unpacker struct {
	disk.File
	cursor   format.Cursor
	decoded  *format.Rows
	rows, at int64
}

func (p *parts) unpack(name string, from int64) (*unpacker, error) {
	file, err := p.Files.Open(p.resolve(name))
	if err != nil {
		return nil, err
	}
	return p.unpacker(file, from)
}

// unpacker takes the file over.
func (s *SinkConfig) unpacker(file disk.File, from int64) (*unpacker, error) {
	u := &unpacker{File: file, decoded: format.NewRows(s.Packed), at: from}
	if err := u.open(s.Packer.Container()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return u, nil
}

func (u *unpacker) open(container format.Container) error {
	size, err := disk.Size(u.File)
	if err != nil {
		return err
	}
	index, err := container.Index(u.File, size)
	if err != nil || len(index) == 0 || index[len(index)-1].Bytes != size {
		return unreadable(err)
	}
	if u.rows = index[len(index)-1].Records; u.at < u.rows {
		if u.cursor, err = container.Read(u.File, index, u.at); err != nil {
			return unreadable(err)
		}
	}
	return nil
}

// unreadable blames the file's contents, unless the file system failed.
func unreadable(cause error) error {
	if _, failed := errors.AsType[*fs.PathError](cause); failed {
		return cause
	}
	return errUnreadable
}

// each lends the next so many rows to use.
func (u *unpacker) each(count int64, use func(*vector.Batch) error) error {
	const blockBytes = 512 << 10
	end := u.at + count
	if end > u.rows {
		return errUnreadable
	}
	for u.at < end {
		block := u.cursor.Next(blockBytes, end)
		err := block.Decode(u.decoded)
		if err != nil || len(u.decoded.Bad) > 0 {
			err = unreadable(err)
		} else if err = use(&vector.Batch{Len: block.Len(), Columns: u.decoded.Columns}); err == nil {
			u.at += int64(block.Len())
		}
		if block.Release(); err != nil {
			return err
		}
	}
	return nil
}

// compare returns how many of the next so many rows are those of a batch, before the first that is not.
func (u *unpacker) compare(want *vector.Batch, from int, count int64) (same int64, _ error) {
	differs := false
	err := u.each(count, func(found *vector.Batch) error {
		for row := 0; row < found.Len && !differs; row++ {
			if differs = vector.CompareRows(found.Columns, row, want.Columns, from+int(same)) != 0; !differs {
				same++
			}
		}
		return nil
	})
	return same, err
}

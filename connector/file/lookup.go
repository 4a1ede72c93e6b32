package file

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/blob"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/work"
	"github.com/reprise/reprise/vector"
)

func largeLookup() error {
	return fmt.Errorf("a lookup is held in memory, and the limit is %s", format.LookupBytes.Size())
}

func checkLookupRows(rows int64, unit string) error {
	if rows > format.LookupRows.Most() {
		return fmt.Errorf("it has %d %s; a lookup is held in memory, and the limit is %s", rows, unit, format.LookupRows.Count(unit))
	}
	return nil
}

// ReadLookup returns the contents of a lookup's file.
func ReadLookup(ctx context.Context, path Path) ([]byte, error) {
	if path.InS3() {
		return readObject(ctx, path)
	}
	file, err := os.Open(path.Resolved())
	if err != nil {
		return nil, cannot("read", path.Written, err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, cannot("read", path.Written, err)
	}
	data, err := readLimited(file, info.Size())
	if err != nil {
		return nil, cannot("read", path.Written, err)
	}
	return data, nil
}

func readObject(ctx context.Context, path Path) ([]byte, error) {
	// The listing gives the size before any of it is fetched.
	for o, err := range path.Objects.List(ctx, path.key(), "") {
		if err != nil {
			return nil, err
		}
		if o.Key != path.key() {
			break
		}
		if o.Size > format.LookupBytes.Most() {
			return nil, cannot("read", path.Written, largeLookup())
		}
		data := make([]byte, o.Size)
		if err = path.Objects.ReadAt(ctx, o.Key, o.Tag, data, 0); errors.Is(err, blob.ErrConflict) {
			err = &connector.Unavailable{Cause: err} // it has just been replaced
		}
		return data, err
	}
	return nil, cannot("read", path.Written, fs.ErrNotExist)
}

// readLimited reads a file that is expected to have a size. A pipe has more.
func readLimited(file io.Reader, size int64) ([]byte, error) {
	limit := format.LookupBytes.Most()
	if size > limit {
		return nil, largeLookup()
	}
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(data)) > limit {
		return nil, largeLookup()
	}
	return data, err
}

// unwrapWhole returns the text of a lookup's contents.
func (r Reading) unwrapWhole(contents []byte) ([]byte, error) {
	text, err := format.Expand(nil, int(format.LookupBytes.Most()), func() (io.Reader, error) { return r.Unwrap(bytes.NewReader(contents)) })
	switch {
	case errors.Is(err, format.ErrPastLimit):
		return nil, largeLookup()
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, ErrUnfinished
	case err != nil || r.isBinary():
		return text, err
	}
	return text, checkLookupRows(int64(bytes.Count(text, newline)), "lines")
}

// A Whole is a file that was decoded at once.
type Whole struct {
	*format.Rows
	Len int
	// Record lends a row's bytes, unless the file is a container.
	Record func(row int) []byte
	// Line returns a row's line from 1, or 0 where there are no lines.
	Line func(row int) int64
	// Empty says that the file has no bytes, once it is unwrapped.
	Empty bool
}

// DecodeWhole returns all the rows of a lookup's contents.
func (r Reading) DecodeWhole(contents []byte, columns []vector.Field) (whole *Whole, err error) {
	err = work.Guard(func() error {
		whole, err = r.decodeWhole(contents, columns)
		return err
	})()
	return whole, err
}

func (r Reading) decodeWhole(contents []byte, columns []vector.Field) (*Whole, error) {
	whole := &Whole{Rows: format.NewRows(columns), Line: func(int) int64 { return 0 }}
	if r.Container != nil {
		return whole, r.decodeBlocks(contents, columns, whole)
	}
	contents, err := r.unwrapWhole(contents)
	if err != nil {
		return nil, err
	}
	var textEnds ends
	_, _ = textEnds.Write(contents)
	if err := r.unclosed(textEnds); err != nil {
		return nil, err
	}
	contents = slices.Grow(contents, spare)
	layout, err := r.Input.Layout(contents, true)
	if err != nil {
		return nil, err
	}
	data := contents[layout.Start():]
	if !r.isBinary() {
		data = append(data, '\n')
		whole.Line = func(row int) int64 {
			return 1 + int64(bytes.Count(contents[:layout.Start()+int(whole.Records[row].Start)], newline))
		}
	}
	r.Input.NewDecoder().Decode(layout, data, whole.Rows)
	for _, assumed := range whole.Assumed {
		t := test{Assumption: assumed.Assumption, next: startOf(assumed, layout, int64(layout.Start())), length: int64(len(contents))}
		if err := t.run(bytes.NewReader(contents), true, len(contents)); err != nil {
			return nil, err
		}
	}
	whole.Len, whole.Empty = len(whole.Records), len(contents) == 0
	whole.Record = func(row int) []byte { return data[whole.Records[row].Start:whole.Records[row].End] }
	return whole, nil
}

func (r Reading) decodeBlocks(contents []byte, columns []vector.Field, whole *Whole) error {
	file := bytes.NewReader(contents)
	index, err := r.Container.Index(file, file.Size())
	if errors.Is(err, format.ErrShortHead) || err == nil && (len(index) == 0 || index[len(index)-1].Bytes < file.Size()) {
		return ErrUnfinished
	} else if err != nil {
		return err
	}
	cursor, err := r.Container.Read(file, index, 0)
	if err != nil {
		return err
	}
	part, records := format.NewRows(columns), index[len(index)-1].Records
	if err := checkLookupRows(records, "rows"); err != nil {
		return err
	}
	for int64(whole.Len) < records {
		block := cursor.Next(maxChunkBytes, records)
		if err := block.Decode(part); err != nil {
			return err
		}
		for _, bad := range part.Bad {
			bad.Row += whole.Len
			whole.Bad = append(whole.Bad, bad)
		}
		for i, column := range whole.Columns {
			column.AppendRange(part.Columns[i], 0, block.Len())
			column.Own()
		}
		whole.Len += block.Len()
		block.Release()
		// A container's own size says little of its values'.
		if (&vector.Batch{Columns: whole.Columns}).Bytes() > format.LookupBytes.Most() {
			return largeLookup()
		}
	}
	return nil
}

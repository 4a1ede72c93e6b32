package parquet

import (
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/vector"
)

// A footer is followed by its length and the magic.
const trailerBytes = 4 + len(magic)

// contents is what a file's footer says.
type contents struct {
	root   *node
	groups []rowGroup // those that have rows
	rows   int64
	end    int64 // of the pages
}

// readFooter returns format.ErrShortHead for a file that may still be being written.
func readFooter(file io.ReaderAt, size int64) (*contents, error) {
	head, trailer := make([]byte, min(size, int64(len(magic)))), make([]byte, trailerBytes)
	if err := readAt(file, head, 0); err != nil {
		return nil, err
	}
	switch {
	case string(head) == "PARE":
		return nil, encrypted()
	case string(head) != magic[:len(head)]:
		return nil, diag.New(diag.Failed, "the file is not Parquet: it does not start with %s", magic).
			WithHint("set format to what the file holds or, if the whole file is compressed, decompress it")
	case size < int64(len(magic)+trailerBytes):
		return nil, format.ErrShortHead
	}
	if err := readAt(file, trailer, size-int64(trailerBytes)); err != nil {
		return nil, err
	}
	length := int64(binary.LittleEndian.Uint32(trailer))
	end := size - int64(trailerBytes) - length
	switch {
	case string(trailer[4:]) != magic:
		return nil, format.ErrShortHead
	case end < int64(len(magic)):
		return nil, damaged("its footer claims to be longer than the file")
	case length > MaxFooterBytes:
		return nil, unsupported("the Parquet footer has %d bytes, and the limit is %d MiB", length, MaxFooterBytes>>20)
	}
	data, f := make([]byte, length), footer{}
	if err := readAt(file, data, end); err != nil {
		return nil, err
	}
	if _, err := unmarshal(data, &f); errors.Is(err, errManyParts) {
		return nil, unsupported("the Parquet footer has more than the limit of %s", recordParts.Count("parts"))
	} else if err != nil {
		return nil, damaged("its footer cannot be read: %v", err)
	}
	return f.contents(end)
}

func encrypted() error {
	return diag.New(diag.Failed, "the Parquet file is encrypted").WithHint("write a copy that is not")
}

func (f *footer) contents(end int64) (*contents, error) {
	if f.Encryption != nil {
		return nil, encrypted()
	}
	root, leaves, err := parseSchema(f.Schema)
	if err != nil {
		return nil, err
	}
	c := &contents{root: root, end: end}
	for _, group := range f.Groups {
		switch {
		case group.Rows == 0:
			continue
		case group.Rows < 0 || group.Rows > math.MaxInt64/2-c.rows:
			return nil, damaged("a row group claims %d rows", group.Rows)
		case len(group.Chunks) != leaves:
			return nil, damaged("a row group has %d columns, and the schema has %d", len(group.Chunks), leaves)
		}
		c.groups, c.rows = append(c.groups, group), c.rows+group.Rows
	}
	return c, nil
}

// Columns returns the columns that a file's schema implies. One that can hold
// only NULL is VARCHAR.
func Columns(file io.ReaderAt, size int64) ([]vector.Field, error) {
	c, err := readFooter(file, size)
	if err != nil {
		return nil, err
	}
	return declarable(c.root.typ).Fields, nil
}

func declarable(t vector.Type) vector.Type {
	if t.Kind == vector.Null {
		return vector.Of(vector.Varchar)
	}
	for i, field := range t.Fields {
		t.Fields[i].Type = declarable(field.Type)
	}
	return t
}

// Package parquet reads and writes Parquet files a column at a time.
//
// It takes the format's definitions, Thrift and bit packing from parquet-go, and
// walks pages itself: that library's readers allocate whatever a file claims to need.
package parquet

import (
	"errors"
	"io"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/room"
)

// Limits on what is read.
const (
	// MaxFooterBytes is the longest footer.
	MaxFooterBytes = 64 << 20
	// MaxPageBytes is the largest page, once it is decompressed and decoded.
	MaxPageBytes = 256 << 20
	// MaxDepth is how deep a schema's groups go. A LIST or a MAP takes two.
	MaxDepth = 200
)

// listElements limits what one column's lists hold in the rows that are decoded together, which are fewer if lists are long.
var listElements = room.Limit{Usual: 1 << 24, Cost: 256}

// magic starts and ends a file.
const magic = "PAR1"

// padding is the spare capacity after any bytes that may be bit-packed, which are unpacked by whole words.
const padding = 128

// padded returns n bytes, with padding, and reuses a buffer whose contents it need not keep.
func padded(buffer []byte, n int) []byte {
	if cap(buffer) < n+padding {
		return make([]byte, n, n+n/8+padding)
	}
	return buffer[:n]
}

func damaged(problem string, args ...any) error {
	return diag.New(diag.Failed, "the Parquet file is damaged: "+problem, args...).WithHint("copy it or write it again")
}

func unsupported(problem string, args ...any) *diag.Error {
	return diag.New(diag.Failed, problem, args...).
		WithHint("write the file again, as in: duckdb -c \"COPY (FROM 'FILE') TO 'NEW_FILE.parquet'\"")
}

func cutShort() error { return damaged("a page has fewer values than it claims") }

func readAt(file io.ReaderAt, buffer []byte, offset int64) error {
	n, err := file.ReadAt(buffer, offset)
	switch {
	case n == len(buffer):
		return nil
	case errors.Is(err, io.EOF):
		return damaged("it ends before byte %d", offset+int64(len(buffer)))
	default:
		return err
	}
}

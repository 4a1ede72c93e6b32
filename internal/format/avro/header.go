package avro

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

// Magic starts every container file.
const Magic = "Obj\x01"

const (
	markerBytes    = 16
	maxHeaderBytes = 16 << 20
	schemaKey      = "avro.schema"
	compressionKey = "avro.codec"
)

// A header is the start of a container file.
type header struct {
	schema, compression string
	// marker follows the header, and each block.
	marker [markerBytes]byte
	length int64
}

func (h *header) append(dst []byte) []byte {
	dst = binary.AppendVarint(append(dst, Magic...), 2)
	for _, word := range []string{schemaKey, h.schema, compressionKey, h.compression} {
		dst = appendBytes(dst, word)
	}
	return append(append(dst, 0), h.marker[:]...)
}

// readHeader returns [format.ErrShortHead] if the file ends within it.
func readHeader(file io.ReaderAt, size int64) (*header, error) {
	section := io.NewSectionReader(file, 0, min(size, maxHeaderBytes))
	from := bufio.NewReader(section)
	if start, _ := from.Peek(len(Magic)); string(start) != Magic[:len(start)] {
		return nil, diag.New(diag.Failed, "the file is not an Avro container: it starts with %s", text.Quote(string(start))).
			WithHint("check the option format, narrow the path or, if the whole file is compressed, decompress it")
	}
	h := &header{compression: Uncompressed}
	err := h.read(from)
	switch ended := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); {
	case ended && size < maxHeaderBytes:
		return nil, format.ErrShortHead
	case ended:
		return nil, fmt.Errorf("the file's header is longer than the limit of %d MiB", maxHeaderBytes>>20)
	case err != nil:
		return nil, fmt.Errorf("cannot read the file's header: %w", err)
	case !slices.Contains([]string{Uncompressed, Deflate, Snappy, Zstandard, bzip}, h.compression):
		return nil, diag.New(diag.Failed, "the file is compressed with %s, which is not supported", text.Quote(h.compression)).
			WithHint("write it with deflate, snappy, zstandard or bzip2, or convert it: avro-tools recodec --codec deflate FILE NEW_FILE")
	}
	read, err := section.Seek(0, io.SeekCurrent)
	h.length = read - int64(from.Buffered())
	return h, err
}

func (h *header) read(from *bufio.Reader) error {
	_, err := from.Discard(len(Magic))
	number := func() (n int64) {
		if err == nil {
			n, err = binary.ReadVarint(from)
		}
		return n
	}
	word := func() string {
		length := number()
		if err == nil && (length < 0 || length > maxHeaderBytes) {
			err = fmt.Errorf("it is damaged, or longer than the limit of %d MiB", maxHeaderBytes>>20)
		}
		if err != nil {
			return ""
		}
		value := make([]byte, length)
		_, err = io.ReadFull(from, value)
		return vector.View(value)
	}
	for count := number(); count != 0 && err == nil; count = number() {
		if count < 0 {
			count, _ = -count, number()
		}
		for ; count > 0 && err == nil; count-- {
			if key, value := word(), word(); key == schemaKey {
				h.schema = value
			} else if key == compressionKey {
				h.compression = value
			}
		}
	}
	if err == nil {
		_, err = io.ReadFull(from, h.marker[:])
	}
	return err
}

func (h *header) parse() (*Schema, error) {
	schema, err := parseWriter(&format.Schema{Text: h.schema})
	if err != nil {
		return nil, fmt.Errorf("the file's schema cannot be used: %w", err)
	}
	return schema, nil
}

// Columns returns the columns that a container file's schema implies.
func Columns(file io.ReaderAt, size int64) ([]vector.Field, error) {
	h, err := readHeader(file, size)
	if err != nil {
		return nil, err
	}
	schema, err := h.parse()
	if err != nil {
		return nil, err
	}
	in, err := newInput(schema, nil, nil)
	if err != nil {
		return nil, err
	}
	return in.offered, nil
}

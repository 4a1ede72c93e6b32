package file

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reprise/reprise/internal/format"
)

// A compressed file may grow maxExpansion times, or to freeExpansion bytes if that is more.
const (
	maxExpansion  = 500
	freeExpansion = 1 << 30
)

var errExpansion = fmt.Errorf("it expands past the limit of %d GiB and %d times its size; if that is meant, decompress it first",
	freeExpansion>>30, maxExpansion)

const (
	gzipSignature  = "\x1f\x8b\x08"
	zstdSignature  = "\x28\xb5\x2f\xfd"
	signatureBytes = len(zstdSignature)
	// streamBytes is how much of a wrapped file is read at a time.
	streamBytes = 64 << 10
)

func isCompressed(head []byte) bool {
	return bytes.HasPrefix(head, []byte(gzipSignature)) || isZstd(head)
}

// isZstd also knows the frame of metadata that pzstd starts a file with.
func isZstd(head []byte) bool {
	return bytes.HasPrefix(head, []byte(zstdSignature)) || bytes.HasPrefix(head, []byte("\x50\x2a\x4d\x18"))
}

// isEncoded reports whether text that starts with head is other than UTF-8.
func isEncoded(head []byte, from encoding.Encoding) bool {
	return from != nil || bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff"))
}

// Encoding returns the encoding with a name that web browsers know, or nil for UTF-8.
func Encoding(name string) (encoding.Encoding, error) {
	found, err := htmlindex.Get(strings.Replace(strings.ToLower(name), "latin-", "latin", 1))
	if found == unicode.UTF8 {
		found = nil
	}
	return found, err
}

// Decompress undoes gzip or zstd, and leaves other bytes as they are. Input that
// stops short gives what it can, and then io.ErrUnexpectedEOF.
func Decompress(stored io.Reader) (io.Reader, error) {
	counted := &counter{Reader: stored}
	buffered := bufio.NewReaderSize(counted, streamBytes)
	head, _ := buffered.Peek(signatureBytes) // a failure comes again at the first read
	if !isCompressed(head) {
		return buffered, nil
	}
	limited, err := &expansion{stored: counted}, error(nil)
	if isZstd(head) {
		limited.Reader, err = format.NewZstdReader(buffered)
	} else {
		limited.Reader, err = gzip.NewReader(buffered)
	}
	return limited, limited.explain(err)
}

// Unwrap returns the UTF-8 text that stored bytes hold: it undoes compression,
// and then an encoding. That is nil for UTF-8, and a byte-order mark overrides it.
func Unwrap(stored io.Reader, from encoding.Encoding) (io.Reader, error) {
	plain, err := Decompress(stored)
	if err != nil {
		return nil, err
	}
	buffered := bufio.NewReader(plain)
	head, err := buffered.Peek(2)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case !isEncoded(head, from):
		return buffered, nil
	case from == nil:
		from = encoding.Nop
	}
	return transform.NewReader(buffered, unicode.BOMOverride(from.NewDecoder())), nil
}

type counter struct {
	io.Reader
	bytes int64
	err   error // of the last read
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.bytes, c.err = c.bytes+int64(n), err
	return n, err
}

// expansion holds a decompressor to the limit.
type expansion struct {
	counter
	stored *counter
}

func (e *expansion) Read(p []byte) (int, error) {
	if e.bytes > max(freeExpansion, maxExpansion*e.stored.bytes) {
		return 0, errExpansion
	}
	n, err := e.counter.Read(p)
	return n, e.explain(err)
}

// explain words a failure that is the decompressor's own.
func (e *expansion) explain(err error) error {
	switch {
	case err == nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, e.stored.err):
		return err
	case errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fmt.Errorf("it needs a zstd window past the limit of %d MiB; decompress it first, with unzstd --long=31", format.MaxZstdWindow>>20)
	default:
		return fmt.Errorf("its compressed data is damaged, or has something else after it (%w); restore it, or decompress what is sound", err)
	}
}

// An unwrapped file is read at offsets of its text, by one goroutine at a time.
// Each read should start at most headroom before the end of the last, since
// any earlier one starts the file again.
type unwrapped struct {
	stored io.ReaderAt
	unwrap func(io.Reader) (io.Reader, error)
	text   io.Reader
	at     int64
	recent []byte // the bytes just before at
}

func (u *unwrapped) ReadAt(p []byte, offset int64) (n int, err error) {
	if u.text == nil || offset < u.at-int64(len(u.recent)) {
		text, err := u.unwrap(io.NewSectionReader(u.stored, 0, math.MaxInt64))
		if err != nil {
			return 0, endOfText(err)
		}
		u.text, u.at, u.recent = text, 0, u.recent[:0]
	}
	if offset < u.at {
		if n = copy(p, u.recent[len(u.recent)-int(u.at-offset):]); n == len(p) {
			return n, nil
		}
	} else if _, err = io.CopyN(io.Discard, u.text, offset-u.at); err != nil {
		u.text = nil
		return 0, endOfText(err)
	}
	more, err := io.ReadFull(u.text, p[n:])
	n += more
	u.at, u.recent = offset+int64(n), append(u.recent[:0], p[max(n-headroom, 0):n]...)
	return n, endOfText(err)
}

// endOfText makes an unfinished file end as a plain one does.
func endOfText(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return io.EOF
	}
	return err
}

package format

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/zstd"
)

// MaxZstdWindow is the most history that a stream of zstd may ask its reader to keep.
const MaxZstdWindow = 128 << 20

// NewZstdReader returns a decoder that starts no goroutine, and so need not be closed.
func NewZstdReader(stored io.Reader) (*zstd.Decoder, error) {
	return zstd.NewReader(stored, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(MaxZstdWindow))
}

// ErrPastLimit is what [Expand] returns for a stream that is too long.
var ErrPastLimit = errors.New("it expands past the limit")

// unmeasuredBytes is how much of a stream is kept before its length is known.
const unmeasuredBytes = 8 << 20

// Expand appends all of a stream to dst, unless that would make dst longer than limit. A long stream is
// measured and then opened again, so that one past the limit takes little memory, and any other only its length.
func Expand(dst []byte, limit int, open func() (io.Reader, error)) ([]byte, error) {
	stream, err := open()
	if err != nil {
		return nil, err
	}
	buffer, left := bytes.NewBuffer(dst), int64(limit-len(dst))
	kept, err := buffer.ReadFrom(io.LimitReader(stream, min(unmeasuredBytes, left+1)))
	var more int64
	if err == nil && kept == unmeasuredBytes {
		more, err = io.Copy(io.Discard, io.LimitReader(stream, left+1-kept))
	}
	switch {
	case kept+more > left:
		return nil, ErrPastLimit
	case err != nil || more == 0:
		return buffer.Bytes(), err
	}
	if stream, err = open(); err != nil {
		return nil, err
	}
	start, size := len(dst), int(kept+more)
	dst = slices.Grow(dst, size+Padding)[:start+size]
	_, err = io.ReadFull(stream, dst[start:])
	return dst, err
}

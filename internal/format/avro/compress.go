package avro

import (
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"

	"github.com/reprise/reprise/internal/format"
)

// The ways to compress a container's blocks, as its header names them.
const (
	Uncompressed = "null"
	Deflate      = "deflate"
	Snappy       = "snappy"
	Zstandard    = "zstandard"
	bzip         = "bzip2" // only read
)

// maxBlockBytes is the size of the longest block, compressed or not.
const maxBlockBytes = 256 << 20

var errLongBlock = fmt.Errorf("it expands past the limit of %d MiB; write smaller blocks", maxBlockBytes>>20)

// An expander decompresses blocks for one goroutine. It makes what it needs on first use.
type expander struct {
	inflater  io.ReadCloser
	zstandard *zstd.Decoder
}

// expand appends a block's records to dst, which it keeps within [maxBlockBytes].
func (e *expander) expand(dst, block []byte, compression string) ([]byte, error) {
	if compression == Snappy {
		return expandSnappy(dst, block)
	}
	dst, err := format.Expand(dst, maxBlockBytes, func() (io.Reader, error) { return e.open(bytes.NewReader(block), compression) })
	if errors.Is(err, format.ErrPastLimit) {
		return nil, errLongBlock
	}
	return dst, err
}

func (e *expander) open(block io.Reader, compression string) (_ io.Reader, err error) {
	switch compression {
	case Deflate:
		if e.inflater == nil {
			e.inflater = flate.NewReader(nil)
		}
		return e.inflater, e.inflater.(flate.Resetter).Reset(block, nil)
	case Zstandard:
		if e.zstandard == nil {
			if e.zstandard, err = format.NewZstdReader(nil); err != nil {
				return nil, err
			}
		}
		return e.zstandard, e.zstandard.Reset(block)
	default:
		return bzip2.NewReader(block), nil
	}
}

// expandSnappy checks the checksum that ends the block.
func expandSnappy(dst, block []byte) ([]byte, error) {
	// No three bytes of Snappy stand for more than 64.
	const maxRatio = 22
	body := block[:max(len(block)-crc32.Size, 0)]
	size, err := snappy.DecodedLen(body)
	switch {
	case err != nil || size > maxRatio*len(body):
		return nil, snappy.ErrCorrupt
	case len(dst)+size > maxBlockBytes:
		return nil, errLongBlock
	}
	dst = slices.Grow(dst, size)
	records, err := snappy.Decode(dst[len(dst):len(dst)+size], body)
	if err == nil && crc32.ChecksumIEEE(records) != binary.BigEndian.Uint32(block[len(body):]) {
		err = errors.New("its checksum does not match")
	}
	return dst[:len(dst)+size], err
}

// A compressor compresses blocks for one goroutine. It makes what it needs on first use.
type compressor struct {
	records, block []byte
	deflater       *flate.Writer
	zstandard      *zstd.Encoder
}

// compress returns the records as a block, which is valid until the next call.
// The libraries fail only for bad options or a bad writer, and these are fixed.
func (c *compressor) compress(compression string) []byte {
	switch compression {
	case Snappy:
		c.block = binary.BigEndian.AppendUint32(snappy.Encode(c.block[:cap(c.block)], c.records), crc32.ChecksumIEEE(c.records))
	case Deflate:
		if c.deflater == nil {
			c.deflater, _ = flate.NewWriter(nil, flate.BestSpeed)
		}
		buffer := bytes.NewBuffer(c.block[:0])
		c.deflater.Reset(buffer)
		_, _ = c.deflater.Write(c.records)
		_ = c.deflater.Close()
		c.block = buffer.Bytes()
	case Zstandard:
		if c.zstandard == nil {
			c.zstandard, _ = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
		}
		c.block = c.zstandard.EncodeAll(c.records, c.block[:0])
	default:
		return c.records
	}
	return c.block
}

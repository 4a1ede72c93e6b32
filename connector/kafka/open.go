package kafka

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/room"
)

// expandedBytes limits what one batch, with the few beside it, may expand to.
var expandedBytes = room.Limit{Usual: 512 << 20, Cost: 4}

func tooLarge(b *batch) error {
	return fmt.Errorf("the batch at offset %d expands past the limit of %s; produce smaller batches", b.FirstOffset, expandedBytes.Size())
}

// An opener checks and decompresses batches, for one goroutine. The client
// library's decompressor would hold 2 GiB of a batch before it refused.
type opener struct {
	gzip    gzip.Reader
	lz4     *lz4.Reader
	zstd    *zstd.Decoder
	scratch []byte
}

// open returns the records of a batch, which are valid until the next call.
func (o *opener) open(b *batch) (records []byte, err error) {
	switch limit := int(expandedBytes.Most()); {
	case !b.intact():
		return nil, damaged(b)
	case b.codec() == kgo.CodecNone:
		return b.Records, nil
	case b.codec() == kgo.CodecSnappy:
		records, err = expandSnappy(o.scratch[:0], b.Records, limit)
	default:
		records, err = format.Expand(o.scratch[:0], limit, func() (io.Reader, error) { return o.stream(b) })
	}
	if errors.Is(err, format.ErrPastLimit) {
		return nil, tooLarge(b)
	} else if err != nil {
		return nil, fmt.Errorf("the batch at offset %d cannot be decompressed: %w", b.FirstOffset, err)
	}
	o.scratch = records
	return records, nil
}

func (o *opener) stream(b *batch) (_ io.Reader, err error) {
	switch stored := bytes.NewReader(b.Records); b.codec() {
	case kgo.CodecGzip:
		return &o.gzip, o.gzip.Reset(stored)
	case kgo.CodecLz4:
		if o.lz4 == nil {
			o.lz4 = lz4.NewReader(nil)
		}
		o.lz4.Reset(stored)
		return o.lz4, nil
	case kgo.CodecZstd:
		if o.zstd == nil {
			if o.zstd, err = format.NewZstdReader(nil); err != nil {
				return nil, err
			}
		}
		return o.zstd, o.zstd.Reset(stored)
	default:
		return nil, errors.New("its codec is unknown")
	}
}

// Java's producers write Snappy as a header, and then blocks that each follow their length.
const (
	javaSnappySignature = "\x82SNAPPY\x00"
	javaSnappyHeader    = 16
	javaSnappyLength    = 4
)

func expandSnappy(dst, stored []byte, limit int) ([]byte, error) {
	blocks := [][]byte{stored}
	if len(stored) > javaSnappyHeader && bytes.HasPrefix(stored, []byte(javaSnappySignature)) {
		for blocks, stored = nil, stored[javaSnappyHeader:]; len(stored) > 0; {
			if len(stored) < javaSnappyLength || int(binary.BigEndian.Uint32(stored)) > len(stored)-javaSnappyLength {
				return nil, snappy.ErrCorrupt
			}
			end := javaSnappyLength + int(binary.BigEndian.Uint32(stored))
			blocks, stored = append(blocks, stored[javaSnappyLength:end]), stored[end:]
		}
	}
	total := 0
	for _, block := range blocks {
		size, err := snappy.DecodedLen(block)
		if err != nil {
			return nil, err
		}
		if total += size; total > limit {
			return nil, format.ErrPastLimit
		}
	}
	dst = slices.Grow(dst, total)
	for _, block := range blocks {
		decoded, err := snappy.Decode(dst[len(dst):cap(dst)], block)
		if err != nil {
			return nil, err
		}
		dst = dst[:len(dst)+len(decoded)]
	}
	return dst, nil
}

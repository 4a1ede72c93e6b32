package parquet

import (
	"errors"
	"hash/crc32"
	"io"

	wire "github.com/parquet-go/parquet-go/format"
)

const (
	// readAhead is how much more is read than is needed, so that small pages cost few reads.
	readAhead = 128 << 10
	// A page's header is short, unless its statistics quote long values.
	usualHeaderBytes, maxHeaderBytes = 1 << 10, 64 << 20
)

// buffers is the memory for reading one column of one row group.
type buffers struct {
	stored, expanded []byte
	transcoder
	indexes, ahead []int32
}

// A pager reads the pages of one column of one row group, one at a time.
type pager struct {
	*buffers
	decompressor
	file  io.ReaderAt
	codec wire.CompressionCodec
	// window is the bytes that have been read from offset on, and end is where the pages stop.
	window      []byte
	offset, end int64
}

func pageTooLarge() error {
	return unsupported("a Parquet page holds more than the limit of %d MiB", MaxPageBytes>>20)
}

// extend makes the window at least n bytes long, unless the pages end first.
func (p *pager) extend(n int) error {
	left := p.end - p.offset
	if int64(len(p.window)) >= min(int64(n), left) {
		return nil
	}
	p.stored = padded(p.stored, int(min(int64(n+readAhead), left)))
	kept := copy(p.stored, p.window)
	p.window = p.stored
	return readAt(p.file, p.window[kept:], p.offset+int64(kept))
}

func (p *pager) pass(n int) {
	p.window, p.offset = p.window[min(n, len(p.window)):], p.offset+int64(n)
}

// header reads the next page's. Its body must then be read or passed.
func (p *pager) header() (*pageHeader, error) {
	for size := usualHeaderBytes; ; size = 2 * len(p.window) {
		if err := p.extend(size); err != nil {
			return nil, err
		}
		h := &pageHeader{}
		n, err := unmarshal(p.window, h)
		cut := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if cut && int64(len(p.window)) < min(p.end-p.offset, maxHeaderBytes) {
			continue
		}
		switch p.pass(n); {
		case err != nil:
			return nil, damaged("the page header at byte %d cannot be read: %v", p.offset, err)
		case h.Bytes < 0 || h.StoredBytes < 0 || int64(h.StoredBytes) > p.end-p.offset:
			return nil, damaged("the page at byte %d does not fit in its column", p.offset)
		case max(h.Bytes, h.StoredBytes) > MaxPageBytes:
			return nil, pageTooLarge()
		}
		return h, nil
	}
}

// body returns a page's bytes as they are stored. They last until the next header.
func (p *pager) body(h *pageHeader) ([]byte, error) {
	if err := p.extend(int(h.StoredBytes)); err != nil {
		return nil, err
	}
	body := p.window[:h.StoredBytes]
	if h.Checksum.Valid && crc32.ChecksumIEEE(body) != uint32(h.Checksum.V) {
		return nil, damaged("the page at byte %d does not match its checksum", p.offset)
	}
	p.pass(len(body))
	return body, nil
}

// expand decompresses all or the end of a body. The result lasts until the next header.
func (p *pager) expand(data []byte, size int) (_ []byte, err error) {
	if p.codec == wire.Uncompressed {
		return data, nil
	}
	p.expanded, err = p.decompress(p.codec, p.expanded, data, size)
	return p.expanded, err
}

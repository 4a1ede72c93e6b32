package disk

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// Seal returns an empty frame which says that its file is durable up to an offset.
//
// A checksum alone cannot tell a frame that a crash tore from one that was relied on and
// then damaged. So where nothing else vouches for a file's end, a seal is appended after
// each sync. It need not be durable itself: without it, damage only passes for a tear.
func Seal(durable int64) []byte { return AppendFrame(nil, durable, 0, nil) }

// IsSeal reports whether the frame is a [Seal].
func (h Header) IsSeal() bool { return h.Count == 0 && h.Length == 0 }

// Scan lends visit each frame from an offset on, but for seals, and returns where the whole
// frames end. That is size, unless the file goes on with one that is torn, damaged or being
// written. It is [ErrDamaged] if a seal vouches for that one.
func Scan(file io.ReaderAt, offset, size int64, visit func(at int64, h Header, payload []byte) error) (end int64, err error) {
	stream := inOrder{bufio.NewReaderSize(io.NewSectionReader(file, offset, size-offset), int(min(size-offset, 64<<10)))}
	var payload []byte
	for offset < size {
		header, err := ReadHeader(stream, offset)
		if err == nil && header.Length > size-offset {
			err = ErrDamaged
		} else if err == nil {
			payload, err = header.ReadPayload(stream, offset, payload)
		}
		if errors.Is(err, ErrDamaged) {
			return offset, CheckTorn(file, offset, size)
		} else if err == nil && !header.IsSeal() {
			err = visit(offset, header, payload)
		}
		if err != nil {
			return offset, err
		}
		offset += HeaderSize + header.Length
	}
	return offset, nil
}

// CheckTorn is given a frame that is not whole. It returns [ErrDamaged] if a seal
// before size vouches for it, and nil if it may never have been durable.
func CheckTorn(file io.ReaderAt, frame, size int64) error {
	const stride = 1 << 20
	buffer := make([]byte, min(size-frame, stride+HeaderSize))
	for at := frame; at < size; at += stride {
		rest := buffer[:min(size-at, int64(len(buffer)))]
		if err := readFull(file, rest, at); err != nil {
			return err
		}
		for i := bytes.Index(rest, []byte(frameMagic)); i >= 0; i = bytes.Index(rest, []byte(frameMagic)) {
			if header, err := ParseHeader(rest[i:]); err == nil && header.IsSeal() && header.First > frame && header.First < size {
				return ErrDamaged
			}
			rest = rest[i+1:]
		}
	}
	return nil
}

// inOrder serves reads that each start where the last one ended.
type inOrder struct{ io.Reader }

// ReadAt implements [io.ReaderAt].
func (r inOrder) ReadAt(data []byte, _ int64) (int, error) {
	n, err := io.ReadFull(r.Reader, data)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}

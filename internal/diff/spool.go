package diff

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/vector"
)

// A spool gathers spoolBytes before it writes. It writes, reads and checks whole pages.
const spoolBytes, pageBytes = 256 << 10, 8 << 10

// A spool is bytes that only grow: a file with no name, if they have come to need one, and then a tail.
type spool struct {
	scratch   *scratch
	file      disk.File
	path      string
	written   int64
	checksums []uint32 // of each page
	tail      []byte
}

func (s *spool) size() int64 { return s.written + int64(len(s.tail)) }

// spill moves the tail to the file, if it is long enough.
func (s *spool) spill() (wrote bool, err error) {
	if len(s.tail) < spoolBytes {
		return false, nil
	}
	if s.file == nil {
		if s.file, s.path, err = s.scratch.create(); err == nil {
			err = s.scratch.files.Remove(s.path)
		}
	}
	pages := s.tail[:len(s.tail)/pageBytes*pageBytes]
	for page := range slices.Chunk(pages, pageBytes) {
		s.checksums = append(s.checksums, uint32(xxh3.Hash(page)))
	}
	if err == nil {
		_, err = s.file.Write(pages)
	}
	s.written, s.tail = s.written+int64(len(pages)), append(s.tail[:0], s.tail[len(pages):]...)
	return true, s.scratch.explain(err)
}

// read returns some of the bytes, reusing dst.
func (s *spool) read(dst []byte, offset int64, length int) ([]byte, error) {
	filed := int(min(max(s.written-offset, 0), int64(length)))
	if dst = dst[:0]; filed > 0 {
		first, into := offset/pageBytes, int(offset%pageBytes)
		dst = vector.Resized(dst, (into+filed+pageBytes-1)/pageBytes*pageBytes)
		if n, err := s.file.ReadAt(dst, first*pageBytes); n < len(dst) {
			return nil, s.scratch.explain(err)
		}
		for i := range len(dst) / pageBytes {
			if uint32(xxh3.Hash(dst[i*pageBytes:][:pageBytes])) != s.checksums[first+int64(i)] {
				return nil, s.scratch.explain(disk.Unreadable(s.path, disk.ErrDamaged))
			}
		}
		dst = append(dst[:0], dst[into:][:filed]...)
	}
	return append(dst, s.tail[max(offset-s.written, 0):][:length-filed]...), nil
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close() // nothing in it is wanted any more
	}
	s.file, s.tail = nil, nil
}

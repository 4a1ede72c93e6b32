package state

import (
	"fmt"
	"io"
	"sync"
)

// A Disk holds bytes for as long as the process lives. Calls may be concurrent.
type Disk interface {
	io.ReaderAt
	io.WriterAt
}

// A Spill shares out a [Disk] among the [Runs] of one pipeline. It is safe for
// concurrent use. After an error, runs find nothing, so check Err before
// believing any result.
type Spill struct {
	disk    Disk
	mergers sync.Pool // of *merger

	mutex sync.Mutex
	pages uint32   // how many there are
	free  []uint32 // those that no run uses
	err   error
}

const pageBytes = 16 << 10

// Use sets the disk, before any run is made.
func (s *Spill) Use(disk Disk) { s.disk = disk }

// Err returns the first error of the disk.
func (s *Spill) Err() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.err
}

func (s *Spill) fail(err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.err == nil {
		s.err = fmt.Errorf("cannot use the state that is spilled to the state folder: %w", err)
	}
}

func (s *Spill) allocate(count int) []uint32 {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	reused := min(count, len(s.free))
	pages := append(make([]uint32, 0, count), s.free[len(s.free)-reused:]...)
	for s.free = s.free[:len(s.free)-reused]; len(pages) < count; s.pages++ {
		pages = append(pages, s.pages)
	}
	return pages
}

func (s *Spill) release(pages []uint32) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.free = append(s.free, pages...)
}

// write stores data, and returns its pages.
func (s *Spill) write(data []byte) []uint32 {
	pages := s.allocate((len(data) + pageBytes - 1) / pageBytes)
	s.transfer(s.disk.WriteAt, pages, data, 0)
	return pages
}

// read fills data from an offset in what was written to the pages, and reports whether it could.
func (s *Spill) read(pages []uint32, data []byte, offset int) bool {
	return s.transfer(s.disk.ReadAt, pages, data, offset)
}

// transfer makes one call for each stretch of consecutive pages.
func (s *Spill) transfer(move func([]byte, int64) (int, error), pages []uint32, data []byte, offset int) bool {
	for len(data) > 0 {
		first, size := offset/pageBytes, pageBytes-offset%pageBytes
		for next := first + 1; size < len(data) && pages[next] == pages[next-1]+1; next++ {
			size += pageBytes
		}
		size = min(size, len(data))
		if n, err := move(data[:size], int64(pages[first])*pageBytes+int64(offset%pageBytes)); n < size {
			s.fail(err)
			return false
		}
		data, offset = data[size:], offset+size
	}
	return true
}

package file

import (
	"context"
	"errors"
	"io"
	"os"
	"syscall"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/format"
)

// reader deals out a file as ranges of bytes. They are read in parallel; each
// chunk then takes its turn to learn where the one before it ended, and to find
// its own last whole record.
type reader struct {
	source     *Source
	name, path string
	identity   uint64
	complete   bool
	claimed    int64
	last       *turn
}

// A turn is what a chunk hands to the next. Its fields are set before done closes.
type turn struct {
	done   chan struct{}
	end    int64
	layout format.Layout // nil until the file's header is whole
	err    error
}

// Open implements [connector.Source].
func (s *Source) Open(_ context.Context, p connector.Partition, complete bool) connector.Reader {
	first := &turn{done: make(chan struct{}), end: p.Offset}
	close(first.done)
	// A replay gives the name that the file had then, and the identity that it has now.
	file := s.files[p.Name]
	if !p.Gone && (file.FileInfo == nil || inode(file) != p.Identity) {
		for _, file = range s.files {
			if inode(file) == p.Identity {
				break
			}
		}
	}
	return &reader{source: s, name: p.Name, path: file.path, identity: p.Identity, complete: complete, claimed: p.Offset, last: first}
}

// Next implements [connector.Reader].
func (r *reader) Next(size int, limit int64) connector.Chunk {
	if r.claimed >= limit {
		return nil
	}
	c, _ := r.source.chunks.Get().(*chunk)
	if c == nil {
		c = &chunk{}
	}
	to := min(r.claimed+int64(size), limit)
	*c = chunk{
		reader: r, memory: c.memory, from: r.claimed, to: to, final: r.complete && to == limit,
		before: r.last, own: &turn{done: make(chan struct{})},
	}
	r.claimed, r.last = to, c.own
	return c
}

// open opens the file for one chunk, so that many files need few descriptors.
func (r *reader) open() (*os.File, error) {
	// os.Open would spend five more system calls on trying to poll it.
	descriptor, err := syscall.Open(r.path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(descriptor), r.path)
	if info, err := file.Stat(); err != nil || inode(info) != r.identity {
		return nil, errors.Join(connector.ErrMoved, file.Close())
	}
	return file, nil
}

// readLayout returns nil if the file does not yet hold its whole header.
func (r *reader) readLayout(file io.ReaderAt) (format.Layout, error) {
	for size := blockBytes; ; size *= 4 {
		head := make([]byte, size, size+format.Padding)
		n, err := file.ReadAt(head, 0)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		layout, err := r.source.input.Layout(head[:n], r.complete && n < size)
		switch {
		case !errors.Is(err, format.ErrShortHead):
			return layout, err
		case n < size:
			return nil, nil
		case size >= MaxRecordBytes:
			return nil, errTooLong
		}
	}
}

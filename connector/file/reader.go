package file

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"strings"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/vector"
)

// reader deals out a container as blocks, and any other file as ranges of bytes.
// Ranges are read in parallel unless the file is wrapped; each chunk then takes
// its turn to learn where the one before it ended, and to find its own last whole record.
type reader struct {
	named
	source   *Source
	listed   string // the file's name in the source's listing
	stored   stored
	complete bool
	claimed  int64

	// These are made anew whenever the file has grown.
	extent   *extent
	form     form
	contents io.ReaderAt
	cursor   format.Cursor

	last        *turn
	assumptions assumptions
}

// Open implements [connector.Source].
func (s *Source) Open(ctx context.Context, p connector.Partition, complete bool) connector.Reader {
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
	return &reader{
		named: named{p.Name}, source: s, listed: file.name, stored: stored{path: file.path, identity: p.Identity, ctx: ctx},
		complete: complete, claimed: p.Offset, last: first,
	}
}

// Next implements [connector.Reader].
func (r *reader) Next(size int, limit int64) connector.Chunk {
	if r.claimed >= limit {
		return nil
	}
	if err := r.refresh(); err != nil {
		return r.fail(err)
	}
	switch e := r.extent; {
	case limit > e.end():
		return r.fail(connector.ErrMoved)
	case limit > e.length && r.complete:
		return r.fail(e.unfinished)
	case r.claimed >= e.length:
		return nil
	case r.source.Container != nil:
		return r.nextBlock(size, min(limit, e.length))
	default:
		return r.nextRange(size, min(limit, e.length))
	}
}

// Rewind goes back to the start of a record that has been placed, and reports
// whether it could. It does so only in the midst of a plain file, with no chunk loading.
func (r *reader) Rewind(offset int64) bool {
	if r.source.Container != nil || r.form.wrapped || r.extent == nil || r.last.long != nil {
		return false
	}
	r.claimed, r.last = offset, &turn{done: r.last.done, end: offset, layout: r.last.layout}
	return true
}

// refresh takes in what the last poll saw of the file.
func (r *reader) refresh() (err error) {
	file := r.source.files[r.listed]
	if file.FileInfo == nil || inode(file) != r.stored.identity {
		return connector.ErrMoved
	}
	if file.extent != r.extent {
		r.stored.object = objectOf(file)
		r.form, err = file.form(r.stored.ctx)
		r.extent, r.contents, r.cursor = file.extent, r.source.contents(r.stored, r.form), nil
	}
	return err
}

// fail returns the reader's last chunk.
func (r *reader) fail(err error) connector.Chunk {
	r.claimed = math.MaxInt64
	return &chunk{reader: r, named: r.named, err: err}
}

func (r *reader) nextRange(size int, limit int64) connector.Chunk {
	to := min(r.claimed+int64(min(size, maxChunkBytes)), limit)
	class, _ := sizeClass(int(to - r.claimed))
	c, _ := r.source.chunks[class].Get().(*chunk)
	if c == nil {
		c = &chunk{}
	}
	*c = chunk{
		reader: r, named: r.named, stored: r.stored, form: r.form, contents: r.contents, length: r.extent.length, memory: c.memory,
		from: r.claimed, to: to, last: to == limit, before: r.last, own: &turn{done: make(chan struct{})},
	}
	// A file that is read to its end lets go of its decompressor.
	if r.claimed, r.last = to, c.own; to == r.extent.length {
		r.extent, r.contents = nil, nil
	}
	return c
}

// named is what all chunks of a file have in common.
type named struct{ name string }

// Metadata implements [connector.Chunk]. The only key is "file".
func (n named) Metadata(_ string, v *vector.Vector) {
	name := strings.ToValidUTF8(n.name, "\uFFFD")
	for row := range v.Strings {
		v.Strings[row] = name
	}
}

func (n named) cannotRead(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, fs.ErrNotExist) {
		err = connector.ErrMoved
	}
	return cannot("read", n.name, err)
}

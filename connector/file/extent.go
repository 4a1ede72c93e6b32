package file

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"sync"
	"syscall"

	"golang.org/x/text/encoding"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/work"
)

// Reading says how a source's files are decoded.
type Reading struct {
	// One of these two is set.
	Input     format.Input
	Container format.Container
	// Encoding is that of text with no byte-order mark, or nil for UTF-8.
	Encoding encoding.Encoding
	// MaxRecord is the longest record that an Input is given. It is 0 for
	// format.MaxRecordBytes, or more than that.
	MaxRecord int
	// Once says that no position will be resumed from, so a container needs no proof.
	Once bool
}

// Unwrap returns the bytes that Input decodes.
func (r Reading) Unwrap(stored io.Reader) (io.Reader, error) {
	if r.isBinary() {
		return Decompress(stored)
	}
	return Unwrap(stored, r.Encoding)
}

// Unit names what a file's offsets count.
func (r Reading) Unit() string {
	if r.Container != nil {
		return "records"
	}
	return "bytes"
}

func (r Reading) isBinary() bool {
	_, binary := r.Input.(format.Binary)
	return binary
}

// An extent is how far a file's offsets reach. They count a container's records,
// and otherwise the bytes that are left once it is unwrapped.
type extent struct {
	length int64
	// unfinished is an [ErrUnfinished], or nil.
	unfinished error
	// form may have to read the file, the first time.
	form func(context.Context) (form, error)
}

// end counts what is unfinished as one more offset, so that the file is not taken for read.
func (e *extent) end() int64 {
	if e.unfinished != nil {
		return e.length + 1
	}
	return e.length
}

// A form is how a file holds its records.
type form struct {
	wrapped bool // compressed, or not in UTF-8
	index   []format.Segment
	proofs  []uint64 // of the bytes of each segment
}

// ErrUnfinished means that a file ends within a block, a compressed stream or an array.
var ErrUnfinished = errors.New("the file stops short of its end; if it is still being written, wait for it, and otherwise restore it")

// measureAll finds the extent of each file that has changed.
func (s *Source) measureAll(ctx context.Context, known []connector.Partition, files []found) error {
	var changed []*found
	for i := range files {
		if last, watched := s.files[files[i].name]; watched && stampOf(last) == stampOf(files[i]) {
			files[i].extent = last.extent
		} else {
			changed = append(changed, &files[i])
		}
	}
	if len(changed) == 0 {
		return nil
	}
	measured := map[uint64]*connector.Partition{}
	for i, p := range known {
		// A container that is about to be read is better indexed here, in parallel.
		if p.Offset == p.End || s.Container == nil {
			measured[p.Identity] = &known[i]
		}
	}
	return work.Each(s.workers, len(changed), func(_, i int) (err error) {
		f := changed[i]
		if p := measured[inode(f)]; p != nil && p.Stamp == stampWith(f, p.End) {
			f.extent = s.trust(*f, p.End)
		} else if f.extent, err = s.measure(ctx, *f); err != nil {
			return cannot("read", f.name, err)
		}
		return nil
	})
}

// trust returns the extent of a file that has not changed since it was last measured.
func (s *Source) trust(f found, length int64) *extent {
	var mutex sync.Mutex
	var known *form
	return &extent{length: length, form: func(ctx context.Context) (form, error) {
		mutex.Lock()
		defer mutex.Unlock()
		if known == nil {
			shape, _, err := s.formOf(ctx, f)
			if err != nil {
				return shape, err
			}
			known = &shape
		}
		return *known, nil
	}}
}

// measure reads a wrapped file through. That costs a second pass, but a damaged
// one is found by its checksum before any of its rows is published.
func (s *Source) measure(ctx context.Context, f found) (*extent, error) {
	shape, head, err := s.formOf(ctx, f)
	e := &extent{length: f.Size(), form: func(context.Context) (form, error) { return shape, nil }}
	var textEnds ends
	switch {
	case err != nil:
	case s.Container != nil:
		var last format.Segment
		if len(shape.index) > 0 {
			last = shape.index[len(shape.index)-1]
		}
		if e.length = last.Records; last.Bytes < f.Size() {
			e.unfinished = ErrUnfinished
		}
	case shape.wrapped:
		var text io.Reader
		if text, err = s.Unwrap(io.NewSectionReader(f.stored(ctx).inOrder(), 0, f.Size())); err != nil {
			e.length = 0
		} else {
			e.length, err = io.Copy(&textEnds, text)
		}
		if e.unfinished = s.unclosed(textEnds); errors.Is(err, io.ErrUnexpectedEOF) {
			e.unfinished, err = ErrUnfinished, nil
		}
	default:
		textEnds, err = s.endsOf(head, f.stored(ctx), f.Size())
		e.unfinished = s.unclosed(textEnds)
	}
	return e, err
}

// formOf also returns the first bytes of a file that is no container.
func (s *Source) formOf(ctx context.Context, f found) (_ form, head []byte, err error) {
	if s.Container != nil {
		shape, err := s.index(f.stored(ctx).inOrder(), f.Size())
		return shape, nil, err
	}
	head = make([]byte, max(min(f.Size(), format.EnclosedBytes), int64(signatureBytes)))
	n, err := f.stored(ctx).ReadAt(head, 0)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	signature := head[:min(n, signatureBytes)]
	return form{wrapped: isCompressed(signature) || !s.isBinary() && isEncoded(signature, s.Encoding)}, head[:n], err
}

// contents returns the bytes that the offsets of a file of this form count.
func (s *Source) contents(stored stored, shape form) io.ReaderAt {
	if shape.wrapped {
		return &unwrapped{stored: stored.inOrder(), unwrap: s.Unwrap}
	}
	return stored
}

// proves reports whether a file still holds what came before a position.
func (s *Source) proves(ctx context.Context, f *found, p connector.Position) (bool, error) {
	shape, err := f.form(ctx)
	switch {
	case err != nil || p.Offset > f.length:
		return false, err
	case s.Container != nil:
		return shape.positionAt(p.Offset) == p, nil
	default:
		return hasDigest(s.contents(f.stored(ctx), shape), p.Offset, p.Proof)
	}
}

// A stored file is opened for each read, so that many files need few descriptors.
type stored struct {
	path     string
	identity uint64
	// object is nil unless it is in S3, where ctx ends its reads.
	object *object
	ctx    context.Context
}

func (f found) stored(ctx context.Context) stored { return stored{f.path, inode(f), objectOf(f), ctx} }

func (s stored) ReadAt(p []byte, offset int64) (read int, _ error) {
	if offset < 0 || offset > math.MaxInt64-int64(len(p)) {
		return 0, io.EOF
	}
	if s.object != nil {
		return s.object.readAt(s.ctx, p, offset)
	}
	// An os.File would take several more system calls, and as long again.
	descriptor, err := uninterrupted(func() (int, error) { return syscall.Open(s.path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0) })
	if err != nil {
		return 0, err
	}
	defer syscall.Close(descriptor) //nolint:errcheck // it only reads
	var info syscall.Stat_t
	if syscall.Fstat(descriptor, &info) != nil || info.Ino != s.identity {
		return 0, connector.ErrMoved
	}
	for read < len(p) {
		n, err := uninterrupted(func() (int, error) { return syscall.Pread(descriptor, p[read:], offset+int64(read)) })
		if err != nil || n == 0 {
			return read, cmp.Or(err, io.EOF)
		}
		read += n
	}
	return read, nil
}

func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, syscall.EINTR) {
			return n, err
		}
	}
}

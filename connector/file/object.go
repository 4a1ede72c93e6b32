package file

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/blob"
)

// An object stands for a file in a bucket. Its key takes the place of an inode, and its tag that of a time of change.
type object struct {
	blob.Object
	*bucket
}

func (o *object) Name() string       { return path.Base(o.Key) }
func (o *object) Size() int64        { return o.Object.Size }
func (*object) Mode() fs.FileMode    { return 0 }
func (o *object) ModTime() time.Time { return o.Modified }
func (*object) IsDir() bool          { return false }
func (o *object) Sys() any           { return o }

// objectOf returns nil for a file on this machine.
func objectOf(info fs.FileInfo) *object {
	o, _ := info.Sys().(*object)
	return o
}

// revision changes with every edit of a file.
func revision(info fs.FileInfo) int64 {
	if o := objectOf(info); o != nil {
		return int64(xxh3.HashString(o.Tag))
	}
	return changeTime(info)
}

// A bucket is one reader's use of a path in S3.
type bucket struct {
	path Path
	// health is told of outages, which are waited out. If it is nil they are errors.
	health connector.Health
	// rest is how long a listing is used again, since each request costs money.
	rest     time.Duration
	listed   []found
	listedAt time.Time
	stale    atomic.Bool
}

func (b *bucket) try(ctx context.Context, request func() error) error {
	if b.health != nil {
		return connector.Retry(ctx, b.health, request)
	}
	err := request()
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New(err.Error()) // the end of a connection must not pass for that of a file
	}
	return err
}

// list returns the path's objects in order of name.
func (b *bucket) list(ctx context.Context) (files []found, err error) {
	if b.stale.Swap(false) || time.Since(b.listedAt) >= b.rest {
		err = b.try(ctx, func() (err error) {
			files, err = b.find(ctx)
			return err
		})
		if err != nil {
			return nil, err
		}
		b.listed, b.listedAt = files, time.Now()
	}
	return slices.Clone(b.listed), nil
}

func (b *bucket) find(ctx context.Context) (files []found, _ error) {
	s := b.path.selection()
	prefix := Path{Expanded: s.root}.key()
	if s.wholeFolder && prefix != "" && !strings.HasSuffix(b.path.Expanded, "/") {
		// An object of the very name comes first.
		for o, err := range b.path.Objects.List(ctx, prefix, "") {
			if err != nil || o.Key == prefix {
				return []found{{name: b.path.Written, FileInfo: &object{o, b}}}, err
			}
			break
		}
	}
	if prefix != "" {
		prefix += "/"
	}
	for o, err := range b.path.Objects.List(ctx, prefix+s.pattern[:strings.IndexAny(s.pattern+"*", `*?[{\`)], "") {
		if err != nil {
			return nil, err
		}
		// A key that ends in a slash is how some tools mark a folder.
		match := strings.TrimPrefix(o.Key, prefix)
		if !strings.HasSuffix(o.Key, "/") && s.selects(match) && (!s.wholeFolder || !isUnfinished(match)) {
			files = append(files, found{name: s.show(match), FileInfo: &object{o, b}})
		}
		if len(files) > MaxFiles {
			return nil, b.path.tooManyFiles()
		}
	}
	slices.SortFunc(files, func(a, b found) int { return strings.Compare(objectOf(a).Key, objectOf(b).Key) })
	return files, nil
}

// CheckPattern refuses a glob that is not well formed, which in a bucket would match nothing.
func (p Path) CheckPattern() error {
	if !doublestar.ValidatePattern(p.Expanded) {
		return doublestar.ErrBadPattern
	}
	return nil
}

// readAt reads the object as it was listed, or fails.
func (o *object) readAt(ctx context.Context, p []byte, offset int64) (int, error) {
	n := int(max(min(int64(len(p)), o.Size()-offset), 0))
	err := o.try(ctx, func() error { return o.path.Objects.ReadAt(ctx, o.Key, o.Tag, p[:n], offset) })
	switch {
	case errors.Is(err, blob.ErrConflict), errors.Is(err, fs.ErrNotExist):
		o.stale.Store(true)
		return 0, connector.ErrMoved
	case err != nil:
		return 0, err
	case n < len(p):
		return n, io.EOF
	}
	return n, nil
}

// inOrder returns the file for reads that mostly follow one another. For an object, each is too slow a request.
func (s stored) inOrder() io.ReaderAt {
	if s.object == nil {
		return s
	}
	return &readAhead{stored: s}
}

type readAhead struct {
	stored stored
	mutex  sync.Mutex
	from   int64
	held   []byte
}

func (r *readAhead) ReadAt(p []byte, offset int64) (int, error) {
	const aheadBytes = 1 << 20
	size := r.stored.object.Size()
	if offset < 0 || offset >= size || len(p) >= aheadBytes {
		return r.stored.ReadAt(p, offset)
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if offset < r.from || min(offset+int64(len(p)), size) > r.from+int64(len(r.held)) {
		length := int(min(size-offset, aheadBytes))
		r.from, r.held = offset, slices.Grow(r.held[:0], length)
		if _, err := r.stored.ReadAt(r.held[:length], offset); err != nil {
			return 0, err
		}
		r.held = r.held[:length]
	}
	if n := copy(p, r.held[offset-r.from:]); n < len(p) {
		return n, io.EOF
	}
	return len(p), nil
}

package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"

	"github.com/reprise/reprise/internal/disk"
)

// A cursor reads a log forwards.
type cursor struct {
	log
	file   disk.File
	path   string
	offset int64  // of the next frame
	next   int64  // its first item
	limit  int64  // the first item of the following segment, as far as is known
	frames int64  // passed in this segment
	size   int64  // of the segment, when last looked at
	buffer []byte // for the next payload, if the last one is no longer needed
}

func (l log) cursor() *cursor { return &cursor{log: l} }

// errMissing means that a log ends before an item.
var errMissing = errors.New("it ends too soon")

// IsMissing reports whether an error is about a file, or a part of a log, that is not there.
func IsMissing(err error) bool { return errors.Is(err, errMissing) || errors.Is(err, fs.ErrNotExist) }

// read returns the frame that holds an item. It is quickest going forwards.
func (c *cursor) read(item int64) (disk.Header, []byte, error) {
	if item < c.next {
		if err := c.close(); err != nil {
			return disk.Header{}, nil, err
		}
	}
	if err := c.locate(item); err != nil {
		return disk.Header{}, nil, err
	}
	for {
		// Looking no further than the size keeps a frame that another process is
		// writing from passing for damage.
		segment := io.NewSectionReader(segmentReader{c}, 0, c.size)
		header, err := disk.ReadHeader(segment, c.offset)
		var payload []byte
		switch {
		case c.offset >= c.size:
			return header, nil, withWays(fmt.Errorf("%s is damaged: %w", c.path, errMissing))
		case err != nil:
		case header.IsSeal():
			// The segment may end here, and the log go on in one that is new.
			c.offset += disk.HeaderSize
			if c.offset >= c.size {
				return c.read(item)
			}
			continue
		case header.First != c.next:
			err = disk.ErrDamaged
		case item < header.First+header.Count:
			payload, err = header.ReadPayload(segment, c.offset, c.buffer)
		}
		if err != nil {
			return header, nil, withWays(disk.Unreadable(c.path, err))
		}
		c.offset, c.next, c.frames = c.offset+disk.HeaderSize+header.Length, c.next+header.Count, c.frames+1
		if item < c.next {
			return header, payload, nil
		}
	}
}

// locate moves to the segment that holds an item, and notes its size.
func (c *cursor) locate(item int64) (err error) {
	if c.file != nil && item < c.limit {
		if c.size, err = disk.Size(c.file); err != nil || c.offset < c.size {
			return err
		}
	}
	segments, err := listNumbered(c.files, c.folder, segmentSuffix)
	if err != nil {
		return err
	}
	after, _ := slices.BinarySearch(segments, item+1)
	if c.limit = math.MaxInt64; after < len(segments) {
		c.limit = segments[after]
	}
	if after == 0 {
		return withWays(fmt.Errorf("%s is damaged: %w", c.folder, errMissing))
	}
	if first := segments[after-1]; c.file == nil || c.segmentPath(first) != c.path {
		if err := c.close(); err != nil {
			return err
		}
		c.path, c.offset, c.next, c.frames = c.segmentPath(first), 0, first, 0
		if c.file, err = c.files.Open(c.path); err != nil {
			c.file = nil
			return err
		}
	}
	c.size, err = disk.Size(c.file)
	return err
}

// atTornEnd reports whether the read that just failed, with the error given,
// reached the end of a log whose frames are made durable one at a time. Only
// the last such frame can be torn, and only until it is sealed.
func (c *cursor) atTornEnd(err error) bool {
	if c.limit != math.MaxInt64 || !errors.Is(err, errMissing) && !errors.Is(err, disk.ErrDamaged) {
		return false
	}
	return c.offset >= c.size || disk.CheckTorn(c.file, c.offset, c.size) == nil
}

func (c *cursor) close() error {
	if c.file == nil {
		return nil
	}
	file := c.file
	c.file = nil
	return file.Close()
}

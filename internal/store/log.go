package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise/reprise/internal/disk"
)

// A log is a folder of segments, each a sequence of frames of numbered items.
// A segment is named after its first item and ends where the next one starts.
// So what a crash leaves after the last commit is never removed under a reader:
// a new segment hides it. Only a seal is ever written over.
type log struct {
	files  disk.FS
	folder string
	recent *recent
	// sealed says that nothing else counts its items, so each commit ends with a [disk.Seal].
	sealed bool
}

const (
	segmentSuffix = ".log"
	// A segment is closed at whichever comes first. The second bounds a seek.
	segmentBytes  = 64 << 20
	segmentWrites = 16 << 10

	// In a log that is pruned, a segment is also closed at a part of the log's size.
	smallSegmentBytes = 32 << 10
	segmentsHeld      = 8

	numberDigits = 16
)

func numberedPath(folder string, number int64, suffix string) string {
	return filepath.Join(folder, fmt.Sprintf("%0*d%s", numberDigits, number, suffix))
}

// listNumbered returns the numbers of the files with a suffix, ascending.
func listNumbered(files disk.FS, folder, suffix string) ([]int64, error) {
	names, err := files.List(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var numbers []int64
	for _, name := range names {
		digits, hasSuffix := strings.CutSuffix(name, suffix)
		if number, err := strconv.ParseInt(digits, 10, 64); hasSuffix && err == nil {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

func (l log) segmentPath(first int64) string { return numberedPath(l.folder, first, segmentSuffix) }

// measure returns about how many bytes the log holds, up to the size at which segments stop growing.
func (l log) measure() (bytes int64) {
	segments, _ := listNumbered(l.files, l.folder, segmentSuffix) // a failure only makes a segment smaller
	for i := 0; i < len(segments) && bytes < segmentsHeld*segmentBytes; i++ {
		if info, pruned := l.files.Stat(l.segmentPath(segments[i])); pruned == nil {
			bytes += info.Size()
		}
	}
	return bytes
}

// An appender adds frames to the end of a log.
type appender struct {
	log
	file         disk.File
	path         string
	spool        disk.Spool
	size, writes int64
	end          int64 // the number of the next item
	// pruned says that the log's start is removed in time, so segments must be a
	// small part of it. held is its size when the last segment was full.
	pruned bool
	held   int64
	// unsynced says that the last seal may not be durable.
	unsynced bool
}

// appendAt opens a log whose committed items are those before end.
func (l log) appendAt(end int64) (*appender, error) {
	if err := disk.MakeFolder(l.files, l.folder, folderMode); err != nil {
		return nil, err
	}
	a := &appender{log: l, end: end}
	if err := a.removeFrom(end); err != nil {
		return nil, err
	}
	if end > 0 {
		if reusable, err := a.reopen(); err != nil || reusable {
			return a, err
		}
	}
	return a, a.startSegment()
}

// removeFrom removes the segments that hold only uncommitted items.
func (l log) removeFrom(end int64) error {
	segments, err := listNumbered(l.files, l.folder, segmentSuffix)
	for _, first := range segments {
		if err == nil && first > end {
			err = l.files.Remove(l.segmentPath(first))
		}
	}
	return err
}

// reopen opens the segment with the last committed item, and reports whether
// the log can go on in it.
func (a *appender) reopen() (reusable bool, err error) {
	c := a.cursor()
	defer func() { err = errors.Join(err, c.close()) }()
	header, _, err := c.read(a.end - 1)
	if err != nil {
		return false, err
	}
	if a.file, err = disk.Reopen(a.files, c.path); err != nil {
		return false, err
	}
	// The last commit may be in the page cache only. If its sync failed, the system
	// now takes those pages for clean, so another sync alone would not write them.
	start := c.offset - disk.HeaderSize - header.Length
	if a.sealed {
		start = max(start-disk.HeaderSize, 0) // the seal before it shared that sync
	}
	frame := make([]byte, c.offset-start)
	if _, err := c.file.ReadAt(frame, start); err != nil {
		return false, err
	}
	if _, err := a.file.WriteAt(frame, start); err != nil {
		return false, err
	}
	a.path, a.size, a.writes = c.path, c.offset, c.frames
	reusable = c.limit > a.end && (c.size == c.offset || a.sealed && c.size <= c.offset+disk.HeaderSize)
	if err := a.file.Sync(); err != nil || !reusable {
		return false, err
	}
	return true, a.seal() // it may be missing, torn, or in the page cache only
}

// seal must follow a sync.
func (a *appender) seal() error {
	if !a.sealed {
		return nil
	}
	_, err := a.file.WriteAt(disk.Seal(a.size), a.size)
	a.size, a.unsynced = a.size+disk.HeaderSize, err == nil
	return err
}

func (a *appender) startSegment() (err error) {
	if err := a.close(); err != nil {
		return err
	}
	a.path, a.size, a.writes = a.segmentPath(a.end), 0, 0
	a.recent.forget(a.path)
	a.file, err = disk.Create(a.files, a.path)
	return err
}

// commit durably appends frames, which hold the items before end.
func (a *appender) commit(frames []byte, end int64) error {
	_, err := a.commitPieces([][]byte{frames}, end)
	return err
}

// commitBlocks durably appends a frame for each block, and spends them.
func (a *appender) commitBlocks(blocks ...Block) error {
	frames, end := make([][]byte, len(blocks)), a.end
	for i, block := range blocks {
		disk.PutHeader(*block.frame, end, block.Rows, block.checksum)
		frames[i], end = *block.frame, end+block.Rows
	}
	size, err := a.commitPieces(frames, end)
	if err != nil {
		return err
	}
	offset := a.size - size
	for i, block := range blocks {
		if a.recent != nil && size >= disk.LargeWrite {
			a.recent.keep(recentFrame{a.path, offset, block.frame})
		} else {
			blockMemory.Put(block.frame)
		}
		offset += int64(len(frames[i]))
	}
	return nil
}

func (a *appender) commitPieces(pieces [][]byte, end int64) (size int64, err error) {
	for _, piece := range pieces {
		size += int64(len(piece))
	}
	if size == 0 {
		return 0, nil
	}
	if a.size >= segmentBytes || a.writes >= segmentWrites || a.pruned && a.size >= max(smallSegmentBytes, a.held/segmentsHeld) {
		if a.pruned {
			a.held = a.measure()
		}
		if err := a.startSegment(); err != nil {
			return 0, err
		}
	}
	a.unsynced = false // if this fails, closing must not sync it
	if err := cmp.Or(a.spool.Append(a.file, a.size, pieces...), a.spool.Flush()); err != nil {
		return 0, err
	}
	a.size, a.writes, a.end = a.size+size, a.writes+1, end
	if err := a.file.SyncData(); err != nil {
		return 0, err
	}
	return size, a.seal()
}

func (a *appender) close() (err error) {
	if a == nil || a.file == nil {
		return nil
	}
	file := a.file
	if a.file = nil; a.unsynced {
		a.unsynced, err = false, file.SyncData()
	}
	return errors.Join(err, file.Close())
}

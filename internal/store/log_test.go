package store

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"golang.org/x/sync/errgroup"

	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/disk/disktest"
)

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// addItems commits frames of three items up to end, each labelled with its
// first. Every fourth frame fills its segment.
func addItems(a *appender, end int64, label string) error {
	for first := a.end; first < end; first += 3 {
		if first > 0 && first%12 == 0 && a.size > 0 {
			a.writes = segmentWrites
		}
		if err := a.commit(disk.AppendFrame(nil, first, 3, fmt.Append(nil, label, first)), first+3); err != nil {
			return err
		}
	}
	return nil
}

func extendLog(t *testing.T, l log, from, end int64, label string) {
	t.Helper()
	a, err := l.appendAt(from)
	succeed(t, err)
	succeed(t, errors.Join(addItems(a, end, label), a.close()))
}

func checkItem(c *cursor, item int64, label string) error {
	header, payload, err := c.read(item)
	if first := item - item%3; err == nil && (header.First != first || string(payload) != fmt.Sprint(label, first)) {
		return fmt.Errorf("item %d is in frame %+v, which holds %q", item, header, payload)
	}
	return err
}

func requireNumbered(t *testing.T, files disk.FS, folder, suffix string, want ...int64) {
	t.Helper()
	if got, err := listNumbered(files, folder, suffix); err != nil || !slices.Equal(got, want) {
		t.Fatalf("the %s files are %v, want %v (%v)", suffix, got, want, err)
	}
}

func TestLogSeeksAcrossSegments(t *testing.T) {
	l := log{files: disktest.New(), folder: "/log"}
	extendLog(t, l, 0, 18, "a")
	extendLog(t, l, 18, 39, "a")
	requireNumbered(t, l.files, l.folder, segmentSuffix, 0, 12, 24, 36)
	for start := range int64(39) {
		for _, stride := range []int64{3, 7, 25} {
			c := l.cursor()
			for item := start; item < 39; item += stride {
				succeed(t, checkItem(c, item, "a"))
			}
			if _, _, err := c.read(39); !errors.Is(err, errMissing) {
				t.Fatalf("past the end: %v", err)
			}
			succeed(t, c.close())
		}
	}
}

func TestLogHidesWhatWasNotCommitted(t *testing.T) {
	for end := int64(0); end <= 30; end += 3 {
		l := log{files: disktest.New(), folder: "/log"}
		extendLog(t, l, 0, 30, "old")
		extendLog(t, l, end, 42, "new")
		c := l.cursor()
		for item := int64(0); item < 42; item += 3 {
			succeed(t, checkItem(c, item, map[bool]string{true: "old", false: "new"}[item < end]))
		}
		succeed(t, c.close())
	}
}

func TestLogWithALostSegmentIsDamagedAndNotTorn(t *testing.T) {
	for _, lost := range []int64{0, 12} {
		l := log{files: disktest.New(), folder: "/log"}
		extendLog(t, l, 0, 30, "a")
		succeed(t, l.files.Remove(l.segmentPath(lost)))
		c := l.cursor()
		if _, _, err := c.read(lost + 4); err == nil || !strings.Contains(err.Error(), "is damaged") || c.atTornEnd(err) {
			t.Errorf("without segment %d: %v", lost, err)
		}
	}
}

// After a sync has failed, another one reports success and writes nothing.
func TestLogWritesItsLastFrameAgainBeforeItTrustsASync(t *testing.T) {
	d := disktest.New()
	l := log{files: d, folder: "/log"}
	extendLog(t, l, 0, 6, "a")
	var steps []string
	d.BeforeWrite = func(op errorfs.Op) error {
		if op.Path == l.segmentPath(0) && op.Kind == errorfs.OpFileWriteAt {
			steps = append(steps, fmt.Sprint("write at ", op.Offset))
		} else if op.Path == l.segmentPath(0) && op.Kind == errorfs.OpFileSync {
			steps = append(steps, "sync")
		}
		return nil
	}
	extendLog(t, l, 6, 6, "a")
	if want := []string{fmt.Sprint("write at ", disk.HeaderSize+len("a0")), "sync"}; !slices.Equal(steps, want) {
		t.Errorf("got %q, want %q", steps, want)
	}
}

func TestLogIsReadBesideItsWriter(t *testing.T) {
	const end = 300
	l := log{files: disk.System(), folder: t.TempDir()}
	a, err := l.appendAt(0)
	succeed(t, err)
	var writer errgroup.Group
	var finished atomic.Bool
	writer.Go(func() error {
		defer finished.Store(true)
		return errors.Join(addItems(a, end, "a"), a.close())
	})
	c := l.cursor()
	for item := int64(0); item < end && !t.Failed(); {
		wasFinished := finished.Load()
		if err := checkItem(c, item, "a"); err == nil {
			item += 3
		} else if wasFinished || !c.atTornEnd(err) {
			t.Errorf("item %d: %v", item, err)
		}
	}
	succeed(t, errors.Join(writer.Wait(), c.close()))
}

func TestLargeWritesReadTheSameFromMemoryAndFromTheDisk(t *testing.T) {
	l := log{files: disk.System(), folder: t.TempDir(), recent: &recent{}}
	payload := func(label string, item int64) []byte { return bytes.Repeat(fmt.Append(nil, label, item), 50_000) }
	// The second writer replaces the segment, of which nothing has been read.
	for _, label := range []string{"lost", "kept"} {
		a, err := l.appendAt(0)
		for item := int64(0); item < 3 && err == nil; item++ {
			frame := append(make([]byte, disk.HeaderSize), payload(label, item)...)
			err = a.commitBlocks(Block{Rows: 1, checksum: disk.Checksum(frame), frame: &frame})
		}
		if err != nil || a.close() != nil {
			t.Fatal(err)
		}
	}
	c := l.cursor()
	defer c.close() //nolint:errcheck // it only reads
	for _, item := range []int64{0, 1, 2, 0, 1, 2} {
		if _, got, err := c.read(item); err != nil || !bytes.Equal(got, payload("kept", item)) {
			t.Fatalf("item %d starts with %.10q (%v)", item, got, err)
		}
	}
	if l.recent.bytes != 0 {
		t.Errorf("%d bytes are held after they were read", l.recent.bytes)
	}
}

func TestAPrunedLogDoesNotGrowWithItsAge(t *testing.T) {
	const kept, itemBytes = 100, 4 << 10
	l := log{files: disktest.New(), folder: "/log"}
	a, err := l.appendAt(0)
	succeed(t, err)
	a.pruned = true
	for item := range int64(20 * kept) {
		succeed(t, errors.Join(a.commit(disk.AppendFrame(nil, item, 1, make([]byte, itemBytes)), item+1), l.prune(item-kept)))
		if bytes := l.measure(); bytes > kept*itemBytes*5/4 {
			t.Fatalf("after %d items the log has %d bytes", item, bytes)
		}
	}
	succeed(t, a.close())
}

package kafka

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/klauspost/compress/s2"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise/reprise/internal/disk"
)

// A file ends at a share of its topic's archive, so that removing whole files
// suits any size. The upper limits bound a recovery's scan, and an index.
const (
	filesPerTopic = 8
	minFileBytes  = 256 << 10
	maxFileBytes  = 256 << 20
	maxFileRuns   = 1 << 17
)

// A packer makes parcels, for any number of goroutines.
type packer struct{ buffers sync.Pool }

type packBuffers struct{ plain, compressed []byte }

// pack checks the batches too, since a damaged one would outlive the broker's repair.
func (p *packer) pack(partition int32, r run) (parcel, error) {
	b, _ := p.buffers.Get().(*packBuffers)
	if b == nil {
		b = &packBuffers{}
	}
	defer p.buffers.Put(b)
	b.plain = b.plain[:0]
	compressible := false
	for i := range r.batches {
		if !r.batches[i].intact() {
			return nil, damaged(&r.batches[i])
		}
		b.plain, compressible = append(b.plain, r.batches[i].raw...), compressible || r.batches[i].codec() == kgo.CodecNone
	}
	var prefix [parcelPrefix]byte
	binary.LittleEndian.PutUint32(prefix[:], uint32(partition))
	body := b.plain
	if compressible {
		if b.compressed = s2.Encode(b.compressed[:cap(b.compressed)], body); len(b.compressed) < len(body) {
			body, prefix[compressedAt] = b.compressed, 1
		}
	}
	return slices.Concat(prefix[:], body), nil
}

// store keeps the parcel of the offsets [from, to), as far as the first of them
// that is stored already, and returns where that is. With no parcel it only tells.
func (a *Archive) store(topic uint64, partition int32, from, to int64, packed parcel) (end int64, err error) {
	if a == nil {
		return to, nil
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	start, end := a.covered(topic+uint64(partition)).gap(from, min(to, from+math.MaxUint32))
	if start > from {
		return from, nil
	}
	if packed == nil || a.readOnly {
		return end, nil
	}
	if err := a.append(topic, from, end, packed); err != nil {
		return from, a.unwritable(err)
	}
	return end, nil
}

func (a *Archive) append(topic uint64, from, to int64, packed parcel) error {
	f, err := a.tail(topic)
	if err != nil {
		return err
	}
	a.frame = disk.AppendFrame(a.frame[:0], from, to-from, packed)
	if _, err = f.writer.WriteAt(a.frame, f.length); err == nil {
		err = a.note(f, from, to, packed)
	}
	if t := a.topics[topic]; err != nil || f.runs >= maxFileRuns || f.length >= min(max(t.bytes/filesPerTopic, minFileBytes), maxFileBytes) {
		t.tail = nil
	}
	return err
}

// tail returns the file that a topic's next run goes to.
func (a *Archive) tail(topic uint64) (*archiveFile, error) {
	if a.closed {
		return nil, fs.ErrClosed
	}
	if t := a.topics[topic]; t != nil && t.tail != nil {
		return t.tail, nil
	}
	if !a.hasFolder {
		if err := disk.MakeFolder(a.files, a.folder, 0o700); err != nil {
			return nil, err
		}
		a.hasFolder = true
	}
	name := fmt.Sprintf(namePattern, a.next, topic, rand.Uint32())
	writer, err := a.files.Create(a.files.PathJoin(a.folder, name), vfs.WriteCategoryUnspecified)
	if err != nil {
		return nil, err
	}
	f := a.addFile(name, topic)
	f.writer, f.entries, f.unnamed = writer, map[uint64][]stored{}, true
	a.next, a.unsealed, a.topics[topic].tail = a.next+1, append(a.unsealed, f), f
	return f, nil
}

// Sync makes durable all that has been handed to readers. It costs nothing if
// there is nothing new, and holds up neither reading nor storing.
func (a *Archive) Sync() error {
	if a == nil || a.readOnly {
		return nil
	}
	a.syncing.Lock()
	defer a.syncing.Unlock()
	if a.failure == nil {
		if err := a.flush(); err != nil {
			a.failure = a.unwritable(err)
		}
	}
	return a.failure
}

func (a *Archive) flush() error {
	var dirty, whole []*archiveFile
	var lengths []int64 // of the dirty ones
	unnamed := false
	a.mutex.Lock()
	for _, f := range a.unsealed {
		if f.dirty {
			dirty, lengths = append(dirty, f), append(lengths, f.length)
		}
		if a.topics[f.topic].tail != f {
			whole = append(whole, f)
		}
		unnamed, f.dirty, f.unnamed = unnamed || f.unnamed, false, false
	}
	a.mutex.Unlock()
	for i, f := range dirty {
		if f.writer == nil { // A process that was killed left it, perhaps unsynced.
			if err := a.reopen(f, lengths[i]); err != nil {
				return err
			}
		}
		if err := f.writer.SyncData(); err != nil {
			return err
		}
		if err := a.vouch(f, lengths[i]); err != nil {
			return err
		}
	}
	if unnamed {
		if err := disk.SyncFolder(a.files, a.folder); err != nil {
			return err
		}
	}
	for _, f := range whole {
		if err := a.seal(f); err != nil {
			return err
		}
	}
	return nil
}

// vouch records in a file how much of it is durable, so that damage there cannot pass for a torn end.
func (a *Archive) vouch(f *archiveFile, durable int64) error {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	_, err := f.writer.WriteAt(disk.Seal(durable), f.length)
	if err == nil {
		a.grow(f, f.length+disk.HeaderSize)
	}
	return err
}

func (a *Archive) seal(f *archiveFile) error {
	if err := f.writer.SyncData(); err != nil { // for what vouch wrote last
		return err
	}
	if err := errors.Join(f.close(), disk.Replace(a.files, f.path+indexSuffix, f.index())); err != nil {
		return err
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	f.entries, a.unsealed = nil, slices.DeleteFunc(a.unsealed, func(other *archiveFile) bool { return other == f })
	return nil
}

func (a *Archive) unwritable(err error) error {
	return fmt.Errorf("cannot archive records in %s: %w", a.folder, err)
}

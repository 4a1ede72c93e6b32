package kafka

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/disk"
)

// An Archive keeps the runs that were fetched from topics which may lose them.
// All the sources of a state folder share one, and may use it at once. An offset
// is stored only once, so they all read the same records.
//
// A nil *Archive holds nothing, and stores nothing.
type Archive struct {
	files    disk.FS
	folder   string
	readOnly bool

	// syncing is taken before mutex, by whoever syncs or closes files. It is held
	// while they wait for the disk, and mutex is not.
	syncing sync.Mutex
	failure error // of a sync, which a second try would only hide

	mutex      sync.Mutex
	loaded     bool
	hasFolder  bool
	closed     bool
	next       uint64 // the number of the next file
	known      map[string]*archiveFile
	unsealed   []*archiveFile
	topics     map[uint64]*archivedTopic     // by identity
	partitions map[uint64]*archivedPartition // by identity
	floors     map[uint64]int64              // the first offsets that the last Prune kept
	frame      []byte
}

type archivedTopic struct {
	tail  *archiveFile // nil to start another
	bytes int64
}

type archivedPartition struct {
	spans   spans // by file
	covered spans // regardless of file
	recent  []loadedIndex
}

// OpenArchive returns the archive in a folder, which is read at first use and
// created once there is something to store. One that is readOnly follows an owner
// in another process.
func OpenArchive(files disk.FS, folder string, readOnly bool) *Archive {
	return &Archive{
		files: files, folder: folder, readOnly: readOnly,
		known: map[string]*archiveFile{}, topics: map[uint64]*archivedTopic{}, partitions: map[uint64]*archivedPartition{},
	}
}

// refresh reads the folder if that is needed: once for its owner, and each time
// for anyone else.
func (a *Archive) refresh() (err error) {
	if a == nil {
		return nil
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.loaded && !a.readOnly {
		return nil
	}
	// A file that was only half read must be neither used nor sealed.
	defer func() {
		if err != nil {
			a.forget(func(*archiveFile) bool { return true })
		}
	}()
	names, err := a.files.List(a.folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return disk.Unreadable(a.folder, err)
	}
	slices.Sort(names)
	listed := func(name string) bool { _, found := slices.BinarySearch(names, name); return found }
	a.forget(func(f *archiveFile) bool { return !listed(f.name) || f.entries != nil && listed(f.name+indexSuffix) })
	for _, name := range names {
		if err := a.loadFile(name, listed); err != nil && (!a.readOnly || !errors.Is(err, fs.ErrNotExist)) {
			return err
		}
	}
	a.loaded = true
	return nil
}

func (a *Archive) loadFile(name string, listed func(string) bool) error {
	if data, _, isIndex := strings.Cut(name, indexSuffix); isIndex {
		if a.readOnly || listed(data) && name == data+indexSuffix {
			return nil
		}
		return a.files.Remove(a.files.PathJoin(a.folder, name)) // A crash left it.
	}
	f := a.known[name]
	if f == nil {
		var number, topic uint64
		if _, err := fmt.Sscanf(name, namePattern, &number, &topic, new(uint64)); err != nil {
			return nil
		}
		a.next, f = max(a.next, number+1), a.addFile(name, topic)
		if listed(name + indexSuffix) {
			return a.loadSummary(f)
		}
		f.entries, f.dirty, f.unnamed = map[uint64][]stored{}, true, true
		a.unsealed = append(a.unsealed, f)
	}
	if f.entries == nil {
		return nil
	}
	return a.scan(f)
}

func (a *Archive) addFile(name string, topic uint64) *archiveFile {
	if a.topics[topic] == nil {
		a.topics[topic] = &archivedTopic{}
	}
	a.known[name] = &archiveFile{name: name, path: a.files.PathJoin(a.folder, name), topic: topic}
	return a.known[name]
}

// claim notes that a file holds some offsets of a partition.
func (a *Archive) claim(partition uint64, s span) {
	p := a.partitions[partition]
	if p == nil {
		p = &archivedPartition{}
		a.partitions[partition] = p
	}
	p.spans.add(s)
	p.covered.add(span{from: s.from, to: s.to})
}

// forget drops some files from memory, and returns them.
func (a *Archive) forget(drops func(*archiveFile) bool) (dropped []*archiveFile) {
	for name, f := range a.known {
		if !drops(f) {
			continue
		}
		topic := a.topics[f.topic]
		if topic.bytes -= f.length; topic.tail == f {
			topic.tail = nil
		}
		f.forgotten, dropped = true, append(dropped, f)
		delete(a.known, name)
	}
	if len(dropped) == 0 {
		return nil
	}
	a.unsealed = slices.DeleteFunc(a.unsealed, func(f *archiveFile) bool { return f.forgotten })
	for identity, p := range a.partitions {
		p.spans, p.covered = slices.DeleteFunc(p.spans, func(s span) bool { return s.file.forgotten }), nil
		for _, s := range p.spans {
			p.covered.add(span{from: s.from, to: s.to})
		}
		if len(p.spans) == 0 {
			delete(a.partitions, identity)
		}
	}
	return dropped
}

// covered returns what is stored of a partition. The caller holds the mutex.
func (a *Archive) covered(partition uint64) spans {
	if p := a.partitions[partition]; p != nil {
		return p.covered
	}
	return nil
}

// holds reports whether an offset is stored.
func (a *Archive) holds(partition uint64, offset int64) bool {
	if a == nil {
		return false
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	_, found := a.covered(partition).at(offset)
	return found
}

// reach returns the earliest offset from which a partition can be read with no
// gap, if the broker has it from start on. What a Prune gave up does not count,
// even while it shares a file with records that are needed.
func (a *Archive) reach(partition uint64, start int64) int64 {
	if a == nil {
		return start
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if s, found := a.covered(partition).at(start - 1); found {
		return min(start, max(s.from, a.floors[partition]))
	}
	return start
}

// lacks returns the first of the offsets [from, to) that the last Prune asked
// for, and that is not stored.
func (a *Archive) lacks(partition uint64, from, to int64) (offset int64, found bool) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	floor, listed := a.floors[partition]
	offset, _ = a.covered(partition).gap(max(from, floor), to)
	return offset, listed && offset < to
}

// Prune gives up what is before the least Offset that is listed for an Identity,
// and all of a topic that is not listed. A partition that is not listed is kept if
// its topic is. Only whole files are removed.
func (a *Archive) Prune(keep []connector.Partition) error {
	if a == nil || a.readOnly {
		return nil
	}
	err := a.refresh()
	if err != nil {
		return err
	}
	floors := map[uint64]int64{}
	for _, p := range keep {
		if least, listed := floors[p.Identity]; !listed || p.Offset < least {
			floors[p.Identity] = p.Offset
		}
	}
	for _, f := range a.release(keep, floors) {
		err = errors.Join(err, f.close())
		for _, path := range []string{f.path + indexSuffix, f.path} {
			if failure := a.files.Remove(path); !errors.Is(failure, fs.ErrNotExist) {
				err = errors.Join(err, failure)
			}
		}
	}
	return err
}

// release forgets the files that are not needed, and returns them.
func (a *Archive) release(keep []connector.Partition, floors map[uint64]int64) []*archiveFile {
	a.syncing.Lock()
	defer a.syncing.Unlock()
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.floors = floors
	for _, f := range a.known {
		f.needed = false
	}
	for identity, p := range a.partitions {
		floor, base := floors[identity], p.spans[0].file.topic
		if !slices.ContainsFunc(keep, func(p connector.Partition) bool { return p.Identity-base <= math.MaxInt32 }) {
			continue
		}
		topic := a.topics[base]
		for _, s := range p.spans {
			// A file that went on growing could never be removed.
			if s.file == topic.tail && s.from < floor {
				topic.tail = nil
			}
			s.file.needed = s.file.needed || s.to > floor
		}
	}
	return a.forget(func(f *archiveFile) bool { return !f.needed })
}

// Close makes everything durable, and ends all use of the archive.
func (a *Archive) Close() error {
	if a == nil {
		return nil
	}
	a.mutex.Lock()
	a.closed = true
	for _, topic := range a.topics {
		topic.tail = nil
	}
	a.mutex.Unlock()
	err := a.Sync()
	a.syncing.Lock()
	defer a.syncing.Unlock()
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for _, f := range a.unsealed {
		err = errors.Join(err, f.close())
	}
	return err
}

package kafka

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strconv"
	"sync"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/disk"
)

// spoolFileBytes is the size at which the next file is started.
const spoolFileBytes = 16 << 20

// A frame's payload starts with the identity of the partition, and the end of the
// run. The batches follow, as they were fetched.
const spoolPrefixBytes = 16

// A spool keeps the runs that were fetched from a compacted topic, so that a
// recovery reads what the first reading did. It is numbered files of frames, each
// file written by one process. A partition's runs never overlap.
type spool struct {
	files    disk.FS
	folder   string
	readOnly bool

	mutex   sync.Mutex
	runs    map[uint64][]spooled // by the partition's identity, in order
	numbers []int                // of the files, in order
	tail    disk.File            // the last of them, or nil to start another
	length  int64
}

// spooled is where the run of the offsets [from, to) is.
type spooled struct {
	from, to int64
	file     int
	at       int64
}

// openSpool indexes a folder. With no folder, the spool holds nothing.
func openSpool(files disk.FS, folder string, readOnly bool) (*spool, error) {
	s := &spool{files: files, folder: folder, readOnly: readOnly, runs: map[uint64][]spooled{}}
	if files == nil || folder == "" {
		s.readOnly = true
		return s, nil
	}
	names, err := files.List(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, disk.Unreadable(folder, err)
	}
	for _, name := range names {
		if number, err := strconv.Atoi(name); err == nil {
			s.numbers = append(s.numbers, number)
		}
	}
	slices.Sort(s.numbers)
	for _, number := range s.numbers {
		if err := s.index(number); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, disk.Unreadable(s.path(number), err)
		}
	}
	return s, nil
}

func (s *spool) path(number int) string {
	return s.files.PathJoin(s.folder, fmt.Sprintf("%08d", number))
}

// index stops at a frame that is torn or damaged. Its records are then fetched
// again, and the journal's digests tell whether they are still the same.
func (s *spool) index(number int) error {
	if !s.readOnly {
		// A process that was killed may not have synced its last frame.
		file, err := disk.Reopen(s.files, s.path(number))
		if err != nil {
			return err
		}
		if err := errors.Join(file.Sync(), file.Close()); err != nil {
			return err
		}
	}
	file, err := s.files.Open(s.path(number))
	if err != nil {
		return err
	}
	defer file.Close()
	var payload []byte
	for at := int64(0); ; at += disk.HeaderSize + int64(len(payload)) {
		header, err := disk.ReadHeader(file, at)
		if err == nil {
			payload, err = header.ReadPayload(file, at, payload)
		}
		if errors.Is(err, disk.ErrDamaged) || err == nil && len(payload) < spoolPrefixBytes {
			return nil
		} else if err != nil {
			return err
		}
		s.insert(binary.LittleEndian.Uint64(payload), spooled{header.First, int64(binary.LittleEndian.Uint64(payload[8:])), number, at})
	}
}

// after returns the index of the first run that ends after an offset.
func (s *spool) after(partition uint64, offset int64) int {
	i, _ := slices.BinarySearchFunc(s.runs[partition], offset+1, func(r spooled, end int64) int { return cmp.Compare(r.to, end) })
	return i
}

// insert replaces any runs that overlap. Those were pruned before this one was
// written, and remain only because they share a file with others.
func (s *spool) insert(partition uint64, r spooled) {
	runs, first := s.runs[partition], s.after(partition, r.from)
	last := first
	for last < len(runs) && runs[last].from < r.to {
		last++
	}
	s.runs[partition] = slices.Replace(runs, first, last, r)
}

// read returns the run that covers an offset, if there is one.
func (s *spool) read(partition uint64, offset int64) (r run, found bool, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	runs := s.runs[partition][s.after(partition, offset):]
	if len(runs) == 0 || runs[0].from > offset {
		return run{}, false, nil
	}
	path := s.path(runs[0].file)
	file, err := s.files.Open(path)
	if s.readOnly && errors.Is(err, fs.ErrNotExist) { // The folder's owner has pruned it.
		return run{}, false, nil
	} else if err != nil {
		return run{}, false, disk.Unreadable(path, err)
	}
	defer file.Close()
	payload, err := disk.ReadFrame(file, runs[0].at, nil)
	if err != nil {
		return run{}, false, disk.Unreadable(path, err)
	}
	batches, err := splitBatches(payload[spoolPrefixBytes:])
	return run{runs[0].from, runs[0].to, batches}, true, disk.Unreadable(path, err)
}

// write durably stores a run whose start is not covered yet. It returns the run,
// cut short where a stored one begins.
func (s *spool) write(partition uint64, r run) (run, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if later := s.runs[partition][s.after(partition, r.from):]; len(later) > 0 && later[0].from > r.from {
		r.to = min(r.to, later[0].from)
	}
	if s.readOnly {
		return r, nil
	}
	payload := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, partition), uint64(r.to))
	for i := range r.batches {
		payload = append(payload, r.batches[i].raw...)
	}
	at, err := s.append(disk.AppendFrame(nil, r.from, 0, payload))
	if err != nil {
		return run{}, fmt.Errorf("cannot keep the records of a compacted topic in %s: %w", s.folder, errors.Join(err, s.seal()))
	}
	s.insert(partition, spooled{r.from, r.to, s.numbers[len(s.numbers)-1], at})
	return r, nil
}

func (s *spool) append(frame []byte) (at int64, err error) {
	if s.tail == nil || s.length >= spoolFileBytes {
		if err := s.startFile(); err != nil {
			return 0, err
		}
	}
	at, s.length = s.length, s.length+int64(len(frame))
	if _, err := s.tail.Write(frame); err != nil {
		return 0, err
	}
	return at, s.tail.SyncData()
}

func (s *spool) startFile() (err error) {
	if err := errors.Join(s.seal(), disk.MakeFolder(s.files, s.folder, 0o700)); err != nil {
		return err
	}
	number := 0
	if len(s.numbers) > 0 {
		number = s.numbers[len(s.numbers)-1] + 1
	}
	if s.tail, err = disk.Create(s.files, s.path(number)); err == nil {
		s.numbers, s.length = append(s.numbers, number), 0
	}
	return err
}

func (s *spool) seal() error {
	tail := s.tail
	if s.tail = nil; tail == nil {
		return nil
	}
	return tail.Close()
}

// reach returns the earliest offset from which a partition can be read with no
// gap, if the broker has it from start on.
func (s *spool) reach(partition uint64, start int64) int64 {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	runs := s.runs[partition]
	for i := s.after(partition, start-1); 0 <= i && i < len(runs) && runs[i].from < start && start <= runs[i].to; i-- {
		start = runs[i].from
	}
	return start
}

// prune removes the files that hold nothing at or after the given positions.
func (s *spool) prune(partitions []connector.Partition) error {
	if s.readOnly {
		return nil
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, p := range partitions {
		s.runs[p.Identity] = slices.Delete(s.runs[p.Identity], 0, s.after(p.Identity, p.Offset))
	}
	needed := map[int]bool{}
	for partition, runs := range s.runs {
		// A process that never made a step may have left runs of another topic.
		if len(partitions) > 0 && partition-partitions[0].Identity > math.MaxInt32 {
			delete(s.runs, partition)
			continue
		}
		for _, r := range runs {
			needed[r.file] = true
		}
	}
	err := s.seal()
	s.numbers = slices.DeleteFunc(s.numbers, func(number int) bool {
		if !needed[number] {
			err = errors.Join(err, s.files.Remove(s.path(number)))
		}
		return !needed[number]
	})
	return err
}

func (s *spool) close() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.seal()
}

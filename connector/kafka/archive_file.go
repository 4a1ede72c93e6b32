package kafka

import (
	"encoding/binary"
	"io"
	"maps"
	"slices"
	"sort"

	"github.com/klauspost/compress/s2"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/disk"
)

// A file's name is its number, its topic's identity, and a random word that keeps
// it from ever being taken for an earlier file.
const namePattern, indexSuffix = "%010d-%016x-%08x", ".index"

// An archiveFile is runs of one topic, in the order of their arrival. Each is a
// frame whose items are its offsets. A [disk.Seal] follows each sync.
//
// It is sealed for good by an index beside it, once it is whole and durable. An index is
// a frame with a summary, and then one for each partition, which lists its runs.
type archiveFile struct {
	name, path string
	topic      uint64
	length     int64
	lastSeal   int64 // where the last one that was scanned is, or 0
	runs       int
	entries    map[uint64][]stored // by partition, in order; nil once it is sealed
	writer     disk.File
	// Dirty and unnamed say that its bytes, and its name, may not be durable.
	dirty, unnamed    bool
	needed, forgotten bool
}

func (f *archiveFile) close() error {
	writer := f.writer
	if f.writer = nil; writer == nil {
		return nil
	}
	return writer.Close()
}

// stored says where the frame of the offsets [from, to) is. Weight is the size of
// its batches.
type stored struct{ from, to, at, size, weight int64 }

func storedAfter(entries []stored, offset int64) int {
	return sort.Search(len(entries), func(i int) bool { return entries[i].to > offset })
}

// codeEntries stores differences, which are short.
func codeEntries(entries *[]stored) func(*codec.Coder) {
	return func(c *codec.Coder) {
		var last stored
		codec.Slice(c, entries, func(e *stored, c *codec.Coder) {
			d := stored{e.from - last.to, e.to - e.from, e.at - last.at, e.size, e.weight}
			for _, field := range [...]*int64{&d.from, &d.to, &d.at, &d.size, &d.weight} {
				codec.Int(c, field)
			}
			if last = (stored{last.to + d.from, last.to + d.from + d.to, last.at + d.at, d.size, d.weight}); *e != last {
				*e = last
			}
		})
	}
}

// A summary is all that is read of a sealed file until its records are wanted.
type summary struct {
	length     int64
	partitions []partitionSummary
}

type partitionSummary struct {
	identity uint64
	spans    []span
	at       int64 // of its list of runs, from the end of the summary
}

func (s *summary) code(c *codec.Coder) {
	codec.Int(c, &s.length)
	codec.Slice(c, &s.partitions, func(p *partitionSummary, c *codec.Coder) {
		codec.Word(c, &p.identity)
		codec.Int(c, &p.at)
		codec.Slice(c, &p.spans, func(s *span, c *codec.Coder) {
			codec.Int(c, &s.from)
			codec.Int(c, &s.to)
		})
	})
}

// index returns the contents of the index of a file that no longer grows.
func (f *archiveFile) index() []byte {
	whole, lists := summary{length: f.length}, []byte(nil)
	for _, identity := range slices.Sorted(maps.Keys(f.entries)) {
		entries, merged := f.entries[identity], spans(nil)
		for _, e := range entries {
			merged.add(span{from: e.from, to: e.to})
		}
		whole.partitions = append(whole.partitions, partitionSummary{identity, merged, int64(len(lists))})
		lists = append(lists, disk.EncodeRecord(0, codeEntries(&entries))...)
	}
	return append(disk.EncodeRecord(0, whole.code), lists...)
}

func (a *Archive) loadSummary(f *archiveFile) error {
	var whole summary
	if err := disk.Load(a.files, f.path+indexSuffix, whole.code); err != nil {
		return err
	}
	f.length = whole.length
	a.topics[f.topic].bytes += f.length
	for _, p := range whole.partitions {
		for _, s := range p.spans {
			a.claim(p.identity, span{s.from, s.to, f})
		}
	}
	return nil
}

// readEntries returns a partition's runs in a sealed file.
func (a *Archive) readEntries(f *archiveFile, partition uint64) (entries []stored, err error) {
	path := f.path + indexSuffix
	file, err := a.files.Open(path)
	if err != nil {
		return nil, disk.Unreadable(path, err)
	}
	defer file.Close()
	var whole summary
	payload, err := disk.ReadFrame(file, 0, nil)
	if err == nil {
		err = codec.Decode(payload, whole.code)
	}
	i := slices.IndexFunc(whole.partitions, func(p partitionSummary) bool { return p.identity == partition })
	if err == nil && i >= 0 {
		if payload, err = disk.ReadFrame(file, disk.HeaderSize+int64(len(payload))+whole.partitions[i].at, payload); err == nil {
			err = codec.Decode(payload, codeEntries(&entries))
		}
	}
	return entries, disk.Unreadable(path, err)
}

// scan takes in the frames that an unsealed file has gained. It stops at a torn
// one, which no step can have relied on, or which is still being written.
func (a *Archive) scan(f *archiveFile) error {
	file, err := a.files.Open(f.path)
	if err != nil {
		return disk.Unreadable(f.path, err)
	}
	defer file.Close()
	size, err := disk.Size(file)
	if err == nil && size > f.length {
		size, err = disk.Scan(file, f.length, size, func(at int64, header disk.Header, payload []byte) error {
			a.skipSeals(f, at)
			return a.note(f, header.First, header.First+header.Count, payload)
		})
		a.skipSeals(f, size)
	}
	return disk.Unreadable(f.path, err)
}

func (a *Archive) skipSeals(f *archiveFile, to int64) {
	if to > f.length {
		f.lastSeal = to - disk.HeaderSize
	}
	a.grow(f, to)
}

// reopen takes over a file that another process left, and writes again what no seal covers. If its
// sync failed, the system now takes those pages for clean, so another sync alone would not write them.
func (a *Archive) reopen(f *archiveFile, length int64) (err error) {
	if f.writer, err = disk.Reopen(a.files, f.path); err != nil {
		return err
	}
	var seal disk.Header
	if f.lastSeal > 0 {
		if seal, err = disk.ReadHeader(f.writer, f.lastSeal); err != nil {
			return err
		}
	}
	_, err = io.Copy(io.NewOffsetWriter(f.writer, seal.First), io.NewSectionReader(f.writer, seal.First, length-seal.First))
	return err
}

// grow sets the length of a file.
func (a *Archive) grow(f *archiveFile, length int64) {
	a.topics[f.topic].bytes += length - f.length
	f.length = length
}

// note takes in the frame that follows what is known of a file.
func (a *Archive) note(f *archiveFile, from, to int64, payload parcel) error {
	weight, err := payload.weight()
	if err != nil {
		return err
	}
	partition, e := f.topic+uint64(payload.partition()), stored{from, to, f.length, disk.HeaderSize + int64(len(payload)), weight}
	f.entries[partition] = slices.Insert(f.entries[partition], storedAfter(f.entries[partition], from), e)
	f.runs, f.dirty = f.runs+1, true
	a.grow(f, f.length+e.size)
	a.claim(partition, span{from, to, f})
	return nil
}

// A parcel is the payload of a run's frame: the partition's number (4 bytes),
// whether S2 compresses the rest (1), and the batches as they were fetched.
type parcel []byte

const compressedAt, parcelPrefix = 4, 5

func (p parcel) partition() uint32 { return binary.LittleEndian.Uint32(p) }

func (p parcel) weight() (int64, error) {
	if len(p) < parcelPrefix {
		return 0, disk.ErrDamaged
	} else if p[compressedAt] == 0 {
		return int64(len(p) - parcelPrefix), nil
	}
	size, err := s2.DecodedLen(p[parcelPrefix:])
	return int64(size), err
}

// unpack appends the batches to data.
func (p parcel) unpack(data []byte) ([]byte, error) {
	weight, err := p.weight()
	if err != nil {
		return nil, err
	} else if p[compressedAt] == 0 {
		return append(data, p[parcelPrefix:]...), nil
	}
	start := len(data)
	data = slices.Grow(data, int(weight))[:start+int(weight)]
	_, err = s2.Decode(data[start:], p[parcelPrefix:])
	return data, err
}

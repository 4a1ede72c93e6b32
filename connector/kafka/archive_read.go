package kafka

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/reprise/reprise/internal/disk"
)

const (
	// recentIndexes is how many sealed files of a partition keep their list of runs
	// in memory: one for each of a few readers.
	recentIndexes = 4
	// Frames this close are read in one call, with whatever lies between them, up
	// to maxWindowBytes.
	maxSkippedBytes, maxWindowBytes = 4 << 10, 1 << 20
)

type loadedIndex struct {
	file    *archiveFile
	entries []stored
}

// read returns a run that covers an offset, if that is stored. Small neighbours
// are merged into it, up to about size bytes.
func (a *Archive) read(partition uint64, offset, size int64) (r run, found bool, err error) {
	if a == nil {
		return run{}, false, nil
	}
	if !a.holds(partition, offset) {
		if err := a.refresh(); err != nil {
			return run{}, false, err
		}
	}
	s, entries, err := a.locate(partition, offset, size)
	if s.file == nil {
		return run{}, false, nil
	}
	if err == nil {
		r, err = a.readRuns(s.file, entries)
	}
	if errors.Is(err, fs.ErrNotExist) && a.pruned(s.file) {
		return run{}, false, nil
	}
	r.from, r.to = max(r.from, s.from), min(r.to, s.to)
	return r, err == nil, err
}

// pruned reports whether a file that is missing was removed on purpose.
func (a *Archive) pruned(f *archiveFile) bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.readOnly {
		a.forget(func(other *archiveFile) bool { return other == f })
	}
	return f.forgotten
}

// locate returns the span that has an offset, with no file if there is none, and
// its runs from there on.
func (a *Archive) locate(partition uint64, offset, size int64) (s span, entries []stored, err error) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	p, found := a.partitions[partition], false
	if p != nil {
		s, found = p.spans.at(offset)
	}
	if !found {
		return span{}, nil, nil
	}
	if i := slices.IndexFunc(p.recent, func(l loadedIndex) bool { return l.file == s.file }); i >= 0 {
		entries = p.recent[i].entries
	} else if entries = s.file.entries[partition]; entries == nil {
		a.mutex.Unlock()
		entries, err = a.readEntries(s.file, partition)
		a.mutex.Lock()
		if err != nil {
			return s, nil, err
		}
		p.recent = append([]loadedIndex{{s.file, entries}}, p.recent[:min(len(p.recent), recentIndexes-1)]...)
	}
	entries = entries[storedAfter(entries, offset):]
	if len(entries) == 0 || entries[0].from > offset {
		return s, nil, disk.Unreadable(s.file.path+indexSuffix, disk.ErrDamaged)
	}
	count := 1
	for size -= entries[0].weight; count < len(entries) && entries[count].from < s.to; count++ {
		if size -= entries[count].weight + disk.HeaderSize; size < 0 {
			break
		}
	}
	return s, slices.Clone(entries[:count]), nil
}

// readRuns merges consecutive runs. It stops early where a batch lies across two
// of them, since each has its own copy.
func (a *Archive) readRuns(f *archiveFile, entries []stored) (run, error) {
	file, err := a.files.Open(f.path)
	if err != nil {
		return run{}, disk.Unreadable(f.path, err)
	}
	defer file.Close()
	var weight int64
	for _, e := range entries {
		weight += e.weight
	}
	merged, data, frames := run{from: entries[0].from, to: entries[0].from}, make([]byte, 0, weight), frameWindow{file: file}
	for i, e := range entries {
		start, before := len(data), len(merged.batches)
		packed, err := frames.read(entries[i:])
		if err == nil {
			data, err = packed.unpack(data)
		}
		if err == nil {
			merged.batches, err = splitBatches(merged.batches, data[start:])
		}
		if err != nil {
			return run{}, disk.Unreadable(f.path, err)
		}
		added := merged.batches[before:]
		if i > 0 && len(added) > 0 && added[0].FirstOffset < e.from {
			merged.batches = merged.batches[:before]
			break
		}
		if merged.to = e.to; len(added) > 0 && added[len(added)-1].end() > e.to {
			break
		}
	}
	return merged, nil
}

// A frameWindow reads frames that lie near each other with one call.
type frameWindow struct {
	file          io.ReaderAt
	at            int64
	data, payload []byte
	reader        bytes.Reader
}

// read returns the payload of the first entry, which is valid until the next call.
func (w *frameWindow) read(entries []stored) (parcel, error) {
	e := entries[0]
	if e.at < w.at || e.at+e.size > w.at+int64(len(w.data)) {
		end := e.at + e.size
		for _, next := range entries[1:] {
			if next.at < end || next.at-end > maxSkippedBytes || next.at+next.size-e.at > maxWindowBytes {
				break
			}
			end = next.at + next.size
		}
		w.data = slices.Grow(w.data[:0], int(end-e.at))[:end-e.at]
		n, err := w.file.ReadAt(w.data, e.at)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		w.at, w.data = e.at, w.data[:n]
		w.reader.Reset(w.data)
	}
	header, err := disk.ParseHeader(w.data[e.at-w.at:])
	if err != nil {
		return nil, err
	}
	if header.First != e.from || header.Count != e.to-e.from || disk.HeaderSize+header.Length != e.size {
		return nil, disk.ErrDamaged
	}
	w.payload, err = header.ReadPayload(&w.reader, e.at-w.at, w.payload)
	return w.payload, err
}

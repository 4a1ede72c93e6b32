package file

import (
	"context"
	"sync"
	"time"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/work"
)

// Source reads a file, a folder or a glob. Each file is one partition, and its
// offsets count bytes.
type Source struct {
	path    Path
	input   format.Input
	workers int
	files   map[string]found // by name, as of the last poll
	chunks  sync.Pool
}

// NewSource returns a source that checks files on up to workers goroutines.
func NewSource(path Path, input format.Input, workers int) *Source {
	return &Source{path: path, input: input, workers: workers}
}

// NewDecoder implements [connector.Source].
func (s *Source) NewDecoder() format.Decoder { return s.input.NewDecoder() }

// listing is the files that a poll has not yet matched to partitions.
type listing struct {
	byName  map[string]*found
	byInode map[uint64]*found
}

func (l listing) claim(f *found) *found {
	if f != nil {
		delete(l.byName, f.name)
		delete(l.byInode, inode(f))
	}
	return f
}

// Poll implements [connector.Source].
func (s *Source) Poll(ctx context.Context, known []connector.Partition) ([]connector.Sighting, error) {
	listedAt := time.Now()
	files, err := s.path.list()
	if err != nil {
		return nil, err
	}
	unclaimed := listing{make(map[string]*found, len(files)), make(map[uint64]*found, len(files))}
	for i := range files {
		unclaimed.byName[files[i].name], unclaimed.byInode[inode(files[i])] = &files[i], &files[i]
	}
	matches := unclaimed.match(known)
	if total := len(known) + len(unclaimed.byName); total > MaxFiles {
		return nil, diag.New(diag.Failed, "%s has had %d files, and the limit is %d", s.path.Written, total, MaxFiles).
			WithHint("join small files into larger ones, or split them between pipelines")
	}
	sightings := make([]connector.Sighting, len(known), len(known)+len(unclaimed.byName))
	err = work.Each(s.workers, len(known), func(_, i int) (err error) {
		if sightings[i], err = s.revisit(known[i], matches[i], listedAt); err != nil {
			return err
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	s.files = make(map[string]found, len(files))
	for _, f := range files {
		if s.files[f.name] = f; unclaimed.byName[f.name] != nil {
			sightings = append(sightings, sight(connector.Partition{Stamp: trustedStamp(f, listedAt)}, f))
		}
	}
	return sightings, nil
}

// match finds each partition's file: under its name or, if it was renamed, by
// its inode. Inodes are reused, so a renamed file must also hold what was read.
func (l listing) match(known []connector.Partition) []*found {
	matches := make([]*found, len(known))
	for i, p := range known {
		if f := l.byName[p.Name]; f != nil && !p.Gone && inode(f) == p.Identity {
			matches[i] = l.claim(f)
		}
	}
	for i, p := range known {
		if f := l.byInode[p.Identity]; matches[i] == nil && f != nil && !p.Gone && f.Size() >= p.End {
			if same, _ := proves(f.path, p.Offset, p.Proof); same {
				matches[i] = l.claim(f)
			}
		}
	}
	// The newest partition has the best claim to a name that several have had.
	for i := len(known) - 1; i >= 0; i-- {
		if matches[i] == nil {
			matches[i] = l.claim(l.byName[known[i].Name])
		}
	}
	return matches
}

// revisit checks that what was read of a partition is still in its file.
func (s *Source) revisit(p connector.Partition, f *found, listedAt time.Time) (connector.Sighting, error) {
	if f == nil {
		p.Gone = true
		return connector.Sighting{Partition: p}, nil
	}
	if f.Size() < p.Offset {
		return connector.Sighting{}, diag.New(diag.Refused,
			"%s has been truncated: %d bytes of it were read, and it now has %d", f.name, p.Offset, f.Size()).
			WithWay("go on", "restore the file; appending to it is fine")
	}
	// A file that grows under our eyes has its last block checked as it is read.
	// Its stamp is left stale, so that the next start checks all of it.
	last, watched := s.files[f.name]
	grew := watched && inode(last) == inode(f) && (f.Size() > last.Size() || stampOf(last) == stampOf(f))
	if grew || stampOf(f) == p.Stamp {
		return sight(p, *f), nil
	}
	same, err := proves(f.path, p.Offset, p.Proof)
	if err != nil {
		return connector.Sighting{}, cannot("read", f.name, err)
	}
	if !same {
		return connector.Sighting{}, edited(f.name, p.Offset)
	}
	p.Stamp = trustedStamp(*f, listedAt)
	return sight(p, *f), nil
}

func edited(name string, read int64) error {
	return diag.New(diag.Refused, "%s has changed within the %d bytes that were already read", name, read).
		WithWay("go on", "restore the file; appending to it is fine")
}

// trustedStamp returns no stamp for a file that changed so recently that a
// further edit could fall in the same tick of the file system's clock.
func trustedStamp(f found, listedAt time.Time) uint64 {
	const tick = 50 * time.Millisecond
	if changeTime(f) > listedAt.Add(-tick).UnixNano() {
		return 0
	}
	return stampOf(f)
}

func sight(p connector.Partition, f found) connector.Sighting {
	p.Name, p.Identity, p.End, p.Gone = f.name, inode(f), f.Size(), false
	return connector.Sighting{Partition: p, Modified: f.ModTime()}
}

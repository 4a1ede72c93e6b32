package file

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/reprise/reprise/vector"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/work"
)

// Source reads a file, a folder or a glob. Each file is one partition.
type Source struct {
	Reading
	path    Path
	bucket  *bucket // nil unless the path is in S3
	workers int
	files   map[string]found // by name, as of the last poll
	chunks  [sizeClasses]sync.Pool
}

// NewSource returns a source that checks files on up to workers goroutines.
func NewSource(path Path, reading Reading, workers int) *Source {
	s := &Source{Reading: reading, path: path, workers: workers}
	if path.InS3() {
		s.bucket = &bucket{path: path}
	}
	return s
}

// Patient has a source in S3 wait out outages, and list its objects at most once in each rest. It returns s.
func (s *Source) Patient(health connector.Health, rest time.Duration) *Source {
	if s.bucket != nil {
		s.bucket.health, s.bucket.rest = health, rest
	}
	return s
}

func (s *Source) list(ctx context.Context, again bool) ([]found, error) {
	if s.bucket == nil {
		return s.path.list(s.workers)
	}
	if again {
		s.bucket.stale.Store(true)
	}
	return s.bucket.list(ctx)
}

// NewDecoder implements [connector.Source].
func (s *Source) NewDecoder() format.Decoder {
	if s.Container != nil {
		return nil // its blocks decode themselves
	}
	return s.Input.NewDecoder()
}

// Close implements [connector.Source].
func (s *Source) Close() error { return nil }

// MetadataTypes returns the types that each key of METADATA FROM may have,
// besides offset and partition.
func MetadataTypes() map[string][]vector.Type {
	return map[string][]vector.Type{"file": {vector.Of(vector.Varchar)}}
}

// listing is the files that a poll has not yet matched to partitions.
type listing struct {
	*Source
	ctx     context.Context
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

// maxListings is how often one poll lists files that keep being renamed.
const maxListings = 10

// Poll implements [connector.Source]. A listing is not atomic, and one made
// during a rotation can miss a file or take one for another. So bad news counts
// only if the next listing shows the same files.
func (s *Source) Poll(ctx context.Context, known []connector.Partition, _ bool) ([]connector.Sighting, error) {
	var last []found
	var sightings []connector.Sighting
	var refusal error
	for listings := 1; ; listings++ {
		listedAt := time.Now()
		files, err := s.list(ctx, listings > 1)
		if err != nil {
			return nil, err
		}
		if listings > 1 && slices.EqualFunc(files, last, sameFile) {
			break
		}
		sightings, refusal = s.compare(ctx, known, files, listedAt)
		if last = files; refusal == nil && !anyVanished(known, sightings) || listings == maxListings {
			break
		}
	}
	if refusal != nil {
		return nil, refusal
	}
	s.files = make(map[string]found, len(last))
	for _, f := range last {
		s.files[f.name] = f
	}
	return sightings, nil
}

func sameFile(a, b found) bool {
	return a.name == b.name && inode(a) == inode(b) && (objectOf(a) == nil || revision(a) == revision(b))
}

func anyVanished(known []connector.Partition, sightings []connector.Sighting) bool {
	for i, p := range known {
		if sightings[i].Gone && !p.Gone {
			return true
		}
	}
	return false
}

// compare returns what one listing says of the known partitions, and the new ones.
func (s *Source) compare(ctx context.Context, known []connector.Partition, files []found, listedAt time.Time) ([]connector.Sighting, error) {
	if err := s.measureAll(ctx, known, files); err != nil {
		return nil, err
	}
	unclaimed := listing{s, ctx, make(map[string]*found, len(files)), make(map[uint64]*found, len(files))}
	for i := range files {
		unclaimed.byName[files[i].name], unclaimed.byInode[inode(files[i])] = &files[i], &files[i]
	}
	matches := unclaimed.match(known)
	if len(known)+len(unclaimed.byName) > MaxFiles {
		return nil, s.path.tooManyFiles()
	}
	for i := range files {
		if unclaimed.byName[files[i].name] != nil {
			matches = append(matches, &files[i])
		}
	}
	sightings := make([]connector.Sighting, len(matches))
	err := work.Each(s.workers, len(matches), func(_, i int) (err error) {
		if f := matches[i]; i >= len(known) {
			sightings[i] = sight(connector.Partition{Stamp: trustedStamp(*f, listedAt)}, *f)
		} else if sightings[i], err = s.revisit(ctx, known[i], matches[i], listedAt); err != nil {
			return err
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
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
		if matches[i] == nil && !p.Gone {
			matches[i] = l.claimRenamed(p)
		}
	}
	// The newest partition has the best claim to an inode or a name that several
	// have had. One that was moved away may come back under any name.
	for i, p := range slices.Backward(known) {
		if p.Gone && p.Offset > 0 {
			matches[i] = l.claimRenamed(p)
			delete(l.byInode, p.Identity)
		}
	}
	for i := len(known) - 1; i >= 0; i-- {
		if matches[i] == nil {
			matches[i] = l.claim(l.byName[known[i].Name])
		}
	}
	return matches
}

func (l listing) claimRenamed(p connector.Partition) *found {
	if f := l.byInode[p.Identity]; f != nil && f.end() >= p.End {
		if same, _ := l.proves(l.ctx, f, p.Position); same && born(f) == p.Born {
			return l.claim(f)
		}
	}
	return nil
}

// revisit checks that what was read of a partition is still in its file.
func (s *Source) revisit(ctx context.Context, p connector.Partition, f *found, listedAt time.Time) (connector.Sighting, error) {
	if f == nil {
		p.Gone = true
		return connector.Sighting{Partition: p}, nil
	}
	if f.length < p.Offset {
		return connector.Sighting{}, explainMismatch(p, f, diag.New(diag.Refused,
			"%s has been truncated: %d %s of it were read, and it now has %d", f.name, p.Offset, s.Unit(), f.length).
			WithWay("go on", "restore the file; appending to it is fine"))
	}
	// A file that grows under our eyes has its last block checked as it is read.
	// Its stamp is left stale, so that the next start checks all of it. An object grows only by being replaced.
	last, watched := s.files[f.name]
	grew := watched && inode(last) == inode(f) && (f.Size() > last.Size() && s.Container == nil && s.bucket == nil || stampOf(last) == stampOf(f))
	if grew || f.stamp() == p.Stamp {
		return sight(p, *f), nil
	}
	same, err := s.proves(ctx, f, p.Position)
	if err != nil {
		return connector.Sighting{}, cannot("read", f.name, err)
	}
	if !same {
		return connector.Sighting{}, explainMismatch(p, f, s.edited(f.name, p.Offset))
	}
	p.Stamp = trustedStamp(*f, listedAt)
	return sight(p, *f), nil
}

// explainMismatch adds to a refusal what may have happened, other than an edit.
func explainMismatch(p connector.Partition, f *found, refusal *diag.Error) error {
	if p.Gone {
		return refusal.WithHint("a file of this name was read and then removed").WithWay("read this one as new input", "give it another name")
	}
	if inode(f) != p.Identity {
		return refusal.WithHint("another file has taken its name; a rotation is followed only if the source's path matches the rotated file too")
	}
	return refusal
}

func (r Reading) edited(name string, read int64) *diag.Error {
	return diag.New(diag.Refused, "%s has changed within the %d %s that were already read", name, read, r.Unit()).
		WithWay("go on", "restore the file; appending to it is fine")
}

// trustedStamp returns no stamp for a file that changed so recently that a
// further edit could fall in the same tick of the file system's clock.
func trustedStamp(f found, listedAt time.Time) uint64 {
	const tick = 50 * time.Millisecond
	if objectOf(f) == nil && changeTime(f) > listedAt.Add(-tick).UnixNano() {
		return 0
	}
	return f.stamp()
}

// stamp is what a partition keeps. That of an unfinished file fits no end, so the file is measured again.
func (f found) stamp() uint64 {
	if f.unfinished != nil {
		return stampWith(f, -1)
	}
	return stampWith(f, f.length)
}

func sight(p connector.Partition, f found) connector.Sighting {
	if p.Identity != inode(f) || p.Stamp == 0 || p.Stamp != f.stamp() {
		p.Born = born(&f)
	}
	p.Name, p.Identity, p.End, p.Gone = f.name, inode(f), f.end(), false
	return connector.Sighting{Partition: p, Modified: f.ModTime()}
}

func born(f *found) int64 {
	if objectOf(f) != nil {
		return 0
	}
	return birthTime(f)
}

package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/disk"
)

// storedFiles returns the paths of all that is kept in a state folder, in order. They are
// all frames. It leaves out what a crash left half replaced, and what other programs hide there.
func storedFiles(files disk.FS, folder string) (paths []string, err error) {
	for _, top := range append(Copied(), linkFile, problemsFile) {
		err = errors.Join(err, disk.Walk(files, filepath.Join(folder, top), func(names []string, _ int64) {
			path := filepath.Join(folder, top, filepath.Join(names...))
			if name := filepath.Base(path); name[0] != '.' && !strings.HasSuffix(name, disk.TemporarySuffix) {
				paths = append(paths, path)
			}
		}))
	}
	slices.Sort(paths)
	return paths, err
}

// checkFormat refuses a state folder in which a newer release has begun any file. Mere readers go by its identity.
// Whatever else is wrong with a file is left to those who need it.
func checkFormat(files disk.FS, folder string) error {
	paths, _ := storedFiles(files, folder)
	for _, path := range paths {
		if file, err := files.Open(path); err == nil {
			_, err = disk.ReadHeader(file, 0)
			if _ = file.Close(); errors.Is(err, disk.ErrNewer) {
				return disk.Unreadable(path, err)
			}
		}
	}
	return nil
}

// Checked is what reading every stored file found, if it found no damage.
type Checked struct {
	Files, Bytes int64
	// Torn is the files that end in bytes which are not whole, and which nothing vouches for or will use.
	Torn []string
}

// A checker knows how much of each file has been vouched for.
type checker struct {
	*Store
	items map[string]int64 // that each log's folder must hold
	packs map[string]error // that checkpoints use, and what to say if one is damaged
	// segments has the first item of each segment, by folder.
	segments map[string][]int64
}

// A Twin is a file system that may have a second copy of a file.
type Twin interface {
	// OpenTwin returns fs.ErrNotExist if there is none that would be used.
	OpenTwin(path string) (disk.File, error)
}

// Check reads every stored file through, beside any process that owns the folder. The error names
// each one that is damaged. Index returns the place of a sink among those of a version.
func (s *Store) Check(ctx context.Context, catalog *Catalog, index func(version int, sink string) (int, error)) (*Checked, error) {
	c := &checker{Store: s, items: map[string]int64{}, packs: map[string]error{}, segments: map[string][]int64{}}
	// A failure here is most likely damage, which the files may have more of.
	unknown := c.expect(catalog, index)
	paths, err := storedFiles(s.files, s.path)
	if err != nil {
		return nil, fmt.Errorf("cannot list the state folder: %w", err)
	}
	for _, path := range paths {
		if first, is := segmentNumber(path); is {
			c.segments[filepath.Dir(path)] = append(c.segments[filepath.Dir(path)], first)
		}
	}
	checked, failures := &Checked{}, []error(nil)
	for _, path := range paths {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := c.checkCopies(path, checked); err != nil {
			failures = append(failures, err)
		}
	}
	if len(failures) < 2 {
		return checked, cmp.Or(append(failures, unknown)...)
	}
	all := diag.New(diag.Failed, "%d files of the state folder cannot be used", len(failures)).WithWay("go on", "restore them from a backup")
	for _, failure := range failures {
		line, _, _ := strings.Cut(failure.Error(), "\n")
		all.Hint = strings.TrimPrefix(all.Hint+"\n"+line, "\n")
	}
	return nil, all
}

func segmentNumber(path string) (int64, bool) {
	digits, is := strings.CutSuffix(filepath.Base(path), segmentSuffix)
	first, err := strconv.ParseInt(digits, 10, 64)
	return first, is && err == nil && len(digits) == numberDigits
}

// expect notes what the journals, the checkpoints and the catalog vouch for.
func (c *checker) expect(catalog *Catalog, index func(version int, sink string) (int, error)) (first error) {
	expect := func(version int, sink string, items int64, of func(*Version, int) log) {
		i, err := index(version, sink)
		if first = cmp.Or(first, err); err == nil {
			c.items[of(c.Version(version), i).folder] = items
		}
	}
	for _, entry := range catalog.Versions {
		if entry.Remains == nil {
			first = cmp.Or(first, c.expectHistory(c.Version(entry.Number)))
		} else {
			for sink, kept := range entry.Remains.Logs {
				expect(entry.Number, sink, kept.Rows, (*Version).output)
			}
		}
		for sink, start := range entry.Compacted {
			expect(entry.Number, sink, start.To, func(v *Version, i int) log { return v.compacted(i, start) })
		}
	}
	for _, o := range catalog.Outlets {
		if o.Restated > 0 {
			expect(o.Number, o.Sink, o.Restated, (*Version).changes)
		}
	}
	return first
}

func (c *checker) expectHistory(v *Version) error {
	history, err := v.History(&Step{})
	if err != nil {
		return err
	}
	at := history.Latest
	c.items[v.journal().folder], c.items[v.rejected().folder], c.items[v.answers().folder] = at.Number, at.Rejected.Rows, at.Answers
	for sink, extent := range at.Outputs {
		c.items[v.output(sink).folder] = extent.Rows
	}
	for checkpoint, err := range v.Checkpoints {
		if err != nil {
			return err
		}
		for _, table := range checkpoint.tables {
			path := v.packPath(table.pack)
			if c.packs[path] != nil {
				continue
			}
			c.packs[path] = v.unusable(checkpoint.Step.Number, disk.Unreadable(path, disk.ErrDamaged))
			// The owner removes a manifest before its packs.
			if _, missing := c.files.Stat(path); missing != nil {
				if _, removed := c.files.Stat(v.manifestPath(checkpoint.Step.Number)); removed == nil {
					return v.unusable(checkpoint.Step.Number, disk.Unreadable(path, missing))
				}
			}
		}
	}
	return nil
}

func (c *checker) checkCopies(path string, checked *Checked) error {
	open := func(path string) (disk.File, error) { return c.files.Open(path) }
	size, torn, err := c.checkFile(path, open)
	if err != nil { // A remote file may have been replaced while it was read.
		size, torn, err = c.checkFile(path, open)
	}
	if twin, has := c.files.(Twin); has && err == nil {
		var twinTorn bool
		if _, twinTorn, err = c.checkFile(path, twin.OpenTwin); errors.As(err, new(*fs.PathError)) {
			return err
		} else if err != nil {
			return diag.New(diag.Failed, "%w", disk.Unreadable(path, disk.ErrDamaged)).
				WithWay("go on from the remote copy, which is whole", "stop the pipeline, and delete "+path)
		}
		torn = torn || twinTorn
	}
	if checked.Files, checked.Bytes = checked.Files+1, checked.Bytes+size; torn {
		checked.Torn = append(checked.Torn, path)
	}
	return err
}

// checkFile passes a file that the folder's owner has removed meanwhile.
func (c *checker) checkFile(path string, open func(string) (disk.File, error)) (size int64, torn bool, err error) {
	file, err := open(path)
	if err == nil {
		defer file.Close()
		size, err = disk.Size(file)
	}
	var end int64
	next, isSegment := segmentNumber(path)
	needed, followed := c.needed(filepath.Dir(path), next)
	if err == nil {
		end, err = disk.Scan(file, 0, size, func(_ int64, header disk.Header, _ []byte) error {
			next = header.First + header.Count
			return nil
		})
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return 0, false, nil
	case err != nil:
	case isSegment && next < needed && end == size:
		err = errMissing
	case isSegment && next < needed, (end < size || size == 0) && !isSegment && !c.mayBeTorn(path):
		err = disk.ErrDamaged
	case end < size && c.packs[path] != nil:
		return size, false, c.packs[path]
	}
	// What a crash left before the next segment stays for good, and is not worth a word. A seal is more likely damaged.
	return size, end < size && err == nil && (!followed || size-end == disk.HeaderSize), withWays(disk.Unreadable(path, err))
}

// needed returns the item that a segment must reach, and whether another begins there.
func (c *checker) needed(folder string, first int64) (item int64, followed bool) {
	item, inUse := c.items[folder]
	after, _ := slices.BinarySearch(c.segments[folder], first+1)
	// A log that was being removed may have lost any of its segments.
	if followed = after < len(c.segments[folder]); followed && (inUse || strings.HasPrefix(filepath.Base(folder), "refused")) {
		item = c.segments[folder][after]
	}
	return item, followed
}

// mayBeTorn reports whether a file that is no segment is written in place. All others get their names once they are durable.
func (c *checker) mayBeTorn(path string) bool {
	switch folder := filepath.Dir(path); {
	case folder == c.ArchivePath():
		return filepath.Ext(path) == ""
	case folder == filepath.Join(c.path, recordingsFolder), filepath.Dir(folder) == c.EffectsPath():
		return true
	default:
		return strings.HasSuffix(path, packSuffix)
	}
}

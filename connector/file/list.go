package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/work"
)

// MaxFiles is the most files that one source can have had.
const MaxFiles = 1_000_000

var errManyFiles = errors.New("too many files")

func (p Path) tooManyFiles() error {
	return diag.New(diag.Failed, "%s has had more than the limit of %d files", p.Written, MaxFiles).
		WithHint("join small files into larger ones, or split them between pipelines")
}

// A selection is the files that a path stands for: those under root that match
// pattern or, with no pattern, root itself.
type selection struct {
	root, pattern string
	shownRoot     string
	hide          *strings.Replacer // set if a variable is part of the pattern
	wholeFolder   bool
}

func (p Path) selection() selection {
	info, err := fs.FileInfo(nil), fs.ErrNotExist
	if !p.InS3() {
		info, err = os.Stat(p.Resolved())
	}
	switch {
	case err == nil && info.IsDir(), p.InS3() && !hasWildcard(p.Expanded):
		return selection{root: p.Resolved(), pattern: "**", shownRoot: p.Written, wholeFolder: true}
	case err == nil || !hasWildcard(p.Expanded):
		return selection{root: p.Resolved(), shownRoot: p.Written}
	}
	root, pattern := doublestar.SplitPattern(filepath.ToSlash(p.Expanded))
	s := selection{root: p.resolve(root), pattern: pattern}
	if p.Hide != nil && !strings.HasSuffix(p.Written, pattern) {
		s.hide, pattern = p.Hide, p.Hide.Replace(pattern)
	}
	s.shownRoot = strings.TrimSuffix(p.Written, pattern)
	return s
}

// show returns the name of a match, for people and for the journal.
func (s selection) show(match string) string {
	if s.hide != nil {
		match = s.hide.Replace(match)
	}
	return Join(s.shownRoot, match)
}

// Covers reports whether a source with this path would read a file, which
// need not exist yet.
func (p Path) Covers(file string) bool { return p.selection().covers(file) }

func (s selection) covers(file string) bool {
	relative, err := filepath.Rel(s.root, file)
	return err == nil && filepath.IsLocal(relative) && s.selects(relative)
}

// selects reports whether it has a file, given the path from its root.
func (s selection) selects(relative string) bool {
	hidden := strings.Contains("/"+relative, "/.") && !strings.Contains("/"+s.pattern, "/.")
	return !hidden && (s.pattern == "" || doublestar.MatchUnvalidated(s.pattern, relative))
}

func isWithin(path, folder string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

var versionFolder = regexp.MustCompile(`v[0-9]+`)

// Feeds reports whether a source would read what a sink with this path writes,
// for any version.
func (p Path) Feeds(source Path, writing Writing) bool {
	s := source.selection()
	if !isWithin(p.Resolved(), s.root) && !isWithin(s.root, p.Resolved()) {
		return false
	}
	if p.InS3() {
		return s.covers(Join(p.Resolved(), objectName(0, writing.Extension()))) || s.covers(Join(p.Resolved(), restatementName(0, writing.Extension())))
	}
	// A source names its version, or has wildcards that one of the first will match.
	const samples = 100
	versions := append(versionFolder.FindAllString(source.Resolved(), -1), currentLink)
	for version := range samples {
		versions = append(versions, fmt.Sprint("v", version+1))
	}
	return slices.ContainsFunc(versions, func(version string) bool {
		sample := parts{SinkConfig: SinkConfig{Path: p, Writing: writing}, version: version}
		return s.covers(sample.resolve(sample.partName(0))) || s.covers(sample.resolve(sample.restatementName(0)))
	})
}

// A found file is one that a listing saw.
type found struct {
	name, path string
	fs.FileInfo
	*extent // once it has been measured
}

// list returns the files in order of name. One that has several names, through
// links, is listed under the first.
func (p Path) list(workers int) ([]found, error) {
	s := p.selection()
	matches, err := s.matches()
	if errors.Is(err, errManyFiles) {
		return nil, p.tooManyFiles()
	} else if err != nil {
		return nil, cannot("list", p.Written, err)
	}
	all, failures := make([]found, len(matches)), make([]error, len(matches))
	err = work.Each(workers, len(matches), func(_, i int) error {
		all[i] = found{name: s.show(matches[i]), path: filepath.Join(s.root, matches[i])}
		all[i].FileInfo, failures[i] = os.Stat(all[i].path)
		return nil
	})
	if err != nil {
		return nil, err
	}
	files, seen := all[:0], make(map[[2]uint64]bool, len(all))
	for i, f := range all {
		switch err := failures[i]; {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, cannot("read", f.name, err)
		case f.Mode().IsRegular():
			if id := [2]uint64{device(f), inode(f)}; !seen[id] {
				files, seen[id] = append(files, f), true
			}
		case s.pattern == "":
			return nil, fmt.Errorf("%s is a pipe or a device, which cannot be read again after a crash: write it to a file", f.name)
		}
	}
	return files, nil
}

func (s selection) matches() ([]string, error) {
	if s.pattern == "" {
		return []string{""}, nil
	}
	var matches []string
	err := doublestar.GlobWalk(os.DirFS(s.root), s.pattern, func(match string, _ fs.DirEntry) error {
		if !s.wholeFolder || !isUnfinished(match) {
			matches = append(matches, match)
		}
		if len(matches) > MaxFiles {
			return errManyFiles
		}
		return nil
	}, doublestar.WithFilesOnly(), doublestar.WithNoHidden(), doublestar.WithFailOnIOErrors())
	if err != nil {
		return nil, err
	}
	slices.Sort(matches)
	return matches, nil
}

// isUnfinished recognises the names that producers give to work in progress.
func isUnfinished(name string) bool {
	return strings.HasSuffix(name, ".tmp") || strings.Contains("/"+name, "/_temporary/")
}

func inode(info fs.FileInfo) uint64 {
	if o := objectOf(info); o != nil {
		return xxh3.HashString(o.Key)
	}
	return info.Sys().(*syscall.Stat_t).Ino
}

func device(info fs.FileInfo) uint64 {
	return uint64(info.Sys().(*syscall.Stat_t).Dev) //nolint:unconvert // it is narrower on macOS
}

// RootExists reports whether the file or folder that a path starts from is there. A prefix in S3 always is.
func (p Path) RootExists() bool {
	_, err := os.Stat(p.selection().root)
	return err == nil || p.InS3()
}

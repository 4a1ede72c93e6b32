package store

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/disk"
)

// boundary returns the first item of the segment that holds an item.
func (l log) boundary(item int64) (int64, error) {
	segments, err := listNumbered(l.files, l.folder, segmentSuffix)
	after, _ := slices.BinarySearch(segments, item+1)
	if after == 0 {
		return 0, err
	}
	return segments[after-1], err
}

// prune removes the segments before the one that holds an item.
func (l log) prune(item int64) error {
	segments, err := listNumbered(l.files, l.folder, segmentSuffix)
	for i := 0; err == nil && i+1 < len(segments) && segments[i+1] <= item; i++ {
		err = l.files.Remove(l.segmentPath(segments[i]))
	}
	return err
}

// OutputBoundary returns how many of a sink's rows can be pruned, if at most so many may be.
func (v *Version) OutputBoundary(sink int, rows int64) (int64, error) {
	return v.output(sink).boundary(max(rows-1, 0))
}

// RejectedBoundary is [Version.OutputBoundary] for the rows set aside.
func (v *Version) RejectedBoundary(rows int64) (int64, error) {
	return v.rejected().boundary(max(rows-1, 0))
}

// JournalBoundary is [Version.OutputBoundary] for steps.
func (v *Version) JournalBoundary(steps int64) (int64, error) {
	return v.journal().boundary(max(steps-1, 0))
}

// PruneOutput removes a sink's rows before a boundary.
func (v *Version) PruneOutput(sink int, rows int64) error { return v.output(sink).prune(rows) }

// RemoveOutput removes a sink's whole log.
func (v *Version) RemoveOutput(sink int) error { return v.files.RemoveAll(v.output(sink).folder) }

// PruneChanges removes most of an outlet's changes before the given one.
func (v *Version) PruneChanges(sink int, change int64) error {
	return v.changes(sink).prune(max(change-1, 0))
}

// PruneHistory removes the steps and the rows set aside that are before their boundaries.
func (v *Version) PruneHistory(steps, rejected int64) error {
	return errors.Join(v.journal().prune(steps), v.rejected().prune(rejected))
}

// Dismantle removes all that a dropped version needed to run. Its definition,
// most of its origin, its output logs and what belongs to outlets stay.
func (v *Version) Dismantle() (err error) {
	for _, path := range []string{v.checkpointFolder(), v.journal().folder, v.rejected().folder, v.answers().folder, v.timelinePath()} {
		err = errors.Join(err, v.files.RemoveAll(path))
	}
	return errors.Join(err, v.trimOrigin(), disk.SyncFolder(v.files, v.path))
}

// RemoveOutlet removes what is stored for the outlet that a version began for a sink.
func (v *Version) RemoveOutlet(sink int) error {
	return errors.Join(v.files.RemoveAll(v.changes(sink).folder), v.files.RemoveAll(v.refused(sink).folder))
}

// PruneLookups removes the copies that are not listed, and were not pinned since the last call.
func (s *Store) PruneLookups(needed map[string]bool) error {
	s.pinning.Lock()
	defer s.pinning.Unlock()
	folder, recent := filepath.Join(s.path, lookupsFolder), s.pinned
	s.pinned = nil
	names, err := s.files.List(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, name := range names {
		if !needed[name] && !slices.Contains(recent, name) {
			err = errors.Join(err, s.files.Remove(filepath.Join(folder, name)))
		}
	}
	return err
}

// PruneScratch removes what commands that were killed have left for a day.
func (s *Store) PruneScratch(now time.Time) (err error) {
	names, _ := s.files.List(s.ScratchPath()) // it seldom exists
	for _, name := range names {
		path := filepath.Join(s.ScratchPath(), name)
		if info, missing := s.files.Stat(path); missing == nil && now.Sub(info.ModTime()) > 24*time.Hour {
			err = errors.Join(err, s.files.RemoveAll(path))
		}
	}
	return err
}

// Usage is how many bytes a state folder holds.
type Usage struct {
	Total       int64 `json:"total"`
	Archive     int64 `json:"archive"`
	Effects     int64 `json:"effects"`
	Results     int64 `json:"results"`
	Checkpoints int64 `json:"checkpoints"`
	Journals    int64 `json:"journals"`
	// Versions has each one's share of the total.
	Versions map[string]int64 `json:"versions"`
}

// Usage measures the folder, which its owner may be changing.
func (s *Store) Usage() (Usage, error) {
	u := Usage{Versions: map[string]int64{}}
	err := disk.Walk(s.files, s.path, func(path []string, size int64) {
		if u.Total += size; path[0] == archiveFolder {
			u.Archive += size
		} else if path[0] == effectsFolder {
			u.Effects += size
		}
		if path[0] != versionsFolder || len(path) < 3 {
			return
		}
		switch u.Versions[path[1]] += size; {
		case strings.HasPrefix(path[2], "output-"), strings.HasPrefix(path[2], "restated-"):
			u.Results += size
		case path[2] == "checkpoints":
			u.Checkpoints += size
		case path[2] == "journal":
			u.Journals += size
		}
	})
	if err != nil {
		err = fmt.Errorf("cannot measure the state folder: %w", err)
	}
	return u, err
}

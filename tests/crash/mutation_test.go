package crash_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reprise/reprise/internal/disk"
)

// careless is a disk on which the files that match a pattern are never synced.
type careless struct {
	disk.FS
	pattern string
}

type unsynced struct{ disk.File }

func (unsynced) Sync() error     { return nil }
func (unsynced) SyncData() error { return nil }

func (c careless) wrap(path string, file disk.File, err error) (disk.File, error) {
	if matches, _ := filepath.Match(c.pattern, path); matches && err == nil {
		return unsynced{file}, nil
	}
	return file, err
}

func (c careless) Create(path string, category vfs.DiskWriteCategory) (disk.File, error) {
	file, err := c.FS.Create(path, category)
	return c.wrap(path, file, err)
}

func (c careless) OpenReadWrite(path string, category vfs.DiskWriteCategory, options ...vfs.OpenOption) (disk.File, error) {
	file, err := c.FS.OpenReadWrite(path, category, options...)
	return c.wrap(path, file, err)
}

// The sweep proves something only if it fails when a sync is left out.
func TestPowerCutsCatchASkippedSync(t *testing.T) {
	t.Parallel()
	s := newSweep(t)
	for _, c := range []struct{ name, pattern, symptom string }{
		{"output log", s.versionPath("output-*", "*.log"), "output-"},
		{"rows set aside", s.versionPath("rejected", "*.log"), "rejected"},
		{"journal", s.versionPath("journal", "*.log"), "journal"},
		{"pack", s.versionPath("checkpoints", "*.pack"), ".pack is damaged"},
		{"manifest", s.versionPath("checkpoints", "*.tmp"), ".manifest is damaged"},
		{"part, so that its cursor is saved before its data", s.sinkPath("*", "v1", "part-*"), "part-"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s.wrap = func(files disk.FS) disk.FS { return careless{files, c.pattern} }
			for i := len(s.writes) - 1; i >= 0; i-- {
				if err := s.cutPower(i, s.writes[i]); err != nil && strings.Contains(err.Error(), c.symptom) {
					return
				}
			}
			t.Error("no power cut showed the fault")
		})
	}
}

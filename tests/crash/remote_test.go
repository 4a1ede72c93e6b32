package crash_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/blob/blobtest"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/disk/disktest"
	"github.com/reprise/reprise/internal/mirror"
	"github.com/reprise/reprise/internal/source"
)

const remoteURL = "s3://memory"

func objectsOf(t *testing.T, objects *blobtest.Memory) map[string][]byte {
	t.Helper()
	all := map[string][]byte{}
	for object, err := range objects.List(t.Context(), "", "") {
		must(t, err)
		all[object.Key], _, err = objects.Get(t.Context(), object.Key)
		must(t, err)
	}
	return all
}

// The state folder is lost, so that all must come from the objects.
func TestADamagedObjectIsNamedAndNeverUsed(t *testing.T) {
	t.Parallel()
	e, objects := aged(t, disktest.New()), blobtest.New()
	e.Remote, e.Objects = remoteURL, objects
	must(t, errors.Join(e.runVersion(t.Context(), 1, source.CaughtUp), e.Files.RemoveAll(e.State)))
	whole := objectsOf(t, objects)
	s := specimen{estate: e, disk: e.Files.(*disktest.Disk).Reboot(0, 100), commands: agedCommands()}
	with := func(key string, damaged []byte) estate {
		e := s.copy()
		e.Objects = blobtest.New()
		for other, data := range whole {
			if other == key {
				data = damaged
			}
			_, err := e.Objects.Put(t.Context(), other, "", data)
			must(t, err)
		}
		return e
	}
	for _, c := range s.commands {
		want, err := with("", nil).witnessed(t).attempt(t, c)
		must(t, err)
		s.want = append(s.want, want)
	}
	named := map[string]int{}
	for key, data := range whole {
		for i, at := range places(data) {
			if _, err := verifyCommand("").do(t.Context(), with(key, flipped(data, at))); err != nil {
				requireError(t, err, diag.Failed, remoteURL+"/"+key+" is damaged")
				named[filepath.Dir(key)]++
			}
			for c := range s.commands {
				if thorough || i == 2 && c == 1 && strings.HasPrefix(key, "data/") {
					if err := s.meet(t, with(key, flipped(data, at)), c, key); err != nil {
						t.Errorf("byte %d of %s: %s: %v", at, key, s.commands[c].name, err)
					}
				}
			}
			if !thorough && named[filepath.Dir(key)] > 12 {
				break
			}
		}
	}
	if named["log"] == 0 || named["data"] == 0 {
		t.Errorf("of %d objects, verify named %v", len(whole), named)
	}
}

// Verify reads the remote copy, and a run reads the folder.
func TestDamageInAFolderWithARemoteCopyIsNamed(t *testing.T) {
	t.Parallel()
	e := aged(t, disk.System())
	e.Remote, e.Objects = remoteURL, blobtest.New()
	must(t, e.runVersion(t.Context(), 1, source.CaughtUp))
	damage := func(path string, change func([]byte) []byte) {
		data, err := e.read(path)
		info, statErr := os.Stat(path)
		must(t, errors.Join(err, statErr))
		writeFile(t, path, change(data))
		must(t, os.Chtimes(path, info.ModTime(), info.ModTime()))
	}
	flip := func(data []byte) []byte { return flipped(data, len(data)/2) }
	definition := e.versionPath("definition")
	damage(definition, flip)
	requireError(t, e.verify(), diag.Failed, definition+" is damaged", "delete "+definition)
	requireError(t, e.runVersion(t.Context(), 1, source.CaughtUp), diag.Failed, definition+" is damaged")
	must(t, errors.Join(os.Remove(definition), e.runVersion(t.Context(), 1, source.CaughtUp), e.verify()))

	link := filepath.Join(e.State, "remote")
	damage(link, flip)
	requireError(t, e.verify(), diag.Failed, link+" is damaged")
	requireError(t, e.runVersion(t.Context(), 1, source.CaughtUp), diag.Failed, link+" is damaged")
	damage(link, flip)

	// Whoever takes the state over writes a record first, so a newer release cannot use it unseen.
	var newest string
	objects := objectsOf(t, e.Objects.(*blobtest.Memory))
	for key := range objects {
		if strings.HasPrefix(key, "log/") {
			newest = max(newest, key)
		}
	}
	_, err := e.Objects.Put(t.Context(), newest, "", renewed(objects[newest]))
	must(t, err)
	for _, c := range agedCommands() {
		_, err := c.do(t.Context(), e)
		requireError(t, err, diag.Failed, newest+": "+upgrade)
	}
	if after := objectsOf(t, e.Objects.(*blobtest.Memory)); len(after) != len(objects) {
		t.Errorf("there were %d objects, and are %d", len(objects), len(after))
	}
}

// Members that read different names would form two groups.
func TestADamagedGroupNameIsRefused(t *testing.T) {
	t.Parallel()
	objects := blobtest.New()
	view, err := mirror.Open(mirror.Config{FS: disktest.New(), Store: objects, URL: remoteURL, Health: func(error) {}})
	must(t, err)
	defer view.Close()
	first, firstErr := view.Name()
	if second, err := view.Name(); errors.Join(firstErr, err) != nil || len(first) != 16 || second != first {
		t.Fatalf("the names are %q and %q: %v", first, second, errors.Join(firstErr, err))
	}
	stored := objectsOf(t, objects)["name"]
	_, err = objects.Put(t.Context(), "name", "", flipped(stored, len(stored)-1))
	must(t, err)
	_, err = view.Name()
	requireError(t, err, diag.Failed, remoteURL+"/name is damaged")
}

package disk_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/disk/disktest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestReplaceLeavesTheOldOrTheNew(t *testing.T) {
	for at, done := 0, false; !done; at++ {
		d := disktest.New()
		must(t, disk.Replace(d, "/file", []byte("old")))
		d.CutPowerAt(d.Writes() + at)
		done = disk.Replace(d, "/file", []byte("newer")) == nil
		for _, percent := range []int{0, 50, 100} {
			got, err := d.Reboot(1, percent).ReadFile("/file")
			if string(got) != "newer" && (done || string(got) != "old") {
				t.Errorf("cut at write %d, keeping %d%%: got %q, %v", at, percent, got, err)
			}
		}
	}
}

func TestMakeFolderFinishesWhatAKilledProcessBegan(t *testing.T) {
	const path = "/a/b/c"
	for at, done := 0, false; !done; at++ {
		d := disktest.New()
		d.CutPowerAt(at)
		done = disk.MakeFolder(d, path, 0o700) == nil
		must(t, disk.MakeFolder(d.Restart(), path, 0o700))
		if _, err := d.Reboot(1, 0).Stat(path); err != nil {
			t.Errorf("killed at write %d: %v", at, err)
		}
	}
}

func TestMakeFolderKeepsItsModeWithATrailingSlash(t *testing.T) {
	path := t.TempDir() + "/parent/state/"
	must(t, disk.MakeFolder(disk.System(), path, 0o700))
	info, err := os.Stat(path)
	if must(t, err); info.Mode().Perm() != 0o700 {
		t.Errorf("the mode is %v", info.Mode())
	}
}

func TestALockHoldsUnderAnyName(t *testing.T) {
	files, folder := disk.System(), t.TempDir()
	path, alias := filepath.Join(folder, "lock"), folder+"/./lock"
	lock, err := disk.Lock(files, path)
	must(t, err)
	if _, err := disk.Lock(files, alias); !errors.Is(err, disk.ErrLocked) || !disk.Locked(files, alias) {
		t.Errorf("a second lock gave %v", err)
	}
	if must(t, lock.Close()); disk.Locked(files, alias) {
		t.Error("the lock outlasted Close")
	}
	if _, err := disk.Lock(files, filepath.Join(folder, "missing", "lock")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a lock in a missing folder gave %v", err)
	}
}

package kafka

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/disk/disktest"
)

const testTopic, otherTopic, testFolder = 1 << 40, 1 << 50, "/state/archive"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// runOf returns batches of three offsets each, which cover [from, to).
func runOf(from, to int64, value string) run {
	var data []byte
	for first := from - from%3; first < to; first += 3 {
		data = append(data, encodeBatch(first, -1, 0, 1, encodeRecord("k", value))...)
	}
	batches, _ := splitBatches(nil, data)
	return run{from, to, batches}
}

// noise is a value that does not compress.
func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
}

func put(a *Archive, topic uint64, partition int32, r run) (int64, error) {
	packed, err := new(packer).pack(partition, r)
	if err = errors.Join(err, a.refresh()); err != nil {
		return 0, err
	}
	return a.store(topic, partition, r.from, r.to, packed)
}

// fill stores the offsets [from, to) of two partitions, a batch at a time.
func fill(t testing.TB, a *Archive, from, to int64, value string) {
	t.Helper()
	for ; from < to; from += 3 {
		for partition := range int32(2) {
			_, err := put(a, testTopic, partition, runOf(from, from+3, value))
			must(t, err)
		}
	}
}

// replay reads on from an offset until there is no more, and checks each batch.
func replay(a *Archive, partition uint64, offset int64, value string) (end int64, reads int, err error) {
	for ; ; reads++ {
		r, found, err := a.read(partition, offset, 1<<20)
		if !found {
			return offset, reads, err
		}
		if !slices.EqualFunc(r.since(offset), runOf(offset, r.to, value).batches, func(a, b batch) bool { return string(a.raw) == string(b.raw) }) {
			return offset, reads, fmt.Errorf("other batches at [%d, %d)", offset, r.to)
		}
		offset = r.to
	}
}

func usage(t testing.TB, files disk.FS) (names []string, size int64) {
	names, err := files.List(testFolder)
	must(t, err)
	for _, name := range names {
		info, err := files.Stat(testFolder + "/" + name)
		must(t, err)
		size += info.Size()
	}
	slices.Sort(names)
	return names, size
}

func keepFrom(offset int64) []connector.Partition {
	at := connector.Position{Offset: offset}
	return []connector.Partition{{Identity: testTopic, Position: at}, {Identity: testTopic + 1, Position: at}}
}

func TestUnusedArchiveLeavesNothing(t *testing.T) {
	d := disktest.New()
	a := OpenArchive(d, testFolder, false)
	_, found, err := a.read(testTopic, 0, 1)
	if must(t, errors.Join(err, a.Sync(), a.Prune(nil), a.Close())); found || d.Writes() != 0 {
		t.Errorf("found is %v, after %d writes", found, d.Writes())
	}
}

func TestStoredRunWins(t *testing.T) {
	d := disktest.New()
	a := OpenArchive(d, testFolder, false)
	for _, c := range []struct {
		run
		end int64
	}{{runOf(4, 9, "first"), 9}, {runOf(6, 12, "late"), 6}, {runOf(0, 12, "early"), 4}, {runOf(9, 12, "next"), 12}} {
		if end, err := put(a, testTopic, 0, c.run); err != nil || end != c.end {
			t.Errorf("[%d, %d) was cut at %d: %v", c.from, c.to, end, err)
		}
	}
	for _, a := range []*Archive{a, OpenArchive(d, testFolder, true)} {
		for offset, want := range map[int64]string{0: "early", 3: "early", 4: "first", 8: "first", 9: "next"} {
			r, _, err := a.read(testTopic, offset, 1<<20)
			if must(t, err); !strings.Contains(string(r.since(offset)[0].raw), want) || offset < 4 && r.to != 4 {
				t.Errorf("at %d: got %+v", offset, r)
			}
		}
		if near, far := a.reach(testTopic, 12), a.reach(testTopic, 13); near != 0 || far != 13 {
			t.Errorf("it reaches back to %d and %d", near, far)
		}
	}
}

func TestTinyRunsAreMergedAndNotHeldInMemory(t *testing.T) {
	const end = 30_000
	d := disktest.New()
	a := OpenArchive(d, testFolder, false)
	fill(t, a, 0, end, "{}")
	must(t, a.Sync())
	writes := d.Writes()
	if must(t, a.Sync()); d.Writes() != writes {
		t.Error("a sync with nothing new wrote to the disk")
	}
	must(t, a.Close())
	a = OpenArchive(d, testFolder, false)
	must(t, a.refresh())
	if p := a.partitions[testTopic]; len(a.unsealed)+len(p.recent) > 0 || len(p.spans) != len(a.known) || len(p.covered) != 1 {
		t.Errorf("opening loaded %+v", p)
	}
	if got, reads, err := replay(a, testTopic+1, 1, "{}"); err != nil || got != end || reads != len(a.known) {
		t.Errorf("read up to %d in %d reads of %d files: %v", got, reads, len(a.known), err)
	}
}

func TestPlainBatchesAreCompressed(t *testing.T) {
	d, value := disktest.New(), strings.Repeat("again ", 1000)
	a := OpenArchive(d, testFolder, false)
	fill(t, a, 0, 30, value)
	end, _, err := replay(a, testTopic, 0, value)
	if _, size := usage(t, d); err != nil || end != 30 || size > int64(len(value)) {
		t.Errorf("%d bytes, read up to %d: %v", size, end, err)
	}
}

func TestPruning(t *testing.T) {
	d, value := disktest.New(), noise(10_000)
	a, follower := OpenArchive(d, testFolder, false), OpenArchive(d, testFolder, true)
	_, err := put(a, otherTopic, 0, runOf(0, 3, value))
	must(t, err)
	fill(t, a, 0, 900, value)
	must(t, errors.Join(follower.refresh(), a.Sync()))
	_, whole := usage(t, d)
	must(t, a.Prune(keepFrom(900)[:1]))
	if end, _, err := replay(a, testTopic+1, 0, value); end != 900 || a.holds(otherTopic, 0) {
		t.Errorf("an unlisted partition ends at %d, or an unlisted topic was kept: %v", end, err)
	}
	must(t, a.Prune(slices.Concat(keepFrom(800), keepFrom(600), keepFrom(700))))
	if _, size := usage(t, d); size > whole/2 || a.reach(testTopic, 900) != 600 {
		t.Errorf("%d of %d bytes are left, from offset %d", size, whole, a.reach(testTopic, 900))
	}
	fill(t, a, 900, 930, value)
	for from, want := range map[int64]int64{0: 0, 600: 930} {
		if end, _, err := replay(follower, testTopic, from, value); err != nil || end != want {
			t.Errorf("another process read from %d to %d: %v", from, end, err)
		}
	}
	// However little arrives, what is no longer needed goes.
	for offset := int64(930); offset < 1200; offset += 3 {
		fill(t, a, offset, offset+3, "{}")
		must(t, errors.Join(a.Sync(), a.Prune(keepFrom(offset-6))))
	}
	if names, size := usage(t, d); size > 4000 {
		t.Errorf("%d bytes are left in %v", size, names)
	}
	must(t, errors.Join(a.Prune(nil), a.Close()))
	if names, _ := usage(t, d); len(names) > 0 {
		t.Errorf("%v are left", names)
	}
}

func TestPowerCuts(t *testing.T) {
	value := noise(40_000)
	// work returns the offsets that a step may have relied on.
	work := func(d *disktest.Disk, from int64) (kept, synced int64) {
		a := OpenArchive(d, testFolder, false)
		for offset := from; offset < 45; offset += 3 {
			for partition := range int32(2) {
				if _, err := put(a, testTopic, partition, runOf(offset, offset+3, value)); err != nil {
					return kept, synced
				}
			}
			if offset%2 == 0 {
				continue
			} else if a.Sync() != nil {
				break
			}
			if synced, kept = offset+3, max(0, offset-18); a.Prune(keepFrom(kept)) != nil {
				break
			}
		}
		return kept, synced
	}
	uncut := disktest.New()
	work(uncut, 0)
	for cut := range uncut.Writes() {
		d := disktest.New()
		d.CutPowerAt(cut)
		kept, synced := work(d, 0)
		check := func(after *disktest.Disk, kept, synced int64) int64 {
			a := OpenArchive(after, testFolder, false)
			end, _, err := replay(a, testTopic+1, kept, value)
			if err = errors.Join(err, a.Sync()); err != nil || end < synced {
				t.Fatalf("cut at write %d: [%d, %d) was synced, and it ends at %d: %v", cut, kept, synced, end, err)
			}
			return end
		}
		check(d.Reboot(0, 0), kept, synced)
		torn := d.Reboot(uint64(cut), 60)
		check(torn, kept, synced)
		if from, to := work(torn, kept); to > 0 {
			check(torn.Reboot(0, 0), from, to)
		}
		// What is read after a kill must outlast a later cut.
		killed := d.Restart()
		seen := check(killed, kept, synced)
		check(killed.Reboot(0, 0), kept, seen)
	}
}

func TestWhatIsReadAfterAFailedSyncOutlastsAPowerCut(t *testing.T) {
	d, failing := disktest.New(), false
	d.BeforeWrite = func(op errorfs.Op) error {
		if failing && op.Kind == errorfs.OpFileSyncData {
			return syscall.EIO
		}
		return nil
	}
	a := OpenArchive(d, testFolder, false)
	fill(t, a, 0, 6, "x")
	must(t, a.Sync())
	fill(t, a, 6, 12, "x")
	if failing = true; !errors.Is(a.Sync(), syscall.EIO) {
		t.Fatal("the sync has not failed")
	}
	restarted := d.Restart()
	for _, boot := range []func() *disktest.Disk{restarted.Restart, func() *disktest.Disk { return restarted.Reboot(0, 0) }} {
		a = OpenArchive(boot(), testFolder, false)
		end, _, err := replay(a, testTopic, 0, "x")
		if must(t, errors.Join(err, a.Sync())); end != 12 {
			t.Fatalf("it ends at %d", end)
		}
	}
}

func TestDamageInASealedFileIsNamed(t *testing.T) {
	d := disktest.New()
	a := OpenArchive(d, testFolder, false)
	fill(t, a, 0, 6, "{}")
	must(t, a.Close())
	names, _ := usage(t, d)
	for _, name := range names {
		path := testFolder + "/" + name
		whole, err := d.ReadFile(path)
		must(t, err)
		used := len(whole)
		if !strings.HasSuffix(name, indexSuffix) {
			used -= disk.HeaderSize // its seal
		}
		for at := range used {
			flipped := slices.Clone(whole)
			flipped[at] ^= 0x10
			for _, data := range [][]byte{flipped, whole[:at]} {
				must(t, d.WriteFile(path, data))
				a := OpenArchive(d, testFolder, false)
				_, _, first := replay(a, testTopic, 0, "{}")
				_, _, second := replay(a, testTopic+1, 0, "{}")
				if err := errors.Join(first, second); err == nil || !strings.Contains(err.Error(), path+" is damaged") {
					t.Fatalf("byte %d of %s: got %v", at, name, err)
				}
			}
		}
		must(t, d.WriteFile(path, whole))
	}
}

func TestSyncHoldsNobodyUp(t *testing.T) {
	d, waiting, resume := disktest.New(), make(chan bool), make(chan bool)
	stall := sync.OnceFunc(func() { close(waiting); <-resume })
	d.BeforeWrite = func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileSyncData {
			stall()
			return fs.ErrPermission
		}
		return nil
	}
	a := OpenArchive(d, testFolder, false)
	fill(t, a, 0, 3, "{}")
	result := make(chan error)
	go func() { result <- a.Sync() }()
	<-waiting
	fill(t, a, 3, 6, "{}")
	if end, _, err := replay(a, testTopic, 0, "{}"); end != 6 {
		t.Errorf("read up to %d: %v", end, err)
	}
	close(resume)
	if err := <-result; err == nil || a.Sync() == nil {
		t.Error("a failed sync was forgotten")
	}
}

func TestSharedUse(t *testing.T) {
	d, value := disktest.New(), noise(5000)
	a := OpenArchive(d, testFolder, false)
	var group sync.WaitGroup
	for _, reader := range []*Archive{a, a, OpenArchive(d, testFolder, true)} {
		group.Go(func() {
			for offset := int64(0); offset < 600; offset += 3 {
				_, stored := put(a, testTopic, 0, runOf(offset, offset+3, value))
				_, _, read := replay(reader, testTopic, offset, value)
				if err := errors.Join(stored, read, a.Sync(), a.Prune(keepFrom(offset-30))); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	group.Wait()
	must(t, a.Close())
}

func BenchmarkReplayTinyRuns(b *testing.B) {
	const runs = 200_000
	a := OpenArchive(disk.System(), b.TempDir(), false)
	fill(b, a, 0, 3*runs, noise(150))
	must(b, a.Close())
	for b.Loop() {
		for offset := int64(0); offset < 3*runs; {
			r, _, err := a.read(testTopic, offset, 1<<20)
			offset = r.to
			must(b, err)
		}
	}
	b.ReportMetric(float64(b.N*runs)/b.Elapsed().Seconds(), "runs/s")
}

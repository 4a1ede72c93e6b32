package crash_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/disk/disktest"
	"github.com/reprise/reprise/internal/source"
	"github.com/reprise/reprise/internal/store"
)

// A wreck is a disk with a checkpoint half way through the input, and a journal
// that goes on to the end.
type wreck struct {
	site
	disk    *disktest.Disk
	want    result
	journal string
}

func newWreck(t *testing.T) wreck {
	t.Helper()
	shop, d := smallShop(), disktest.New()
	s := newSite(shop.install(t, 50), d)
	s.CheckpointInterval = time.Hour
	must(t, s.run(source.CaughtUp))
	shop.growAll(t, s.folder, 1)
	d = watch(d.Restart(), func(w write) error {
		if w.kind == errorfs.OpCreate && filepath.Ext(w.path) == ".pack" {
			return disktest.ErrPowerCut
		}
		return nil
	})
	requireError(t, s.on(d).run(source.End), diag.Failed, "cannot write to the state folder")
	return wreck{s, d, s.on(disktest.New()).unbroken(t), s.versionPath("journal", "0000000000000000.log")}
}

// with returns a copy of the wreck in which one file has other contents.
func (w wreck) with(t *testing.T, path string, data []byte) site {
	t.Helper()
	d := w.disk.Reboot(0, 0)
	must(t, d.WriteFile(path, data))
	return w.on(d)
}

func (w wreck) contents(t *testing.T, path string) []byte {
	t.Helper()
	data, err := w.disk.ReadFile(path)
	must(t, err)
	return data
}

func (w wreck) files(t *testing.T, path string) (files []string) {
	t.Helper()
	info, err := w.disk.Stat(path)
	if must(t, err); !info.IsDir() {
		return []string{path}
	}
	names, err := w.disk.List(path)
	must(t, err)
	for _, name := range slices.Sorted(slices.Values(names)) {
		files = append(files, w.files(t, filepath.Join(path, name))...)
	}
	return files
}

// unsealed returns the journal as it was just before its last record was sealed.
func (w wreck) unsealed(t *testing.T) []byte {
	t.Helper()
	journal := w.contents(t, w.journal)
	if !endsInSeal(journal) {
		t.Fatal("the journal is not sealed")
	}
	return journal[:len(journal)-disk.HeaderSize]
}

// lastFrame returns the header of a log's last frame, and where it starts.
func lastFrame(t *testing.T, log []byte) (header disk.Header, start int) {
	t.Helper()
	for next := 0; next < len(log); next += disk.HeaderSize + int(header.Length) {
		var err error
		header, err = disk.ParseHeader(log[next:])
		must(t, err)
		start = next
	}
	return header, start
}

func flipped(data []byte, at int) []byte {
	data = slices.Clone(data)
	data[at] ^= 0x10
	return data
}

func TestAFlippedBitIsNamedAndNeverUsed(t *testing.T) {
	t.Parallel()
	w, kinds := newWreck(t), map[string]bool{}
	for _, path := range w.files(t, w.State) {
		data := w.contents(t, path)
		end := len(data)
		if path == w.journal {
			end = len(w.unsealed(t))
		}
		for at := end - 1; at >= 0; at -= 1 + end/scaled(8, 2) {
			kinds[strings.Trim(filepath.Base(filepath.Dir(path))+"/"+filepath.Ext(path), "0123456789")] = true
			s := w.with(t, path, flipped(data, at))
			verifyErr := s.verify()
			rejected, rejectedErr := s.rejected()
			if rejectedErr == nil && rejected != w.want.rejected {
				t.Fatalf("byte %d of %s changed the rows set aside", at, path)
			}
			// Without its output, a resume has to read all of the output logs.
			must(t, s.Files.RemoveAll(s.sinkPath()))
			resumeErr := s.finish(w.want)
			shown, err := s.shown("v1")
			must(t, cmp.Or(err, shown.between(nil, w.want.sinks)))
			for _, err := range []error{verifyErr, rejectedErr, resumeErr} {
				if err != nil {
					requireError(t, err, diag.Failed, path+" is damaged", "\n  ")
				}
			}
			if verifyErr == nil {
				t.Fatalf("byte %d of %s went unnoticed", at, path)
			}
		}
	}
	for _, kind := range []string{"state/", "lookups/", "v1/", "journal/.log", "output-2/.log", "rejected/.log", "checkpoints/.manifest", "checkpoints/.pack"} {
		if !kinds[kind] {
			t.Errorf("nothing in %s was damaged", kind)
		}
	}
}

func TestADamagedCursorIsRefused(t *testing.T) {
	t.Parallel()
	w := newWreck(t)
	path := w.sinkPath("paid", ".v1.cursor")
	s := w.with(t, path, flipped(w.contents(t, path), disk.HeaderSize+3))
	requireError(t, s.run(source.End), diag.Refused, "out/paid/.v1.cursor is damaged", "move or delete out/paid")
	requireError(t, s.verify(), diag.Failed, "out/paid/.v1.cursor is damaged")
}

func TestADamagedCheckpointCanBeDeleted(t *testing.T) {
	t.Parallel()
	w := newWreck(t)
	files := w.files(t, w.versionPath("checkpoints"))
	manifest, pack := files[0], files[1]
	s := w.with(t, pack, w.contents(t, pack)[:50])
	requireError(t, s.run(source.End), diag.Failed, pack+" is damaged", "delete "+manifest)
	must(t, s.Files.Remove(manifest))
	must(t, cmp.Or(s.finish(w.want), s.verify()))
}

func TestATornJournalResumes(t *testing.T) {
	t.Parallel()
	w := newWreck(t)
	unsealed, sealed := w.unsealed(t), w.contents(t, w.journal)
	_, start := lastFrame(t, unsealed)
	for cut := start; cut < len(sealed); cut += scaled(4, 40) {
		journal := unsealed
		if cut >= len(unsealed) {
			journal = sealed
		}
		zeroed := append(slices.Clone(journal[:cut]), make([]byte, len(journal)-cut+100)...)
		for _, torn := range [][]byte{journal[:cut], zeroed, flipped(journal, cut)} {
			s := w.with(t, w.journal, torn)
			must(t, s.Files.RemoveAll(s.sinkPath()))
			if err := cmp.Or(s.finish(w.want), s.verify()); err != nil {
				t.Fatalf("torn at byte %d of its last record: %v", cut-start, err)
			}
		}
	}
}

// A record that was published cannot have been torn. If a power cut has taken its seal, the sinks still prove that.
func TestLosingAPublishedStepIsRefused(t *testing.T) {
	t.Parallel()
	w := newWreck(t)
	journal := w.unsealed(t)
	s := w.with(t, w.journal, flipped(journal, len(journal)-1))
	requireError(t, s.run(source.End), diag.Refused, "has lost the end of its journal")
	shown, err := s.shown("v1")
	must(t, cmp.Or(err, shown.equals(w.want.sinks)))
}

func TestAReplayThatDiffersIsRefused(t *testing.T) {
	t.Parallel()
	w := newWreck(t)
	folder, err := store.Inspect(w.disk, w.State)
	must(t, err)
	history, err := folder.Version(1).History(&store.Step{})
	must(t, err)
	journal, last := w.unsealed(t), history.Latest
	header, start := lastFrame(t, journal)
	payload := journal[start+disk.HeaderSize:]
	for what, extent := range map[string]store.Extent{"sink paid": last.Outputs[1], "the list of rows set aside": last.Rejected} {
		forged := flipped(payload, bytes.Index(payload, binary.LittleEndian.AppendUint64(nil, extent.Digest)))
		s := w.with(t, w.journal, disk.AppendFrame(slices.Clone(journal[:start]), header.First, 1, forged))
		says := fmt.Sprintf("step %d differs: %s", last.Number, what)
		requireError(t, s.run(source.End), diag.Refused, says)
		requireError(t, s.verify(), diag.Failed, says)
	}
}

package crash_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/disk/disktest"
	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/internal/source"
	"github.com/reprise/reprise/internal/store"
)

// thorough has every command meet each kind of damage, and the disk fill up at far more points. That takes minutes.
var thorough = os.Getenv("REPRISE_THOROUGH") != ""

// A specimen is an estate on a disk that is only ever copied, and what its commands give.
type specimen struct {
	estate
	disk     *disktest.Disk
	commands []command
	want     []outcome
}

func newSpecimen(t *testing.T, e estate, commands []command) specimen {
	t.Helper()
	for name := range e.contents(t, ".") { // or the copy would have files that were removed
		must(t, disk.SyncFolder(e.Files, filepath.Dir(filepath.Join(e.folder, name))))
	}
	s := specimen{estate: e, disk: e.Files.(*disktest.Disk).Reboot(0, 100), commands: commands}
	for _, c := range commands {
		want, err := s.copy().witnessed(t).attempt(t, c)
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		s.want = append(s.want, want)
	}
	return s
}

func (s specimen) copy() estate { return s.on(s.disk.Reboot(0, 0)) }

// with returns a copy in which one file has other contents.
func (s specimen) with(t *testing.T, name string, data []byte) estate {
	t.Helper()
	d := s.disk.Reboot(0, 0)
	must(t, d.WriteFile(filepath.Join(s.folder, name), data))
	return s.on(d)
}

// killedMarket has steps past its checkpoints, an archive file with no index, and input to read.
func killedMarket(t *testing.T) specimen {
	t.Helper()
	d := disktest.New()
	m := newMarket(t, d)
	m.found(t)
	m.supply(t, marketRead+8, 0)
	killed := m.on(watch(d.Restart(), func(w write) error {
		if w.kind == errorfs.OpCreate && (strings.HasSuffix(w.path, ".pack") || strings.Contains(w.path, ".index")) {
			return disktest.ErrPowerCut
		}
		return nil
	}))
	if err := killed.runVersion(t.Context(), 2, source.CaughtUp); !errors.Is(err, disktest.ErrPowerCut) {
		t.Fatalf("the run returned %v", err)
	}
	must(t, m.reprocess(t.Context(), 3, candidateSince))
	m.discard(t)
	must(t, store.SetProblems(d, m.State, []store.Problem{{Subject: "sink ever", Message: "it is down"}}))
	m.supply(t, marketOrders, marketRead+8)
	return newSpecimen(t, m.estate, marketCommands())
}

const agedSQL = `
CREATE SOURCE notes (id BIGINT, ts TIMESTAMP, note VARCHAR, WATERMARK FOR ts AS ts - INTERVAL '1' SECOND)
WITH (connector = 'file', path = 'notes.jsonl', format = 'json', max_jump = '1 day', horizon = '2 days');
CREATE SINK latest WITH (connector = 'file', path = 'out/latest', format = 'csv', corrections = 'restate') AS
SELECT id %% 3 AS k, arg_max(note, id + %[1]d) AS note FROM notes GROUP BY ALL;
CREATE SINK counted WITH (connector = 'file', path = 'out/counted', format = 'csv') AS
SELECT window_start, count(*) + %[1]d AS n FROM TUMBLE(notes, ts, INTERVAL '1' DAY) GROUP BY ALL;`

// aged returns an estate that has adopted its sinks, and has pruned and compacted what is past its horizon.
func aged(t *testing.T, files disk.FS) estate {
	t.Helper()
	e := estate{newSite(t.TempDir(), files)}
	e.State, e.LookupEnv, e.ChunkBytes, e.StepBytes = filepath.Join(e.folder, engine.DefaultState), os.LookupEnv, 4<<10, 8<<10
	var notes []byte
	for id := range 60 {
		notes = fmt.Appendf(notes, `{"id":%d,"ts":%q,"note":"%01000d"}`+"\n", id, orderTime(id*1440).Format(time.DateTime), id)
	}
	input := &shop{inputs: map[string][]byte{"notes.jsonl": notes}}
	for version := 1; version <= 2; version++ {
		writeFile(t, e.sql(version), fmt.Appendf(nil, agedSQL, version))
	}
	input.growAll(t, e.folder, 0.1)
	must(t, e.runVersion(t.Context(), 1, source.CaughtUp))
	must(t, files.RemoveAll(e.State))
	must(t, e.runWith(t.Context(), 1, engine.RunOptions{Until: source.CaughtUp, Adopt: true}))
	input.growAll(t, e.folder, 0.9)
	must(t, e.runVersion(t.Context(), 1, source.CaughtUp))
	input.growAll(t, e.folder, 1)
	return e
}

func agedCommands() []command {
	correct := command{"reprocess and promote", func(ctx context.Context, e estate) (string, error) {
		said, err := reprocessCommand(2, "1 day").do(ctx, e)
		if err == nil {
			_, err = promoteCommand("v2").do(ctx, e)
		}
		return said, err
	}}
	return []command{correct, runCommand(1), statusCommand, verifyCommand("")}
}

// places returns a byte of a file's header, of its middle, of its last frame and of its end.
func places(data []byte) []int {
	return slices.Compact([]int{min(9, len(data)-1), len(data) / 2, max(len(data)-disk.HeaderSize-2, 0), len(data) - 1})
}

func endsInSeal(data []byte) bool {
	header, err := disk.ParseHeader(data[max(len(data)-disk.HeaderSize, 0):])
	return err == nil && header.IsSeal()
}

// meet requires that a command names a damaged file, having let nothing wrong out, or else gives the undamaged results.
func (s specimen) meet(t *testing.T, e estate, c int, name string) error {
	t.Helper()
	got, err := e.witnessed(t).attempt(t, s.commands[c])
	switch {
	case err == nil:
		return got.equals(s.want[c], name)
	case !strings.Contains(err.Error(), name):
		return fmt.Errorf("it does not name the file: %w", err)
	}
	return got.within(s.want[c], name)
}

// likeliestUser returns the one command that meets a kind of file, unless the test is thorough.
func (s specimen) likeliestUser(kind string, turn int) int {
	for part, name := range map[string]string{"/part-": "promote", "ledger/": "effects list", "recordings/": "reprocess", "archive/": "reprocess", "journal/": "run"} {
		if c := slices.IndexFunc(s.commands, func(c command) bool { return c.name == name }); c >= 0 && strings.Contains(kind, part) {
			return c
		}
	}
	return turn % len(s.commands)
}

// damageAll damages each kind of file that the specimen has, so that a new one cannot be overlooked. The kinds are those that it must have.
func (s specimen) damageAll(t *testing.T, kinds ...string) {
	t.Helper()
	files, seen := s.copy().contents(t, "."), map[string]int{}
	// The newest of a kind come first, since they are the likeliest to be used.
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(files))) {
		data, kind := files[name], kindOf(name)
		if len(data) == 0 || kind == "*/current" {
			continue
		}
		seen[kind]++
		for i, at := range places(data) {
			if thorough || seen[kind] == 1 || strings.Contains(kind, "/part-") && i == 1 {
				proof, err := engine.Verify(t.Context(), s.with(t, name, flipped(data, at)).Config, "")
				// A seal that is damaged has not sealed anything, so it is named but stops nothing.
				torn := err == nil && endsInSeal(data) && at >= len(data)-disk.HeaderSize && slices.Contains(proof.Torn, filepath.Join(s.folder, name))
				named := name
				if strings.HasPrefix(name, engine.DefaultState) {
					named += " is damaged"
				}
				if !torn && (err == nil || !strings.Contains(err.Error(), named)) {
					t.Errorf("byte %d of %d in %s: verify returned %v", at, len(data), name, err)
				}
			}
			for c := range s.commands {
				if thorough && seen[kind] <= 2 || seen[kind] == 1 && i == 2 && c == s.likeliestUser(kind, len(seen)) {
					if err := s.meet(t, s.with(t, name, flipped(data, at)), c, name); err != nil {
						t.Errorf("byte %d of %d in %s: %s: %v", at, len(data), name, s.commands[c].name, err)
					}
				}
			}
		}
	}
	for _, kind := range kinds {
		if seen[kind] == 0 {
			t.Errorf("there is no %s among %q", kind, slices.Sorted(maps.Keys(seen)))
		}
	}
}

func TestEveryKindOfFile(t *testing.T) {
	t.Parallel()
	market := killedMarket(t)
	t.Run("is named when damaged", func(t *testing.T) {
		t.Parallel()
		market.damageAll(t, strings.Fields(`identity catalog problems lookups/* schemas/*/* archive/*-*-* archive/*-*-*.index
			effects/counts effects/ledger/*.log effects/ledger/*.sst effects/ledger/MANIFEST-* effects/ledger/OPTIONS-*
			recordings/*.log recordings/*.sst recordings/MANIFEST-* recordings/OPTIONS-*
			versions/v*/definition versions/v*/origin versions/v*/timeline versions/v*/reported versions/v*/cursor-*
			versions/v*/journal/*.log versions/v*/output-*/*.log versions/v*/restated-*/*.log versions/v*/answers/*.log
			versions/v*/rejected/*.log versions/v*/refused-*/*.log versions/v*/checkpoints/*.manifest versions/v*/checkpoints/*.pack
			*/.v*.cursor */.v*.sums/part-*.sum */.v*.sums/restate-*.sum */v*/corrections/restate-*.csv */v*/part-*.csv */v*/part-*.jsonl */v*/part-*.avro`)...)
	})
	t.Run("is refused when newer", func(t *testing.T) {
		t.Parallel()
		market.renewAll(t)
	})
	t.Run("outlasts a full disk", func(t *testing.T) {
		t.Parallel()
		market.fillAll(t)
	})
}

func TestFilesPastTheHorizonAreNamedWhenDamaged(t *testing.T) {
	t.Parallel()
	newSpecimen(t, aged(t, disktest.New()), agedCommands()).damageAll(t, "adoption", "versions/v*/output-*/compacted-*/*.log")
}

func TestARollbackDoesNotShowDamagedParts(t *testing.T) {
	t.Parallel()
	const name = "out/running/v1/part-000000.csv"
	s := killedMarket(t)
	e := s.with(t, name, flipped(s.copy().contents(t, "out")[name], 40))
	_, err := e.witnessed(t).attempt(t, rollbackCommand)
	requireError(t, err, diag.Refused, name+" has changed since it was written")

	const last = "out/tumbled/v1/part-000000.csv"
	e = s.copy()
	must(t, e.Files.Remove(filepath.Join(e.folder, last)))
	_, err = e.witnessed(t).attempt(t, rollbackCommand)
	requireError(t, err, diag.Refused, last+" is missing")
	status, err := engine.ReadStatus(e.Config)
	if must(t, err); status.LiveVersion != "v2" {
		t.Errorf("%s is live", status.LiveVersion)
	}
}

func TestVerifyNamesAMissingPackOfAnyVersion(t *testing.T) {
	t.Parallel()
	e := killedMarket(t).copy()
	packs := slices.DeleteFunc(slices.Sorted(maps.Keys(e.contents(t, engine.DefaultState+"/versions/v3"))), func(name string) bool { return filepath.Ext(name) != ".pack" })
	newest := packs[len(packs)-1]
	must(t, e.Files.Remove(filepath.Join(e.folder, newest)))
	_, err := engine.Verify(t.Context(), e.Config, "")
	requireError(t, err, diag.Failed, newest)
}

func TestDamageInSpilledStateIsNeverUsed(t *testing.T) {
	t.Parallel()
	s := newSpecimen(t, aged(t, disktest.New()), []command{runCommand(1)})
	e := s.copy()
	rotten := &disktest.Rotten{FS: e.Files, Folder: filepath.Join(e.State, "scratch")}
	rotten.Begun.Store(true)
	e.SpillMemory = 1
	got, err := e.on(rotten).witnessed(t).attempt(t, s.commands[0])
	requireError(t, err, diag.Failed, "spilled to the state folder", disk.ErrDamaged.Error())
	must(t, got.within(s.want[0], ""))
	rotten.Begun.Store(false)
	got, err = e.witnessed(t).attempt(t, s.commands[0])
	must(t, errors.Join(err, got.equals(s.want[0], "")))
}

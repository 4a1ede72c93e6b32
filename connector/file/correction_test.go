package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/disk/disktest"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/format/csv"
	"github.com/reprise/reprise/internal/format/json"
	"github.com/reprise/reprise/vector"
)

const testOwner = "owner"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || diag.ClassOf(err) != diag.Refused || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v, want a refusal with %q", err, words)
	}
}

func textColumns(names ...string) (columns []vector.Field) {
	for _, name := range names {
		columns = append(columns, vector.Field{Name: name, Type: vector.Of(vector.Varchar)})
	}
	return columns
}

func asCSV(columns []vector.Field) (format.Output, error) {
	return csv.NewOutput(columns, csv.Options{})
}

func asJSON(columns []vector.Field) (format.Output, error) { return json.NewOutput(columns), nil }

// sinkOn returns a sink with one column, and three rows in a part.
func sinkOn(files disk.FS, folder string, newOutput func([]vector.Field) (format.Output, error)) *Sink {
	output, _ := newOutput(textColumns("v"))
	newWriting := func(columns []vector.Field) (Writing, error) {
		output, err := newOutput(columns)
		return Writing{Output: output}, err
	}
	return NewSink(SinkConfig{Path: Path{Written: "out", Expanded: "out", Folder: folder}, Writing: Writing{Output: output},
		Columns: textColumns("v"), NewWriting: newWriting, PartRows: 3, Files: files, Workers: 1})
}

// texts returns a batch in which "" is NULL.
func texts(values ...string) *vector.Batch {
	b := vector.NewBatch(vector.TypesOf(textColumns("v")), nil)
	b.Resize(len(values))
	for row, value := range values {
		if b.Columns[0].Strings[row] = value; value == "" {
			b.Columns[0].SetNull(row)
		}
	}
	return b
}

// awkward returns values with newlines and an odd number of quotes.
func awkward(label string, from, to int) (values []string) {
	for n := from; n < to; n++ {
		values = append(values, fmt.Sprintf("%s\"\n%d\n", label, n))
	}
	return values
}

func at(rows int) connector.Cursor { return connector.Cursor{Rows: int64(rows)} }

// during opens a version, and closes it after work.
func during(ctx context.Context, s connector.Sink, version int, work func(cursor int) error) error {
	cursor, err := s.Open(ctx, testOwner, version)
	if err != nil {
		return err
	}
	return errors.Join(work(int(cursor.Rows)), s.Close())
}

// fill gives a version what it lacks of the values, and inherits the first kept of them from the version before.
func fill(ctx context.Context, s *Sink, version, kept int, values []string) error {
	return during(ctx, s, version, func(cursor int) error {
		if cursor == 0 {
			if err := s.Inherit(ctx, connector.Legacy{Version: version - 1, Rows: int64(kept)}); err != nil {
				return err
			}
			cursor = kept
		}
		if err := s.Write(ctx, []*vector.Batch{texts(values[cursor:]...)}, at(len(values))); err != nil {
			return err
		}
		if err := s.Commit(ctx); err != nil {
			return err
		}
		return s.Show(ctx)
	})
}

// contents returns the names and bytes of a folder's files.
func contents(t *testing.T, d *disktest.Disk, folder string) (all string) {
	t.Helper()
	names, err := d.List("/out/" + folder)
	check(t, err)
	slices.Sort(names)
	for _, name := range names {
		if name != "corrections" {
			data, err := d.ReadFile("/out/" + folder + "/" + name)
			check(t, err)
			all += name + ":" + string(data)
		}
	}
	return all
}

// laidOut returns the contents of a folder that was simply given the values.
func laidOut(t *testing.T, newOutput func([]vector.Field) (format.Output, error), values []string) string {
	d := disktest.New()
	check(t, fill(t.Context(), sinkOn(d, "/", newOutput), 1, 0, values))
	return contents(t, d, "v1")
}

func audit(t *testing.T, s *Sink, version, wantCursor int, values []string) error {
	auditor := s.Auditor()
	return during(t.Context(), auditor, version, func(cursor int) error {
		if cursor != wantCursor {
			t.Fatalf("the auditor's cursor is %d, want %d", cursor, wantCursor)
		}
		return errors.Join(auditor.Write(t.Context(), []*vector.Batch{texts(values...)}, at(cursor)), auditor.Commit(t.Context()))
	})
}

// atEveryCut runs work with the power cut at each write in turn, and gives what survives to after.
func atEveryCut(t *testing.T, before *disktest.Disk, work func(*disktest.Disk) error, after func(*disktest.Disk)) {
	for write, done := 0, false; !done; write++ {
		d := before.Reboot(0, 100)
		d.CutPowerAt(write)
		err := work(d)
		if done = d.Writes() <= write; done {
			check(t, err)
		}
		for _, percent := range []int{0, 50, 100} {
			left := d.Reboot(uint64(write), percent)
			requireSound(t, left)
			after(left)
			requireSound(t, left)
		}
	}
}

// requireSound requires that no file passes for damaged, in whichever format the parts are.
func requireSound(t *testing.T, d *disktest.Disk) {
	t.Helper()
	for _, s := range []*Sink{sinkOn(d, "/", asCSV), sinkOn(d, "/", asJSON), packedOn(d, 1, false)} {
		for version := 1; version <= 2; version++ {
			if p := s.beside(version); p.exists(p.partName(0)) {
				check(t, s.Check(t.Context(), testOwner, version))
			}
		}
	}
}

func TestInheritAndShowSurviveEveryPowerCut(t *testing.T) {
	for _, newOutput := range []func([]vector.Field) (format.Output, error){asCSV, asJSON} {
		for _, kept := range []int{0, 1, 6, 7, 10} {
			before, old := disktest.New(), awkward("old", 0, 10)
			check(t, fill(t.Context(), sinkOn(before, "/", newOutput), 1, 0, old))
			values := slices.Concat(old[:kept], awkward("new", kept, 11))
			wantOld, want := contents(t, before, "v1"), laidOut(t, newOutput, values)
			work := func(d *disktest.Disk) error { return fill(t.Context(), sinkOn(d, "/", newOutput), 2, kept, values) }
			atEveryCut(t, before, work, func(d *disktest.Disk) {
				shown, err := d.Readlink("/out/current")
				check(t, err)
				if got := contents(t, d, shown); got != map[string]string{"v1": wantOld, "v2": want}[shown] {
					t.Fatalf("readers see %q in %s", got, shown)
				}
				check(t, work(d))
				if shown, _ = d.Readlink("/out/current"); shown != "v2" || contents(t, d, "v2") != want || contents(t, d, "v1") != wantOld {
					t.Fatalf("keeping %d rows left %s shown, and %q", kept, shown, contents(t, d, "v2"))
				}
				check(t, audit(t, sinkOn(d, "/", newOutput), 2, len(values), values[kept:]))
			})
		}
	}
}

func TestAFailedInheritanceLeavesNothing(t *testing.T) {
	before, old := disktest.New(), awkward("old", 0, 10)
	check(t, fill(t.Context(), sinkOn(before, "/", asCSV), 1, 0, old))
	wantOld, others := contents(t, before, "v1"), awkward("other", 0, 2)
	atEveryCut(t, before, func(d *disktest.Disk) error { return fill(t.Context(), sinkOn(d, "/", asCSV), 2, 8, old[:8]) }, func(d *disktest.Disk) {
		s, want := sinkOn(d, "/", asCSV), old[:8]
		check(t, during(t.Context(), s, 2, func(cursor int) error {
			if cursor == 8 {
				return nil
			}
			want = others
			return s.Write(t.Context(), []*vector.Batch{texts(others...)}, at(cursor+2))
		}))
		if got := contents(t, d, "v2"); got != laidOut(t, asCSV, want) || contents(t, d, "v1") != wantOld {
			t.Fatalf("v2 holds %q", got)
		}
	})
}

func TestADamagedLastPartIsNotInherited(t *testing.T) {
	const path = "/out/v1/part-000001.csv"
	d, old := disktest.New(), awkward("old", 0, 5)
	check(t, fill(t.Context(), sinkOn(d, "/", asCSV), 1, 0, old))
	part, err := d.ReadFile(path)
	check(t, errors.Join(err, d.WriteFile(path, []byte(strings.Replace(string(part), "old", "odd", 1)))))
	refused(t, fill(t.Context(), sinkOn(d, "/", asCSV), 2, 4, old), "out/v1/part-000001.csv has changed")
}

func TestInheritingFromPartsThatWereRemoved(t *testing.T) {
	d, values := disktest.New(), strings.Split("abcdefghij", "")
	s := sinkOn(d, "/", asCSV)
	check(t, fill(t.Context(), s, 1, 0, values))
	check(t, errors.Join(d.Remove("/out/v1/part-000000.csv"), d.Remove("/out/v1/part-000001.csv")))
	check(t, fill(t.Context(), s, 2, 4, values))
	check(t, fill(t.Context(), s, 3, 5, strings.Split("abcdeFG", "")))
	if got, want := contents(t, d, "v3"), "part-000001.csv:v\ne\nF\npart-000002.csv:v\nG\n"; got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
	check(t, audit(t, s, 3, 7, []string{"F", "G"}))
	if err := audit(t, s, 3, 7, []string{"X", "G"}); err == nil || !strings.Contains(err.Error(), "part-000001.csv:3 ") {
		t.Fatalf("the audit gave %v", err)
	}
	refused(t, fill(t.Context(), s, 4, 8, values), "fewer rows")
	check(t, d.WriteFile("/out/v2/part-000002.csv", []byte("v\ng\n")))
	refused(t, during(t.Context(), s, 4, func(int) error { return s.Inherit(t.Context(), connector.Legacy{Version: 2, Rows: 8}) }), "has changed")
}

func TestRestateSurvivesEveryPowerCut(t *testing.T) {
	changes := connector.Changes{
		Version: 2, Kinds: []connector.Change{connector.Added, connector.Changed, connector.Removed}, IDs: []string{"1", "2", "3"},
		After: texts("x", "A", ""), Before: texts("", "a", "b"), Previous: textColumns("v"),
	}
	// Rows 0 and 1 are written, 2 to 4 restated, 5 and 6 skipped, and 7 to 11 written.
	rows := strings.Split("ab-----cdefg", "")
	work := func(d *disktest.Disk) error {
		s, ctx := sinkOn(d, "/", asCSV), t.Context()
		return during(ctx, s, 1, func(cursor int) (err error) {
			if cursor < 2 {
				err = s.Write(ctx, []*vector.Batch{texts(rows[cursor:2]...)}, at(2))
			}
			if err == nil && cursor < 5 {
				err = s.Restate(ctx, changes, at(5))
			}
			if err == nil && cursor < 7 {
				err = s.Write(ctx, nil, at(7))
			}
			if err == nil {
				err = s.Write(ctx, []*vector.Batch{texts(rows[max(cursor, 7):]...)}, at(12))
			}
			return err
		})
	}
	const name, want = "restate-000000000002.csv", "reprise_change,reprise_version,reprise_id,v,previous_v\nadded,2,1,x,\nchanged,2,2,A,a\nremoved,2,3,,b\n"
	written := strings.Split("abcdefg", "")
	atEveryCut(t, disktest.New(), work, func(d *disktest.Disk) {
		if data, err := d.ReadFile("/out/v1/corrections/" + name); err == nil && string(data) != want {
			t.Fatalf("readers see %q", data)
		}
		check(t, work(d))
		if data, _ := d.ReadFile("/out/v1/corrections/" + name); string(data) != want || contents(t, d, "v1") != laidOut(t, asCSV, written) {
			t.Fatalf("got %q and %q", data, contents(t, d, "v1"))
		}
		check(t, audit(t, sinkOn(d, "/", asCSV), 1, 12, written))
	})
}

func TestRestatementNamesNeverClash(t *testing.T) {
	s := NewSink(SinkConfig{Columns: textColumns("Reprise_id", "v", "previous_v")})
	var names []string
	for _, column := range s.restatementColumns(textColumns("v", "v_")) {
		names = append(names, column.Name)
	}
	if got := strings.Join(names, " "); got != "reprise_change reprise_version reprise_id_ Reprise_id v previous_v previous_v_ previous_v__" {
		t.Fatal(got)
	}
}

func TestVersionsBesideEachOther(t *testing.T) {
	folder, ctx := t.TempDir(), t.Context()
	sinks := []*Sink{sinkOn(disk.System(), folder, asCSV), sinkOn(disk.System(), folder, asCSV)}
	for i, s := range sinks {
		_, err := s.Open(ctx, testOwner, i+1)
		check(t, err)
		check(t, s.Write(ctx, []*vector.Batch{texts(fmt.Sprint(i), fmt.Sprint(i))}, at(2)))
	}
	read := func() (string, error) {
		data, err := os.ReadFile(filepath.Join(folder, "out/current/part-000000.csv"))
		return string(data), err
	}
	if got, _ := read(); got != "v\n0\n0\n" {
		t.Fatalf("opening a second version showed %q", got)
	}
	var stop atomic.Bool
	var reader sync.WaitGroup
	reader.Go(func() {
		for !stop.Load() {
			if got, err := read(); got != "v\n0\n0\n" && got != "v\n1\n1\n" {
				t.Errorf("a reader got %q, %v", got, err)
				return
			}
		}
	})
	for i := range 20 {
		check(t, sinks[i%2].Show(ctx))
	}
	stop.Store(true)
	reader.Wait()

	idle := sinkOn(disk.System(), folder, asCSV)
	_, err := idle.Open(ctx, "stranger", 3)
	refused(t, err, "did not write")
	refused(t, idle.Vet(ctx, connector.Takeover{Owner: "stranger", Version: 3}), "did not write")
	check(t, idle.Vet(ctx, connector.Takeover{Owner: testOwner, Version: 3, Shown: 2, Inherit: true}))
	refused(t, idle.Drop(ctx, testOwner, 1), "is writing")
	check(t, errors.Join(sinks[0].Close(), sinks[1].Close(), idle.Drop(ctx, "stranger", 1), idle.Drop(ctx, testOwner, 2)))
	if got, _ := read(); got != "v\n1\n1\n" || !idle.exists("v1") {
		t.Fatal("output was dropped that is shown, or another's")
	}
	check(t, errors.Join(idle.Drop(ctx, testOwner, 1), idle.Drop(ctx, testOwner, 1)))
	if left, _ := filepath.Glob(filepath.Join(folder, "out/*v1*")); len(left) > 0 {
		t.Fatalf("%v are left", left)
	}
	refused(t, idle.Vet(ctx, connector.Takeover{Owner: testOwner, Version: 3, Shown: 1, Inherit: true}), "out/v1 is missing")
}

func TestDropFinishesAfterEveryPowerCut(t *testing.T) {
	before := disktest.New()
	for version := range 2 {
		check(t, fill(t.Context(), sinkOn(before, "/", asCSV), version+1, 0, awkward("", 0, 5)))
	}
	work := func(d *disktest.Disk) error { return sinkOn(d, "/", asCSV).Drop(t.Context(), testOwner, 1) }
	atEveryCut(t, before, work, func(d *disktest.Disk) {
		check(t, work(d))
		if _, err := d.Stat("/out/v1"); !errors.Is(err, fs.ErrNotExist) {
			t.Fatalf("v1 is left: %v", err)
		}
	})
}

func TestFeedsCoversEveryVersion(t *testing.T) {
	s := sinkOn(disk.System(), t.TempDir(), asCSV)
	for source, want := range map[string]bool{
		"out/v712/*.csv": true, "out/v[2-9]/*": true, "out/v2": true, "out/*/corrections/*.csv": true, "out/*.csv": false, "in/v2/*.csv": false,
	} {
		if got := s.Path.Feeds(Path{Written: source, Expanded: source, Folder: s.Path.Folder}, s.Writing); got != want {
			t.Errorf("%s: got %v", source, got)
		}
	}
}

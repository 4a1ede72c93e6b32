package crash_test

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/disk/disktest"
	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/internal/source"
)

var errRefused = errors.New("the sink refuses")

// fourRows is a pipeline that copies the numbers 1 to 4, two in each half of its input.
func fourRows(sinkOptions string) *shop {
	return &shop{
		sql: `CREATE SOURCE numbers (n BIGINT) WITH (connector = 'file', path = 'numbers.jsonl');
		      CREATE SINK copied WITH (format = 'json', ` + sinkOptions + `) AS SELECT n FROM numbers;`,
		inputs: map[string][]byte{"numbers.jsonl": []byte(firstTwo + lastTwo)},
	}
}

const firstTwo, lastTwo = "{\"n\":1}\n{\"n\":2}\n", "{\"n\":3}\n{\"n\":4}\n"

func requireShown(t *testing.T, s site, want output) {
	t.Helper()
	shown, err := s.shown("v1")
	must(t, cmp.Or(err, shown.equals(want)))
}

func TestAFileSinkThatRefusesRows(t *testing.T) {
	t.Parallel()
	d := watch(disktest.New(), func(w write) error {
		if strings.HasSuffix(w.path, "part-000001.jsonl") {
			return errRefused
		}
		return nil
	})
	s := newSite(fourRows("connector = 'file', path = 'out/copied', part_rows = '2'").install(t, 100), d)
	requireError(t, s.run(source.End), diag.Failed, "cannot write to out/copied: the sink refuses")
	requireShown(t, s, output{"copied/part-000000.jsonl": []byte(firstTwo)})
	s = s.on(d.Restart())
	must(t, cmp.Or(s.run(source.End), s.verify()))
	requireShown(t, s, output{"copied/part-000000.jsonl": []byte(firstTwo), "copied/part-000001.jsonl": []byte(lastTwo)})
}

type pipe struct {
	taken  bytes.Buffer
	broken bool
}

func (p *pipe) Write(data []byte) (int, error) {
	if p.broken {
		return 0, errRefused
	}
	return p.taken.Write(data)
}

func TestStandardOutputThatRefusesRows(t *testing.T) {
	t.Parallel()
	shop, stdout := fourRows("connector = 'stdout'"), &pipe{}
	s := newSite(shop.install(t, 50), disktest.New())
	s.Stdout = stdout
	must(t, s.run(source.CaughtUp))
	shop.growAll(t, s.folder, 1)
	stdout.broken = true
	requireError(t, s.run(source.End), diag.Failed, "cannot write to standard output: the sink refuses")
	stdout.broken = false
	must(t, cmp.Or(s.run(source.End), s.run(source.End)))
	if got := stdout.taken.String(); got != firstTwo+lastTwo {
		t.Errorf("printed %q", got)
	}
	must(t, s.Files.(*disktest.Disk).WriteFile(s.versionPath("cursor-0"), []byte("damaged")))
	requireError(t, s.run(source.End), diag.Failed, "cursor-0 is damaged")
}

func TestAPartThatStaysOpenOverManyCheckpoints(t *testing.T) {
	t.Parallel()
	const killedAt = 30
	s := newSite(newShop(500, 200, 0).install(t, 100), disktest.New())
	want, d, checkpoints := s.unbroken(t), disktest.New(), 0
	watch(d, func(w write) error {
		if w.kind == errorfs.OpRename && strings.Contains(w.path, ".manifest") {
			if checkpoints++; checkpoints == killedAt {
				d.CutPowerAt(0)
			}
		}
		return nil
	})
	requireError(t, s.on(d).run(source.End), diag.Failed, "the power is cut")
	s = s.on(d.Restart())
	must(t, cmp.Or(s.finish(want), s.verify()))
}

// A part is finished once the next one is there, and a reader may then remove it.
func TestRemovedPartsDoNotComeBack(t *testing.T) {
	t.Parallel()
	s := newSweep(t)
	s.each(t, func(_ int, w write) error {
		if !strings.HasPrefix(w.path, s.sinkPath("copied")) {
			return nil
		}
		d, err := s.runUntil(w)
		if _, absent := s.on(d).read(s.sinkPath("copied", "v1", "part-000001.csv")); err != nil || absent != nil {
			return err
		}
		resumed := s.on(d.Restart())
		must(t, cmp.Or(resumed.Files.Remove(s.sinkPath("copied", "v1", "part-000000.csv")), resumed.run(source.End)))
		shown, err := resumed.shown("v1")
		if must(t, err); shown["copied/part-000000.csv"] != nil {
			return errors.New("the first part was written again")
		}
		proof, err := engine.Verify(t.Context(), resumed.Config, "")
		if must(t, err); proof.Sinks["copied"].ComparedRows != shown.rows("copied") {
			return errors.New("verify counts rows that it could not compare")
		}
		shown["copied/part-000000.csv"] = s.want.sinks["copied/part-000000.csv"]
		return shown.equals(s.want.sinks)
	})
}

func TestOutputThatWasChanged(t *testing.T) {
	t.Parallel()
	const open, finished = "part-000002.csv", "part-000000.csv"
	edit := func(data []byte) []byte { return flipped(data, bytes.IndexByte(data, '\n')+1) }
	cut := func(data []byte) []byte { return data[:len(data)-3] }
	extend := func(data []byte) []byte { return append(data, "1,2,3,4\n"...) }
	for _, c := range []struct {
		name, part         string
		change             func([]byte) []byte
		onResume, onVerify string
	}{
		{"edited", open, edit, "has changed since it was written", ":2 is not what was published"},
		{"cut short", open, cut, "has changed since it was written", "is not what was published"},
		{"extended", open, extend, "has bytes at its end", "is not what was published"},
		{"deleted", open, nil, "is missing", "is missing"},
		// A resume neither reads nor writes a finished part.
		{"finished and edited", finished, edit, "", ":2 is not what was published"},
		{"finished and cut short", finished, cut, "", ":26 is not what was published"},
		{"finished and extended", finished, extend, "", ":27 is not what was published"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newSite(smallShop().install(t, 100), disk.System())
			s.StepBytes = 0
			want, path := s.unbroken(t), s.sinkPath("copied", "current", c.part)
			if must(t, os.Remove(path)); c.change != nil {
				writeFile(t, path, c.change(bytes.Clone(want.sinks["copied/"+c.part])))
			}
			changed, err := s.shown("v1")
			must(t, err)
			requireError(t, s.verify(), diag.Failed, "out/copied/v1/"+c.part, c.onVerify)
			if err := s.run(source.End); c.onResume == "" {
				must(t, err)
			} else {
				requireError(t, err, diag.Refused, "out/copied/v1/"+c.part, c.onResume, "move or delete out/copied")
			}
			after, err := s.shown("v1")
			if must(t, err); !maps.EqualFunc(after, changed, bytes.Equal) {
				t.Error("the resume changed the output")
			}
			must(t, os.RemoveAll(s.sinkPath("copied")))
			must(t, cmp.Or(s.finish(want), s.verify()))
		})
	}
}

func TestAStateFolderThatIsOlderThanTheSink(t *testing.T) {
	t.Parallel()
	for name, staleCursor := range map[string]bool{"holds 4 rows, but this state folder knows of only 2": false, "has bytes at its end": true} {
		shop := fourRows("connector = 'file', path = 'out/copied'")
		s := newSite(shop.install(t, 50), disk.System())
		must(t, s.run(source.CaughtUp))
		older, cursorPath := s, s.sinkPath("copied", ".v1.cursor")
		older.State = filepath.Join(s.folder, "backup")
		must(t, os.CopyFS(older.State, os.DirFS(s.State)))
		cursor, err := s.read(cursorPath)
		must(t, err)
		shop.growAll(t, s.folder, 1)
		if must(t, s.run(source.CaughtUp)); staleCursor {
			writeFile(t, cursorPath, cursor)
		}
		// Going on from the copy would now give other rows, however often it is tried.
		writeFile(t, filepath.Join(s.folder, "numbers.jsonl"), []byte(firstTwo+"{\"n\":7}\n{\"n\":8}\n"))
		older.Progress = func(engine.Progress) { t.Error("the older copy took a step") }
		for range 20 {
			requireError(t, older.run(source.CaughtUp), diag.Refused, name, "older copy")
			requireShown(t, s, output{"copied/part-000000.jsonl": []byte(firstTwo + lastTwo)})
		}
	}
}

func TestTwoStateFoldersOnOneSink(t *testing.T) {
	t.Parallel()
	first := newSite(smallShop().install(t, 100), disk.System())
	second, whileRunning := first, error(nil)
	second.State = filepath.Join(first.folder, "other")
	first.StepBytes, first.Progress = 0, func(engine.Progress) { whileRunning = second.run(source.End) }
	want := first.unbroken(t)
	requireError(t, whileRunning, diag.Refused, "another pipeline is writing to out/copied")
	requireError(t, second.run(source.End), diag.Refused, "out/copied holds output that this state folder did not write")
	must(t, cmp.Or(first.finish(want), first.verify()))
}

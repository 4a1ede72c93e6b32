package crash_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/disk/disktest"
)

var freeze = flag.Bool("freeze", false, "make the fixture of this release's format, if there is none yet")

// Every release must open and resume each fixture. None is ever made again: a change that breaks one needs
// a new format, a reader of the old one, and a new fixture. It is a tar file, since git would lose links and empty folders.
func TestEveryFormatOpensAndResumes(t *testing.T) {
	t.Parallel()
	for format := 1; format <= disk.FormatVersion; format++ {
		fixture := fmt.Sprintf("testdata/format%d", format)
		_, err := os.Stat(fixture + ".tar.gz")
		fresh := *freeze && format == disk.FormatVersion && errors.Is(err, os.ErrNotExist)
		if fresh {
			m := newMarket(t, disk.System())
			m.found(t)
			m.discard(t)
			pack(t, m.folder, fixture+".tar.gz")
		}
		m := newMarket(t, disk.System())
		unpack(t, fixture+".tar.gz", m.folder)
		got := m.resumeYearsLater(t)
		if fresh {
			writeFile(t, fixture+".txt", []byte(got))
		}
		want, err := os.ReadFile(fixture + ".txt")
		if must(t, err); got != string(want) {
			gotLines, wantLines, same := strings.Split(got+"the end", "\n"), strings.Split(string(want)+"the end", "\n"), 0
			for gotLines[same] == wantLines[same] {
				same++
			}
			t.Errorf("%s.txt:%d: got %q, want %q", fixture, same+1, gotLines[same], wantLines[same])
		}
	}
}

// resumeYearsLater returns all that the commands say and send. The topic has lost what was read, so that is only in the archive.
func (m market) resumeYearsLater(t *testing.T) string {
	t.Helper()
	m.Now = func() time.Time { return time.Now().AddDate(5, 0, 0) }
	m.moveRegistry(t)
	m.supply(t, marketRead, marketRead)
	w, transcript := m.witnessed(t), ""
	var last outcome
	do := func(commands ...command) {
		for _, c := range commands {
			var err error
			if last, err = w.attempt(t, c); err != nil {
				t.Fatalf("%s\n%s: %v", transcript, c.name, err)
			}
			transcript += "## " + c.name + "\n" + last.said
		}
	}
	do(statusCommand, verifyCommand("v1"), verifyCommand("v2"), verifyCommand("v3"), diffCommand("v1", "v2"), diffCommand("v2", "v3"), rejectedCommand, listCommand)
	m.supply(t, marketOrders, marketRead)
	do(releaseCommand, runCommand(2))
	m.requireFreshRows(t, 2, last)
	do(rollbackCommand)
	m.requireFreshRows(t, 1, last)
	do(promoteCommand("v3"), reprocessCommand(4, ""), promoteCommand("v4"), verifyCommand(""), statusCommand)
	m.requireFreshRows(t, 4, last)
	transcript += "## sent\n" + strings.Join(last.sent, "")
	for _, name := range slices.Sorted(maps.Keys(last.parts)) {
		if strings.Contains(name, "/current/") && filepath.Ext(name) != ".avro" {
			transcript += "## " + name + "\n" + string(last.parts[name])
		}
	}
	return transcript
}

// moveRegistry gives the pinned schemas to this market's registry, which has another port than the one that they came from.
func (m market) moveRegistry(t *testing.T) {
	t.Helper()
	pins, err := filepath.Glob(filepath.Join(m.State, "schemas", "*"))
	must(t, err)
	name := fmt.Sprintf("%x", xxh3.HashString128(fmt.Sprintf("%q", []string{m.registry, "refunds"})).Bytes())
	must(t, os.Rename(pins[0], filepath.Join(m.State, "schemas", name)))
	t.Cleanup(func() {
		if m.asked.Load() > 0 {
			t.Error("the pinned schema was not used")
		}
	})
}

// requireFreshRows requires that the sinks which are swapped show what a version gives when it reads all the input in one run.
// A changelog is left out, since it also changes wherever a run has ended.
func (m market) requireFreshRows(t *testing.T, version int, got outcome) {
	t.Helper()
	fresh := newMarket(t, disktest.New())
	for _, name := range []string{"fees.csv", filepath.Base(m.sql(version))} {
		data, err := m.read(filepath.Join(m.folder, name))
		must(t, err)
		writeFile(t, filepath.Join(fresh.folder, name), data)
	}
	fresh.supply(t, marketOrders, 0)
	want, err := fresh.witnessed(t).attempt(t, runCommand(version))
	must(t, err)
	for _, part := range []string{"tumbled/%s/part-000000.csv", "visits/%s/part-000000.jsonl", "soon/%s/part-000000.csv", "ever/%s/part-000000.csv", "running/%s/part-000002.csv"} {
		shown, rows := got.parts["out/"+fmt.Sprintf(part, "current")], want.parts["out/"+fmt.Sprintf(part, "v1")]
		if len(rows) == 0 || !bytes.Equal(shown, rows) {
			t.Errorf("with v%d, %s holds:\n%s\nand after a fresh run:\n%s", version, part, shown, rows)
		}
	}
}

func pack(t *testing.T, folder, path string) {
	t.Helper()
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	must(t, archive.AddFS(os.DirFS(folder)))
	must(t, errors.Join(archive.Close(), compressor.Close()))
	writeFile(t, path, packed.Bytes())
}

func unpack(t *testing.T, path, folder string) {
	t.Helper()
	packed, err := os.ReadFile(path)
	must(t, err)
	plain, err := gzip.NewReader(bytes.NewReader(packed))
	must(t, err)
	root, err := os.OpenRoot(folder)
	must(t, err)
	defer root.Close()
	for archive := tar.NewReader(plain); ; {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		must(t, err)
		switch entry.Typeflag {
		case tar.TypeDir:
			must(t, root.MkdirAll(entry.Name, 0o700))
		case tar.TypeSymlink:
			must(t, root.Symlink(entry.Linkname, entry.Name))
		default:
			data, err := io.ReadAll(archive)
			must(t, errors.Join(err, root.WriteFile(entry.Name, data, 0o600)))
		}
	}
}

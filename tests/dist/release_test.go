//go:build dist

// Package dist checks the archives that `make dist` has built: that they
// install, and that both kinds of processor give the same results.
package dist

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/reprise/reprise/tests/cases"
)

var (
	checkout = must(filepath.Abs("../.."))
	archives = filepath.Join(checkout, "dist")
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func read(path ...string) string { return string(must(os.ReadFile(filepath.Join(path...)))) }

func commandIn(ctx context.Context, folder string, words ...string) *exec.Cmd {
	c := exec.CommandContext(ctx, words[0], words[1:]...)
	c.Dir = folder
	return c
}

// output runs a command that must succeed, or end with one of the given statuses.
func output(t *testing.T, c *exec.Cmd, statuses ...int) string {
	t.Helper()
	var complaints bytes.Buffer
	c.Stderr = &complaints
	printed, err := c.Output()
	if exit, ended := errors.AsType[*exec.ExitError](err); err != nil && (!ended || !slices.Contains(statuses, exit.ExitCode())) {
		t.Fatalf("%s: %v\n%.2000s%s", c, err, printed, &complaints)
	}
	return string(printed)
}

func run(t *testing.T, folder string, words ...string) string {
	t.Helper()
	return output(t, commandIn(t.Context(), folder, words...))
}

// unpack installs an archive in a new folder outside the checkout, and returns the binary's path.
func unpack(t *testing.T, system, processor string) string {
	t.Helper()
	found := must(filepath.Glob(filepath.Join(archives, "reprise-*-"+system+"-"+processor+".tar.gz")))
	if len(found) != 1 {
		t.Fatalf("%s has %d archives for %s/%s; run make dist", archives, len(found), system, processor)
	}
	folder := t.TempDir()
	run(t, folder, "tar", "-xzf", found[0])
	return filepath.Join(folder, strings.TrimSuffix(filepath.Base(found[0]), ".tar.gz"), "reprise")
}

// A build is the words that start one binary.
type build []string

// builds returns this machine's binary, and that of the other processor under an emulator.
func builds(t *testing.T) (native, foreign build) {
	t.Helper()
	other := map[string]string{"amd64": "arm64", "arm64": "amd64"}[runtime.GOARCH]
	emulator := strings.TrimSpace(run(t, checkout, "scripts/services", "qemu", other))
	return build{unpack(t, "linux", runtime.GOARCH)}, build{emulator, unpack(t, "linux", other)}
}

func (b build) run(t *testing.T, folder string, arguments ...string) string {
	t.Helper()
	const rowsSetAside = 3
	return output(t, commandIn(t.Context(), folder, slices.Concat(b, arguments)...), rowsSetAside)
}

// results holds the contents of files, by name.
type results map[string]string

// resultsIn returns what a folder's pipeline has published under out, and the rows that it has set aside.
func resultsIn(t *testing.T, folder string, reader build) results {
	t.Helper()
	found, out := results{}, os.DirFS(filepath.Join(folder, "out"))
	for _, part := range must(fs.Glob(out, "*/v*/part-*")) {
		found[part] = string(must(fs.ReadFile(out, part)))
	}
	if len(found) == 0 {
		t.Fatal("nothing was published")
	}
	found["rows set aside"] = reader.run(t, folder, "rejected", "--json")
	return found
}

func sameResults(t *testing.T, got, want results) {
	t.Helper()
	names := slices.Sorted(maps.Keys(want))
	cases.SameLines(t, "the files", slices.Sorted(maps.Keys(got)), names)
	for _, name := range names {
		a, b, at := got[name], want[name], 0
		if a == b {
			continue
		}
		for at < min(len(a), len(b)) && a[at] == b[at] {
			at++
		}
		from := max(strings.LastIndexByte(a[:at], '\n')+1, at-100)
		t.Errorf("%s differs at byte %d:\n got: %.160q\nwant: %.160q", name, at, a[from:], b[from:])
	}
}

// folderWith makes a folder that holds the given files.
func folderWith(t *testing.T, files results) string {
	t.Helper()
	folder := t.TempDir()
	for name, contents := range files {
		cases.Write(t, filepath.Join(folder, name), contents)
	}
	return folder
}

// compare has each build run pipeline.sql, and the native one verify the other's run. It returns the results.
func compare(t *testing.T, native, foreign build, files results) results {
	t.Helper()
	here, there := folderWith(t, files), folderWith(t, files)
	native.run(t, here, "run", "pipeline.sql", "--until", "end")
	foreign.run(t, there, "run", "pipeline.sql", "--until", "end")
	want := resultsIn(t, here, native)
	sameResults(t, resultsIn(t, there, native), want)
	native.run(t, there, "verify")
	return want
}

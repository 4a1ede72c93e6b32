//go:build dist

package dist

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

var smallDemo = []string{"demo", "shop", "--orders", "50000"}

func TestDemoOnBothProcessors(t *testing.T) {
	native, foreign := builds(t)
	here, there := t.TempDir(), t.TempDir()
	native.run(t, here, smallDemo...)
	if story := emulateDemo(t, foreign, there); !strings.Contains(story, demoProof) {
		t.Fatalf("the demo printed:\n%s", story)
	}
	here, there = filepath.Join(here, "shop"), filepath.Join(there, "shop")
	sameResults(t, resultsIn(t, there, native), resultsIn(t, here, native))
	native.run(t, there, "verify")
	foreign.run(t, here, "verify")
	diff := []string{"diff", "v1", "v2", "--json"}
	sameResults(t, results{"diff": foreign.run(t, here, diff...)}, results{"diff": native.run(t, here, diff...)})
}

// emulateDemo copes with the demo starting its own binary, which the kernel cannot run. A full pipe holds
// the demo at its first line, while a script that calls the emulator takes the binary's place.
func emulateDemo(t *testing.T, foreign build, folder string) (story string) {
	emulator, self := foreign[0], filepath.Join(t.TempDir(), "reprise")
	must(0, os.Link(foreign[1], self))
	reader, writer, err := os.Pipe()
	must(0, err)
	defer reader.Close()
	must(0, writer.SetWriteDeadline(time.Now().Add(time.Second)))
	if _, err := writer.Write(make([]byte, 16<<20)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("filling a pipe gave %v", err)
	}
	demo := commandIn(t.Context(), folder, slices.Concat([]string{emulator, self}, smallDemo)...)
	demo.Stdout, demo.Stderr = writer, os.Stderr
	must(0, errors.Join(demo.Start(), writer.Close()))
	for deadline := time.Now().Add(5 * time.Minute); len(must(os.ReadDir(folder))) == 0; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the demo has made no folder")
		}
	}
	script := fmt.Appendf(nil, "#!/bin/sh\nexec '%s' '%s' \"$@\"\n", emulator, foreign[1])
	must(0, errors.Join(os.Remove(self), os.WriteFile(self, script, 0o755)))
	story = string(bytes.TrimLeft(must(io.ReadAll(reader)), "\x00"))
	if err := demo.Wait(); err != nil {
		t.Fatalf("%v, after:\n%s", err, story)
	}
	return story
}

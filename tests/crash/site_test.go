package crash_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/internal/source"
)

// A site runs an installed pipeline in this process.
type site struct {
	folder string
	engine.Config
}

// newSite takes small steps, each followed by a checkpoint. With one worker,
// every run makes the same writes to the state folder.
func newSite(folder string, files disk.FS) site {
	return site{folder, engine.Config{
		Options:    engine.Options{State: filepath.Join(folder, "var", "lib", "state"), Workers: 1, CheckpointInterval: time.Nanosecond},
		ChunkBytes: 400, StepBytes: 1500, Files: files,
	}}
}

func smallShop() *shop { return newShop(64, 25, 0) }

func (s site) on(files disk.FS) site {
	s.Files = files
	return s
}

func (s site) run(until source.Until) error {
	program, err := engine.Load(filepath.Join(s.folder, "shop.sql"), s.Config)
	if err == nil {
		_, err = program.Run(context.Background(), engine.RunOptions{Until: until})
	}
	return err
}

func (s site) verify() error {
	_, err := engine.Verify(context.Background(), s.Config, "")
	return err
}

func (s site) versionPath(names ...string) string {
	return filepath.Join(s.State, "versions", "v1", filepath.Join(names...))
}

func (s site) sinkPath(names ...string) string {
	return filepath.Join(s.folder, "out", filepath.Join(names...))
}

func (s site) read(path string) ([]byte, error) {
	file, err := s.Files.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// shown reads each sink's folder of the given name.
func (s site) shown(folder string) (output, error) {
	shown := output{}
	for _, sink := range sinkNames {
		parts, err := s.Files.List(s.sinkPath(sink, folder))
		for _, part := range parts {
			if err == nil {
				shown[filepath.Join(sink, part)], err = s.read(s.sinkPath(sink, folder, part))
			}
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return shown, nil
}

func (s site) rejected() (string, error) {
	var list strings.Builder
	for row, err := range engine.ReadRejected(s.Config, "") {
		if err == nil {
			err = json.NewEncoder(&list).Encode(row)
		}
		if err != nil {
			return "", err
		}
	}
	return list.String(), nil
}

// A result is all that a finished run leaves for its user.
type result struct {
	sinks    output
	rejected string
}

func (s site) result() (result, error) {
	sinks, err := s.shown("v1")
	rejected, rejectedErr := s.rejected()
	return result{sinks, rejected}, errors.Join(err, rejectedErr)
}

// unbroken runs to the end, and returns a result that has some of everything.
func (s site) unbroken(t *testing.T) result {
	t.Helper()
	must(t, s.run(source.End))
	want, err := s.result()
	must(t, err)
	want.requireVariety(t)
	return want
}

func (r result) requireVariety(t *testing.T) {
	t.Helper()
	joined := string(r.sinks["paid/part-000000.jsonl"])
	for what, present := range map[string]bool{
		"several windows":        r.sinks.rows("revenue") > merchants,
		"third part":             r.sinks["copied/part-000002.csv"] != nil,
		"unpaid order":           strings.Contains(joined, `"payment":null`),
		"payment with no order":  strings.Contains(joined, `"id":null`),
		"order that was paid":    r.sinks.rows("paid") > int64(strings.Count(joined, `"payment":null`)+strings.Count(joined, `"id":null`)),
		"late row and a bad one": strings.Contains(r.rejected, `"late"`) && strings.Contains(r.rejected, `"bad"`),
	} {
		if !present {
			t.Fatalf("the unbroken run has no %s", what)
		}
	}
}

func (r result) equals(want result) error {
	if r.rejected != want.rejected {
		return fmt.Errorf("the rows set aside differ: %d bytes of them, and an unbroken run has %d", len(r.rejected), len(want.rejected))
	}
	return r.sinks.equals(want.sinks)
}

func (s site) holds(want result) error {
	got, err := s.result()
	if err != nil {
		return err
	}
	return got.equals(want)
}

// finish resumes, and requires the result of an unbroken run.
func (s site) finish(want result) error {
	if err := s.run(source.End); err != nil {
		return fmt.Errorf("resuming: %w", err)
	}
	return s.holds(want)
}

// requireError requires an error of a class that says all of the phrases.
func requireError(t *testing.T, err error, class diag.Class, phrases ...string) {
	t.Helper()
	if err == nil || diag.ClassOf(err) != class {
		t.Fatalf("got %v, want an error with exit status %d that says %q", err, class, phrases)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Fatalf("the error does not say %q:\n%v", phrase, err)
		}
	}
}

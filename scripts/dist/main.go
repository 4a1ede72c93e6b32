// Command dist builds the release archives of the commit that is checked out,
// for the platforms that it is given as GOOS/GOARCH. One commit and one release
// of Go give the same bytes on any machine.
package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const (
	folder  = "dist"
	command = "./cmd/reprise"
)

func main() {
	if err := release(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func release(platforms []string) error {
	work, err := os.MkdirTemp("", "reprise-dist")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work) //nolint:errcheck // it is temporary
	source, committed, err := clone(work)
	if err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(folder), os.Mkdir(folder, os.ModePerm)); err != nil {
		return err
	}
	var sums []byte
	for _, platform := range platforms {
		system, processor, _ := strings.Cut(platform, "/")
		t := target{source, system, processor}
		name, archive, err := t.build(filepath.Join(work, system+"-"+processor), committed)
		if err == nil {
			err = os.WriteFile(filepath.Join(folder, name), archive, 0o666)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		fmt.Println(filepath.Join(folder, name))
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archive), name)
	}
	return os.WriteFile(filepath.Join(folder, "SHA256SUMS"), sums, 0o666)
}

// clone keeps stray files out of a release, and lets Go find the version, which it cannot in a linked worktree.
func clone(work string) (source string, committed time.Time, err error) {
	source = filepath.Join(work, "source")
	if _, err := output(exec.Command("git", "clone", "--quiet", "--config=core.autocrlf=false", "--config=advice.detachedHead=false", ".", source)); err != nil {
		return "", committed, fmt.Errorf("a release is built from a git clone: %w", err)
	}
	if changes, _ := output(exec.Command("git", "status", "--porcelain")); changes != "" {
		fmt.Fprintln(os.Stderr, "note: changes that are not committed are left out")
	}
	text, err := output(exec.Command("git", "-C", source, "log", "-1", "--no-show-signature", "--format=%ct"))
	if err != nil {
		return "", committed, err
	}
	seconds, err := strconv.ParseInt(text, 10, 64)
	return source, time.Unix(seconds, 0), err
}

func output(c *exec.Cmd) (string, error) {
	c.Stderr = os.Stderr
	text, err := c.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w", c, err)
	}
	return strings.TrimSpace(string(text)), err
}

// A target is the source, as it is built for one platform.
type target struct{ source, system, processor string }

// runGo overrides the caller's settings that would show in the binary.
func (t target) runGo(arguments ...string) (string, error) {
	c := exec.Command("go", arguments...)
	c.Dir = t.source
	c.Env = append(c.Environ(), "GOOS="+t.system, "GOARCH="+t.processor, "CGO_ENABLED=0", "GOAMD64=v1", "GOARM64=v8.0", "GOFLAGS=-trimpath", "GOWORK=off")
	return output(c)
}

func (t target) build(binary string, committed time.Time) (name string, archive []byte, err error) {
	if _, err := t.runGo("build", "-buildvcs=true", "-gcflags=all=-dwarf=false", "-ldflags=-s -w", "-o", binary, command); err != nil {
		return "", nil, err
	}
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return "", nil, err
	}
	notices := binary + ".notices"
	if err := t.writeNotices(notices); err != nil {
		return "", nil, err
	}
	name = strings.Join([]string{"reprise", info.Main.Version, t.system, t.processor}, "-")
	archive, err = pack(name, committed, []member{
		{"reprise", binary, 0o755},
		{"LICENSE", filepath.Join(t.source, "LICENSE"), 0o644},
		{"NOTICES", notices, 0o644},
		{"README.md", filepath.Join(t.source, "README.md"), 0o644},
	})
	return name + ".tar.gz", archive, err
}

type member struct {
	name, path string
	mode       int64
}

// pack makes an archive of one folder, and records nothing of the machine or the moment.
func pack(top string, modified time.Time, members []member) ([]byte, error) {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	for _, m := range members {
		data, err := os.ReadFile(m.path)
		if err == nil {
			err = archive.WriteHeader(&tar.Header{Name: top + "/" + m.name, Mode: m.mode, Size: int64(len(data)), ModTime: modified})
		}
		if err == nil {
			_, err = archive.Write(data)
		}
		if err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), compressor.Close())
	return packed.Bytes(), err
}

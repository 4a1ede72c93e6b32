// Package correction tests reprocess, promote, rollback and drop from the side of a sink's readers.
package correction

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/disk/disktest"
	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/internal/mirror"
	"github.com/reprise/reprise/internal/source"
	"github.com/reprise/reprise/internal/store"
)

const patience = 2 * time.Minute

// A site is a folder of SQL and input. Its state and output are on a disk in memory, unless Files is changed.
type site struct {
	*testing.T
	folder string
	engine.Config
	// spread says that the state is remote, and that each version has some number of shards.
	spread bool
}

func newSite(t *testing.T) *site {
	s := &site{T: t, folder: t.TempDir()}
	s.State, s.Workers, s.Files, s.Socket = s.path("state"), 2, disktest.New(), s.folder
	return s
}

func (s *site) onRealDisk() *site {
	s.Files, s.Socket = disk.System(), s.State
	return s
}

func (s *site) path(names ...string) string { return filepath.Join(s.folder, filepath.Join(names...)) }

func (s *site) check(err error) {
	if s.Helper(); err != nil {
		s.Fatal(err)
	}
}

// write replaces a file at one instant.
func (s *site) write(name, text string) {
	s.check(os.WriteFile(s.path(name+".new"), []byte(text), 0o600))
	s.check(os.Rename(s.path(name+".new"), s.path(name)))
}

func appendText(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

func (s *site) append(name, text string) { s.check(appendText(s.path(name), text)) }

// trickle appends lines one by one.
func (s *site) trickle(name string, lines []string) *background {
	return s.inBackground(func(context.Context) (err error) {
		for _, line := range lines {
			time.Sleep(3 * time.Millisecond)
			err = errors.Join(err, appendText(s.path(name), line))
		}
		return err
	})
}

func (s *site) readFile(path string) (string, error) {
	file, err := s.Files.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	return string(data), err
}

// A command is one command line. Its subject is a SQL file or a version.
type command struct {
	verb, subject string
	until         source.Until
	since         string
	rate          int64
	policies      map[string]correct.Policy

	currentLookups, deploy, inPlace, detach bool
}

func run(file string, until source.Until) command {
	return command{verb: "run", subject: file, until: until}
}

func reprocess(file, since string) command {
	return command{verb: "reprocess", subject: file, since: since}
}

func promote(version string, policy correct.Policy) command {
	return command{verb: "promote", subject: version, policies: map[string]correct.Policy{"": policy}}
}

func rollback() command { return command{verb: "rollback"} }

var errEndless = errors.New("it did not end")

func (c command) words() (words []string) {
	add := func(present bool, more ...string) {
		if present {
			words = append(words, more...)
		}
	}
	add(true, c.verb)
	add(c.subject != "", c.subject)
	add(c.verb == "run" && c.until == source.CaughtUp, "--until", "caught-up")
	add(c.verb == "run" && c.until == source.End, "--until", "end")
	add(c.verb != "run" && c.verb != "reprocess", "--yes")
	add(c.since != "", "--since", c.since)
	add(c.rate != 0, "--rate", fmt.Sprint(c.rate))
	add(c.currentLookups, "--lookups", "current")
	add(c.deploy, "--on-change", "forward")
	add(c.inPlace, "--in-place")
	add(c.detach, "--detach")
	for sink, policy := range c.policies {
		add(true, "--corrections", strings.TrimPrefix(sink+"="+string(policy), "="))
	}
	return words
}

func (c command) String() string { return strings.Join(c.words(), " ") }

// try carries out a command in this process.
func (s *site) try(ctx context.Context, c command) (err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var lookups engine.Lookups
	if c.currentLookups {
		lookups = engine.LookupsCurrent
	}
	switch switching := (engine.PromoteOptions{Corrections: c.policies, Detach: c.detach}); c.verb {
	case "run":
		options := engine.RunOptions{Until: c.until, Lookups: lookups}
		if c.deploy {
			options.OnChange = engine.OnChangeForward
		}
		if s.spread {
			options.Shards = 2
			if status, err := engine.ReadStatus(s.Config); err == nil {
				options.Shards = status.Shards
			}
		}
		var program *engine.Program
		if program, err = engine.Load(s.path(c.subject), s.Config); err == nil {
			_, err = program.Run(ctx, options)
		}
	case "reprocess":
		options := engine.ReprocessOptions{Since: c.since, Rate: c.rate, Lookups: lookups, InPlace: c.inPlace, Detach: c.detach}
		if s.spread {
			options.Shards = new(1 + int(crc32.ChecksumIEEE([]byte(c.subject))%4))
		}
		_, err = engine.Reprocess(ctx, s.Config, s.path(c.subject), options)
	case "promote":
		_, err = engine.Promote(ctx, s.Config, c.subject, switching)
	case "rollback":
		_, err = engine.Rollback(ctx, s.Config, switching)
	case "release":
		_, err = engine.ReleaseEffects(ctx, s.Config, engine.DecideOptions{})
	case "drop":
		_, err = engine.Drop(ctx, s.Config, c.subject, nil)
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return errors.Join(errEndless, err)
	}
	return err
}

func (s *site) do(commands ...command) {
	s.Helper()
	for _, c := range commands {
		if err := s.try(s.Context(), c); err != nil {
			s.Fatalf("%v: %v", c, err)
		}
	}
}

// refuses requires a refusal that says a phrase, and returns all that it says.
func (s *site) refuses(c command, phrase string) string {
	s.Helper()
	err := s.try(s.Context(), c)
	if err == nil || diag.ClassOf(err) != diag.Refused || !strings.Contains(err.Error(), phrase) {
		s.Fatalf("%v: got %v, want a refusal that says %q", c, err, phrase)
	}
	return err.Error()
}

// A background is a command that is under way.
type background struct {
	cancel func()
	ended  chan struct{}
	err    error
}

func (s *site) inBackground(work func(context.Context) error) *background {
	ctx, cancel := context.WithCancel(s.Context())
	b := &background{cancel: cancel, ended: make(chan struct{})}
	go func() {
		defer close(b.ended)
		b.err = work(ctx)
	}()
	s.Cleanup(func() { <-b.ended })
	return b
}

func (s *site) start(c command) *background {
	copied := *s
	return s.inBackground(func(ctx context.Context) error { return copied.try(ctx, c) })
}

func (b *background) wait() error {
	<-b.ended
	return b.err
}

func (b *background) stop() error {
	b.cancel()
	return b.wait()
}

func (b *background) hasEnded() bool {
	select {
	case <-b.ended:
		return true
	default:
		return false
	}
}

func (s *site) follow(file string) *background {
	s.Helper()
	return s.listening(func() *background { return s.start(run(file, source.Forever)) })
}

// listening starts a pipeline, and waits until commands can reach it.
func (s *site) listening(start func() *background) *background {
	s.Helper()
	socket := filepath.Join(s.Socket, "socket")
	s.check(os.RemoveAll(socket))
	b := start()
	s.await("the socket", func() bool {
		if b.hasEnded() {
			s.Fatalf("the pipeline has ended: %v", b.err)
		}
		_, err := os.Stat(socket)
		return err == nil
	})
	return b
}

func (s *site) await(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("waited in vain for %s", what)
		}
	}
}

func (s *site) status() *engine.Status {
	s.Helper()
	status, err := engine.ReadStatus(s.Config)
	s.check(err)
	return status
}

func (s *site) awaitStatus(what string, holds func(*engine.Status) bool) {
	s.Helper()
	s.await(what, func() bool {
		status, err := engine.ReadStatus(s.Config)
		if errors.Is(err, store.ErrEmpty) {
			return false
		}
		s.check(err)
		return holds(status)
	})
}

func (s *site) store() *store.Store {
	files := s.Files
	if s.spread {
		view, err := mirror.Open(mirror.Config{FS: files, Path: s.State, Names: store.Copied(), Store: s.Objects})
		s.check(err)
		s.Cleanup(view.Close)
		files = view
	}
	opened, err := store.Inspect(files, s.State)
	s.check(err)
	return opened
}

func (s *site) catalog() *store.Catalog {
	catalog, err := s.store().Catalog()
	if s.check(err); catalog == nil {
		return &store.Catalog{Live: 1, Versions: []*store.Entry{{Number: 1, Role: store.Live}}}
	}
	return catalog
}

// verify proves every version that is kept.
func (s *site) verify() {
	s.Helper()
	for _, version := range s.status().Versions {
		if _, err := engine.Verify(s.Context(), s.Config, version.Version); err != nil {
			s.Fatalf("verify %s: %v", version.Version, err)
		}
	}
}

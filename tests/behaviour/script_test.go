package behaviour

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/reprise/reprise/internal/cli"
	"github.com/reprise/reprise/tests/harness"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"reprise": func() { os.Exit(cli.Main()) }})
}

func TestScripts(t *testing.T) {
	commands := map[string]func(*testscript.TestScript, bool, []string){}
	for name, command := range map[string]func(script, []string){
		"exits": script.exits, "take": script.take, "await": script.await, "terminate": script.terminate,
		"field": script.field, "published": script.published, "nowhere": script.nowhere,
		"append": script.append, "type": script.typeText, "series": script.series,
		"edit": script.edit, "age": script.age, "clone": script.clone,
	} {
		commands[name] = func(ts *testscript.TestScript, negated bool, arguments []string) {
			if negated {
				ts.Fatalf("%s cannot be negated", name)
			}
			command(script{ts}, arguments)
		}
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata/scripts", Cmds: commands, RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			// The race detector would otherwise wait a second at each exit.
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return appendText(filepath.Join(env.WorkDir, "count.sql"), countSQL)
		},
	})
}

// A script has the commands that scripts use, beside testscript's own.
type script struct{ *testscript.TestScript }

func (s script) number(word string) int {
	n, err := strconv.Atoi(word)
	s.Check(err)
	return n
}

// exits STATUS PROGRAM ARGUMENT... runs a program, and checks its exit status.
func (s script) exits(words []string) {
	status := 0
	err := s.Exec(words[1], words[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	if s.Check(err); status != s.number(words[0]) {
		s.Fatalf("the exit status is %d, not %s", status, words[0])
	}
}

// take STATUS GOAL gives a shell the way forward that the last error offered.
func (s script) take(words []string) {
	way := regexp.MustCompile(`(?m)^  ` + regexp.QuoteMeta(words[1]) + `: +(reprise .*)$`).FindStringSubmatch(s.ReadFile("stderr"))
	if way == nil {
		s.Fatalf("no command is offered to %s", words[1])
	}
	s.exits([]string{words[0], "sh", "-c", way[1]})
}

// await PATTERN waits until the status matches.
func (s script) await(words []string) {
	pattern := regexp.MustCompile(words[0])
	if !harness.Holds(func() bool { return s.Exec("reprise", "status") == nil && pattern.MatchString(s.ReadFile("stdout")) }) {
		s.Fatalf("the status never matched %s", pattern)
	}
}

// terminate sends SIGTERM to what the script runs in the background.
func (s script) terminate([]string) {
	for _, command := range s.BackgroundCmds() {
		s.Check(command.Process.Signal(syscall.SIGTERM))
	}
}

// field PATH=VALUE... checks the JSON on standard output. A path has dots.
func (s script) field(words []string) {
	var root any
	s.Check(json.Unmarshal([]byte(s.ReadFile("stdout")), &root))
	for _, word := range words {
		path, want, _ := strings.Cut(word, "=")
		value := root
		for step := range strings.SplitSeq(path, ".") {
			if list, isList := value.([]any); isList {
				value = list[s.number(step)]
			} else {
				object, _ := value.(map[string]any)
				value = object[step]
			}
		}
		if got := fmt.Sprint(value); got != want {
			s.Fatalf("%s is %s, not %s", path, got, want)
		}
	}
}

// published ROW... checks all that the sink "out" holds.
func (s script) published(rows []string) {
	got, err := published(s.MkAbs("out"))
	if s.Check(err); got != strings.Join(rows, " ") {
		s.Fatalf("the sink holds %q", got)
	}
}

// nowhere TEXT FOLDER checks that no file in a folder holds the text.
func (s script) nowhere(words []string) {
	s.Check(filepath.WalkDir(s.MkAbs(words[1]), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.Contains(s.ReadFile(path), words[0]) {
			return fmt.Errorf("%s holds %q", path, words[0])
		}
		return err
	}))
}

// append FILE ROW... adds lines to a file, which it creates if need be.
func (s script) append(words []string) { s.Check(appendText(s.MkAbs(words[0]), lines(words[1:]...))) }

// type FILE TEXT adds text with no line end.
func (s script) typeText(words []string) { s.Check(appendText(s.MkAbs(words[0]), words[1])) }

// series FILE KEY FROM N adds N rows, a second apart.
func (s script) series(words []string) {
	s.append(append(words[:1:1], series(words[1], s.number(words[2]), 1, s.number(words[3]))...))
}

// edit FILE BEFORE AFTER changes a file in place, and keeps its modification time.
func (s script) edit(words []string) { s.Check(edit(s.MkAbs(words[0]), words[1], words[2])) }

// age FILE... makes files an hour old.
func (s script) age(files []string) {
	for _, file := range files {
		s.Check(os.Chtimes(s.MkAbs(file), time.Time{}, time.Now().Add(-time.Hour)))
	}
}

// clone FROM TO copies a folder, with its links.
func (s script) clone(words []string) {
	s.Check(os.CopyFS(s.MkAbs(words[1]), os.DirFS(s.MkAbs(words[0]))))
}

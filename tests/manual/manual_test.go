// Package manual runs every example in README.md, CONTRIBUTING.md and docs, and follows their links.
// CONTRIBUTING.md says how to write an example. The test cache does not see the binary, so pass -count=1.
package manual

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// TestEveryBlockHasARule covers the pages that need servers too, short of running them.
func TestEveryBlockHasARule(t *testing.T) {
	t.Parallel()
	for _, p := range manual(t) {
		if _, err := plan(t, p); err != nil {
			t.Error(err)
		}
	}
}

func TestPages(t *testing.T) {
	t.Parallel()
	runPages(t, false, func(*testing.T) world { return world{} })
}

// runPages runs the pages that need servers, or else the others.
func runPages(t *testing.T, onServers bool, newWorld func(*testing.T) world) {
	ran := false
	for _, p := range manual(t) {
		steps, err := plan(t, p)
		if err != nil || len(steps) == 0 || needServers(steps) != onServers {
			continue // TestEveryBlockHasARule reports the error
		}
		ran = true
		t.Run(strings.TrimSuffix(strings.TrimPrefix(p.path, "docs/"), ".md"), func(t *testing.T) {
			t.Parallel()
			must(t, newWorld(t).run(t, p.path, steps))
		})
	}
	if !ran {
		t.Error("no page ran")
	}
}

// A step is what the shell does for one block.
type step struct {
	line   int
	script string
	input  string               // the file $INPUT
	checks []func(string) error // of what it prints
}

// serverWords also has curl, since a plain `go test` may need no more than Go and a shell.
var serverWords = regexp.MustCompile(`s3://|kafka|(?i:postgres)|BROKERS|curl`)

func needServers(steps []step) bool {
	return slices.ContainsFunc(steps, func(s step) bool { return serverWords.MatchString(s.script + s.input) })
}

// plan checks the blocks that need no shell, and makes steps of the others.
func plan(t *testing.T, p page) ([]step, error) {
	var steps []step
	var faults []error
	printed := false // the block before this one ran
	for i, b := range p.blocks {
		var s step
		var err error
		switch {
		case (b.exits != "" || b.until != "") && b.language != "sh":
			err = errors.New("only a command can exit")
		case b.file != "":
			s, err = fileStep(b, p.blocks[i+1:])
		case b.language == "sh":
			s, err = shellStep(t, b)
		case b.language == "sql":
			s = sqlStep(t, b)
		case b.language == "go" || b.language == "python":
			err = checkExcerpt(t, b)
		case (b.language == "text" || b.language == "json") && printed:
			last := &steps[len(steps)-1]
			last.checks = append(last.checks, prints(b.text))
			continue
		case b.language == "" && drawings[p.path] != "":
		default:
			err = fmt.Errorf("no rule covers this %q block; see CONTRIBUTING.md", b.language)
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("%s:%d: %w", p.path, b.line, err))
		}
		if s.line, printed = b.line, s.script != ""; printed {
			steps = append(steps, s)
		}
	}
	return steps, errors.Join(faults...)
}

func fileStep(b block, later []block) (step, error) {
	if !slices.ContainsFunc(later, func(l block) bool { return l.language == "sh" && strings.Contains(l.text, "reprise run "+b.file) }) {
		return step{}, fmt.Errorf("no later command runs %s", b.file)
	}
	return step{script: `cp "$INPUT" ` + b.file, input: b.text}, nil
}

func prints(want string) func(string) error {
	return func(output string) error {
		if !holds(output, want) {
			return fmt.Errorf("it should have printed:\n%s", want)
		}
		return nil
	}
}

package manual

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reprise/reprise/tests/servers"
)

// A place is where a command runs.
type place int

const (
	itsPage place = iota
	// itself is for a command that is a whole suite of tests, or that one of those runs first.
	itself
	// `make manual-check` has these two.
	aClone
	aMachine
)

// places are those of the commands that their page's shell cannot run. The first that matches counts.
var places = []struct {
	command *regexp.Regexp
	block   bool // the other commands of its block go with it
	place
}{
	{regexp.MustCompile(`^make (test|test-python|race|lint|soak|endurance|dist|dist-check|manual-check)\b|^go (-C oracle )?test \./\.\.\.$`), false, itself},
	{regexp.MustCompile(`^(make|go (test|run|-C)|CGO_ENABLED=0 go install|pip) `), false, aClone},
	{regexp.MustCompile(`^(export \$\()?scripts/(services|python) `), false, aClone},
	{regexp.MustCompile(`^(systemctl|sudo|kubectl) `), true, aMachine},
	{regexp.MustCompile(`reprise completion \w+(\)| \|)`), false, aMachine},
}

// placeOf returns the place of a command, given the block that it is in, if any.
func placeOf(command, block string) place {
	for _, p := range places {
		if p.command.MatchString(command) || p.block && slices.ContainsFunc(strings.Split(block, "\n"), p.command.MatchString) {
			return p.place
		}
	}
	return itsPage
}

// drawings are the pages whose blocks with no language are not examples.
var drawings = map[string]string{"docs/architecture.md": "they are a diagram and lists of files"}

func TestEveryDrawingIsThere(t *testing.T) {
	t.Parallel()
	for _, p := range manual(t) {
		if drawings[p.path] != "" && !slices.ContainsFunc(p.blocks, func(b block) bool { return b.language == "" }) {
			t.Errorf("%s has no drawing", p.path)
		}
	}
}

// forThePage returns the commands of a script that its page's shell runs, and checks the names in the others.
func forThePage(t *testing.T, script string) (rest string, err error) {
	for line := range strings.Lines(script) {
		if placeOf(line, script) == itsPage {
			rest += line
		} else if fault := checkNames(t, line); fault != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", strings.TrimSpace(line), fault))
		}
	}
	return rest, err
}

// mentions are the names in a command that a file of the checkout must have.
// `make -n` would not do, since it runs the recipes that call make again, and those start the servers.
var mentions = []struct {
	name       *regexp.Regexp
	file, text string
}{
	{regexp.MustCompile(`^make ([\w-]+)`), "Makefile", "\n%s:"},
	{regexp.MustCompile(`scripts/services (\w+)`), "scripts/services", "\n  %s "},
	{regexp.MustCompile(`^pip install '\.\[(\w+)]`), "pyproject.toml", "\n%s = ["},
	{regexp.MustCompile(`^kubectl create \w+ (?:generic )?(\w+)`), "deploy/kubernetes.yaml", "name: %s"},
}

var (
	checkoutPath = regexp.MustCompile(`\s((?:\./|deploy/)[\w/.-]*?)(?:/?\.\.\.)?(?:\s|$)`)
	innerCommand = regexp.MustCompile(`(?:^sudo -u \w+| --) reprise ([^#]*)`)
)

// checkNames checks a command's syntax, that what it names is there, and that reprise takes what it is given.
func checkNames(t *testing.T, line string) error {
	if said, err := exec.CommandContext(t.Context(), "bash", "-n", "-c", line).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, said)
	}
	for _, m := range mentions {
		if name := m.name.FindStringSubmatch(line); name != nil && !strings.Contains(read(t, m.file), fmt.Sprintf(m.text, name[1])) {
			return fmt.Errorf("%s has no %s", m.file, name[1])
		}
	}
	for _, path := range checkoutPath.FindAllStringSubmatch(line, -1) {
		if _, err := os.Stat(filepath.Join(root, path[1])); err != nil {
			return err
		}
	}
	if inner := innerCommand.FindStringSubmatch(line); inner != nil {
		if said, err := exec.CommandContext(t.Context(), servers.Binary(t), append(strings.Fields(inner[1]), "--help")...).CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, said)
		}
	}
	return nil
}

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

// exemptions are the commands that cannot run in a test. checkExempt still looks at them.
var exemptions = []struct {
	command *regexp.Regexp
	block   bool // the other commands of its block are exempt too
	reason  string
}{
	{regexp.MustCompile(`^make `), false, "it builds, tests or measures the project, which is what runs this test"},
	{regexp.MustCompile(`^go (test|run) `), false, "it runs other tests, benchmarks or a browser"},
	{regexp.MustCompile(`^CGO_ENABLED=0 go install `), false, "it writes to the user's Go folder; this test builds the same package"},
	{regexp.MustCompile(`^pip install `), false, "it writes to the user's Python; make test-python builds and installs the same wheel"},
	{regexp.MustCompile(`^(export \$\()?scripts/services `), false, "it starts or stops the servers that the tests are using"},
	{regexp.MustCompile(`^systemctl `), true, "it needs root, and changes the machine"},
	{regexp.MustCompile(`^kubectl `), true, "it needs a cluster"},
}

// drawings are the pages whose blocks with no language are not examples.
var drawings = map[string]string{"docs/architecture.md": "they are a diagram and lists of files"}

func TestEveryExemptionIsNeeded(t *testing.T) {
	t.Parallel()
	var lines []string
	drawn := map[string]bool{}
	for _, p := range manual(t) {
		for _, b := range p.blocks {
			lines, drawn[p.path] = append(lines, strings.Split(b.text, "\n")...), drawn[p.path] || b.language == ""
		}
	}
	for _, e := range exemptions {
		if !slices.ContainsFunc(lines, e.command.MatchString) {
			t.Errorf("no page has %s, which is exempt because %s", e.command, e.reason)
		}
	}
	for path := range drawings {
		if !drawn[path] {
			t.Errorf("%s has no drawing", path)
		}
	}
}

// withoutExempt checks a script's exempt commands, and returns the others.
func withoutExempt(t *testing.T, script string) (rest string, err error) {
	lines := slices.Collect(strings.Lines(script))
	for _, line := range lines {
		exempt := false
		for _, e := range exemptions {
			exempt = exempt || e.command.MatchString(line) || e.block && slices.ContainsFunc(lines, e.command.MatchString)
		}
		if !exempt {
			rest += line
		} else if fault := checkExempt(t, line); fault != nil {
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

// checkExempt checks a command's syntax, that what it names is there, and that reprise takes what it is given.
func checkExempt(t *testing.T, line string) error {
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

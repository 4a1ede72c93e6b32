//go:build dist

package manual

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// shortened keeps what would take hours, or never end, to seconds.
var shortened = []struct {
	command *regexp.Regexp
	with    string
}{
	{regexp.MustCompile(`^(make bench\S* ARGS='.*)'`), "$1 -rows 100000 -runs 1'"},
	{regexp.MustCompile(` -fuzz \w+`), "$0 -fuzztime 3s"},
}

// TestCommandsInAClone runs them in order, in a clone of the last commit that has its own Python, Go folder and servers.
func TestCommandsInAClone(t *testing.T) {
	home := t.TempDir()
	clone := filepath.Join(home, "reprise")
	output(t, exec.CommandContext(t.Context(), "git", "clone", "--quiet", root, clone))
	output(t, exec.CommandContext(t.Context(), "python3", "-m", "venv", home))
	for _, p := range manual(t) {
		for _, b := range p.blocks {
			if p.path == "CONTRIBUTING.md" && b.file != "" {
				must(t, os.WriteFile(filepath.Join(clone, "tests", "sql", b.file), []byte(b.text), 0o600))
			}
		}
	}
	shell := func(script string) *exec.Cmd {
		bash := exec.Command("bash", "-euo", "pipefail", "-c", script)
		bash.Dir, bash.Env = clone, append(os.Environ(), "GOBIN="+home+"/bin", "PATH="+home+"/bin:"+os.Getenv("PATH"))
		return bash
	}
	defer func() { output(t, shell("scripts/services down")) }()
	for _, command := range commandsIn(t, aClone) {
		t.Run(strings.ReplaceAll(command, "/", " "), func(t *testing.T) {
			for _, s := range shortened {
				command = s.command.ReplaceAllString(command, s.with)
			}
			if strings.Contains(command, "-tags servers") {
				command = "export $(scripts/services up)\n" + command
			}
			said := output(t, shell(strings.ReplaceAll(command, "/tmp/", home+"/")))
			if strings.Contains(said, "no tests to run") || strings.Contains(command, "-bench ") && !strings.Contains(said, "\nBenchmark") {
				t.Errorf("it found nothing to run:\n%s", said)
			}
		})
	}
}

func output(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	var complaints strings.Builder
	command.Stderr = &complaints
	said, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", command, err, said, &complaints)
	}
	return string(said)
}

// commandsIn returns the manual's commands that run in a place, each once, but for those that only begin another.
func commandsIn(t *testing.T, in place) (commands []string) {
	all := elsewhere(t)[in]
	for i, command := range all {
		if !slices.Contains(all[:i], command) && !slices.ContainsFunc(all, func(other string) bool { return strings.HasPrefix(other, command+" ") }) {
			commands = append(commands, command)
		}
	}
	return commands
}

// elsewhere returns the commands of blocks and of prose that do not run in their page's shell.
func elsewhere(t *testing.T) map[place][]string {
	commands := map[place][]string{}
	for _, p := range manual(t) {
		for _, b := range p.blocks {
			for line := range strings.Lines(b.text) {
				if command, _, _ := strings.Cut(line, "  # "); b.language == "sh" {
					in := placeOf(line, b.text)
					commands[in] = append(commands[in], strings.TrimSpace(command))
				}
			}
		}
		for _, span := range p.spans() {
			if in := placeOf(span, ""); !placeholder.MatchString(span) {
				commands[in] = append(commands[in], span)
			}
		}
	}
	return commands
}

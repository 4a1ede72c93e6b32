//go:build soak

// Package mutants_test shows that the simulation can fail. It builds that with one deliberate bug at a time.
package mutants_test

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A bug replaces the one place in a file that has some text. The simulation must fail with its symptom.
type bug struct{ name, file, sound, broken, symptom string }

func bugs() []bug {
	return []bug{
		{"a skipped sync", "internal/store/log.go", "if err := a.file.SyncData(); err != nil {", "if err := error(nil); err != nil {", "is damaged|has lost"},
		{"a cursor saved early", "connector/file/appender.go", "if err := a.part.Sync(); err != nil ||", "if err := error(nil); err != nil ||", "part-"},
		{
			"map order in the output", "internal/pipeline/reject.go", "\treturn sift(all)\n",
			"\tset := map[*exec.Rejection]bool{}\n\tfor _, r := range sift(all) {\n\t\tset[&r] = true\n\t}\n\tall = nil\n\tfor r := range set {\n\t\tall = append(all, *r)\n\t}\n\treturn all\n", "differs",
		},
		{"a failed sync that is believed", "internal/store/log.go", "a.file.WriteAt(frame, start)", "a.file.WriteAt(nil, start)", "is damaged|has lost"},
		{"a late row that is dropped", "internal/pipeline/reject.go", "rows = append(rows, row)", "if !row.Late {\n\t\t\trows = append(rows, row)\n\t\t}", "is listed as set aside: false"},
		{"a backfill that is delivered", "internal/effect/sink.go", "case mark == backfill.String():", "case false:", `sink s\d is wrong`},
	}
}

func TestTheSimulationCatchesEachBug(t *testing.T) {
	for _, b := range bugs() {
		t.Run(b.name, func(t *testing.T) {
			overlay, err := b.plant(t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			simulation := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay, "-vet=off", "-count=1", "-failfast", "-run", "^TestSimulation$", "../correction")
			simulation.Env = append(os.Environ(), "REPRISE_SEEDS=2000")
			said, err := simulation.CombinedOutput()
			failure := regexp.MustCompile(`--- FAIL: TestSimulation/(\d+)`).FindSubmatch(said)
			if err == nil || failure == nil || !regexp.MustCompile(b.symptom).Match(said) {
				t.Fatalf("the simulation did not fail with %q:\n%s", b.symptom, said[max(0, len(said)-4000):])
			}
			t.Logf("seed %s catches it", failure[1])
		})
	}
}

// plant writes the broken file in a folder, and returns an overlay that has the compiler read that.
func (b bug) plant(folder string) (overlay string, _ error) {
	path, err := filepath.Abs(filepath.Join("..", "..", b.file))
	if err != nil {
		return "", err
	}
	text, err := os.ReadFile(path)
	if err != nil || strings.Count(string(text), b.sound) != 1 {
		return "", errors.Join(err, errors.New(b.file+" must have this just once: "+b.sound))
	}
	broken, overlay := filepath.Join(folder, "broken.go"), filepath.Join(folder, "overlay.json")
	replacing, err := json.Marshal(map[string]map[string]string{"Replace": {path: broken}})
	return overlay, errors.Join(err,
		os.WriteFile(broken, []byte(strings.Replace(string(text), b.sound, b.broken, 1)), 0o600), os.WriteFile(overlay, replacing, 0o600))
}

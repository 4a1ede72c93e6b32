//go:build dist

package dist

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/tests/cases"
)

// eachCase gives a test the files of each case in tests/sql, with the case as pipeline.sql.
func eachCase(t *testing.T, test func(t *testing.T, files results)) {
	folder, input := t.TempDir(), results{}
	all := cases.Prepare(t, "../sql", folder)
	for _, top := range []string{"data", "generated"} {
		must(0, fs.WalkDir(os.DirFS(folder), top, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				input[name] = read(folder, name)
			}
			return err
		}))
	}
	for _, c := range all {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			files := maps.Clone(input)
			files["pipeline.sql"] = read(c.Path)
			test(t, files)
		})
	}
}

func TestCases(t *testing.T) {
	native, foreign := builds(t)
	eachCase(t, func(t *testing.T, files results) { compare(t, native, foreign, files) })
}

func TestCasesResumeOnTheOtherProcessor(t *testing.T) {
	native, foreign := builds(t)
	eachCase(t, func(t *testing.T, files results) {
		want := resultsIn(t, handOver(t, files, native, native), native)
		for _, order := range [][2]build{{native, foreign}, {foreign, native}} {
			folder := handOver(t, files, order[0], order[1])
			sameResults(t, resultsIn(t, folder, native), want)
			order[1].run(t, folder, "verify")
		}
	})
}

// handOver has one build take the first half of each generated file, and another the rest.
func handOver(t *testing.T, files results, first, second build) (folder string) {
	folder = folderWith(t, files)
	write := func(part func(string) string) {
		for name, contents := range files {
			if path := filepath.Join(folder, name); strings.HasPrefix(name, "generated/") {
				cases.Write(t, path, part(contents))
				// However slow the run is, no file goes idle.
				must(0, os.Chtimes(path, time.Time{}, time.Now().Add(time.Hour)))
			}
		}
	}
	write(func(all string) string { return all[:strings.LastIndexByte(all[:len(all)/2], '\n')+1] })
	first.run(t, folder, "run", "pipeline.sql", "--until", "caught-up")
	write(func(all string) string { return all })
	second.run(t, folder, "run", "pipeline.sql", "--until", "end")
	return folder
}

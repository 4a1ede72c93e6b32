package sourcecontract

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/connector/file"
	"github.com/reprise/reprise/internal/format/json"
)

func TestFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "in.jsonl")
	log, err := os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(t, err)
	defer log.Close()
	Run(t, Subject{
		Open: func() connector.Source {
			return file.NewSource(file.Path{Written: path, Expanded: path}, json.NewInput(Columns()), 2)
		},
		Append: func(records ...string) {
			_, err := log.WriteString(strings.Join(records, "\n") + "\n")
			must(t, err)
		},
		Replace: func() { must(t, log.Truncate(0)) },
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

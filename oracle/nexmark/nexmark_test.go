// Package nexmark_test runs the Nexmark queries, and compares them with DuckDB.
package nexmark_test

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/reprise/reprise/oracle/batch"
	"github.com/reprise/reprise/tests/cases"
)

const lastQuery = 22

//go:embed tables.sql
var tables string

func TestNexmark(t *testing.T) {
	conn, folder := batch.Open(t), t.TempDir()
	generate(t, filepath.Join(folder, "in"))
	for number := range lastQuery + 1 {
		name := fmt.Sprint("q", number)
		t.Run(name, func(t *testing.T) {
			query, err := os.ReadFile(filepath.Join("queries", name+".sql"))
			if err != nil {
				t.Fatal(err)
			}
			c := cases.Case{Name: name, Path: filepath.Join(folder, name+".sql")}
			cases.Write(t, c.Path, tables+string(query))
			compared, rejected := batch.Check(t, conn, c)
			t.Logf("compared %d rows", compared)
			if compared == 0 {
				t.Error("the query gives no rows, so the comparison proves nothing")
			}
			if len(rejected) > 0 {
				t.Errorf("no row is late or bad, but %d were set aside; the first is %+v", len(rejected), rejected[0])
			}
		})
	}
}

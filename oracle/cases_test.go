package oracle_test

import (
	"testing"

	"github.com/reprise/reprise/oracle/batch"
	"github.com/reprise/reprise/tests/cases"
)

// TestCases checks each pipeline in tests/sql against DuckDB.
func TestCases(t *testing.T) {
	conn := batch.Open(t)
	for _, c := range cases.Prepare(t, "../tests/sql", t.TempDir()) {
		t.Run(c.Name, func(t *testing.T) { batch.Check(t, conn, c) })
	}
}

package manual

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var declaration = regexp.MustCompile(`(?m)^CREATE (SOURCE|LOOKUP|VIEW|SINK|EFFECT) (\w+)`)

// Each example has a copy of the input, and a state folder, of its own.
const runSQL = `cp -R "$FIXTURES" "$INPUT.shop"
cp "$INPUT" "$INPUT.shop/example.sql"
reprise run "$INPUT.shop/example.sql" --state "$INPUT.shop/state" --until end --json`

// sqlStep completes a query or some statements to a pipeline, and runs that.
func sqlStep(t *testing.T, b block) step {
	sql := strings.TrimSuffix(strings.TrimSpace(b.text), ";") + ";\n"
	if !declaration.MatchString(sql) {
		sql = "CREATE VIEW example AS " + sql
	}
	declared := map[string]bool{}
	for _, d := range declaration.FindAllStringSubmatch(sql, -1) {
		// A column that no sink reads would never be computed.
		if declared[d[2]] = true; d[1] == "SOURCE" || d[1] == "VIEW" {
			sql += fmt.Sprintf("CREATE SINK all_%s WITH (connector = 'file', path = 'all/%[1]s', format = 'json') AS SELECT * FROM %[1]s;\n", d[2])
		}
	}
	// A declaration uses only those before it.
	for _, statement := range slices.Backward(strings.SplitAfter(read(t, "tests/manual/testdata/declarations.sql"), ";")) {
		if d := declaration.FindStringSubmatch(statement); d != nil && !declared[d[2]] && regexp.MustCompile(`\b`+d[2]+`\b`).MatchString(sql) {
			sql += statement
		}
	}
	return step{script: runSQL, input: sql, checks: []func(string) error{givesRows}}
}

// givesRows checks a run's report. An effect's rows are backfill, and so are held.
func givesRows(output string) error {
	var report struct {
		Sinks, Effects map[string]struct{ Rows, Held int }
	}
	if err := json.Unmarshal([]byte(output[max(strings.Index(output, "{"), 0):]), &report); err != nil {
		return fmt.Errorf("reading the report: %w", err)
	}
	for _, results := range []map[string]struct{ Rows, Held int }{report.Sinks, report.Effects} {
		for name, result := range results {
			if result.Rows+result.Held == 0 {
				return fmt.Errorf("%s has no rows", name)
			}
		}
	}
	return nil
}

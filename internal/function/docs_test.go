package function

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the tables in docs/sql/functions.md")

func TestDocs(t *testing.T) {
	const path, start, end = "../../docs/sql/functions.md", "-update -->\n", "<!-- End of"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	before, rest, hasStart := strings.Cut(string(page), start)
	_, after, hasEnd := strings.Cut(rest, end)
	if !hasStart || !hasEnd {
		t.Fatalf("%s has lost the comments around its tables", path)
	}
	want := before + start + renderTables() + end + after
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(page) != want {
		t.Errorf("%s is stale; run: go test ./internal/function -run TestDocs -update", path)
	}
}

func renderTables() string {
	code := func(items []string) string {
		return "`" + strings.ReplaceAll(strings.Join(items, "`<br>`"), "|", `\|`) + "`"
	}
	var out strings.Builder
	for _, family := range Families() {
		fmt.Fprintf(&out, "\n## %s\n\n| name | result | signatures |\n|---|---|---|\n", family.Title)
		for _, f := range family.Functions {
			fmt.Fprintf(&out, "| %s | %s | %s |\n", code(f.Names), f.Summary, code(f.Signatures()))
		}
	}
	out.WriteString("\n## Aggregates\n\n| name | result | signature |\n|---|---|---|\n")
	for _, a := range Aggregates() {
		fmt.Fprintf(&out, "| %s | %s | `%s(%s)` -> %s |\n", code(a.Names), a.Summary, a.Names[0], a.Parameters, a.Result)
	}
	return out.String() + "\n"
}

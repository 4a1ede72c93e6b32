package postgres

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/vector"
)

func TestTableNames(t *testing.T) {
	for written, want := range map[string]tableName{
		`Sales`:                {"", "sales"},
		`Shop . "Daily.Sales"`: {"shop", "Daily.Sales"},
		`"a""b".ÄB$1`:          {`a"b`, "Äb$1"},
	} {
		if got, err := parseTable(written, written); err != nil || got != want {
			t.Errorf("%s: got %v, %v; want %v", written, got, err, want)
		}
	}
}

func FuzzTableName(f *testing.F) {
	f.Add(`Shop."a""b"`)
	f.Fuzz(func(t *testing.T, written string) {
		if name, err := parseTable(written, written); err == nil {
			if again, err := parseTable(name.String(), written); err != nil || again != name {
				t.Errorf("%v came back as %v, %v", name, again, err)
			}
		}
	})
}

func TestCheckSink(t *testing.T) {
	named := func(names ...string) (columns []vector.Field) {
		for _, name := range names {
			columns = append(columns, vector.Field{Name: name, Type: vector.Of(vector.BigInt)})
		}
		return columns
	}
	var many []string
	for i := range maxColumns + 1 {
		many = append(many, fmt.Sprint("c", i))
	}
	bad := []SinkConfig{
		{Table: "t", Columns: named(strings.Repeat("é", 32))},
		{Table: "t", Columns: named("xmin")},
		{Table: "t", Columns: named("a", "a")},
		{Table: "t", Columns: named("a\x00b")},
		{Table: "t", Columns: named("")},
		{Table: "t", Columns: named(many...)},
		{Table: "t", Columns: named("a"), Key: make([]int, maxKeyColumns+1)},
	}
	for _, table := range []string{"", "a.b.c", "a-b", "1a", `""`, `"a`, "a;b", "\"a\x00\"", "a\xff", "Reprise_Cursors",
		strings.Repeat("x", 61), strings.Repeat("é", 29), strings.Repeat("x", 64) + ".t"} {
		bad = append(bad, SinkConfig{Table: table, Columns: named("a")})
	}
	for i, config := range bad {
		if err := CheckSink(config); diag.ClassOf(err) != diag.Invalid {
			t.Errorf("case %d, table %q: got %v", i, config.Table, err)
		}
	}
	if err := CheckSink(SinkConfig{Table: strings.Repeat("x", 57), Columns: named(strings.Repeat("y", 63), "A", "a")}); err != nil {
		t.Error(err)
	}
}

func TestCheckURLKeepsSecrets(t *testing.T) {
	for _, url := range []string{
		"", "hunter2", "mysql://u:hunter2@h/d", "postgres://u:hunter2@h:port/d", "postgres://u:hunter2%zz@h/d",
		"postgres://u:12/hunter2@h/d", "postgres://u:hunter2@h/d?sslmode=hunter2", "password='hunter2",
		"postgres://u:x@h/d?sslmode=verify-full&sslrootcert=/missing/hunter2",
	} {
		if err := CheckURL(url); diag.ClassOf(err) != diag.Invalid || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v", url, err)
		}
	}
	for _, url := range []string{"postgres://u:p%40ss@h:5432/d?sslmode=disable", "host=h user=u password=p@ss dbname=d"} {
		if err := CheckURL(url); err != nil {
			t.Errorf("%q: %v", url, err)
		}
	}
}

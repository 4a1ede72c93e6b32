package oracle_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/format/json"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/oracle"
	"github.com/reprise/reprise/vector"
)

// jsonValues leaves out the differences that docs/connectors/text-formats.md lists.
var jsonValues = []string{
	`null`, `true`, `false`, `0`, `-0`, `-0.0`, `7`, `-128`, `128`, `1.0`, `1.50`, `2.5`, `-3.5`, `0.125`, `1e3`, `25E-1`,
	`1e-7`, `0.000001`, `32768`, `-2147483648`, `9007199254740993`, `-9223372036854775808`, `1e300`,
	`""`, `"12"`, `" -12 "`, `"012"`, `"+1"`, `"1.5"`, `"1e2"`, `"1_0"`, `"0x1e"`, `"1"`, `"t"`, `"y"`, `"NO"`, `"x"`,
	`"a\"\\\/\b\f\n\r\t\u0001\u001f\u007f é\u00e9\ud83d\ude00"`, `"\\x41b"`, `"01:02:03.5"`, `"1 day 2 hours"`,
	`"2024-02-29"`, `"2023-02-29"`, `"2024-01-02 03:04:05"`, `"2024-01-02T03:04:05.1234567Z"`, `"01/02/2024"`, `"[1]"`,
	`[]`, `[1, null, "2", 2.50]`, `[[1], [], null]`, `[1e21, 1e-7, -0, "\u0041"]`, `[{"x": 1}, {"y": ["a"]}, null]`,
	`{}`, `{"x": 1, "y": ["a", 2], "z": {}}`, `{"1": 2, "3": null}`, `{"1": 2, "01": 3}`, `{"x": 1, "x": 2}`, `1, "v": 2`,
}

func jsonTypes() []vector.Type {
	integer, varchar := vector.Of(vector.Integer), vector.Of(vector.Varchar)
	record := vector.StructOf(vector.Field{Name: "x", Type: integer}, vector.Field{Name: "y", Type: vector.ListOf(varchar)})
	types := []vector.Type{
		vector.DecimalOf(6, 2), vector.DecimalOf(30, 3), record, vector.ListOf(record), vector.ListOf(integer),
		vector.ListOf(vector.ListOf(integer)), vector.MapOf(varchar, varchar), vector.MapOf(integer, integer),
	}
	for kind := vector.Boolean; kind <= vector.Interval; kind++ {
		if kind != vector.Decimal {
			types = append(types, vector.Of(kind))
		}
	}
	return types
}

// TestJSON reads each value as each type, and writes those that convert.
func TestJSON(t *testing.T) {
	db, err := oracle.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	input, output := filepath.Join(t.TempDir(), "in.jsonl"), filepath.Join(t.TempDir(), "out.jsonl")
	for _, typ := range jsonTypes() {
		columns := []vector.Field{{Name: "v", Type: typ}}
		source := fmt.Sprintf("read_json('%s', format = 'newline_delimited', columns = {v: '%s'})", input, typ)
		var good string
		for _, value := range jsonValues {
			if typ.Kind == vector.Blob && strings.Contains(value, `\\`) {
				continue // DuckDB 2.0.0 takes the raw bytes; 2.0.1 casts, as Reprise does
			}
			line := `{"v": ` + value + "}\n"
			rows := readJSON(t, columns, input, line)
			var got, want sql.NullString
			if v := rows.Columns[0]; !v.IsNull(0) {
				got = sql.NullString{String: string(text.Append(nil, v, 0)), Valid: true}
			}
			err := db.QueryRow("SELECT v::VARCHAR FROM " + source).Scan(&want)
			if (err != nil) != (len(rows.Bad) != 0) || err == nil && got != want {
				t.Errorf("%s as %s: got %v %v, DuckDB %v %v", value, typ, got, rows.Bad, want, err)
			} else if err == nil {
				good += line
			}
		}
		if typ.Kind == vector.Decimal && typ.Layout() == vector.Ints {
			continue // DuckDB writes these through a double
		}
		rows := readJSON(t, columns, input, good)
		if _, err := db.Exec(fmt.Sprintf("COPY (FROM %s) TO '%s' (FORMAT json)", source, output)); err != nil {
			t.Fatal(err)
		}
		want, err := os.ReadFile(output)
		if err != nil {
			t.Fatal(err)
		}
		if got := json.NewOutput(columns).AppendRows(nil, rows.Columns, 0, strings.Count(good, "\n")); !slices.Equal(got, want) {
			t.Errorf("%s: wrote\n%s\nDuckDB wrote\n%s", typ, got, want)
		}
	}
}

// readJSON decodes data, and leaves it at path for DuckDB.
func readJSON(t *testing.T, columns []vector.Field, path, data string) *format.Rows {
	t.Helper()
	bytes := slices.Grow([]byte(data), format.Padding)
	if err := os.WriteFile(path, bytes, 0o600); err != nil {
		t.Fatal(err)
	}
	input, rows := json.NewInput(columns), format.NewRows(columns)
	layout, err := input.Layout(bytes, true)
	if err != nil {
		t.Fatal(err)
	}
	input.NewDecoder().Decode(layout, bytes, rows)
	return rows
}

package oracle_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/format/csv"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

const csvRows = 300

// csvTable returns a column of each type, and the spellings of its values with
// "NULL" for NULL. DuckDB casts the same spellings.
func csvTable() (fields []vector.Field, spellings [][]string) {
	r := rand.New(rand.NewPCG(3, 4))
	texts := textFamily{types: textKinds(vector.Varchar), edges: "|NA|1|a,b|a;b|#|\"|say \"hi\"| x |a\nb|a\r\nb|\r|\t|é|§|¨|\\N|a::b|:|'"}
	for _, family := range append(textFamilies(), texts) {
		all, count := family.spellings(r)
		for _, of := range family.types {
			v, column := vector.New(of), []string(nil)
			for len(column) < csvRows {
				s := all[r.IntN(count)]
				offset := of.Kind == vector.Timestamp && strings.ContainsAny(s[min(len(s), 16):], "+-")
				if r.IntN(10) == 0 || offset || strings.Contains(s, "e-") || !text.Parse(v, v.Grow(), s) {
					s = "NULL"
				}
				column = append(column, s)
			}
			fields, spellings = append(fields, vector.Field{Name: fmt.Sprint(of, " ", len(fields)), Type: of}), append(spellings, column)
		}
	}
	return fields, spellings
}

func csvWrite(t *testing.T, fields []vector.Field, options csv.Options, columns []*vector.Vector) string {
	t.Helper()
	out, err := csv.NewOutput(fields, options)
	if err != nil {
		t.Fatal(err)
	}
	return string(out.AppendRows(out.AppendHeader(nil), columns, 0, columns[0].Len()))
}

func csvRead(t *testing.T, fields []vector.Field, options csv.Options, file string) []*vector.Vector {
	t.Helper()
	in, err := csv.NewInput(fields, options)
	if err != nil {
		t.Fatal(err)
	}
	layout, err := in.Layout([]byte(file), true)
	if err != nil {
		t.Fatal(err)
	}
	rows := format.NewRows(fields)
	if in.NewDecoder().Decode(layout, []byte(file[layout.Start():]), rows); len(rows.Bad) != 0 {
		t.Fatal(rows.Bad[0])
	}
	return rows.Columns
}

func csvCompare(t *testing.T, what, got, want string) {
	t.Helper()
	if got == want {
		return
	}
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	at = max(0, at-40)
	t.Errorf("%s: from byte %d we have\n%.100q\nand DuckDB\n%.100q", what, at, got[at:], want[at:])
}

func TestCSVIsDuckDBs(t *testing.T) {
	db, folder := textDatabase(t), t.TempDir()
	copyOut := func(query, options, name string) string {
		t.Helper()
		path := filepath.Join(folder, name)
		if _, err := db.Exec(fmt.Sprintf("COPY (%s) TO '%s' (%s)", query, path, options)); err != nil {
			t.Fatal(err)
		}
		file, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(file)
	}
	fields, spellings := csvTable()
	columns := format.NewRows(fields).Columns
	var casts, types []string
	var arguments []any
	for i, field := range fields {
		for _, s := range spellings[i] {
			if row := columns[i].Grow(); s == "NULL" || !text.Parse(columns[i], row, s) {
				columns[i].SetNull(row)
			}
		}
		casts = append(casts, fmt.Sprintf(`nullif(unnest(string_split(?, chr(31))), 'NULL')::%s AS "%s"`, field.Type, field.Name))
		types = append(types, fmt.Sprintf("'%s': '%s'", field.Name, field.Type))
		arguments = append(arguments, strings.Join(spellings[i], "\x1f"))
	}
	if _, err := db.Exec("CREATE TABLE t AS SELECT "+strings.Join(casts, ", "), arguments...); err != nil {
		t.Fatal(err)
	}
	for _, options := range []csv.Options{
		{Delimiter: ","}, {Delimiter: ";", NullText: "NA"}, {Delimiter: `\t`, NullText: `\N`, NoHeader: true},
		{Delimiter: "|", NullText: "1"}, {Delimiter: "::"}, {Delimiter: "§"}, {Delimiter: "."},
	} {
		with := fmt.Sprintf("delim '%s', nullstr '%s', header %t", options.Delimiter, options.NullText, !options.NoHeader)
		written := copyOut("FROM t", with, "written.csv")
		csvCompare(t, "writing with "+with, csvWrite(t, fields, options, columns), written)

		reread := fmt.Sprintf("FROM read_csv('%s', auto_detect = false, columns = {%s}, delim = '%s', nullstr = '%s', header = %t)",
			filepath.Join(folder, "written.csv"), strings.Join(types, ", "), options.Delimiter, options.NullText, !options.NoHeader)
		csvCompare(t, "reading with "+with, csvWrite(t, fields, csv.Options{}, csvRead(t, fields, options, written)), copyOut(reread, "header", "reread.csv"))
	}
	last := len(fields) - 1
	csvCompare(t, "one column", csvWrite(t, fields[last:], csv.Options{}, columns[last:]),
		copyOut(fmt.Sprintf(`SELECT "%s" FROM t`, fields[last].Name), "header", "one.csv"))
}

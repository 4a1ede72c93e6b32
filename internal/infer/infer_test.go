package infer_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/endpoint"
	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/internal/infer"
	"github.com/reprise/reprise/internal/sql/syntax"
	"github.com/reprise/reprise/vector"
)

func write(t testing.TB, path, contents string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(contents), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// describe returns the columns, the options that were found, and the notes.
func describe(table *infer.Table) string {
	parts := []string{strings.TrimSuffix(strings.TrimPrefix(syntax.TypeName(vector.StructOf(table.Columns...)), "STRUCT("), ")")}
	for _, option := range table.Options {
		if option.Key != "connector" && option.Key != "path" && option.Key != "format" {
			parts = append(parts, option.Key+"="+option.Value)
		}
	}
	for _, note := range table.Notes {
		parts = append(parts, "NOTE "+note)
	}
	return strings.Join(parts, " | ")
}

// Each file has no extension. What follows a | in want may be cut short.
var files = []struct{ contents, want string }{
	{`{"a":1,"b":"x"}` + "\n" + `{"c":true,"A":null,"d":null}`, "a BIGINT, b VARCHAR, c BOOLEAN, d VARCHAR"},
	{"[\n {\"a\": [1, 2.5],\n \"b\": {\"c\": [{\"d\": 1}, {\"e\": []}]}},\n {\"a\": []}\n]", "a DOUBLE[], b STRUCT(c STRUCT(d BIGINT, e VARCHAR[])[])"},
	{"{\n \"a\": 1\n}\n{\n \"a\": \"1\", \"b\": [1, {}], \"c\": {}\n}", "a VARCHAR, b VARCHAR[], c MAP(VARCHAR, VARCHAR)"},
	{`{"a":9223372036854775807,"b":9223372036854775808,"c":1` + strings.Repeat("0", 40) + `,"d":[9007199254740993,0.5],"e":0.30000000000000004,"f":[1e3,"NaN"],"g":[2.5,9.99]}`,
		"a BIGINT, b HUGEINT, c VARCHAR, d DECIMAL(38,1)[], e DOUBLE, f DOUBLE[], g DOUBLE[]"},
	{`{"a":"2024-01-31","b":["2024-01-31","2024-01-31T12:00:00+01:00"],"c":"12:00:00","d":"2024-02-30","e":"100-1-1","f":"epoch"}`,
		"a DATE, b TIMESTAMP[], c TIME, d VARCHAR, e VARCHAR, f VARCHAR"},
	{`{"a":{"2024-01-31":1,"17":2},"b":{"x":1,"X":2},"c":{"":{"d":1},"e":{"f":2}}}`,
		"a MAP(VARCHAR, BIGINT), b MAP(VARCHAR, BIGINT), c MAP(VARCHAR, STRUCT(d BIGINT, f BIGINT))"},
	{repeat(30, `{"a":{"user%[1]d":%[1]d}}`+"\n"), "a MAP(VARCHAR, BIGINT)"},
	{`{"select":1,"a \"b\"":2,"x'); DROP":3,"primary":4,"":5,"\u00e9\n":6}`,
		`"select" BIGINT, "a ""b""" BIGINT, "x'); DROP" BIGINT, "primary" BIGINT, "é` + "\n" + `" BIGINT | undeclared=ignore | NOTE the key "" is left out`},
	{`{"a":` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + "}", "a VARCHAR" + strings.Repeat("[]", 29)},

	{"id,zip,phone,price,rate,paid\n1,02134,+4930123,2.50,0.125,TRUE\n2,10115,+4930124,3,1e-3,false\n",
		"id BIGINT, zip VARCHAR, phone VARCHAR, price DOUBLE, rate DOUBLE, paid BOOLEAN"},
	{"\ufeffSales, by day;;\r\n\r\nday;sum;n\r\n31.01.2024;1.234,56;1.200\r\n01.02.2024;2,5;7\r\n",
		"day DATE, sum DOUBLE, n BIGINT | decimal=, | date_order=dmy | NOTE what stands above"},
	{"sep=^\na^b\n1^x\n", "a BIGINT, b VARCHAR"},
	{"1;2,50;x\n2;3,10;y\n", "column0 BIGINT, column1 DOUBLE, column2 VARCHAR | header=false | delimiter=; | decimal=, | NOTE the first row looks like the others, so it is read as data; if it names the columns, set header = true"},
	{"country\t2019\t2020\tn\nNA\t1\t2\t3\n", `country VARCHAR, "2019" BIGINT, "2020" BIGINT, n BIGINT`},
	{",a,A,,from\n0,1,2,3,x\n", `column0 BIGINT, a BIGINT, A_1 BIGINT, column3 BIGINT, "from" VARCHAR`},
	{"a,b\n1,2,\n3,4,\n", "a BIGINT, b BIGINT"},
	{"name\ntea\njam\n", "name VARCHAR | delimiter=,"},
	{"a,b\n", "a VARCHAR, b VARCHAR"},
	{"n,land\nNA,NA\n,DE\n3,FR\nnull,\n", "n BIGINT, land VARCHAR | missing=NA,null"},
	{"n,s\n\\N,x\n2,\\N\n", `n BIGINT, s VARCHAR | null_text=\N`},
	{"a,b\n\"1,234\",1\n", `a VARCHAR, b BIGINT | NOTE column "a" stays text: "1,234" is ambiguous`},
	{"a;b\n1.234;1\n", `a VARCHAR, b BIGINT | NOTE column "a" stays text: "1.234" is ambiguous`},
	{"a,b\n\"1,234\",2.5\n", "a BIGINT, b DOUBLE | decimal=."},
	{"ids,ip,version\n\"1,2\",192.168.100.200,1.2.10\n", "ids VARCHAR, ip VARCHAR, version VARCHAR"},
	{"a,b\n01/02/2024,1\n", `a VARCHAR, b BIGINT | NOTE column "a" stays text: "01/02/2024" is ambiguous: set date_order`},
	{"a,b,c,d\n01/02/2024,1/31/2024 3:04 PM,1/2/24,3:04 PM\n", `a DATE, b TIMESTAMP, c VARCHAR, d TIME | date_order=mdy | NOTE column "c"`},
	{"a,b\n31/01/2024,\"Jan 31, 2024\"\n01/31/2024,2024/01/31\n", "a VARCHAR, b DATE"},
	{"n,m\n1,1\n2,2\n3,3\nTotal,6\n", `n VARCHAR, m BIGINT | NOTE column "n" stays text because of "Total"`},
	{"window_start,events\n2024-01-31 12:00:00,1\n", "window_start TIMESTAMP, events BIGINT"},
}

func repeat(count int, format string) string {
	var all strings.Builder
	for i := range count {
		fmt.Fprintf(&all, format, i)
	}
	return all.String()
}

func TestColumnsAndOptions(t *testing.T) {
	path := filepath.Join(t.TempDir(), "input")
	for _, c := range files {
		table, err := endpoint.Infer(t.Context(), os.LookupEnv, endpoint.InferRequest{Source: write(t, path, c.contents)})
		if err != nil {
			t.Errorf("%q: %v", c.contents, err)
			continue
		}
		got := describe(table)
		if got != c.want && (!strings.Contains(c.want, "NOTE") || !strings.HasPrefix(got, c.want)) || table.Sampled {
			t.Errorf("%.200q gives\n%s, want\n%s", c.contents, got, c.want)
		}
	}
}

// start writes a starting pipeline for some input, and plans it.
func start(t *testing.T, folder, contents string) (*infer.Starter, error) {
	t.Helper()
	request := engine.InitOptions{Source: write(t, filepath.Join(folder, "input"), contents), Path: filepath.Join(folder, "p.sql")}
	return engine.Init(t.Context(), engine.Config{}, request)
}

func TestStartersSetNoRowAside(t *testing.T) {
	folder := t.TempDir()
	for _, c := range files {
		if starter, err := start(t, folder, c.contents); err != nil || strings.Contains(strings.Join(starter.Notes, ""), "set aside") {
			t.Errorf("%q gives %+v, %v", c.contents, starter, err)
		}
	}
}

func TestStartersTakeOnlyAFixedScaleForMoney(t *testing.T) {
	starter, err := start(t, t.TempDir(), "price,magnitude\n2.50,2\n19.99,0.54\n")
	if err != nil || !strings.Contains(starter.SQL, "price DECIMAL(18,2),\n  magnitude DOUBLE") {
		t.Errorf("got %+v, %v", starter, err)
	}
}

func FuzzInference(f *testing.F) {
	for _, c := range files[:12] {
		f.Add(c.contents)
	}
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, contents string) {
		starter, err := start(t, folder, contents)
		if err != nil && strings.Contains(err.Error(), "p.sql") {
			t.Fatalf("the SQL is wrong: %v", err)
		}
		for i := 0; err == nil && i < len(starter.Notes); i++ {
			if note := starter.Notes[i]; strings.Contains(note, "first because column") && !strings.Contains(note, "UTF-8") && !strings.Contains(note, "twice") {
				t.Fatalf("a type does not hold a value that was seen: %s\n%s", note, starter.SQL)
			}
		}
	})
}

func TestEventTime(t *testing.T) {
	folder := t.TempDir()
	for _, c := range []struct{ contents, time, delay string }{
		{"updated_at,ts\n2024-01-31 12:00:00,2024-01-31 12:00:07\n2024-01-31 12:00:01,2024-01-31 12:00:00\n2024-01-31 12:00:02,2024-01-31 12:00:08\n", "ts", "10 seconds"},
		{`{"t":"31/Jan/2024:12:00:00 +0100"}`, "strptime(t, '%d/%b/%Y:%H:%M:%S %z')", "1 second"},
		{`{"t":"01/02/2024 12:00"}` + "\n" + `{"t":"13/02/2024 12:00"}`, "strptime(t, '%d/%m/%Y %H:%M')", "1 second"},
		{`{"t":"01/02/2024 12:00"}`, "", ""},
		{`{"e":{"when":1706900000000}}` + "\n" + `{"e":{"when":1706700000000}}`, `epoch_ms(e."when")`, "3 days"},
		{`{"id":1706700000,"createdAt":1706700000.25}`, "to_timestamp(createdAt)", "1 second"},
		{`{"time_ns":1706700000000000000,"event_time":7}`, "make_timestamp(time_ns // 1000)", "1 second"},
		{`{"id":1706700000,"time":42}`, "", ""},
		{"day,n\n2024-01-31,1\n", "CAST(day AS TIMESTAMP)", "1 second"},
	} {
		if starter, err := start(t, folder, c.contents); err != nil || starter.EventTime != c.time || starter.Delay != c.delay {
			t.Errorf("%q gives %+v, %v", c.contents, starter, err)
		}
	}
}

func TestLargeInputIsSampledAndGuarded(t *testing.T) {
	filler := strings.Repeat(`{"a":1,"b":null,"pad":"`+strings.Repeat("x", 200)+"\"}\n", 10_000)
	path := write(t, filepath.Join(t.TempDir(), "large.json"), filler+`{"a":2.5,"b":7,"hidden":1}`+"\n"+filler+`{"last":true}`+"\n")
	table, err := endpoint.Infer(t.Context(), os.LookupEnv, endpoint.InferRequest{Source: path})
	if want := "a BIGINT, b VARCHAR, pad VARCHAR, last BOOLEAN | exact=true | undeclared=refuse"; err != nil || describe(table) != want {
		t.Fatalf("the sample gives %+v, %v", table, err)
	}
	if unused := (vector.Field{}); table.Guesses([]vector.Field{table.Columns[0], unused}) || !table.Guesses([]vector.Field{unused, table.Columns[1]}) {
		t.Error("just b is a guess")
	}
	table, err = endpoint.Infer(t.Context(), os.LookupEnv, endpoint.InferRequest{Source: path, Whole: true})
	if want := "a DOUBLE, b BIGINT, pad VARCHAR, hidden BIGINT, last BOOLEAN"; err != nil || describe(table) != want {
		t.Fatalf("the whole gives %+v, %v", table, err)
	}
}

func TestStoredSchemasWiden(t *testing.T) {
	field := func(name string, of vector.Type) vector.Field { return vector.Field{Name: name, Type: of} }
	integer, double := vector.Of(vector.Integer), vector.Of(vector.Double)
	var table infer.Table
	for _, schema := range [][]vector.Field{
		{field("a", integer), field("s", vector.ListOf(vector.StructOf(field("x", integer))))},
		{field("s", vector.ListOf(vector.StructOf(field("y", double)))), field("A", double)},
	} {
		if err := table.AddSchema(schema); err != nil {
			t.Fatal(err)
		}
	}
	if got := describe(&table); got != "a DOUBLE, s STRUCT(x INTEGER, y DOUBLE)[]" {
		t.Error(got)
	}
	if err := table.AddSchema([]vector.Field{field("s", integer)}); err == nil || !strings.Contains(err.Error(), `"s" is stored both as`) {
		t.Errorf("a clash gives %v", err)
	}
}

package syntax_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/sql/syntax"
)

func parse(text string) ([]*syntax.Statement, error) {
	return syntax.Parse(&diag.File{Name: "case.sql", Text: text})
}

func mustParse(t *testing.T, text string) *syntax.Statement {
	t.Helper()
	statements, err := parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return statements[0]
}

// labels pairs expressions with the names that DuckDB gives them, whose
// parentheses show the precedence.
var labels = [][2]string{
	{"a+b*c-d", "((a + (b * c)) - d)"},
	{"-2**3**2", "((-2 ** 3) ** 2)"},
	{"-a::int", "(-(CAST(a AS INTEGER)))"},
	{"1+2||'it''s'", "((1 + 2) || 'it''s')"},
	{"not a<>1 or b and c and d", "((NOT (a != 1)) OR (b AND c AND d))"},
	{"a=1 is null", "((a = 1) IS NULL)"},
	{"a not between 1 and 2 = true", "((NOT (a BETWEEN 1 AND 2)) = true)"},
	{"a not in (1,2)", "(NOT (a IN (1, 2)))"},
	{"a is not false", "(CAST(a AS BOOLEAN) IS DISTINCT FROM false)"},
	{"a is not distinct from b+1", "(a IS NOT DISTINCT FROM (b + 1))"},
	{"s not ilike 'a'||b", "(s !~~* ('a' || b))"},
	{"s like 'a' escape '!'", "like_escape(s, 'a', '!')"},
	{"case a when 1 then 2 end", "CASE  WHEN ((a = 1)) THEN (2) ELSE NULL END"},
	{"try_cast(a as numeric(5,2))::text[]", "CAST(TRY_CAST(a AS DECIMAL(5, 2)) AS text[])"},
	{"interval '5' seconds", "to_seconds(CAST('5' AS DOUBLE))"},
	{"interval (a) day", "to_days(CAST(trunc(CAST(a AS DOUBLE)) AS INTEGER))"},
	{"a + b at time zone 'UTC'", "(a + timezone('UTC', b))"},
	{"timestamp '2020-01-01' < timestamp", `(CAST('2020-01-01' AS TIMESTAMP) < "timestamp")`},
	{"extract(days from ts)", "date_part('DAY', ts)"},
	{"substring(s for 2)", `"substring"(s, 1, 2)`},
	{"trim(leading 'x' from s)", "ltrim(s, 'x')"},
	{"position('a' in s)", `"position"(s, 'a')`},
	{"[1_000, .5, 1e3][1]", "list_value(1_000, .5, 1e3)[1]"},
	{"{'a':1,b:t.c.d}", "struct_pack(a := 1, b := t.c.d)"},
	{"COUNT(*) filter (where ok)", "count_star() FILTER (WHERE ok)"},
	{`ifnull("my col", time)`, `COALESCE("my col", "time")`},
}

func TestLabels(t *testing.T) {
	for _, c := range labels {
		value := mustParse(t, "CREATE VIEW v AS SELECT "+c[0]+" FROM t").Query.Items[0].Value
		if got := syntax.Label(value); got != c[1] || value.At().Text() != c[0] {
			t.Errorf("%s: got %s at %q, want %s", c[0], got, value.At().Text(), c[1])
		}
	}
}

func TestTypes(t *testing.T) {
	for written, want := range map[string]string{
		"int8": "BIGINT", "double precision": "DOUBLE", "FLOAT(30)": "DOUBLE", "real": "FLOAT", "character varying(9)": "VARCHAR",
		"numeric": "DECIMAL(18,3)", "DEC(4)": "DECIMAL(4,0)", "BYTES": "BLOB", "TIMESTAMP(3)": "TIMESTAMP",
		"TIMESTAMP_LTZ(3)": "TIMESTAMP WITH TIME ZONE", "timestamp(3) with local time zone": "TIMESTAMP WITH TIME ZONE",
		"time without time zone": "TIME", "INT ARRAY": "INTEGER[]", "ARRAY<ARRAY<ARRAY<INT>>>": "INTEGER[][][]",
		"MAP(text, int[])":                      "MAP(VARCHAR, INTEGER[])",
		"ROW<`from` STRING, m MAP<INT, DATE>>":  "STRUCT(from VARCHAR, m MAP(INTEGER, DATE))",
		"STRUCT(end BOOL, s STRUCT(a LONG))[] ": "STRUCT(end BOOLEAN, s STRUCT(a BIGINT))[]",
	} {
		if got := mustParse(t, "CREATE SOURCE s (c "+written+") WITH ()").Columns[0].Type.Type.String(); got != want {
			t.Errorf("%s: got %s, want %s", written, got, want)
		}
	}
}

func TestKeywordsAsNames(t *testing.T) {
	for name := range strings.FieldsSeq("time timestamp date interval value key status type source user count offset left limit watermark primary map array filter año") {
		mustParse(t, strings.ReplaceAll(`CREATE SOURCE # (# INT, WATERMARK FOR # AS #) WITH (# = 1);
			CREATE VIEW v AS SELECT #, # + 1 AS #, #.#, max(#) FROM TUMBLE(#, #, INTERVAL 1 DAY) WHERE # > 1 GROUP BY #`, "#", name))
	}
}

func TestOptions(t *testing.T) {
	s := mustParse(t, `CREATE LOOKUP l (a INT) WITH ('Scan.Mode' = '${A}', ssl.ca-file = E'\t', rate = -1.5, marks = TRUE,)`)
	var got strings.Builder
	for _, o := range s.Options {
		fmt.Fprintf(&got, "%s=%s at %s %s;", o.Key, o.Value, o.KeySpan.Text(), o.ValueSpan.Text())
	}
	want := "scan.mode=${A} at 'Scan.Mode' '${A}';ssl.ca-file=\t at ssl.ca-file E'\\t';rate=-1.5 at rate -1.5;marks=true at marks TRUE;"
	if got.String() != want {
		t.Errorf("got %s", got.String())
	}
}

func TestLimits(t *testing.T) {
	const view = "CREATE VIEW v AS SELECT "
	many := func(text string) string { return strings.Repeat(text, 2*syntax.MaxDepth) }
	for _, c := range [][2]string{
		{view + many("("), "deep"},
		{view + many("NOT "), "deep"},
		{view + many("1 + "), "deep"},
		{view + "a" + many("[1]"), "deep"},
		{view + many("INTERVAL ("), "deep"},
		{view + "1 FROM " + many("(SELECT 1 FROM "), "deep"},
		{view + "1 FROM " + many("TUMBLE("), "deep"},
		{view + "1 FROM a" + many(" CROSS JOIN a"), "deep"},
		{view + "a::" + many("ARRAY<"), "deep"},
		{view + "a::INT" + many("[]"), "deep"},
		{strings.Repeat(" ", syntax.MaxFileSize+1), "larger"},
		{"\xff\xfeC\x00", "UTF-8"},
	} {
		if _, err := parse(c[0]); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.50s: got %v, want %s", c[0], err, c[1])
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("CREATE SOURCE s (a ROW<b ARRAY<INT>>, m TEXT METADATA FROM 'k', t AS f(a), WATERMARK FOR t AS t) WITH (a.b = 'c');")
	f.Add("CREATE SINK k WITH () AS WITH w AS (SELECT t.* EXCLUDE (a) FROM t) SELECT 1 FROM TUMBLE(w, t, x) a LEFT JOIN b USING (c) GROUP BY ALL")
	for _, c := range labels {
		f.Add("CREATE VIEW v AS SELECT " + c[0] + " FROM t")
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, err := parse(text)
		if placed, ok := errors.AsType[*diag.Error](err); err != nil && (!ok || placed.Hint == "" || !strings.Contains(err.Error(), "^")) {
			t.Errorf("want a place and a suggestion, got %v", err)
		}
	})
}

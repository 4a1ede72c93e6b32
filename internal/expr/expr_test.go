package expr

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/vector"
)

func TestFormat(t *testing.T) {
	a, b := Column(0, money), Column(1, varchar)
	record := must(Pack([]string{"x y"}, []*Expr{b}))
	for want, e := range map[string]*Expr{
		"(a > 1.00::DECIMAL(12,2)) AND (b IS NULL)":           call("and", call(">", a, 1), call("is null", b)),
		"lower(b) IN ('it''s', 'x')":                          call("in", call("lcase", b), "it's", "x"),
		"CASE WHEN b LIKE 'x%' THEN 3 ELSE NULL::INTEGER END": call("if", call("like", b, "x%"), call("+", 1, 2), Null()),
		"TRY_CAST(b AS BIGINT)":                               must(Cast(b, bigint, true)),
		`{'x y': b}."x y"`:                                    call("[]", record, "X Y"),
		"'2024-01-01 01:00:00'::TIMESTAMP":                    call("+", cast("2024-01-01", timestamp), "1 hour"),
		"'x'":                                                 call("coalesce", Null(), "x"),
	} {
		if got := e.Format(columnName); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestNumberTypes(t *testing.T) {
	for literal, want := range map[string]string{
		"1_000": "INTEGER", "-2147483648": "BIGINT", "9223372036854775808": "HUGEINT", "0.50": "DECIMAL(3,2)", "-.5": "DECIMAL(1,1)",
		"1.": "DECIMAL(1,0)", "1e2": "DOUBLE", strings.Repeat("9", 39): "DOUBLE", "0." + strings.Repeat("1", 38): "DOUBLE",
	} {
		if got := must(Number(literal)).Type.String(); got != want {
			t.Errorf("%s is %s, want %s", literal, got, want)
		}
	}
}

func TestErrorsSayWhatToDo(t *testing.T) {
	n, s, ts := Column(0, bigint), Column(1, varchar), Column(2, timestamp)
	for _, c := range []struct {
		name string
		args []any
		want string
	}{
		{"lowr", []any{s}, "did you mean lower?"},
		{"lower", []any{n}, "lower(VARCHAR) -> VARCHAR"},
		{"year", []any{"2024-01-01"}, "several meanings"},
		{"skewness", []any{n}, "not supported"},
		{"random", nil, "identity of a row"},
		{"<", []any{s, n}, "cannot compare VARCHAR with BIGINT"},
		{"coalesce", []any{s, n}, "cannot mix"},
		{">", []any{ts, "soon"}, `"soon" is not a valid TIMESTAMP`},
		{"//", []any{1, 0}, "1 // 0: division by zero"},
		{"strptime", []any{s, s}, "must be a constant"},
		{"strptime", []any{s, "%Y-%e"}, "no valid specifier at %e"},
		{"date_trunc", []any{"huor", ts}, "did you mean hour?"},
		{"timezone", []any{"Europe/Berlim", ts}, "did you mean Europe/Berlin?"},
		{"regexp_matches", []any{s, "(?=a)"}, "no look-around"},
		{"time_bucket", []any{"0 hours", ts}, "above zero"},
		{"repeat", []any{"ab", 1 << 30}, "1 MiB"},
		{"printf", []any{"%1001d", 1}, "over 1000"},
		{"printf", []any{"%d", s}, "does not suit a VARCHAR"},
		{"format", []any{"{} {}", s}, "needs 2 values"},
		{"range", []any{1 << 30}, "10,000 elements"},
		{"levenshtein", []any{strings.Repeat("a", 5000), strings.Repeat("b", 5000)}, "4096 * 4096"},
		{"json_extract", []any{s, "$.a[*]"}, "wildcard"},
		{"json", []any{strings.Repeat("[", 10001) + strings.Repeat("]", 10001)}, "not JSON"},
		{"hash", []any{s}, "use md5"},
		{"lpad", []any{"", 1 << 30, "x"}, "1 MiB"},
		{"replace", []any{strings.Repeat("a", 2000), "a", strings.Repeat("b", 2000)}, "1 MiB"},
		{"regexp_replace", []any{strings.Repeat("a", 2000), ".+", strings.Repeat(`\0`, 2000)}, "1 MiB"},
		{"[]", []any{must(Pack([]string{"country"}, []*Expr{s})), "contry"}, "did you mean country?"},
	} {
		_, err := Call(c.name, operands(c.args)...)
		e, ok := errors.AsType[*diag.Error](err)
		if !ok || e.Class != diag.Invalid || e.Hint == "" || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want a hint and %q", c.name, err, c.want)
		}
	}
	if _, err := Cast(n, timestamp, false); err == nil || !strings.Contains(err.Error(), "epoch_ms") {
		t.Errorf("a number as a TIMESTAMP: %v", err)
	}
}

func TestEqualAndCanFail(t *testing.T) {
	n, s := Column(0, bigint), Column(1, varchar)
	if !call("lower", s).Equal(call("lcase", s)) || call("+", n, 1).Equal(call("+", n, 2)) || cast(s, bigint).Equal(must(Cast(s, bigint, true))) {
		t.Error("Equal does not follow meaning")
	}
	price := Column(2, money)
	for e, want := range map[*Expr]bool{
		call("+", n, 1): true, call("is null", cast(s, bigint)): true, call("like", s, "a%"): false,
		call("+", price, price): false, call("try_strptime", s, "%Y"): false, must(Cast(s, bigint, true)): false,
	} {
		if e.CanFail() != want {
			t.Errorf("CanFail of %s is not %v", e.Format(columnName), want)
		}
	}
}

func TestSubstituteFollowsAPrunedStruct(t *testing.T) {
	outer := func(unused vector.Type) vector.Type {
		inner := vector.StructOf(vector.Field{Name: "unused", Type: unused}, vector.Field{Name: "n", Type: bigint})
		return vector.StructOf(vector.Field{Name: "inner", Type: inner})
	}
	pruned := outer(vector.Of(vector.Null))
	e := call("+", must(Field(must(Field(Column(3, outer(varchar)), "inner")), "N")), 1).
		Substitute(func(int, vector.Type) *Expr { return Column(0, pruned) })
	if got := e.Args[0].Args[0].Type; !got.Equal(pruned.Fields[0].Type) {
		t.Errorf("the inner field has type %s", got)
	}
	got := outcomes(t, NewEvaluator(e), batchOf(column(pruned, "{'inner': {'n': 4}}", "NULL")))
	if !slices.Equal(got, []string{"5", "NULL"}) {
		t.Errorf("got %q", got)
	}
}

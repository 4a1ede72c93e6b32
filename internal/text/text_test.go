package text

import (
	"strings"
	"testing"

	"github.com/reprise/reprise/vector"
)

var (
	varchar   = vector.Of(vector.Varchar)
	bigint    = vector.Of(vector.BigInt)
	double    = vector.Of(vector.Double)
	date      = vector.Of(vector.Date)
	timestamp = vector.Of(vector.Timestamp)
	interval  = vector.Of(vector.Interval)
	money     = vector.DecimalOf(12, 2)
	pair      = vector.StructOf(vector.Field{Name: "a", Type: bigint}, vector.Field{Name: "it's", Type: vector.ListOf(varchar)})
)

const refused = "(refused)"

func reprint(t vector.Type, s string) string {
	v := vector.New(t)
	if !Parse(v, v.Grow(), s) {
		return refused
	}
	return string(Append(nil, v, 0))
}

// examples holds, for each type, pairs of a spelling and how its value prints.
var examples = []struct {
	of    vector.Type
	pairs []string
}{
	{vector.Of(vector.Boolean), []string{"T", "true", "No", "false", "0", "false", "on", refused, "yeſ", refused}},
	{vector.Of(vector.TinyInt), []string{"-128", "-128", "128", refused, "127.5", refused}},
	{bigint, []string{
		"9007199254740993", "9007199254740993", "-9223372036854775808", "-9223372036854775808", "9223372036854775808", refused,
		" -2.5 ", "-3", "1_000", "1000", "0x1F", "31", "1.55e1", "16", "1e99999999999999999999", refused, "-", refused, "", refused,
	}},
	{vector.Of(vector.HugeInt), []string{
		"-170141183460469231731687303715884105728", "-170141183460469231731687303715884105728",
		"170141183460469231731687303715884105728", refused, "-170141183460469231731687303715884105729", refused,
	}},
	{vector.Of(vector.Float), []string{"0.1", "0.1", "1e-4", "0.0001", "1e16", "1e+16", "59772552", "59772552.0", "3934023.25", "3934023.25"}},
	{double, []string{
		"1", "1.0", "-0", "-0.0", "1e15", "1000000000000000.0", "1e16", "1e+16", ".00001", "1e-05", "1e400", "inf",
		"-NaN", "nan", "0x1p2", refused, "1,5", refused, "1.2.3", refused,
	}},
	{money, []string{"123.4", "123.40", "-0.005", "-0.01", "9999999999.994", "9999999999.99", "9999999999.995", refused, "1e10", refused}},
	{vector.DecimalOf(3, 3), []string{"-0.5", "-.500", "0", ".000", "1", refused}},
	{vector.DecimalOf(20, 2), []string{"12345678901234567.80", "12345678901234567.80", "1e18", refused}},
	{varchar, []string{" é ", " é ", "caf\xe9", refused}},
	{vector.Of(vector.Blob), []string{`a\x41\x00'`, `aA\x00\x27`, "é", refused}},
	{date, []string{
		"2024/2/29", "2024-02-29", "2023-02-29", refused, "0000-01-01", "0001-01-01 (BC)", "12345-01-01", "12345-01-01",
		"2024-01-02 23:00:00-05", "2024-01-02", "01/02/24", refused, "5881580-07-11", refused, "infinity", refused,
	}},
	{vector.Of(vector.Time), []string{"1:2", "01:02:00", "24:00:00", "24:00:00", "10:11:12 PM", refused}},
	{timestamp, []string{
		"2024-01-01T12:00:00.1234567Z", "2024-01-01 12:00:00.123456", "2024-01-01T00:30:00+01:00", "2023-12-31 23:30:00",
		"2024-01-01 12:00:00 -0700", "2024-01-01 19:00:00", "2024-01-01 24:00:00", "2024-01-02 00:00:00",
		"2024-01-01 12:00:00 Europe/Paris", refused, "2024-01-01 12:00:00 PM", refused, "1700000000", refused,
		"294247-01-10 04:00:54.775806", "294247-01-10 04:00:54.775806", "294247-01-10 04:00:54-01", refused,
		"290309-12-22 (BC) 00:00:00+01", refused, "999999999-01-01", refused,
	}},
	{vector.Of(vector.TimestampTZ), []string{"2024-01-01 12:00:00.5+01", "2024-01-01 11:00:00.5+00"}},
	{interval, []string{
		"14 months 1.5 days", "1 year 2 months 1 day 12:00:00", "100:00:00.5 ago", "-100:00:00.5", "0 s", "00:00:00",
		"90", "00:01:30", "1 day 2", refused, "2147483648 days", refused, "9223372036854775807 ms", refused,
	}},
	{vector.ListOf(varchar), []string{`[a b,null,"null",'',"it's"]`, `[a b, NULL, 'null', '', 'it\'s']`, "[a", refused, "[a]]", refused}},
	{vector.ListOf(timestamp), []string{"[2024-01-01]", "['2024-01-01 00:00:00']", "[soon]", refused}},
	{pair, []string{`{"it's": [x]}`, `{'a': NULL, 'it\'s': [x]}`, "(1, [])", `{'a': 1, 'it\'s': []}`, "{b: 1}", refused, "{a: 1, a: 2}", refused}},
	{vector.MapOf(bigint, varchar), []string{"{2=a,1=NULL}", "{2=a, 1=NULL}", "{1=a, 01=b}", refused, "{NULL=a}", refused}},
}

func TestExamples(t *testing.T) {
	for _, example := range examples {
		for i := 0; i < len(example.pairs); i += 2 {
			if s, want := example.pairs[i], example.pairs[i+1]; reprint(example.of, s) != want {
				t.Errorf("%s %q gives %q, want %q", example.of, s, reprint(example.of, s), want)
			}
		}
	}
}

func FuzzRoundTrip(f *testing.F) {
	for i, example := range examples {
		for _, s := range example.pairs {
			f.Add(uint8(i), s)
		}
	}
	f.Fuzz(func(t *testing.T, choice uint8, s string) {
		of := examples[int(choice)%len(examples)].of
		v := vector.New(of)
		v.Resize(2)
		if !Parse(v, 0, s) {
			if reason := Explain(s, of); len(reason) > 1000 {
				t.Fatalf("the reason has %d bytes", len(reason))
			}
			return
		}
		printed := string(Append(nil, v, 0))
		if !Parse(v, 1, printed) || vector.Compare(v, 0, v, 1) != 0 {
			t.Fatalf("%s %q prints as %q, which does not read back", of, s, printed)
		}
	})
}

func TestExplainOffersTheFix(t *testing.T) {
	for _, c := range []struct {
		of      vector.Type
		s, want string
	}{
		{timestamp, "1700000000", "to_timestamp(x) for seconds or epoch_ms(x)"},
		{timestamp, "1.7e9", "to_timestamp"},
		{timestamp, "01/02/2024 10:00", "strptime(x, '%d/%m/%Y') or strptime(x, '%m/%d/%Y')"},
		{date, "1.2.24", "strptime(x, '%d.%m.%y')"},
		{date, "2023-02-29", "no such date"},
		{date, "-infinity", "infinite"},
		{timestamp, "2024-01-01 12:00:00 Europe/Paris", "AT TIME ZONE"},
		{timestamp, "soon", `"soon" is not a valid TIMESTAMP: write it as 2024-01-31 13:30:00`},
		{money, "1.234,50", "decimal comma"},
		{money, "1,234.50", "thousands separators"},
		{money, "1,234", "thousands or decimals"},
		{money, "1e10", "10 digits before the point"},
		{bigint, "1e30", "out of range"},
		{bigint, " ", "blank"},
		{bigint, strings.Repeat("é", 1000), strings.Repeat("é", maxShown) + `"... is not`},
		{varchar, "caf\xe9", `"caf\xe9" is not a valid VARCHAR: it is not UTF-8`},
	} {
		if got := Explain(c.s, c.of); !strings.Contains(got, c.want) {
			t.Errorf("%q lacks %q", got, c.want)
		}
	}
}

func TestFailedListLeavesNoElements(t *testing.T) {
	v := vector.New(vector.ListOf(bigint))
	if Parse(v, v.Grow(), "[1, NULL, x]") || v.Children[0].Len() != 0 {
		t.Errorf("%d elements are left", v.Children[0].Len())
	}
}

func TestDeepBracketsNeedNoRecursion(t *testing.T) {
	s := strings.Repeat("[", 1<<20) + strings.Repeat("]", 1<<20)
	if got := reprint(vector.ListOf(varchar), s); len(got) != len(s)+len("''") {
		t.Errorf("the list prints as %d bytes", len(got))
	}
}

var usual = []struct {
	of vector.Type
	s  string
}{
	{bigint, "1234567"}, {money, "123.45"}, {double, "123.45"}, {double, "0.30000000000000004"}, {vector.Of(vector.Float), "123.45"},
	{vector.DecimalOf(38, 2), "123.45"}, {varchar, "merchant-17"}, {date, "2024-01-01"}, {interval, "90 minutes"},
	{timestamp, "2024-01-01 12:00:00"}, {timestamp, "2024-01-01T12:00:00.123Z"}, {timestamp, "2024-01-01T12:00:00.123456+01:00"},
}

func TestScalarsDoNotAllocate(t *testing.T) {
	buffer := make([]byte, 0, 64)
	for _, c := range usual {
		v := vector.New(c.of)
		v.Grow()
		if n := testing.AllocsPerRun(10, func() { Parse(v, 0, c.s); Append(buffer, v, 0) }); n != 0 {
			t.Errorf("%s %q allocates %v times", c.of, c.s, n)
		}
	}
}

func BenchmarkScalars(b *testing.B) {
	buffer := make([]byte, 0, 64)
	for _, c := range usual {
		v := vector.New(c.of)
		Parse(v, v.Grow(), c.s)
		b.Run("parse/"+c.of.String()+"/"+c.s, func(b *testing.B) {
			for b.Loop() {
				Parse(v, 0, c.s)
			}
		})
		b.Run("print/"+c.of.String()+"/"+c.s, func(b *testing.B) {
			for b.Loop() {
				Append(buffer, v, 0)
			}
		})
	}
}

package oracle_test

import (
	"database/sql"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/oracle"
	"github.com/reprise/reprise/vector"
)

// A textFamily is some types, and spellings to offer each of them.
type textFamily struct {
	name     string
	types    []vector.Type
	edges    string // separated by |
	random   func(r *rand.Rand) string
	alphabet string // for misspelling the rest
	// differs matches the spellings that are treated otherwise on purpose.
	differs string
	strict  bool // misspellings that DuckDB takes may be refused
}

func textKinds(kinds ...vector.Kind) (types []vector.Type) {
	for _, kind := range kinds {
		types = append(types, vector.Of(kind))
	}
	return types
}

func textPick(r *rand.Rand, choices string) string {
	all := strings.Split(choices, "|")
	return all[r.IntN(len(all))]
}

func textDigits(r *rand.Rand, most int) string {
	digits := make([]byte, 1+r.IntN(most))
	for i := range digits {
		digits[i] = "012345678909"[r.IntN(12)]
	}
	return string(digits)
}

func textNumber(r *rand.Rand) string {
	s := textPick(r, "||-") + textDigits(r, 1+r.IntN(40))
	if r.IntN(2) == 0 {
		s += "." + textDigits(r, 1+r.IntN(20))
	}
	return s
}

func textFloat(r *rand.Rand) string {
	switch r.IntN(6) {
	case 2:
		return strconv.FormatFloat(float64(math.Float32frombits(r.Uint32())), 'g', -1, 32)
	case 3:
		return strconv.FormatFloat(math.Ldexp(float64(1+r.IntN(1<<r.IntN(25))), r.IntN(80)-40), 'g', -1, 64)
	case 0:
		return strconv.FormatFloat(math.Float64frombits(r.Uint64()), 'g', -1, 64)
	case 1:
		return fmt.Sprintf("%se%d", textDigits(r, 17), r.IntN(50)-30)
	default:
		return textNumber(r)
	}
}

func textClock(r *rand.Rand) string {
	return fmt.Sprintf("%02d:%02d:%02d", r.IntN(25), r.IntN(61), r.IntN(61)) + textPick(r, "|."+textDigits(r, 9))
}

func textMoment(r *rand.Rand) string {
	year := []int{1900 + r.IntN(200), r.IntN(10000), r.IntN(300000)}[r.IntN(3)]
	s := fmt.Sprintf("%04d-%02d-%02d%s", year, 1+r.IntN(12), 1+r.IntN(31), textPick(r, "||||| (BC)"))
	if r.IntN(4) == 0 {
		return s
	}
	return s + textPick(r, " |T") + textClock(r) + textPick(r, "|||Z|+00|-05|+05:30|-0800|+01:02:03| UTC")
}

func textInterval(r *rand.Rand) (s string) {
	for range 1 + r.IntN(3) {
		s += textPick(r, "||-") + textDigits(r, 4) + textPick(r, "|."+textDigits(r, 4)) + textPick(r, " |") +
			textPick(r, "us|ms|s|Seconds|min|h|hours|day|DAYS|week|mon|quarter|y|years|decade|century|millennia") + " "
	}
	return s + textPick(r, "||ago|"+textClock(r)+"|-"+textClock(r))
}

func textElement(r *rand.Rand) string {
	return textPick(r, `a|b c|é|12|-3|NULL|null|'null'|''|' x'|"x,y"|'it\'s'|"a\\b"|a\b|'[1]'|[1, 2]|(u,v)|{k=v}|"="|x:y`)
}

func textFamilies() []textFamily {
	varchar, integer := vector.Of(vector.Varchar), vector.Of(vector.Integer)
	const numbers = "0|-0|+1|007|1.|.5|-.5|.|2.5|-2.5|1e2|1E+2|1e|1.55e1|15e-1|5e-1|5e-2|1e-30|1_000|1__0|_1|1_|1.0_1| 1 |1 2|- 1|-||" +
		"0x1F|0X1_f|-0x1F|0b11|0x|0x1p2|1,5|inf|-Infinity|nan|127|128|-128|-129|127.5|32767|32768|2147483647|-2147483649|" +
		"9223372036854775807|9223372036854775808|-9223372036854775808|9007199254740993|99.994|99.995|0.005|" +
		"170141183460469231731687303715884105727|170141183460469231731687303715884105728|-170141183460469231731687303715884105728"
	return []textFamily{{
		name: "boolean", types: textKinds(vector.Boolean), alphabet: "tfyn10 ",
		edges: "t|T|f|y|N|yes|NO|on|off|1|0|2|TRUE|False|tr| true|1.0|",
	}, {
		differs: `\de-\d|e\d\.$`, // DuckDB checks the range before the exponent, and allows a point after it
		name:    "exact", edges: numbers, random: textNumber, alphabet: "0159.-+ _",
		types: append(textKinds(vector.TinyInt, vector.SmallInt, vector.Integer, vector.BigInt, vector.HugeInt),
			vector.DecimalOf(4, 2), vector.DecimalOf(3, 3), vector.DecimalOf(12, 2), vector.DecimalOf(18, 0),
			vector.DecimalOf(18, 9), vector.DecimalOf(20, 2), vector.DecimalOf(38, 0), vector.DecimalOf(38, 20), vector.DecimalOf(38, 38)),
	}, {
		differs: `.{8}_`, // DuckDB misreads some underscores in long numbers
		name:    "float", types: textKinds(vector.Float, vector.Double), random: textFloat, alphabet: "0159.-e _",
		edges: numbers + "|+inf|1e400|1e-400|5e-324|1.7976931348623157e308|1e15|1e16|9999999999999998|1e-4|1e-5|0.1|" +
			"0.30000000000000004|999999999.999999|1e9|1e23|16777217|3.4028235e38|1e-45",
	}, {
		strict: true, differs: `^\S+( \(BC\))? $|:[\d.]+ ([-+]\d\d|Z)`, // we allow a space after a date or before an offset
		name: "moment", types: textKinds(vector.Date, vector.Timestamp, vector.TimestampTZ), random: textMoment, alphabet: "0139-/:.T Z+",
		edges: `2024-1-2|2024/01/02|2024 01 02|2024\01\02|2024.01.02|2024-01/02|01/02/2024|0000-01-01|-0001-01-01|0001-01-01 (bc)|` +
			"2024-02-29|2023-02-29|1900-02-29|2000-02-29|2024-01-02T|2024-01-02T10|2024-01-02 10:|2024-01-02 10:11|2024-01-02 1:2:3|" +
			"2024-01-02  10:11:12|2024-01-02 24:00:00|2024-01-02 24:00:01|2024-01-02 23:59:60|2024-01-02 10:11:12.|2024-01-02 10:11:12z|" +
			"2024-01-02 10:11+01|2024-01-02 10:11:12+1|2024-01-02 10:11:12 GMT|2024-01-02Z|epoch|20240102|1700000000|1969-12-31 23:59:59.999999|" +
			"294247-01-10 04:00:54.775806|294247-01-10 04:00:54.775807|5881580-07-10|5881580-07-11|5877642-06-25 (BC)|290309-12-22 (BC) 00:00:00",
	}, {
		strict: true, differs: `PM$`, // DuckDB drops it
		name: "time", types: textKinds(vector.Time), random: textClock, alphabet: "0139:. ",
		edges: "10|10:|10:11|1:2:3|24:00:00|10:11:12+01|10:11:12Z|2024-01-02 10:11:12|2024-01-02| 10:11:12.5 |10:11:12 PM",
	}, {
		strict: true,
		name:   "interval", types: textKinds(vector.Interval), random: textInterval, alphabet: "019.- ",
		edges: "1|1.5|0 s|+1 day|.5 day|1. day|@ 1 day|1 day, 2 hours|1 day 2|100:00:00|10:11|P1D|1h30m|ago||1:60:00|0.0000005 s|" +
			"2147483647 days|2147483648 days|-2147483648 months|178956971 years|9223372036854775807 us|9223372036854775807 ms",
	}, {
		name: "blob", types: textKinds(vector.Blob), alphabet: `\x0aF'`,
		edges: `a\x41|a\b|é|\x4|\X41|\x22\x27\x5c\x7f ~|\x00\xFF|`,
	}, {
		differs: `\\,['"]`, // DuckDB lets the backslash reach past the comma
		name:    "list", types: []vector.Type{vector.ListOf(varchar)}, alphabet: `[],'"\ (a`,
		edges: `[]|[ ]|[,]|[a,]|[a"b,c"d]|[a\,b]|["a\nb"]|[a\'b]|[['a]']]|[a]x| [a] |[a|[a]]|["a" "b"]|[it's]|[a)]|[a(]`,
		random: func(r *rand.Rand) string {
			return "[" + textElement(r) + textPick(r, ",|, | , ") + textElement(r) + "]"
		},
	}, {
		strict: true, differs: `a:1,a:2`, // DuckDB drops the first
		name: "struct", alphabet: `{},:' a`,
		types:  []vector.Type{vector.StructOf(vector.Field{Name: "a", Type: varchar}, vector.Field{Name: "b", Type: varchar})},
		edges:  `{}|()|{a:1}|{A:1}|{"a":1,"b":"x"}|{c:1}|{a:1,a:2}|(1,x)|(1)|(1,x,3)|{a:1,}|{b:}|{b:x:y}|{a}|{ 'b' : NULL }`,
		random: func(r *rand.Rand) string { return "{b: " + textElement(r) + ", 'a':" + textElement(r) + "}" },
	}, {
		strict: true,
		name:   "map", types: []vector.Type{vector.MapOf(varchar, varchar)}, alphabet: `{},=' a`,
		edges:  "{}|{a=1, b=null}|{a=1,a=2}|{null=1}|{a:1}|{=1}|{a=1,}",
		random: func(r *rand.Rand) string { return "{" + textElement(r) + "=" + textElement(r) + ", z = 1}" },
	}, {
		name: "deep", types: []vector.Type{vector.ListOf(vector.StructOf(
			vector.Field{Name: "t", Type: vector.ListOf(vector.Of(vector.Timestamp))},
			vector.Field{Name: "m", Type: vector.MapOf(integer, vector.ListOf(vector.Of(vector.Blob)))}))},
		edges: `[NULL, {}, {t: [2024-01-01, NULL], m: {1=['\\x00', a], 2=[], 3=NULL}}]|["{t: []}"]`,
	}}
}

// spellings returns the edges and random values, then both with one byte wrong.
func (f textFamily) spellings(r *rand.Rand) (all []string, firstMisspelled int) {
	all = strings.Split(f.edges, "|")
	for i := 0; f.random != nil && i < 2000; i++ {
		all = append(all, f.random(r))
	}
	firstMisspelled = len(all)
	for i := 0; f.alphabet != "" && i < 2000; i++ {
		s := []rune(all[r.IntN(firstMisspelled)])
		at := r.IntN(len(s) + 1)
		all = append(all, string(s[:at])+string(f.alphabet[r.IntN(len(f.alphabet))])+string(s[min(len(s), at+r.IntN(2)):]))
	}
	return all, firstMisspelled
}

func textDatabase(t *testing.T) *sql.DB {
	t.Helper()
	db, err := oracle.Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := db.Close(); err != nil {
			t.Error(err)
		}
	})
	return db
}

const textRefused = "(refused)"

// textCast has DuckDB cast each spelling to the type and back.
func textCast(t *testing.T, db *sql.DB, spellings []string, to vector.Type) []string {
	t.Helper()
	cast := fmt.Sprintf("try(s::%s)", to)
	if to.Kind == vector.Timestamp {
		cast = "try(s::TIMESTAMPTZ::TIMESTAMP)" // this is what converts an offset
	}
	query := fmt.Sprintf("SELECT array_to_string([coalesce(%s::VARCHAR, '%s') FOR s IN string_split(?, chr(31))], chr(31))", cast, textRefused)
	var joined string
	if err := db.QueryRow(query, strings.Join(spellings, "\x1f")).Scan(&joined); err != nil {
		t.Fatal(err)
	}
	return strings.Split(joined, "\x1f")
}

func TestTextCastsAsDuckDBDoes(t *testing.T) {
	db := textDatabase(t)
	for _, family := range textFamilies() {
		spellings, firstMisspelled := family.spellings(rand.New(rand.NewPCG(1, 2)))
		differs := regexp.MustCompile(family.differs)
		for _, to := range family.types {
			t.Run(family.name+"/"+to.String(), func(t *testing.T) {
				v, wrong := vector.New(to), 0
				for i, want := range textCast(t, db, spellings, to) {
					s, got := spellings[i], textRefused
					if row := v.Grow(); text.Parse(v, row, s) {
						got = string(text.Append(nil, v, row))
					}
					// DuckDB overlooks much junk after a time or within a map, which we refuse.
					stricter := family.strict && i >= firstMisspelled && got == textRefused
					if got == want || stricter || family.differs != "" && differs.MatchString(s) {
						continue
					}
					if wrong++; wrong <= 12 {
						t.Errorf("%q gives %q, and in DuckDB %q", s, got, want)
					}
				}
			})
		}
	}
}

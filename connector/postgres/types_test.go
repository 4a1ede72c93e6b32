//go:build servers

package postgres

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/format/json"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

func decode(t testing.TB, columns []vector.Field, contents []byte) *vector.Batch {
	t.Helper()
	input, rows := json.NewInput(columns), format.NewRows(columns)
	layout, err := input.Layout(contents, true)
	must(t, err)
	input.NewDecoder().Decode(layout, slices.Grow(contents, format.Padding), rows)
	if len(rows.Bad) > 0 {
		t.Fatalf("%s in\n%s", rows.Bad[0].Reason, contents)
	}
	return &vector.Batch{Len: len(rows.Records), Columns: rows.Columns}
}

func sortedLines(columns []vector.Field, b *vector.Batch) string {
	return strings.Join(slices.Sorted(strings.Lines(string(json.NewOutput(columns).AppendRows(nil, b.Columns, 0, b.Len)))), "")
}

// roundTrip writes values directly and then through staging, as their own key,
// and reads them back as a lookup each time.
func (d database) roundTrip(table string, t vector.Type, values ...string) {
	d.Helper()
	columns := []vector.Field{field("n", vector.Integer), {Name: "v", Type: t}}
	var rows []string
	for i, value := range append(values, null) {
		rows = append(rows, fmt.Sprint(i, "|", value))
	}
	w, b := open(d, SinkConfig{URL: d.url, Table: table, Shown: table, Columns: columns, Key: []int{0, 1}}), batchOf(d, columns, rows...)
	for range 2 {
		must(d, w.send(b))
		contents, err := ReadLookup(d.Context(), d.url, table, table, columns)
		must(d, err)
		if got, want := sortedLines(columns, decode(d, columns, contents)), sortedLines(columns, b); got != want {
			d.Errorf("%s: got\n%swant\n%s", t, got, want)
		}
	}
	must(d, w.open("owner")) // the type is spelt as the catalogue has it
	for i := range rows {
		rows[i] = "!" + rows[i]
	}
	must(d, w.write(rows...))
	d.expect("SELECT n FROM "+table, "")
	must(d, w.Close())
}

func TestEveryTypeOutAndBack(t *testing.T) {
	t.Parallel()
	d, of := newDatabase(t), vector.Of
	for i, c := range []struct {
		vector.Type
		values string
	}{
		{of(vector.Boolean), "true;false"},
		{of(vector.TinyInt), "-128;127"},
		{of(vector.SmallInt), "-32768;32767"},
		{of(vector.Integer), "-2147483648;2147483647"},
		{of(vector.BigInt), "-9223372036854775808;9007199254740993"},
		{of(vector.HugeInt), "0;10000;-170141183460469231731687303715884105728;170141183460469231731687303715884105727"},
		{of(vector.Float), "0.1;-0.0;3.4028235e38;1e-45;nan;-inf"},
		{of(vector.Double), "0.1;-0.0;0.30000000000000004;1.7976931348623157e308;5e-324;1e22;nan;inf;-inf"},
		{vector.DecimalOf(20, 2), "12345678901234567.80;-0.01;0"},
		{of(vector.Varchar), ";null;\\N;\\.;a\tb\r\nc;'\"\\;é😀\u2028;\x01; x BC"},
		{of(vector.Blob), `;\x00\xFF\x5C;abc;\x5Cx41`},
		{of(vector.Date), "1970-01-01;2000-01-01;0001-01-01;0001-12-31 (BC);4713-01-01 (BC);5874897-12-31"},
		{of(vector.Time), "00:00:00;23:59:59.999999;24:00:00"},
		{of(vector.Timestamp), "1969-12-31 23:59:59.999999;0044-03-15 (BC) 12:00:00.5;294246-01-01 00:00:00"},
		{of(vector.TimestampTZ), "2024-03-10 02:30:00-05;1800-01-01 00:00:00;0044-03-15 (BC) 12:00:00"},
		{of(vector.Interval), "0 seconds;1 month;-14 months 3 days -04:05:06.000007;1 year -2 days 1000 hours;-1 day 1 microsecond"},
		{vector.ListOf(of(vector.Double)), "[];[1.5, NULL, nan, 1e300]"},
		{vector.StructOf(field("B", vector.Blob), field("a", vector.Date), vector.Field{Name: "d", Type: vector.DecimalOf(38, 2)}),
			`{'B': '\\x0102', 'a': '0044-03-15 (BC)', 'd': 123456789012345678901234567890.10}`},
		{vector.MapOf(of(vector.Integer), vector.ListOf(of(vector.Varchar))), "{};{1=[a, NULL], 2=NULL}"},
	} {
		d.roundTrip(fmt.Sprint("t", i), c.Type, strings.Split(c.values, ";")...)
	}
	d.roundTrip("long", of(vector.Varchar), strings.Repeat("é", 40_000))
}

// A round trip could hide two faults that cancel out, so the server is asked too.
func TestValuesAsTheServerSeesThem(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	w := open(t, SinkConfig{URL: d.url, Table: "t", Columns: []vector.Field{field("d", vector.Date), field("ts", vector.TimestampTZ),
		field("i", vector.Interval), field("b", vector.Blob), field("nothing", vector.Null), {Name: "l", Type: vector.ListOf(vector.Of(vector.Date))}}})
	must(t, w.write(`0044-03-15 (BC)|2024-01-01 01:00:00+01|14 months 3 days 5 seconds|a\x00|<null>|[2024-01-31]`))
	d.expect("SELECT concat_ws('|', d, ts, i, encode(b, 'hex'), nothing, l->>0) FROM t",
		`("0044-03-15 BC|2024-01-01 00:00:00+00|1 year 2 mons 3 days 00:00:05|6100|2024-01-31")`)

	random := rand.New(rand.NewPCG(1, 2))
	var columns []vector.Field
	for _, precision := range []int{18, 38} {
		for scale := range precision + 1 {
			columns = append(columns, vector.Field{Name: fmt.Sprint("d", len(columns)), Type: vector.DecimalOf(precision, scale)})
		}
	}
	var rows []string
	for range 100 {
		var values []string
		for _, column := range columns {
			digits := []byte{"+-"[random.IntN(2)]}
			for range 1 + random.IntN(int(column.Type.Precision)) {
				digits = append(digits, "0000123456789"[random.IntN(13)])
			}
			n, _ := new(big.Int).SetString(string(digits), 10)
			unscaled, _ := vector.FromBig(n)
			values = append(values, string(text.AppendDecimal(nil, unscaled, int(column.Type.Scale))))
		}
		rows = append(rows, strings.Join(values, "|"))
	}
	must(t, open(t, SinkConfig{URL: d.url, Table: "decimals", Columns: columns}).write(rows...))
	for i, row := range rows {
		rows[i] = "(" + strings.ReplaceAll(row, "|", ",") + ")"
	}
	slices.Sort(rows)
	d.expect(`SELECT * FROM decimals d ORDER BY d::text COLLATE "C"`, strings.Join(rows, " "))
}

func TestUnacceptableValues(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	columns := []vector.Field{field("s", vector.Varchar), field("d", vector.Date), field("ts", vector.Timestamp),
		{Name: "l", Type: vector.ListOf(vector.Of(vector.Varchar))}}
	w := open(t, SinkConfig{URL: d.url, Table: "t", Columns: columns, Key: []int{0}})
	random, noise := rand.New(rand.NewPCG(1, 2)), ""
	for range 500 {
		noise += fmt.Sprintf("%x", random.Uint64())
	}
	for _, staged := range []int{0, 1000} {
		w.stagedWrites = staged
		for _, c := range []struct {
			words string
			spoil func([]*vector.Vector)
		}{
			{"in column s: invalid byte sequence", func(v []*vector.Vector) { v[0].Strings[1] = "a\x00b" }},
			{"in column s: invalid byte sequence", func(v []*vector.Vector) { v[0].Strings[1] = "\xff" }},
			{"index row", func(v []*vector.Vector) { v[0].Strings[1] = noise }},
			{"in column d: date out of range", func(v []*vector.Vector) { v[1].Ints[1] = -1<<31 + epochDays }},
			{"in column ts: timestamp out of range", func(v []*vector.Vector) { v[2].Ints[1] = -1<<63 + epochDays*vector.Day }},
			{"in column l: unsupported Unicode", func(v []*vector.Vector) { v[3].Children[0].Strings[1] = "\x00" }},
		} {
			b := batchOf(t, columns, "a|2024-01-01|2024-01-01|[x]", "b|2024-01-01|2024-01-01|[y]")
			c.spoil(b.Columns)
			fails(t, w.send(b), "unacceptable", c.words)
		}
	}
	must(t, w.write("c|2024-01-01|2024-01-01|[]"))
	d.expect("SELECT s, rows FROM t, reprise_cursors", "(c,1)")
}

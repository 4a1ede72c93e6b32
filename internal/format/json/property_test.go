package json

import (
	"bytes"
	standard "encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

var mixedColumns = []vector.Field{
	named("s", varchar),
	named("n", bigint),
	named("d", double),
	named("a_key_that_takes_several_words", boolean),
	named("o", vector.StructOf(named("s", varchar), named("n", bigint), named("l", vector.ListOf(double)))),
	named("l", vector.ListOf(vector.StructOf(named("s", varchar), named("d", double)))),
	named("m", vector.MapOf(varchar, vector.ListOf(bigint))),
}

func randomNumber(r *rand.Rand) string {
	number := pick(r, "", "", "-") + strconv.FormatUint(r.Uint64()>>r.IntN(65), 10)
	if r.IntN(2) == 0 {
		number += "." + fmt.Sprintf("%019d", r.Int64())[19-1-r.IntN(12):]
	}
	return number + pick(r, "", "", "", "", "", "e2", "E-3", "e+0")
}

// randomValue returns JSON that starts with one of the given characters.
func randomValue(r *rand.Rand, starts string, depth int) string {
	space := func() string { return pick(r, "", "", "", "", "", "", " ", " \t\r") }
	start := starts[r.IntN(len(starts))]
	var parts []string
	switch start {
	case '0':
		return randomNumber(r)
	case 't':
		return pick(r, "true", "false", "null")
	case '"':
		for range r.IntN(4) {
			parts = append(parts, pick(r, "a", "12", "é", `\n`, `\"`, `\\`, `\u00e9`, `\ud83d\ude00`, `,\"n\":`, "]}",
				strings.Repeat("x", r.IntN(130))))
		}
		return `"` + strings.Join(parts, "") + `"`
	}
	for range r.IntN(5) {
		key := ""
		if start == '{' {
			key = `"` + pick(r, "s", "n", "d", "o", "l", "m", "S", "O", `\u006e`, "", "x", strconv.Itoa(r.IntN(1e6)),
				"a_key_that_takes_several_words", "a_key_that_takes_several_wordz", "a_key_that_takes_sXveral_words") +
				`"` + space() + ":" + space()
		}
		parts = append(parts, space()+key+randomValue(r, `00t""[{[{`[:9-min(depth, 4)], depth+1)+space())
	}
	return string(start) + strings.Join(parts, ",") + space() + string(start+2)
}

// randomLine returns an object, sometimes with one byte damaged.
func randomLine(r *rand.Rand) string {
	line := randomValue(r, "{", 0)
	if at := r.IntN(len(line)); r.IntN(4) == 0 {
		damage := pick(r, "", "", `"`, `\`, ",", ":", "{", "}", "[", "]", "0", "-", ".", "e", " ", "\x00", "\xff")
		return line[:at] + damage + line[at+r.IntN(2):]
	}
	return line
}

func TestRowsDependOnlyOnTheirOwnLine(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	decoder, rows := NewInput(mixedColumns).NewDecoder(), format.NewRows(mixedColumns)
	for range scaled(60, 10) {
		var lines, want []string
		for range r.IntN(pick(r, 3, 700)) {
			line := randomLine(r) + "\n"
			alone := show(mixedColumns, decode(mixedColumns, line))
			for range 1 + r.IntN(2) {
				lines, want = append(lines, line), append(want, alone...)
			}
		}
		decoder.Decode(layout{}, padded(strings.Join(lines, "")), rows)
		for row, got := range show(mixedColumns, rows) {
			if got != want[row] {
				t.Fatalf("%safter other rows: %s\nalone:            %s", lines[row], got, want[row])
			}
		}
		if len(rows.Records) != len(want) {
			t.Fatalf("got %d rows, want %d", len(rows.Records), len(want))
		}
	}
}

func TestAgreesWithStandardLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range scaled(40, 6) {
		var data strings.Builder
		for range 500 {
			fmt.Fprintf(&data, "%s\n{\"n\":%[2]s,\"d\":%[2]s}\n", randomLine(r), randomNumber(r))
		}
		compareWithStandard(t, data.String())
	}
}

func FuzzDecode(f *testing.F) {
	r := rand.New(rand.NewPCG(7, 8))
	for range 50 {
		line := randomLine(r)
		f.Add(line + "\n" + line)
	}
	f.Fuzz(func(t *testing.T, data string) { compareWithStandard(t, data+"\n") })
}

// compareWithStandard checks the scanner against encoding/json, and the shortcut against the scanner.
func compareWithStandard(t *testing.T, data string) {
	both := newTwins(mixedColumns)
	both.compare(t, data)
	both.compare(t, data)
	rows, row := both.want, 0
	reasons := make([]string, len(rows.Records))
	for _, bad := range rows.Bad {
		reasons[bad.Row] = bad.Reason
	}
	whole := &vector.Vector{Type: vector.StructOf(mixedColumns...), Children: rows.Columns}
	for line := range strings.Lines(data) {
		if line = strings.Trim(line, " \t\r\n"); line == "" {
			continue
		}
		wellFormed := reasons[row] == "" || strings.HasPrefix(reasons[row], "column ")
		if want := standard.Valid([]byte(line)) && line[0] == '{'; wellFormed != want {
			t.Fatalf("%q: well formed is %t, want %t (%s)", line, wellFormed, want, reasons[row])
		}
		if wellFormed && !agrees(whole, row, line, reasons[row] != "") {
			t.Fatalf("%q gave %s", line, show(mixedColumns, rows)[row])
		}
		if written := NewOutput(mixedColumns).AppendRows(nil, rows.Columns, row, row+1); !standard.Valid(written) || !utf8.Valid(written) {
			t.Fatalf("%q was written as %q", line, written)
		}
		row++
	}
	if row != len(rows.Records) {
		t.Fatalf("got %d rows, want %d", len(rows.Records), row)
	}
}

// agrees reports whether a row holds what the standard library reads from raw,
// where that has a reading. In a bad row any value may be NULL instead.
func agrees(v *vector.Vector, row int, raw string, bad bool) bool {
	if absent := raw == "" || raw == "null"; absent || v.IsNull(row) {
		return v.IsNull(row) && (absent || bad)
	}
	switch v.Type.Kind {
	case vector.Varchar:
		return reads(raw, v.Strings[row])
	case vector.BigInt:
		return reads(raw, v.Ints[row])
	case vector.Double:
		return reads(raw, v.Floats[row])
	case vector.Boolean:
		return reads(raw, v.Ints[row] == 1)
	}
	keys, values := membersIn(raw)
	if v.Type.Kind == vector.Struct {
		for i, f := range v.Type.Fields {
			at := slices.Index(keys, f.Name)
			if at < 0 {
				at = slices.IndexFunc(keys, func(key string) bool { return strings.EqualFold(key, f.Name) })
			}
			if !agrees(v.Children[i], row, append([]string{""}, values...)[at+1], bad) {
				return false
			}
		}
		return true
	}
	span, elements := v.Spans[row], v.Children[0]
	if int(span.End-span.Start) != len(values) {
		return false
	}
	if v.Type.Kind == vector.Map {
		if !slices.Equal(elements.Children[0].Strings[span.Start:span.End], keys) {
			return false
		}
		elements = elements.Children[1]
	}
	for i, value := range values {
		if !agrees(elements, int(span.Start)+i, value, bad) {
			return false
		}
	}
	return true
}

func reads[T comparable](raw string, got T) bool {
	var want T
	return standard.Unmarshal([]byte(raw), &want) != nil || got == want
}

// membersIn splits a valid object or array, in order and with any repeated keys.
func membersIn(raw string) (keys, values []string) {
	decoder := standard.NewDecoder(strings.NewReader(raw))
	for _, err := decoder.Token(); err == nil && decoder.More(); {
		if raw[0] == '{' {
			key, _ := decoder.Token()
			keys = append(keys, key.(string))
		}
		var value standard.RawMessage
		err = decoder.Decode(&value)
		values = append(values, string(value))
	}
	return keys, values
}

func TestBitmaps(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 10))
	data := make([]byte, 1000*blockSize)
	want := make([]byte, len(data)/8)
	for i := range data {
		if data[i] = byte(r.Uint32()); data[i] < ' ' || data[i] == '"' || data[i] == '\\' {
			want[i/8] |= 1 << (i % 8)
		}
	}
	for name, mark := range map[string]func(stops, data []byte){"native": markBlocks, "portable": markPortable} {
		stops := make([]byte, len(want))
		if mark(stops, data); !bytes.Equal(stops, want) {
			t.Errorf("the %s bitmap is wrong", name)
		}
	}
}

func TestLineEnds(t *testing.T) {
	r := rand.New(rand.NewPCG(11, 12))
	for _, longest := range []int{1, 3, 70, 300} {
		var data []byte
		var want []int32
		for range 3 * groupLines {
			data = append(data, strings.Repeat("x", r.IntN(longest))+"\n"...)
			want = append(want, int32(len(data)-1))
		}
		data = append(data, strings.Repeat("\n", format.Padding)...)[:len(data)]
		for name, find := range map[string]func([]byte, int, *lineEnds) int{"native": findLineEnds, "portable": findLineEndsPortable} {
			var got []int32
			for start, ends := 0, new(lineEnds); start < len(data); start = int(got[len(got)-1]) + 1 {
				got = append(got, ends[:find(data, start, ends)]...)
			}
			if !slices.Equal(got, want) {
				t.Errorf("the %s ends of lines under %d bytes are wrong", name, longest)
			}
		}
	}
}

func TestDecimalsMatchText(t *testing.T) {
	r := rand.New(rand.NewPCG(23, 24))
	for scale := range 10 {
		typ := vector.DecimalOf(pick(r, 10, 12, 18), scale)
		want := vector.NewBatch([]vector.Type{typ}, nil).Columns[0]
		var numbers []string
		var data strings.Builder
		for range 3000 {
			number := pick(r, "", "", "-") + strconv.FormatUint(r.Uint64()>>r.IntN(65), 10)
			if decimals := pick(r, scale, scale, r.IntN(10)); decimals > 0 {
				number += pick(r, ".", ".", ".", "e") + fmt.Sprintf("%019d", r.Int64N(1e9))[19-decimals:]
			}
			numbers = append(numbers, number)
			fmt.Fprintf(&data, "{\"n\":%s}\n", number)
		}
		got := decode([]vector.Field{named("n", typ)}, data.String()).Columns[0]
		for row, number := range numbers {
			if ok := text.Parse(want, want.Grow(), number); ok == got.IsNull(row) || ok && got.Ints[row] != want.Ints[row] {
				t.Fatalf("%s as %s gave %d (NULL: %t), want %d (%t)", number, typ, got.Ints[row], got.IsNull(row), want.Ints[row], ok)
			}
		}
	}
}

// Strings are checked together, so one must not complete or spoil its neighbour.
func TestStringsAreValidAlone(t *testing.T) {
	r := rand.New(rand.NewPCG(21, 22))
	columns := []vector.Field{named("s", varchar)}
	for range 1000 {
		var data, quoted []string
		for range 3 {
			s := `"` + pick(r, "", "", "", "", "\xa9") + strings.Repeat("x", r.IntN(70)) +
				pick(r, "", "é", "東", `\t`, `é\u00e9`) + pick(r, "", "", "", "", "\xc3") + `"`
			data, quoted = append(data, `{"s":`+s+"}\n"), append(quoted, s)
		}
		got := decode(columns, strings.Join(data, "")).Columns[0]
		for row, s := range quoted {
			if valid := utf8.ValidString(s); valid == got.IsNull(row) || valid && !reads(s, got.Strings[row]) {
				t.Fatalf("row %d of %q gave %q (NULL: %t)", row, quoted, got.Strings[row], got.IsNull(row))
			}
		}
	}
}

func TestTimestampsMatchText(t *testing.T) {
	r := rand.New(rand.NewPCG(13, 14))
	var times []string
	var data strings.Builder
	for range 50_000 {
		s := pick(r, "2024-02-29T23:59", "2024-02-29 24:00", "1969-12-31 00:07", "2023-02-29 10:00", "2024-2-9 1:02+01") +
			fmt.Sprintf(":%02d", pick(r, 0, r.IntN(62))) + pick(r, "", fmt.Sprintf(".%010d", r.Int64N(1e10))[:1+r.IntN(11)], ".000") +
			pick(r, "", "Z", "+05:30", "-05:30", "+01", " UTC", "+01:30:15", "+01:30:16")
		if at := r.IntN(len(s)); r.IntN(4) == 0 {
			s = s[:at] + pick(r, "", "0", "9", ":", ".", " ", "-", "x") + s[at+r.IntN(2):]
		}
		times = append(times, s)
		fmt.Fprintf(&data, "{\"t\":%q}\n", s)
	}
	got := decode([]vector.Field{named("t", timestamp)}, data.String()).Columns[0]
	for row, s := range times {
		if want, ok := text.ParseTimestamp(s); ok == got.IsNull(row) || ok && got.Ints[row] != want {
			t.Fatalf("%q gave %d (NULL: %t), want %d (%t)", s, got.Ints[row], got.IsNull(row), want, ok)
		}
	}
}

// A timestamp is read by the form of an earlier one, from which it may differ in any one byte.
func TestTimestampsAfterAnyChangeOfOneByte(t *testing.T) {
	columns := []vector.Field{named("t", timestamp)}
	for _, s := range []string{
		"2024-02-29 23:59:59", "1969-12-31T14:00:00.5Z", "2024-02-29T20:45:07.123456+05:30", "2024-02-28 04:00:00.123456789 UTC",
		"2024-02-28 04:00:00.123456789Z", "2024-02-29 24:00:00", "2024-02-29 10:20:30.", "2024-02-29 10:20:3+01", "2024-02-29 10:20:30+01:30:15",
	} {
		both := newTwins(columns)
		for at := range s {
			for _, c := range "0123456789:.;/ Z+-" {
				both.compare(t, `{"t":"`+s+"\"}\n")
				both.compare(t, `{"t":"`+s[:at]+string(c)+s[at+1:]+"\"}\n")
			}
		}
	}
}

func TestAMissingValueIsNotReadFromAZeroedLine(t *testing.T) {
	got := decode([]vector.Field{named("n", bigint), named("t", timestamp)}, strings.Repeat("\x00", 2*formBytes)+"\n{}\n")
	for _, column := range got.Columns {
		if !column.IsNull(0) || !column.IsNull(1) {
			t.Errorf("%s gave %v", column.Type, column.Ints)
		}
	}
}

// fill gives a row an arbitrary value.
func fill(r *rand.Rand, v *vector.Vector, row int, nullable bool) {
	n := int64(r.Uint64()) >> r.IntN(64)
	switch kind := v.Type.Kind; {
	case nullable && r.IntN(6) == 0:
		v.SetNull(row)
	case kind == vector.Struct:
		for i, child := range v.Children {
			fill(r, child, row, v.Type.Fields[i].Name != "key")
		}
	case kind.IsNested():
		start := v.Children[0].Len()
		for range r.IntN(map[vector.Kind]int{vector.List: 4, vector.Map: 2}[kind]) {
			fill(r, v.Children[0], v.Children[0].Grow(), kind == vector.List)
		}
		v.Spans[row] = vector.Span{Start: int32(start), End: int32(v.Children[0].Len())}
	case kind == vector.Varchar:
		v.Strings[row] = strings.Repeat("é.", r.IntN(9)) + string(rune(r.IntN(200))) + strings.Repeat("z", r.IntN(9))
	case kind == vector.Blob:
		v.Strings[row] = string([]byte{byte(n), byte(r.Uint32())})
	case kind == vector.Double:
		v.Floats[row] = pick(r, math.Float64frombits(r.Uint64()), float64(n)/1e6, math.NaN(), math.Inf(-1), math.Inf(1))
	case kind == vector.Float:
		v.Floats[row] = float64(math.Float32frombits(r.Uint32()))
	case kind == vector.Interval:
		v.Wides[row] = vector.Period{Months: int32(n % 99), Days: int32(n % 77), Micros: n % 1e12}.Wide()
	case v.Layout() == vector.Wides:
		v.Wides[row] = vector.Int128{Hi: n >> 3, Lo: r.Uint64()}
	case kind == vector.Boolean:
		v.Ints[row] = n & 1
	case kind == vector.Time:
		v.Ints[row] = r.Int64N(vector.Day)
	case kind == vector.Date:
		v.Ints[row] = n % 1e7
	case kind.IsNumeric():
		v.Ints[row] = n % greatest(v.Type)
	default:
		v.Ints[row] = n >> 1
	}
}

func TestWrittenRowsReadBack(t *testing.T) {
	types := []vector.Type{vector.DecimalOf(2, 2), vector.DecimalOf(18, 4), vector.DecimalOf(38, 38)}
	for kind := vector.Boolean; kind <= vector.Interval; kind++ {
		if kind != vector.Decimal {
			types = append(types, vector.Of(kind))
		}
	}
	r := rand.New(rand.NewPCG(11, 12))
	for _, typ := range types {
		columns := []vector.Field{
			named("a \"b\"\n", typ),
			named("nested", vector.ListOf(vector.StructOf(named("m", vector.MapOf(typ, vector.ListOf(typ)))))),
		}
		const count = 300
		want := format.NewRows(columns).Columns
		for _, v := range want {
			for range count {
				fill(r, v, v.Grow(), true)
			}
		}
		written := string(NewOutput(columns).AppendRows(nil, want, 0, count))
		got := decode(columns, written)
		for row, line := range slices.Collect(strings.Lines(written)) {
			if !standard.Valid([]byte(line)) || len(got.Bad) != 0 ||
				vector.Compare(got.Columns[0], row, want[0], row) != 0 || vector.Compare(got.Columns[1], row, want[1], row) != 0 {
				t.Fatalf("%s: wrote %sread  %s\n%v", typ, line, show(columns, got)[row], got.Bad)
			}
		}
	}
}

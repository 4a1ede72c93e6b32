package json

import (
	"bytes"
	standard "encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/format"
)

func decodeFile(t *testing.T, file string) (*format.Rows, []string) {
	t.Helper()
	in, rows := NewInput(mixedColumns), format.NewRows(mixedColumns)
	l, err := in.Layout([]byte(file), true)
	if err != nil {
		t.Fatal(err)
	}
	in.NewDecoder().Decode(l, padded(file+"\n"), rows)
	var records []string
	for _, span := range rows.Records {
		records = append(records, file[span.Start:span.End])
	}
	return rows, records
}

func TestWaysOfLayingOutObjects(t *testing.T) {
	const a, b = `{"n":1,"o":{"s":"}\"{"},"l":[{"d":1},{"d":2}]}`, `{"n":2}`
	pretty := func(text, indent string) string {
		var out bytes.Buffer
		if err := standard.Indent(&out, []byte(text), "", indent); err != nil {
			t.Fatal(err)
		}
		return out.String()
	}
	clean, _ := decodeFile(t, a+"\n"+b)
	for _, file := range []string{
		"[" + a + "," + b + "]", "[" + a + "]\n[]\n[" + b + "]\n", a + b, a + ",\n" + b,
		pretty("["+a+","+b+"]", "  "), pretty("["+a+","+b+"]", ""), pretty(a, "\t") + "\n" + pretty(b, "\t"),
		strings.ReplaceAll(pretty(a, " ")+"\n"+b, "\n", "\r\n"), strings.Replace(a, ",", ",\n", 1) + "\n" + b,
	} {
		if rows, _ := decodeFile(t, file); !slices.Equal(show(mixedColumns, rows), show(mixedColumns, clean)) || rows.Lines != strings.Count(file, "\n")+1 {
			t.Errorf("%q gave %q on %d lines", file, show(mixedColumns, rows), rows.Lines)
		}
	}
}

func TestABrokenRecordCostsOnlyItself(t *testing.T) {
	for file, broken := range map[string]string{
		`[{"n":1},7,{"n":2}]`:                               `7`,
		`[{"n":1},{"l":[{"n":3} {"n":4},{"n":5}]},{"n":2}]`: `{"l":[{"n":3} {"n":4},{"n":5}]}`,
		`[{"n":1},{"o":{"n":3,{"n":2}]`:                     `{"o":{"n":3,`,
		"{\n\"n\":1}\n{\"l\":[3\n{\"n\":2}":                 `{"l":[3`,
		`[{"n":1},{"n":3,{"n":2}]`:                          `{"n":3,`,
		"{\n\"n\":1}\n{\"s\":\"open\n}\n{\"n\":2}":          "{\"s\":\"open\n}",
		"{\n\"n\":1}\n{\"o\":{\"n\":3\n{\"n\":2}":           `{"o":{"n":3`,
	} {
		rows, records := decodeFile(t, file)
		if len(records) != 3 || records[1] != broken || len(rows.Bad) != 1 || rows.Bad[0].Row != 1 || rows.Columns[1].Ints[2] != 2 {
			t.Errorf("%q gave %q, %v", file, records, rows.Bad)
		}
	}
}

// FuzzBoundary checks the native loop against the portable one, which is all that single bytes get.
func FuzzBoundary(f *testing.F) {
	r := rand.New(rand.NewPCG(11, 12))
	for range 500 {
		text := []byte(`{"l":[` + randomLine(r) + "\n " + randomLine(r) + ",\n" + randomLine(r) + "]}")
		for range r.IntN(4) {
			const special = "{}[]\"\\\n\r\t ,:"
			text[1+r.IntN(len(text)-1)] = special[r.IntN(len(special))]
		}
		f.Add(text[:len(text)-r.IntN(2)*r.IntN(len(text))])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var whole, bytewise boundary
		want := -1
		for i := 0; i < len(data) && want < 0; i++ {
			if want = bytewise.find(data[i : i+1]); want >= 0 {
				want += i
			}
		}
		if got := whole.find(data); got != want || whole != bytewise {
			t.Fatalf("%q ends at %d with %+v, and byte by byte at %d with %+v", data, got, whole, want, bytewise)
		}
	})
}

// FuzzArray checks that records end where the standard library ends them, however the data is cut.
func FuzzArray(f *testing.F) {
	r := rand.New(rand.NewPCG(9, 10))
	for range 20 {
		f.Add(randomLine(r)+",\n"+randomLine(r), uint16(r.Uint32()))
	}
	f.Add(`{"l":[`+strings.Repeat(`{"o":`, 70)+"1"+strings.Repeat("}", 70)+",\n{}]}", uint16(0))
	f.Fuzz(func(t *testing.T, elements string, at uint16) {
		file := "[ " + elements + "]"
		rows, records := decodeFile(t, file)
		cut := loose{}.Cut([]byte(file[:int(at)%len(file)]))
		_, before := decodeFile(t, "[ "+file[:cut])
		if _, after := decodeFile(t, "[ "+file[cut:]); !slices.Equal(append(before, after...), records) {
			t.Fatalf("%q gave %q, and when cut at %d, %q and %q", file, records, cut, before, after)
		}
		var want []standard.RawMessage
		if standard.Unmarshal([]byte(file), &want) != nil || slices.ContainsFunc(want, func(m standard.RawMessage) bool { return m[0] != '{' }) {
			return
		}
		if !slices.EqualFunc(records, want, func(a string, b standard.RawMessage) bool { return a == string(b) }) {
			t.Fatalf("%q gave %q", file, records)
		}
		for _, bad := range rows.Bad {
			if !strings.HasPrefix(bad.Reason, "column ") {
				t.Fatalf("%q: %s", file, bad.Reason)
			}
		}
	})
}

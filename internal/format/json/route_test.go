package json

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/vector"
)

// scaled chooses between the sizes of a full run and of a short one.
func scaled(full, short int) int {
	if testing.Short() {
		return short
	}
	return full
}

// twins decode the same chunks, one with the shortcut and one without.
type twins struct {
	columns     []vector.Field
	quick, slow *decoder
	got, want   *format.Rows
}

func newTwins(columns []vector.Field) *twins {
	row := vector.StructOf(columns...)
	both := &twins{columns, newDecoder(row), newDecoder(row), format.NewRows(columns), format.NewRows(columns)}
	both.slow.native = false
	return both
}

// compare checks that both give the same for a chunk, whose first line is sure to
// be tried on the routes.
func (both *twins) compare(t *testing.T, data string) {
	t.Helper()
	both.quick.pace = pace{}
	both.quick.Decode(layout{}, padded(data), both.got)
	both.slow.Decode(layout{}, padded(data), both.want)
	got, want := show(both.columns, both.got), show(both.columns, both.want)
	if !slices.Equal(got, want) || !slices.Equal(both.got.Records, both.want.Records) {
		t.Fatalf("%q\nwith the shortcut: %q at %v\nwithout: %q at %v", data, got, both.got.Records, want, both.want.Records)
	}
	if lines := strings.Count(data, "\n"); both.got.Lines != lines || both.want.Lines != lines {
		t.Fatalf("%q: counted %d and %d lines", data, both.got.Lines, both.want.Lines)
	}
}

// tookShortcut reports whether no line of the last chunk left the routes.
func (both *twins) tookShortcut() bool { return both.quick.routes.lessons == chunkLessons }

func TestShortcutAfterAnyChangeOfOneByte(t *testing.T) {
	digits := strings.Repeat("1234567890", 4)
	for _, line := range []string{
		`{"s":"a\n\u00e9\\","n":-10,"d":0.25,"x":[true,false,null,0],"o":{"n":100,"l":[]}}`,
		` { "S" : "é" , "a_key_that_takes_several_words" : true , "l" : [ {"d":-0.5} , {} ] }` + "\r",
		`{"s":"` + strings.Repeat("x", 2*visibleBits) + `","m":{"k":[1]},"o":null}`,
		`{"d":` + digits[:31] + `,"x":` + digits[:29] + `.12,"y":-` + digits[:31] + `}`,
		`{"` + strings.Repeat("k", maxGap-4) + `":1,"` + strings.Repeat("k", maxGap-6) + `":null,"o":{"` + strings.Repeat("k", maxGap-9) + `":"","s":true}}`,
		`{"` + strings.Repeat("k", 4*maxGap-4) + `":1}`,
		`{}`,
	} {
		for at := 0; at < len(line); at += scaled(1, 5) {
			both := newTwins(mixedColumns)
			both.compare(t, line+"\n")
			if both.compare(t, line+"\n"); !both.tookShortcut() {
				t.Fatalf("%s did not take the shortcut the second time", line)
			}
			both.compare(t, line[:at]+line[at+1:]+"\n")
			for _, c := range []byte("\"\\,:{}[]019-+./eEgnNsu \t\r\n\x00\x1f\x7f\xb0\xff") {
				both.compare(t, line[:at]+string([]byte{c})+line[at:]+"\n")
				both.compare(t, line[:at]+string([]byte{c})+line[at+1:]+"\n")
			}
		}
	}
}

// Escapes are checked a block at a time, so each run of them is tried at every place in one.
func TestShortcutOnEscapesAnywhere(t *testing.T) {
	sound := []string{`\\`, `\\`, `\"`, `\/`, `\b`, `\f`, `\n`, `\r`, `\t`, `\u00e9`, `\uABcF`, `\ud83c\udf81`, "u", "é", "xyz"}
	r, both := rand.New(rand.NewPCG(25, 26)), newTwins(mixedColumns)
	both.compare(t, `{"s":"","x":""}`+"\n")
	for range scaled(20000, 2000) {
		text := pick(r, "", `\n`) + strings.Repeat("x", r.IntN(40))
		for range r.IntN(24) {
			text += pick(r, sound...)
		}
		if both.compare(t, `{"s":"`+text+`","x":"\t"}`+"\n"); !both.tookShortcut() {
			t.Fatalf("%s did not take the shortcut", text)
		}
		// The key x is not wanted, so only the scan can find a fault in its value.
		at := r.IntN(len(text) + 1)
		both.compare(t, `{"s":"","x":"`+text[:at]+pick(r, `\`, `\u`, `"`, "g", "G", ":", "\t", "\n", "\xe2", "")+text[min(at+r.IntN(2), len(text)):]+`"}`+"\n")
	}
}

func TestShuffledKeysFollowSignposts(t *testing.T) {
	r, both := rand.New(rand.NewPCG(27, 28)), newTwins(mixedColumns)
	members := []string{`"n":%d`, `"d":%d.5`, `"s":"%d"`, `"user_name":"%d"`, `"user_id":%d`, `"tags":[%d]`, `"weight":%d`, `"country":"%d"`}
	for chunk := range 30 {
		var data strings.Builder
		for row := range 300 {
			var chosen []string
			for _, i := range r.Perm(len(members))[r.IntN(2):] {
				chosen = append(chosen, fmt.Sprintf(members[i], row))
			}
			line := compact(chosen)
			if at := r.IntN(len(line) - 1); chunk > 20 && row%10 == 0 {
				line = line[:at] + line[at+1:]
			}
			data.WriteString(line)
		}
		both.compare(t, data.String())
		if post := both.quick.routes.start.after.post; chunk == 20 && (post == nil || len(post.gaps) < len(members)/2) {
			t.Errorf("the first key has the signpost %+v", post)
		}
	}
}

// Gaps that were learned from different lines can join into a line with a key twice.
func TestShortcutNoticesRepeatedKeys(t *testing.T) {
	both := newTwins(mixedColumns)
	members := []string{`"n":1`, `"N":2`, `"o":{"n":3}`, `"o":{}`, `"O":{"s":"a"}`, `"o":null`, `"x":4`}
	r := rand.New(rand.NewPCG(15, 16))
	for range 2000 {
		var chosen []string
		for range r.IntN(5) {
			chosen = append(chosen, pick(r, members...))
		}
		both.compare(t, compact(chosen))
	}
}

func TestShortcutOnRandomLines(t *testing.T) {
	r := rand.New(rand.NewPCG(17, 18))
	for range scaled(300, 40) {
		both := newTwins(mixedColumns)
		lines := []string{randomLine(r), randomLine(r), randomLine(r), ""}
		for range 20 {
			// A splice keeps to known gaps for as long as it can.
			first, second := pick(r, lines...), pick(r, lines...)
			both.compare(t, first+"\n"+first[:r.IntN(len(first)+1)]+second[r.IntN(len(second)+1):]+"\n")
		}
	}
}

// Lines that part and meet again, in groups, must each keep their own values.
func TestShortcutOnManyLines(t *testing.T) {
	r := rand.New(rand.NewPCG(23, 24))
	members := []string{`"n":%d`, `"n":-%d`, `"d":%d.5`, `"s":"%d"`, `"s":"\t%d"`, `"o":{"n":%d,"l":[1,2]}`, `"x":[%d,null,"a"]`, `"l":[{"d":%d}]`, `"y":0%d`}
	both := newTwins(mixedColumns)
	for range scaled(12, 6) {
		var data strings.Builder
		for row := range groupLines + r.IntN(groupLines) {
			var chosen []string
			for range r.IntN(4) {
				chosen = append(chosen, fmt.Sprintf(pick(r, members...), row))
			}
			data.WriteString(pick(r, "", "", "", "", " \r\n") + compact(chosen))
		}
		both.compare(t, data.String())
	}
	if strays := len(both.quick.walker.strays); strays > groupLines/2 {
		t.Errorf("%d lines of the last group strayed", strays)
	}
}

func TestUsualWorkloadsKeepToTheRoutes(t *testing.T) {
	for _, w := range workloads[:len(workloads)-1] {
		both, chunk := newTwins(workloadColumns), string(chunksOf(w.line, 1)[0])
		for range warmingPasses {
			both.compare(t, chunk)
		}
		if !both.tookShortcut() {
			t.Errorf("%s: lines still leave the routes", w.name)
		}
	}
}

func TestRoutesStayBounded(t *testing.T) {
	both := newTwins(mixedColumns)
	for i := range 3 * maxRoutesSize {
		both.compare(t, fmt.Sprintf(`{"n":%d,"k%[1]d":{"s":1}}`+"\n", i))
		if places := len(both.quick.routes.places); places > maxRoutesSize+4 {
			t.Fatalf("%d places after %d lines", places, i)
		}
	}
}

func FuzzShortcut(f *testing.F) {
	r := rand.New(rand.NewPCG(19, 20))
	for range 50 {
		line := randomLine(r)
		f.Add(line, line)
	}
	f.Fuzz(func(t *testing.T, taught, data string) {
		both := newTwins(mixedColumns)
		both.compare(t, taught+"\n")
		both.compare(t, data+"\n")
	})
}

package function

import (
	"testing"
	"unicode/utf8"

	"github.com/reprise/reprise/vector"
)

func FuzzTemplates(f *testing.F) {
	f.Add("%-5.2s %+,09d %3$.1000e %%")
	f.Add("{:é^9} {:+05x} {2:,.2f} }}")
	f.Add("%99999999999999999999$d {99999999999999999999}")
	f.Fuzz(func(t *testing.T, template string) {
		whole, fraction := vector.New(vector.Of(bigint)), vector.New(vector.Of(double))
		whole.Resize(1)
		fraction.Resize(1)
		whole.Ints[0], fraction.Floats[0] = -1234567, 1234.5
		values := []*vector.Vector{Text(template), Text("héllo"), whole, fraction}
		var args []Argument
		for _, v := range values {
			args = append(args, Argument{Type: v.Type, Constant: v})
		}
		for _, name := range []string{"printf", "format"} {
			b, err := Resolve(name, args)
			if err != nil || !utf8.ValidString(template) {
				continue
			}
			if result, err := b.Fold(values...); err == nil && !utf8.ValidString(result.Strings[0]) {
				t.Errorf("%s(%q) is not UTF-8: %q", name, template, result.Strings[0])
			}
		}
	})
}

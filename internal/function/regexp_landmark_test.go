package function

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestNarrowingKeepsTheFirstMatch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	join := func(most int, parts ...string) string {
		var joined strings.Builder
		for range random.IntN(most) + 1 {
			joined.WriteString(parts[random.IntN(len(parts))])
		}
		return joined.String()
	}
	cut := 0
	for range 3000 {
		pattern := regexp.MustCompile(join(5, "a", "ab", "é", "(ba)", "(?i:k)", ".", "[^a]", "(a|é)", "b*", "a?", "^", "$", `\b`, `\B`, "(.b)", "|", "(?m:^)", "b{2}"))
		mark := landmarkOf(pattern)
		for range 20 {
			s := join(14, "a", "b", "ab", "é", " ", "\n", "\u212a", "😀")
			var got []string
			if rest, possible := mark.narrow(s); possible {
				got, cut = pattern.FindStringSubmatch(rest), cut+min(len(s)-len(rest), 1)
			}
			if want := pattern.FindStringSubmatch(s); !slices.Equal(got, want) {
				t.Fatalf("%q in %q gives %q, not %q", pattern, s, got, want)
			}
		}
	}
	if cut < 1000 {
		t.Errorf("only %d texts were cut", cut)
	}
}

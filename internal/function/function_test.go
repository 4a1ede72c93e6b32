package function

import (
	"math"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/vector"
)

func TestNamesAreUnique(t *testing.T) {
	seen := map[string]bool{}
	for _, family := range Families() {
		for _, f := range family.Functions {
			for _, name := range f.Names {
				if seen[name] || name != strings.ToLower(name) {
					t.Errorf("%s is in the table twice, or not in lower case", name)
				}
				seen[name] = true
			}
		}
	}
}

func TestAggregateTypes(t *testing.T) {
	money := vector.DecimalOf(12, 2)
	for _, c := range []struct {
		name     string
		argument vector.Type
		want     string
	}{
		{"count", money, "BIGINT"},
		{"max", money, "DECIMAL(12,2)"},
		{"sum", money, "DECIMAL(38,2)"},
		{"sum", vector.Of(integer), "HUGEINT"},
		{"sum", vector.Of(boolean), "HUGEINT"},
		{"sum", vector.Of(float), "DOUBLE"},
		{"avg", money, "DOUBLE"},
		{"avg", vector.Of(varchar), "avg does not take VARCHAR"},
		{"quantile_cont", vector.Of(date), "TIMESTAMP"},
		{"bool_or", money, "bool_or does not take DECIMAL(12,2)"},
	} {
		_, result, err := AggregateTypes(c.name, c.argument)
		got := result.String()
		if err != nil {
			got, _, _ = strings.Cut(err.Error(), "\n")
		}
		if got != c.want {
			t.Errorf("%s(%s) = %s, want %s", c.name, c.argument, got, c.want)
		}
	}
}

func TestWideArithmeticAgreesWithBig(t *testing.T) {
	values := []vector.Int128{{Hi: math.MinInt64}, {Hi: math.MaxInt64, Lo: math.MaxUint64}, {Hi: 1}, {Lo: 1 << 63}, {}}
	for exponent := 0; exponent <= vector.MaxPrecision; exponent++ {
		values = append(values, powerOfTen(exponent), powerOfTen(exponent).Neg())
	}
	agree := func(what string, got vector.Int128, fits bool, exact *big.Int) {
		if want, wantFits := vector.FromBig(exact); fits != wantFits || fits && got != want {
			t.Fatalf("%s: got %v (fits: %v), want %v", what, got.Big(), fits, exact)
		}
	}
	for _, x := range values {
		for _, y := range values {
			product, fits := multiplyWide(x, y)
			agree("product", product, fits, new(big.Int).Mul(x.Big(), y.Big()))
			difference, fits := subtractWide(x, y)
			agree("difference", difference, fits, new(big.Int).Sub(x.Big(), y.Big()))
			if y != (vector.Int128{}) && y != vector.Widen(-1) {
				q, r := divideWide(x, y)
				agree("quotient", q, true, new(big.Int).Quo(x.Big(), y.Big()))
				agree("remainder", r, true, new(big.Int).Rem(x.Big(), y.Big()))
			}
		}
	}
}

func TestExactPowersAndLogarithmsAreExact(t *testing.T) {
	for n := -22; n <= 22; n++ {
		x := float64(n)
		if commonLogarithm(math.Pow10(n)) != x || power(10, x) != math.Pow10(n) {
			t.Errorf("10^%d: log10 is %v and pow is %v", n, commonLogarithm(math.Pow10(n)), power(10, x))
		}
		if binaryLogarithm(math.Ldexp(1, n*40)) != x*40 || power(x*x, 0.5) != math.Abs(x) || power(x, 3) != x*x*x {
			t.Errorf("log2, a root or a cube is inexact at %d", n)
		}
	}
	if exponential(pair{1, 0}) != math.E || naturalLogarithm(10) != math.Ln10 {
		t.Error("e or ln 10 is not correctly rounded")
	}
}

func TestZoneMemoryDoesNotChangeAnswers(t *testing.T) {
	z, err := loadZone("america/new_york")
	if err != nil {
		t.Fatal(err)
	}
	// Each hour of some years that the zone lists, and some that follow its last rule.
	for second := int64(1_130_000_000); second < 1_270_000_000; second += 3600 {
		_, want := time.Unix(second, 0).In(z.rules).Zone()
		if got := z.offsetAt(second); got != int64(want)*vector.Second {
			t.Fatalf("the offset at %d is %d, want %d s", second, got, want)
		}
	}
}

func FuzzLike(f *testing.F) {
	f.Add("héllo", "h_l%o")
	f.Add("aaa", "a%a%a%a")
	f.Add("abcabd", "%ab_")
	f.Fuzz(func(t *testing.T, s, pattern string) {
		s, pattern = strings.ToValidUTF8(s, ""), strings.ToValidUTF8(pattern, "")
		reference := regexp.MustCompile("(?s)^" + strings.NewReplacer("%", ".*", "_", ".").Replace(regexp.QuoteMeta(pattern)) + "$")
		compiled := strings.NewReplacer("%", anyText, "_", anyCharacter).Replace(pattern)
		if got := newMatcher(compiled).matches(s); got != reference.MatchString(s) {
			t.Errorf("%q LIKE %q is %v", s, pattern, got)
		}
	})
}

// FuzzStrptime checks that the shortcut from the row before agrees with a full reading.
func FuzzStrptime(f *testing.F) {
	f.Add("17/May/2015:10:05:03 +0000", "17/May/2015:23:59:59 +0000", "%d/%b/%Y:%H:%M:%S %z")
	f.Add("10:05:03", "24:05:03", "%X")
	f.Add("11 pm", "12 pm", "%H %p")
	f.Add("01 02", "03 02", "%M %M")
	f.Add("Monday 2020 53 7 1.5 pm UTC", "", "%A %G %V %u %I.%n %p %Z")
	f.Fuzz(func(t *testing.T, first, second, format string) {
		parser, err := newTimeParser(format)
		if err != nil {
			return
		}
		var before, full parsedTime
		parser.parse(first, &Frame{}, &before)
		why := parser.parse(second, &Frame{}, &full)
		if micros, ok := before.sameDay(second); ok && (why != "" || micros != full.micros) {
			t.Errorf("%q after %q in the format %q gave %d, want %d or %q", second, first, format, micros, full.micros, why)
		}
	})
}

func TestRefusalListsOnlyTheFirstArguments(t *testing.T) {
	_, err := Resolve("abs", slices.Repeat([]Argument{{Type: vector.Of(integer)}}, 10_000))
	if err == nil || len(err.Error()) > 1000 || !strings.Contains(err.Error(), "INTEGER, and 9988 more)") {
		t.Errorf("%.1000v", err)
	}
}

package aggregate

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/vector"
	"github.com/reprise/reprise/vector/vectortest"
)

// compute aggregates v in a random order, over partial states that pass through
// a checkpoint, and reports whether the result is in range.
func compute(t *testing.T, r *rand.Rand, function string, result vector.Type, v *vector.Vector) (*vector.Vector, bool) {
	t.Helper()
	set := NewSet([]plan.Aggregate{{Function: function, Type: result}}, []vector.Field{{Type: v.Type}})
	groups, rows := make([]uint32, v.Len()), make([]int32, v.Len())
	for i, row := range r.Perm(v.Len()) {
		groups[i], rows[i] = r.Uint32N(3), int32(row)
	}
	shuffled := vector.New(v.Type)
	shuffled.Take(v, rows)
	var partial, restored, total States
	set.Grow(&partial, 3)
	set.Update(&partial, groups, &vector.Batch{Columns: []*vector.Vector{shuffled}})
	if err := codec.Decode(codec.Encode(nil, partial.Code), restored.Code); err != nil {
		t.Fatal(err)
	}
	set.Grow(&total, 1)
	set.Merge(&total, []uint32{0, 0, 0}, &restored, []uint32{2, 0, 1})
	out := vector.New(result)
	out.Resize(1)
	return out, set.Finish(&total, 0, []*vector.Vector{out}, 0, nil) == nil
}

func doubles(values ...float64) *vector.Vector {
	v := vector.New(vector.Of(vector.Double))
	v.Resize(len(values))
	copy(v.Floats, values)
	return v
}

func TestSumsOfDoublesAreExactAndRoundedOnce(t *testing.T) {
	for seed := range uint64(1500) {
		r := rand.New(rand.NewPCG(seed, 0))
		spread, exact := []int{1, 20, 200, 2098}[seed%4], new(big.Rat)
		var values []float64
		for range 1 + r.IntN(25) {
			x := math.Ldexp(r.Float64()*2-1, r.IntN(spread)-spread*1074/2098)
			if len(values) > 0 && r.IntN(4) == 0 {
				x = values[r.IntN(len(values))] * float64(2*r.IntN(2)-1)
			}
			values = append(values, x)
			exact.Add(exact, new(big.Rat).SetFloat64(x))
		}
		for function, divisor := range map[string]int{"sum": 1, "avg": len(values)} {
			want, _ := new(big.Rat).Quo(exact, big.NewRat(int64(divisor), 1)).Float64()
			if got, _ := compute(t, r, function, vector.Of(vector.Double), doubles(values...)); got.Floats[0] != want {
				t.Fatalf("seed %d: %s of %v is %v, want %v", seed, function, values, got.Floats[0], want)
			}
		}
	}
}

func TestSumsOfDoublesAtTheExtremes(t *testing.T) {
	huge, inf := math.MaxFloat64, math.Inf(1)
	for _, c := range []struct {
		values []float64
		want   float64
	}{
		{[]float64{huge, huge, -huge, -huge, 5e-324}, 5e-324},
		{[]float64{huge, huge}, inf},
		{[]float64{huge, 0x1p969, 0x1p969, 0x1p969, -huge}, 0x3p969},
		{[]float64{1, -inf}, -inf},
		{[]float64{inf, 1, -inf}, math.NaN()},
		{[]float64{math.NaN(), 1}, math.NaN()},
	} {
		for seed := range uint64(50) {
			got, _ := compute(t, rand.New(rand.NewPCG(seed, 0)), "sum", vector.Of(vector.Double), doubles(c.values...))
			if vector.CompareFloats(got.Floats[0], c.want) != 0 {
				t.Fatalf("seed %d: the sum of %v is %v, want %v", seed, c.values, got.Floats[0], c.want)
			}
		}
	}
}

func TestIntegerSumsOverflowOnlyByTheirTotal(t *testing.T) {
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 0))
		v, total := vectortest.Column(r, vector.Of(vector.HugeInt), 12), new(big.Int)
		for row, n := range v.Wides {
			if !v.IsNull(row) {
				total.Add(total, n.Big())
			}
		}
		want, wantFits := vector.FromBig(total)
		if got, fits := compute(t, r, "sum", v.Type, v); fits != wantFits || fits && got.Wides[0] != want {
			t.Fatalf("seed %d: got %v (in range: %v), want %v", seed, got.Wides[0].Big(), fits, total)
		}
	}
}

func TestExtremesOfEveryType(t *testing.T) {
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 0))
		v := vectortest.Column(r, vectortest.Type(r, 2), 1+r.IntN(12))
		for function, direction := range map[string]int{"min": -1, "max": 1} {
			best := 0
			for row := range v.Len() {
				if !v.IsNull(row) && (v.IsNull(best) || vector.Compare(v, row, v, best) == direction) {
					best = row
				}
			}
			if got, _ := compute(t, r, function, v.Type, v); vector.Compare(got, 0, v, best) != 0 {
				t.Fatalf("seed %d: %s of a %s is not row %d", seed, function, v.Type, best)
			}
		}
	}
}

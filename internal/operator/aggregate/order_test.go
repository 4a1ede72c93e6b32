package aggregate

import (
	"bytes"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/vector"
	"github.com/reprise/reprise/vector/vectortest"
)

// numbered returns a batch whose order key is the number of the row, from first.
func numbered(first int, columns ...*vector.Vector) (*vector.Batch, []vector.Field) {
	b := vector.NewBatch(nil, []vector.Type{vector.Of(vector.BigInt)})
	b.Resize(columns[0].Len())
	for row := range b.Len {
		b.Order[0].Ints[row] = int64(first + row)
	}
	var fields []vector.Field
	for _, v := range columns {
		b.Columns, fields = append(b.Columns, v), append(fields, vector.Field{Type: v.Type})
	}
	return b, fields
}

// scattered gives the rows to several states in a random order, finishing and
// restoring them on the way, and merges those twice.
func scattered(t *testing.T, r *rand.Rand, a plan.Aggregate, columns ...*vector.Vector) *vector.Vector {
	t.Helper()
	b, fields := numbered(0, columns...)
	set, out, part := NewSet([]plan.Aggregate{a}, fields), vector.New(a.Type), b.Like()
	var parts, total States
	set.Grow(&parts, 3)
	for _, row := range r.Perm(b.Len) {
		part.Take(b, []int32{int32(row)})
		set.Update(&parts, []uint32{r.Uint32N(3)}, part)
		if r.IntN(20) == 0 {
			set.Finish(&parts, r.Uint32N(3), []*vector.Vector{out}, out.Grow(), nil)
			saved := codec.Encode(nil, parts.Code)
			if parts = (States{}); codec.Decode(saved, parts.Code) != nil {
				t.Fatal("a checkpoint does not decode")
			}
		}
	}
	set.Grow(&total, 2)
	set.Merge(&total, []uint32{0, 0, 0, 1, 1, 1}, &parts, []uint32{0, 1, 2, 2, 0, 1})
	out.Reset()
	set.Finish(&total, 0, []*vector.Vector{out}, out.Grow(), nil)
	set.Finish(&total, 1, []*vector.Vector{out}, out.Grow(), nil)
	clear(total.heap)
	if !bytes.Equal(state.AppendExact(nil, out, 0), state.AppendExact(nil, out, 1)) {
		t.Fatalf("%s depends on the order of merging", a.Definition())
	}
	return out
}

func TestRankedAggregatesFollowTheOrderKey(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		n := 1 + r.IntN(60)
		v, by := vectortest.Column(r, vectortest.Type(r, 1), n), vectortest.Column(r, vectortest.Type(r, 1), n)
		key := plan.SortKey{Column: 1, Descending: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0}
		rows := make([]int, n)
		for i := range rows {
			rows[i] = i
		}
		unique := slices.DeleteFunc(slices.Clone(rows), func(i int) bool {
			return slices.ContainsFunc(rows[:i], func(j int) bool { return vector.Compare(v, i, v, j) == 0 })
		})
		slices.SortStableFunc(rows, func(i, j int) int {
			if null := by.IsNull(i) || by.IsNull(j); null && key.NullsFirst || !null && key.Descending {
				i, j = j, i
			}
			return vector.Compare(by, i, by, j)
		})
		check := func(a plan.Aggregate, want ...int) {
			got := scattered(t, r, a, v, by)
			if a.Function == "list" {
				if got = got.Children[0]; got.Len() != 2*len(want) {
					t.Fatalf("seed %d: %s has %d elements, want %d", seed, a.Definition(), got.Len()/2, len(want))
				}
			}
			for i, row := range want {
				if !bytes.Equal(state.AppendExact(nil, got, i), state.AppendExact(nil, v, row)) {
					t.Fatalf("seed %d: value %d of %s is not row %d", seed, i, a.Definition(), row)
				}
			}
		}
		keys := []plan.SortKey{key}
		check(plan.Aggregate{Function: "first", Type: v.Type, OrderBy: keys}, rows[0])
		check(plan.Aggregate{Function: "last", Type: v.Type, OrderBy: keys}, rows[n-1])
		check(plan.Aggregate{Function: "last", Type: v.Type}, n-1)
		check(plan.Aggregate{Function: "list", Type: vector.ListOf(v.Type), OrderBy: keys}, rows...)
		check(plan.Aggregate{Function: "list", Type: vector.ListOf(v.Type), Distinct: true}, unique...)
	}
}

func TestCountsAndQuantilesOfEveryType(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		v := vectortest.Column(r, vectortest.Type(r, 1), 1+r.IntN(150))
		compare := func(i, j int) int { return vector.Compare(v, i, v, j) }
		rows := slices.DeleteFunc(r.Perm(v.Len()), v.IsNull)
		if slices.SortFunc(rows, compare); len(rows) == 0 {
			continue
		}
		values, commonest, most := int64(0), 0, 0
		for from, to := 0, 1; from < len(rows); to++ {
			if to == len(rows) || compare(rows[from], rows[to]) != 0 {
				if to-from > most {
					commonest, most = rows[from], to-from
				}
				values, from = values+1, to
			}
		}
		if got := scattered(t, r, plan.Aggregate{Function: "count", Type: vector.Of(vector.BigInt), Distinct: true}, v); got.Ints[0] != values {
			t.Fatalf("seed %d: %d distinct values, want %d", seed, got.Ints[0], values)
		}
		if got := scattered(t, r, plan.Aggregate{Function: "mode", Type: v.Type}, v); vector.Compare(got, 0, v, commonest) != 0 {
			t.Fatalf("seed %d: the mode is not row %d", seed, commonest)
		}
		place := r.IntN(len(rows))
		a := plan.Aggregate{Function: "quantile_disc", Type: v.Type, Fractions: []float64{float64(place+1) / float64(len(rows))}}
		if vector.Compare(scattered(t, r, a, v), 0, v, rows[place]) != 0 {
			t.Fatalf("seed %d: %s is not row %d", seed, a.Definition(), rows[place])
		}
		scattered(t, r, plan.Aggregate{Function: "approx_count_distinct", Type: vector.Of(vector.BigInt)}, v)
	}
}

func TestVariancesAreExactAndRoundedOnce(t *testing.T) {
	const bits = 5000
	number := func() *big.Float { return new(big.Float).SetPrec(bits) }
	for seed := range uint64(400) {
		r := rand.New(rand.NewPCG(seed, 0))
		spread, least := []int{1, 20, 300, 30, 2098}[seed%5], []int{0, -10, -150, -545, -1074}[seed%5]
		values, sum, squares := make([]float64, 2+r.IntN(12)), number(), number()
		for i := range values {
			values[i] = math.Ldexp(r.Float64()*2-1, least+r.IntN(spread)) + float64(seed%7/6*1e9)
			x := number().SetFloat64(values[i])
			sum.Add(sum, x)
			squares.Add(squares, x.Mul(x, x))
		}
		n := int64(len(values))
		squares.Mul(squares, number().SetInt64(n)).Sub(squares, sum.Mul(sum, sum))
		for function, divisor := range map[string]int64{"var_pop": n * n, "stddev_samp": n * (n - 1)} {
			exact := number().Quo(squares, number().SetInt64(divisor))
			if function == "stddev_samp" {
				exact.Sqrt(exact)
			}
			want, _ := exact.Float64()
			if got, _ := compute(t, r, function, vector.Of(vector.Double), doubles(values...)); got.Floats[0] != want {
				t.Fatalf("seed %d: %s of %v is %v, want %v", seed, function, values, got.Floats[0], want)
			}
		}
	}
}

func TestALongLivedGroupHoldsLittleMoreThanItNeeds(t *testing.T) {
	text := vector.New(vector.Of(vector.Varchar))
	text.Resize(1)
	b, fields := numbered(0, text)
	for _, a := range []plan.Aggregate{
		{Function: "last"}, {Function: "max"}, {Function: "mode"},
		{Function: "string_agg", Distinct: true}, {Function: "quantile_disc", Distinct: true, Fractions: []float64{1}},
	} {
		set := NewSet([]plan.Aggregate{a}, fields)
		var states States
		set.Grow(&states, 1)
		for row := range 5000 {
			text.Strings[0], b.Order[0].Ints[0] = strings.Repeat("k", row%20), int64(row)
			set.Update(&states, []uint32{0}, b)
		}
		if size := states.HeapBytes(); size > 8<<10 {
			t.Errorf("%s of 20 short values takes %d bytes", a.Function, size)
		}
	}
}

// Package vectortest makes seeded random columns, rich in edge values and ties.
package vectortest

import (
	"math"
	"math/rand/v2"
	"strings"

	"github.com/reprise/reprise/vector"
)

// Type returns a type of any layout, nested at most depth deep.
func Type(r *rand.Rand, depth int) vector.Type {
	flat := []vector.Type{
		vector.Of(vector.BigInt), vector.Of(vector.Varchar), vector.Of(vector.Double), vector.Of(vector.HugeInt), vector.Of(vector.Blob),
	}
	switch choice := r.IntN(len(flat) + 3); {
	case choice < len(flat) || depth == 0:
		return flat[choice%len(flat)]
	case choice == len(flat):
		return vector.ListOf(Type(r, depth-1))
	case choice == len(flat)+1:
		return vector.MapOf(vector.Of(vector.Varchar), Type(r, depth-1))
	default:
		return vector.StructOf(vector.Field{Name: "a", Type: Type(r, depth-1)}, vector.Field{Name: "b", Type: Type(r, depth-1)})
	}
}

// Columns returns from one to three columns of n rows.
func Columns(r *rand.Rand, n int) []*vector.Vector {
	columns := make([]*vector.Vector, 1+r.IntN(3))
	for i := range columns {
		columns[i] = Column(r, Type(r, 2), n)
	}
	return columns
}

// Column returns n rows of a type. Under its NULLs are ordinary values.
func Column(r *rand.Rand, t vector.Type, n int) *vector.Vector {
	v := vector.New(t)
	v.Resize(n)
	for row := range v.Ints {
		v.Ints[row] = integer(r)
	}
	for row := range v.Floats {
		v.Floats[row] = pick(r, 0, math.Copysign(0, -1), 1, -1.5, math.Inf(1), math.Inf(-1), math.NaN(), 5e-324, r.NormFloat64())
	}
	for row := range v.Wides {
		v.Wides[row] = vector.Int128{Hi: integer(r), Lo: uint64(integer(r))}
	}
	for row := range v.Strings {
		v.Strings[row] = strings.Repeat("p", pick(r, 0, 0, 7, 20, 31, 255, r.IntN(40))) + pick(r, "", "a", "b", "\x00", "a\x00b", "é", "\xff\xff\xff\xff\xff\xff\xff\xff")
	}
	var elements int32
	for row := range v.Spans {
		end := elements + r.Int32N(3)
		v.Spans[row], elements = vector.Span{Start: elements, End: end}, end
	}
	for i, child := range v.Children {
		v.Children[i] = Column(r, child.Type, max(child.Len(), int(elements)))
	}
	for range n * r.IntN(2) / 4 {
		v.SetNull(r.IntN(n))
	}
	return v
}

func integer(r *rand.Rand) int64 {
	return pick(r, 0, 1, -1, 255, 256, -256, -257, math.MaxInt64, math.MinInt64, int64(r.Uint64())>>r.IntN(64))
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// Like returns an empty column of the same type for each of the given ones.
func Like(columns []*vector.Vector) []*vector.Vector {
	return (&vector.Batch{Columns: columns}).Like().Columns
}

package vector

import (
	"cmp"
	"math"
	"strings"
)

// Compare orders row i of a against row j of b, which has the same type, as
// ORDER BY does: NULL is last, and equal to itself.
func Compare(a *Vector, i int, b *Vector, j int) int {
	if aNull, bNull := a.IsNull(i), b.IsNull(j); aNull || bNull {
		return compareFlags(aNull, bNull)
	}
	switch a.layout {
	case Ints:
		return cmp.Compare(a.Ints[i], b.Ints[j])
	case Floats:
		return CompareFloats(a.Floats[i], b.Floats[j])
	case Wides:
		if a.Type.Kind == Interval {
			return a.Wides[i].Period().Length().Compare(b.Wides[j].Period().Length())
		}
		return a.Wides[i].Compare(b.Wides[j])
	case Strings:
		return strings.Compare(a.Strings[i], b.Strings[j])
	case Spans:
		x, y := a.Spans[i], b.Spans[j]
		for ; x.Start < x.End && y.Start < y.End; x.Start, y.Start = x.Start+1, y.Start+1 {
			if order := Compare(a.Children[0], int(x.Start), b.Children[0], int(y.Start)); order != 0 {
				return order
			}
		}
		return compareFlags(x.Start < x.End, y.Start < y.End)
	default:
		return CompareRows(a.Children, i, b.Children, j)
	}
}

// CompareRows is [Compare] over several columns, the first that differs deciding.
func CompareRows(a []*Vector, i int, b []*Vector, j int) int {
	for column, v := range a {
		if order := Compare(v, i, b[column], j); order != 0 {
			return order
		}
	}
	return 0
}

// CompareFloats orders as SQL does: the zeros are equal, and NaN is greatest
// and equal to itself.
func CompareFloats(x, y float64) int {
	// cmp.Compare puts NaN first, so compare the negations the other way round.
	return cmp.Compare(-y, -x)
}

// OneNaN returns x, or for every NaN the same one. Processors differ in the bits
// of the NaNs that they make, so call it before writing or hashing a number's bits.
func OneNaN(x float64) float64 {
	if math.IsNaN(x) {
		return math.Float64frombits(0x7ff8 << 48)
	}
	return x
}

func compareFlags(x, y bool) int {
	switch {
	case x == y:
		return 0
	case x:
		return 1
	default:
		return -1
	}
}

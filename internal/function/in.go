package function

import (
	"slices"

	"github.com/reprise/reprise/vector"
)

// planIn builds the list into the kernel if it is all constants.
func planIn(b *Binding, args []Argument) error {
	t, err := EqualityType(args)
	if err != nil {
		return err
	}
	b.unifyAs(t)
	b.kernel = kernel{run: searchArguments, seesNulls: true}
	members, hasNull := vector.New(t), false
	for _, arg := range args[1:] {
		member, err := constantAs(arg, t)
		switch {
		case err != nil || member == nil:
			return err
		case member.IsNull(0):
			hasNull = true
		default:
			members.AppendRange(member, 0, 1)
		}
	}
	b.absorbed = len(args) - 1
	switch {
	case !hasNull && t.Layout() == vector.Ints:
		b.kernel = searchSet(members.Ints)
	case !hasNull && t.Layout() == vector.Strings:
		b.kernel = searchSet(members.Strings)
	default:
		b.kernel = searchSorted(members, hasNull)
	}
	return nil
}

func searchSorted(members *vector.Vector, hasNull bool) kernel {
	order := make([]int, members.Len())
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return vector.Compare(members, i, members, j) })
	return kernel{run: func(f *Frame) {
		for row := range f.needed {
			_, found := slices.BinarySearchFunc(order, row, func(i, row int) int { return vector.Compare(members, i, f.args[0], row) })
			if f.out.Ints[row] = Flag(found); hasNull && !found {
				f.out.SetNull(row)
			}
		}
	}}
}

func searchArguments(f *Frame) {
	value := f.args[0]
	addNulls(f.out, value.Nulls)
	for row := range f.needed {
		found, unknown := false, false
		for _, member := range f.args[1:] {
			if found = vector.Compare(value, row, member, row) == 0; found {
				break
			}
			unknown = unknown || member.IsNull(row)
		}
		if f.out.Ints[row] = Flag(found); unknown && !found {
			f.out.SetNull(row)
		}
	}
}

// maxScannedSet is the size up to which a scan beats a hash table.
const maxScannedSet = 8

func searchSet[T int64 | string](members []T) kernel {
	if len(members) <= maxScannedSet {
		return kernel{dense: true, run: func(f *Frame) {
			values, out := valuesOf[T](f.args[0]), f.out.Ints
			clear(out)
			for _, member := range members {
				for row, x := range values {
					out[row] |= Flag(x == member)
				}
			}
		}}
	}
	set := make(map[T]int64, len(members))
	for _, member := range members {
		set[member] = 1
	}
	return kernel{run: func(f *Frame) {
		values := valuesOf[T](f.args[0])
		for row := range f.needed {
			f.out.Ints[row] = set[values[row]]
		}
	}}
}

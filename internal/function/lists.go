package function

import (
	"slices"
	"strings"

	"github.com/reprise/reprise/vector"
)

// maxRange is how many elements range and generate_series can make.
const maxRange = 10_000

func listFunctions() []Function {
	return []Function{
		define("list_slice, array_slice", "The elements or characters from one position to another, both included. "+
			"Also written `l[a:b]`, where either can be left out.",
			takes(list, bigint, bigint).gives(list, rearranged(sliceList)),
			takes(varchar, bigint, bigint).gives(varchar, tryRow(sliceText).infallible())),
		define("list_position, list_indexof, array_position, array_indexof", "The position of an element, which may be NULL, or NULL if it is absent.",
			takes(list, anyKind).gives(integer, planSearch(positionOfMember))),
		define("list_has_any, array_has_any", "Whether two lists share an element that is not NULL.", takes(list, list).gives(boolean, planOverlap(true))),
		define("list_has_all, array_has_all", "Whether the first list has every element of the second that is not NULL.",
			takes(list, list).gives(boolean, planOverlap(false))),
		define("list_concat, list_cat, array_concat, array_cat", "Joins lists, and leaves out those that are NULL.",
			takes(list).andMore().gives(list, unified(kernel{run: concatLists, seesNulls: true}))),
		define("list_append, array_append", "Adds an element at the end.", takes(list, anyKind).gives(list, planExtend(0))),
		define("list_prepend, array_prepend", "Adds an element at the start.", takes(anyKind, list).gives(list, planExtend(1))),
		define("list_reverse, array_reverse", "Reverses a list.", takes(list).gives(list, rearranged(func(_ *Frame, _ int, at []int32) []int32 {
			slices.Reverse(at)
			return at
		}))),
		define("list_sort, array_sort", "Sorts a list. The constants `'ASC'` or `'DESC'`, and then `'NULLS FIRST'` or `'NULLS LAST'`, may follow.",
			takes(list).gives(list, planSort(1)), takes(list, varchar).gives(list, planSort(1)), takes(list, varchar, varchar).gives(list, planSort(1))),
		define("list_reverse_sort, array_reverse_sort", "Sorts a list from the greatest down, with NULLs last.", takes(list).gives(list, planSort(-1))),
		define("list_distinct, array_distinct", "The distinct elements that are not NULL, in the order of their first appearance.",
			takes(list).gives(list, rearranged(distinctElements))),
		define("flatten", "Joins the lists in a list.", takes(list).gives(list, planned(planFlatten))),
		define("range", "The integers from a start (or 0) to just before a stop, by a step (or 1).", ranges(0)...),
		define("generate_series", "Like range, with the stop included.", ranges(1)...),
	}
}

// tryList adapts a function that appends the elements of one row's list.
func tryList(fill func(f *Frame, elements *vector.Vector, row int) problem) kernel {
	return kernel{fallible: true, run: func(f *Frame) {
		elements := f.out.Children[0]
		for row := range f.needed {
			start := elements.Len()
			why := fill(f, elements, row)
			if f.out.Spans[row] = (vector.Span{Start: int32(start), End: int32(elements.Len())}); why != "" {
				f.fail(row, why)
			}
		}
	}}
}

// listOf says which elements the lists have that p makes.
func listOf(element vector.Kind, p planner) planned {
	return func(b *Binding, args []Argument) error {
		b.Result = vector.ListOf(vector.Of(element))
		return p.plan(b, args)
	}
}

// positions returns where the elements of a row's list lie in its child. It uses f.rows.
func (f *Frame) positions(lists *vector.Vector, row int) []int32 {
	f.rows = f.rows[:0]
	for at := lists.Spans[row].Start; at < lists.Spans[row].End; at++ {
		f.rows = append(f.rows, at)
	}
	return f.rows
}

// rearranged plans a function that chooses among the positions of its first argument's elements.
func rearranged(choose func(f *Frame, row int, at []int32) []int32) planned {
	return func(b *Binding, _ []Argument) error {
		b.Result = b.Parameters[0]
		b.kernel = tryList(func(f *Frame, elements *vector.Vector, row int) problem {
			elements.AppendRows(f.args[0].Children[0], choose(f, row, f.positions(f.args[0], row)))
			return ""
		}).infallible()
		return nil
	}
}

// sliceBounds turns the second and third arguments into a half-open range of count things.
func sliceBounds(args []*vector.Vector, row int, count int64) (from, to int64) {
	from, to = args[1].Ints[row], args[2].Ints[row]
	if from < 0 {
		from += count + 1
	}
	if to < 0 {
		to += count + 1
	}
	from = min(max(from, 1)-1, count)
	return from, min(max(to, from), count)
}

func sliceList(f *Frame, row int, at []int32) []int32 {
	from, to := sliceBounds(f.args, row, int64(len(at)))
	return at[from:to]
}

func sliceText(args []*vector.Vector, row int) (string, problem) {
	from, to := sliceBounds(args, row, characterCount(args[0].Strings[row]))
	return substring(args[0].Strings[row], from+1, to-from), ""
}

// sortPositions is stable. It sorts down if sign is -1, and puts NULLs first if nulls is.
func sortPositions(at []int32, v *vector.Vector, sign, nulls int) {
	slices.SortStableFunc(at, func(i, j int32) int {
		order := vector.Compare(v, int(i), v, int(j))
		if v.IsNull(int(i)) || v.IsNull(int(j)) {
			return order * nulls
		}
		return order * sign
	})
}

func planSort(sign int) planned {
	return func(b *Binding, args []Argument) error {
		signs := [2]int{sign, 1}
		for i, words := range [][]string{{"DESC", "ASC"}, {"NULLS FIRST", "NULLS LAST"}}[:len(args)-1] {
			word, err := b.requireConstant(args, i+1, "order")
			if err != nil {
				return err
			}
			index := slices.Index(words, strings.ToUpper(word.Strings[0]))
			if signs[i] = 2*index - 1; index < 0 {
				return invalid("%s has no such order", b.Name).WithHint("write '%s' or '%s'", words[0], words[1])
			}
		}
		return rearranged(func(f *Frame, _ int, at []int32) []int32 {
			sortPositions(at, f.args[0].Children[0], signs[0], signs[1])
			return at
		})(b, args)
	}
}

// distinctPositions keeps the first position of each value that is not NULL, sorted by value.
func distinctPositions(at []int32, v *vector.Vector) []int32 {
	at = slices.DeleteFunc(at, func(i int32) bool { return v.IsNull(int(i)) })
	sortPositions(at, v, 1, 1)
	return slices.CompactFunc(at, func(i, j int32) bool { return vector.Compare(v, int(i), v, int(j)) == 0 })
}

func distinctElements(f *Frame, _ int, at []int32) []int32 {
	at = distinctPositions(at, f.args[0].Children[0])
	slices.Sort(at)
	return at
}

// planOverlap looks for an element of the second list that is in the first or, if not present, for one that is not.
func planOverlap(present bool) planned {
	return func(b *Binding, args []Argument) error {
		err := unified(kernel{run: func(f *Frame) {
			members, wanted := f.args[0].Children[0], f.args[1].Children[0]
			compare := func(member, other int32) int { return vector.Compare(members, int(member), wanted, int(other)) }
			for row := range f.needed {
				sorted, met := distinctPositions(f.positions(f.args[0], row), members), false
				for at := f.args[1].Spans[row].Start; at < f.args[1].Spans[row].End && !met; at++ {
					_, found := slices.BinarySearchFunc(sorted, at, compare)
					met = found == present && !wanted.IsNull(int(at))
				}
				f.out.Ints[row] = Flag(met == present)
			}
		}})(b, []Argument{{Type: b.Parameters[0]}, {Type: b.Parameters[1]}})
		b.Result = vector.Of(boolean)
		return err
	}
}

// planExtend joins a list, which is the argument at index, and an element.
func planExtend(index int) planned {
	return func(b *Binding, args []Argument) error {
		t, err := CommonType(b.Name, []Argument{{Type: b.Parameters[index].Element()}, {Type: args[1-index].Type}})
		b.Result = vector.ListOf(t)
		b.Parameters[index], b.Parameters[1-index] = b.Result, t
		b.kernel = tryList(func(f *Frame, elements *vector.Vector, row int) problem {
			for i, arg := range f.args {
				if i == index {
					appendElements(elements, arg, row)
				} else {
					elements.AppendRange(arg, row, row+1)
				}
			}
			return ""
		}).infallible().withNulls()
		return err
	}
}

// appendElements appends nothing for a list that is NULL.
func appendElements(dst, lists *vector.Vector, row int) {
	if span := lists.Spans[row]; !lists.IsNull(row) {
		dst.AppendRange(lists.Children[0], int(span.Start), int(span.End))
	}
}

func planFlatten(b *Binding, _ []Argument) error {
	if b.Result = b.Parameters[0].Element(); b.Result.Kind != list {
		return invalid("flatten does not take %s", b.Parameters[0]).WithHint("give it a list of lists")
	}
	b.kernel = tryList(func(f *Frame, elements *vector.Vector, row int) problem {
		for _, at := range f.positions(f.args[0], row) {
			appendElements(elements, f.args[0].Children[0], int(at))
		}
		return ""
	}).infallible()
	return nil
}

// ranges includes the stop if inclusive is 1.
func ranges(inclusive int) []overload {
	p := listOf(bigint, tryList(func(f *Frame, elements *vector.Vector, row int) problem {
		bounds := [3]int64{0, f.args[0].Ints[row], 1}
		for i := 0; len(f.args) > 1 && i < len(f.args); i++ {
			bounds[i] = f.args[i].Ints[row]
		}
		stop, step, direction := vector.Widen(bounds[1]), vector.Widen(bounds[2]), int(Flag(bounds[2] > 0)-Flag(bounds[2] < 0))
		for n, count := vector.Widen(bounds[0]), 0; direction != 0 && n.Compare(stop)*direction < inclusive; n, _ = n.Add(step) {
			if count++; count > maxRange {
				return "the list would have over 10,000 elements, which is the limit"
			}
			last := elements.Grow()
			elements.Ints[last] = int64(n.Lo)
		}
		return ""
	}))
	return []overload{takes(bigint).gives(list, p), takes(bigint, bigint).gives(list, p), takes(bigint, bigint, bigint).gives(list, p)}
}

package function

import "github.com/reprise/reprise/vector"

func mapFunctions() []Function {
	return []Function{
		define("map", "A map from a list of keys and one of values, also written `MAP {k: v}`. A NULL or repeated key fails the row.",
			takes(list, list).gives(vector.Map, planned(planMap))),
		define("cardinality", "The number of entries.", takes(vector.Map).gives(bigint, kernel{run: countElements})),
		define("map_keys", "The keys, in order.", takes(vector.Map).gives(list, planEntryField(0))),
		define("map_values", "The values, in order.", takes(vector.Map).gives(list, planEntryField(1))),
		define("map_entries", "The entries, each a STRUCT of `key` and `value`.", takes(vector.Map).gives(list, planned(func(b *Binding, _ []Argument) error {
			b.Result, b.kernel = vector.ListOf(b.Parameters[0].Element()), kernel{run: concatLists}
			return nil
		}))),
		define("map_contains", "Whether a map has a key.", takes(vector.Map, anyKind).gives(boolean, planSearch(hasMember))),
		define("map_extract_value", "The value of a key, as `m[k]` gives it.", takes(vector.Map, anyKind).gives(anyKind, planSearch(valueOfKey))),
		define("map_extract, element_at", "A list of the value of a key, which is empty if the key is absent.",
			takes(vector.Map, anyKind).gives(list, planSearch(valuesOfKey))),
	}
}

func planEntryField(index int) planned {
	return func(b *Binding, _ []Argument) error {
		b.Result = vector.ListOf(b.Parameters[0].Element().Fields[index].Type)
		b.kernel = tryList(func(f *Frame, elements *vector.Vector, row int) problem {
			elements.AppendRows(f.args[0].Children[0].Children[index], f.positions(f.args[0], row))
			return ""
		}).infallible()
		return nil
	}
}

func planMap(b *Binding, _ []Argument) error {
	b.Result = vector.MapOf(b.Parameters[0].Element(), b.Parameters[1].Element())
	b.kernel = tryList(func(f *Frame, entries *vector.Vector, row int) problem {
		keys, values := f.args[0].Spans[row], f.args[1].Spans[row]
		count := int(keys.End - keys.Start)
		if count != int(values.End-values.Start) {
			return "the lists differ in length"
		}
		if len(distinctPositions(f.positions(f.args[0], row), f.args[0].Children[0])) != count {
			return "a key is NULL or repeated"
		}
		for i := range count {
			last := entries.Grow()
			for field, arg := range f.args {
				entries.Children[field].Set(last, arg.Children[0], int(arg.Spans[row].Start)+i)
			}
		}
		return ""
	})
	return nil
}

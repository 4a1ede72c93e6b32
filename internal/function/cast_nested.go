package function

import (
	"slices"

	"github.com/reprise/reprise/vector"
)

// castElements converts a LIST or a MAP.
func castElements(from, to vector.Type) (kernel, error) {
	cast, err := Cast(from.Element(), to.Element(), false)
	if err != nil {
		return kernel{}, err
	}
	return kernel{fallible: cast.fallible, run: func(f *Frame) {
		in, elements := f.args[0], f.spare(0, from.Element())
		f.rows = f.rows[:0] // the owner of each element
		for row := range f.needed {
			span, start := in.Spans[row], int32(len(f.rows))
			elements.AppendRange(in.Children[0], int(span.Start), int(span.End))
			for range span.End - span.Start {
				f.rows = append(f.rows, int32(row))
			}
			f.out.Spans[row] = vector.Span{Start: start, End: int32(len(f.rows))}
		}
		inner := f.frameFor(cast)
		f.out.Children[0].AppendRange(inner.Run(len(f.rows), nil, elements), 0, len(f.rows))
		f.adopt(inner, func(element int) int { return int(f.rows[element]) })
		if to.Kind == vector.Map {
			for element, null := range f.out.Children[0].Children[0].Nulls {
				if null {
					f.fail(int(f.rows[element]), "a key cannot be NULL")
				}
			}
		}
	}}, nil
}

// castFields matches fields by name. One that the source lacks is NULL.
func castFields(from, to vector.Type) (kernel, error) {
	casts, sources := make([]*Binding, len(to.Fields)), make([]int, len(to.Fields))
	fallible := false
	for i, field := range to.Fields {
		source := vector.Of(vector.Null)
		if sources[i] = FieldIndex(from, field.Name); sources[i] >= 0 {
			source = from.Fields[sources[i]].Type
		}
		var err error
		if casts[i], err = Cast(source, field.Type, false); err != nil {
			return kernel{}, err
		}
		fallible = fallible || casts[i].fallible
	}
	if !slices.ContainsFunc(sources, func(source int) bool { return source >= 0 }) {
		return kernel{}, invalid("cannot cast %s to %s", from, to).WithHint("fields are matched by name, and these share none")
	}
	return kernel{fallible: fallible, run: func(f *Frame) {
		for i, cast := range casts {
			// A cast from NULL ignores its argument, so any field will do for it.
			setField(f.out, i, f.call(cast, f.args[0].Children[max(sources[i], 0)]))
		}
	}}, nil
}

func setField(v *vector.Vector, index int, values *vector.Vector) {
	v.Children[index].Reset()
	v.Children[index].AppendRange(values, 0, v.Len())
}

// castFieldsToEntries makes a MAP whose keys are a STRUCT's field names.
func castFieldsToEntries(from, to vector.Type) (kernel, error) {
	entry := to.Element().Fields
	keys, casts := vector.New(entry[0].Type), make([]*Binding, len(from.Fields))
	fallible := false
	for i, field := range from.Fields {
		key, err := constantAs(Argument{Type: vector.Of(varchar), Constant: Text(field.Name)}, keys.Type)
		if err != nil {
			return kernel{}, err
		}
		keys.AppendRange(key, 0, 1)
		if casts[i], err = Cast(field.Type, entry[1].Type, false); err != nil {
			return kernel{}, err
		}
		fallible = fallible || casts[i].fallible
	}
	return kernel{fallible: fallible, run: func(f *Frame) {
		entries := f.out.Children[0]
		spreadSpans(f.out, len(casts))
		for i, cast := range casts {
			values := f.call(cast, f.args[0].Children[i])
			for row := range f.out.Len() {
				entries.Children[0].Set(row*len(casts)+i, keys, i)
				entries.Children[1].Set(row*len(casts)+i, values, row)
			}
		}
	}}, nil
}

// spreadSpans gives every row of a LIST or MAP the same number of elements.
func spreadSpans(v *vector.Vector, each int) {
	v.Children[0].Resize(v.Len() * each)
	for row := range v.Spans {
		v.Spans[row] = vector.Span{Start: int32(row * each), End: int32((row + 1) * each)}
	}
}

// Text returns a VARCHAR constant.
func Text(s string) *vector.Vector {
	v := vector.New(vector.Of(varchar))
	v.Resize(1)
	v.Strings[0] = s
	return v
}

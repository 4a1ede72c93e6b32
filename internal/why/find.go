package why

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/internal/view"
	"github.com/reprise/reprise/vector"
)

// Null is how a condition asks for NULL.
const Null = "NULL"

// A Result is one row of an output log.
type Result struct {
	*view.Shape
	// Row holds it alone, with its order key.
	Row *vector.Batch
	// block is the first row of its block, all of which one step gave.
	block int64
}

// A condition is a value that a column must have.
type condition struct {
	column int
	text   string
	value  []*vector.Vector // nil if only text can be compared
}

func conditionsOf(shape *view.Shape, where map[string]string) (conditions []condition, err error) {
	for _, name := range slices.Sorted(maps.Keys(where)) {
		at := view.Find(shape.Columns, name)
		if at == nil {
			return nil, diag.New(diag.Invalid, "%s %s has no column %s", shape.Sink.Kind(), shape.Sink.Name, name).Suggest(name, vector.NamesOf(shape.Columns))
		}
		c := condition{column: at[0], text: where[name]}
		if t := shape.Columns[c.column].Type; !t.Kind.IsNested() && c.text != Null {
			v := vector.New(t)
			if c.value = []*vector.Vector{v}; !text.Parse(v, v.Grow(), c.text) {
				return nil, diag.New(diag.Invalid, "column %s: %s", name, text.Explain(c.text, t))
			}
		}
		conditions = append(conditions, c)
	}
	return conditions, nil
}

func (c *condition) holds(b *vector.Batch, row int) bool {
	switch column := b.Columns[c.column : c.column+1]; {
	case column[0].IsNull(row):
		return c.text == Null
	case c.value == nil:
		return string(text.Append(nil, column[0], row)) == c.text
	default:
		return vector.CompareRows(column, row, c.value, 0) == 0
	}
}

// Find returns how many rows of a view have the given values, and the first few after skipping some.
// Of a changelog it takes the rows that stand. The shape is that of the newest rows.
func Find(ctx context.Context, library *view.Library, shape *view.Shape, v view.View, where map[string]string, skip int) (first []Result, count int, err error) {
	const few = 3
	if _, err := conditionsOf(shape, where); err != nil {
		return nil, 0, err
	}
	// each numbers the matches, from 0.
	each := func(visit func(number int, shape *view.Shape, r row, block int64)) error {
		number := 0
		for _, span := range v {
			err := scan(ctx, library, shape.Sink.Name, span, where, func(shape *view.Shape, b *vector.Batch, index int, block int64) {
				visit(number, shape, row{b, index}, block)
				number++
			})
			if err != nil {
				return err
			}
		}
		return nil
	}
	stands := func(int) bool { return true }
	if shape.Changelog {
		// Any change may be taken back later, and there may be too many to keep their values.
		last := map[string]int{}
		err := each(func(number int, shape *view.Shape, r row, _ int64) {
			if !shape.Changelog {
				return
			} else if identity := r.key(identityOf); r.Weights[r.index] < 0 {
				delete(last, identity)
			} else {
				last[identity] = number
			}
		})
		if err != nil {
			return nil, 0, err
		}
		numbers := slices.Sorted(maps.Values(last))
		stands = func(number int) bool {
			_, found := slices.BinarySearch(numbers, number)
			return found
		}
	}
	err = each(func(number int, shape *view.Shape, r row, block int64) {
		if shape.Changelog && !stands(number) {
			return
		}
		if count++; count > skip && len(first) < few {
			first = append(first, Result{shape, copyRows(r.Batch, []int32{int32(r.index)}), block})
		}
	})
	return first, count, err
}

func scan(
	ctx context.Context, library *view.Library, sink string, span store.Span, where map[string]string,
	match func(shape *view.Shape, b *vector.Batch, row int, block int64),
) (err error) {
	shape, err := library.Shape(span.Version, sink)
	if err != nil {
		return err
	}
	conditions, unfit := conditionsOf(shape, where)
	if unfit != nil {
		return nil //nolint:nilerr // an earlier version's rows have other columns, so none of them is meant
	}
	r, err := library.OpenSpan(sink, span, nil, true)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	for ctx.Err() == nil {
		b, provenance, err := r.Next(0)
		if b == nil || err != nil {
			return err
		}
		for row := range b.Len {
			if !slices.ContainsFunc(conditions, func(c condition) bool { return !c.holds(b, row) }) {
				match(shape, b, row, provenance.First)
			}
		}
	}
	return ctx.Err()
}

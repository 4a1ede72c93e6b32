package function

import (
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

const castName = "cast"

// Cast binds a conversion. With try, a value that does not convert is NULL
// instead of a failure.
func Cast(from, to vector.Type, try bool) (*Binding, error) {
	k, err := castKernel(from, to)
	if err != nil {
		return nil, err
	}
	b := &Binding{Name: castName, Parameters: []vector.Type{from}, Result: to, kernel: k}
	if try && k.fallible {
		b.Name, b.fallible = "try_cast", false
		b.run = func(f *Frame) {
			f.quiet = true
			k.run(f)
		}
	}
	return b, nil
}

func castKernel(from, to vector.Type) (kernel, error) {
	switch {
	case from.Kind == vector.Null:
		return allNull(), nil
	case from.Equal(to):
		return identity(), nil
	case to.Kind == varchar:
		return tryText(func(dst []byte, args []*vector.Vector, row int) ([]byte, problem) {
			return text.Append(dst, args[0], row), ""
		}).infallible(), nil
	case from.Kind == varchar:
		return kernel{run: parseText, fallible: true}, nil
	case isNumberLike(from.Kind) && isNumberLike(to.Kind):
		return castNumber(from, to), nil
	case from.Kind == to.Kind && from.Layout() == vector.Spans:
		return castElements(from, to)
	case from.Kind == vector.Struct && to.Kind == vector.Struct:
		return castFields(from, to)
	case from.Kind == vector.Struct && to.Kind == vector.Map:
		return castFieldsToEntries(from, to)
	case isInstant(from.Kind) && isInstant(to.Kind):
		return identity(), nil
	case from.Kind == date && isInstant(to.Kind):
		return try1(dateToTimestamp), nil
	case isInstant(from.Kind) && to.Kind == date:
		return map1(timestampToDate), nil
	case from.Kind == timestamp && to.Kind == timeOfDay:
		return map1(func(t int64) int64 { return floorMod(t, vector.Day) }), nil
	default:
		return kernel{}, invalid("cannot cast %s to %s", from, to).WithHint("%s", castHint(from.Kind, to.Kind))
	}
}

func isNumberLike(kind vector.Kind) bool { return kind == boolean || kind.IsNumeric() }

func isInstant(kind vector.Kind) bool { return kind == timestamp || kind == timestampTZ }

func castHint(from, to vector.Kind) string {
	switch {
	case from.IsNumeric() && (isInstant(to) || to == date):
		return "use to_timestamp(x) for seconds since 1970, or epoch_ms(x) for milliseconds"
	case from.IsNumeric() && to == interval:
		return "give the unit, as in to_seconds(x) or to_days(x)"
	case from >= date && from <= interval && to.IsNumeric():
		return "use epoch(x) for seconds, or epoch_ms(x) for milliseconds"
	case from == timestampTZ && to == timeOfDay:
		return "choose a zone first, as in (x AT TIME ZONE 'UTC')::TIME"
	default:
		return "if the text of one is valid for the other, cast to VARCHAR first"
	}
}

func parseText(f *Frame) {
	in := f.args[0].Strings
	for row := range f.needed {
		if !text.Parse(f.out, row, in[row]) && f.reject(row) {
			f.report(row, text.Explain(in[row], f.out.Type))
		}
	}
}

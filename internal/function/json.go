package function

import (
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

func jsonFunctions() []Function {
	whole, byPath, byIndex := takes(varchar), takes(varchar, varchar), takes(varchar, bigint)
	extract, extractString := givingJSON(readJSON(storeJSON)), readJSON(storeJSONText)
	typeName := readJSON(func(f *Frame, row int, v jsonValue) { f.out.Strings[row] = v.typeName() })
	length := readJSON(func(f *Frame, row int, v jsonValue) { f.out.Ints[row] = v.length() })
	keys, scalar := listOf(varchar, readJSON(storeJSONKeys)), readJSON(func(f *Frame, row int, v jsonValue) {
		if v == "null" || nesting(string(v)) > 0 {
			f.out.SetNull(row)
		} else {
			storeJSON(f, row, v)
		}
	})
	return []Function{
		define("json_extract, json_extract_path, ->", "The JSON at a [path](#json-text), or at a position from 0 in an array. NULL if there is none.",
			byPath.gives(varchar, extract), byIndex.gives(varchar, extract)),
		define("json_extract_string, json_extract_path_text, ->>", "Like json_extract, but a string loses its quotes and `null` is NULL.",
			byPath.gives(varchar, extractString), byIndex.gives(varchar, extractString)),
		define("json_value", "Like json_extract, but NULL for an object, an array or `null`.", byPath.gives(varchar, scalar), byIndex.gives(varchar, scalar)),
		define("json_exists", "Whether there is a value at a path.", byPath.gives(boolean, planJSON(func(f *Frame, row int, v jsonValue) {
			f.out.Ints[row] = Flag(v != "")
		}))),
		define("json_type", "OBJECT, ARRAY, VARCHAR, BOOLEAN, NULL, UBIGINT, BIGINT (if negative) or DOUBLE.",
			whole.gives(varchar, typeName), byPath.gives(varchar, typeName)),
		define("json_array_length", "The number of an array's elements, or 0 for another value.", whole.gives(bigint, length), byPath.gives(bigint, length)),
		define("json_keys", "An object's keys, or none for another value.", whole.gives(list, keys), byPath.gives(list, keys)),
		define("json_valid", "Whether text is JSON.", whole.gives(boolean, kernel{run: func(f *Frame) {
			for row := range f.needed {
				f.out.Ints[row] = Flag(f.validJSON(f.args[0].Strings[row]))
			}
		}})),
		define("json", "Checks JSON, and removes its spaces.", whole.gives(varchar, extract)),
		define("to_json", "A value as JSON.", takes(anyKind).gives(varchar, writeJSON(""))),
		define("json_array", "A JSON array of the arguments.", takes().gives(varchar, writeJSON("[]")), takes(anyKind).andMore().gives(varchar, writeJSON("[]"))),
		define("json_object", "A JSON object of the arguments, which are keys and values in turn.",
			takes().gives(varchar, writeJSON("{}")), takes(anyKind).andMore().gives(varchar, writeJSON("{}"))),
	}
}

func givingJSON(p planned) planned {
	return func(b *Binding, args []Argument) error {
		b.JSON = true
		return p(b, args)
	}
}

// planJSON hands store the value that the second argument, if any, picks from the first.
func planJSON(store func(f *Frame, row int, v jsonValue)) planned {
	return func(b *Binding, args []Argument) error {
		b.kernel = kernel{fallible: true, run: func(f *Frame) {
			for row := range f.needed {
				if v, why := f.pickJSON(row); why != "" {
					f.fail(row, why)
				} else {
					store(f, row, v)
				}
			}
		}}
		if path := args[len(args)-1]; len(args) > 1 && path.Type.Kind == varchar && path.Constant != nil && !path.Constant.IsNull(0) {
			if _, why := jsonValue("").follow(path.Constant.Strings[0]); why != "" {
				cause, fix, _ := strings.Cut(string(why), "; ")
				return invalid("%s", cause).WithHint("%s", fix)
			}
		}
		return nil
	}
}

// readJSON is planJSON that gives NULL for a value that is absent.
func readJSON(store func(f *Frame, row int, v jsonValue)) planned {
	return planJSON(func(f *Frame, row int, v jsonValue) {
		if v == "" {
			f.out.SetNull(row)
		} else {
			store(f, row, v)
		}
	})
}

func (f *Frame) pickJSON(row int) (jsonValue, problem) {
	document := f.args[0].Strings[row]
	switch v := jsonValue(strings.Trim(document, jsonSpace)); {
	case !f.validJSON(document):
		return "", "the text is not JSON, or nests more than 10000 deep; test it first with json_valid"
	case len(f.args) == 1:
		return v, ""
	case f.args[1].Type.Kind == bigint:
		return v.element(f.args[1].Ints[row]), ""
	default:
		return v.follow(f.args[1].Strings[row])
	}
}

func storeJSON(f *Frame, row int, v jsonValue) {
	f.bytes = v.appendCompact(f.bytes[:0])
	f.out.Strings[row] = f.out.Arena.Keep(vector.View(f.bytes))
}

func storeJSONText(f *Frame, row int, v jsonValue) {
	switch v[0] {
	case 'n':
		f.out.SetNull(row)
	case '"':
		f.out.Strings[row] = v.unquoted()
	default:
		storeJSON(f, row, v)
	}
}

func storeJSONKeys(f *Frame, row int, v jsonValue) {
	keys := f.out.Children[0]
	start := keys.Len()
	if v[0] == '{' {
		for key := range v.members {
			appendString(keys, key.unquoted())
		}
	}
	f.out.Spans[row] = vector.Span{Start: int32(start), End: int32(keys.Len())}
}

// writeJSON writes the arguments between brackets, or one of them bare.
func writeJSON(brackets string) planned {
	return givingJSON(func(b *Binding, args []Argument) error {
		object, writers := brackets == "{}", make([]text.JSONWriter, len(args))
		for i, arg := range args {
			if object && i%2 == 0 && (arg.Type.Kind != varchar || i == len(args)-1) {
				return invalid("json_object takes pairs of a VARCHAR key and a value").WithHint("write it as json_object('a', x, 'b', y)")
			}
			b.Parameters[i] = withoutShortDecimals(arg.Type)
			writers[i] = text.NewJSONWriter(b.Parameters[i])
		}
		b.kernel = tryText(func(dst []byte, values []*vector.Vector, row int) ([]byte, problem) {
			dst = append(dst, brackets[:len(brackets)/2]...)
			for i, v := range values {
				isKey := object && i%2 == 0
				if i > 0 {
					dst = append(dst, ",:"[Flag(object && !isKey)])
				}
				switch {
				case isKey && v.IsNull(row):
					return dst, "a key cannot be NULL"
				case args[i].JSON && !isKey && !v.IsNull(row):
					dst = append(dst, v.Strings[row]...)
				default:
					dst = writers[i].Append(dst, v, row)
				}
			}
			return append(dst, brackets[len(brackets)/2:]...), ""
		})
		b.fallible, b.seesNulls = object, brackets != ""
		return nil
	})
}

// withoutShortDecimals replaces each DECIMAL that a DOUBLE holds without loss, since DuckDB writes it as one.
func withoutShortDecimals(t vector.Type) vector.Type {
	const digitsOfDouble = 15
	if t.Kind == decimal && t.Precision <= digitsOfDouble {
		return vector.Of(double)
	}
	t.Fields = slices.Clone(t.Fields)
	for i, field := range t.Fields {
		if t.Kind == vector.Map {
			entry := field.Type.Fields
			return vector.MapOf(entry[0].Type, withoutShortDecimals(entry[1].Type))
		}
		t.Fields[i].Type = withoutShortDecimals(field.Type)
	}
	return t
}

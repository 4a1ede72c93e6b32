package engine

import (
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/agext/levenshtein"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/vector"
)

// How much JSON is searched for the keys of the columns.
const (
	sampleRecords = 1000
	sampleBytes   = 4 << 20
)

// checkKeys stops a column that would be silently NULL because it is misspelt:
// one that is used, that none of the first records has, and whose name is nearly
// that of a key which is there and is not declared.
func (r reading) checkKeys(subject string, columns []vector.Field, records iter.Seq[[]byte]) error {
	if !r.hasKeys {
		return nil
	}
	row, seen, count, size := vector.StructOf(columns...), keyTree{}, 0, 0
	for record := range records {
		var value any
		if json.Unmarshal(record, &value) == nil {
			seen.add(value, row)
		}
		if count, size = count+1, size+len(record); count == sampleRecords || size >= sampleBytes || seen.covers(row) {
			break
		}
	}
	if column, key := seen.misspelt(row, ""); column != "" {
		return diag.New(diag.Failed, "no row at the start of %s has the key %q, but %q is there", subject, column, key).
			WithWay("if that is the one", "declare the column as the input spells it").
			WithWay("if they are two keys", "declare both; a column that is not used costs nothing")
	}
	return nil
}

// A keyTree is the keys that objects had. Those that fill a column are in lower
// case, and hold the keys below them.
type keyTree map[string]keyTree

func (t keyTree) add(value any, declared vector.Type) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			t.add(element, declared)
		}
	case map[string]any:
		fields := fieldsOf(declared)
		for key, child := range value {
			i := slices.IndexFunc(fields, func(f vector.Field) bool { return strings.EqualFold(f.Name, key) })
			if i < 0 {
				t[key] = nil
				continue
			}
			name := strings.ToLower(fields[i].Name)
			if t[name] == nil {
				t[name] = keyTree{}
			}
			t[name].add(child, fields[i].Type)
		}
	}
}

// fieldsOf returns the fields of a STRUCT, or of the STRUCTs in a LIST.
func fieldsOf(t vector.Type) []vector.Field {
	switch t.Kind {
	case vector.List:
		return fieldsOf(t.Fields[0].Type)
	case vector.Struct:
		return t.Fields
	default:
		return nil
	}
}

// covers reports whether every used field has been seen.
func (t keyTree) covers(declared vector.Type) bool {
	return !slices.ContainsFunc(fieldsOf(declared), func(f vector.Field) bool {
		below := t[strings.ToLower(f.Name)]
		return f.Type.Kind != vector.Null && (below == nil || !below.covers(f.Type))
	})
}

// misspelt returns the paths of the first such column and its key, or "".
func (t keyTree) misspelt(declared vector.Type, prefix string) (column, key string) {
	for _, f := range fieldsOf(declared) {
		if below := t[strings.ToLower(f.Name)]; below != nil {
			if column, key = below.misspelt(f.Type, prefix+f.Name+"."); column != "" {
				return column, key
			}
		} else if f.Type.Kind != vector.Null {
			for _, key := range slices.Sorted(maps.Keys(t)) {
				if t[key] == nil && nearlyEqual(f.Name, key) {
					return prefix + f.Name, prefix + key
				}
			}
		}
	}
	return "", ""
}

// nearlyEqual is stricter than a suggestion, because it stops a run: lat is not
// lon, and line1 is not line2.
func nearlyEqual(a, b string) bool {
	only := func(s string, keep func(rune) bool) []rune {
		return slices.DeleteFunc([]rune(strings.ToLower(s)), func(r rune) bool { return !keep(r) })
	}
	if !slices.Equal(only(a, unicode.IsDigit), only(b, unicode.IsDigit)) {
		return false
	}
	const shortest = 4 // below this, one letter makes another word
	x, y := only(a, unicode.IsLetter), only(b, unicode.IsLetter)
	distance := levenshtein.Distance(string(x), string(y), nil)
	slices.Sort(x)
	slices.Sort(y)
	swapped := distance == 2 && slices.Equal(x, y)
	return distance == 0 || max(len(x), len(y)) >= shortest && (distance == 1 || swapped)
}

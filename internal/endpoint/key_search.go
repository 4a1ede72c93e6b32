package endpoint

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/agext/levenshtein"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/sql/syntax"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

const (
	// searchBytes is how much of a source is searched for the keys of its columns.
	searchBytes = 64 << 20
	// tellingRecords is how many must lack a key, where more may come, to show that it is wrong.
	tellingRecords = 1000
)

// optionalKeys reads the option that lets a key be absent from every record.
func (o *options) optionalKeys() (paths []string) {
	list, _ := o.get("optional")
	for path := range strings.SplitSeq(strings.ToLower(list), ",") {
		paths = append(paths, strings.TrimSpace(path))
	}
	return paths
}

// A keySearch is what some records showed of the keys that are used.
type keySearch struct {
	absent  []absentKey
	records int
	cut     bool // some were not looked at
}

// An absentKey is a used column or field that no record had.
type absentKey struct {
	prefix, name string
	beside       keyTree // the keys that were where it would be
}

// searchKeys reads records until it has seen every key that is used, or limit bytes.
func (r reading) searchKeys(columns []vector.Field, records iter.Seq[[]byte], rowIn func([]byte) []byte, limit int) (s keySearch) {
	if !r.hasKeys {
		return s
	}
	row, seen := vector.StructOf(columns...), keyTree{}
	s.absent = seen.lacks(row, "", r.optional)
	for record := range records {
		if s.cut = limit <= 0; s.cut || len(s.absent) == 0 {
			break
		}
		// Parsing is slow, so past the first records it is only for those that could end the search.
		var value any
		if (s.records < tellingRecords || s.couldBeIn(record)) && json.Unmarshal(rowIn(record), &value) == nil {
			seen.add(value, row)
			s.absent = seen.lacks(row, "", r.optional)
		}
		s.records, limit = s.records+1, limit-len(record)-1
	}
	return s
}

// couldBeIn looks for the start of each name, up to the first character that a writer might escape.
func (s keySearch) couldBeIn(record []byte) bool {
	record = bytes.ToLower(record)
	return slices.ContainsFunc(s.absent, func(a absentKey) bool {
		rest := strings.TrimLeft(strings.ToLower(a.name), "abcdefghijklmnopqrstuvwxyz0123456789_")
		return bytes.Contains(record, []byte(`"`+strings.TrimSuffix(strings.ToLower(a.name), rest)))
	})
}

// judge stops a column that would be NULL throughout. If it may yet appear, or is
// only a field of one, it just tells of it, unless tell is nil.
func (s keySearch) judge(subject string, complete bool, tell func(string)) error {
	for _, a := range s.absent {
		path, keys := a.prefix+a.name, slices.Sorted(maps.Keys(a.beside))
		if len(keys) == 0 {
			continue // there was no object to have it
		}
		optional := "add optional = " + syntax.QuoteText(path) + " to its WITH list"
		if i := slices.IndexFunc(keys, func(key string) bool { return a.beside[key] == nil && nearlyEqual(a.name, key) }); i >= 0 {
			return diag.New(diag.Failed, "no row at the start of %s has the key %q, but %q is there", subject, path, a.prefix+keys[i]).
				WithWay("if that is the one", "declare the column as the input spells it").
				WithWay("if they are two keys", optional)
		}
		if tell != nil && (s.cut || a.prefix != "" || !complete && s.records < tellingRecords) {
			tell(fmt.Sprintf("no row at the start of %s has the key %q, so that column is NULL until one does; if that is expected, %s", subject, path, optional))
			continue
		}
		return diag.New(diag.Failed, "no row of %s has the key %q", subject, path).
			WithHint("the keys there are %s", listKeys(keys)).
			WithWay("if it is one of those, or within one", "declare the column as the input has it").
			WithWay("if it may be NULL in every row", optional)
	}
	return nil
}

func listKeys(keys []string) string {
	const most = 20
	var quoted []string
	for _, key := range keys[:min(len(keys), most)] {
		quoted = append(quoted, text.Quote(key))
	}
	if len(keys) > most {
		quoted = append(quoted, "...")
	}
	return strings.Join(quoted, ", ")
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
		fields := FieldsOf(declared)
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

// FieldsOf returns the fields of a STRUCT, or of the STRUCTs in a LIST.
func FieldsOf(t vector.Type) []vector.Field {
	switch t.Kind {
	case vector.List:
		return FieldsOf(t.Fields[0].Type)
	case vector.Struct:
		return t.Fields
	default:
		return nil
	}
}

// lacks returns the used fields that have not been seen, and are not optional.
func (t keyTree) lacks(declared vector.Type, prefix string, optional []string) (absent []absentKey) {
	for _, f := range FieldsOf(declared) {
		switch below := t[strings.ToLower(f.Name)]; {
		case f.Type.Kind == vector.Null || slices.Contains(optional, strings.ToLower(prefix+f.Name)):
		case below == nil:
			absent = append(absent, absentKey{prefix, f.Name, t})
		default:
			absent = append(absent, below.lacks(f.Type, prefix+f.Name+".", optional)...)
		}
	}
	return absent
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

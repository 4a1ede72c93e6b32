// Package infer works out from the input itself how to declare a source: its
// format, its columns, and its event time. The rules are in
// docs/connectors/text-formats.md and docs/operating/commands.md.
//
// A type is chosen only if it keeps every value that was seen as it is. What has
// several meanings stays text, with a note.
package infer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/sql/syntax"
	"github.com/reprise/reprise/vector"
)

// An Option is one entry of a WITH list, as it is written.
type Option struct{ Key, Value string }

// A Table is what a CREATE SOURCE needs.
type Table struct {
	Columns []vector.Field
	Options []Option
	// Key is the columns of the PRIMARY KEY, or nil. RecordKey is the key of one of a topic's records, or nil.
	Key       []int
	RecordKey []byte
	// Money asks for DECIMAL, and not DOUBLE, where every number is written with two decimals.
	Money bool
	// Sampled says that some of the input was not looked at.
	Sampled bool
	// Notes says what was left out or left as text, and the fix.
	Notes []string
	// seen is the columns, with the kind Null where there was no value to go by.
	seen []vector.Field
	// event is one of the last records, if it may be a change event in JSON.
	event []byte
}

// Get returns an option's value, and whether it is there.
func (t *Table) Get(key string) (string, bool) {
	for _, option := range t.Options {
		if option.Key == key {
			return option.Value, true
		}
	}
	return "", false
}

// Set adds an option, or replaces its value.
func (t *Table) Set(key, value string) {
	if i := slices.IndexFunc(t.Options, func(option Option) bool { return option.Key == key }); i >= 0 {
		t.Options[i].Value = value
	} else {
		t.Options = append(t.Options, Option{key, value})
	}
}

// Default adds an option unless it is there.
func (t *Table) Default(key, value string) {
	if _, present := t.Get(key); !present {
		t.Set(key, value)
	}
}

// maxNotes bounds the notes about a table that has very many columns.
const maxNotes = 20

func (t *Table) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); len(t.Notes) < maxNotes && !slices.Contains(t.Notes, note) {
		t.Notes = append(t.Notes, note)
	}
}

// setColumns takes columns that have the kind Null where no value was seen. Text
// holds whatever comes there later.
func (t *Table) setColumns(seen []vector.Field) {
	t.seen, t.Columns = seen, nullAsText(vector.StructOf(seen...)).Fields
}

func nullAsText(t vector.Type) vector.Type {
	if t.Kind == vector.Null {
		return vector.Of(vector.Varchar)
	}
	t.Fields = slices.Clone(t.Fields)
	for i := range t.Fields {
		t.Fields[i].Type = nullAsText(t.Fields[i].Type)
	}
	return t
}

// Guesses reports whether the sample had no value for something that is used. It
// takes the table's columns, with the kind Null for the unused ones.
func (t *Table) Guesses(used []vector.Field) bool { return t.Sampled && usesUnseen(used, t.seen) }

func usesUnseen(used, seen []vector.Field) bool {
	for i := range min(len(used), len(seen)) {
		if used, seen := used[i].Type, seen[i].Type; used.Kind != vector.Null && (seen.Kind == vector.Null || usesUnseen(used.Fields, seen.Fields)) {
			return true
		}
	}
	return false
}

// Lines of SQL are broken to stay within lineWidth, where they can be.
const (
	lineWidth = 100
	indent    = "  "
)

// Declare returns the CREATE SOURCE statement. Any extra entries follow the columns.
func (t *Table) Declare(name string, extra ...string) string {
	options := make([]string, len(t.Options))
	for i, option := range t.Options {
		key, value := option.Key, option.Value
		if syntax.QuoteName(key) != key {
			key = syntax.QuoteText(key)
		}
		if value != "true" && value != "false" {
			value = syntax.QuoteText(value)
		}
		if options[i] = key + " = " + value; options[i] == "exact = true" {
			options[i] = "-- A later value that its type would round is set aside, and not changed.\n" + indent + options[i]
		}
	}
	columns := append(declareFields(t.Columns, indent), extra...)
	return "CREATE SOURCE " + syntax.QuoteName(name) + " " + block(columns, "") + " WITH " + block(options, "") + ";\n"
}

// block puts entries in brackets, one on a line.
func block(entries []string, margin string) string {
	return "(\n" + margin + indent + strings.Join(entries, ",\n"+margin+indent) + "\n" + margin + ")"
}

func declareFields(fields []vector.Field, margin string) []string {
	entries := make([]string, len(fields))
	for i, f := range fields {
		name, inner, lists := syntax.QuoteName(f.Name)+" ", f.Type, ""
		for inner.Kind == vector.List {
			inner, lists = inner.Element(), lists+"[]"
		}
		if entries[i] = name + syntax.TypeName(f.Type); inner.Kind == vector.Struct && len(margin+entries[i]) > lineWidth {
			entries[i] = name + "STRUCT" + block(declareFields(inner.Fields, margin+indent), margin) + lists
		}
	}
	return entries
}

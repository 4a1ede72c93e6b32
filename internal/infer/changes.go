package infer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/format/debezium"
	"github.com/reprise/reprise/internal/function"
	"github.com/reprise/reprise/internal/sql/syntax"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

// noteKey keeps the first key of a topic's records that is not empty.
func (t *Table) noteKey(b Batch) {
	if t.RecordKey != nil {
		return
	}
	keys := vector.New(vector.Of(vector.Blob))
	keys.Resize(len(b.Records))
	b.Metadata("key", keys)
	if row := slices.IndexFunc(keys.Strings, func(key string) bool { return key != "" }); row >= 0 {
		t.RecordKey = []byte(keys.Strings[row])
	}
}

// noteEvent keeps the last of some records, but for tombstones, if it may be a change event.
func (l *jsonLearner) noteEvent(count int, record func(row int) []byte) {
	for row := count - 1; row >= 0; row-- {
		if candidate := record(row); bytes.Contains(candidate, []byte(`"op"`)) {
			l.event = bytes.Clone(candidate)
			return
		} else if len(candidate) > debezium.MaxTombstoneBytes {
			return
		}
	}
}

// changedRow returns the columns of the table that the input's events change. It reports false if it is not events.
func (t *Table) changedRow() (row []vector.Field, ok bool) {
	envelope := vector.StructOf(t.seen...)
	if name, _ := t.Get("format"); name == "avro" {
		return debezium.RowOf(t.seen)
	}
	event, ok := debezium.Inspect(t.event)
	if !ok || event.Columns != nil {
		return event.Columns, ok
	}
	if i := function.FieldIndex(envelope, "payload"); i >= 0 {
		envelope = envelope.Fields[i].Type
	}
	return debezium.RowOf(envelope.Fields)
}

// IsEvents reports whether the input is Debezium's change events.
func (t *Table) IsEvents() bool {
	_, ok := t.changedRow()
	return ok
}

// KeyNames returns the columns of the record's key that was seen, if that is JSON.
func (t *Table) KeyNames() []string {
	var learner jsonLearner
	var key Table
	payload := debezium.Payload(t.RecordKey)
	if !json.Valid(payload) {
		return nil
	}
	learner.root.walk(string(payload), skipSpace(string(payload), 0), 0)
	if learner.finish(&key) != nil {
		return nil
	}
	return vector.NamesOf(key.Columns)
}

// SetKey makes the table an updating one. If its input is change events, it becomes the table that they change.
// Without a key they stay as they are, with a note.
func (t *Table) SetKey(names []string) error {
	row, isEvents := t.changedRow()
	switch name, _ := t.Get("format"); {
	case isEvents && len(names) == 0:
		t.note("these are Debezium's change events; to read the table that they change, name its key, as in primary_key = 'id'")
	case isEvents:
		if event, _ := debezium.Inspect(t.event); name == "json" && event.Columns == nil {
			t.note("the events have no schemas, so decimals may be base64 text, and dates and times numbers; a CREATE SOURCE can say what they are")
		}
		t.Set("format", "debezium-"+name)
		t.setColumns(row)
	}
	for _, name := range names {
		i := function.FieldIndex(vector.StructOf(t.Columns...), name)
		if i < 0 {
			return diag.New(diag.Failed, "it has no column %s to be its key", text.Quote(name)).WithHint("set primary_key to the columns that identify a row")
		}
		if !slices.Contains(t.Key, i) {
			t.Key = append(t.Key, i)
		}
	}
	return nil
}

// keyedStarter writes a pipeline that keeps a copy of an updating table.
func (s *Survey) keyedStarter(name string, result *Starter) string {
	names := make([]string, len(s.Key))
	for i, column := range s.Key {
		names[i] = syntax.QuoteName(s.Columns[column].Name)
	}
	result.Results = "out/" + name + "_changes"
	return fmt.Sprintf("%s\nCREATE SINK %s_changes WITH (connector = 'file', path = '%s', format = 'json') AS\nSELECT * FROM %[2]s;\n",
		s.Declare(name, "PRIMARY KEY ("+strings.Join(names, ", ")+")"), name, result.Results)
}

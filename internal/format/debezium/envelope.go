// Package debezium reads change events, and the keys that Kafka Connect writes.
// docs/connectors/changes.md states the rules.
//
// An event is decoded as nested columns, by JSON's or Avro's own decoder. Its row
// is then taken from what came after the change or, for a deletion, from the key before it.
package debezium

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

// A Table is what events are read into. Its rows have the Columns, a BOOLEAN that
// is true for a deletion, and then Times columns that each hold the time of the change.
type Table struct {
	Columns []vector.Field
	// Key is the columns that are read from a deletion.
	Key   []int
	Times int
	// PastTruncation makes a truncation a bad row like any other, and not one that stops the run.
	PastTruncation bool
}

// The columns of an envelope.
const (
	opColumn = iota
	beforeColumn
	afterColumn
	sourceColumn
)

// Envelope returns the columns in which an event is decoded.
func (t Table) Envelope() []vector.Field {
	key, source := make([]vector.Field, len(t.Columns)), vector.Type{}
	for i, column := range t.Columns {
		if key[i].Name = column.Name; slices.Contains(t.Key, i) {
			key[i] = column
		}
	}
	if t.Times > 0 {
		source = vector.StructOf(vector.Field{Name: "ts_ms", Type: vector.Of(vector.BigInt)})
	}
	return []vector.Field{
		opColumn: {Name: "op", Type: vector.Of(vector.Varchar)}, beforeColumn: {Name: "before", Type: vector.StructOf(key...)},
		afterColumn: {Name: "after", Type: vector.StructOf(t.Columns...)}, sourceColumn: {Name: "source", Type: source},
	}
}

// RowOf returns the columns of the table whose events have the given ones. It reports false if they are not an envelope's.
func RowOf(envelope []vector.Field) (row []vector.Field, ok bool) {
	find := func(name string) int {
		return slices.IndexFunc(envelope, func(f vector.Field) bool { return f.Name == name })
	}
	if find("op") < 0 || find("before") < 0 || find("source") < 0 || find("after") < 0 {
		return nil, false
	}
	after := envelope[find("after")].Type
	return after.Fields, after.Kind == vector.Struct
}

// An opener turns envelopes into rows, for one goroutine.
type opener struct {
	Table
	envelopes *format.Rows
	order     []int32 // for each envelope its own row, or -1 if it has none after the change
	deletions []int32
}

func (t Table) newOpener() *opener { return &opener{Table: t, envelopes: format.NewRows(t.Envelope())} }

func reset(out *format.Rows) {
	for _, v := range out.Columns {
		v.Reset()
	}
	out.Bad = out.Bad[:0]
}

// appendTo appends the rows of the envelopes, which then do not depend on those.
func (o *opener) appendTo(out *format.Rows) {
	in, deleted := o.envelopes.Columns, out.Columns[len(o.Columns)]
	first, count, firstBad := deleted.Len(), in[opColumn].Len(), len(out.Bad)
	for _, bad := range o.envelopes.Bad {
		if rest, ok := strings.CutPrefix(bad.Reason, "column after."); ok {
			bad.Reason = "column " + rest
		}
		bad.Row += first
		out.Bad = append(out.Bad, bad)
	}
	o.sort(first, out)
	deleted.Resize(first + count)
	clear(deleted.Ints[first:])
	for _, row := range o.deletions {
		deleted.Ints[first+int(row)] = 1
	}
	for i, column := range o.Columns {
		to := out.Columns[i]
		if column.Type.Kind == vector.Null {
			to.Resize(first + count)
			continue
		}
		to.AppendRows(in[afterColumn].Children[i], o.order)
		if slices.Contains(o.Key, i) {
			for _, row := range o.deletions {
				to.Set(first+int(row), in[beforeColumn].Children[i], int(row))
			}
		}
		to.Own()
		out.Bad = appendUnavailable(out.Bad, column.Name, to, first)
	}
	for _, to := range out.Columns[len(o.Columns)+1:] {
		appendTimes(to, in[sourceColumn].Children[0])
	}
	// A row keeps its first reason.
	added := out.Bad[firstBad:]
	slices.SortStableFunc(added, func(a, b format.BadRow) int { return cmp.Compare(a.Row, b.Row) })
	out.Bad = out.Bad[:firstBad+len(slices.CompactFunc(added, func(a, b format.BadRow) bool { return a.Row == b.Row }))]
}

// sort tells deletions from other changes, and adds a bad row for each event that is neither.
func (o *opener) sort(first int, out *format.Rows) {
	in := o.envelopes.Columns
	o.order, o.deletions = vector.Resized(o.order, in[opColumn].Len()), o.deletions[:0]
	for row, op := range in[opColumn].Strings {
		o.order[row] = -1
		bad := format.BadRow{Row: first + row}
		switch {
		case in[opColumn].IsNull(row):
			bad.Reason = "it has no op, so it is not a change event; read rows that were taken out of their envelopes with a plain format"
		case op == "d":
			o.deletions = append(o.deletions, int32(row))
		case op == "t":
			bad.Reason = "the table was truncated, and the event does not say which rows that removed; " +
				"start again from a new snapshot, or keep those rows with on_truncate = 'set_aside'"
			bad.Stops = !o.PastTruncation
		case op != "c" && op != "u" && op != "r":
			bad.Reason = fmt.Sprintf("its op, %s, is not a change to a row; those are c, r, u and d", text.Quote(op))
		case in[afterColumn].IsNull(row):
			bad.Reason = fmt.Sprintf("its op is %s, but it has no row in after", text.Quote(op))
		default:
			o.order[row] = int32(row)
			if !in[beforeColumn].IsNull(row) {
				bad.Reason = o.explainMove(row)
			}
		}
		if bad.Reason != "" {
			out.Bad = append(out.Bad, bad)
		}
	}
}

// explainMove returns "" unless an update changes its key. Debezium writes a change to
// the table's own key as a deletion and an insertion, so this is some other.
func (o *opener) explainMove(row int) string {
	for _, i := range o.Key {
		before, after := o.envelopes.Columns[beforeColumn].Children[i], o.envelopes.Columns[afterColumn].Children[i]
		if !before.IsNull(row) && !after.IsNull(row) && vector.Compare(before, row, after, row) != 0 {
			return fmt.Sprintf("the update changes %s from %s to %s; declare the table's own key as the PRIMARY KEY",
				o.Columns[i].Name, text.Quote(string(text.Append(nil, before, row))), text.Quote(string(text.Append(nil, after, row))))
		}
	}
	return ""
}

func appendTimes(to, milliseconds *vector.Vector) {
	first := to.Len()
	to.Resize(first + milliseconds.Len())
	for row, n := range milliseconds.Ints {
		var ok bool
		if to.Ints[first+row], ok = timeOf(n, vector.Timestamp, 1e3); !ok || milliseconds.IsNull(row) {
			to.SetNull(first + row)
		}
	}
}

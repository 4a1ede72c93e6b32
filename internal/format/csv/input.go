package csv

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

type input struct {
	Options
	columns []vector.Field
	used    []int
	byName  map[string]int // columns by foldName
}

// NewInput returns a reader of CSV files that hold the given columns.
func NewInput(columns []vector.Field, options Options) (format.Input, error) {
	options, err := options.checked()
	if err != nil {
		return nil, err
	}
	if len(columns) == 0 {
		return nil, diag.New(diag.Invalid, "no column of the CSV file is declared").WithHint("declare at least one")
	}
	in := &input{Options: options, columns: columns, byName: make(map[string]int, len(columns))}
	for i, column := range columns {
		in.byName[foldName(column.Name)] = i
		if column.Type.Kind != vector.Null {
			in.used = append(in.used, i)
		}
	}
	return in, nil
}

// A layout says where one file's records start and what their fields are.
type layout struct {
	syntax
	start     int
	names     []string // of the fields that each record must have
	maxFields int      // those past the names must be empty
	positions []int    // the field of each declared column, or -1
}

func (l *layout) Start() int { return l.start }

type decoder struct {
	*input
	record record
}

func (in *input) NewDecoder() format.Decoder { return &decoder{input: in} }

// minRoom is how many rows the columns first make room for.
const minRoom = 256

func (d *decoder) Decode(fileLayout format.Layout, data []byte, out *format.Rows) {
	l, r := fileLayout.(*layout), &d.record
	out.Records, out.Bad = out.Records[:0], out.Bad[:0]
	out.Lines = bytes.Count(data, []byte("\n"))
	for _, v := range out.Columns {
		v.Reset()
	}
	for at, room := 0, 0; at < len(data); at = r.next {
		l.split(data, at, r)
		fits := r.verdict == sound && (len(r.fields) == len(l.names) || l.hasTrailingDelimiter(r))
		if r.isBlank() || !fits && strings.Trim(vector.View(data[at:r.end]), " \t") == "" {
			continue
		}
		row := len(out.Records)
		out.Records = append(out.Records, vector.Span{Start: int32(at), End: int32(r.end)})
		if row == room {
			room = max(minRoom, 2*room)
			for _, column := range d.used {
				out.Columns[column].Resize(room)
			}
		}
		if fits {
			d.convert(l, data, row, out)
			continue
		}
		for _, column := range d.used {
			out.Columns[column].SetNull(row)
		}
		out.Bad = append(out.Bad, format.BadRow{Row: row, Reason: l.explainShape(data, r)})
	}
	for _, v := range out.Columns {
		v.Resize(len(out.Records))
	}
}

func (l *layout) hasTrailingDelimiter(r *record) bool {
	return len(r.fields) > len(l.names) && len(r.fields) <= l.maxFields &&
		!slices.ContainsFunc(r.fields[len(l.names):], func(f field) bool { return f.start != f.end })
}

// convert stores the used fields of the current record.
func (d *decoder) convert(l *layout, data []byte, row int, out *format.Rows) {
	bad := false
	for _, column := range d.used {
		v := out.Columns[column]
		value := d.record.fields[l.positions[column]].value(data, &v.Arena)
		if value == d.NullText {
			v.SetNull(row)
		} else if !text.Parse(v, row, value) {
			if v.SetNull(row); !bad {
				out.Bad = append(out.Bad, format.BadRow{Row: row, Reason: d.explainValue(d.columns[column], value)})
			}
			bad = true
		}
	}
}

func (in *input) explainValue(column vector.Field, value string) string {
	reason := fmt.Sprintf("column %s: %s", column.Name, text.Explain(value, column.Type))
	switch strings.ToLower(value) {
	case "":
		return fmt.Sprintf("%s (only %s is NULL here, as null_text says)", reason, text.Quote(in.NullText))
	case "null", `\n`, "na", "n/a", "#n/a", "nan", "none", "nil", "-":
		return fmt.Sprintf("%s; if it means NULL, set null_text = '%s'", reason, value)
	default:
		return reason
	}
}

// explainShape says why a record's fields cannot be matched to the columns.
func (l *layout) explainShape(data []byte, r *record) string {
	count, width := len(r.fields), len(l.names)
	show := func(position int) string {
		value := text.Quote(r.fields[position].value(data, new(vector.Arena)))
		if position >= width || l.names[position] == "" {
			return fmt.Sprintf("%s in field %d", value, position+1)
		}
		return fmt.Sprintf("%s in column %s", value, text.Quote(l.names[position]))
	}
	switch {
	case r.verdict != sound:
		return fmt.Sprintf("%s opens a quote that is not closed, within %d MiB, before a delimiter or a line end: "+
			"put the whole value in quotes and double each quote inside it", show(count-1), maxQuoted>>20)
	case count < width:
		return fmt.Sprintf("the row has %d of %d fields, and ends after %s: add what is missing, "+
			"quote any value that holds a line break, and check that the delimiter is %q", count, width, show(count-1), l.delimiter)
	}
	fix := fmt.Sprintf("put quotes around any value that holds %q", l.delimiter)
	if l.delimiter == "," {
		fix += ", and write decimals with a point"
	}
	return fmt.Sprintf("the row has %d fields, not %d, and goes on after %s: %s", count, width, show(width-1), fix)
}

package csv

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/function"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

type input struct {
	Options
	columns []vector.Field
	used    []int
	byName  map[string]int // columns by foldName
	// hasOddNulls says that what stands for NULL could pass for a number or a time.
	hasOddNulls bool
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
	in.hasOddNulls = strings.ContainsAny(options.NullText+strings.Join(options.Missing, ""), "0123456789")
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
	hasCommas bool     // its first rows have decimal commas; this decides only whether a value stops the run
	alone     bool     // each record is a message, on which no other bears
	names     []string // of the fields that each record must have
	maxFields int      // those past the names must be empty
	positions []int    // the field of each declared column, or -1
}

func (l *layout) Start() int { return l.start }

type decoder struct {
	*input
	timestamps, dates *function.TimeReader // nil with no format

	record   record
	masks    []uint64 // see findStops
	stops    []int32
	fields   [][]field // of each used column
	allValid bool      // the data is UTF-8 throughout
	others   []int32   // rows that need a closer look
	scratch  []byte    // a value, respelled
	// These say that the current column may have a number like 1.234, and that it has a decimal comma.
	mayGuess, sawComma bool
}

func (in *input) NewDecoder() format.Decoder {
	return &decoder{
		input: in, fields: make([][]field, len(in.used)),
		timestamps: timeReader(in.TimestampFormat), dates: timeReader(in.DateFormat),
	}
}

// timeReader returns nil unless it is given a valid format.
func timeReader(format string) *function.TimeReader {
	reader, err := function.NewTimeReader(format)
	if format == "" || err != nil {
		return nil
	}
	return &reader
}

// noField stands for each field of a record that is not well formed. No real one is like it.
var noField = field{doubled: true}

func (d *decoder) Decode(fileLayout format.Layout, data []byte, out *format.Rows) {
	l := fileLayout.(*layout)
	out.Lines = bytes.Count(data, []byte("\n"))
	d.findFields(l, data, out)
	d.convertAll(l, data, out)
}

// convertAll fills the columns from the fields that were found.
func (d *decoder) convertAll(l *layout, data []byte, out *format.Rows) {
	for _, v := range out.Columns {
		v.Reset()
		v.Resize(len(out.Records))
	}
	// A delimiter that is not ASCII could cut a character in two.
	d.allValid = l.delimiter[0] < utf8.RuneSelf && utf8.Valid(data)
	for i, column := range d.used {
		d.convert(l, data, column, d.fields[i], out)
	}
	// A row keeps the reason of its first bad column, unless a later one stops the run.
	slices.SortStableFunc(out.Bad, func(a, b format.BadRow) int {
		return cmp.Or(a.Row-b.Row, int(function.Flag(b.Stops)-function.Flag(a.Stops)))
	})
	out.Bad = slices.CompactFunc(out.Bad, func(a, b format.BadRow) bool { return a.Row == b.Row })
}

// findFields finds the records, and the used fields of each.
func (d *decoder) findFields(l *layout, data []byte, out *format.Rows) {
	d.begin(out)
	r, stops := &d.record, d.findStops(l, data, out.Lines)
	for at := 0; at < len(data); at = r.next {
		if len(stops) > 0 {
			if at, stops = d.addPlainLines(l, data, at, stops, out); at == len(data) {
				break
			}
		}
		l.split(data, at, r)
		fits := l.fits(r)
		if r.isBlank() || !fits && strings.Trim(vector.View(data[at:r.end]), " \t") == "" {
			continue
		}
		if r.verdict != sound {
			d.assumeStray(l, data, out)
		}
		if !fits {
			out.Bad = append(out.Bad, format.BadRow{Row: len(out.Records), Reason: l.explainShape(data, r)})
		}
		d.addRecord(l, at, fits, out)
	}
}

func (d *decoder) begin(out *format.Rows) {
	out.Records, out.Bad, out.Assumed = out.Records[:0], out.Bad[:0], out.Assumed[:0]
	for i := range d.fields {
		d.fields[i] = d.fields[i][:0]
	}
}

// addRecord notes the current record, which starts at an offset, and its used fields.
func (d *decoder) addRecord(l *layout, at int, fits bool, out *format.Rows) {
	out.Records = append(out.Records, vector.Span{Start: int32(at), End: int32(d.record.end)})
	for i, column := range d.used {
		f := noField
		if fits {
			f = d.record.fields[l.positions[column]]
		}
		d.fields[i] = append(d.fields[i], f)
	}
}

func (l *layout) fits(r *record) bool {
	return r.verdict == sound && (len(r.fields) == len(l.names) || l.hasTrailingDelimiter(r))
}

func (l *layout) hasTrailingDelimiter(r *record) bool {
	return len(r.fields) > len(l.names) && len(r.fields) <= l.maxFields &&
		!slices.ContainsFunc(r.fields[len(l.names):], func(f field) bool { return f.start != f.end })
}

// explainShape says why a record's fields cannot be matched to the columns.
func (l *layout) explainShape(data []byte, r *record) string {
	count, width := len(r.fields), len(l.names)
	show := func(position int) string {
		value := text.Quote(r.fields[position].value(data, new(vector.Arena)))
		if position == count-1 {
			position += r.dropped
		}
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
	return fmt.Sprintf("the row has %d fields, not %d, and goes on after %s: %s", count+r.dropped, width, show(width-1), fix)
}

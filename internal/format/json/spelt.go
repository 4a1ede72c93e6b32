package json

import (
	"bytes"

	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/vector"
)

// A Spelling reads values that their producer writes in a way of its own.
type Spelling struct {
	// Read, which may be nil, is given the values of a scalar but for null, plain numbers
	// of a numeric type and ISO timestamps. A string comes without its quotes and escapes.
	Read func(v *vector.Vector, row int, value string, isString bool) Verdict
	// Inner is empty, or has a spelling for each of the type's Fields.
	Inner []Spelling
}

// A Verdict is what a [Spelling] made of a value. With the zero one it is read as any other is.
type Verdict struct {
	Stored bool
	// Why and Stops are as in a [format.BadRow], without the column.
	Why   string
	Stops bool
}

// NewSpeltDecoder returns a decoder of lines, which takes a nil layout.
func NewSpeltDecoder(columns []vector.Field, row Spelling) format.Decoder {
	d := newDecoder(vector.StructOf(columns...))
	d.root.spell(row)
	return d
}

func (f *field) spell(s Spelling) {
	f.read = s.Read
	for i, inner := range s.Inner {
		f.children[i].spell(inner)
	}
}

// convertSpelt reports whether the field's spelling has settled a value other than null.
func (d *decoder) convertSpelt(f *field, v *vector.Vector, row int) bool {
	t := f.tokens[row]
	value, isString := d.text[t.start:t.end], d.text[t.start] == '"'
	if isString {
		var ok bool
		if value, ok = contents(&v.Arena, value); !ok {
			return false
		}
	}
	verdict, count := f.read(v, row, value, isString), len(d.out.Bad)
	if verdict.Why == "" {
		return verdict.Stored
	}
	if d.reject(f, v, row, verdict.Why); len(d.out.Bad) > count {
		d.out.Bad[count].Stops = verdict.Stops
	}
	return true
}

// AppendLine appends a record as a line that gives one row, whatever it holds.
func AppendLine(lines, record []byte) []byte {
	if len(bytes.TrimSpace(record)) == 0 {
		return append(lines, "?\n"...)
	}
	return append(appendAsLine(lines, record), '\n')
}

// AppendRecords appends where the records are in data that a decoder could be given.
func AppendRecords(records []vector.Span, l format.Layout, data []byte) []vector.Span {
	if _, isLoose := l.(loose); isLoose {
		return appendLooseRecords(records, data)
	}
	at := 0
	for line := range bytes.Lines(data) {
		if record := trimEnd(line); len(record) > 0 {
			records = append(records, vector.Span{Start: int32(at), End: int32(at + len(record))})
		}
		at += len(line)
	}
	return records
}

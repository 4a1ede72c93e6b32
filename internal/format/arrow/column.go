package arrow

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/reprise/reprise/vector"
)

var (
	errEndOfDay = errors.New("has the TIME 24:00:00, which Arrow cannot hold; cast it to VARCHAR")
	errTooLarge = errors.New("has over 2 GiB in 1,024 rows, which Arrow cannot hold; select less of it")
)

// A column gathers the buffers of one field of a record batch. What is under a
// NULL is written as zeros, so equal rows give equal bytes.
type column struct {
	kind     vector.Kind
	children []*column

	rows, nulls int
	validity    []byte // empty until there is a NULL
	offsets     []byte
	values      []byte

	hidden []bool           // the NULLs of the rows being added, with those of the structs around them
	parts  []*vector.Vector // an INTERVAL's fields
}

func newColumns(fields []vector.Field) []*column {
	columns := make([]*column, len(fields))
	for i, field := range fields {
		children := childrenOf(field.Type)
		columns[i] = &column{kind: field.Type.Kind, children: newColumns(children)}
		if field.Type.Kind == vector.Interval {
			columns[i].parts = vector.NewBatch(vector.TypesOf(children), nil).Columns
		}
		columns[i].reset()
	}
	return columns
}

func (c *column) reset() {
	c.rows, c.nulls, c.validity, c.values = 0, 0, c.validity[:0], c.values[:0]
	if layout := vector.Of(c.kind).Layout(); layout == vector.Strings || layout == vector.Spans {
		c.offsets = append(c.offsets[:0], 0, 0, 0, 0)
	}
	for _, child := range c.children {
		child.reset()
	}
}

func (c *column) bytes() int {
	total := len(c.offsets) + len(c.values)
	for _, child := range c.children {
		total += child.bytes()
	}
	return total
}

// add appends rows [from, to) of v. Outer, unless nil, says which of them are in a struct that is NULL.
func (c *column) add(v *vector.Vector, from, to int, outer []bool) (err error) {
	if c.kind == vector.Null {
		c.rows, c.nulls = c.rows+to-from, c.nulls+to-from
		return nil
	}
	nulls := c.nullsOf(v, from, to, outer)
	switch c.kind {
	case vector.Boolean:
		c.addBooleans(v.Ints[from:to], nulls)
	case vector.Varchar, vector.Blob:
		err = c.addStrings(v.Strings[from:to], nulls)
	case vector.List, vector.Map:
		err = c.addSpans(v.Spans[from:to], v.Children[0], nulls)
	case vector.Struct:
		err = addAll(c.children, v.Children, from, to, nulls)
	case vector.Interval:
		err = addAll(c.children, c.split(v.Wides[from:to]), 0, to-from, nulls)
	default:
		err = c.addFixed(v, from, to, nulls)
	}
	c.addValidity(to-from, nulls)
	return err
}

func addAll(columns []*column, vectors []*vector.Vector, from, to int, outer []bool) error {
	for i, c := range columns {
		if err := c.add(vectors[i], from, to, outer); err != nil {
			return err
		}
	}
	return nil
}

// nullsOf returns a flag for each of the rows, or nil if none is NULL.
func (c *column) nullsOf(v *vector.Vector, from, to int, outer []bool) []bool {
	if len(v.Nulls) == 0 || !slices.Contains(v.Nulls[from:to], true) {
		return outer
	}
	c.hidden = append(c.hidden[:0], v.Nulls[from:to]...)
	for i, null := range outer {
		c.hidden[i] = c.hidden[i] || null
	}
	return c.hidden
}

func (c *column) addValidity(rows int, nulls []bool) {
	first := c.rows
	if c.rows += rows; nulls == nil && c.nulls == 0 {
		return
	}
	for len(c.validity) < (c.rows+7)/8 {
		c.validity = append(c.validity, 0xFF)
	}
	for i, null := range nulls {
		if row := uint(first + i); null {
			c.validity[row/8] &^= 1 << (row % 8)
			c.nulls++
		}
	}
}

// extend lengthens a buffer, and returns the new part, whose contents are arbitrary.
func extend(buffer *[]byte, n int) []byte {
	old := len(*buffer)
	*buffer = vector.Resized(*buffer, old+n)
	return (*buffer)[old:]
}

func (c *column) addBooleans(values []int64, nulls []bool) {
	clear(extend(&c.values, (c.rows+len(values)+7)/8-len(c.values)))
	for i, value := range values {
		if row := uint(c.rows + i); nulls == nil || !nulls[i] {
			c.values[row/8] |= byte(value) << (row % 8)
		}
	}
}

func (c *column) addStrings(values []string, nulls []bool) error {
	offsets, end, run := extend(&c.offsets, 4*len(values)), len(c.values), 0
	for i, value := range values {
		if nulls == nil || !nulls[i] {
			end += len(value)
		} else {
			c.values, run = vector.Concatenate(c.values, values[run:i]), i+1
		}
		binary.LittleEndian.PutUint32(offsets[4*i:], uint32(end))
	}
	if end > math.MaxInt32 {
		return errTooLarge
	}
	c.values = vector.Concatenate(c.values, values[run:])
	return nil
}

// addSpans adds the elements of neighbouring lists at once.
func (c *column) addSpans(spans []vector.Span, elements *vector.Vector, nulls []bool) error {
	child, offsets := c.children[0], extend(&c.offsets, 4*len(spans))
	end, run := child.rows, vector.Span{}
	for i, span := range spans {
		if (nulls == nil || !nulls[i]) && span.End > span.Start {
			if span.Start != run.End {
				if err := child.add(elements, int(run.Start), int(run.End), nil); err != nil {
					return err
				}
				run.Start = span.Start
			}
			run.End, end = span.End, end+int(span.End-span.Start)
		}
		binary.LittleEndian.PutUint32(offsets[4*i:], uint32(end))
	}
	if end > math.MaxInt32 {
		return errTooLarge
	}
	return child.add(elements, int(run.Start), int(run.End), nil)
}

func (c *column) split(intervals []vector.Int128) []*vector.Vector {
	for _, part := range c.parts {
		part.Resize(len(intervals))
	}
	for i, interval := range intervals {
		period := interval.Period()
		c.parts[0].Ints[i], c.parts[1].Ints[i], c.parts[2].Ints[i] = int64(period.Months), int64(period.Days), period.Micros
	}
	return c.parts
}

func (c *column) addFixed(v *vector.Vector, from, to int, nulls []bool) error {
	size := width(c.kind)
	out := extend(&c.values, size*(to-from))
	switch v.Layout() {
	case vector.Floats:
		putFloats(out, v.Floats[from:to], size)
	case vector.Wides:
		putWides(out, v.Wides[from:to], size)
	default:
		putInts(out, v.Ints[from:to], size)
	}
	for i, null := range nulls {
		if null {
			clear(out[size*i : size*(i+1)])
		}
	}
	for at := 0; c.kind == vector.Time && at < len(out); at += size {
		if int64(binary.LittleEndian.Uint64(out[at:])) >= vector.Day {
			return errEndOfDay
		}
	}
	return nil
}

func putInts(out []byte, values []int64, size int) {
	switch size {
	case 1:
		for i, value := range values {
			out[i] = byte(value)
		}
	case 2:
		for i, value := range values {
			binary.LittleEndian.PutUint16(out[2*i:], uint16(value))
		}
	case 4:
		for i, value := range values {
			binary.LittleEndian.PutUint32(out[4*i:], uint32(value))
		}
	case 8:
		for i, value := range values {
			binary.LittleEndian.PutUint64(out[8*i:], uint64(value))
		}
	default:
		for i, value := range values {
			binary.LittleEndian.PutUint64(out[16*i:], uint64(value))
			binary.LittleEndian.PutUint64(out[16*i+8:], uint64(value>>63))
		}
	}
}

func putFloats(out []byte, values []float64, size int) {
	for i, value := range values {
		if value = vector.OneNaN(value); size == 4 {
			binary.LittleEndian.PutUint32(out[4*i:], math.Float32bits(float32(value)))
		} else {
			binary.LittleEndian.PutUint64(out[8*i:], math.Float64bits(value))
		}
	}
}

func putWides(out []byte, values []vector.Int128, size int) {
	for i, value := range values {
		binary.LittleEndian.PutUint64(out[size*i:], value.Lo)
		binary.LittleEndian.PutUint64(out[size*i+8:], uint64(value.Hi))
		for at := 16; at < size; at += 8 {
			binary.LittleEndian.PutUint64(out[size*i+at:], uint64(value.Hi>>63))
		}
	}
}

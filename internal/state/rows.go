package state

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/vector"
)

// Rows holds rows of one shape, each a fixed number of words: the NULL flags,
// then a word for each column (two for 128 bits). Strings and nested values are
// in a heap, after their length. The zero value is empty.
type Rows struct {
	words []uint64
	heap  []byte
}

const lengthBytes = 4

func (r *Rows) inHeap(offset uint64) []byte {
	return r.heap[offset+lengthBytes:][:binary.LittleEndian.Uint32(r.heap[offset:])]
}

// A Shape says where each column of a [Rows] is.
type Shape struct {
	offsets []int
	width   int
}

// NewShape returns the shape of rows with the given columns.
func NewShape(columns []vector.Type) *Shape {
	s := &Shape{width: len(columns)/64 + 1}
	for _, t := range columns {
		if s.offsets, s.width = append(s.offsets, s.width), s.width+1; t.Layout() == vector.Wides {
			s.width++
		}
	}
	return s
}

// Append adds rows [from, to) of the columns to r.
func (s *Shape) Append(r *Rows, columns []*vector.Vector, from, to int) {
	base := len(r.words)
	r.words = vector.Resized(r.words, base+(to-from)*s.width)
	added := r.words[base:]
	clear(added)
	for column, v := range columns {
		r.store(added[s.offsets[column]:], s.width, v, from, to)
		if len(v.Nulls) == 0 {
			continue
		}
		for i, null := range v.Nulls[from:to] {
			if null {
				added[i*s.width+column/64] |= 1 << (column % 64)
			}
		}
	}
}

// store puts one column's values in every stride-th word.
func (r *Rows) store(words []uint64, stride int, v *vector.Vector, from, to int) {
	switch v.Layout() {
	case vector.Ints:
		for i, n := range v.Ints[from:to] {
			words[i*stride] = uint64(n)
		}
	case vector.Floats:
		for i, x := range v.Floats[from:to] {
			words[i*stride] = math.Float64bits(x)
		}
	case vector.Wides:
		for i, wide := range v.Wides[from:to] {
			words[i*stride], words[i*stride+1] = uint64(wide.Hi), wide.Lo
		}
	case vector.Strings:
		v.Warm()
		heap := r.heap
		for i, s := range v.Strings[from:to] {
			if words[i*stride] = uint64(len(heap)); !v.IsNull(from + i) {
				heap = append(binary.LittleEndian.AppendUint32(heap, uint32(len(s))), s...)
			}
		}
		r.heap = heap
	default:
		for i := range to - from {
			at := len(r.heap)
			words[i*stride], r.heap = uint64(at), AppendExact(append(r.heap, make([]byte, lengthBytes)...), v, from+i)
			binary.LittleEndian.PutUint32(r.heap[at:], uint32(len(r.heap)-at-lengthBytes))
		}
	}
}

// A Row is one row of a [Rows]. The zero value is NULL in every column.
type Row struct {
	rows *Rows
	at   int
}

// Row returns a row of r by its number.
func (s *Shape) Row(r *Rows, number int) Row { return Row{r, number * s.width} }

// Gather replaces the contents of out with the columns of the rows, from
// column first on. Strings point into the rows.
func (s *Shape) Gather(out []*vector.Vector, first int, rows []Row) {
	for i, v := range out {
		v.Reset()
		v.Resize(len(rows))
		flagWord, flag, offset, layout := (first+i)/64, uint64(1)<<((first+i)%64), s.offsets[first+i], v.Layout()
		for row, r := range rows {
			if r.rows == nil || r.rows.words[r.at+flagWord]&flag != 0 {
				v.SetNull(row)
				continue
			}
			switch word := r.rows.words[r.at+offset]; layout {
			case vector.Ints:
				v.Ints[row] = int64(word)
			case vector.Strings:
				v.Strings[row] = vector.View(r.rows.inHeap(word))
			case vector.Floats:
				v.Floats[row] = math.Float64frombits(word)
			case vector.Wides:
				v.Wides[row] = vector.Int128{Hi: int64(word), Lo: r.rows.words[r.at+offset+1]}
			default:
				readValue(r.rows.inHeap(word), v, row)
			}
		}
	}
}

// ReserveLike gives an empty r the room for about as many rows as another has.
func (r *Rows) ReserveLike(other *Rows) {
	if r.words = slices.Grow(r.words, len(other.words)); cap(r.heap) < len(other.heap) {
		r.heap = make([]byte, 0, len(other.heap)+len(other.heap)/8)
	}
}

// Reset removes every row and keeps the memory.
func (r *Rows) Reset() { r.words, r.heap = r.words[:0], r.heap[:0] }

// Bytes returns how much memory the rows take.
func (r *Rows) Bytes() int64 { return int64(8*len(r.words) + len(r.heap)) }

// Code describes r for a checkpoint.
func (r *Rows) Code(c *codec.Coder) {
	codec.Slice(c, &r.words, func(word *uint64, c *codec.Coder) { codec.Word(c, word) })
	codec.String(c, &r.heap)
}

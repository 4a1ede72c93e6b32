package json

import (
	"slices"

	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/vector"
)

// convertStrings first takes every value to be a string of plain ASCII, and then
// returns to those that may not be. That keeps branches on each one's contents
// out of the loop, and deals with the rest in runs of one sort.
func (d *decoder) convertStrings(f *field, v *vector.Vector) {
	odd, foreign := d.sortStrings(f.tokens, v.Strings)
	if !d.allValid(f.tokens, foreign) {
		for _, row := range foreign {
			d.convertValue(f, v, int(row))
		}
	}
	for _, row := range odd {
		if t := f.tokens[row]; t.starts(d.data, '"') {
			var ok bool
			if v.Strings[row], ok = contents(&v.Arena, d.text[t.start:t.end]); ok {
				continue
			}
		}
		d.convertValue(f, v, int(row))
	}
}

// sortStrings stores what stands between the quotes of each string. It returns the
// rows for which that is right only if it is valid UTF-8, as foreign, and those
// that are long, escaped or not strings, as odd.
func (d *decoder) sortStrings(tokens []token, values []string) (odd, foreign []int32) {
	n := len(tokens)
	d.doubtful = slices.Grow(d.doubtful[:0], 2*n)
	rows, values := d.doubtful[:2*n], values[:n]
	odds, foreigns := 0, n
	for row, t := range tokens {
		start, length := int(t.start)+1, int(t.end-t.start)-2
		rows[odds] = int32(row)
		if !t.starts(d.data, '"') || length > visibleBits {
			odds++
			continue
		}
		values[row] = d.data.text(start, length)
		inside := uint64(1)<<(length&63) - 1
		rows[foreigns] = int32(row)
		if d.stops.bitsFrom(start)&inside != 0 {
			odds++
		}
		if d.foreign.bitsFrom(start)&inside != 0 {
			foreigns++
		}
	}
	return rows[:odds], rows[n:foreigns]
}

// allValid reports whether the given strings, of at most visibleBits bytes each,
// are valid UTF-8. It checks them as one text, in which their quotes part them.
func (d *decoder) allValid(tokens []token, rows []int32) bool {
	const step = format.Padding
	d.scratch = slices.Grow(d.scratch[:0], len(rows)*step)
	joined, length := d.scratch[:len(rows)*step], 0
	for _, row := range rows {
		t := tokens[row]
		*(*[step]byte)(joined[length:]) = *d.data.block(int(t.start) + 1)
		length += int(t.end-t.start) - 1
	}
	return validUTF8(joined[:length])
}

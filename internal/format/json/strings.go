package json

import (
	"strings"

	"github.com/segmentio/asm/utf8"

	"github.com/reprise/reprise/vector"
)

// shortString is the most bytes, with the closing quote, of a string that is packed.
const shortString = 32

// convertStrings packs short strings side by side, where one pass checks them all, and where
// operators find them without going back to the chunk. It then returns to the other rows.
func (d *decoder) convertStrings(f *field, v *vector.Vector) {
	values := v.Strings[:len(f.tokens)]
	room := min(shortString*len(values), len(d.text)) + shortString
	packed, others := d.packStrings(f.tokens, values, v.Arena.Reserve(room)[:room])
	joined := v.Arena.Commit(packed)
	if !utf8.Valid(packed) {
		for row := range values {
			d.convertValue(f, v, row)
		}
		return
	}
	for _, row := range appendEscaped(others, values, joined) {
		if t := f.tokens[row]; t.starts(d.data, '"') {
			var ok bool
			if values[row], ok = contents(&v.Arena, d.text[t.start:t.end]); ok {
				continue
			}
		}
		d.convertValue(f, v, int(row))
	}
}

// packStrings copies what stands between the quotes of each short string, and a quote to part
// it from the next. It returns the rows of the other tokens, which it takes for empty strings.
func (d *decoder) packStrings(tokens []token, values []string, room []byte) (packed []byte, others []int32) {
	d.doubtful = vector.Resized(d.doubtful, len(tokens))
	others, values = d.doubtful, values[:len(tokens)]
	from, to, at, count := d.data, bufferOf(room), 0, 0
	for row, t := range tokens {
		length := int(t.end-t.start) - 2
		if uint(length) >= shortString || t.match >= repeated || from.at(int(t.start)) != '"' {
			room[at], values[row], others[count] = '"', "", int32(row)
			at, count = at+1, count+1
			continue
		}
		to.copyShort(at, from, int(t.start)+1)
		values[row] = to.text(at, length)
		at += length + 1
	}
	return room[:at], others[:count]
}

// appendEscaped appends the rows of the packed strings that have a backslash.
func appendEscaped(rows []int32, values []string, joined string) []int32 {
	for row := 0; ; {
		before := strings.IndexByte(joined, '\\')
		if before < 0 {
			return rows
		}
		passed := 0
		for ; passed <= before; row++ {
			passed += len(values[row]) + 1
		}
		rows, joined = append(rows, int32(row-1)), joined[passed:]
	}
}

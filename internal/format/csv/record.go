package csv

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"

	"github.com/reprise/reprise/vector"
)

// maxQuoted is the most bytes between two quotes. It bounds how long a stray
// quote can hold back the rows after it.
const maxQuoted = 8 << 20

// keptFields is more than any header has. A record of nothing but delimiters would else take 12 times its size.
const keptFields = maxHeadBytes + 4

// A syntax finds the fields and records of one delimiter. All the data that its
// methods take ends with a newline, so they can look ahead within a line.
type syntax struct{ delimiter string }

// A field locates one value, without its quotes.
type field struct {
	start, end      int32
	quoted, doubled bool // doubled: it holds "" for "
}

// A verdict says how a quote, or the record that holds it, ends.
type verdict uint8

const (
	sound   verdict = iota
	stray           // the quote is never properly closed
	pending         // as stray, unless more data closes it
)

// A record is the result of [syntax.split]. It can be reused.
type record struct {
	fields  []field // after a stray quote, the last is the rest of its line
	dropped int     // how many more fields it has than keptFields
	end     int     // before the line ending
	next    int     // after it
	verdict verdict
}

// split reads the record that starts at the given offset.
//
// A record with a stray quote ends with the line of that quote. The rows after
// it are therefore kept, and it ends in the same place wherever the data is cut.
func (s syntax) split(data []byte, at int, r *record) {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	first, fields := s.delimiter[0], r.fields[:0]
	firsts, from := uint64(first)*ones, at
	for r.verdict, r.dropped = sound, 0; ; at += len(s.delimiter) {
		if len(fields) == keptFields {
			fields = r.dropOne(fields)
		}
		start := at
		if c := data[at]; c == '"' || c == ' ' && data[at+1] == '"' && first != ' ' {
			if c == ' ' {
				at++
			}
			var f field
			f, at, r.verdict = s.closeQuote(data, at+1)
			if r.verdict != sound {
				at = start + bytes.IndexByte(data[start:], '\n')
				f = field{start: int32(start), end: int32(trimReturns(data, start, at))}
			}
			if fields = append(fields, f); data[at] == '\n' {
				break
			}
			continue
		}
		for ; ; at++ {
			for ; at+8 <= len(data); at += 8 {
				word := binary.LittleEndian.Uint64(data[at : at+8])
				x, y := word^firsts, word^'\n'*ones
				if hits := ((x-ones)&^x | (y-ones)&^y) & tops; hits != 0 {
					at += bits.TrailingZeros64(hits) >> 3
					break
				}
			}
			if data[at] == '\n' || s.separates(data, at) {
				break
			}
		}
		if data[at] == '\n' {
			fields = append(fields, field{start: int32(start), end: int32(trimReturns(data, start, at))})
			break
		}
		fields = append(fields, field{start: int32(start), end: int32(at)})
	}
	r.fields, r.end, r.next = fields, trimReturns(data, from, at), at+1
}

// dropOne makes room for a field, and keeps one that shows the record not to be blank.
func (r *record) dropOne(fields []field) []field {
	last := len(fields) - 1
	if r.dropped++; !fields[last].isBlank() {
		fields[last-1] = fields[last]
	}
	return fields[:last]
}

func (f field) isBlank() bool { return !f.quoted && f.start == f.end }

func (s syntax) separates(data []byte, at int) bool {
	return data[at] == s.delimiter[0] && (len(s.delimiter) == 1 || strings.HasPrefix(vector.View(data[at:]), s.delimiter))
}

// trimReturns moves the end of a line back over any carriage returns.
func trimReturns(data []byte, start, end int) int {
	for end > start && data[end-1] == '\r' {
		end--
	}
	return end
}

// closeQuote reads quoted text from start on, and returns the offset of the
// delimiter or newline after it.
func (s syntax) closeQuote(data []byte, start int) (f field, at int, v verdict) {
	f = field{start: int32(start), quoted: true}
	for at = start; ; at += 2 {
		distance := bytes.IndexByte(data[at:], '"')
		if distance < 0 {
			if len(data)-start > maxQuoted {
				return f, 0, stray
			}
			return f, 0, pending
		}
		if at += distance; data[at+1] != '"' {
			break
		}
		f.doubled = true
	}
	if f.end = int32(at); at-start > maxQuoted {
		return f, 0, stray
	}
	for at++; !s.separates(data, at); at++ {
		if data[at] == ' ' {
			continue
		}
		for data[at] == '\r' {
			at++
		}
		if data[at] != '\n' {
			return f, 0, stray
		}
		break
	}
	return f, at, sound
}

// value returns the field's text, which lives in data or in the arena.
func (f field) value(data []byte, arena *vector.Arena) string {
	if f.doubled {
		return undouble(data[f.start:f.end], arena)
	}
	return vector.View(data[f.start:f.end])
}

func undouble(quoted []byte, arena *vector.Arena) string {
	plain := arena.Reserve(len(quoted))
	for i := 0; i < len(quoted); i++ {
		if plain = append(plain, quoted[i]); quoted[i] == '"' {
			i++
		}
	}
	return arena.Commit(plain)
}

// isBlank reports whether the record holds nothing but delimiters.
func (r *record) isBlank() bool {
	for _, f := range r.fields {
		if !f.isBlank() {
			return false
		}
	}
	return true
}

// wholeLines returns data without any last line that has no newline yet.
func wholeLines(data []byte) []byte { return data[:bytes.LastIndexByte(data, '\n')+1] }

// Cut implements [format.Layout].
func (s syntax) Cut(data []byte) int {
	data = wholeLines(data)
	if bytes.IndexByte(data, '"') < 0 {
		return len(data)
	}
	var r record
	for at := s.lateBoundary(data); ; at = r.next {
		quote := bytes.IndexByte(data[at:], '"')
		if quote < 0 {
			return len(data)
		}
		at += len(wholeLines(data[at : at+quote]))
		if s.split(data, at, &r); r.verdict == pending {
			return at
		}
	}
}

// lateBoundary returns the start of a record, near the end of data if it can,
// so that Cut need not parse a file that is full of quotes.
//
// Suppose that a quote is open at the start of some line. If what follows would
// make it stray, its record ended earlier, and the lines since then hold no
// quote that could stay open. Either way, that line starts a record.
func (s syntax) lateBoundary(data []byte) int {
	for reach := 64; reach < len(data); reach *= 4 {
		line := len(wholeLines(data[:len(data)-reach]))
		if _, _, v := s.closeQuote(data, line); v == stray {
			return line
		}
	}
	return 0
}

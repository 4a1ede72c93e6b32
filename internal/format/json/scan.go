package json

import "math/bits"

// MaxDepth is how deeply objects and arrays may nest, counting the row itself.
const MaxDepth = 10_000

// The functions that scan take a position and return the one past what they
// read. A negative result is a failure, which [decoder.fail] has described.

// container scans the object or array that opens at pos, and gives the tokens of
// wanted keys to the given row. It starts from the guess in opening, and mends it.
// Most of the decoder's time is spent here, so the usual values are read in line.
func (d *decoder) container(pos int, in *scope, opening **lead, row, depth int) int {
	if depth > MaxDepth {
		return d.fail(pos, lessDepth)
	}
	data, l := d.data, *opening
	// The lead of an array does not tell whether the array is empty.
	if end := pos + len(l.text); l.startsAt(data, pos) && l.endsAt(data, pos) &&
		data.at(end) > ' ' && data.at(end) != ']' {
		pos = end
	} else {
		if l, pos = d.follow(pos, in, nil); l == nil {
			return pos
		}
		*opening = l
	}
	for {
		start := pos
		switch c := data.at(pos); {
		case c == '"':
			if pos = d.stops.nextStop(pos + 1); data.at(pos) == '"' {
				pos++
			} else if pos = d.skipString(pos); pos < 0 {
				return pos
			}
		case c-'-' <= '9'-'-':
			// The end is sought without waiting for the sign, the only one of these
			// bytes below the point. A leading zero is left to skipNumber.
			digits := pos + int((uint(c)-'.')>>(bits.UintSize-1))
			pos = data.skipDigits(pos + 1)
			plain := isDigit(data.at(digits)) && uint16(data.word(digits))&0xf0ff != '0'|'0'<<8
			if plain && data.at(pos) == '.' {
				digits = pos + 1
				pos = data.skipDigits(digits)
				plain = pos > digits
			}
			if !plain || data.at(pos)|0x20 == 'e' {
				if pos = d.skipNumber(start); pos < 0 {
					return pos
				}
			}
		case c|0x20 == '{':
			switch f := l.field; {
			case c == '[':
				pos = d.container(pos, &d.arrays, &l.inner[0], row, depth+1)
			case f != nil && f.scope != nil && (f.tokens[row].end == 0 || f.contest(row, l.match)):
				pos = d.container(pos, f.scope, &f.opening, row, depth+1)
			default:
				pos = d.container(pos, &d.objects, &l.inner[1], row, depth+1)
			}
			if pos < 0 {
				return pos
			}
		case isSpace(c):
			pos++
			continue
		default:
			want := &literals[c>>3&3]
			if data.word(pos)&want.mask != want.word {
				return d.fail(pos, "a value")
			}
			pos += want.length
		}
		if f := l.field; f != nil {
			if t := &f.tokens[row]; t.end == 0 || f.contest(row, l.match) {
				*t = token{int32(start), int32(pos), l.match}
			}
		}

		if next := l.next; next.startsAt(data, pos) && next.endsAt(data, pos) {
			l, pos = next, pos+len(next.text)
			continue
		}
		if data.at(pos) == in.closer {
			return pos + 1
		}
		if l, pos = d.follow(pos, in, l); l == nil {
			return pos
		}
	}
}

// A literal is true, false or null, as the first bytes of a word.
type literal struct {
	word, mask uint64
	length     int
}

const nullWord = 'n' | 'u'<<8 | 'l'<<16 | 'l'<<24

// literals is indexed by the two bits in which f, n and t differ. A table spares
// a branch on which it is, and that is hard to predict.
var literals = [4]literal{
	{'f' | 'a'<<8 | 'l'<<16 | 's'<<24 | 'e'<<32, 1<<40 - 1, 5},
	{nullWord, 1<<32 - 1, 4},
	{'t' | 'r'<<8 | 'u'<<16 | 'e'<<24, 1<<32 - 1, 4},
	{word: 1},
}

// skipScalar passes over a string, number or literal that is known to be well formed.
func (d *decoder) skipScalar(pos int) int {
	switch c := d.data.at(pos); {
	case c == '"':
		return d.skipString(pos + 1)
	case c > '9':
		return pos + literals[c>>3&3].length
	default:
		return d.skipNumber(pos)
	}
}

// skipString scans the rest of a string, from a position inside it.
func (d *decoder) skipString(pos int) int {
	data := d.data
	for {
		pos = d.stops.nextStop(pos)
		switch data.at(pos) {
		case '"':
			return pos + 1
		case '\\':
			pos++
		default:
			return d.fail(pos, `a closing quote, or an escape such as \t in place of a control character`)
		}
		if data.at(pos) == 'u' {
			for range 4 {
				if pos++; hexValues[data.at(pos)] < 0 {
					return d.fail(pos, `four hexadecimal digits after \u`)
				}
			}
		} else if unescaped[data.at(pos)] == 0 {
			return d.fail(pos, `one of "\/bfnrtu after a backslash`)
		}
		pos++
	}
}

// skipNumber scans a number of any form.
func (d *decoder) skipNumber(pos int) int {
	data, expected := d.data, "a value"
	if data.at(pos) == '-' {
		pos, expected = pos+1, "a digit"
	}
	switch c := data.at(pos); {
	case c == '0':
		pos++
	case isDigit(c):
		pos = data.skipDigits(pos)
	default:
		return d.fail(pos, expected)
	}
	if data.at(pos) == '.' {
		if pos++; !isDigit(data.at(pos)) {
			return d.fail(pos, "a digit")
		}
		pos = data.skipDigits(pos)
	}
	if data.at(pos)|0x20 == 'e' {
		if pos++; data.at(pos) == '+' || data.at(pos) == '-' {
			pos++
		}
		if !isDigit(data.at(pos)) {
			return d.fail(pos, "a digit")
		}
		pos = data.skipDigits(pos)
	}
	return pos
}

// fail notes that the syntax broke at pos.
func (d *decoder) fail(pos int, expected string) int {
	d.brokenAt, d.expected = pos, expected
	return -1
}

// nonDigits sets the high bit of the first byte that is not a digit, and of no
// byte before it.
func nonDigits(word uint64) uint64 {
	word ^= '0' * ones
	return (word + (0x80-10)*ones | word) & highs
}

func (b buffer) skipDigits(pos int) int {
	for {
		if others := nonDigits(b.word(pos)); others != 0 {
			return pos + bits.TrailingZeros64(others)>>3
		}
		pos += 8
	}
}

func (b buffer) skipSpace(pos int) int {
	for isSpace(b.at(pos)) {
		pos++
	}
	return pos
}

// isSpace leaves out the newline, which ends a record.
func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\t' || c == '\r') }

func isDigit(c byte) bool { return c-'0' < 10 }

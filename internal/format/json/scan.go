package json

import "math/bits"

// MaxDepth is how deeply objects and arrays may nest, counting the row itself.
const MaxDepth = 10_000

// The functions that scan take a position and return the one past what they
// read. A negative result is a failure, which [decoder.fail] has described.

// container scans the object or array that opens at pos, and gives the tokens of
// wanted keys to the given row. It starts from the guess in opening, and mends it.
func (d *decoder) container(pos int, in *scope, opening **lead, row, depth int) int {
	if depth > MaxDepth {
		return d.fail(pos, "")
	}
	data := d.data
	l := *opening
	if l.isAt(data, pos) && data.at(pos+len(l.text)) > ' ' && data.at(pos+len(l.text)) != ']' {
		pos += len(l.text)
	} else {
		if l, pos = d.follow(pos, in, nil); l == nil {
			return pos
		}
		*opening = l
	}
	for {
		f := l.field
		if f != nil && f.tokens[row].end != 0 && !f.contest(row, l.match) {
			f = nil
		}
	value:
		start := pos
		switch c := data.at(pos); {
		case c == '"':
			if pos = d.stops.nextStop(pos + 1); data.at(pos) == '"' {
				pos++
			} else if pos = d.skipString(pos); pos < 0 {
				return pos
			}
		case c-'1' < 9:
			pos = data.skipDigits(pos + 1)
			if data.at(pos) == '.' && isDigit(data.at(pos+1)) {
				pos = data.skipDigits(pos + 2)
			}
			if data.at(pos)|0x20 == 'e' {
				if pos = d.skipNumber(start); pos < 0 {
					return pos
				}
			}
		case c|0x20 == '{':
			switch {
			case c == '[':
				pos = d.container(pos, &d.arrays, &l.inner[0], row, depth+1)
			case f != nil && f.scope != nil:
				pos = d.container(pos, f.scope, &f.opening, row, depth+1)
			default:
				pos = d.container(pos, &d.objects, &l.inner[1], row, depth+1)
			}
			if pos < 0 {
				return pos
			}
		case c >= 'f':
			n := data.literalLength(pos)
			if n == 0 {
				return d.fail(pos, "a value")
			}
			pos += n
		case isSpace(c):
			pos++
			goto value
		default:
			if pos = d.skipNumber(pos); pos < 0 {
				return pos
			}
		}
		if f != nil {
			f.tokens[row] = token{int32(start), int32(pos), l.match}
		}

		if next := l.next; next.startsAt(data, pos) && (len(next.text) <= headSize || next.continuesAt(data, pos)) {
			l, pos = next, pos+len(next.text)
		} else if data.at(pos) == in.closer {
			return pos + 1
		} else if l, pos = d.follow(pos, in, l); l == nil {
			return pos
		}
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
				if pos++; hexValue(data.at(pos)) < 0 {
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

// fail notes that the syntax broke at pos. An empty expectation stands for
// nesting past the limit.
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

// literalLength returns the length of the true, false or null at pos, or 0. It
// does not branch on which, since data makes that hard to predict.
func (b buffer) literalLength(pos int) int {
	word, n := b.word(pos), 0
	if uint32(word) == 't'|'r'<<8|'u'<<16|'e'<<24 {
		n = 4
	}
	if uint32(word) == 'n'|'u'<<8|'l'<<16|'l'<<24 {
		n = 4
	}
	if word<<24 == ('f'|'a'<<8|'l'<<16|'s'<<24|'e'<<32)<<24 {
		n = 5
	}
	return n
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

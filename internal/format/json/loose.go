package json

import (
	"bytes"

	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/vector"
)

// loose is the layout of a file whose records are not lines: the elements of
// arrays, or objects that are spread over several lines.
type loose struct{ start int }

func (l loose) Start() int { return l.start }

func (loose) Cut(data []byte) int {
	for at := 0; ; {
		at += separation(data[at:])
		length := new(boundary).find(data[at:])
		if length < 0 {
			return at
		}
		at += length
	}
}

// Skip implements [format.Skipper].
func (loose) Skip() func([]byte) int { return new(boundary).find }

// separation returns the length of what comes before the next record.
func separation(data []byte) int {
	for i, c := range data {
		if c != '\n' && c != ',' && c != '[' && c != ']' && !isSpace(c) {
			return i
		}
	}
	return len(data)
}

// A boundary finds where one record ends, and checks nothing else. A broken
// record ends where another plainly starts, so that it costs only itself.
type boundary struct {
	begun, inString, escaped bool
	depth                    int
	previous                 byte // the last one outside strings that is not a space
	indented                 bool // something comes before the next byte on its line
	// arrays has a bit for each of the 64 innermost levels, the innermost lowest, which is set for an array.
	arrays uint64
}

// startsAnother reports whether an object that opens here is no part of the record.
// In an array it is an element even if its comma is missing, unless it starts a line.
func (b *boundary) startsAnother() bool {
	if b.arrays&1 != 0 {
		return b.previous != ',' && b.previous != '[' && b.previous != ':' && !b.indented
	}
	return b.begun && b.previous != ':'
}

// find returns how many of the record's next bytes it takes to end it, or -1.
func (b *boundary) find(data []byte) int {
	native := isNative()
	for i := 0; i < len(data); i++ {
		if native && b.depth > 0 && !b.inString && len(data)-i > plainBlock {
			i += b.leap(data[i : len(data)-1])
		}
		if b.inString {
			i = b.passString(data, i)
			if i == len(data) || data[i] == '"' {
				continue
			}
		}
		c := data[i]
		switch c {
		case ' ', '\t', '\r':
			b.indented = true
			continue
		case '\n':
			if b.depth == 0 {
				return i
			}
			b.indented = false
			continue
		case '"':
			b.inString = true
		case '{':
			if b.startsAnother() {
				return i
			}
			b.depth, b.arrays = b.depth+1, b.arrays<<1
		case '[':
			b.depth, b.arrays = b.depth+1, b.arrays<<1|1
		case '}', ']':
			// A level that the bits have forgotten is taken for an array, which ends no sound record early.
			if b.depth, b.arrays = b.depth-1, b.arrays>>1|1<<63; b.depth <= 0 {
				return i + 1
			}
		case ',':
			if b.depth == 0 {
				return i
			}
		}
		b.begun, b.previous, b.indented = true, c, true
	}
	return -1
}

// plainBlock is how many bytes passPlain takes at a time.
const plainBlock = 32

// leap passes bytes within a record that cannot change its depth, and returns how many.
func (b *boundary) leap(data []byte) (length int) {
	if length, b.inString = passPlain(data); b.inString {
		b.previous, b.indented = '"', true
	} else if length > 0 {
		b.indented = data[length-1] != '\n'
		if text := trimEnd(data[:length]); len(text) > 0 {
			b.previous = text[len(text)-1]
		}
	}
	return length
}

// passString returns the place of the quote or the line end that closes a string.
func (b *boundary) passString(data []byte, i int) int {
	for escaped := b.escaped; ; i++ {
		if i == len(data) {
			b.escaped = escaped
			return i
		}
		c := data[i]
		if c == '\n' || c == '"' && !escaped {
			b.inString, b.escaped = false, false
			return i
		}
		escaped = c == '\\' && !escaped
	}
}

// decodeLoose copies each record to a line, and decodes those.
func (d *decoder) decodeLoose(data []byte, out *format.Rows) {
	lines, records := out.Scratch[:0], appendLooseRecords(d.places[:0], data)
	for _, record := range records {
		lines = AppendLine(lines, data[record.Start:record.End])
	}
	out.Scratch = append(lines, make([]byte, format.Padding)...)[:len(lines)]
	d.decodeLines(out.Scratch, out)
	d.places, out.Records, out.Lines = out.Records, records, bytes.Count(data, []byte("\n"))
}

func appendLooseRecords(records []vector.Span, data []byte) []vector.Span {
	for at := separation(data); at < len(data); at += separation(data[at:]) {
		length := new(boundary).find(data[at:])
		if length < 0 {
			length = len(data) - at
		}
		records = append(records, vector.Span{Start: int32(at), End: int32(at + len(trimEnd(data[at:at+length])))})
		at += length
	}
	return records
}

// appendAsLine turns line ends into returns, which JSON treats alike.
func appendAsLine(lines, record []byte) []byte {
	// It searches the record, since reading bytes that were only just written is slow.
	for lines = append(lines, record...); ; {
		i := bytes.IndexByte(record, '\n')
		if i < 0 {
			return lines
		}
		lines[len(lines)-len(record)+i], record = '\r', record[i+1:]
	}
}

// trimEnd is bytes.TrimRight for JSON's white space, without its cost for each call.
func trimEnd(text []byte) []byte {
	for len(text) > 0 && (isSpace(text[len(text)-1]) || text[len(text)-1] == '\n') {
		text = text[:len(text)-1]
	}
	return text
}

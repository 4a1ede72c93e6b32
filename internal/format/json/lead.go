package json

import (
	"encoding/binary"

	"github.com/reprise/reprise/vector"
)

// A lead is the text that comes before a value inside an object or an array,
// such as `, "name": ` or `[`. Each was checked when it was first met, so where
// the same bytes appear again in the same scope, they need only be compared.
//
// The links between leads are guesses: they decide speed, never results.
type lead struct {
	words, masks [2]uint64 // the first bytes of text
	text         []byte
	field        *field // what the value fills, or nil to skip it
	match        match
	next, other  *lead    // the two that last followed this one
	inner        [2]*lead // how the value began when it was last a skipped array, or object
}

const (
	headSize  = 16  // bytes of a lead that are held as words
	maxLead   = 256 // a longer lead is parsed each time
	tableBits = 10  // a scope remembers 2^tableBits first leads, and as many later ones
	maxProbes = 4   // places in the table that a lead may take

)

// spread is an odd multiplier that mixes a word into its high bits, for hashing.
const spread = 0x9e3779b97f4a7c15

// unknown is the guess made before there is a better one. It matches no text,
// and is never written to.
var unknown = lead{words: [2]uint64{1}}

// A scope is a set of containers in which a lead always has the same meaning:
// the objects of one STRUCT, all skipped objects, or all arrays.
type scope struct {
	owner  *field // the STRUCT, if any
	closer byte
	// Leads that open a container are kept apart from those that start with a
	// comma, so that a guess never crosses over when a lead's memory is reused.
	first, later [1<<tableBits + maxProbes]*lead
}

// startsAt reports whether the first bytes of l are at pos.
func (l *lead) startsAt(data buffer, pos int) bool {
	return (data.word(pos)&l.masks[0]^l.words[0])|(data.word(pos+8)&l.masks[1]^l.words[1]) == 0
}

// endsAt reports whether the rest of a lead that starts at pos is there.
func (l *lead) endsAt(data buffer, pos int) bool {
	return len(l.text) <= headSize || l.continuesAt(data, pos)
}

// continuesAt is endsAt for a long lead. No lead holds a newline, so it stops
// within the line.
func (l *lead) continuesAt(data buffer, pos int) bool {
	text, last := bufferOf(l.text), len(l.text)-8
	for i := headSize; i < last; i += 8 {
		if data.word(pos+i) != text.word(i) {
			return false
		}
	}
	return data.word(pos+last) == text.word(last)
}

// follow finds the lead at pos when the first guess has failed. It returns the
// lead and the position of its value; or nil and the position past the
// container's end; or nil and a failure. The previous lead is nil at the
// container's opening bracket.
func (d *decoder) follow(pos int, in *scope, previous *lead) (*lead, int) {
	data, start, table := d.data, pos, &in.first
	if previous != nil {
		if l := previous.other; l.startsAt(data, pos) && l.endsAt(data, pos) {
			return l, pos + len(l.text)
		}
		table, pos = &in.later, data.skipSpace(pos)
		if data.at(pos) == in.closer {
			return nil, pos + 1
		}
		if data.at(pos) != ',' {
			return nil, d.fail(pos, in.separators())
		}
	}
	pos = data.skipSpace(pos + 1)
	if previous == nil && data.at(pos) == in.closer {
		return nil, pos + 1
	}
	keyStart, keyEnd := pos, pos
	if in.closer == '}' {
		if data.at(pos) != '"' {
			return nil, d.fail(pos, "a key in double quotes")
		}
		if keyEnd = d.stops.nextStop(pos+1) + 1; data.at(keyEnd-1) != '"' {
			if keyEnd = d.skipString(pos + 1); keyEnd < 0 {
				return nil, keyEnd
			}
		}
		if pos = data.skipSpace(keyEnd); data.at(pos) != ':' {
			return nil, d.fail(pos, "':'")
		}
		pos = data.skipSpace(pos + 1)
	}

	// The hash is of the first and the last word, which may be the same one.
	beyond := pos - start - 8
	mask := firstBytes(pos - start)
	hash := data.word(start)&mask*spread + data.word(start+beyond&^(beyond>>63))&mask
	places := table[hash*spread>>(64-tableBits):][:maxProbes]
	var found *lead
	for _, l := range places {
		if l != nil && len(l.text) == pos-start && l.startsAt(data, start) && l.endsAt(data, start) {
			found = l
			break
		}
	}
	if found == nil {
		found = learn(places, d.bytes[start:pos])
		if in.owner != nil {
			found.field, found.match = d.resolve(in.owner, keyStart, keyEnd)
		}
	}
	if previous != nil {
		previous.next, previous.other = found, previous.next
	}
	return found, pos
}

func (in *scope) separators() string {
	if in.closer == '}' {
		return "',' or '}'"
	}
	return "',' or ']'"
}

// learn stores a lead in the first free place, or else over the last one. That
// bounds memory when keys are themselves data, such as ids.
func learn(places []*lead, text []byte) *lead {
	for len(places) > 1 && places[0] != nil {
		places = places[1:]
	}
	if places[0] == nil {
		places[0] = new(lead)
	}
	l := places[0]
	*l = lead{words: unknown.words, text: l.text[:0], next: &unknown, other: &unknown, inner: [2]*lead{&unknown, &unknown}}
	if len(text) <= maxLead {
		l.text = append(l.text, text...)
		var head [headSize]byte
		copy(head[:], text)
		for i := range l.words {
			l.words[i], l.masks[i] = binary.LittleEndian.Uint64(head[8*i:]), firstBytes(max(len(text)-8*i, 0))
		}
	}
	return l
}

// resolve returns the field of a STRUCT that the quoted key at [start, end) fills.
func (d *decoder) resolve(owner *field, start, end int) (*field, match) {
	key, ok := appendUnescaped(d.scratch[:0], d.text[start+1:end-1])
	if d.scratch = key; !ok {
		return nil, exact
	}
	return owner.resolve(vector.View(key))
}

// firstBytes returns a mask for the first n bytes of a word, or for all of it.
func firstBytes(n int) uint64 { return 1<<(8*uint(n)) - 1 }

package json

import (
	"slices"

	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

// convertNested fills a STRUCT, LIST or MAP. A STRUCT's fields got their tokens
// when its object was scanned. The elements of the others get theirs here.
func (d *decoder) convertNested(f *field, v *vector.Vector) {
	opener := byte('{')
	if v.Type.Kind == vector.List {
		opener = '['
	}
	repeats, count := v.Layout() == vector.Spans, 0
	if repeats {
		f.children[0].resize(0)
	}
	for row, t := range f.tokens {
		start := count
		if !t.starts(d.data, opener) {
			d.convertValue(f, v, row)
		} else if repeats {
			count = d.split(f, t, count)
		}
		if repeats {
			v.Spans[row] = vector.Span{Start: int32(start), End: int32(count)}
		}
	}
	if repeats {
		f.children[0].resize(count)
		v.Children[0].Resize(count)
	}
	if v.Type.Kind == vector.Map {
		d.convertKeys(f, v)
		d.convert(f.children[0].children[1], v.Children[0].Children[1])
		return
	}
	for i, child := range f.children {
		d.convert(child, v.Children[i])
	}
	d.rejectStrangers(f)
}

// split makes tokens, from row on, for the elements of a well-formed LIST or the
// entries of a MAP. It returns the next free row.
func (d *decoder) split(f *field, t token, row int) int {
	data, element := d.data, f.children[0]
	d.mark(int(t.start), int(t.end))
	for pos := data.skipSpace(int(t.start) + 1); pos < int(t.end)-1; row++ {
		if row >= len(element.tokens) {
			format.AdmitElements(f.path, row, element.typ)
		}
		element.reserve(row)
		if f.typ.Kind == vector.Map {
			pos = d.take(element.children[0], row, pos)
			pos = d.take(element.children[1], row, pos)
		} else {
			pos = d.take(element, row, pos)
		}
	}
	return row
}

// take gives f the well-formed value at pos, and returns the position past the
// punctuation that follows it.
func (d *decoder) take(f *field, row, pos int) int {
	data := d.data
	pos = data.skipSpace(pos)
	var end int
	switch c := data.at(pos); {
	case c == '[':
		end = d.container(pos, &d.arrays, &d.inner[0], row, 1)
	case c == '{' && f.scope != nil:
		end = d.container(pos, f.scope, &f.opening, row, 1)
	case c == '{':
		end = d.container(pos, &d.objects, &d.inner[1], row, 1)
	default:
		end = d.skipScalar(pos)
	}
	if f.used() {
		f.tokens[row] = token{start: int32(pos), end: int32(end)}
	}
	return data.skipSpace(end) + 1
}

// convertKeys fills the keys of a MAP. A key is never NULL, so one that fails
// makes its whole map NULL.
func (d *decoder) convertKeys(f *field, v *vector.Vector) {
	keys, tokens := v.Children[0].Children[0], f.children[0].children[0].tokens
	for row, span := range v.Spans {
		if why := d.storeKeys(keys, tokens, span); why != "" {
			v.Spans[row].End = span.Start
			for entry := span.Start; entry < span.End; entry++ {
				keys.SetNull(int(entry))
			}
			d.reject(f, v, row, why)
		}
	}
}

// storeKeys converts the keys of one map, or says why it cannot.
func (d *decoder) storeKeys(keys *vector.Vector, tokens []token, span vector.Span) (why string) {
	d.entries = d.entries[:0]
	for entry := span.Start; entry < span.End; entry++ {
		quoted := d.text[tokens[entry].start:tokens[entry].end]
		key, ok := contents(&keys.Arena, quoted)
		if !ok {
			return "the key " + excerpt(quoted) + notUnicode
		}
		if !text.Parse(keys, int(entry), key) {
			return "in a key, " + text.Explain(key, keys.Type)
		}
		d.entries = append(d.entries, entry)
	}
	order := func(a, b int32) int { return vector.Compare(keys, int(a), keys, int(b)) }
	slices.SortFunc(d.entries, order)
	for i := 1; i < len(d.entries); i++ {
		if t := tokens[d.entries[i]]; order(d.entries[i-1], d.entries[i]) == 0 {
			return "the key " + excerpt(d.text[t.start:t.end]) + " appears twice in one map; remove one of them"
		}
	}
	return ""
}

package json

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/reprise/reprise/vector"
)

// The lines of a file mostly differ only in their strings and numbers. What lies
// between two of those, such as `]},"name":"`, is a gap. Routes are the gaps of
// lines that the scanner has accepted, linked by which may follow which. A line
// made of known gaps and well-formed scalars is well formed too, so many lines
// can be read side by side, a gap at a time, with no stack: see [decoder.walk].
//
// That is only a shortcut. Any line that leaves the routes is scanned afresh.
type routes struct {
	start  *place // of a line
	places map[placeName]*place
	forks  []*fork // by rank
	size   int     // places, gaps and lessons so far

	lessons int      // how many more lines of this chunk may be learned
	borders []border // of the text being learned, with offsets in the chunk
}

const (
	maxGap        = 32       // bytes; longer text is several gaps
	maxChoices    = 24       // gaps of one fork
	maxLesson     = 16 << 10 // bytes of a line that is learned
	maxRoutesSize = 4096     // past it all is forgotten, which bounds memory and drops stale gaps
	chunkLessons  = 24       // lines that may be learned from one chunk
)

// A place is where a value stands: the keys and arrays that lead to it from the
// row. It settles what the text after the value means.
type place struct {
	parent *place
	field  *field // what the value fills, if anything
	after  fork
}

// A placeName has a quoted key, or else the bracket that opens the parent.
type placeName struct {
	parent *place
	key    string
}

// A fork is a point in a line, and the gaps that may come next.
type fork struct {
	gaps    []*gap // the commonest first
	rank    int    // above that of the forks that lead here, unless they also follow it
	index   int    // among the routes' forks
	waiting []cursor
	post    *signpost // see [fork.signpost]
}

// A gap is fixed text, and perhaps a scalar after it. The text takes in a
// string's opening quote, a number's sign, and the whole of true, false or null.
type gap struct {
	text   [maxGap]byte
	mask   [maxGap]byte // the bits that must be as in text
	length int

	scalar  scalar
	start   int      // of the scalar, from that of the text
	field   *field   // what the scalar fills, if anything
	borders []border // only if there is no scalar
	next    *fork    // nil at the end of the line

	taken int  // about twice as many lines as take it at a time
	usual bool // nearly every line that last tried it took it
}

type scalar uint8

const (
	noScalar scalar = iota
	aString
	aNumber
)

// A border is a point in a gap at which a wanted object, array or literal starts or ends.
type border struct {
	field  *field
	offset int32 // from the gap's end
	ends   bool
	known  int32 // where in the chunk the text that shows it ends
}

func newRoutes() routes {
	r := routes{start: new(place), places: map[placeName]*place{}}
	r.forks = []*fork{&r.start.after}
	return r
}

// learnRoutes learns what it still may from the well-formed lines of the given rows.
func (d *decoder) learnRoutes(rows []int32) {
	r := &d.routes
	if rows = rows[:min(len(rows), r.lessons)]; len(rows) == 0 {
		return
	}
	lessons := r.lessons - len(rows)
	if r.size += len(rows); r.size > maxRoutesSize {
		*r = newRoutes()
	}
	for _, row := range rows {
		if line := d.out.Records[row]; line.End-line.Start <= maxLesson && r.size <= maxRoutesSize {
			d.learnRoute(int(line.Start))
		}
	}
	r.lessons = lessons
	slices.SortStableFunc(r.forks, func(a, b *fork) int { return cmp.Compare(a.rank, b.rank) })
	for i, f := range r.forks {
		f.index = i
	}
}

// learnRoute adds the gaps of the line at start. It gives up at the first that it cannot keep.
func (d *decoder) learnRoute(start int) {
	r := &d.routes
	from, at := &r.start.after, r.start // the fork at start, and the place of pos
	r.borders = r.borders[:0]
	note := func(pos int, ends bool, known int) {
		if at.field != nil {
			r.borders = append(r.borders, border{at.field, int32(pos), ends, int32(known)})
		}
	}
	for pos := start; ; {
		switch c := d.data.at(pos); c {
		case ' ', '\t', '\r', ',', ':':
			pos++
		case '{', '[':
			note(pos, false, pos+1)
			at, pos = d.enter(at, pos, pos+1), pos+1
		case '}', ']':
			at, pos = at.parent, pos+1
			note(pos, true, pos)
		case '\n':
			d.link(from, start, pos+1, gap{})
			return
		default:
			after, end, last := d.skipScalar(pos), pos, gap{scalar: aNumber, field: at.field, next: &at.after}
			switch {
			case d.data.at(d.data.skipSpace(after)) == ':':
				at, pos = d.enter(at.parent, pos, after), after
				continue
			case c == '"':
				end, last.scalar, last.start = pos+1, aString, -1
			case c == '-':
				end, last.start = pos+1, -1
			case c > '9':
				note(pos, false, after)
				note(after, true, after)
				end, last = after, gap{next: &at.after}
			}
			if !d.link(from, start, end, last) {
				return
			}
			from, start, pos = &at.after, after, after
		}
	}
}

// enter returns the place below parent that the key or bracket at [start, end) names.
func (d *decoder) enter(parent *place, start, end int) *place {
	r, key := &d.routes, d.text[start:end]
	if known := r.places[placeName{parent, key}]; known != nil {
		return known
	}
	p, owner := &place{parent: parent}, parent.field
	if parent == r.start {
		owner = d.root
	}
	if key[0] == '"' && owner != nil && owner.scope != nil {
		p.field, _ = d.resolve(owner, start, end)
	}
	r.places[placeName{parent, strings.Clone(key)}] = p
	r.size++
	return p
}

// link makes the text at [start, end) lead from a fork to the scalar and the fork
// that last has, whose start counts from end. It reports whether there was room. It uses up the borders.
func (d *decoder) link(from *fork, start, end int, last gap) bool {
	r := &d.routes
	for {
		text := d.text[start:end]
		isLast := func(g *gap) bool { return g.length == len(text) && g.scalar == last.scalar && g.next == last.next }
		// Lines take the first gap that fits, so one that leads part of the way must lead on.
		leadsOn := func(g *gap) bool {
			return g.scalar == noScalar && strings.HasPrefix(text, vector.View(g.text[:g.length]))
		}
		at := slices.IndexFunc(from.gaps, func(g *gap) bool { return isLast(g) && vector.View(g.text[:g.length]) == text || leadsOn(g) })
		if at < 0 {
			if at = len(from.gaps); at == maxChoices {
				return false
			}
			from.gaps, from.post = append(from.gaps, r.newGap(text, start, last)), nil
		}
		g := from.gaps[at]
		start += g.length
		for len(r.borders) > 0 && int(r.borders[0].known) <= start {
			r.borders = r.borders[1:]
		}
		if g.next != nil && g.next != from {
			if g.next.rank == 0 {
				r.forks = append(r.forks, g.next)
			}
			g.next.rank = max(g.next.rank, from.rank+1)
		}
		if isLast(g) {
			return true
		}
		from = g.next
	}
}

// newGap returns last with the text that is at start, or else a gap for as much of that as one can take.
func (r *routes) newGap(text string, start int, last gap) *gap {
	g := &last
	if len(text) > maxGap || last.scalar != noScalar && len(r.borders) > 0 {
		g = &gap{next: new(fork)}
	}
	g.length = copy(g.text[:], text)
	g.start += g.length
	copy(g.mask[:], bytes.Repeat([]byte{0xff}, g.length))
	if g.scalar == aNumber && g.length < maxGap { // so that a null or a sign is seen not to fit
		g.text[g.length], g.mask[g.length] = '0', 0xf0
	}
	for _, b := range r.borders {
		if end := int32(start + g.length); b.known <= end {
			b.offset -= end
			g.borders = append(g.borders, b)
		}
	}
	r.size++
	return g
}

package json

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/reprise/reprise/vector"
)

// The lines of a file mostly differ only in their strings, numbers and literals.
// What lies between two of those, such as `]},"name":`, is a gap. Routes are the
// gaps of lines that the scanner has accepted, linked by which may follow which.
// A line made of known gaps and well-formed scalars is well formed too, and can
// be read by one flat loop with no stack: followRoutes.
//
// That is only a shortcut. Any line that leaves the routes is scanned afresh.
type routes struct {
	enabled bool
	start   *place // of a line
	places  map[placeName]*place
	size    int // places, gaps and lessons so far

	lessons int      // how many more lines of this chunk may be learned
	debt    int      // grows with each line that leaves the routes, and shrinks with each that does not
	pause   int      // how many lines are to go straight to the scanner
	borders []border // of the gap being learned
}

const (
	gapStep       = 32       // bytes of a gap that are compared at a time
	maxGap        = 128      // bytes; a multiple of gapStep
	maxChoices    = 16       // gaps that may follow one place
	maxLesson     = 16 << 10 // bytes of a line that is learned
	maxRoutesSize = 4096     // past it all is forgotten, which bounds memory and drops stale gaps
	chunkLessons  = 16       // lines that may be learned from one chunk

	missDebt    = 3    // a line that leaves the routes undoes the gain of about this many
	debtPerLine = 16   // after a miss, one line goes straight to the scanner for this much debt
	maxDebt     = 4096 // so that the routes are still tried now and then
)

// A place is where a value stands: the keys and arrays that lead to it from the
// row. It settles what the text after the value means.
type place struct {
	parent  *place
	field   *field // what the value fills, if anything
	choices int    // how many gaps may follow
	gaps    *gap   // the first of them
}

// A placeName has a quoted key, or else the bracket that opens the parent.
type placeName struct {
	parent *place
	key    string
}

// A gap is the text from the start of a line or the end of a scalar, to the start
// of a scalar or past the end of the line.
type gap struct {
	text   [maxGap]byte
	mask   [gapStep]byte // has all bits set in the bytes that text fills
	length int
	ending int  // how many of its bytes are the line's ending; if none, a scalar follows
	usual  bool // it is at most gapStep long, and a scalar follows
	wanted bool // it has a field or borders

	field   *field // what the scalar fills, if anything
	borders []border
	next    *gap // the first that may follow the scalar
	other   *gap // the one to try if this one is not there
}

// deadEnd follows a scalar after which no gap is known. It is the only empty gap,
// and is never written to.
var deadEnd gap

// A border is a point in a gap at which a wanted object or array starts or ends.
type border struct {
	field  *field
	offset int32 // in the gap
	side   int32 // the offset in a token of the member that it sets
}

// The offsets of a token's start and end.
const startSide, endSide = 0, 4

func newRoutes(enabled bool) routes {
	return routes{enabled: enabled, start: new(place), places: map[placeName]*place{}}
}

// shortcut reads the lines from start on for as long as they keep to the routes.
// It returns the start of the first that does not, which has no tokens yet.
func (d *decoder) shortcut(start int) int {
	r, out := &d.routes, d.out
	for start < len(d.text) {
		first := len(out.Records)
		d.root.reserve(first)
		room := len(d.root.tokens)
		out.Records = slices.Grow(out.Records, room-first)
		var row int
		start, row = followRoutes(cmp.Or(r.start.gaps, &deadEnd), d.bytes, d.stops, d.nonDigits, out.Records[:room], start, first)
		out.Records, r.debt = out.Records[:row], max(r.debt-(row-first), 0)
		if row < room && start < len(d.text) {
			d.root.forget(row)
			r.debt = min(r.debt+missDebt, maxDebt)
			r.pause = r.debt / debtPerLine
			break
		}
	}
	return start
}

// learnRoute adds the gaps of the well-formed line at [start, end), which includes
// its newline. It gives up at the first gap that it cannot keep.
func (d *decoder) learnRoute(start, end int) {
	r := &d.routes
	if r.lessons == 0 || end-start > maxLesson {
		return
	}
	if r.lessons, r.size = r.lessons-1, r.size+1; r.size > maxRoutesSize {
		*r = newRoutes(r.enabled)
	}
	from, at := r.start, r.start // the places of the last scalar, and of pos
	var previous *gap
	r.borders = r.borders[:0]
	note := func(pos int, side int32) {
		if at.field != nil {
			r.borders = append(r.borders, border{at.field, int32(pos - start), side})
		}
	}
	for pos := start; ; {
		switch c := d.data.at(pos); c {
		case ' ', '\t', '\r', ',', ':':
			pos++
		case '{', '[':
			note(pos, startSide)
			at, pos = d.enter(at, pos, pos+1), pos+1
		case '}', ']':
			at, pos = at.parent, pos+1
			note(pos, endSide)
		case '\n':
			r.link(previous, from, d.text[start:end], nil)
			return
		default:
			after := d.skipScalar(pos)
			if d.data.at(d.data.skipSpace(after)) == ':' {
				at, pos = d.enter(at.parent, pos, after), after
				continue
			}
			if previous = r.link(previous, from, d.text[start:pos], at.field); previous == nil {
				return
			}
			from, start, pos, r.borders = at, after, after, r.borders[:0]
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

// link returns the gap with the given text that follows a place, adding it if need
// be, or nil if there is no room. The previous gap is the one that led there.
// A gap is tried before any that is a prefix of it, which would seem to match too.
func (r *routes) link(previous *gap, from *place, text string, scalar *field) *gap {
	slot, choices := &from.gaps, 0
	for *slot != nil && !strings.HasPrefix(text, vector.View((*slot).text[:(*slot).length])) {
		slot, choices = &(*slot).other, choices+1
	}
	if *slot == nil || (*slot).length != len(text) {
		if from.choices == maxChoices || len(text) > maxGap {
			return nil
		}
		g := newGap(text, scalar, slices.Clone(r.borders))
		g.other, *slot = *slot, g
		from.choices++
		r.size++
	}
	if previous != nil {
		previous.next = from.gaps
	}
	return *slot
}

func newGap(text string, scalar *field, borders []border) *gap {
	g := &gap{length: len(text), field: scalar, borders: borders, next: &deadEnd}
	copy(g.text[:], text)
	copy(g.mask[:], bytes.Repeat([]byte{0xff}, len(text)))
	if line, ends := strings.CutSuffix(text, "\n"); ends {
		g.ending = len(text) - len(strings.TrimSuffix(line, "\r"))
	}
	g.usual = len(text) <= gapStep && g.ending == 0
	g.wanted = scalar != nil || len(borders) > 0
	return g
}

package json

import (
	"math/bits"
	"slices"
)

// A cursor is how far one line has been read.
type cursor struct{ pos, row int32 }

// A walker moves a group of lines along the routes. All the lines at one fork try
// a gap in one short loop, in which none waits for another and few branches are in
// doubt, however the lines differ.
type walker struct {
	pending []uint64                      // a bit for each fork at which lines are waiting
	spare   [][]cursor                    // empty, each with room for a group
	strays  []int32                       // the rows that have left the routes
	effort  int                           // how many more times a line may try a gap
	chunks  int                           // that have been begun
	ways    [groupLines + blockSize]uint8 // see [signpost.sort]
}

const (
	// groupLines is as many lines as keep a loop's start from counting, and few enough to stay in the cache.
	groupLines = 2048
	// loopEffort is the cost of starting a loop, in lines.
	loopEffort = 12
)

func (w *walker) newList() []cursor {
	if len(w.spare) == 0 {
		return make([]cursor, 0, groupLines+blockSize)
	}
	list := w.spare[len(w.spare)-1]
	w.spare = w.spare[:len(w.spare)-1]
	return list
}

func (w *walker) free(list []cursor) { w.spare = append(w.spare, list[:0]) }

// walk finds the tokens of the lines that keep to the routes, and returns the rows of the
// others, which may have some too. The lines are from newList, and take size bytes.
func (d *decoder) walk(lines []cursor, size int) (strays []int32) {
	w, forks := &d.walker, d.routes.forks
	// With more than a try for each byte, the scanner would be quicker.
	w.strays, w.effort = w.strays[:0], size+groupLines
	w.pending = slices.Grow(w.pending[:0], len(forks)/64+1)[:len(forks)/64+1]
	w.send(lines, &d.routes.start.after)
	// Going by rank lets lines that have parted meet again before they go on.
	for at := w.nextPending(0); at >= 0; at = w.nextPending(at) {
		w.pending[at/64] &^= 1 << (at % 64)
		d.cross(forks[at])
	}
	return w.strays
}

// nextPending returns the first fork with lines from a given one on, going round, or -1.
func (w *walker) nextPending(from int) int {
	if rest := w.pending[from/64] >> (from % 64); rest != 0 {
		return from + bits.TrailingZeros64(rest)
	}
	for i := range w.pending {
		if word := (from/64 + 1 + i) % len(w.pending); w.pending[word] != 0 {
			return 64*word + bits.TrailingZeros64(w.pending[word])
		}
	}
	return -1
}

// send hands a list over to a fork, which is nil for lines that have ended.
func (w *walker) send(lines []cursor, to *fork) {
	switch {
	case to == nil || len(lines) == 0:
		w.free(lines)
	case to.waiting == nil:
		to.waiting = lines
		w.pending[to.index/64] |= 1 << (to.index % 64)
	default:
		to.waiting = append(to.waiting, lines...)
		w.free(lines)
	}
}

// cross takes the lines that wait at a fork through their gaps.
func (d *decoder) cross(f *fork) {
	w, lines := &d.walker, f.waiting
	f.waiting = nil
	gaps := f.gaps
	if p := f.signpost(w.chunks); p != nil && w.effort > 0 {
		lines, gaps = d.direct(p, lines), p.rest
	}
	for i := 0; i < len(gaps) && len(lines) > 0 && w.effort > 0; i++ {
		g, tried := gaps[i], len(lines)
		through, others := d.pass(g, lines, w.newList())
		w.send(through, g.next)
		lines, w.effort = others, w.effort-tried-loopEffort
		g.taken, g.usual = g.taken/2+len(through), len(others) <= tried/16
		if i > 0 && g.taken > gaps[i-1].taken {
			gaps[i-1], gaps[i] = g, gaps[i-1]
		}
	}
	for _, line := range lines {
		w.strays = append(w.strays, line.row)
	}
	w.free(lines)
}

// pass moves the lines that have a gap past it, and keeps only those. The rest go in an empty list.
func (d *decoder) pass(g *gap, lines, empty []cursor) (through, others []cursor) {
	others, through = empty[:len(lines)], lines
	switch {
	case g.scalar == noScalar:
		through = lines[:sift(g, d.data, lines, others, g.length)]
	case !g.usual: // the loops for scalars branch on whether the gap is there
		through = lines[:sift(g, d.data, lines, others, 0)]
	}
	var tokens []token
	if g.field != nil {
		tokens = g.field.tokens
	}
	switch rest := others[len(lines)-len(through):]; g.scalar {
	case aString:
		through = through[:passStrings(g, d.data, through, rest, tokens)]
	case aNumber:
		through = through[:passNumbers(g, d.data, through, rest, tokens)]
	}
	others = others[:len(lines)-len(through)]
	for _, b := range g.borders {
		through = d.setBorder(b, through)
	}
	return through, others
}

// setBorder sets one side of the tokens of lines that have just passed it. One that is
// set already means a second key for the field, so that line is left to the scanner.
func (d *decoder) setBorder(b border, lines []cursor) []cursor {
	tokens, kept := b.field.tokens, lines[:0]
	for _, line := range lines {
		side := &tokens[line.row].start
		if b.ends {
			side = &tokens[line.row].end
		}
		if *side != 0 {
			d.walker.strays = append(d.walker.strays, line.row)
			continue
		}
		*side, kept = line.pos+b.offset, append(kept, line)
	}
	return kept
}

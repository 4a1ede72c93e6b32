package json

import (
	"cmp"
	"encoding/binary"
	"slices"
)

// A signpost sends each line at a fork straight to the one gap that it can take, going by a few of its
// bytes. Where keys come in any order, that spares a line from trying the gaps in turn.
type signpost struct {
	sign
	ways  [1 << signBits]uint8 // an index of gaps, counted from 1, for each hash of the sign
	gaps  []*gap
	rest  []*gap // those that are too short for the sign, or share it with a commoner one
	chunk int    // for which it was set up
}

// A sign is some bytes of the word that is so far into a gap.
type sign struct {
	offset int
	mask   uint64
}

const (
	signBits = 8
	// signTries is how many gaps the average line must be trying for a signpost to be quicker.
	signTries = 2
)

var signs = []sign{{0, 1<<32 - 1}, {0, 1<<48 - 1}, {0, 1<<64 - 1}, {4, 1<<64 - 1}, {8, 1<<64 - 1}}

func (s sign) hash(word uint64) uint8 { return uint8(word & s.mask * spread >> (64 - signBits)) }

// signpost returns nil unless one is worth having. It keeps up with the lines every few chunks.
func (f *fork) signpost(chunk int) *signpost {
	const lifetime = 8
	if len(f.gaps) <= 2*signTries {
		return nil
	}
	if f.post == nil {
		f.post = &signpost{chunk: chunk + 1 - lifetime}
	}
	if chunk >= f.post.chunk+lifetime {
		slices.SortStableFunc(f.gaps, func(a, b *gap) int { return cmp.Compare(b.taken, a.taken) })
		f.post.setUp(f.gaps)
		f.post.chunk = chunk
	}
	if len(f.post.gaps) == 0 {
		return nil
	}
	return f.post
}

// tries returns how many times lines have lately tried the gaps, if they went in turn, and how many lines there were.
func tries(gaps []*gap) (count, lines int) {
	for i, g := range gaps {
		count, lines = count+(i+1)*g.taken, lines+g.taken
	}
	return count, lines
}

// setUp chooses the sign that leaves the fewest tries, or else leaves no gaps.
func (p *signpost) setUp(gaps []*gap) {
	least, lines := tries(gaps)
	best := -1
	for i := 0; i < len(signs) && lines > 0 && (best >= 0 || least > signTries*lines); i++ {
		p.point(signs[i], gaps)
		if left, _ := tries(p.rest); left+signTries*lines < least {
			least, best = left+signTries*lines, i
		}
	}
	if p.gaps = p.gaps[:0]; best >= 0 {
		p.point(signs[best], gaps)
	}
}

func (p *signpost) point(s sign, gaps []*gap) {
	p.sign, p.ways, p.gaps, p.rest = s, [len(p.ways)]uint8{}, p.gaps[:0], p.rest[:0]
	for _, g := range gaps {
		way := &p.ways[s.hash(binary.LittleEndian.Uint64(g.text[s.offset:]))]
		if *way != 0 || binary.LittleEndian.Uint64(g.mask[s.offset:])&s.mask != s.mask {
			p.rest = append(p.rest, g)
			continue
		}
		p.gaps = append(p.gaps, g)
		*way = uint8(len(p.gaps))
	}
}

// direct takes lines through the gaps that a signpost points to, and returns those that are left.
func (d *decoder) direct(p *signpost, lines []cursor) (left []cursor) {
	w := &d.walker
	var lists [maxChoices + 1][]cursor
	for way := range len(p.gaps) + 1 {
		lists[way] = w.newList()
	}
	p.sort(d.data, lines, &lists, w.ways[:])
	w.free(lines)
	left = lists[0]
	for way, g := range p.gaps {
		g.usual = true
		through, others := d.pass(g, lists[way+1], left[len(left):])
		w.send(through, g.next)
		left, w.effort, g.taken = left[:len(left)+len(others)], w.effort-len(lists[way+1])-loopEffort, g.taken/2+len(through)
	}
	return left
}

// sort adds each line to the list of its way. It finds all the ways first, so that no store waits to learn its address.
func (p *signpost) sort(data buffer, lines []cursor, lists *[maxChoices + 1][]cursor, ways []uint8) {
	s, ways := p.sign, ways[:len(lines)]
	for i, line := range lines {
		ways[i] = p.ways[s.hash(data.word(int(line.pos)+s.offset))]
	}
	for i, way := range ways {
		list := &lists[way]
		n := len(*list)
		*list = (*list)[:n+1]
		(*list)[n] = lines[i]
	}
}

package interval

import "github.com/reprise/reprise/internal/state"

// A join with no time bound starts as a [Join] with an endless band, which is
// faster than the maps and adds only its new rows to a checkpoint. The first
// call of Spill moves its rows to the maps, for good.

// startEndless widens the band.
func (h *History) startEndless() {
	for input, s := range h.sides {
		if s.nearest = 1; input == h.node.Second {
			s.nearest = 0
		}
		if !h.node.Passing[input] {
			s.reach, h.sides[1-input].farthest = endless, endless
		}
	}
	for _, s := range h.scratch {
		s.results = h.newResults()
	}
}

// useMaps makes rows leave their lines as soon as they have had their turn.
func (h *History) useMaps() {
	h.mapped, h.sides[0].reach, h.sides[1].reach = true, 0, 0
}

// Spill implements [operator.Spiller].
func (h *History) Spill(bucket int) {
	h.moving.Lock()
	// Restored rows are not in line until the next step.
	if !h.mapped && !h.restored {
		h.moveToMaps()
	}
	h.moving.Unlock()
	h.maps[bucket].Spill()
}

// moveToMaps spills each line's rows before it goes on to the next, since memory is short.
func (h *History) moveToMaps() {
	h.useMaps()
	for number := range state.Buckets >> h.lineShift {
		var entries [2][]entry
		for input, s := range h.sides {
			l := s.lines[number]
			entries[input], *l = l.entries[l.live:], line{waiting: l.waiting}
		}
		h.takeTurns(h.turns[0], entries, h.keep)
		for _, m := range h.maps[number<<h.lineShift : (number+1)<<h.lineShift] {
			m.Spill()
		}
	}
	for _, s := range h.sides {
		s.expire(h.watermark)
		for _, in := range s.vacant {
			in.rows, in.paired = state.Rows{}, nil
		}
	}
}

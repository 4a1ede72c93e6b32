package interval

import "github.com/reprise/reprise/vector"

// side is the rows of one input in one bucket. A row waits until the watermark
// passes it. It then joins the line, where rows stand in order of time, looks
// back for partners, and stays for as long as later rows can reach it.
type side struct {
	slices     []slice  // a dropped one has no data
	vacant     []uint32 // the dropped ones
	current    int      // the one that takes new records, or -1
	nextSerial int64
	stored     int   // bytes of records
	nextExpiry int64 // no slice's latest time is before this

	waiting waiters
	line    []entry
	// Cursors into line: the first entry that has not expired, has not been put
	// in the index, and has not been considered for padding.
	live, indexed, padded int
	// heads indexes line by hash: 1 + the newest entry of each chain.
	heads []uint32
}

// An entry is a row in the line.
type entry struct {
	waiter
	hash     uint32
	previous uint32 // 1 + the next older entry of its chain
}

func newSide() side { return side{current: -1, nextExpiry: vector.MaxTime} }

func (s *side) record(r ref) record { return s.slices[r.slice].data[r.offset:] }

// store copies whole records, and has them wait.
func (s *side) store(records []byte) {
	for len(records) > 0 {
		if s.current < 0 || len(s.slices[s.current].data) >= sliceBytes {
			s.openSlice(s.nextSerial)
		}
		end, room := 0, sliceBytes-len(s.slices[s.current].data)
		for end < min(room, len(records)) {
			end += record(records[end:]).length()
		}
		s.fill(records[:end])
		records = records[end:]
	}
}

func (s *side) openSlice(serial int64) {
	if last := len(s.vacant) - 1; last >= 0 {
		s.current, s.vacant = int(s.vacant[last]), s.vacant[:last]
	} else {
		s.current, s.slices = len(s.slices), append(s.slices, slice{})
	}
	opened := &s.slices[s.current]
	opened.serial, opened.latest = serial, vector.MinTime
	s.nextSerial = max(s.nextSerial, serial+1)
}

// fill appends whole records to the current slice.
func (s *side) fill(records []byte) {
	target := &s.slices[s.current]
	offset := len(target.data)
	s.stored += len(records)
	target.data, target.changed = append(target.data, records...), true
	for offset < len(target.data) {
		r := record(target.data[offset:])
		target.latest = max(target.latest, r.time())
		s.waiting.push(waiter{r.time(), ref{uint32(s.current), uint32(offset)}})
		offset += r.length()
	}
	s.nextExpiry = min(s.nextExpiry, target.latest)
}

// admit moves the rows before the watermark into the line, and returns how many.
func (s *side) admit(watermark int64) int {
	admitted := len(s.waiting)
	for len(s.waiting) > 0 && s.waiting[0].time < watermark {
		w := s.waiting.pop()
		s.line = append(s.line, entry{waiter: w, hash: s.record(w.ref).hash()})
	}
	if len(s.line) > len(s.heads) {
		s.reindex()
	}
	return admitted - len(s.waiting)
}

// reindex drops the expired entries, and leaves room for as many again as remain.
func (s *side) reindex() {
	dropped := s.live
	s.line = s.line[:copy(s.line, s.line[dropped:])]
	s.live, s.indexed, s.padded = 0, 0, max(0, s.padded-dropped)
	size := 16
	for size < 2*len(s.line) {
		size *= 2
	}
	if size > cap(s.heads) {
		s.heads = make([]uint32, size)
	}
	s.heads = s.heads[:max(size, min(len(s.heads), 8*size))]
	clear(s.heads)
}

// indexThrough makes the entries up to a time visible to [side.newest].
func (s *side) indexThrough(time int64) {
	for ; s.indexed < len(s.line) && s.line[s.indexed].time <= time; s.indexed++ {
		e := &s.line[s.indexed]
		if head := &s.heads[e.hash&uint32(len(s.heads)-1)]; e.hash != nullHash {
			e.previous, *head = *head, uint32(s.indexed+1)
		}
	}
}

// newest returns 1 + the newest indexed entry that may have the given hash.
func (s *side) newest(hash uint32) uint32 {
	if len(s.heads) == 0 {
		return 0
	}
	return s.heads[hash&uint32(len(s.heads)-1)]
}

// expire forgets the rows before a time.
func (s *side) expire(before int64) {
	for s.live < len(s.line) && s.line[s.live].time < before {
		s.live++
	}
	if s.nextExpiry >= before {
		return
	}
	s.nextExpiry = vector.MaxTime
	for i := range s.slices {
		switch target := &s.slices[i]; {
		case len(target.data) == 0:
		case target.latest >= before:
			s.nextExpiry = min(s.nextExpiry, target.latest)
		default:
			s.drop(i)
		}
	}
}

func (s *side) drop(i int) {
	const keptForReuse = 4
	s.stored -= len(s.slices[i].data)
	if s.slices[i].data = s.slices[i].data[:0]; len(s.vacant) >= keptForReuse {
		s.slices[i].data = nil
	}
	s.vacant = append(s.vacant, uint32(i))
	if s.current == i {
		s.current = -1
	}
}

func (s *side) bytes() int64 {
	const waiterBytes, entryBytes = 16, 24
	return int64(s.stored + waiterBytes*len(s.waiting) + entryBytes*len(s.line) + 4*len(s.heads))
}

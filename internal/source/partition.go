package source

import (
	"cmp"
	"context"
	"sort"
	"time"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/vector"
)

// A stream is a source as one reader sees it.
type stream struct {
	*Source
	index      int
	partitions []*partition
	// floor is the watermark as of the last step. No later row's is below it.
	floor  int64
	rows   int64
	limit  point // how far it may be read, for now
	probed bool  // some row is known to decode
	// backfilled is the watermark that the rows of the first start have given so far.
	backfilled int64
	// complete says that what is there now is all there will ever be.
	complete bool
	lead     *Lead
}

// A partition is the read-ahead of one log.
type partition struct {
	store.PartitionState                      // as of the last step, but for what polls have seen
	journalled           store.PartitionState // as the journal has it
	stream               *stream
	movedAt              time.Time // when its end last moved

	written int64 // how far it had been written when the run started

	// stop is the offset of the next turn, and held says that there is more past where the leader stands.
	stop int64
	held bool
	// ceiling is the leader's clock if that tells the same time, and otherwise vector.MaxTime.
	ceiling int64

	// With a crew, the head has what it last told the shard, the offset of the next judged row,
	// and the news for the step that is being cut. The shard has what it last reported.
	told       partitionBrief
	nextOffset int64
	taken      *news
	reported   standing

	reader connector.Reader
	queue  []*chunk // claimed, and not wholly given to steps
	// The chunks of the queue before these have been placed, and wholly judged.
	placed, judged int
	placedAt       connector.Position
	drained        bool // all that the last poll saw has been claimed

	scanClock int64 // the clock after the last judged row
	span      int64 // how far the last chunk moved it
	streak    int   // consecutive jumps that the wall clock vetoed
	// peeked says that its first watermark is known. notBefore holds that if the
	// chunks that showed it were dropped to save memory.
	peeked    bool
	notBefore int64
	heapIndex int
}

// endsRecord reports whether each partition's end is that of a record, marked or not.
func (s *stream) endsRecord() bool { return s.complete || s.lead != nil }

func (s *stream) add(state store.PartitionState) *partition {
	p := &partition{PartitionState: state, stream: s, peeked: !s.clocked() || state.Clock != vector.MinTime, notBefore: vector.MinTime, stop: noStop, ceiling: vector.MaxTime}
	p.rewind()
	s.partitions = append(s.partitions, p)
	return p
}

// rewind forgets what was read ahead. No chunk may be loading.
func (p *partition) rewind() {
	for _, c := range p.queue {
		c.release()
	}
	p.reader, p.queue, p.placed, p.judged, p.drained = nil, nil, 0, 0, false
	p.placedAt, p.scanClock, p.nextOffset = p.Position, p.Clock, noOffset
}

// become takes on what a poll has seen. Skipping says that it moves the position.
func (p *partition) become(seen connector.Partition, skipping bool) {
	stale := skipping || seen.End < p.End || seen.Name != p.Name || seen.Identity != p.Identity || seen.Gone != p.Gone
	p.drained = p.drained && seen.End == p.End
	if p.Partition = seen; stale {
		p.rewind()
	}
}

// claim returns the next chunk before the offset limit, or nil.
func (p *partition) claim(ctx context.Context, size int, limit int64, complete bool) *chunk {
	if p.reader == nil {
		p.reader = p.stream.Connector.Open(ctx, p.Partition, complete)
	}
	claimed := p.reader.Next(p.stream.fitting(size), limit)
	if p.drained = claimed == nil; p.drained {
		return nil
	}
	c := p.stream.newChunk(claimed)
	p.queue = append(p.queue, c)
	return c
}

// place carries the position across the chunks that have loaded.
func (p *partition) place() (err error) {
	for ; p.placed < len(p.queue) && p.queue[p.placed].loaded; p.placed++ {
		c := p.queue[p.placed]
		if c.end, err = c.Place(p.placedAt); err != nil {
			return err
		}
		p.placedAt = c.end
	}
	return nil
}

func (p *partition) loading() int { return len(p.queue) - p.placed }

// seenAll reports whether no row can follow the placed ones, until the next poll.
func (p *partition) seenAll() bool { return p.drained && p.loading() == 0 }

// atEdge reports whether the partition has nothing unread.
func (p *partition) atEdge() bool { return p.drained && len(p.queue) == 0 }

// hasNothing reports whether it does not even have the start of a record unread.
func (p *partition) hasNothing() bool {
	return p.atEdge() && p.Offset == p.End && !p.Blocked && !p.held
}

// backfilling reports whether some of the input of the first start is unread, and not just unfinished.
func (p *partition) backfilling() bool { return p.Offset < p.InitialEnd && (!p.atEdge() || p.held) }

// A point is a place in the merged order, short of the offset.
type point struct {
	watermark         int64
	source, partition int
}

func (a point) compare(b point) int {
	return cmp.Or(cmp.Compare(a.watermark, b.watermark), cmp.Compare(a.source, b.source), cmp.Compare(a.partition, b.partition))
}

func (p *partition) pointAt(clock int64) point {
	return point{p.stream.watermark(clock, p.stream.floor), p.stream.index, p.Index}
}

// frontier returns a point that no row yet to be judged is before.
func (p *partition) frontier() point { return p.pointAt(max(p.scanClock, p.notBefore)) }

// nextWatermark returns the watermark of the next unread row, or the greatest
// bound on it that is known.
func (p *partition) nextWatermark() int64 {
	if c := p.nextChunk(); c != nil {
		return p.pointAt(c.clock(c.taken)).watermark
	}
	return p.frontier().watermark
}

// nextChunk returns the chunk with the next unread row, or nil if that has not been judged.
func (p *partition) nextChunk() *chunk {
	for _, c := range p.queue[:p.placed] {
		if c.taken < c.judged {
			return c
		}
	}
	return nil
}

// take moves at most so many judged rows, up to a point, into pieces. It returns
// what the journal is to note of the way.
func (p *partition) take(until point, rows int, pieces []Piece) (_ []Piece, way store.Partition) {
	for p.placed > 0 {
		c := p.queue[0]
		from := c.taken
		c.taken += min(p.within(c, until), rows)
		rows -= c.taken - from
		if c.taken > from {
			c.users.Add(1)
			pieces = append(pieces, Piece{p.stream.index, p.Index, p.Name, c, from, c.taken, p.stream.floor})
			way.Frozen, way.Ticks = c.appendFrozen(way.Frozen, from, p.Clock), p.appendTicks(way.Ticks, c, from)
			p.Clock, p.Earliest = c.clock(c.taken-1), min(p.Earliest, c.earliest)
			if initial := sort.Search(c.taken, func(row int) bool { return c.offsets[row] >= p.InitialEnd }); initial > from {
				p.stream.backfilled = p.stream.watermark(c.clock(initial-1), p.stream.backfilled)
			}
			p.stream.rows += int64(c.taken - from)
		}
		if p.stopsBefore(c) {
			if p.Offset < p.stop {
				p.Position = c.PositionAt(p.stop)
			}
			break
		}
		if c.taken < c.len() || p.judged == 0 {
			if c.taken > from {
				p.Position = c.PositionAt(c.offsets[c.taken])
			}
			break
		}
		p.Position = c.end
		p.queue[0], p.queue, p.placed, p.judged = nil, p.queue[1:], p.placed-1, p.judged-1
		c.release()
	}
	return pieces, way
}

// appendTicks adds points among the rows [from, c.taken), as far as a timeline
// has use for them. In a file a point needs a digest, so only a chunk's start is one.
func (p *partition) appendTicks(ticks []store.Point, c *chunk, from int) []store.Point {
	if p.Offset != p.journalled.Offset && p.stream.clocked() {
		ticks = append(ticks, store.Point{Position: p.Position, Clock: p.Clock})
	}
	for row := from; p.stream.Remote; {
		if row += int(max(1, (c.offsets[row]-p.First)/store.Resolution)); row >= c.taken {
			break
		}
		ticks = append(ticks, store.Point{Position: connector.Position{Offset: c.offsets[row]}, Clock: c.clock(row - 1)})
	}
	return ticks
}

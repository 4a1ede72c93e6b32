package source

import (
	"math"
	"sort"

	"github.com/reprise/reprise/vector"
)

// quota returns how many rows the next step may have.
func (r *Reader) quota() int {
	if r.Throttle == nil || r.Throttle.Share() == math.MaxInt32 {
		return math.MaxInt
	}
	return r.Throttle.Share()
}

// within returns how many of a chunk's untaken rows are judged, before the
// partition's stop, and not past a point.
func (p *partition) within(c *chunk, until point) int {
	return sort.Search(c.judged-c.taken, func(i int) bool {
		return c.offsets[c.taken+i] >= p.stop || p.pointAt(c.clock(c.taken+i)).compare(until) > 0
	})
}

// ready returns how many rows a step that ends at a point would have.
func (r *Reader) ready(until point) (rows int) {
	r.each(func(p *partition) {
		for _, c := range p.queue[:p.placed] {
			rows += p.within(c, earlier(until, p.stream.limit))
		}
	})
	return rows
}

// ration returns where a step ends that has the first rows of the merged order,
// up to a quota: all that are before a watermark, and so many of those at it.
func (r *Reader) ration(until point, quota int) (watermark int64, ties int) {
	if quota == math.MaxInt || r.ready(until) <= quota {
		return vector.MaxTime, math.MaxInt
	}
	upTo := func(watermark int64) int { return r.ready(earlier(until, point{watermark, math.MaxInt, 0})) }
	low, high := vector.MinTime, until.watermark
	for low < high {
		if middle := low + int64(uint64(high-low)/2); upTo(middle) >= quota {
			high = middle
		} else {
			low = middle + 1
		}
	}
	if low > vector.MinTime {
		quota -= upTo(low - 1)
	}
	return low, quota
}

// allowance returns how many rows the partition may give to a step that was
// rationed, and counts those at the watermark against ties.
func (p *partition) allowance(until point, watermark int64, ties *int) int {
	if *ties == math.MaxInt {
		return math.MaxInt
	}
	var before, upTo int
	for _, c := range p.queue[:p.placed] {
		before += p.within(c, earlier(until, point{watermark, -1, 0}))
		upTo += p.within(c, earlier(until, point{watermark, math.MaxInt, 0}))
	}
	tied := min(upTo-before, *ties)
	*ties -= tied
	return before + tied
}

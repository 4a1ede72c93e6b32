package source

import (
	"container/heap"
	"context"
	"slices"
	"sync"

	"github.com/reprise/reprise/internal/work"
	"github.com/reprise/reprise/vector"
)

// smallChunk is the least that is read at a time from one of many partitions.
const smallChunk = 16 << 10

// A round reads about one step's worth, always from the partition that is
// furthest behind, so that a backlog needs no more memory than live traffic.
type round struct {
	*Reader

	mutex      sync.Mutex
	behind     []*partition // a heap of those with more to claim
	budget     int
	buffered   int // bytes claimed and not yet given to steps
	holding    int // partitions with such bytes
	partitions int
	failed     bool
}

// readAhead runs a round that starts no read past a source's limit. Stalled says that it
// ran out of things to read.
func (r *Reader) readAhead(ctx context.Context) (stalled bool, err error) {
	round := &round{Reader: r, budget: r.StepBytes}
	r.each(func(p *partition) {
		for _, c := range p.queue {
			round.buffered += c.size
		}
		round.holding, round.partitions = round.holding+min(1, len(p.queue)), round.partitions+1
		if p.heapIndex = -1; !p.drained {
			round.Push(p)
		}
	})
	heap.Init(round)
	err = work.Each(r.Workers, r.Workers, func(worker, _ int) error { return round.work(ctx, worker) })
	return len(round.behind) == 0, err
}

func (r *round) work(ctx context.Context, worker int) error {
	for {
		p, c := r.claim(ctx)
		if c == nil {
			return nil
		}
		r.loaders.of(worker, c.source).load(c, p.Index)
		if err := r.finish(p, c); err != nil {
			return err
		}
	}
}

func (r *round) claim(ctx context.Context) (*partition, *chunk) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for len(r.behind) > 0 && r.budget > 0 && !r.failed {
		p := r.behind[0]
		if p.frontier().compare(p.stream.limit) > 0 || p.seenStop() {
			heap.Pop(r)
			continue
		}
		sharers := r.holding + 1
		if !p.peeked {
			sharers = r.partitions
		}
		size := min(r.ChunkBytes, max(r.StepBytes/sharers, smallChunk))
		if c := p.claim(ctx, size, p.End, p.stream.endsRecord()); c != nil {
			if len(p.queue) == 1 {
				r.holding++
			}
			r.budget, r.buffered = r.budget-c.size, r.buffered+c.size
			heap.Fix(r, 0)
			return p, c
		}
		heap.Pop(r)
		r.judge(p)
	}
	return nil, nil
}

func (r *round) judge(p *partition) { p.judgeAfresh(r.wallLimit(p)) }

// finish is the serial part: it carries position and clock across loaded chunks.
func (r *round) finish(p *partition, c *chunk) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	c.loaded = true
	if err := p.place(); err != nil {
		r.failed = true
		return err
	}
	r.judge(p)
	if !p.peeked && p.loading() == 0 && p.scanClock != vector.MinTime {
		r.shelve(p)
	}
	if p.heapIndex >= 0 {
		heap.Fix(r, p.heapIndex)
	}
	return nil
}

// shelve notes where a partition starts. If much is buffered, it drops what it
// read to find that out: with thousands of files, most start far ahead.
func (r *round) shelve(p *partition) {
	p.peeked = true
	first := slices.IndexFunc(p.queue, func(c *chunk) bool { return c.taken < c.judged })
	if r.buffered <= 2*r.StepBytes || first < 0 {
		return
	}
	p.notBefore = p.queue[first].clock(p.queue[first].taken)
	for _, c := range p.queue {
		r.buffered -= c.size
	}
	r.holding--
	if p.rewind(); p.heapIndex < 0 {
		heap.Push(r, p)
	}
}

// The heap is ordered by where each partition is expected to stand once the
// chunks that are loading have been judged.
func (r *round) Less(i, j int) bool {
	a, b := r.behind[i], r.behind[j]
	x, y := a.expected(), b.expected()
	if x.watermark == y.watermark && a.loading() != b.loading() && !a.peeked && !b.peeked {
		return a.loading() < b.loading()
	}
	return x.compare(y) < 0
}

func (p *partition) expected() point {
	expected := p.frontier()
	for range p.loading() {
		expected.watermark = vector.Shift(expected.watermark, p.span)
	}
	return expected
}

func (r *round) Len() int { return len(r.behind) }

func (r *round) Swap(i, j int) {
	r.behind[i], r.behind[j] = r.behind[j], r.behind[i]
	r.behind[i].heapIndex, r.behind[j].heapIndex = i, j
}

func (r *round) Push(element any) {
	p := element.(*partition)
	p.heapIndex, r.behind = len(r.behind), append(r.behind, p)
}

func (r *round) Pop() any {
	p := r.behind[len(r.behind)-1]
	p.heapIndex, r.behind = -1, r.behind[:len(r.behind)-1]
	return p
}

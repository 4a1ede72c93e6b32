package source

import (
	"container/heap"
	"context"
	"slices"
	"sync"

	"github.com/reprise/reprise/internal/work"
	"github.com/reprise/reprise/vector"
)

const (
	// smallChunk is the least that is read at a time from one of many partitions.
	smallChunk = 16 << 10
	// peekChunk usually has enough rows to show where one of them starts.
	peekChunk = 8 << 10
	// A step visits every partition, so beyond so many it grows with their number, up to so many times.
	manyPartitions, widestStep = 1024, 4
)

// A round reads about one step's worth, always from the partition that is
// furthest behind, so that a backlog needs no more memory than live traffic.
type round struct {
	*Reader

	mutex      sync.Mutex
	budget     int
	buffered   int // bytes claimed and not yet given to steps
	holding    int // partitions with such bytes
	partitions int
	failed     bool
}

// readAhead runs a round of about so many bytes, which starts no read past a source's limit.
// Stalled says that it ran out of things to read.
func (r *Reader) readAhead(ctx context.Context, bytes int) (stalled bool, err error) {
	round := &round{Reader: r, budget: bytes}
	r.behind = r.behind[:0]
	r.each(func(p *partition) {
		for _, c := range p.queue {
			round.buffered += c.size
		}
		round.holding, round.partitions = round.holding+min(1, len(p.queue)), round.partitions+1
		if p.heapIndex = -1; !p.drained {
			round.Push(p)
		}
	})
	if round.partitions > manyPartitions {
		round.budget = min(max(r.StepBytes, round.partitions*smallChunk/8), widestStep*r.StepBytes)
	}
	if r.wide() {
		round.budget = max(round.budget, (r.held-round.holding)*smallChunk)
	}
	heap.Init(round)
	err = work.Each(r.Workers, r.Workers, func(worker, _ int) error { return round.work(ctx, worker) })
	r.held = round.holding
	return len(round.behind) == 0, err
}

// wide reports whether very many partitions are being read at once. Memory is then mostly their
// chunks, so each round gives every one a small chunk, and the step takes most of each.
func (r *Reader) wide() bool { return r.held > manyPartitions }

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
	for len(r.behind) > 0 && !r.failed {
		p := r.behind[0].partition
		// A wide step could take next to nothing while a partition had no chunk.
		if r.budget <= 0 && (!r.wide() || len(p.queue) > 0) {
			break
		}
		if p.frontier().compare(p.stream.limit) > 0 || p.seenStop() {
			heap.Pop(r)
			continue
		}
		size := max(r.StepBytes/(r.holding+1), smallChunk)
		if !p.peeked {
			size = max(r.StepBytes/r.partitions, peekChunk)
		} else if r.wide() {
			size = smallChunk
		}
		if c := p.claim(ctx, min(size, r.ChunkBytes), p.End, p.stream.endsRecord()); c != nil {
			if len(p.queue) == 1 {
				r.holding++
			}
			r.budget, r.buffered = r.budget-c.size, r.buffered+c.size
			r.rerank(p)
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
	c.loaded, r.budget = true, r.budget-c.excess()
	if err := p.place(); err != nil {
		r.failed = true
		return err
	}
	r.judge(p)
	if !p.peeked && p.loading() == 0 && p.scanClock != vector.MinTime {
		r.shelve(p)
	}
	if p.heapIndex >= 0 {
		r.rerank(p)
	}
	return nil
}

// shelve notes where a partition starts. If it is one of many, or much is buffered, it
// drops what it read to find that out: with thousands of files, most start far ahead.
func (r *round) shelve(p *partition) {
	p.peeked = true
	first := slices.IndexFunc(p.queue, func(c *chunk) bool { return c.taken < c.judged })
	if r.buffered <= 2*r.StepBytes && r.partitions <= manyPartitions || first < 0 {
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

// A rewinder is a [connector.Reader] that may be able to go back to the start of a record, at little cost.
type rewinder interface{ Rewind(offset int64) bool }

// dropRemainder lets go of a chunk that has few rows left, which will be read again with the next.
// So each of many partitions holds one chunk at a time, and not two.
func (p *partition) dropRemainder() {
	if len(p.queue) != 1 || p.judged != 1 || p.drained {
		return
	}
	c, reader := p.queue[0], p.reader
	if back, can := reader.(rewinder); can && c.taken < c.len() && 4*c.taken >= 3*c.len() && back.Rewind(p.Offset) {
		p.notBefore = c.clock(c.taken)
		p.rewind()
		p.reader = reader
	}
}

// A ranked partition has its place in the heap beside it, where comparing misses the cache less.
type ranked struct {
	// expected is where it should stand once the chunks that are loading have been judged.
	expected point
	// peeking is how many chunks are loading to find where it starts, or -1 if that is known.
	peeking   int
	partition *partition
}

func rank(p *partition) ranked {
	r := ranked{p.frontier(), p.loading(), p}
	for range p.loading() {
		r.expected.watermark = vector.Shift(r.expected.watermark, p.span)
	}
	if p.peeked {
		r.peeking = -1
	}
	return r
}

func (r *round) rerank(p *partition) {
	r.behind[p.heapIndex] = rank(p)
	heap.Fix(r, p.heapIndex)
}

func (r *round) Less(i, j int) bool {
	a, b := &r.behind[i], &r.behind[j]
	switch {
	case a.expected.watermark != b.expected.watermark:
		return a.expected.watermark < b.expected.watermark
	case a.peeking != b.peeking && min(a.peeking, b.peeking) >= 0:
		return a.peeking < b.peeking
	}
	return a.expected.compare(b.expected) < 0
}

func (r *round) Len() int { return len(r.behind) }

func (r *round) Swap(i, j int) {
	r.behind[i], r.behind[j] = r.behind[j], r.behind[i]
	r.behind[i].partition.heapIndex, r.behind[j].partition.heapIndex = i, j
}

func (r *round) Push(element any) {
	p := element.(*partition)
	p.heapIndex, r.behind = len(r.behind), append(r.behind, rank(p))
}

func (r *round) Pop() any {
	p := r.behind[len(r.behind)-1].partition
	p.heapIndex, r.behind = -1, r.behind[:len(r.behind)-1]
	return p
}

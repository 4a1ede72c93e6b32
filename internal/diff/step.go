package diff

import (
	"bytes"
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/reprise/reprise/internal/work"
)

const (
	// windowChunks is how many chunks of the earlier side are searched. The sides
	// may be out of step by half as many, either way.
	windowChunks = 64
	windowRows   = windowChunks * chunkRows
	// aheadChunks is how far reading may run ahead of pairing.
	aheadChunks = 8
	// maxLinks ends a search early, which only sends a row to the piles.
	maxLinks = 12
)

// together runs n tasks at once. The first error cancels the others.
func together(ctx context.Context, n int, task func(ctx context.Context, index int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for i := range n {
		group.Go(work.Guard(func() error { return task(ctx, i) }))
	}
	return group.Wait()
}

// A belt carries one side's chunks to be paired, and back. Each channel has room
// for them all.
type belt struct{ filled, spent chan *chunk }

func newBelt(f *feed, chunks int) belt {
	b := belt{make(chan *chunk, chunks), make(chan *chunk, chunks)}
	for range chunks {
		b.spent <- f.chunk()
	}
	return b
}

// run piles what is left in each chunk that comes back, and fills it again.
func (b belt) run(ctx context.Context, f *feed, leftovers *spread) error {
	err := work.Guard(func() error {
		defer close(b.filled)
		for c := range b.spent {
			if err := leftovers.addChunk(c); err != nil {
				return err
			}
			if err := f.fill(ctx, c); err != nil || c.Len == 0 {
				return err
			}
			c.convert()
			b.filled <- c
		}
		return nil
	})()
	for err == nil {
		c, open := <-b.spent
		if !open {
			break
		}
		err = leftovers.addChunk(c)
	}
	return err
}

// pairInStep tallies the rows that it can pair, and piles the rest. No key
// repeats, so any pair that it finds is right, however the rows are ordered.
func (c *comparison) pairInStep(ctx context.Context, leftovers piles) error {
	feeds := [2]*feed{newFeed(c, earlier), newFeed(c, later)}
	hashes := c.newPiles(firstPiles, 0)
	defer hashes.close()
	for side, f := range feeds {
		if c.supposed[side] {
			f.census = &census{spread: hashes[side]}
		}
	}
	belts := [2]belt{newBelt(feeds[earlier], windowChunks+aheadChunks), newBelt(feeds[later], aheadChunks)}
	return together(ctx, len(belts)+1, func(ctx context.Context, i int) error {
		if i < len(belts) {
			return belts[i].run(ctx, feeds[i], leftovers[i])
		}
		defer close(belts[earlier].spent)
		defer close(belts[later].spent)
		w := &window{belt: belts[earlier], tally: c.tallies[0]}
		return w.run(belts[later])
	})
}

// A window is the chunks of the earlier side around where the later one has
// got to. A row's place is its chunk's number times chunkRows, plus its own.
type window struct {
	belt
	tally       *tally
	chunks      [windowChunks]*chunk
	first, next int // it holds the chunks [first, next)
	pairs       [windowChunks][2][]int32

	// Rows with a like hash are chained, newest first, so that a chain ends where it
	// leaves the window and nothing is ever unlinked. Places wrap at 32 bits.
	heads [windowRows]uint32
	links [windowRows]struct{ hash, previous uint32 }
}

func (w *window) run(other belt) error {
	centre := 0
	for c := range other.filled {
		w.centreOn(centre)
		found := w.search(c)
		if !found {
			// The sides are sorted, so a stretch that only this one has can be skipped.
			from := centre
			for centre < w.next && bytes.Compare(w.chunks[centre%windowChunks].end, c.end) < 0 {
				centre++
				w.centreOn(centre)
			}
			found = centre > from && w.search(c)
		}
		if found {
			mean, err := w.settle(c)
			if err != nil {
				return err
			}
			centre = max(centre, mean)
		}
		other.spent <- c
	}
	for ; w.first < w.next; w.first++ {
		w.spent <- w.chunks[w.first%windowChunks]
	}
	for c := range w.filled {
		w.spent <- c
	}
	return nil
}

// centreOn moves the window forwards until a chunk is in its middle.
func (w *window) centreOn(centre int) {
	for ; w.next <= centre+windowChunks/2; w.next++ {
		c, open := <-w.filled
		if !open {
			return
		}
		if w.next-w.first == windowChunks {
			w.spent <- w.chunks[w.first%windowChunks]
			w.first++
		}
		w.chunks[w.next%windowChunks] = c
		place := uint32(w.next * chunkRows)
		for _, hash := range c.hashes {
			link, head := &w.links[place%windowRows], &w.heads[hash>>32%windowRows]
			link.hash, link.previous, *head = uint32(hash), *head, place
			place++
		}
	}
}

// search lists the pairs that c's rows make, and reports whether there are any.
func (w *window) search(c *chunk) (found bool) {
	first, span := uint32(w.first*chunkRows), uint32((w.next-w.first)*chunkRows)
	guess := first
	for row, hash := range c.hashes {
		// The row after the last match is tried first, which spares most searches.
		place := guess
		if w.links[place%windowRows].hash != uint32(hash) {
			place = w.heads[hash>>32%windowRows]
			for range maxLinks {
				link := w.links[place%windowRows]
				if place-first >= span || link.hash == uint32(hash) {
					break
				}
				place = link.previous
			}
		}
		if place-first >= span {
			continue
		}
		slot, match := place/chunkRows%windowChunks, int32(place%chunkRows)
		other := w.chunks[slot]
		if int(match) >= other.Len || other.settled[match] || c.settled[row] || other.key(match) != c.key(int32(row)) {
			continue
		}
		pairs := &w.pairs[slot]
		pairs[earlier], pairs[later] = append(pairs[earlier], match), append(pairs[later], int32(row))
		other.settled[match], c.settled[row], guess, found = true, true, place+1, true
	}
	return found
}

// settle tallies the listed pairs, and returns the mean number of their chunks.
func (w *window) settle(c *chunk) (mean int, err error) {
	count := 0
	for number := w.first; number < w.next && err == nil; number++ {
		if pairs := &w.pairs[number%windowChunks]; len(pairs[later]) > 0 {
			mean, count = mean+number*len(pairs[later]), count+len(pairs[later])
			err = w.tally.add([2]*chunk{w.chunks[number%windowChunks], c}, *pairs)
			pairs[earlier], pairs[later] = pairs[earlier][:0], pairs[later][:0]
		}
	}
	return mean / count, err
}

package source

import (
	"cmp"
	"slices"
	"sort"

	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/vector"
)

// A Step is the input of one step. Release it when done.
type Step struct {
	// Record has what reading decided: Backfill, Edge and the sources, without
	// their counts of rows set aside.
	Record *store.Step
	// Pieces is the rows, sorted by source, partition and offset.
	Pieces []Piece
}

// Release ends all use of the step's rows.
func (s *Step) Release() {
	for _, piece := range s.Pieces {
		piece.chunk.release()
	}
}

// A Piece is consecutive rows of one partition.
type Piece struct {
	Source, Partition int
	Name              string // of the partition
	chunk             *chunk
	from, to          int
	floor             int64
}

// A BadRow is a record that cannot enter the pipeline.
type BadRow struct {
	Watermark, Offset int64
	Reason            string
}

func (p *Piece) bad() []format.BadRow {
	bad := p.chunk.rows.Bad
	search := func(row int) int { return sort.Search(len(bad), func(i int) bool { return bad[i].Row >= row }) }
	return bad[search(p.from):search(p.to)]
}

// Bad yields the piece's bad rows.
func (p *Piece) Bad(yield func(BadRow) bool) {
	for _, bad := range p.bad() {
		if !yield(BadRow{p.chunk.source.watermark(p.chunk.clock(bad.Row), p.floor), p.chunk.offsets[bad.Row], bad.Reason}) {
			return
		}
	}
}

// Raw returns the bytes, the line and the partition's name of one of the
// step's rows. Only one goroutine may call it.
func (s *Step) Raw(source, partition int, offset int64) (raw []byte, line int64, name string) {
	at, _ := slices.BinarySearchFunc(s.Pieces, offset, func(p Piece, offset int64) int {
		return cmp.Or(cmp.Compare(p.Source, source), cmp.Compare(p.Partition, partition), cmp.Compare(p.chunk.offsets[p.to-1], offset))
	})
	c := s.Pieces[at].chunk
	row, _ := slices.BinarySearch(c.offsets, offset)
	raw, line = c.Record(c.rows.Records[row])
	return raw, line, s.Pieces[at].Name
}

// A Feeder turns pieces of one source into batches, for one worker.
type Feeder struct {
	rows   []int32
	picked *vector.Batch
	whole  vector.Batch
}

// NewFeeder returns a feeder. The order key is the watermark, the partition
// and the offset, with the types given.
func NewFeeder(s *Source, order []vector.Type) *Feeder {
	return &Feeder{picked: vector.NewBatch(vector.TypesOf(s.Columns()), order)}
}

// Feed lends the piece's good rows to push, at most batchRows at a time.
func (f *Feeder) Feed(p *Piece, batchRows int, push func(*vector.Batch)) {
	bad := p.bad()
	for row := p.from; row < p.to; {
		f.rows = f.rows[:0]
		for ; row < p.to && len(f.rows) < batchRows; row++ {
			if len(bad) > 0 && bad[0].Row == row {
				bad = bad[1:]
			} else {
				f.rows = append(f.rows, int32(row))
			}
		}
		push(f.batch(p))
	}
}

func (f *Feeder) batch(p *Piece) *vector.Batch {
	c := p.chunk
	f.whole = vector.Batch{Len: len(f.rows), Columns: c.columns, Order: f.picked.Order}
	if len(f.rows) < c.len() {
		for i, column := range f.picked.Columns {
			column.Take(c.columns[i], f.rows)
		}
		f.whole.Columns = f.picked.Columns
	}
	for _, v := range f.whole.Order {
		v.Resize(len(f.rows))
	}
	watermarks, offsets := f.whole.Order[0].Ints, f.whole.Order[2].Ints
	fill(f.whole.Order[1].Ints, int64(p.Partition))
	for i, row := range f.rows {
		offsets[i] = c.offsets[row]
	}
	if !c.source.timed() {
		fill(watermarks, p.floor)
		return &f.whole
	}
	for i, row := range f.rows {
		watermarks[i] = c.source.watermark(max(c.clocks[row], c.carried), p.floor)
	}
	return &f.whole
}

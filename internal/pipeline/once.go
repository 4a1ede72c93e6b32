package pipeline

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/exec"
	"github.com/reprise/reprise/internal/operator/order"
	"github.com/reprise/reprise/internal/source"
	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/work"
	"github.com/reprise/reprise/vector"
)

// Once runs a plan with one sink, and keeps no record of it: no journal, output log or checkpoint.
type Once struct {
	pipeline     *Pipeline
	skip, wanted int64
	batches      sync.Pool
}

// A Yield is what one step gave. It is lent.
type Yield struct {
	Batches  []*vector.Batch // in order, and none empty
	SetAside []SetAside
}

// SetAside is a row that was bad or late.
type SetAside struct {
	exec.Rejection
	// Place is where a source's row is, and is empty for one that an operator made.
	Place string
	Raw   []byte
}

// NewOnce returns a run that gives at most limit rows, after offset of them. Of
// config it needs only the plan, the input and the sizes.
func NewOnce(config Config, spill state.Disk, offset, limit int64) *Once {
	config.Start = &store.Step{Sources: make([]store.Source, len(config.Plan.Sources))}
	for i := range config.Start.Sources {
		config.Start.Sources[i].Watermark = vector.MinTime
	}
	p := newPipeline(config)
	p.graph.SpillTo(spill, config.Memory)
	return &Once{pipeline: p, skip: offset, wanted: limit}
}

// LoadLookup sets the contents of a lookup, before Run. It keeps rows.
func (o *Once) LoadLookup(index int, rows *vector.Batch) error {
	return o.pipeline.graph.LoadLookup(index, rows)
}

// Abandon cuts short the step that is being computed, and no row is delivered after
// it. It is for any goroutine, once the context of Run has been cancelled.
func (o *Once) Abandon() { o.pipeline.graph.Abandoned.Store(true) }

// Satisfied reports whether no more rows are wanted.
func (o *Once) Satisfied() bool { return o.wanted == 0 }

// Run reads on from where it last stopped, until the input ends, no more rows are
// wanted, deliver fails or ctx is cancelled, which is no error.
func (o *Once) Run(ctx context.Context, until source.Until, deliver func(Yield) error) error {
	if o.Satisfied() {
		return nil
	}
	input := o.pipeline.Input
	input.Until = until
	reader, err := source.NewReader(ctx, input, o.pipeline.at)
	if ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	for i, s := range input.Sources {
		if until == source.End && reader.Partitions(i) == 0 {
			return diag.New(diag.Failed, "source %s has no input: nothing is at %s", s.Name, cmp.Or(s.Option("path"), "the topic "+s.Option("topic"))).
				WithHint("check the name; a relative path starts at the working folder")
		}
	}
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	steps := make(chan *source.Step)
	var ahead errgroup.Group
	ahead.Go(work.Guard(func() error {
		defer close(steps)
		return read(reading, reader, steps)
	}))
	for step := range steps {
		if err = o.compute(ctx, step, deliver); err != nil || o.Satisfied() {
			stopReading()
			_ = ahead.Wait() // what lies further on is not wanted
			if overflow, ok := errors.AsType[*order.Overflow](err); ok {
				return diag.New(diag.Failed, "%w", overflow).WithHint("add a LIMIT, select fewer columns, or allow more with --memory")
			}
			return err
		}
	}
	return ahead.Wait()
}

func (o *Once) compute(ctx context.Context, step *source.Step, deliver func(Yield) error) error {
	defer step.Release()
	p := o.pipeline
	step.Record.Number = p.at.Number + 1
	p.at.Apply(step.Record)
	for {
		if err := p.push(step, nil); errors.Is(err, errInterrupted) {
			return context.Cause(p.Calling.Context)
		} else if err != nil {
			return err
		}
		if err := o.drain(step, deliver); err != nil || o.Satisfied() || !p.graph.Pending() || ctx.Err() != nil {
			return err
		}
		step = &source.Step{Record: step.Record}
	}
}

// drain delivers what a step has given.
func (o *Once) drain(step *source.Step, deliver func(Yield) error) error {
	p := o.pipeline
	if held := p.graph.Bytes(); held > p.Memory {
		return TooLarge("sorts, joins and windows", held, p.Memory)
	}
	pieces, err := exec.Drain(p.graph, 0, func(_ int, piece *vector.Batch) *vector.Batch { return o.copy(piece, 0, piece.Len) })
	if err != nil {
		return err
	}
	if p.graph.Abandoned.Load() {
		return nil
	}
	yield := Yield{Batches: o.wantedOf(pieces)}
	for _, r := range p.rejections(step) {
		if o.Satisfied() && o.isPast(r, yield.Batches[len(yield.Batches)-1]) {
			break
		}
		row := SetAside{Rejection: r, Raw: r.Values}
		if r.Partition >= 0 {
			raw, line, name := step.Raw(r.Source, r.Partition, r.Offset)
			row.Raw, row.Place = raw, diag.Place(name, line, r.Offset)
		}
		yield.SetAside = append(yield.SetAside, row)
	}
	err = deliver(yield)
	for _, b := range yield.Batches {
		o.batches.Put(b)
	}
	return err
}

// TooLarge returns the error for a one-off query that needs more memory than it may have.
func TooLarge(what string, held, limit int64) error {
	return diag.New(diag.Failed, "the query's %s hold %s, and the limit is %s", what, humanize.IBytes(uint64(held)), humanize.IBytes(uint64(limit))).
		WithHint("select fewer rows or columns, put the smaller table of a JOIN second, or allow more with --memory")
}

func (o *Once) copy(from *vector.Batch, first, end int) *vector.Batch {
	b, _ := o.batches.Get().(*vector.Batch)
	if b == nil {
		b = from.Like()
	}
	b.Reset()
	b.AppendRange(from, first, end)
	b.Own()
	return b
}

// wantedOf returns the rows that are within the offset and the limit.
func (o *Once) wantedOf(pieces []*vector.Batch) []*vector.Batch {
	for i, b := range pieces {
		if b == nil {
			continue
		}
		first := min(o.skip, int64(b.Len))
		count := min(o.wanted, int64(b.Len)-first)
		if o.skip, o.wanted = o.skip-first, o.wanted-count; count == 0 {
			pieces[i] = nil
		} else if count < int64(b.Len) {
			pieces[i] = o.copy(b, int(first), int(first+count))
		}
	}
	return slices.DeleteFunc(pieces, func(b *vector.Batch) bool { return b == nil })
}

// isPast reports whether a row comes after the last that was wanted, and so was
// read only because of where its step happened to end.
func (o *Once) isPast(r exec.Rejection, last *vector.Batch) bool {
	if !o.pipeline.graph.Stateless() {
		return false
	}
	key := func(part int) int64 { return last.Order[part].Ints[last.Len-1] }
	from, partition := vector.Lane(key(1)).Split(len(o.pipeline.Plan.Sources))
	return cmp.Or(cmp.Compare(r.Watermark, key(0)), cmp.Compare(r.Source, from), cmp.Compare(r.Partition, partition), cmp.Compare(r.Offset, key(2))) > 0
}

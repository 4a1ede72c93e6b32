// Package publish copies output logs to sinks, each at its own pace.
package publish

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/vector"
)

// A Publisher is a cursor that copies one output log to its sink.
type Publisher struct {
	Name    string
	Index   int // of the sink in its pipeline
	Sink    connector.Sink
	Version *store.Version
	// Columns and Order are the types of the log's rows.
	Columns, Order []vector.Type
	Marks          bool
	// Blocks is how many blocks are handed to the sink at a time.
	Blocks int

	rows  int64 // that the sink holds
	log   *store.OutputReader
	slots []*slot
}

// A slot holds one block on its way to the sink.
type slot struct {
	block, rest *vector.Batch
	marks       []*vector.Vector
}

// Open opens the sink, given how many rows are durable. Close must follow success.
func (p *Publisher) Open(ctx context.Context, owner string, durable int64) (err error) {
	if p.rows, err = p.Sink.Open(ctx, owner, p.Version.Number); err != nil {
		return err
	}
	if p.log = p.Version.Output(p.Index); p.rows > durable {
		err := diag.New(diag.Refused, "sink %s holds %d rows, but this state folder knows of only %d", p.Name, p.rows, durable).
			WithHint("the state folder is an older copy, or has lost the end of its journal").
			WithWay("go on", "use the newest state folder").
			WithWay("write all of the output again", "move the sink's output away")
		return errors.Join(err, p.Close())
	}
	// A sink that keeps its rows may hold some past its cursor. Whether those are
	// ours must be settled before new steps can make others to write over them.
	if _, keepsRows := p.Sink.(connector.Auditable); keepsRows {
		if err := p.publish(ctx, durable); err != nil {
			return cmp.Or(err, p.Close())
		}
	}
	return nil
}

// Run publishes rows as they become durable, until the writer is closed and
// the sink has them all.
func (p *Publisher) Run(ctx context.Context, writer *store.Writer) error {
	for known := int64(-1); ; {
		durable, err := writer.Await(ctx, p.Index, known)
		if err != nil || durable == known {
			return err
		}
		if err := p.publish(ctx, durable); err != nil {
			return err
		}
		known = durable
	}
}

func (p *Publisher) publish(ctx context.Context, end int64) error {
	if err := p.copyTo(ctx, end); err != nil {
		return err
	}
	return p.Sink.Commit(ctx)
}

// Audit checks that the sink holds the log's durable rows, as far as its cursor,
// and returns how many it compared. If settled then says that nothing has been
// published since, the sink must hold no more. Sink must be a [connector.Auditor].
func (p *Publisher) Audit(ctx context.Context, owner string, durable int64, settled func() bool) (compared int64, err error) {
	auditor := p.Sink.(connector.Auditor)
	cursor, err := auditor.Open(ctx, owner, p.Version.Number)
	if err != nil {
		return 0, err
	}
	p.log = p.Version.Output(p.Index)
	defer func() { err = errors.Join(err, p.Close()) }()
	if err := p.copyTo(ctx, min(cursor, durable)); err != nil || cursor < durable {
		return auditor.Compared(), err
	}
	if err := auditor.Commit(ctx); err != nil && settled() {
		return auditor.Compared(), err
	}
	return auditor.Compared(), nil
}

// Close closes the sink.
func (p *Publisher) Close() error { return errors.Join(p.Sink.Close(), p.log.Close()) }

func (p *Publisher) copyTo(ctx context.Context, end int64) error {
	for p.rows < end {
		var batches []*vector.Batch
		for p.rows < end && len(batches) < p.Blocks {
			b, err := p.read(len(batches), end)
			if err != nil {
				return err
			}
			batches, p.rows = append(batches, b), p.rows+int64(b.Len)
		}
		if err := errors.Join(p.Sink.Write(ctx, batches), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// read returns the rows from the cursor to the end of its block, or to end.
func (p *Publisher) read(number int, end int64) (*vector.Batch, error) {
	if number == len(p.slots) {
		s := &slot{block: vector.NewBatch(p.Columns, nil)}
		if p.Marks {
			s.block, s.marks = vector.NewBatch(p.Columns, p.Order), vector.NewBatch(vector.TypesOf(MarkColumns()), nil).Columns
		}
		s.rest = s.block.Like()
		p.slots = append(p.slots, s)
	}
	s := p.slots[number]
	first, backfill, err := p.log.Read(p.rows, s.block)
	if err != nil {
		return nil, err
	}
	b := s.block
	if from, to := int(p.rows-first), int(min(end-first, int64(b.Len))); to-from < b.Len {
		b = s.rest
		b.Reset()
		b.AppendRange(s.block, from, to)
	}
	if p.Marks {
		p.mark(s.marks, b, backfill)
	}
	return &vector.Batch{Len: b.Len, Columns: slices.Concat(b.Columns, s.marks), Weights: b.Weights}, nil
}

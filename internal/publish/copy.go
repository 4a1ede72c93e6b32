package publish

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

// A slot holds one block on its way to the sink.
type slot struct {
	block *vector.Batch
	marks []*vector.Vector
}

// A piece is rows of one block, as the sink takes them.
type piece struct {
	*vector.Batch
	proof uint64
}

func (p piece) slice(from, to int) piece {
	if to-from == p.Len {
		return p
	}
	part := p.Like()
	part.AppendRange(p.Batch, from, to)
	return piece{part, p.proof}
}

func (p *Publisher) copyTo(ctx context.Context, end int64) error {
	const maxPieces = 1024
	for p.rows < end {
		var pieces []piece
		for next := p.rows; next < min(end, p.rows+int64(p.WriteRows)) && len(pieces) < maxPieces; {
			read, err := p.read(len(pieces), next, end)
			if err != nil {
				return err
			}
			pieces, next = append(pieces, read), next+int64(read.Len)
		}
		if err := p.write(ctx, pieces); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// read returns the rows from one to the end of its block, or to end.
func (p *Publisher) read(number int, from, end int64) (piece, error) {
	if number == len(p.slots) {
		s := &slot{block: vector.NewBatch(vector.TypesOf(p.Columns), nil)}
		if p.Marks != NoMarks {
			s.block = vector.NewBatch(vector.TypesOf(p.Columns), p.Order)
			s.marks = vector.NewBatch(append(vector.TypesOf(MarkColumns()), vector.Of(vector.Timestamp)), nil).Columns
		}
		p.slots = append(p.slots, s)
	}
	s := p.slots[number]
	origin, err := p.log.Read(from, s.block)
	if err != nil {
		return piece{}, err
	}
	if p.Marks != NoMarks {
		p.mark(s.marks, s.block, origin)
	}
	whole := &vector.Batch{Len: s.block.Len, Columns: slices.Concat(s.block.Columns, s.marks[:p.Marks]), Weights: s.block.Weights}
	return piece{whole, origin.Proof}.slice(int(from-origin.First), int(min(end-origin.First, int64(whole.Len)))), nil
}

// write gives the sink its next rows. If it cannot take some row, it is given
// half at a time, so that it gets all before that row, and the row is found.
func (p *Publisher) write(ctx context.Context, pieces []piece) error {
	after := connector.Cursor{Rows: p.rows, Proof: pieces[len(pieces)-1].proof}
	batches := make([]*vector.Batch, len(pieces))
	for i, piece := range pieces {
		batches[i], after.Rows = piece.Batch, after.Rows+int64(piece.Len)
	}
	err := p.Sink.Write(ctx, batches, after)
	if _, unacceptable := errors.AsType[*connector.Unacceptable](err); unacceptable {
		if only := pieces[0]; len(pieces) == 1 && only.Len > 1 {
			pieces = []piece{only.slice(0, only.Len/2), only.slice(only.Len/2, only.Len)}
		}
		if half := len(pieces) / 2; half > 0 {
			if err := p.write(ctx, pieces[:half]); err != nil {
				return err
			}
			return p.write(ctx, pieces[half:])
		}
		if err = p.refuse(pieces[0], err); err == nil {
			err = p.Sink.Write(ctx, nil, after)
		}
	}
	if err == nil {
		p.rows = after.Rows
	}
	return err
}

// refuse sets the next row aside, or stops at it. Either way it stays in the log.
func (p *Publisher) refuse(row piece, cause error) (err error) {
	values := string(text.AppendRow(nil, p.Columns, row.Columns, 0))
	if !p.SetAside {
		const shown = 500
		if len(values) > shown {
			values = strings.ToValidUTF8(values[:shown], "") + "..."
		}
		return diag.New(diag.Failed, "sink %s cannot take its row %d: %w", p.Name, p.rows+1, cause).
			WithHint("the row: %s\nevery row before it is published, and none after it is lost", values).
			WithWay("publish it", "mend the sink, and run again").
			WithWay("go on without such rows, on record", "add on_error = 'set_aside' to the sink, and run again")
	}
	if p.refuser == nil {
		if p.refuser, err = p.Version.NewRefuser(p.Index); err != nil {
			return err
		}
	}
	return p.refuser.Add(store.Refused{Row: p.rows, Reason: cause.Error(), Values: values})
}

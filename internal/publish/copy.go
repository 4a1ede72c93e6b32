package publish

import (
	"context"
	"errors"
	"strings"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

// A piece is rows of one block.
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

// divide returns the first so many rows of the pieces, and the rest.
func divide(pieces []piece, rows int) (first, rest []piece) {
	for i, p := range pieces {
		if rows < p.Len {
			if first, rest = pieces[:i:i], pieces[i:]; rows > 0 {
				first, rest = append(first, p.slice(0, rows)), append([]piece{p.slice(rows, p.Len)}, pieces[i+1:]...)
			}
			return first, rest
		}
		rows -= p.Len
	}
	return pieces, nil
}

func rowsIn(pieces []piece) (rows int) {
	for _, p := range pieces {
		rows += p.Len
	}
	return rows
}

func (p *Publisher) copyTo(ctx context.Context, feed Feed, end int64) error {
	if err := p.passLost(ctx, feed); err != nil {
		return err
	}
	for p.Sent.Load() < end {
		if err := p.turnTo(ctx, feed); err != nil || p.reading == nil {
			return err
		}
		pieces, err := p.gather(end)
		if err == nil {
			err = p.pace(ctx, pieces)
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return errors.Join(err, p.stopReading())
		}
	}
	return nil
}

// passLost refuses a sink that needs rows which were pruned, unless told to skip them.
func (p *Publisher) passLost(ctx context.Context, feed Feed) error {
	switch sent := p.Sent.Load(); {
	case sent >= feed.Lost:
		return nil
	case !p.AcceptGap:
		return diag.New(diag.Refused, "sink %s lacks its rows %d to %d, which are past the horizon and no longer kept", p.Name, sent+1, feed.Lost).
			WithWay("go on", "restore the sink's output").WithWay("write it without them", p.Command+" --accept-gap")
	}
	err := p.target.Sink.Write(ctx, nil, connector.Cursor{Rows: feed.Lost})
	if err == nil {
		p.Sent.Store(feed.Lost)
	}
	return err
}

// wholeBlocks reports whether the sink must be given the very same changes after a crash.
func (p *Publisher) wholeBlocks() bool {
	return p.reading.leg.Mode == store.Restate && !p.target.Transactional
}

// gather reads one write's worth of the leg.
func (p *Publisher) gather(end int64) (pieces []piece, err error) {
	maxPieces, left := 1024, end-p.Sent.Load()
	if p.wholeBlocks() {
		maxPieces = 1
	}
	for rows := int64(0); rows < min(left, int64(p.target.WriteRows)) && len(pieces) < maxPieces; {
		read, err := p.next(len(pieces))
		if err != nil {
			return nil, err
		} else if read.Batch == nil {
			break
		}
		pieces, rows = append(pieces, read.slice(0, int(min(int64(read.Len), left-rows)))), rows+int64(read.Len)
	}
	if len(pieces) == 0 {
		return nil, errors.New("the state folder is damaged: the catalog counts rows that its output logs do not have")
	}
	return pieces, nil
}

// pace writes no more at a time than gets through, and corrected history no faster than the throttle allows.
func (p *Publisher) pace(ctx context.Context, pieces []piece) error {
	history := p.reading.leg.Mode != ""
	for len(pieces) > 0 {
		rows := rowsIn(pieces)
		if !p.wholeBlocks() {
			if rows = p.portion.of(rows); history {
				rows = min(rows, p.Throttle.Share())
			}
		}
		if history {
			if err := p.Throttle.Wait(p.Halt, rows); err != nil {
				return err
			}
		}
		var some []piece
		some, pieces = divide(pieces, rows)
		err := p.write(ctx, some)
		if p.portion.note(rows, err); err != nil {
			return err
		}
	}
	return nil
}

// write gives the sink its next rows. If it cannot take some row, it is given
// half at a time, so that it gets all before that row, and the row is found.
func (p *Publisher) write(ctx context.Context, pieces []piece) error {
	rows := rowsIn(pieces)
	after := connector.Cursor{Rows: p.Sent.Load() + int64(rows), Proof: p.proofAfter(pieces[len(pieces)-1])}
	err := p.confirm(Lease)
	if err == nil {
		err = p.hand(ctx, pieces, after)
	}
	if _, unacceptable := errors.AsType[*connector.Unacceptable](err); unacceptable {
		if first, rest := divide(pieces, rows/2); rows > 1 {
			if err := p.write(ctx, first); err != nil {
				return err
			}
			return p.write(ctx, rest)
		}
		if err = p.refuse(pieces[0], err); err == nil {
			err = p.target.Sink.Write(ctx, nil, after)
		}
	}
	if err == nil {
		p.Sent.Store(after.Rows)
	}
	return err
}

func (p *Publisher) hand(ctx context.Context, pieces []piece, after connector.Cursor) error {
	if p.reading.leg.Mode != store.Restate {
		batches := make([]*vector.Batch, 0, len(pieces))
		for _, piece := range pieces {
			if b := p.target.Changelog.present(piece.Batch); b.Len > 0 {
				batches = append(batches, b)
			}
		}
		return p.target.Sink.Write(ctx, batches, after)
	}
	restater, restates := p.target.Sink.(connector.Restater)
	if _, audits := p.target.Sink.(connector.Auditor); audits && !restates {
		return p.target.Sink.Write(ctx, nil, after)
	}
	return restater.Restate(ctx, p.changes(pieces), after)
}

// refuse sets the next row aside, or stops at it. Either way it stays in the log.
func (p *Publisher) refuse(row piece, cause error) (err error) {
	columns := row.Columns
	if p.reading.leg.Mode == store.Restate {
		columns = columns[ChangeColumns:]
	}
	values := string(text.AppendRow(nil, p.target.Columns, columns, 0))
	if !p.target.SetAside {
		const shown = 500
		if len(values) > shown {
			values = strings.ToValidUTF8(values[:shown], "") + "..."
		}
		return diag.New(diag.Failed, "sink %s cannot take its row %d: %w", p.Name, p.Sent.Load()+1, cause).
			WithHint("the row: %s\nevery row before it is published, and none after it is lost", values).
			WithWay("publish it", "mend the sink, and run again").
			WithWay("go on without such rows, on record", "add on_error = 'set_aside' to the sink, and run again")
	}
	if p.refuser == nil {
		if p.refuser, err = p.Home.NewRefuser(p.Index); err != nil {
			return err
		}
	}
	return p.refuser.Add(store.Refused{Row: p.Sent.Load(), Reason: cause.Error(), Values: values})
}

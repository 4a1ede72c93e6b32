// Package publish copies output logs to sinks, each at its own pace.
package publish

import (
	"cmp"
	"context"
	"errors"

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
	Owner   string
	Version *store.Version
	// Columns and Order describe the log's rows.
	Columns []vector.Field
	Order   []vector.Type
	Marks   Marks
	// WriteRows is about how many rows are handed to the sink at a time.
	WriteRows int
	// SetAside says that a row which the sink cannot take does not stop the run.
	SetAside bool
	Health   connector.Health

	rows    int64               // that the sink holds
	log     *store.OutputReader // nil while the sink is closed
	slots   []*slot
	refuser *store.Refuser
}

// Open opens the sink, given how many rows are durable. Calling it is optional,
// and makes a refusal come before any new step.
func (p *Publisher) Open(ctx context.Context, durable int64) error {
	if err := p.open(ctx, durable); err != nil {
		return err
	}
	// A sink that keeps its rows may hold some past its cursor. Whether those are
	// ours must be settled before new steps can make others to write over them.
	if _, keepsRows := p.Sink.(connector.Auditable); keepsRows {
		return p.publish(ctx, durable)
	}
	return nil
}

func (p *Publisher) open(ctx context.Context, durable int64) error {
	cursor, err := p.Sink.Open(ctx, p.Owner, p.Version.Number)
	if err != nil {
		return err
	}
	p.rows, p.log = cursor.Rows, p.Version.Output(p.Index)
	var mismatch *diag.Error
	if cursor.Rows > durable {
		mismatch = diag.New(diag.Refused, "sink %s holds %d rows, but this state folder knows of only %d", p.Name, cursor.Rows, durable).
			WithHint("the state folder is an older copy, or has lost the end of its journal")
	} else if cursor.Rows > 0 && cursor.Proof != 0 {
		log := p.Version.Output(p.Index)
		origin, err := log.Read(cursor.Rows-1, &vector.Batch{})
		if err := errors.Join(err, log.Close()); err != nil || origin.Proof == cursor.Proof {
			return err
		}
		mismatch = diag.New(diag.Refused, "the %d rows that sink %s holds are not the ones in this state folder", cursor.Rows, p.Name).
			WithHint("a copy of the state folder has run, and published rows of its own")
	}
	if mismatch == nil {
		return nil
	}
	return mismatch.WithWay("go on", "use the newest state folder").WithWay("write all of the output again", "move the sink's output away, or point the sink elsewhere")
}

// Run publishes rows as they become durable, until the writer is closed and
// the sink has them all. It waits out any outage of the sink.
func (p *Publisher) Run(ctx context.Context, writer *store.Writer) error {
	for known := int64(-1); ; {
		durable, err := writer.Await(ctx, p.Index, known)
		if err != nil || durable == known {
			return err
		}
		if err := connector.Retry(ctx, p.Health, func() error { return p.attempt(ctx, durable) }); err != nil {
			return err
		}
		known = durable
	}
}

// attempt brings the sink up to a row. After an outage nothing is assumed:
// the sink is opened again, and its cursor says what it has.
func (p *Publisher) attempt(ctx context.Context, end int64) (err error) {
	if p.log == nil {
		if err = p.open(ctx, end); err == nil {
			p.Health(nil)
		}
	}
	if err == nil {
		err = p.publish(ctx, end)
	}
	if _, passing := errors.AsType[*connector.Unavailable](err); passing {
		return cmp.Or(err, p.Close())
	}
	return err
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
func (p *Publisher) Audit(ctx context.Context, durable int64, settled func() bool) (compared int64, err error) {
	auditor := p.Sink.(connector.Auditor)
	cursor, err := auditor.Open(ctx, p.Owner, p.Version.Number)
	if err != nil {
		return 0, err
	}
	p.log = p.Version.Output(p.Index)
	defer func() { err = errors.Join(err, p.Close()) }()
	if err := p.copyTo(ctx, min(cursor.Rows, durable)); err != nil || cursor.Rows < durable {
		return auditor.Compared(), err
	}
	if err := auditor.Commit(ctx); err != nil && settled() {
		return auditor.Compared(), err
	}
	return auditor.Compared(), nil
}

// Close closes the sink, if it is open.
func (p *Publisher) Close() (err error) {
	if p.log != nil {
		err = errors.Join(p.Sink.Close(), p.log.Close())
	}
	if p.refuser != nil {
		err = errors.Join(err, p.refuser.Close())
	}
	p.log, p.refuser = nil, nil
	return err
}

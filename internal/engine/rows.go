package engine

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/view"
	"github.com/reprise/reprise/vector"
)

// RowsOptions is which of a sink's rows to read.
type RowsOptions struct {
	// Version, such as "v2", gives that version's own result. Without one, it is what was published.
	Version string
	// Follow goes on with new rows until the context ends, and waits for a pipeline that has yet to start.
	Follow bool
}

// A reader that follows looks again after a pause, which is long enough that looking takes little of a core.
const (
	followPause = 20 * time.Millisecond
	followShare = 10
)

// errEnough ends a reading whose caller wants no more rows.
var errEnough = errors.New("no more rows are wanted")

// ReadRows yields a sink's rows from the output logs, in order, starting with the
// oldest that is kept. It stops at the first error.
func ReadRows(ctx context.Context, config Config, sink string, options RowsOptions) iter.Seq2[connector.Row, error] {
	return func(yield func(connector.Row, error) bool) {
		r := &rowReader{RowsOptions: options, config: config, sink: sink, yield: yield}
		if err := r.run(ctx); err != nil && !errors.Is(err, errEnough) {
			yield(connector.Row{}, diag.Reported(err))
		}
	}
}

type rowReader struct {
	RowsOptions
	config Config
	sink   string
	yield  func(connector.Row, error) bool
	seen   view.View
}

func (r *rowReader) run(ctx context.Context) error {
	for {
		began := time.Now()
		f, err := inspect(r.config)
		var rest view.View
		var columns []vector.Field
		if err == nil {
			r.config = f.config // so that the next look fetches only what is new of any remote state
			rest, columns, err = r.advance(f)
		}
		pause := max(followPause, followShare*time.Since(began))
		if err == nil {
			err = f.blameOwner(r.give(ctx, f, rest, columns))
		}
		if !r.Follow || err != nil && !errors.Is(err, store.ErrEmpty) {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// advance returns the rows that have not been seen, and their columns.
func (r *rowReader) advance(f *folder) (rest view.View, columns []vector.Field, err error) {
	e, _, err := f.open(r.Version)
	if err != nil {
		return nil, nil, err
	}
	shape := e.Shape(r.sink)
	if shape == nil {
		var names []string
		for _, sink := range e.Plan.Sinks {
			names = append(names, sink.Name)
		}
		return nil, nil, diag.New(diag.Invalid, "%s has no sink %s", correct.VersionName(e.Number), r.sink).Suggest(r.sink, names)
	}
	var whole view.View
	if r.Version == "" {
		whole, _, err = f.Published(r.sink)
	} else {
		whole, _, err = f.Result(e.Number, r.sink)
	}
	switch seen, lost, rewritten := r.seen.Rows(), f.Lost(r.sink, whole).Rows, f.Rewritten(r.sink, whole); {
	case err != nil:
	case view.Common(r.seen, whole) < seen:
		err = diag.New(diag.Refused, "the rows of sink %s that were read have since been corrected", r.sink).WithWay("go on", "discard them, and read it again")
	case seen > 0 && max(lost, rewritten) > seen:
		err = diag.New(diag.Refused, "the rows %d to %d of sink %s passed the horizon before they were read", seen+1, max(lost, rewritten), r.sink).
			WithWay("go on without them", "read it again")
	default:
		rest, r.seen = whole.Drop(max(seen, lost)), whole
	}
	return rest, shape.Columns, err
}

func (r *rowReader) give(ctx context.Context, f *folder, rest view.View, columns []vector.Field) error {
	var rows []connector.Row
	for b, err := range f.Batches(r.sink, rest, columns) {
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		rows = connector.AppendRows(rows[:0], b, columns)
		for _, row := range rows {
			if !r.yield(row, nil) {
				return errEnough
			}
		}
	}
	return nil
}

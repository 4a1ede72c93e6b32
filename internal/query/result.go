package query

import (
	"errors"
	"io"
	"iter"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/format/csv"
	"github.com/reprise/reprise/internal/format/json"
	"github.com/reprise/reprise/internal/publish"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/work"
	"github.com/reprise/reprise/vector"
)

// A Result is the rows of a query, which can be read once. One goroutine
// reads it, and any may close it.
type Result struct {
	// Columns is empty if the SQL had only CREATE statements.
	Columns []vector.Field
	// Follows says that there is no last row. The result then ends with the context's error.
	Follows bool
	// Updating says that batches have weights, because later input can take a row back.
	Updating bool

	query *query
	order []plan.SortKey
	ready []*vector.Batch // those of the first step
	next  func() ([]*vector.Batch, error, bool)
	stop  func()
	// closed makes further reading an error, so that a part cannot pass for the whole.
	closed atomic.Bool
	// using is held by the reader, or else by Close. Whoever has it frees the query.
	using sync.Mutex
}

// Batches yields the rows in order, and stops at the first error. A batch is never
// empty, and is lent until the next is asked for. The result is closed when the loop ends.
func (r *Result) Batches() iter.Seq2[*vector.Batch, error] {
	return func(yield func(*vector.Batch, error) bool) {
		for batches, err := range r.steps {
			if err != nil {
				yield(nil, err)
				return
			}
			for _, b := range batches {
				if err := r.interruption(); err != nil {
					yield(nil, err)
					return
				}
				if !yield(b, nil) {
					return
				}
			}
		}
	}
}

// Rows is [Result.Batches] for rows of Go values, which may be kept.
func (r *Result) Rows() iter.Seq2[connector.Row, error] {
	return func(yield func(connector.Row, error) bool) {
		var rows []connector.Row
		for b, err := range r.Batches() {
			if err != nil {
				yield(connector.Row{}, err)
				return
			}
			rows = connector.AppendRows(rows[:0], b, r.Columns)
			for _, row := range rows {
				if !yield(row, nil) {
					return
				}
			}
		}
	}
}

// steps yields the batches of one step at a time.
func (r *Result) steps(yield func([]*vector.Batch, error) bool) {
	if !r.using.TryLock() {
		yield(nil, errResultClosed())
		return
	}
	defer r.Close()
	defer r.using.Unlock()
	first := r.ready
	if r.ready = nil; first != nil && !r.closed.Load() && !yield(first, nil) {
		return
	}
	for !r.closed.Load() {
		batches, err, more := r.next()
		if r.closed.Load() {
			break
		}
		if !more || !yield(batches, diag.Reported(r.query.explain(err))) {
			return
		}
	}
	yield(nil, errResultClosed())
}

// interruption returns why no more rows may be given, or nil.
func (r *Result) interruption() error {
	if r.closed.Load() {
		return errResultClosed()
	}
	return nil
}

func errResultClosed() error {
	return diag.Reported(diag.New(diag.Invalid, "the result has been read or closed; run the query again"))
}

// BadRows returns how many rows have been set aside so far.
func (r *Result) BadRows() int64 { return r.query.badRows }

// Close stops the query, and frees its files and connections. It may be called again.
// A loop that is reading keeps the batch that it has, and frees them as it ends with an error.
func (r *Result) Close() error {
	r.closed.Store(true)
	if !r.using.TryLock() {
		r.query.cancel(nil)
		return nil
	}
	defer r.using.Unlock()
	r.ready = nil
	r.stop()
	return r.query.close()
}

// Listed returns the columns of the result as a list of changes, and what turns
// a batch into that. If the result is updating, the first column is op, as in a file sink.
func (r *Result) Listed() ([]vector.Field, func(*vector.Batch) *vector.Batch) {
	if !r.Updating {
		return r.Columns, func(b *vector.Batch) *vector.Batch { return b }
	}
	op := publish.OpColumn()
	for slices.ContainsFunc(r.Columns, func(c vector.Field) bool { return strings.EqualFold(c.Name, op.Name) }) {
		op.Name = "_" + op.Name
	}
	return slices.Concat([]vector.Field{op}, r.Columns), publish.List
}

// WriteCSV writes the rows as DuckDB's COPY does, with a header, and closes the result.
func (r *Result) WriteCSV(w io.Writer) error {
	columns, list := r.Listed()
	output, err := csv.NewOutput(columns, csv.Options{})
	if err != nil {
		return diag.Reported(errors.Join(diag.New(diag.Invalid, "%w", err), r.Close()))
	}
	return diag.Reported(r.write(w, output, list))
}

// WriteJSON writes the rows as JSON Lines, and closes the result.
func (r *Result) WriteJSON(w io.Writer) error {
	columns, list := r.Listed()
	return diag.Reported(r.write(w, json.NewOutput(columns), list))
}

func (r *Result) write(w io.Writer, output format.Output, list func(*vector.Batch) *vector.Batch) error {
	defer r.Close()
	if header := output.AppendHeader(nil); len(r.Columns) > 0 && len(header) > 0 {
		if _, err := w.Write(header); err != nil {
			return err
		}
	}
	const batchesPerWorker = 4
	workers := r.query.config.Workers
	texts := make([][]byte, batchesPerWorker*workers)
	for batches, err := range r.steps {
		if err != nil {
			return err
		}
		for some := range slices.Chunk(batches, len(texts)) {
			err := work.Each(workers, len(some), func(_, i int) error {
				texts[i] = output.AppendRows(texts[i][:0], list(some[i]).Columns, 0, some[i].Len)
				return nil
			})
			for i := 0; err == nil && i < len(some); i++ {
				_, err = w.Write(texts[i])
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/vector"
)

// SinkConfig describes a sink.
type SinkConfig struct {
	URL string
	// Table is 'name' or 'schema.name', read as SQL would. Shown is what messages call it.
	Table, Shown string
	// Columns includes any mark columns.
	Columns []vector.Field
	// Key lists the columns by which a row replaces or deletes an earlier one.
	Key []int
}

// NewSink returns a sink that fills a table NAME_vN for each version, under the view
// NAME. Each value counts as one process: opening it shuts the others out of that version.
func NewSink(config SinkConfig) connector.Sink {
	return &sink{SinkConfig: config, key: vector.Pick(nil, config.Columns, config.Key), session: rand.Text()}
}

type sink struct {
	SinkConfig
	key     []vector.Field
	session string
	// expected is the session that had the cursor when we last looked, if we have.
	// Ours may have replaced it since, by a commit whose answer was lost.
	expected string
	// stagedWrites is how many more writes will not try a direct COPY, and
	// conflicts how often one has failed lately.
	stagedWrites, conflicts int

	// The rest is set by Open.
	conn                 connection
	view, table, cursors tableName
	version              int
	saved                cursorRow
	found                relations
	// storage is the table's file when it was last checked. Dropping, truncating
	// or retyping the table gives it another.
	storage uint32
}

var _ interface {
	connector.Swapper
	connector.Restater
	connector.Vetter
	connector.Adoptable
	connector.Auditable
} = (*sink)(nil)

func (s *sink) Open(ctx context.Context, owner string, version int) (connector.Cursor, error) {
	if version != s.version {
		s.expected = ""
	}
	if err := s.begin(ctx, version, func(ctx context.Context) error { return s.claim(ctx, owner) }); err != nil {
		s.conn.close()
		return connector.Cursor{}, explain(ctx, "write to", s.Shown, err)
	}
	s.saved.owner = owner
	return s.saved.Cursor, nil
}

// begin connects for a version, and does the first work.
func (s *sink) begin(ctx context.Context, version int, work func(context.Context) error) (err error) {
	if s.view, err = s.check(); err != nil {
		return err
	}
	s.version = version
	s.conn.close()
	if s.conn, err = connect(ctx, s.URL); err != nil {
		return err
	}
	return s.conn.watch(ctx, func(ctx context.Context) error {
		if err := s.locate(ctx); err != nil {
			return err
		}
		return work(ctx)
	})
}

func (s *sink) Write(ctx context.Context, batches []*vector.Batch, after connector.Cursor) error {
	changes := s.survey(batches)
	if len(changes.deletions) > 0 && len(s.key) == 0 {
		return diag.New(diag.Invalid, "rows cannot be deleted from %s, which has no key", s.Shown).WithHint("give the sink the option key")
	}
	return s.change(ctx, func(ctx context.Context) error { return s.write(ctx, changes, after) })
}

// change runs work on the open table, and sorts its failure as a publisher needs.
func (s *sink) change(ctx context.Context, work func(context.Context) error) error {
	err := s.conn.watch(ctx, work)
	explained := explain(ctx, "write to", s.Shown, err)
	switch {
	case ctx.Err() != nil:
	case blamesRow(err):
		return &connector.Unacceptable{Cause: explained}
	case errors.Is(err, errTableGone):
		return &connector.Unavailable{Cause: explained}
	}
	return explained
}

// write tries a direct COPY first. Most keys are new, it is over twice as fast as
// staging, and the table's own constraint makes it safe. But each failure is a
// line in the server's log, so while they go on it is tried ever less often.
func (s *sink) write(ctx context.Context, c changes, after connector.Cursor) error {
	const bulkRows = 10_000
	if len(c.deletions) > 0 || s.stagedWrites > 0 {
		s.stagedWrites = max(s.stagedWrites-1, 0)
		return s.store(ctx, c, after, s.merge)
	}
	err := s.store(ctx, c, after, s.load)
	if len(s.key) > 0 && hasState(err, uniqueViolation) {
		s.stagedWrites = 1 << s.conflicts
		s.conflicts++
		return s.store(ctx, c, after, s.merge)
	}
	if err == nil && c.rows >= bulkRows {
		s.conflicts = 0
	}
	return err
}

// errTableGone leaves it to Open to choose between refusing and writing anew.
var errTableGone = errors.New("its table has been dropped")

// store moves the cursor and loads the rows, in one transaction.
func (s *sink) store(ctx context.Context, c changes, after connector.Cursor, apply func(context.Context, changes) error) error {
	next := s.saved
	next.Cursor, next.filled = after, next.filled || c.rows > 0
	err := s.conn.transact(ctx, func() error {
		if err := s.advance(ctx, next); err != nil || c.rows == 0 {
			return err
		}
		if err := apply(ctx, c); err != nil || !c.mayEmpty {
			return err
		}
		return s.conn.QueryRow(ctx, fmt.Sprintf(`UPDATE %s SET filled = EXISTS (SELECT FROM %s)
			WHERE name = $1 AND version = $2 RETURNING filled`, s.cursors, s.table), s.view.name, s.version).Scan(&next.filled)
	})
	if err == nil {
		s.saved = next
	}
	return err
}

// advance compares and sets the cursor, and makes sure that the table is still the same.
func (s *sink) advance(ctx context.Context, next cursorRow) error {
	var batch pgx.Batch
	var moved bool
	var storage uint32
	batch.Queue(fmt.Sprintf(`WITH moved AS (UPDATE %s SET rows = $5, proof = $6, filled = $7
		WHERE name = $1 AND version = $2 AND session = $3 AND rows = $4 RETURNING 1) SELECT EXISTS (SELECT FROM moved)`, s.cursors),
		s.view.name, s.version, s.session, s.saved.Rows, next.Rows, int64(next.Proof), next.filled).
		QueryRow(func(row pgx.Row) error { return row.Scan(&moved) })
	batch.Queue(fmt.Sprintf(`LOCK TABLE %s IN ROW EXCLUSIVE MODE`, s.table))
	batch.Queue(storageQuery, s.table.String()).QueryRow(func(row pgx.Row) error { return row.Scan(&storage) })
	switch err := s.conn.SendBatch(ctx, &batch).Close(); {
	case hasState(err, undefinedTable):
		return errTableGone
	case blamesRow(err): // wrongly, since none has been sent: transaction ids may have run out
		return errors.New(err.Error())
	case err != nil:
		return err
	case !moved:
		return s.replaced()
	case storage != s.storage:
		return s.inspect(ctx)
	}
	return nil
}

func (s *sink) load(ctx context.Context, c changes) error {
	return s.copyInto(ctx, s.table.String(), newCopyStream(s.Columns, c.batches, false), list(s.Columns, columnName))
}

// copyColumns copies vectors of one length into the named columns.
func (s *sink) copyColumns(ctx context.Context, table string, columns []vector.Field, values []*vector.Vector, rows int) error {
	return s.copyInto(ctx, table, newCopyStream(columns, []*vector.Batch{{Len: rows, Columns: values}}, false), list(columns, columnName))
}

func (s *sink) copyInto(ctx context.Context, table string, rows *copyStream, columns string) error {
	_, err := s.conn.PgConn().CopyFrom(ctx, rows, fmt.Sprintf(`COPY %s (%s) FROM STDIN (FORMAT binary)`, table, columns))
	return err
}

// Commit has nothing to do, since readers see each write as it commits.
func (s *sink) Commit(context.Context) error { return nil }

func (s *sink) Close() error {
	s.conn.close()
	return nil
}

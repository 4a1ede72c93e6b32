package effect

import (
	"context"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/format/json"
	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/vector"
)

// A Spec describes an effect in one version.
type Spec struct {
	Name    string
	Columns []vector.Field
	// Key is the columns among whose equal values order is kept.
	Key []int
	// ByIdentity makes the idempotency key from reprise_id, not from Key. So does an empty Key.
	ByIdentity bool
}

// The marks, which follow an effect's own columns.
const (
	versionMark = iota
	modeMark
	idMark
	timeMark
)

// Sink returns the sink that records an effect's rows. It is also a
// [connector.Restater]. Its batches have the Columns and then four marks:
// version, mode, reprise_id, and the time at which the row was computed.
func (l *Ledger) Sink(spec Spec) connector.Sink {
	s := &sink{Spec: spec, ledger: l, output: json.NewOutput(spec.Columns)}
	s.ByIdentity = s.ByIdentity || len(s.Key) == 0
	var times []int
	for _, column := range spec.Key {
		switch spec.Columns[column].Type.Kind {
		case vector.Date, vector.Time, vector.Timestamp, vector.TimestampTZ:
			times = append(times, column)
		default:
			s.order, s.group = append(s.order, column), s.group+spec.Columns[column].Name+"\x00"
		}
	}
	s.order = append(s.order, times...)
	return s
}

type sink struct {
	Spec
	ledger *Ledger
	output format.Output
	order  []int  // Key, with the times last
	group  string // as in a header
	buffer []byte
}

// rows is a batch, taken apart.
type rows struct{ values, marks, key, order []*vector.Vector }

func (s *sink) split(b *vector.Batch) *rows {
	return &rows{
		values: b.Columns[:len(s.Columns)], marks: b.Columns[len(s.Columns):],
		key: vector.Pick(nil, b.Columns, s.Key), order: vector.Pick(nil, b.Columns, s.order),
	}
}

func (s *sink) Open(ctx context.Context, _ string, _ int) (cursor connector.Cursor, err error) {
	err = s.ledger.use(ctx, s.Name, func(b *book) error {
		cursor = b.header.Load().cursor
		return nil
	})
	return cursor, err
}

func (*sink) Commit(context.Context) error { return nil }

func (*sink) Close() error { return nil }

func (s *sink) update(ctx context.Context, after connector.Cursor, change func(*transaction)) error {
	return s.ledger.use(ctx, s.Name, func(b *book) error {
		return s.ledger.update(b, func(t *transaction) {
			t.cursor, t.group = after, s.group
			change(t)
		})
	})
}

func (s *sink) Write(ctx context.Context, batches []*vector.Batch, after connector.Cursor) error {
	var ids []identifier
	for _, b := range batches {
		r := s.split(b)
		for row := range b.Len {
			ids = append(ids, s.id(r.key, r.marks[idMark].Strings, row))
		}
	}
	return s.update(ctx, after, func(t *transaction) {
		t.load(ids)
		for _, b := range batches {
			r := s.split(b)
			for row := range b.Len {
				s.write(t, t.entry(ids[0]), r, row, after.Rows-int64(len(ids)))
				ids = ids[1:]
			}
		}
	})
}

func (s *sink) write(t *transaction, e *entry, r *rows, row int, position int64) {
	mark := r.marks[modeMark].Strings[row]
	if mark != live.String() && mark != backfill.String() {
		// A replay delivers nothing, however its rows come.
		s.restate(e, r, row, position)
		return
	}
	if !e.empty() {
		t.counts.Repeated++
	}
	s.label(e, r, row, position)
	e.should, e.owed, e.mode, e.touched = s.json(r.values, row), true, live, position
	switch {
	case mark == backfill.String():
		e.mode = backfill
		e.setAside(held, reasonBackfill)
	case !finite(r.values, row):
		e.setAside(held, reasonNotFinite)
	default:
		t.enqueue(e, false)
	}
}

func (s *sink) Restate(ctx context.Context, changes connector.Changes, after connector.Cursor) error {
	return s.update(ctx, after, func(t *transaction) {
		if len(changes.Kinds) == 0 {
			return
		}
		r := s.split(changes.After)
		var previousKey []*vector.Vector
		if changes.Before != nil {
			previousKey = vector.Pick(nil, changes.Before.Columns, changes.PreviousKey)
		}
		for row, kind := range changes.Kinds {
			position := after.Rows - int64(len(changes.Kinds)-row)
			var now *entry
			if kind != connector.Removed {
				now = t.entry(s.id(r.key, changes.IDs, row))
				s.restate(now, r, row, position)
			}
			if kind == connector.Added {
				continue
			}
			if old := t.entry(s.id(previousKey, changes.IDs, row)); old != now && old.restate("", false) {
				old.touched, old.version = position, changes.Version
			}
		}
	})
}

func (s *sink) restate(e *entry, r *rows, row int, position int64) {
	s.label(e, r, row, position)
	if e.restate(s.json(r.values, row), r.marks[modeMark].Strings[row] == backfill.String()) {
		e.touched = position
	}
}

// label gives an entry what the row says about it, apart from its values.
func (s *sink) label(e *entry, r *rows, row int, position int64) {
	if e.empty() {
		e.first = position
	}
	s.buffer = state.AppendKey(s.buffer[:0], r.order, row)
	e.order = string(s.buffer)
	e.version, e.computed = int(r.marks[versionMark].Ints[row]), r.marks[timeMark].Ints[row]
}

func (s *sink) id(key []*vector.Vector, identities []string, row int) identifier {
	s.buffer = append(append(s.buffer[:0], s.Name...), 0)
	if s.ByIdentity {
		s.buffer = append(s.buffer, identities[row]...)
	} else {
		s.buffer = state.AppendKey(s.buffer, key, row)
	}
	return hashOf(s.buffer)
}

func (s *sink) json(columns []*vector.Vector, row int) string {
	s.buffer = s.output.AppendRows(s.buffer[:0], columns, row, row+1)
	return string(s.buffer[:len(s.buffer)-1])
}

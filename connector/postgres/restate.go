package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/vector"
)

const (
	restatedName    = "reprise_restated"
	restatedColumns = `
		name text NOT NULL, version integer NOT NULL, position bigint NOT NULL, change text NOT NULL, reprise_id text NOT NULL,
		previous_values jsonb, new_values jsonb, restated_at timestamptz NOT NULL DEFAULT now()`
)

// A restatement is changes, and how much of their previous values goes to the server.
type restatement struct {
	connector.Changes
	removes, recordsPrevious bool
}

func (r restatement) removesRow(row int) bool { return r.removes && r.Kinds[row] != connector.Added }

func (r restatement) addsRow(row int) bool { return r.Kinds[row] != connector.Removed }

func (s *sink) Restate(ctx context.Context, c connector.Changes, after connector.Cursor) error {
	if len(c.Kinds) == 0 {
		return s.Write(ctx, nil, after)
	}
	if len(c.Previous) > len(s.Columns) || list(c.Previous, columnDefinition) != list(s.Columns[:len(c.Previous)], columnDefinition) {
		return diag.New(diag.Refused, "%s cannot be restated with other columns", s.Shown).WithWay("go on", "use corrections = 'swap'")
	}
	return s.change(ctx, func(ctx context.Context) error {
		if err := s.provide(ctx, tableName{s.view.schema, restatedName}, restatedColumns); err != nil {
			return err
		}
		if len(s.key) == 0 && slices.ContainsFunc(c.Kinds, func(k connector.Change) bool { return k != connector.Added }) {
			if err := s.indexRows(ctx, c.Previous); err != nil {
				return err
			}
		}
		// A previous value that the server cannot hold was set aside, and must not
		// keep its correction out. A change that fails in company is given again alone.
		var err error
		for _, r := range []restatement{{c, true, true}, {c, true, false}, {c, false, false}} {
			err = s.store(ctx, changes{rows: len(c.Kinds), mayEmpty: true}, after, func(ctx context.Context, _ changes) error { return s.restate(ctx, r) })
			if !hasState(err, dataException) || len(c.Kinds) > 1 || c.Kinds[0] == connector.Added {
				break
			}
		}
		return err
	})
}

func (s *sink) restate(ctx context.Context, r restatement) error {
	apply := s.restateByKey
	if len(s.key) == 0 {
		apply = s.restateByValue
	}
	if err := apply(ctx, r); err != nil {
		return err
	}
	return s.record(ctx, r)
}

func (s *sink) restateByKey(ctx context.Context, r restatement) error {
	return s.merge(ctx, s.survey([]*vector.Batch{s.asWrites(r)}))
}

// asWrites gives each change as a deletion, and then a row. A deletion has the key or, with none, the old values.
func (s *sink) asWrites(r restatement) *vector.Batch {
	rows := vector.NewBatch(vector.TypesOf(s.Columns), nil)
	for row := range r.Kinds {
		if r.removesRow(row) {
			for i, v := range rows.Columns {
				if slices.Contains(s.Key, i) || len(s.Key) == 0 && i < len(r.Previous) {
					v.AppendRange(r.Before.Columns[i], row, row+1)
				} else {
					v.SetNull(v.Grow())
				}
			}
			rows.Weights = append(rows.Weights, -1)
		}
		if r.addsRow(row) {
			for i, v := range rows.Columns {
				v.AppendRange(r.After.Columns[i], row, row+1)
			}
			rows.Weights = append(rows.Weights, 1)
		}
	}
	rows.Len = len(rows.Weights)
	return rows
}

// restateByValue deletes one equal row for each that goes, and then adds the new ones.
func (s *sink) restateByValue(ctx context.Context, r restatement) error {
	q := search{columns: r.Previous, byID: len(s.Columns) > len(r.Previous)}
	removed, added := r.net(q.byID)
	if len(removed) > 0 {
		sought := vector.NewBatch(vector.TypesOf(q.fields()), nil)
		for i, v := range r.Before.Columns {
			sought.Columns[i].AppendRows(v, removed)
		}
		for i := 0; q.byID && i < len(removed); i++ {
			ids := sought.Columns[len(r.Previous)]
			at := ids.Grow()
			ids.Strings[at] = r.IDs[removed[i]]
		}
		if err := s.conn.run(ctx, q.start()); err != nil {
			return err
		}
		if err := s.copyColumns(ctx, soughtTable, q.fields(), sought.Columns, len(removed)); err != nil {
			return err
		}
		// The planner may have no statistics for the index, and would then scan the table.
		err := s.conn.run(ctx, fmt.Sprintf(`SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off;
			DELETE FROM %s WHERE ctid = ANY (ARRAY(%s))`, s.table, q.places(s.table)))
		if err != nil {
			return err
		}
	}
	rows := r.After.Like()
	rows.Take(r.After, added)
	return s.load(ctx, changes{batches: []*vector.Batch{rows}})
}

// net returns the changes that remove a row of the table, and those that add
// one that stays. A row that one change adds and a later one removes is in neither.
func (r restatement) net(byID bool) (removed, added []int32) {
	encoder := newCopyStream(r.Previous, nil, false)
	var buffer []byte
	identity := func(b *vector.Batch, row int) []byte {
		if buffer = encoder.appendRow(buffer[:0], b, row); byID {
			buffer = append(buffer, r.IDs[row]...)
		}
		return buffer
	}
	after := &vector.Batch{Columns: r.After.Columns[:len(r.Previous)]}
	pending, undone := map[string][]int32{}, make([]bool, len(r.Kinds))
	for row := range r.Kinds {
		if r.removesRow(row) {
			if equal := pending[string(identity(r.Before, row))]; len(equal) > 0 {
				undone[equal[0]], pending[string(buffer)] = true, equal[1:]
			} else {
				removed = append(removed, int32(row))
			}
		}
		if r.addsRow(row) {
			key := string(identity(after, row))
			pending[key], added = append(pending[key], int32(row)), append(added, int32(row))
		}
	}
	return removed, slices.DeleteFunc(added, func(row int32) bool { return undone[row] })
}

// record adds the changes to the schema's table of restatements.
func (s *sink) record(ctx context.Context, r restatement) error {
	values := vector.StructOf(r.Previous...)
	fields := []vector.Field{
		field("name", vector.Varchar), field("version", vector.Integer), field("position", vector.BigInt), field("change", vector.Varchar),
		field(idColumn, vector.Varchar), {Name: "previous_values", Type: values}, {Name: "new_values", Type: values},
	}
	entries := vector.NewBatch(vector.TypesOf(fields), nil)
	entries.Resize(len(r.Kinds))
	c := entries.Columns
	previous, next := c[5], c[6]
	previous.Children, previous.Nulls = r.Before.Columns, make([]bool, entries.Len)
	next.Children, next.Nulls = r.After.Columns[:len(r.Previous)], make([]bool, entries.Len)
	for row, kind := range r.Kinds {
		c[0].Strings[row], c[1].Ints[row], c[2].Ints[row] = s.view.name, int64(r.Version), s.saved.Rows+int64(row)
		c[3].Strings[row], c[4].Strings[row] = kind.String(), r.IDs[row]
		previous.Nulls[row], next.Nulls[row] = kind == connector.Added || !r.recordsPrevious, kind == connector.Removed
	}
	err := s.copyColumns(ctx, tableName{s.view.schema, restatedName}.String(), fields, c, entries.Len)
	if hasState(err, undefinedColumn) {
		return diag.New(diag.Refused, "the %s beside %s is not a table of restatements", restatedName, s.Shown).
			WithWay("go on", "rename it")
	}
	return err
}

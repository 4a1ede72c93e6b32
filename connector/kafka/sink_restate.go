package kafka

import (
	"context"
	"strings"
	"sync"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/vector"
)

// A restatement is changes, with what it takes to encode them.
type restatement struct {
	connector.Changes
	oldRows, oldKeys *encoding
	compacted        func() (bool, error)
}

// Restate implements [connector.Restater].
func (s *sink) Restate(ctx context.Context, changes connector.Changes, after connector.Cursor) error {
	if len(changes.Kinds) == 0 {
		return s.Write(ctx, nil, after)
	}
	oldKeys, err := s.keyEncoding(ctx, changes.Previous, changes.PreviousKey)
	if err != nil {
		return s.explain(ctx, err)
	}
	r := restatement{changes, jsonEncoding(changes.Previous), oldKeys, sync.OnceValues(func() (bool, error) {
		cleanup, err := topicSetting(ctx, s.producer.client, s.Topic.Name, "cleanup.policy")
		return strings.Contains(cleanup, "compact"), err
	})}
	return s.publish(ctx, after, (len(changes.Kinds)+loadRows-1)/loadRows, func(e *recordEncoder, load int) (err error) {
		for row := load * loadRows; row < min((load+1)*loadRows, len(changes.Kinds)) && err == nil; row++ {
			err = e.restate(&r, row)
		}
		return err
	})
}

// restate adds the records of one change.
func (e *recordEncoder) restate(r *restatement, row int) (err error) {
	var after record
	kind, moreHeaders := r.Kinds[row], 2
	if kind == connector.Added {
		moreHeaders = 1
	}
	if kind == connector.Removed {
		after.headers = e.begin(r.After, row, moreHeaders)
	} else if err = e.fill(&after, r.After, row, moreHeaders); err == nil {
		after.value, err = e.value(r.After, row)
	}
	if err != nil {
		return err
	}
	var before []byte
	if kind != connector.Added {
		before, _ = e.keepRow(r.oldRows, r.Before.Columns, row) // JSON holds any row
	}
	headers := appendHeader(append(e.scratch, after.headers...), changeHeader, kind.String())
	if kind == connector.Added {
		after.headers = e.keep(headers)
		return e.put(&after, e.idOf(r.After, row))
	}
	after.headers = e.keep(appendHeader(headers, "reprise-previous", vector.View(before)))
	oldKey, err := e.keepKey(r.oldKeys, r.Before.Columns, r.PreviousKey, row)
	if err == nil && (kind == connector.Removed || oldKey != nil && !sameKey(oldKey, after.key)) {
		err = e.bury(r, row, record{key: oldKey, headers: after.headers})
	}
	if err != nil || kind == connector.Removed {
		return err
	}
	return e.put(&after, e.idOf(r.After, row))
}

func (e *recordEncoder) bury(r *restatement, row int, tombstone record) (err error) {
	if tombstone.key == nil {
		// A compacted topic refuses it, and keeps no record that it could delete.
		if compacted, err := r.compacted(); compacted || err != nil {
			return err
		}
	}
	if tombstone.milliseconds, err = timeOf(r.After, len(r.After.Columns)-1, row); err != nil {
		return err
	}
	return e.put(&tombstone, r.IDs[row])
}

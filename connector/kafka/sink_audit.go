package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/connector/registry"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/vector"
)

// An auditor finds each partition's records, in order, among the rows that it is given.
// Retention and compaction may have removed any, so only a record that is left over is a difference.
type auditor struct {
	sink    *sink // which is never opened
	topic   *source
	view    *view
	encoder *recordEncoder
	rows    int64 // of the cursor

	partitions []audited
	// heads has the partitions whose next record has a digest.
	heads    map[uint64][]int32
	compared int64
	opener   opener
	scratch  []byte
}

// audited is the records of a partition that have not been found yet: some that were read, and then the offsets [next, end).
type audited struct {
	read      []sighted
	next, end int64
}

type sighted struct {
	offset int64
	digest uint64
}

// Auditor implements [connector.Auditable].
func (s *sink) Auditor() connector.Auditor {
	config := s.SinkConfig
	config.unregistered = true
	topic := NewSource(SourceConfig{Cluster: s.Cluster, Topic: s.Topic, ReadOnly: true}).(*source)
	return &auditor{sink: &sink{SinkConfig: config}, topic: topic, heads: map[uint64][]int32{}}
}

func (a *auditor) Open(ctx context.Context, owner string, version int) (connector.Cursor, error) {
	next := cursorRecord{Owner: owner, Version: version}
	if err := a.open(ctx, &next); err != nil {
		return connector.Cursor{}, errors.Join(a.explain(err), a.Close())
	}
	a.rows = next.Rows
	return connector.Cursor{Rows: next.Rows, Proof: next.Proof}, nil
}

func (a *auditor) open(ctx context.Context, next *cursorRecord) error {
	encoders, err := newRecordEncoders(ctx, &a.sink.SinkConfig, 1)
	if err = errors.Join(err, a.topic.start()); err != nil {
		return err
	}
	a.encoder = &encoders[0]
	// The ends come first, so that the cursor counts all that is before them.
	var ends []int64
	err = persistently(ctx, func(ctx context.Context) (err error) {
		a.view, ends, err = a.topic.survey(ctx, nil, true)
		return err
	})
	if err != nil {
		return err
	}
	history, stored, err := a.sink.readStored(ctx, a.topic.client)
	if err != nil {
		return err
	}
	log, err := describeLog(ctx, a.topic.client, a.sink.Topic.Name)
	if err != nil {
		return err
	}
	if err := a.sink.resume(next, stored, log); err != nil || next.Rows == 0 {
		return err
	}
	// A commit may reach the partitions before it does the cursor.
	if len(history.pending) > 0 {
		ends = ends[:min(len(ends), len(stored.Ends))]
		for i := range ends {
			ends[i] = min(ends[i], stored.Ends[i])
		}
	}
	a.partitions = make([]audited, len(ends))
	for i, end := range ends {
		a.partitions[i] = audited{next: a.view.starts[i], end: end}
		if err := a.turnTo(ctx, int32(i)); err != nil {
			return err
		}
	}
	return nil
}

// turnTo puts a partition's next record among the heads, if it has one.
func (a *auditor) turnTo(ctx context.Context, partition int32) error {
	p := &a.partitions[partition]
	for len(p.read) == 0 && p.next < p.end {
		f := a.view.newFetch(partition, p.next)
		err := patiently(ctx, func(ctx context.Context) error {
			a.topic.fetch(ctx, a.view, a.view.fetchBytes(), f)
			return f.err
		})
		if err != nil {
			return err
		}
		for i := range f.run.batches {
			records := a.opener.scan(&f.run.batches[i], p.next, p.end)
			for records.next() {
				if id, restated := marksOf(records.headers); !restated {
					p.read = append(p.read, sighted{records.offset, a.digest(&records.record, id)})
				}
			}
			if records.err != nil {
				return records.err
			}
		}
		p.next = f.run.to
	}
	if len(p.read) > 0 {
		a.heads[p.read[0].digest] = append(a.heads[p.read[0].digest], partition)
	}
	return nil
}

func marksOf(headers []byte) (id string, restated bool) {
	count, at := numberAt(headers, 0)
	for range count {
		var name, value []byte
		name, at = fieldAt(headers, at)
		if value, at = fieldAt(headers, at); string(name) == idHeader {
			id = vector.View(value)
		}
		restated = restated || string(name) == changeHeader
	}
	return id, restated
}

// digest leaves out the ids of schemas, which only registering them would tell.
func (a *auditor) digest(r *record, id string) uint64 {
	key, value := r.key, r.value
	if a.sink.Registry != nil {
		if value = value[min(len(value), registry.HeaderBytes):]; a.encoder.keys != nil {
			key = key[min(len(key), registry.HeaderBytes):]
		}
	}
	a.scratch = appendText(appendField(appendField(a.scratch[:0], key), value), id)
	return xxh3.Hash(a.scratch)
}

func (a *auditor) Write(ctx context.Context, batches []*vector.Batch, after connector.Cursor) error {
	for _, b := range batches {
		for row := range b.Len {
			if err := a.find(ctx, b, row); err != nil {
				return a.explain(err)
			}
		}
	}
	stray := slices.IndexFunc(a.partitions, func(p audited) bool { return len(p.read) > 0 })
	if after.Rows < a.rows || stray < 0 {
		return nil
	}
	return diag.New(diag.Failed, "offset %d of %s is not what was published", a.partitions[stray].read[0].offset, a.topic.partitionName(int32(stray))).
		WithWay("write all of the output again", "give the sink another topic")
}

// find passes over a row's record, if that is the next of any partition.
func (a *auditor) find(ctx context.Context, b *vector.Batch, row int) error {
	var r record
	err := a.encoder.fill(&r, b, row, 0)
	if err == nil {
		r.value, err = a.encoder.value(b, row)
	}
	if err != nil {
		return nil //nolint:nilerr // no topic can have taken that row
	}
	digest := a.digest(&r, a.encoder.idOf(b, row))
	partitions := a.heads[digest]
	if len(partitions) == 0 {
		return nil
	}
	if a.heads[digest] = partitions[1:]; len(partitions) == 1 {
		delete(a.heads, digest)
	}
	p := &a.partitions[partitions[0]]
	p.read, a.compared = p.read[1:], a.compared+1
	return a.turnTo(ctx, partitions[0])
}

func (a *auditor) explain(err error) error {
	if has[*diag.Error](err) {
		return err
	} else if errors.Is(err, connector.ErrMoved) {
		err = &connector.Unavailable{Cause: errors.New("its records were removed while they were read")}
	}
	return classify(fmt.Errorf("cannot read topic %s: %w", a.sink.Topic.Shown, err))
}

func (a *auditor) Compared() int64 { return a.compared }

// Commit has nothing to do: records past the cursor are not read.
func (*auditor) Commit(context.Context) error { return nil }

func (a *auditor) Close() error { return a.topic.Close() }

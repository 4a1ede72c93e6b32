package infer

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/work"
	"github.com/reprise/reprise/vector"
)

// A topic's sample is about topicRecords records from each end, which its
// partitions share. Each gives at least partitionRecords.
const (
	topicRecords     = 5000
	partitionRecords = 50
	topicBytes       = 32 << 20
)

// A Sample is what to read of a source.
type Sample struct {
	connector.Source
	Columns []vector.Field
	// IsTopic says that offsets count records, and that the newest matter most.
	IsTopic bool
	// Bytes is about the most that is read of files. Whole lifts every limit.
	Bytes int64
	Whole bool
}

// A Batch is consecutive rows of a [Sample].
type Batch struct {
	*format.Rows
	connector.Chunk
	// Follows says that the rows come right after the batch before.
	Follows bool
}

func (b Batch) record(row int) []byte {
	raw, _ := b.Record(row)
	return raw
}

// Read passes the sample to visit, and reports whether it was all that the source has.
func (s Sample) Read(ctx context.Context, visit func(Batch)) (complete bool, err error) {
	all, err := s.Poll(ctx, nil, true)
	if err != nil {
		return false, err
	}
	partitions, bytes := all, int64(math.MaxInt64)
	if !s.Whole && s.IsTopic {
		bytes = topicBytes
	} else if !s.Whole {
		partitions, bytes = spread(all, sampleFiles*sampleFiles), s.Bytes
	}
	complete = len(partitions) == len(all)
	decoder, rows := s.NewDecoder(), format.NewRows(s.Columns)
	read := func(p connector.Partition, limit int64) error {
		reader, at, left := s.Open(ctx, p, true), p.Position, bytes/int64(len(partitions))
		for follows := false; ctx.Err() == nil; {
			chunk := reader.Next(blockBytes, limit)
			if chunk == nil {
				break
			}
			var count int
			err = work.Guard(func() (err error) {
				count = len(chunk.Load(decoder, rows, nil))
				at, err = chunk.Place(at)
				return err
			})()
			if err == nil && count > 0 {
				rows.Records = vector.Resized(rows.Records, count) // messages have none
				visit(Batch{rows, chunk, follows})
				follows = true
			}
			left -= int64(chunk.Size())
			if chunk.Release(); err != nil || left < 0 && follows {
				break
			}
		}
		complete = complete && at.Offset >= limit
		return cmp.Or(err, ctx.Err())
	}
	for _, p := range partitions {
		if share := int64(max(topicRecords/len(partitions), partitionRecords)); s.IsTopic && !s.Whole && p.End-p.Offset > 2*share {
			if err := read(p.Partition, p.Offset+share); err != nil {
				return false, err
			}
			p.Position, complete = connector.Position{Offset: p.End - share}, false
		}
		if err := read(p.Partition, p.End); err != nil {
			return false, err
		}
	}
	return complete, nil
}

// maxStarts is how many different starts of values are told apart, where each names a schema.
const maxStarts = 100

// FromJSONTopic fills in the table from a topic whose source decodes JSON into
// [NoColumns]. If most values are not JSON, it instead returns one of those for
// each way in which they start.
func (t *Table) FromJSONTopic(ctx context.Context, source connector.Source, whole bool) (others [][]byte, err error) {
	const start = 6 // a zero, a schema's id and a message's index
	var learner jsonLearner
	var good, bad int
	_, err = Sample{Source: source, Columns: NoColumns(), IsTopic: true, Whole: whole}.Read(ctx, func(b Batch) {
		learner.learn(b.Rows, b.record)
		t.noteKey(b)
		good, bad = good+len(b.Records)-len(b.Bad), bad+len(b.Bad)
		for _, row := range b.Bad {
			value := b.record(row.Row)
			isAlike := func(other []byte) bool { return bytes.HasPrefix(other, value[:min(len(value), start)]) }
			if len(others) < maxStarts && !slices.ContainsFunc(others, isAlike) {
				others = append(others, value)
			}
		}
	})
	if err != nil || bad > good {
		return others, err
	}
	t.Sampled = true
	return nil, learner.finish(t)
}

// FromLineTopic fills in the table from such a source, whose values are lines of another format.
func (t *Table) FromLineTopic(ctx context.Context, learner Learner, source connector.Source, whole bool) error {
	s := scan{Learner: learner}
	var failure error
	_, err := Sample{Source: source, Columns: NoColumns(), IsTopic: true, Whole: whole}.Read(ctx, func(b Batch) {
		for row := range b.Records {
			s.buffer = append(append(s.buffer, b.record(row)...), '\n')
		}
		if s.layout == nil && failure == nil {
			failure = s.begin(true)
		}
		if s.layout != nil {
			s.take(true)
		}
	})
	if t.Sampled = true; err != nil || failure != nil {
		return cmp.Or(err, failure)
	}
	return learner.finish(t)
}

// NoColumns returns columns under which a decoder checks records and converts nothing.
func NoColumns() []vector.Field { return []vector.Field{{Name: "unused"}} }

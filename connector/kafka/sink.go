package kafka

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/work"
	"github.com/reprise/reprise/vector"
)

// A sink publishes to a topic. Each Write is one transaction, which holds its
// rows and a record in the cursor topic.
type sink struct {
	SinkConfig
	// session tells this process from others that have a copy of its state folder.
	session string
	// known is the last cursor that this process read or committed as the topic's
	// writer. It outlives Close, to show whether another process came in between.
	known *cursorRecord
	// predecessor is the session that this process took over from, if any.
	predecessor     string
	transactionalID string

	producer *producer
	encoders []recordEncoder
	cursors  batcher
}

// loadRows is about how many rows one worker encodes, and then sends.
const loadRows = 8 << 10

// NewSink returns a Kafka sink, which is also a [connector.Restater], a
// [connector.Vetter], a [connector.Adoptable], a [connector.Auditable] and a [connector.SchemaVetter].
func NewSink(config SinkConfig) connector.Sink {
	return &sink{SinkConfig: config, session: rand.Text()}
}

// Open implements [connector.Sink].
func (s *sink) Open(ctx context.Context, owner string, version int) (_ connector.Cursor, err error) {
	s.transactionalID = "reprise-" + owner + "-" + s.Topic.Name
	// One more than the workers, since one is always waiting for the brokers.
	if s.encoders, err = newRecordEncoders(ctx, &s.SinkConfig, s.Workers+1); err != nil {
		return connector.Cursor{}, s.explain(ctx, err)
	}
	if s.producer, err = newProducer(s.Cluster, s.transactionalID); err == nil {
		err = s.claim(ctx, owner, version)
	}
	if err != nil {
		return connector.Cursor{}, errors.Join(s.explain(ctx, err), s.Close())
	}
	return connector.Cursor{Rows: s.known.Rows, Proof: s.known.Proof}, nil
}

// Write implements [connector.Sink].
func (s *sink) Write(ctx context.Context, batches []*vector.Batch, after connector.Cursor) error {
	batches = slices.DeleteFunc(slices.Clone(batches), func(b *vector.Batch) bool { return b.Len == 0 })
	bounds, rows := []int{0}, 0
	for i, b := range batches {
		if rows += b.Len; rows >= loadRows || i == len(batches)-1 {
			bounds, rows = append(bounds, i+1), 0
		}
	}
	return s.publish(ctx, after, len(bounds)-1, func(e *recordEncoder, load int) (err error) {
		for i := bounds[load]; i < bounds[load+1] && err == nil; i++ {
			err = e.encode(batches[i:])
		}
		return err
	})
}

// publish commits the records of so many loads, after which the cursor is as given.
func (s *sink) publish(ctx context.Context, after connector.Cursor, loads int, encode func(e *recordEncoder, load int) error) error {
	// Records are sent to a topic by its name, which another may have taken.
	p := s.producer
	if err := p.findLeaders(ctx, p.destinations[:p.partitions()]); err != nil {
		return s.explain(ctx, err)
	}
	// The broker may have restarted since the last commit, with no error to show for it.
	if p.disconnected.Swap(false) {
		if err := s.mendMarkers(ctx); err != nil {
			return s.explain(ctx, err)
		}
	}
	next := *s.known
	next.Rows, next.Proof = after.Rows, after.Proof
	err := s.commit(ctx, next, func() (round, error) { return s.sendLoads(ctx, loads, encode) }, nil)
	if err != nil {
		return s.explain(ctx, err)
	}
	return nil
}

// sendLoads encodes loads in parallel, and sends them in order while it encodes
// the next. It returns the very last round instead, to go with the cursor.
func (s *sink) sendLoads(ctx context.Context, loads int, encode func(e *recordEncoder, load int) error) (last round, failure error) {
	sent := make([]chan struct{}, loads)
	for i := range sent {
		sent[i] = make(chan struct{})
	}
	err := work.Each(len(s.encoders), loads, func(worker, load int) error {
		defer close(sent[load])
		e := &s.encoders[worker]
		var rounds []round
		err := work.Guard(func() error {
			e.reset(s.producer.partitions(), s.producer.batchBytes)
			err := encode(e, load)
			rounds = e.finish()
			return err
		})()
		if load > 0 {
			<-sent[load-1]
		}
		if load == loads-1 && len(rounds) > 0 {
			last, rounds = rounds[len(rounds)-1], rounds[:len(rounds)-1]
		}
		for failure = cmp.Or(failure, err); failure == nil && len(rounds) > 0; rounds = rounds[1:] {
			failure = s.producer.send(ctx, rounds[0])
		}
		return failure
	})
	return last, cmp.Or(failure, err)
}

// commit stores what rows sends and returns together with the cursor, or neither. If there is a
// confirm, it is given the cursor's offset and can still call the transaction off.
func (s *sink) commit(ctx context.Context, cursor cursorRecord, rows func() (round, error), confirm func(offset int64) error) error {
	p := s.producer
	err := p.transact(ctx, func() error {
		last, err := rows()
		if err != nil {
			return err
		}
		cursor.Ends = p.endsAfter(last)
		own, err := s.cursorLot(cursor)
		if err == nil {
			err = p.send(ctx, append(last, own))
		}
		if err != nil || confirm == nil {
			return err
		}
		return confirm(p.destinations[own.partition].end - 1)
	})
	if err == nil {
		s.known = &cursor
	}
	return err
}

// Commit implements [connector.Sink]. Readers already see every Write.
func (*sink) Commit(context.Context) error { return nil }

// Close implements [connector.Sink].
func (s *sink) Close() error {
	if s.producer != nil {
		s.producer.close()
		s.producer = nil
	}
	return nil
}

// explain names the topic in an error, and says whether it may pass.
func (s *sink) explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if has[*diag.Error](err) {
		return err
	}
	if refused, is := errors.AsType[*connector.Unacceptable](err); is {
		return &connector.Unacceptable{Cause: fmt.Errorf("topic %s cannot take it: %w", s.Topic.Shown, refused.Cause)}
	}
	err = fmt.Errorf("cannot write to topic %s: %w", s.Topic.Shown, err)
	if needsReopening(err) {
		return &connector.Unavailable{Cause: err}
	}
	return classify(err)
}

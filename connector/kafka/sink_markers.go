package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/reprise/reprise/internal/diag"
)

// errStillEnding is retriable, so that persistently asks again.
var errStillEnding = fmt.Errorf("its last transaction is still being ended: %w", kerr.CoordinatorNotAvailable)

// mendMarkers finishes a transaction that its coordinator only believes to be
// finished. A broker that restarts in the middle of ending one can record it as
// complete without writing its markers (seen with Kafka 4.4.0). The next marker
// in each partition would then decide, and would double or lose rows. Fencing
// erases the coordinator's record of the outcome, so this must come before it.
func (s *sink) mendMarkers(ctx context.Context) error {
	partitions := kadm.TopicsSet{}
	for _, topic := range []string{s.Topic.Name, cursorTopic} {
		log, err := describeLog(ctx, s.producer.client, topic)
		if err != nil || log == nil {
			return err
		}
		for partition := range log.ends {
			partitions.Add(topic, int32(partition))
		}
	}
	admin := kadm.NewClient(s.producer.client)
	return persistently(ctx, func(ctx context.Context) error {
		last, err := s.lastTransaction(ctx, admin)
		if err != nil || last == nil || last.State == "Ongoing" {
			return err
		}
		markers, err := missingMarkers(ctx, admin, partitions, last)
		if err != nil || len(markers) == 0 {
			return err
		}
		// A writer that is still alive may have begun another meanwhile.
		again, err := s.lastTransaction(ctx, admin)
		if err != nil || again == nil || again.State != last.State || again.ProducerEpoch != last.ProducerEpoch || again.StartTimestamp != last.StartTimestamp {
			return cmp.Or[error](err, errStillEnding)
		}
		return s.writeMarkers(ctx, admin, last, markers)
	})
}

// lastTransaction returns nil if the sink has never had one, or the brokers are too old to say.
func (s *sink) lastTransaction(ctx context.Context, admin *kadm.Client) (*kadm.DescribedTransaction, error) {
	described, err := admin.DescribeTransactions(ctx, s.transactionalID)
	last := described[s.transactionalID]
	switch err = cmp.Or(firstCause(err), last.Err); {
	case errors.Is(err, kerr.TransactionalIDNotFound), isUnsupported(err):
		return nil, nil
	case err != nil:
		return nil, err
	case strings.HasPrefix(last.State, "Prepare"):
		return nil, errStillEnding
	default:
		return &last, nil
	}
}

// firstCause unwraps the errors of a request that went to several brokers.
func firstCause(err error) error {
	if shards, ok := errors.AsType[*kadm.ShardErrors](err); ok {
		return shards.Errs[0].Err
	}
	return err
}

// missingMarkers returns one for each partition in which a transaction's producer still has one open.
func missingMarkers(ctx context.Context, admin *kadm.Client, partitions kadm.TopicsSet, last *kadm.DescribedTransaction) (markers []kadm.TxnMarkers, err error) {
	described, err := admin.DescribeProducers(ctx, partitions)
	err = firstCause(err)
	described.EachPartition(func(p kadm.DescribedProducersPartition) {
		producer, wrote := p.ActiveProducers[last.ProducerID]
		if err = cmp.Or(err, p.Err); wrote && producer.CurrentTxnStartOffset >= 0 {
			markers = append(markers, kadm.TxnMarkers{
				ProducerID: last.ProducerID, ProducerEpoch: last.ProducerEpoch, Commit: last.State == "CompleteCommit",
				CoordinatorEpoch: producer.CoordinatorEpoch, Topics: kadm.TopicsSet{p.Topic: {p.Partition: {}}},
			})
		}
	})
	return markers, err
}

func (s *sink) writeMarkers(ctx context.Context, admin *kadm.Client, last *kadm.DescribedTransaction, markers []kadm.TxnMarkers) error {
	unfinished := fmt.Sprintf("Kafka left a transaction on topic %s without its markers", s.Topic.Shown)
	if !strings.HasPrefix(last.State, "Complete") {
		return s.startAgain(diag.New(diag.Refused, "%s, and no longer knows whether it was committed", unfinished))
	}
	for _, marker := range markers {
		written, err := admin.WriteTxnMarkers(ctx, marker)
		err = firstCause(err)
		written.EachPartition(func(p kadm.TxnMarkersPartitionResponse) { err = cmp.Or(err, p.Err) })
		if has[*kadm.AuthError](err) {
			return diag.New(diag.Refused, "%s, and going on would double or lose rows", unfinished).
				WithWay("let Reprise write them", "run once as a user with the Alter permission on the cluster")
		} else if err != nil {
			return err
		}
	}
	return nil
}

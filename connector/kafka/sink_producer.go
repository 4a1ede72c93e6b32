package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise/reprise/connector"
)

const (
	// sinkPatience is how long one exchange with the brokers may take.
	sinkPatience = 8 * time.Second
	// partingPatience is how long closing may spend on aborting a transaction.
	partingPatience = 500 * time.Millisecond
	// transactionTimeout is how long a dead writer can hold up its topic's readers.
	transactionTimeout = 20 * time.Second
	// brokerPause is the wait before asking again of a broker that was not ready.
	brokerPause = 20 * time.Millisecond

	// maxRecordBytes is a broker's default limit on a whole request.
	maxRecordBytes = 100 << 20
	// usualBatchBytes is just under a topic's default max.message.bytes.
	usualBatchBytes = 1_000_000
	// maxFlushBytes is little enough to be sent within sinkPatience.
	maxFlushBytes = 4 << 20
	// Upper bounds on the framing of a batch, and of a record with its headers' names.
	batchOverhead, recordOverhead = 70, 128
)

// errUnsettled is the cause of failures after which only the cursor can say what holds.
var errUnsettled = errors.New("its transaction was interrupted")

// A producer runs transactions under one transactional id. After any error but
// an Unacceptable one it must be closed. That keeps the client from recovering
// its producer id, which could fence a successor.
type producer struct {
	client       *kgo.Client
	disconnected atomic.Bool // a connection has closed since this was last cleared
	// batchBytes is how much one partition is sent at a time. The client's own
	// limit cannot serve: it would refuse a larger record, which may well fit the
	// topic once it is compressed.
	batchBytes int
	buffered   []int // bytes, by partition

	id        int64 // with epoch, who began the transaction
	epoch     int16
	abortable bool
	failure   error // the first that a callback saw; read only after a flush
}

func newProducer(cluster Cluster, transactionalID string) (*producer, error) {
	p := &producer{batchBytes: usualBatchBytes}
	var err error
	p.client, err = cluster.client(
		kgo.WithHooks(p),
		kgo.TransactionalID(transactionalID),
		kgo.TransactionTimeout(transactionTimeout),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ManualFlushing(),
		kgo.ProducerLinger(0),
		kgo.MaxBufferedRecords(math.MaxInt32),
		kgo.ProducerBatchMaxBytes(maxRecordBytes),
		kgo.BrokerMaxWriteBytes(maxRecordBytes),
		// A transaction that follows another closely is often told to try again.
		kgo.ConcurrentTransactionsBackoff(2*time.Millisecond),
		kgo.MetadataMinAge(brokerPause),
		kgo.RetryBackoffFn(func(failures int) time.Duration { return min(time.Duration(failures)*brokerPause, time.Second) }),
	)
	if err != nil {
		return nil, err
	}
	return p, nil
}

// OnBrokerDisconnect implements [kgo.HookBrokerDisconnect].
func (p *producer) OnBrokerDisconnect(kgo.BrokerMetadata, net.Conn) { p.disconnected.Store(true) }

// patiently runs one exchange within sinkPatience.
func patiently(ctx context.Context, exchange func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, sinkPatience)
	defer cancel()
	err := exchange(ctx)
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("the brokers did not answer within %s: %w", sinkPatience, ctx.Err())
	}
	return err
}

// persistently is patiently for an exchange that can be repeated while a broker
// is not ready, as it is not for a moment after a topic is created.
func persistently(ctx context.Context, exchange func(context.Context) error) error {
	return patiently(ctx, func(ctx context.Context) error {
		for {
			if err := exchange(ctx); !kerr.IsRetriable(err) || ctx.Err() != nil {
				return err
			}
			time.Sleep(brokerPause)
		}
	})
}

// identify notes the producer id. The first call fences every earlier producer,
// and returns once its last transaction is committed or aborted.
func (p *producer) identify(ctx context.Context) error {
	return persistently(ctx, func(ctx context.Context) (err error) {
		p.id, p.epoch, err = p.client.ProducerID(ctx)
		return err
	})
}

// transact commits what body sends. After an error that may still have happened.
func (p *producer) transact(ctx context.Context, body func() error) error {
	if err := p.identify(ctx); err != nil {
		return err
	}
	if err := p.client.BeginTransaction(); err != nil {
		return err
	}
	p.abortable, p.failure = true, nil
	err := body()
	if has[*connector.Unacceptable](err) {
		if failed := patiently(ctx, p.abort); failed != nil {
			return fmt.Errorf("%w: %w", errUnsettled, failed)
		}
	}
	if err != nil {
		return err
	}
	p.abortable = false
	return patiently(ctx, func(ctx context.Context) error { return p.client.EndTransaction(ctx, kgo.TryCommit) })
}

func (p *producer) abort(ctx context.Context) error {
	p.abortable = false
	if err := p.client.AbortBufferedRecords(ctx); err != nil {
		return err
	}
	return p.client.EndTransaction(ctx, kgo.TryAbort)
}

// send returns once the brokers have taken every record, and the cursor.
func (p *producer) send(ctx context.Context, records []*kgo.Record, cursor *kgo.Record) error {
	lasting, check, total := context.WithoutCancel(ctx), p.check, 0
	for _, record := range records {
		size := recordOverhead + len(record.Key) + len(record.Value)
		for _, header := range record.Headers {
			size += len(header.Value)
		}
		if held := p.buffered[record.Partition]; total > maxFlushBytes || held > 0 && batchOverhead+held+size > p.batchBytes {
			if err := p.flush(ctx); err != nil {
				return err
			}
			total = 0
		}
		p.buffered[record.Partition] += size
		total += size
		p.client.Produce(lasting, record, check)
	}
	p.client.Produce(lasting, cursor, check)
	return p.flush(ctx)
}

func (p *producer) flush(ctx context.Context) error {
	clear(p.buffered)
	if err := patiently(ctx, p.client.Flush); err != nil {
		return err
	}
	return p.failure
}

// check is every record's callback: one that fails does not fail the flush or the commit.
func (p *producer) check(record *kgo.Record, err error) {
	switch {
	case p.failure != nil:
	case err != nil && record.Topic == cursorTopic:
		p.failure = fmt.Errorf("its cursor in %s: %w", cursorTopic, err)
	case err != nil:
		p.failure = judgeRecord(err)
	case record.ProducerID != p.id || record.ProducerEpoch != p.epoch:
		// The client has renewed its id, which aborted the records before this one.
		p.failure = errUnsettled
	}
}

// judgeRecord makes an error Unacceptable if the record would meet it at every try.
func judgeRecord(err error) error {
	var reason string
	switch {
	case errors.Is(err, kerr.MessageTooLarge), errors.Is(err, kerr.RecordListTooLarge):
		reason = "it is too large; raise the topic's max.message.bytes"
	case errors.Is(err, kerr.InvalidTimestamp):
		reason = "its time is too far from the broker's; raise the topic's message.timestamp.after.max.ms " +
			"or message.timestamp.before.max.ms, or name another column in record_time"
	case errors.Is(err, kerr.InvalidRecord):
		reason = "the broker finds it invalid; a compacted topic needs a key that is not NULL"
	default:
		return err
	}
	code, _ := errors.AsType[*kerr.Error](err)
	return &connector.Unacceptable{Cause: fmt.Errorf("%s (%s)", reason, code.Message)}
}

// needsReopening reports whether err ended a transaction but need not end the
// next. Being fenced is among these, since a timeout looks the same as a successor.
func needsReopening(err error) bool {
	return slices.ContainsFunc([]error{
		errUnsettled, context.DeadlineExceeded, kerr.ProducerFenced, kerr.InvalidProducerEpoch, kerr.InvalidTxnState,
		kerr.InvalidProducerIDMapping, kerr.UnknownProducerID, kerr.OutOfOrderSequenceNumber, kerr.TransactionAbortable,
		kerr.ConcurrentTransactions, kerr.OperationNotAttempted, kerr.TransactionCoordinatorFenced, kerr.UnknownServerError,
		kerr.OffsetOutOfRange,
	}, func(target error) bool { return errors.Is(err, target) })
}

func (p *producer) close() {
	if p.abortable {
		ctx, cancel := context.WithTimeout(context.Background(), partingPatience)
		defer cancel()
		_ = p.abort(ctx) // only spares readers the wait for the timeout
	}
	p.client.Close()
}

package kafka

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise/reprise/connector"
)

// The partitions share fetchBudget, and each holds at most two fetches. A broker
// always sends the first batch whole, whatever its size.
const (
	fetchBudget   = 32 << 20
	minFetchBytes = 64 << 10
	maxFetchBytes = 4 << 20
)

// fetchWait is for tiered storage. A fetch asks only for what is known to be there, but before
// Kafka 3.8 it is also how long the broker may take to bring that from the remote tier.
const fetchWait = 2 * time.Second

// The isolation levels. Records are only ever read committed.
const (
	readUncommitted = 0
	readCommitted   = 1
)

var errNoRecords = errors.New("the broker sent none of the records that it lists; if the topic is compacted, allow DescribeConfigs on it")

// A partitionLog is what the readers of one partition share, so that one that
// starts where another stopped fetches nothing twice.
type partitionLog struct {
	source   *source
	number   int32
	identity uint64
	end      atomic.Int64 // as of the last poll
	checked  term         // when Poll last checked what was read
	// trustedAt is when Keep last found records that needed no copy.
	trustedAt time.Time

	mutex   sync.Mutex
	current run
	ahead   *fetch
	// agreed is the last answer about where an epoch ends, and when it was given.
	agreed   anchor
	agreedIn term
}

// A fetch asks for a partition's records from an offset on. The fields after
// done are set before it closes.
type fetch struct {
	partition int32
	offset    int64
	term      term
	done      chan struct{}
	run       run
	err       error
	// pack is nil unless the run is to be archived. It does its work once.
	pack func() (parcel, error)
}

func (v *view) newFetch(partition int32, offset int64) *fetch {
	return &fetch{partition: partition, offset: offset, term: v.term(partition), done: make(chan struct{})}
}

// read returns a run that covers an offset, for a reader that has come as far as
// an anchor.
func (l *partitionLog) read(ctx context.Context, offset int64, last anchor) (run, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.current.covers(offset) {
		return l.current, nil
	}
	s := l.source
	for {
		kept, found, err := s.Archive.read(l.identity, offset, int64(s.view.Load().fetchBytes()))
		if err != nil {
			return run{}, err
		} else if found {
			l.current = kept
			return kept, nil
		}
		var f *fetch
		err = s.retry(ctx, func(ctx context.Context) (err error) {
			f, err = l.download(ctx, offset, last)
			return err
		})
		if err != nil {
			return run{}, err
		}
		// If another source has stored the offset meanwhile, its records win.
		end, err := s.keep(l.identity-uint64(l.number), f)
		if err != nil {
			return run{}, err
		} else if end > offset {
			l.current = run{offset, end, f.run.batches}
			return l.current, nil
		}
	}
}

func (l *partitionLog) download(ctx context.Context, offset int64, last anchor) (*fetch, error) {
	s := l.source
	v, err := s.lastView(ctx)
	if err != nil {
		return nil, err
	}
	if v.identityOf(l.number) != l.identity || int(l.number) >= len(v.partitions) {
		return nil, connector.ErrMoved
	}
	if err := l.confirm(ctx, v, last); err != nil {
		return nil, err
	}
	f := l.awaitAhead(ctx, v, offset)
	if f == nil {
		f = v.newFetch(l.number, offset)
		if s.fetch(ctx, v, v.fetchBytes(), f); f.err != nil {
			return nil, f.err
		}
	}
	if f.run.to < l.end.Load() && !s.Archive.holds(l.identity, f.run.to) {
		l.ahead = v.newFetch(l.number, f.run.to)
		s.fetchAhead(v, l.ahead)
	}
	return f, nil
}

// awaitAhead returns the fetch that was started early, if it is of use.
func (l *partitionLog) awaitAhead(ctx context.Context, v *view, offset int64) *fetch {
	f := l.ahead
	if l.ahead = nil; f == nil || f.offset != offset || f.term != v.term(l.number) {
		return nil
	}
	select {
	case <-f.done:
		if f.err == nil {
			return f
		}
	case <-ctx.Done():
	}
	return nil
}

// finish lets go of a run that has been dealt out.
func (l *partitionLog) finish(dealt run) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.current.to == dealt.to {
		l.current = run{}
	}
}

// fetchAhead starts fetches for partitions that have one leader. A failure is
// left for the reader to meet again.
func (s *source) fetchAhead(v *view, fetches ...*fetch) {
	s.background.Go(func() {
		s.fetchPatiently(v, fetches...)
		// This overlaps the decoding of the last run, and the fetch of the next.
		for _, f := range fetches {
			if f.pack != nil {
				_, _ = f.pack()
			}
		}
	})
}

func (s *source) fetchPatiently(v *view, fetches ...*fetch) {
	ctx, cancel := context.WithTimeout(s.lifetime, maxAttempt)
	defer cancel()
	s.fetch(ctx, v, v.fetchBytes(), fetches...)
}

func (v *view) fetchBytes() int32 {
	return int32(min(max(fetchBudget/max(len(v.partitions), 1), minFetchBytes), maxFetchBytes))
}

// fetch carries out fetches for partitions that have one leader, in one request.
func (s *source) fetch(ctx context.Context, v *view, size int32, fetches ...*fetch) {
	topic := kmsg.NewFetchRequestTopic()
	topic.Topic, topic.TopicID = s.Topic.Name, v.topicID
	for _, f := range fetches {
		partition := kmsg.NewFetchRequestTopicPartition()
		partition.Partition, partition.FetchOffset = f.partition, f.offset
		partition.CurrentLeaderEpoch, partition.PartitionMaxBytes = f.term.epoch, size
		topic.Partitions = append(topic.Partitions, partition)
	}
	request := kmsg.NewPtrFetchRequest()
	request.MinBytes, request.MaxWaitMillis = 1, int32(fetchWait.Milliseconds())
	request.IsolationLevel, request.MaxBytes, request.Topics = readCommitted, fetchBudget, []kmsg.FetchRequestTopic{topic}
	response, err := request.RequestWith(ctx, s.client.Broker(int(v.partitions[fetches[0].partition].leader)))
	answers := map[int32]*kmsg.FetchResponseTopicPartition{}
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
		for _, topic := range response.Topics {
			for i := range topic.Partitions {
				answers[topic.Partitions[i].Partition] = &topic.Partitions[i]
			}
		}
	}
	for _, f := range fetches {
		if f.err = err; err == nil {
			f.run, f.err = v.accept(f.offset, answers[f.partition], len(fetches) == 1)
		}
		if f.err == nil && s.archives() && s.mayLose(v, f.partition, f.run) {
			f.pack = sync.OnceValues(func() (parcel, error) { return s.packer.pack(f.partition, f.run) })
		}
		close(f.done)
	}
}

// accept makes a run that is not empty from the answer for one partition. Alone
// says that no other partition can have crowded it out.
func (v *view) accept(offset int64, answer *kmsg.FetchResponseTopicPartition, alone bool) (run, error) {
	switch {
	case answer == nil: // The client is over its quota.
		return run{}, &connector.Unavailable{Cause: errNoRecords}
	case answer.ErrorCode == kerr.OffsetOutOfRange.Code, answer.ErrorCode == 0 && answer.HighWatermark <= offset:
		return run{}, connector.ErrMoved
	case answer.ErrorCode != 0:
		return run{}, kerr.ErrorForCode(answer.ErrorCode)
	}
	fetched, err := committedRun(offset, answer)
	if alone && v.compacted && len(answer.RecordBatches) == 0 && answer.PreferredReadReplica < 0 {
		// Older brokers can compact away the very end of a log. Any other topic may be in
		// tiered storage, whose records are still there when a read of them times out.
		fetched.to = answer.LastStableOffset
	}
	if err == nil && fetched.to <= offset {
		err = &connector.Unavailable{Cause: errNoRecords}
	}
	return fetched, err
}

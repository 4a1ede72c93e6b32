package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/connector"
)

// How long what a broker said is relied on, if nothing fails.
const viewLifetime, policyLifetime = time.Second, 10 * time.Second

// The times that stand for the two ends of a log.
const logEnd, logStart = -1, -2

// A view is a topic's layout at one moment. It is immutable.
type view struct {
	at         time.Time
	failures   int64 // how many requests had failed before it
	identity   uint64
	topicID    [16]byte
	partitions []leadership // none if the topic does not exist
	starts     []int64
	written    []int64 // high watermarks, taken before any last stable offset that they are compared with
	policy
}

type leadership struct{ leader, epoch int32 }

// A term is a span of time in which a partition's log can only have grown: it
// had one leader, and no request failed. The zero term is before all others.
type term struct {
	number int64
	epoch  int32
}

func (v *view) term(partition int32) term {
	return term{v.failures + 1, v.partitions[partition].epoch}
}

func (v *view) identityOf(partition int32) uint64 { return v.identity + uint64(partition) }

// lastView returns the latest view, or a new one if a request has failed since.
func (s *source) lastView(ctx context.Context) (*view, error) {
	if v := s.view.Load(); v != nil && v.failures == s.failures.Load() {
		return v, nil
	}
	return s.newView(ctx)
}

func (s *source) newView(ctx context.Context) (*view, error) {
	v := &view{at: time.Now(), failures: s.failures.Load()}
	if err := s.describe(ctx, v); err != nil {
		return nil, err
	}
	if len(v.partitions) > 0 {
		var err error
		if v.starts, err = s.listOffsets(ctx, v, logStart, readCommitted); err != nil {
			return nil, err
		}
		if v.written, err = s.listOffsets(ctx, v, logEnd, readUncommitted); err != nil {
			return nil, err
		}
		if old := s.view.Load(); old != nil && old.identity == v.identity && time.Since(old.readAt) < policyLifetime {
			v.policy = old.policy
		} else if v.policy, err = s.readPolicy(ctx); err != nil {
			return nil, err
		}
	}
	s.view.Store(v)
	return v, nil
}

func (s *source) describe(ctx context.Context, v *view) error {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &s.Topic.Name}}
	response, err := request.RequestWith(ctx, s.client)
	if err != nil {
		return err
	}
	if len(response.Topics) != 1 {
		return &connector.Unavailable{Cause: errors.New("the broker did not describe the topic")}
	}
	topic := response.Topics[0]
	switch err := kerr.ErrorForCode(topic.ErrorCode); {
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		return nil
	case errors.Is(err, kerr.InvalidTopicException):
		return errors.New("the option topic must be at most 249 letters, digits, dots, dashes and underscores")
	case err != nil:
		return err
	}
	identity := topic.TopicID[:]
	if topic.TopicID == [16]byte{} { // Before Kafka 2.8 no topic has an id, and two must not share an archive.
		identity = []byte(s.Topic.Name + " ")
	}
	if response.ClusterID != nil {
		identity = append(identity, *response.ClusterID...)
	}
	v.topicID, v.identity, v.partitions = topic.TopicID, xxh3.Hash(identity), make([]leadership, len(topic.Partitions))
	for _, p := range topic.Partitions {
		if p.Leader < 0 || p.Partition < 0 || int(p.Partition) >= len(v.partitions) {
			return fmt.Errorf("partition %d: %w", p.Partition, kerr.LeaderNotAvailable)
		}
		v.partitions[p.Partition] = leadership{p.Leader, p.LeaderEpoch}
	}
	return nil
}

// listOffsets returns each partition's first offset at or after a time, or -1.
func (s *source) listOffsets(ctx context.Context, v *view, milliseconds int64, isolation int8) ([]int64, error) {
	topic := kmsg.NewListOffsetsRequestTopic()
	topic.Topic = s.Topic.Name
	for number, p := range v.partitions {
		partition := kmsg.NewListOffsetsRequestTopicPartition()
		partition.Partition, partition.CurrentLeaderEpoch, partition.Timestamp = int32(number), p.epoch, milliseconds
		topic.Partitions = append(topic.Partitions, partition)
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel, request.Topics = isolation, []kmsg.ListOffsetsRequestTopic{topic}
	response, err := request.RequestWith(ctx, s.client)
	if err != nil {
		return nil, err
	}
	offsets, missing := make([]int64, len(v.partitions)), len(v.partitions)
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return nil, fmt.Errorf("partition %d: %w", p.Partition, err)
			}
			if p.Partition >= 0 && int(p.Partition) < len(offsets) {
				offsets[p.Partition], missing = p.Offset, missing-1
			}
		}
	}
	if missing != 0 {
		return nil, &connector.Unavailable{Cause: errors.New("the broker did not list every partition")}
	}
	return offsets, nil
}

package kafka

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diag"
)

// changed refuses input that is no longer what was read.
func changed(format string, args ...any) *diag.Error {
	return diag.New(diag.Refused, format, args...).
		WithWay("read the topic as it is now", "run with a new --state folder, and sinks that are new too")
}

func (l *partitionLog) rewritten(offset int64) error {
	return changed("%s was truncated and written again: offset %d is no longer what was read", l.source.partitionName(l.number), offset).
		WithHint("a broker lost records, as after an unclean leader election or a restore from a backup")
}

// check refuses a log that has changed before a position. Records that retention
// or compaction removed are no change.
func (l *partitionLog) check(ctx context.Context, v *view, p connector.Position) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.current, l.ahead = run{}, nil
	last := anchorOf(p)
	if last.end == 0 {
		return nil
	}
	if err := l.confirm(ctx, v, last); err != nil {
		return err
	}
	// From the last record to the position there were only markers and gaps.
	var o opener
	for offset := max(last.end-1, v.starts[l.number]); offset < p.Offset; {
		f := v.newFetch(l.number, offset)
		if l.source.fetch(ctx, v, minFetchBytes, f); errors.Is(f.err, connector.ErrMoved) {
			return &connector.Unavailable{Cause: errors.New("the log's bounds moved while it was checked")}
		} else if f.err != nil {
			return f.err
		}
		for i := range f.run.batches {
			records := o.scan(&f.run.batches[i], offset, p.Offset)
			for records.next() {
				if records.offset != last.end-1 || records.hash() != p.Proof[proofHash] {
					return l.rewritten(records.offset)
				}
			}
			if records.err != nil {
				return records.err
			}
		}
		offset = f.run.to
	}
	return nil
}

// confirm refuses a log in which a later leader wrote over the anchor. The caller
// holds the mutex.
func (l *partitionLog) confirm(ctx context.Context, v *view, last anchor) error {
	now := v.term(l.number)
	if last.end <= v.starts[l.number] || last.epoch < 0 || now.epoch < 0 || last.epoch == now.epoch {
		return nil
	}
	if l.agreedIn != now || l.agreed.epoch != last.epoch {
		end, err := l.epochEnd(ctx, now, last.epoch)
		if err != nil {
			return err
		}
		l.agreed, l.agreedIn = anchor{end, last.epoch}, now
	}
	if l.agreed.end < last.end {
		return l.rewritten(last.end - 1)
	}
	return nil
}

// epochEnd returns the offset past what the leaders up to an epoch wrote, or -1
// if the log knows no such epoch.
func (l *partitionLog) epochEnd(ctx context.Context, now term, epoch int32) (int64, error) {
	partition := kmsg.NewOffsetForLeaderEpochRequestTopicPartition()
	partition.Partition, partition.CurrentLeaderEpoch, partition.LeaderEpoch = l.number, now.epoch, epoch
	request := kmsg.NewPtrOffsetForLeaderEpochRequest()
	request.ReplicaID = -1
	request.Topics = []kmsg.OffsetForLeaderEpochRequestTopic{
		{Topic: l.source.Topic.Name, Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{partition}},
	}
	response, err := request.RequestWith(ctx, l.source.client)
	if err != nil {
		return 0, err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return 0, &connector.Unavailable{Cause: errors.New("the broker did not say where a leader's epoch ends")}
	}
	answer := response.Topics[0].Partitions[0]
	return answer.EndOffset, kerr.ErrorForCode(answer.ErrorCode)
}

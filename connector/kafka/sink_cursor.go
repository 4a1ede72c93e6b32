package kafka

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// cursorTopic holds every sink's cursor in its partition 0, keyed by the sink's topic.
	cursorTopic  = "_reprise_cursors"
	cursorFormat = 1
	// firstLookBack is how many of the cursor topic's last offsets are read first.
	firstLookBack = 512
	// cursorFetchBytes is how much of it one request reads.
	cursorFetchBytes = 1 << 20
)

// cursorTopicShape is given the log of the sink's own topic, if that exists.
func cursorTopicShape(own *topicLog, brokers int) topicShape {
	// A broker's default is one replica. A cursor that went back while its rows stayed would have them doubled.
	replicas := 3
	if own != nil {
		replicas = max(replicas, int(own.replicas))
	}
	// These keep the topic small under hundreds of commits a second:
	// only closed segments are compacted, and markers stay for delete.retention.ms.
	return topicShape{1, int16(min(replicas, brokers)), map[string]*string{
		"cleanup.policy":         new("compact"),
		"segment.bytes":          new("16777216"),
		"delete.retention.ms":    new("600000"),
		"message.timestamp.type": new("LogAppendTime"),
	}}
}

// A cursorRecord says who writes a topic, and how far they have come.
type cursorRecord struct {
	Format  int    `json:"format"`
	Owner   string `json:"owner"`
	Session string `json:"session"`
	Version int    `json:"version"`
	TopicID string `json:"topic_id"`
	Rows    int64  `json:"rows"`
	Proof   uint64 `json:"proof,string"`
	// Ends is an offset that each partition has at least reached.
	Ends []int64 `json:"ends"`
}

// cursorLot returns a lot that is valid until the next call.
func (s *sink) cursorLot(c cursorRecord) (lot, error) {
	value, err := json.Marshal(c)
	if err == nil {
		s.cursors.reset(1, usualBatchBytes)
		err = s.cursors.add(0, &record{milliseconds: time.Now().UnixMilli(), key: []byte(s.Topic.Name), value: value, headers: []byte{0}})
	}
	if err != nil {
		return lot{}, err
	}
	own := s.cursors.finish()[0][0]
	own.partition = int32(s.producer.partitions())
	return own, nil
}

// decodeCursor returns nil for no record, or a tombstone. A value that cannot be
// read has Format 0.
func decodeCursor(record *kgo.Record) *cursorRecord {
	if record == nil || record.Value == nil {
		return nil
	}
	var c cursorRecord
	if json.Unmarshal(record.Value, &c) != nil {
		return &cursorRecord{}
	}
	return &c
}

// A cursorHistory is what the cursor topic says about one key.
//
// It is read uncommitted, and settled here by the transaction markers. A
// read_committed reader would have to wait for the open transactions of every
// other sink on the cluster, and would not see a claim that is under way.
type cursorHistory struct {
	key       []byte
	committed *kgo.Record
	pending   map[int64]*kgo.Record // by producer id
}

func (h *cursorHistory) add(record *kgo.Record) {
	switch {
	case record.Attrs.IsControl():
		var marker kmsg.ControlRecordKey
		if sent := h.pending[record.ProducerID]; sent != nil && marker.ReadFrom(record.Key) == nil &&
			marker.Type == kmsg.ControlRecordKeyTypeCommit && (h.committed == nil || h.committed.Offset < sent.Offset) {
			h.committed = sent
		}
		delete(h.pending, record.ProducerID)
	case !bytes.Equal(record.Key, h.key):
	case record.Attrs.IsTransactional():
		h.pending[record.ProducerID] = record
	default:
		h.committed = record
	}
}

// readCursor reads back from the cursor topic's high watermark, as far as it
// takes to find a committed record for topic.
func readCursor(ctx context.Context, client *kgo.Client, topic string) (*cursorHistory, error) {
	log, err := describeLog(ctx, client, cursorTopic)
	if err != nil || log == nil {
		return &cursorHistory{}, err
	}
	for back := int64(firstLookBack); ; back *= 16 {
		history := &cursorHistory{key: []byte(topic), pending: map[int64]*kgo.Record{}}
		from := max(log.starts[0], log.ends[0]-back)
		for offset := from; offset < log.ends[0]; {
			err := patiently(ctx, func(ctx context.Context) (err error) {
				offset, err = history.fetch(ctx, client, log, offset)
				return err
			})
			if err != nil {
				return nil, fmt.Errorf("its cursor in %s: %w", cursorTopic, err)
			}
		}
		if history.committed != nil || from == log.starts[0] {
			return history, nil
		}
	}
}

// fetch adds some records from offset on, and returns the offset after them.
func (h *cursorHistory) fetch(ctx context.Context, client *kgo.Client, log *topicLog, offset int64) (int64, error) {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.FetchOffset, partition.PartitionMaxBytes = offset, cursorFetchBytes
	request := kmsg.NewPtrFetchRequest()
	request.Topics = []kmsg.FetchRequestTopic{{Topic: cursorTopic, TopicID: log.id, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	response, err := request.RequestWith(ctx, client.Broker(int(log.leaders[0])))
	if err != nil {
		return 0, err
	}
	if len(response.Topics) == 0 || len(response.Topics[0].Partitions) == 0 {
		return offset, kerr.ErrorForCode(response.ErrorCode) // throttled, if there is no error
	}
	options := kgo.ProcessFetchPartitionOpts{KeepControlRecords: true, Offset: offset, IsolationLevel: kgo.ReadUncommitted(), Topic: cursorTopic}
	fetched, next := kgo.ProcessFetchPartition(options, &response.Topics[0].Partitions[0], kgo.DefaultDecompressor(), nil)
	for _, record := range fetched.Records {
		h.add(record)
	}
	if fetched.Err == nil && next == offset {
		return 0, kerr.OffsetNotAvailable
	}
	return next, fetched.Err
}

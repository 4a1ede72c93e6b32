package crash_test

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"net"
	"slices"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// An archive belongs to these two, which a real broker would choose for itself.
const clusterID, topicID = "the-cluster", "sixteen-byte-id!"

// A broker serves one topic of one partition on loopback, which keeps records for an hour.
// It speaks as much of Kafka's protocol as a source needs.
type broker struct {
	*net.TCPAddr
	mutex  sync.Mutex
	values [][]byte // by offset
	start  int64
}

func newBroker(t *testing.T) *broker {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { must(t, listener.Close()) })
	b := &broker{TCPAddr: listener.Addr().(*net.TCPAddr)}
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			go b.serve(connection)
		}
	}()
	return b
}

// hold sets all that was ever produced, and how many of those have expired.
func (b *broker) hold(values [][]byte, expired int) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.values, b.start = values, int64(expired)
}

func (b *broker) serve(connection net.Conn) {
	defer connection.Close()
	for {
		var size uint32
		if binary.Read(connection, binary.BigEndian, &size) != nil {
			return
		}
		data := make([]byte, size)
		if _, err := io.ReadFull(connection, data); err != nil {
			return
		}
		// The header is a key, a version, a correlation, the client's name, and maybe no tags.
		request, reply := kmsg.RequestForKey(int16(binary.BigEndian.Uint16(data))), slices.Concat(make([]byte, 4), data[4:8])
		request.SetVersion(int16(binary.BigEndian.Uint16(data[2:])))
		body := data[10+binary.BigEndian.Uint16(data[8:]):]
		if request.IsFlexible() {
			if body = body[1:]; request.Key() != kmsg.ApiVersions.Int16() {
				reply = append(reply, 0)
			}
		}
		if request.ReadFrom(body) != nil {
			return
		}
		reply = b.answer(request).AppendTo(reply)
		binary.BigEndian.PutUint32(reply, uint32(len(reply)-4))
		if _, err := connection.Write(reply); err != nil {
			return
		}
	}
}

func (b *broker) answer(request kmsg.Request) kmsg.Response {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	response, end := request.ResponseKind(), int64(len(b.values))
	switch r := response.(type) {
	case *kmsg.ApiVersionsResponse:
		for _, key := range []kmsg.Key{kmsg.Fetch, kmsg.ListOffsets, kmsg.Metadata, kmsg.ApiVersions, kmsg.DescribeConfigs} {
			r.ApiKeys = append(r.ApiKeys, kmsg.ApiVersionsResponseApiKey{ApiKey: key.Int16(), MaxVersion: key.Request().MaxVersion()})
		}
	case *kmsg.MetadataResponse:
		r.ClusterID, r.Brokers = new(clusterID), []kmsg.MetadataResponseBroker{{Host: b.IP.String(), Port: int32(b.Port)}}
		for _, topic := range request.(*kmsg.MetadataRequest).Topics {
			r.Topics = append(r.Topics, kmsg.MetadataResponseTopic{
				Topic: topic.Topic, TopicID: [16]byte([]byte(topicID)), Partitions: make([]kmsg.MetadataResponseTopicPartition, 1),
			})
		}
	case *kmsg.DescribeConfigsResponse:
		r.Resources = []kmsg.DescribeConfigsResponseResource{{Configs: []kmsg.DescribeConfigsResponseResourceConfig{
			{Name: "cleanup.policy", Value: new("delete")}, {Name: "retention.ms", Value: new("3600000")}, {Name: "retention.bytes", Value: new("-1")},
		}}}
	case *kmsg.ListOffsetsResponse:
		topic := request.(*kmsg.ListOffsetsRequest).Topics[0]
		if topic.Partitions[0].Timestamp != -1 {
			end = b.start
		}
		r.Topics = []kmsg.ListOffsetsResponseTopic{{Topic: topic.Topic, Partitions: []kmsg.ListOffsetsResponseTopicPartition{{Offset: end}}}}
	case *kmsg.FetchResponse:
		topic := request.(*kmsg.FetchRequest).Topics[0]
		r.Topics = []kmsg.FetchResponseTopic{{
			Topic: topic.Topic, TopicID: topic.TopicID, Partitions: []kmsg.FetchResponseTopicPartition{b.fetch(topic.Partitions[0].FetchOffset)},
		}}
	}
	return response
}

// fetch gives each record a batch of its own.
func (b *broker) fetch(from int64) kmsg.FetchResponseTopicPartition {
	const recordsPerFetch, lengthAt, checksumAt = 4, 8, 17
	answer, end := kmsg.NewFetchResponseTopicPartition(), int64(len(b.values))
	if answer.HighWatermark, answer.LastStableOffset, answer.LogStartOffset = end, end, b.start; from < b.start || from > end {
		answer.ErrorCode = kerr.OffsetOutOfRange.Code
		return answer
	}
	for offset := from; offset < min(from+recordsPerFetch, end); offset++ {
		record := kmsg.Record{Value: b.values[offset]}
		record.Length = int32(len(record.AppendTo(nil)) - 1)
		batch := (&kmsg.RecordBatch{FirstOffset: offset, Magic: 2, ProducerID: -1, NumRecords: 1, Records: record.AppendTo(nil)}).AppendTo(nil)
		binary.BigEndian.PutUint32(batch[lengthAt:], uint32(len(batch)-lengthAt-4))
		binary.BigEndian.PutUint32(batch[checksumAt:], crc32.Checksum(batch[checksumAt+4:], crc32.MakeTable(crc32.Castagnoli)))
		answer.RecordBatches = append(answer.RecordBatches, batch...)
	}
	return answer
}

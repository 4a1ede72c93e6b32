package kafka

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// encodeBatch returns a batch that spans three offsets, with a valid checksum.
func encodeBatch(first, producer int64, attributes int16, count int32, records []byte) []byte {
	b := kmsg.RecordBatch{FirstOffset: first, Magic: 2, Attributes: attributes, LastOffsetDelta: 2, ProducerID: producer, NumRecords: count, Records: records}
	raw := b.AppendTo(nil)
	binary.BigEndian.PutUint32(raw[lengthAt:], uint32(len(raw)-lengthEnd))
	binary.BigEndian.PutUint32(raw[magicAt+1:], crc32.Checksum(raw[checksummedFrom:], crc32.MakeTable(crc32.Castagnoli)))
	return raw
}

func encodeRecord(key, value string) []byte {
	r := kmsg.Record{Key: []byte(key), Value: []byte(value), Headers: []kmsg.Header{{Key: "name"}}}
	r.Length = int32(len(r.AppendTo(nil)) - 1)
	return r.AppendTo(nil)
}

func TestCommittedRun(t *testing.T) {
	row, abort, commit := encodeRecord("k", "{}"), encodeRecord("\x00\x00\x00\x00", ""), encodeRecord("\x00\x00\x00\x01", "")
	const marker = transactionalBit | controlBit
	answer := &kmsg.FetchResponseTopicPartition{
		AbortedTransactions: []kmsg.FetchResponseTopicPartitionAbortedTransaction{{ProducerID: 1, FirstOffset: 15}, {ProducerID: 1}},
		RecordBatches: slices.Concat(
			encodeBatch(0, 1, transactionalBit, 1, row), encodeBatch(3, 2, transactionalBit, 1, row), encodeBatch(6, 1, marker, 1, abort),
			encodeBatch(9, 1, transactionalBit, 1, row), encodeBatch(12, 1, marker, 1, commit), encodeBatch(15, 1, transactionalBit, 1, row),
			encodeBatch(30, -1, 0, 0, nil), encodeBatch(33, -1, 0, 1, row)[:40]),
	}
	r, err := committedRun(0, answer)
	if err != nil || r.to != 33 || len(r.batches) != 2 || r.batches[0].FirstOffset != 3 || r.batches[1].FirstOffset != 9 {
		t.Fatalf("got %+v, %v", r, err)
	}
	r.batches[0].Records[2]++
	if records := new(opener).scan(&r.batches[0], 0, r.to); records.next() || records.err == nil {
		t.Error("a damaged batch was read")
	}
}

// Whatever the scan accepts, the client library must read the same way.
func FuzzScan(f *testing.F) {
	f.Add(encodeRecord("key", `{"n":1}`))
	f.Add(encodeRecord("", "")[:5])
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = committedRun(0, &kmsg.FetchResponseTopicPartition{RecordBatches: data})
		answer := &kmsg.FetchResponseTopicPartition{RecordBatches: encodeBatch(0, -1, 0, 1, data)}
		r, err := committedRun(0, answer)
		if err != nil {
			t.Fatal(err)
		}
		records := new(opener).scan(&r.batches[0], 0, r.to)
		theirs, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{}, answer, nil, nil)
		if !records.next() || len(theirs.Records) == 0 {
			return
		}
		if want := theirs.Records[0]; records.offset != want.Offset || string(records.key) != string(want.Key) || string(records.value) != string(want.Value) {
			t.Errorf("got %+v, want %+v", records.record, want)
		}
	})
}

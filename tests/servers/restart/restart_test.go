//go:build servers

// Package restart kills a broker under sinks, so it needs one of its own.
package restart

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/connector/kafka"
	"github.com/reprise/reprise/internal/publish"
	"github.com/reprise/reprise/tests/servers"
	"github.com/reprise/reprise/vector"
)

const rowsPerWrite = 8

// A writer publishes the numbers from 0, a few in each transaction.
type writer struct {
	config kafka.SinkConfig
	rows   atomic.Int64
}

func (w *writer) batch(from int64) *vector.Batch {
	types := append(vector.TypesOf(append(w.config.Columns[:1:1], publish.MarkColumns()...)), vector.Of(vector.Timestamp))
	b := vector.NewBatch(types, nil)
	b.Resize(rowsPerWrite)
	for row := range b.Len {
		b.Columns[0].Ints[row], b.Columns[4].Ints[row] = from+int64(row), time.Now().UnixMicro()
	}
	return b
}

// run writes until ctx ends. After each failure it is a new process, with a new sink.
func (w *writer) run(ctx context.Context) error {
	return connector.Retry(ctx, func(error) {}, func() error {
		sink := kafka.NewSink(w.config)
		cursor, err := sink.Open(ctx, "owner", 1)
		if err != nil {
			return err
		}
		defer sink.Close()
		for err == nil {
			w.rows.Store(cursor.Rows)
			b := w.batch(cursor.Rows)
			cursor.Rows += rowsPerWrite
			err = sink.Write(ctx, []*vector.Batch{b}, cursor)
		}
		return err
	})
}

// With many sinks, each kill finds transactions at every stage of their commit.
func TestABrokerThatIsKilledDoublesAndLosesNothing(t *testing.T) {
	private := servers.NewPrivate(t)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var group sync.WaitGroup
	writers := make([]writer, 24)
	for i := range writers {
		w, topic := &writers[i], servers.Topic(t, 4, nil)
		w.config = kafka.SinkConfig{
			Cluster: kafka.Cluster{Brokers: servers.Brokers(t)}, Topic: kafka.Topic{Name: topic, Shown: topic},
			Columns: []vector.Field{{Name: "n", Type: vector.Of(vector.BigInt)}}, Key: []int{0}, Time: 4,
		}
		group.Go(func() {
			if err := w.run(ctx); ctx.Err() == nil {
				t.Error(err)
				stop()
			}
		})
	}
	awaitProgress := func() {
		for i := range writers {
			goal, deadline := writers[i].rows.Load()+3*rowsPerWrite, time.Now().Add(2*time.Minute)
			for writers[i].rows.Load() < goal && ctx.Err() == nil {
				if time.Sleep(10 * time.Millisecond); time.Now().After(deadline) {
					t.Errorf("sink %d is stuck", i)
					stop()
				}
			}
		}
	}
	awaitProgress()
	for range 2 {
		private.Kill("kafka")
		private.Up()
		awaitProgress()
	}
	stop()
	group.Wait()
	for i := range writers {
		checkTopic(t, writers[i].config)
	}
}

func checkTopic(t *testing.T, config kafka.SinkConfig) {
	sink := kafka.NewSink(config)
	cursor, err := sink.Open(t.Context(), "owner", 1)
	if err != nil {
		t.Fatal(err)
	}
	defer sink.Close()
	seen := map[string]int64{}
	for _, record := range servers.ReadCommitted(t, config.Topic.Name) {
		if earlier, doubled := seen[string(record.Value)]; doubled {
			t.Errorf("%s[%d] has %s at offsets %d and %d (producer %d, epoch %d)", record.Topic, record.Partition, record.Value, earlier, record.Offset, record.ProducerID, record.ProducerEpoch)
		}
		seen[string(record.Value)] = record.Offset
	}
	if int64(len(seen)) != cursor.Rows {
		t.Errorf("%s has %d of its %d rows", config.Topic.Name, len(seen), cursor.Rows)
	}
}

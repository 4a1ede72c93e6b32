package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise/reprise/oracle"
)

const drainTarget = 0.7

func kafkaClient(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(options, kgo.SeedBrokers(strings.Split(os.Getenv("KAFKA_BROKERS"), ",")...))...)
}

// newProducer lingers and, by not compressing, sends as Kafka's own producer does by default.
func newProducer() (*kgo.Client, error) {
	return kafkaClient(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(5*time.Millisecond),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.MetadataMinAge(100*time.Millisecond))
}

// newTopic creates a topic with a partition for each file of orders, and waits for their leaders.
func newTopic(ctx context.Context, client *kgo.Client, purpose string) (string, error) {
	admin, topic := kadm.NewClient(client), "bench-"+purpose+"-"+rand.Text()[:8]
	if _, err := admin.CreateTopic(ctx, fileCount, 1, nil, topic); err != nil {
		return "", err
	}
	return backoff.Retry(ctx, func() (string, error) {
		ends, err := admin.ListEndOffsets(ctx, topic)
		return topic, cmp.Or(err, ends.Error())
	}, backoff.WithMaxElapsedTime(time.Minute))
}

func kafkaOptions(topic string) string {
	return fmt.Sprintf("connector = 'kafka', brokers = '${KAFKA_BROKERS}', topic = '%s'", topic)
}

// drain races a tumble over a full topic against a loop that only reads it.
func (b serverBench) drain(ctx context.Context, name string) error {
	topic, err := b.fillTopic(ctx)
	if err != nil {
		return err
	}
	sink := fmt.Sprintf("CREATE SINK result WITH (connector = 'file', path = '%s', format = 'csv') AS\n%s", sinkFolder, fmt.Sprintf(tumbleQuery, "merchant"))
	if err := b.writePipeline(name, kafkaOptions(topic)+", horizon = 'source'", sink); err != nil {
		return err
	}
	folder := b.input.folder()
	return b.race(contest{
		name: name, rows: b.input.rows, target: drainTarget, bare: []string{"read", topic, strconv.Itoa(b.input.rows)},
		reset: func() error { return removeResults(folder) },
		check: func() error {
			return b.withAnswer(ordersFolder, fmt.Sprintf(tumbleDuckDB, "merchant"), func(db *sql.DB, answer string) error {
				_, err := compare(db, filepath.Join(folder, sinkFolder, "current", "part-*.csv"), answer)
				return err
			})
		},
	})
}

// withAnswer has DuckDB write the result of a query over a folder of orders, and passes on the CSV file's path.
func (b serverBench) withAnswer(orders, query string, use func(db *sql.DB, path string) error) error {
	db, err := oracle.Open()
	if err != nil {
		return err
	}
	defer db.Close()
	path := filepath.Join(b.input.folder(), duckdbResult)
	_, err = db.Exec(fmt.Sprintf("CREATE VIEW orders AS FROM read_json(%s, format = 'newline_delimited', columns = %s); COPY (%s) TO %s (HEADER)",
		quoted(filepath.Join(b.input.folder(), orders, "*.jsonl")), duckdbColumns(b.input.schema.orderColumns), query, quoted(path)))
	if err != nil {
		return err
	}
	return use(db, path)
}

// fillTopic copies each file of orders to a partition of a new topic.
func (b serverBench) fillTopic(ctx context.Context) (string, error) {
	client, err := newProducer()
	if err != nil {
		return "", err
	}
	defer client.Close()
	topic, err := newTopic(ctx, client, "drain")
	if err != nil {
		return "", err
	}
	failure := kgo.AbortingFirstErrPromise(client)
	for file := range fileCount {
		lines, err := os.ReadFile(b.input.part(ordersFolder, file))
		if err != nil {
			return "", err
		}
		for line := range bytes.Lines(lines) {
			client.Produce(ctx, &kgo.Record{Topic: topic, Partition: int32(file), Value: line[:len(line)-1]}, failure.Promise())
		}
	}
	return topic, errors.Join(client.Flush(ctx), failure.Err())
}

// readTopic is the bare loop: it polls until it has seen so many records.
func readTopic(topic, count string) error {
	left, err := strconv.Atoi(count)
	if err != nil {
		return err
	}
	// The client is left open, which keeps the cost of an orderly shutdown out of its time.
	client, err := kafkaClient(kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	for err == nil && left > 0 {
		fetches := client.PollFetches(context.Background())
		left, err = left-fetches.NumRecords(), fetches.Err()
	}
	return err
}

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
)

const (
	rowsPerSecond = 20_000
	rowInterval   = time.Second / rowsPerSecond
	warmUpRows    = rowsPerSecond
	maxTimedRows  = 10 * rowsPerSecond
	latencyTarget = 150 * time.Millisecond
	// latencyPatience ends a run whose rows never all come.
	latencyPatience = 2 * time.Minute
)

// latency measures the time from produce to committed read through a filter, at a steady rate.
func (b serverBench) latency(ctx context.Context, name string) error {
	w, err := b.input.newRowWriter(0)
	if err != nil {
		return err
	}
	orders := make([][]byte, warmUpRows+min(b.input.rows, maxTimedRows))
	for number := range orders {
		w.buffer = w.buffer[:0]
		b.input.schema.order(w, nextOrder(w.random, number%fileCount, number/fileCount))
		orders[number] = bytes.Clone(bytes.TrimSpace(w.buffer))
	}
	for _, interval := range []string{"100ms", "1m"} {
		delays, err := b.relay(ctx, name, interval, orders)
		if err != nil {
			return err
		}
		slices.Sort(delays)
		p50, p99 := delays[len(delays)/2], delays[len(delays)*99/100]
		fmt.Printf("| %s, checkpoint every %s | %d at %d/s | p50 %d ms, p99 %d ms | | | p99 under %d ms | %s |\n", name, interval,
			len(orders)-warmUpRows, rowsPerSecond, p50.Milliseconds(), p99.Milliseconds(), latencyTarget.Milliseconds(), verdict(p99 < latencyTarget))
	}
	return removeResults(b.input.folder())
}

// relay sends the orders through a new pipeline, and returns the delay of each result after the warm-up.
func (b serverBench) relay(ctx context.Context, name, interval string, orders [][]byte) (delays []time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, latencyPatience)
	defer cancel()
	var r relay
	if r.producer, err = newProducer(); err != nil {
		return nil, err
	}
	defer r.producer.Close()
	if r.topic, err = newTopic(ctx, r.producer, "orders"); err != nil {
		return nil, err
	}
	results, err := newTopic(ctx, r.producer, "pending")
	if err != nil {
		return nil, err
	}
	if r.consumer, err = kafkaClient(kgo.ConsumeTopics(results), kgo.FetchIsolationLevel(kgo.ReadCommitted())); err != nil {
		return nil, err
	}
	defer r.consumer.Close()
	sink := fmt.Sprintf("CREATE SINK result WITH (%s, format = 'json') AS\n%s", kafkaOptions(results), filterQuery)
	if err := errors.Join(removeResults(b.input.folder()), b.writePipeline(name, kafkaOptions(r.topic)+", horizon = 'source'", sink)); err != nil {
		return nil, err
	}

	var said bytes.Buffer
	run := exec.CommandContext(ctx, b.reprise, "run", name+".sql", "--state", stateFolder, "--checkpoint-interval", interval)
	run.Dir, run.Stderr = b.input.folder(), &said
	if err := run.Start(); err != nil {
		return nil, err
	}
	exited := make(chan error, 1)
	go func() {
		exited <- run.Wait()
		cancel()
	}()
	if _, err = r.send(ctx, orders[:warmUpRows], firstOrderID); err == nil {
		delays, err = r.send(ctx, orders[warmUpRows:], firstOrderID+warmUpRows)
	}
	if err := errors.Join(err, run.Process.Signal(syscall.SIGTERM), <-exited); err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", run, err, &said)
	}
	return delays, nil
}

// A relay is the two ends of a running pipeline.
type relay struct {
	producer, consumer *kgo.Client
	topic              string
}

// send produces orders with consecutive ids, and requires each pending one to come out once. A delay
// counts from when the order was due to be sent, so a producer that falls behind hides nothing.
func (r relay) send(ctx context.Context, orders [][]byte, firstID int64) (delays []time.Duration, err error) {
	awaited := map[int64]bool{}
	for number, order := range orders {
		if bytes.Contains(order, []byte(`"status":"pending"`)) {
			awaited[firstID+int64(number)] = true
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	began := time.Now()
	due := func(number int64) time.Time { return began.Add(time.Duration(number) * rowInterval) }
	group.Go(func() error {
		failure := kgo.AbortingFirstErrPromise(r.producer)
		for number, order := range orders {
			if early := time.Until(due(int64(number))); early > 0 {
				time.Sleep(max(early, time.Millisecond))
			}
			r.producer.Produce(ctx, &kgo.Record{Topic: r.topic, Partition: int32(number % fileCount), Value: order}, failure.Promise())
		}
		return failure.Err()
	})
	group.Go(func() error {
		for len(awaited) > 0 {
			fetches, now := r.consumer.PollFetches(ctx), time.Now()
			if err := fetches.Err(); err != nil {
				return fmt.Errorf("with %d results yet to come: %w", len(awaited), err)
			}
			for record := range fetches.RecordsAll() {
				var result struct {
					ID int64 `json:"order_id"`
				}
				if json.Unmarshal(record.Value, &result) != nil || !awaited[result.ID] {
					return fmt.Errorf("a result is wrong, or came twice: %s", record.Value)
				}
				delete(awaited, result.ID)
				delays = append(delays, now.Sub(due(result.ID-firstID)))
			}
		}
		return nil
	})
	err = group.Wait()
	return delays, err
}

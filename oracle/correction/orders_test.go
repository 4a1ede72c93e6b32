//go:build servers

package correction_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise/reprise/tests/servers"
)

const (
	orderColumns = "order_id BIGINT, ts TIMESTAMP, merchant VARCHAR, amount DECIMAL(12,2), discount DECIMAL(12,2), status VARCHAR, note VARCHAR"
	partitions   = 3
	ordersPerDay = 144
	day          = 24 * time.Hour
)

// The bug counts refunds, forgets orders that were shipped, and ignores discounts. Its fix adds, removes and changes rows, and leaves most alone.
const (
	hourly = `SELECT window_start, merchant, count(*) AS n, sum(amount) AS total
FROM TUMBLE(orders, ts, INTERVAL '1' HOUR) WHERE status IN ('paid', 'refunded') GROUP BY window_start, merchant`
	fixedHourly = `SELECT window_start, merchant, count(*) AS n, sum(amount - discount) AS total
FROM TUMBLE(orders, ts, INTERVAL '1' HOUR) WHERE status IN ('paid', 'shipped') GROUP BY window_start, merchant`
	hourlyKey = "key = 'window_start, merchant'"

	each      = `SELECT order_id, ts, amount::DECIMAL(14,2) AS total FROM orders WHERE status IN ('paid', 'refunded')`
	fixedEach = `SELECT order_id, ts, (amount - discount)::DECIMAL(14,2) AS total FROM orders WHERE status IN ('paid', 'shipped')`

	// These have many equal rows, some with a NULL.
	repeated      = `SELECT nullif(merchant, 'café 0') AS merchant, amount > 250 AS large FROM orders WHERE status IN ('paid', 'refunded')`
	fixedRepeated = `SELECT nullif(merchant, 'café 0') AS merchant, amount > 200 AS large FROM orders WHERE status IN ('paid', 'shipped')`
)

func firstDay() time.Time { return time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC) }

// orders is a topic that keeps a week, and a copy of all that was sent to it. Partitions take turns, and no order is late.
type orders struct {
	t      *testing.T
	client *kgo.Client
	topic  string
	// stopFlow returns once no more orders are being produced.
	stopFlow func()

	mutex    sync.Mutex
	random   *rand.Rand
	clock    time.Time
	produced int64
	lines    []byte
}

func newOrders(t *testing.T) *orders {
	return &orders{
		t: t, client: servers.Client(t), random: rand.New(rand.NewPCG(1, 2)), clock: firstDay().Add(5 * time.Minute), stopFlow: func() {},
		topic: servers.Topic(t, partitions, map[string]string{"retention.ms": fmt.Sprint((7 * day).Milliseconds())}),
	}
}

func (o *orders) count() int64 {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.produced
}

func (o *orders) text() []byte {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.lines
}

// add produces orders that are a step apart, each with one of the statuses.
func (o *orders) add(count int, step time.Duration, statuses ...string) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	var records []*kgo.Record
	for range count {
		r := o.random
		value := fmt.Appendf(nil, `{"order_id":%d,"ts":%q,"merchant":"café %d","amount":%d.%02d,"discount":%d,"status":%q,"note":"%x%x%x%x"}`,
			o.produced, o.clock.Add(-time.Duration(r.IntN(300))*time.Second).Format(time.DateTime), r.IntN(5), 10+r.IntN(490), r.IntN(100),
			max(r.IntN(40)-34, 0), statuses[r.IntN(len(statuses))], r.Uint64(), r.Uint64(), r.Uint64(), r.Uint64())
		records = append(records, &kgo.Record{Topic: o.topic, Partition: int32(o.produced % partitions), Value: value})
		o.lines, o.clock = append(append(o.lines, value...), '\n'), o.clock.Add(step)
		o.produced++
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if err := o.client.ProduceSync(ctx, records...).FirstErr(); err != nil {
		o.t.Errorf("producing: %v", err)
	}
}

func statuses() []string {
	return []string{"paid", "paid", "paid", "paid", "paid", "paid", "refunded", "shipped"}
}

func (o *orders) addDays(days int) {
	for range days {
		o.add(ordersPerDay, day/ordersPerDay, statuses()...)
	}
}

// flow keeps orders coming, at up to three hours a second, until the windows are closed.
func (o *orders) flow() {
	ctx, cancel := context.WithCancel(context.Background())
	var producer sync.WaitGroup
	producer.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			o.add(2*partitions, 3*time.Minute, statuses()...)
		}
	})
	o.stopFlow = func() {
		cancel()
		producer.Wait()
	}
	o.t.Cleanup(o.stopFlow)
}

// closeWindows ends the flow, and moves each partition on with an order that no query takes.
func (o *orders) closeWindows() {
	o.stopFlow()
	o.clock = o.clock.Add(7 * time.Hour)
	o.add(partitions, 0, "none")
}

// deleteDays deletes the topic's first days, as retention would.
func (o *orders) deleteDays(days int) {
	offsets := kadm.Offsets{}
	for partition := range int32(partitions) {
		offsets.AddOffset(o.topic, partition, int64(days*ordersPerDay/partitions), -1)
	}
	deleted, err := kadm.NewClient(o.client).DeleteRecords(o.t.Context(), offsets)
	must(o.t, err, deleted.Error())
}

//go:build servers

package endurance

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise/reprise/tests/servers"
)

// Event times are in Unix seconds. A day of them passes in about 11 seconds.
const (
	minute, hour, day = 60, 60 * 60, 24 * 60 * 60

	firstTime       = 3652 * day // 1980, so that a run of days stays in the past
	secondsAnOrder  = 8
	ordersASecond   = 1000
	batchesASecond  = 10
	partitions      = 4
	merchants       = 20
	accounts        = 200
	paymentFollowBy = 40 // orders
)

// An order is a function of its id, so the input need not be kept.
type order struct {
	id, time, merchant, account, amount int64
	paidAt                              int64 // 0 for never
	late, bad                           bool
}

func orderOf(id int64) order {
	random := rand.New(rand.NewPCG(uint64(id), 30))
	// Times are out of order by less than the declared delay.
	at := func(id int64) int64 { return firstTime + id*secondsAnOrder - random.Int64N(4*minute) }
	o := order{id: id, time: at(id), merchant: random.Int64N(merchants), account: random.Int64N(accounts), amount: random.Int64N(10_000)}
	if id%2 == 0 {
		o.paidAt = at(id + paymentFollowBy)
	}
	// The first rows set the partitions' clocks.
	if fate := random.IntN(200); id > 100 {
		o.late, o.bad = fate == 0, fate == 1
	}
	if o.late {
		o.time -= 3 * hour
	}
	return o
}

func timestamp(seconds int64) string { return time.Unix(seconds, 0).UTC().Format(time.DateTime) }

func (o order) record() string {
	amount := fmt.Sprint(o.amount)
	if o.bad {
		amount = `"a lot"`
	}
	return fmt.Sprintf(`{"id":%d,"ts":%q,"merchant":%d,"account":%d,"amount":%s}`, o.id, timestamp(o.time), o.merchant, o.account, amount)
}

// A producer writes orders, and the payments of half of them. It waits while Kafka is down.
type producer struct {
	orders atomic.Int64 // begun, and all acknowledged once it has stopped
	stop   func()
}

func produce(t *testing.T, orders, payments string) *producer {
	client := servers.Client(t, kgo.UnknownTopicRetries(-1))
	stopping, cancel := context.WithCancel(t.Context())
	p, done := &producer{}, make(chan struct{})
	p.stop = func() {
		cancel()
		<-done
	}
	t.Cleanup(p.stop)
	go func() {
		defer close(done)
		for ticks := time.Tick(time.Second / batchesASecond); stopping.Err() == nil; <-ticks {
			var batch []*kgo.Record
			for range ordersASecond / batchesASecond {
				id := p.orders.Add(1) - 1
				batch = append(batch, &kgo.Record{Topic: orders, Partition: int32(id % partitions), Value: []byte(orderOf(id).record())})
				if paid := orderOf(id - paymentFollowBy); paid.id >= 0 && paid.paidAt != 0 {
					value := fmt.Appendf(nil, `{"id":%d,"ts":%q}`, paid.id, timestamp(paid.paidAt))
					batch = append(batch, &kgo.Record{Topic: payments, Partition: int32(id / 2 % partitions), Value: value})
				}
			}
			if err := client.ProduceSync(t.Context(), batch...).FirstErr(); err != nil && t.Context().Err() == nil {
				t.Errorf("producing: %v", err)
			}
		}
	}()
	return p
}

// clock returns an event time that no row so far is after.
func (p *producer) clock() int64 { return firstTime + p.orders.Load()*secondsAnOrder }

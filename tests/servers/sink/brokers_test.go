//go:build servers

package sink

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/reprise/reprise/tests/servers"
)

// fromTopics has the pipeline read, through its gate, so many topics that hold one row each. All that it reads is archived.
func (p *pipeline) fromTopics(count int) {
	sql, query := "", ""
	for i := range count {
		name := servers.Topic(p, 1, map[string]string{"retention.ms": "3600000"})
		must(p, p.topic.client.ProduceSync(p.Context(), &kgo.Record{Topic: name, Value: fmt.Appendf(nil, `{"name":"row %d","n":%[1]d}`, i)}).FirstErr())
		sql += fmt.Sprintf("CREATE SOURCE s%d (name VARCHAR, n BIGINT) WITH (connector = 'kafka', brokers = '%s', topic = '%s', horizon = 'forever');\n", i, p.gate.address, name)
		query += fmt.Sprintf(" UNION ALL SELECT name, n FROM s%d", i)
	}
	p.script(sql + "CREATE SINK result WITH (" + p.options + ") AS" + query[len(" UNION ALL"):])
	p.fed = int64(count)
}

// Before Kafka 2.8 a topic has no id, and before 3.0 a transaction cannot be described.
func TestAnOlderBroker(t *testing.T) {
	p, versions := toKafka(t), kversion.V2_7_0()
	p.gate.edit(func(response kmsg.Response) bool {
		if answer, is := response.(*kmsg.ApiVersionsResponse); is {
			answer.ApiKeys = slices.DeleteFunc(answer.ApiKeys, func(k kmsg.ApiVersionsResponseApiKey) bool { return !versions.HasKey(k.ApiKey) })
			for i := range answer.ApiKeys {
				answer.ApiKeys[i].MaxVersion, _ = versions.LookupMaxKeyVersion(answer.ApiKeys[i].ApiKey)
			}
		}
		return true
	})
	p.fromTopics(2)
	p.run(0)
	p.catchesUp()
	p.do(0, "verify")
}

// A read from tiered storage that times out is answered with no records, and no error.
func TestAnEmptyAnswerIsNoGap(t *testing.T) {
	p := toKafka(t)
	var emptied atomic.Int64
	p.gate.edit(func(response kmsg.Response) bool {
		switch answer := response.(type) {
		case *kmsg.DescribeConfigsResponse:
			answer.Resources[0].ErrorCode, answer.Resources[0].Configs = kerr.TopicAuthorizationFailed.Code, nil
		case *kmsg.FetchResponse:
			if partition := &answer.Topics[0].Partitions[0]; partition.HighWatermark == 1 && emptied.Add(1) <= 3 {
				partition.RecordBatches = []byte{}
			}
		}
		return true
	})
	p.fromTopics(1)
	mentions(t, p.run(0), "the broker sent none of the records")
	p.catchesUp()
}

// Under a quota or on a slow link, a large transaction times out at every try.
func TestATransactionThatNeverGetsThroughIsMadeSmaller(t *testing.T) {
	p := toKafka(t)
	var last atomic.Int64
	p.gate.edit(func(response kmsg.Response) bool {
		if _, is := response.(*kmsg.AddPartitionsToTxnResponse); is {
			last.Store(0)
		}
		_, is := response.(*kmsg.ProduceResponse)
		return !is || last.Add(1) <= 2
	})
	p.feed(6000)
	p.run(0)
	p.catchesUp()
}

package servers

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise/reprise/tests/harness"
)

// Brokers returns the addresses of Kafka's plain listener.
func Brokers(t testing.TB) []string {
	t.Helper()
	return strings.Split(variable(t, "KAFKA_BROKERS"), ",")
}

// Client returns a client that is closed when the test ends. Unless an option says otherwise, records choose their own partition.
func Client(t testing.TB, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(Brokers(t)...),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.MetadataMinAge(50 * time.Millisecond),
		kgo.FetchMaxWait(100 * time.Millisecond),
	}, options...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

// Topic creates a topic with a new name, waits until it can be used, and deletes it when the test ends.
func Topic(t testing.TB, partitions int, configs map[string]string) string {
	t.Helper()
	ctx, cancel := bounded()
	defer cancel()
	topic, admin := Name(t), kadm.NewClient(Client(t))
	pointers := map[string]*string{}
	for name, value := range configs {
		pointers[name] = &value
	}
	if _, err := admin.CreateTopic(ctx, int32(partitions), 1, pointers, topic); err != nil {
		t.Fatalf("creating topic %s: %v", topic, err)
	}
	t.Cleanup(func() {
		ctx, cancel := bounded()
		defer cancel()
		// The response's own error is ignored, because the test may have deleted the topic.
		if _, err := admin.DeleteTopics(ctx, topic); err != nil {
			t.Errorf("deleting topic %s: %v", topic, err)
		}
	})
	offsets(ctx, t, admin.ListEndOffsets, topic)
	return topic
}

// offsets lists an offset for each partition, once all of them have a leader.
func offsets(ctx context.Context, t testing.TB, list func(context.Context, ...string) (kadm.ListedOffsets, error), topic string) map[int32]kadm.ListedOffset {
	t.Helper()
	listed, err := backoff.Retry(ctx, func() (kadm.ListedOffsets, error) {
		listed, err := list(ctx, topic)
		return listed, cmp.Or(err, listed.Error())
	}, backoff.WithBackOff(backoff.NewConstantBackOff(20*time.Millisecond)), backoff.WithMaxElapsedTime(harness.Patience/2))
	if err != nil {
		t.Fatalf("listing the offsets of topic %s: %v", topic, err)
	}
	return listed[topic]
}

// ReadCommitted returns the records that a read_committed consumer can see now, by partition and offset.
// Kafka writes a transaction's markers just after it acknowledges the commit, so one that is open gets a moment to end.
func ReadCommitted(t testing.TB, topic string) []*kgo.Record {
	t.Helper()
	ctx, cancel := bounded()
	defer cancel()
	client := Client(t, kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	defer client.Close()
	admin := kadm.NewClient(client)
	starts, written := offsets(ctx, t, admin.ListStartOffsets, topic), offsets(ctx, t, admin.ListEndOffsets, topic)
	var ends map[int32]kadm.ListedOffset
	for deadline := time.Now().Add(time.Second); ; time.Sleep(10 * time.Millisecond) {
		ends = offsets(ctx, t, admin.ListCommittedOffsets, topic)
		if maps.EqualFunc(ends, written, func(end, last kadm.ListedOffset) bool { return end.Offset >= last.Offset }) || time.Now().After(deadline) {
			break
		}
	}
	unread := map[int32]kgo.Offset{}
	for partition, end := range ends {
		if starts[partition].Offset < end.Offset {
			unread[partition] = kgo.NewOffset().AtStart()
		}
	}
	client.AddConsumePartitions(map[string]map[int32]kgo.Offset{topic: unread})
	var records []*kgo.Record
	for len(unread) > 0 {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			t.Fatalf("reading topic %s: %v", topic, err)
		}
		for record := range fetches.RecordsAll() {
			end := ends[record.Partition].Offset
			if record.Offset < end && !record.Attrs.IsControl() {
				records = append(records, record)
			}
			if record.Offset+1 >= end {
				delete(unread, record.Partition)
			}
		}
	}
	slices.SortStableFunc(records, func(a, b *kgo.Record) int { return cmp.Compare(a.Partition, b.Partition) })
	return records
}

// Listeners describes the broker's listeners that ask for TLS or SASL.
type Listeners struct {
	TLS, MutualTLS, SASL, SASLTLS string // addresses
	CAFile, CertFile, KeyFile     string // PEM files: the authority, and a client's certificate and key
	Username, Password            string // for PLAIN, SCRAM-SHA-256 and SCRAM-SHA-512
	Token                         string // an unsecured JWT for OAUTHBEARER, good for an hour
}

// Secure returns the other listeners of the broker that Brokers names.
func Secure(t testing.TB) Listeners {
	t.Helper()
	variables, encode, now := services(t, "secure"), base64.RawURLEncoding.EncodeToString, time.Now().Unix()
	claims := fmt.Appendf(nil, `{"sub":%q,"iat":%d,"exp":%d}`, variables["KAFKA_USERNAME"], now-60, now+3600)
	return Listeners{
		TLS: variables["KAFKA_TLS"], MutualTLS: variables["KAFKA_MUTUAL_TLS"],
		SASL: variables["KAFKA_SASL"], SASLTLS: variables["KAFKA_SASL_TLS"],
		CAFile: variables["KAFKA_CA_FILE"], CertFile: variables["KAFKA_CERT_FILE"], KeyFile: variables["KAFKA_KEY_FILE"],
		Username: variables["KAFKA_USERNAME"], Password: variables["KAFKA_PASSWORD"],
		Token: encode([]byte(`{"alg":"none"}`)) + "." + encode(claims) + ".",
	}
}

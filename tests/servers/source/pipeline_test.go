//go:build servers

package source

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise/reprise/tests/harness"
	"github.com/reprise/reprise/tests/servers"
)

const everything = "SELECT n FROM events"

func TestTransactionsAndTombstones(t *testing.T) {
	s := newSite(t, 2, keepAll())
	s.declare(", o BIGINT METADATA FROM 'offset'", ", group = '"+s.topic+"'", "SELECT n, o FROM events")
	client := servers.Client(t, kgo.TransactionalID(s.topic), kgo.DefaultProduceTopic(s.topic))
	begin := func(records ...*kgo.Record) {
		s.must(client.BeginTransaction())
		s.must(client.ProduceSync(t.Context(), records...).FirstErr())
	}
	for i, outcome := range []kgo.TransactionEndTry{kgo.TryCommit, kgo.TryAbort, kgo.TryCommit, kgo.TryAbort} {
		begin(at(0, i+1))
		s.must(client.EndTransaction(t.Context(), outcome))
	}
	s.awaitEnd(0, 8)
	begin(at(0, 5), &kgo.Record{Key: []byte("gone")})
	s.expect(catchUp, 0)
	s.wantResult("1,0 3,4")
	s.must(client.EndTransaction(t.Context(), kgo.TryCommit))
	s.awaitEnd(0, 11)
	s.expect("run p.sql --until end", 0)
	s.wantResult("1,0 3,4 5,8")
	s.expect("status --json", 0, `"tombstones": 1`)
	s.expect("verify", 0)
}

func TestProgressReachesTheGroup(t *testing.T) {
	s := newSite(t, 1, keepAll())
	s.declare("", ", group = '"+s.topic+"'", everything)
	s.produce(at(0, 1), at(0, 2))
	s.follow()
	harness.Await(s, "the group's offset", func() bool {
		offsets, _ := s.admin.FetchOffsets(t.Context(), s.topic)
		committed, _ := offsets.Lookup(s.topic, 0)
		return committed.At == 2
	})
}

func TestCompactionBetweenKillAndRecovery(t *testing.T) {
	s := newSite(t, 1, map[string]string{"cleanup.policy": "compact", "segment.ms": "100", "min.cleanable.dirty.ratio": "0"})
	s.declare("", "", everything)
	s.produce(keyed("a", 1), keyed("b", 2), keyed("c", 3))
	kill := s.follow()
	s.awaitResult("1 2 3")
	kill()
	s.produce(keyed("a", 4), keyed("d", 5), keyed("d", 6), keyed("c", 7))
	harness.Await(s, "compaction", func() bool {
		s.produce(&kgo.Record{Key: []byte("rolls the segment")})
		return !slices.ContainsFunc(servers.ReadCommitted(t, s.topic), func(r *kgo.Record) bool { return r.Offset == 0 || r.Offset == 4 })
	})
	s.expect(catchUp, 0)
	s.wantResult("1 2 3 4 6 7")
	// Now the last record that was read may be gone too.
	s.expect(catchUp, 0)
	s.must(os.RemoveAll(filepath.Join(s.folder, "out")))
	s.expect(catchUp+" --state other", 0)
	s.wantResult("2 4 6 7")
}

func TestEmptyPartitionGoesIdle(t *testing.T) {
	s := newSite(t, 2, keepAll())
	s.declare(", ts AS epoch_ms(n * 1000), WATERMARK FOR ts AS ts", ", idle_timeout = '1 second'",
		"SELECT count(*) FROM TUMBLE(events, ts, INTERVAL '10' SECOND) GROUP BY window_start")
	s.produce(at(0, 1), at(0, 2), at(0, 25))
	s.follow()
	s.awaitResult("2")
}

func TestDeletedAndRecreatedTopic(t *testing.T) {
	s := newSite(t, 1, keepAll())
	s.declare("", "", everything)
	s.produce(at(0, 1), at(0, 2), at(0, 3))
	s.expect(catchUp, 0)
	_, err := s.admin.DeleteTopic(t.Context(), s.topic)
	s.must(err)
	harness.Await(s, "the deletion", func() bool {
		topics, err := s.admin.ListTopics(t.Context())
		return err == nil && !topics.Has(s.topic)
	})
	s.expect(catchUp, 4, "no longer exists")
	_, err = s.admin.CreateTopic(t.Context(), 1, 1, nil, s.topic)
	s.must(err)
	s.produce(at(0, 1), at(0, 2), at(0, 3), at(0, 4), at(0, 5))
	s.expect(catchUp, 4, "created again")
	s.wantResult("1 2 3")
}

func TestLostOffsets(t *testing.T) {
	s := newSite(t, 1, keepAll())
	s.declare("", "", everything)
	s.produce(at(0, 0), at(0, 1), at(0, 2))
	s.expect(catchUp, 0)
	s.deleteBefore(3)
	s.expect(catchUp, 0)
	s.produce(at(0, 3), at(0, 4), at(0, 5), at(0, 6), at(0, 7))
	s.deleteBefore(7)
	s.expect(catchUp, 4, "3 to 6", "--accept-gap")
	s.expect(catchUp+" --accept-gap", 0)
	s.expect(catchUp, 0)
	s.wantResult("0 1 2 7")
	s.expect("verify", 0, "replaying 1 row", "past the horizon")
}

func TestLatestWithAnAddedPartition(t *testing.T) {
	s := newSite(t, 1, keepAll())
	s.declare("", ", start = 'latest'", everything)
	s.produce(at(0, 1))
	s.expect(catchUp, 0)
	_, err := s.admin.CreatePartitions(t.Context(), 1, s.topic)
	s.must(err)
	s.awaitEnd(1, 0)
	s.produce(at(1, 2), at(0, 3), at(1, 4))
	s.expect(catchUp, 0)
	s.wantResult("2 3 4")
	s.expect("verify", 0)
}

func TestStartAtATimeInOrderOfRecordTime(t *testing.T) {
	s := newSite(t, 3, keepAll())
	s.declare("", ", start = '1970-01-01 00:00:03'", everything)
	s.produce(at(0, 1), at(0, 4), at(0, 6), at(1, 3), at(1, 5), at(1, 7), at(2, 2))
	s.expect("run p.sql --until end", 0)
	s.wantResult("3 4 5 6 7")
	s.expect("verify", 0)
}

func TestMetadata(t *testing.T) {
	s := newSite(t, 2, keepAll())
	s.declare(`, p INTEGER METADATA FROM 'partition', t VARCHAR METADATA FROM 'topic', k VARCHAR METADATA FROM 'key', b BLOB METADATA FROM 'key',
		h MAP(VARCHAR, VARCHAR) METADATA FROM 'headers', ts TIMESTAMP METADATA FROM 'timestamp'`, "",
		"SELECT p, t = '"+s.topic+"' AS named, k, b, h['a'] AS a, h['z'] AS z, ts FROM events")
	full := at(1, 2)
	full.Key, full.Headers = []byte("k\xff"), []kgo.RecordHeader{{Key: "a"}, {Key: "z"}, {Key: "a", Value: []byte("last")}}
	s.produce(at(1, 1), full)
	s.expect(catchUp, 0)
	s.wantResult("1,true,,,,,1970-01-01 00:00:01 1,true,k\uFFFD,k\\xFF,last,,1970-01-01 00:00:02")
}

func TestBadRows(t *testing.T) {
	s := newSite(t, 1, nil)
	s.declare("", "", everything)
	for _, value := range []string{"{\n \"n\": 1\n}\n", "", " \n", "{\"n\":2}\n{\"n\":3}", "[4]", ` {"n":5}`} {
		s.produce(&kgo.Record{Value: []byte(value)})
	}
	s.expect(catchUp, 3)
	s.wantResult("1 5")
	s.expect("rejected", 0, s.topic+"[0]", "the value is empty", `the value starts with "["`)
	s.expect("rejected --json", 0, `{\"n\":2}\n{\"n\":3}`)
}

// With nothing read before the gap, all of history is still there to replay.
func TestVerifyAcrossAnAcceptedGap(t *testing.T) {
	s := newSite(t, 1, keepAll())
	s.declare("", "", everything)
	s.expect(catchUp, 0)
	s.produce(at(0, 0), at(0, 1), at(0, 2))
	s.deleteBefore(2)
	s.expect(catchUp, 4, "0 to 1")
	s.expect(catchUp+" --accept-gap", 0)
	s.wantResult("2")
	s.expect("verify", 0)
}

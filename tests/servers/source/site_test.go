//go:build servers

// Package source tests the Kafka source on a real broker.
package source

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/connector/connectortest"
	"github.com/reprise/reprise/connector/kafka"
	"github.com/reprise/reprise/internal/format/json"
	"github.com/reprise/reprise/tests/harness"
	"github.com/reprise/reprise/tests/servers"
)

// A site is a topic, and a folder for a pipeline that reads it.
type site struct {
	*testing.T
	topic, folder string
	admin         *kadm.Client
}

func newSite(t *testing.T, partitions int, configs map[string]string) *site {
	t.Parallel()
	return &site{t, servers.Topic(t, partitions, configs), t.TempDir(), kadm.NewClient(servers.Client(t))}
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// at returns a record whose n is also its time in seconds.
func at(partition int32, n int) *kgo.Record {
	return &kgo.Record{Partition: partition, Value: fmt.Appendf(nil, `{"n":%d}`, n), Timestamp: time.Unix(int64(n), 0)}
}

func keyed(key string, n int) *kgo.Record {
	return &kgo.Record{Key: []byte(key), Value: at(0, n).Value}
}

// keepAll stops retention from deleting records with old times.
func keepAll() map[string]string { return map[string]string{"retention.ms": "-1"} }

func (s *site) produce(records ...*kgo.Record) {
	s.Helper()
	s.must(servers.Client(s, kgo.DefaultProduceTopic(s.topic)).ProduceSync(s.Context(), records...).FirstErr())
}

func (s *site) awaitEnd(partition int32, end int64) {
	harness.Await(s, "the log's end", func() bool {
		ends, _ := s.admin.ListCommittedOffsets(s.Context(), s.topic)
		listed, found := ends.Lookup(s.topic, partition)
		return found && listed.Err == nil && listed.Offset == end
	})
}

func (s *site) deleteBefore(offset int64) {
	var offsets kadm.Offsets
	offsets.AddOffset(s.topic, 0, offset, -1)
	deleted, err := s.admin.DeleteRecords(s.Context(), offsets)
	s.must(err)
	s.must(deleted.Error())
}

func (s *site) open(edit func(*kafka.SourceConfig)) connector.Source {
	config := kafka.SourceConfig{
		Cluster: kafka.Cluster{Brokers: servers.Brokers(s)}, Topic: kafka.Topic{Name: s.topic, Shown: "in"}, Input: json.NewInput(connectortest.SourceColumns()),
	}
	if edit != nil {
		edit(&config)
	}
	source := kafka.NewSource(config)
	s.Cleanup(func() { s.must(source.Close()) })
	return source
}

// declare writes a pipeline. Columns and options each start with a comma.
func (s *site) declare(columns, options, query string) {
	s.must(os.WriteFile(filepath.Join(s.folder, "p.sql"), fmt.Appendf(nil, `
		CREATE SOURCE events (n BIGINT %s)
		WITH (connector = 'kafka', brokers = '${KAFKA_BROKERS}', topic = '%s', format = 'json', horizon = 'source' %s);
		CREATE SINK result WITH (connector = 'file', path = 'out', format = 'csv') AS %s;`, columns, s.topic, options, query), 0o600))
}

func (s *site) command(arguments string) *exec.Cmd {
	command := exec.CommandContext(s.Context(), servers.Binary(s), strings.Fields(arguments)...)
	command.Dir = s.folder
	return command
}

const catchUp = "run p.sql --until caught-up"

func (s *site) expect(arguments string, status int, phrases ...string) {
	s.Helper()
	harness.Expect(s, s.command(arguments), status, phrases...)
}

// follow starts a run that never checkpoints by itself, and returns how to kill it.
func (s *site) follow() (kill func()) {
	process := harness.Start(s, s.command("run p.sql --checkpoint-interval 1h"))
	return func() { process.Kill() }
}

// result returns the sink's rows, with spaces between them.
func (s *site) result() string {
	data, _ := os.ReadFile(filepath.Join(s.folder, "out", "current", "part-000000.csv"))
	_, rows, _ := strings.Cut(strings.TrimSpace(string(data)), "\n")
	return strings.ReplaceAll(rows, "\n", " ")
}

func (s *site) awaitResult(want string) {
	s.Helper()
	harness.Await(s, want, func() bool { return s.result() == want })
}

func (s *site) wantResult(want string) {
	s.Helper()
	if got := s.result(); got != want {
		s.Fatalf("the sink holds\n%s\nwant\n%s", got, want)
	}
}

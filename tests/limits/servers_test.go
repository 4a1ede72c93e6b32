//go:build servers

package limits

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise/reprise/tests/servers"
)

func TestInputPastEachLimitOnServersIsRefused(t *testing.T) {
	rows := statedLimits(t)
	var tried []string
	for _, l := range serverLimits {
		rowOf(t, rows, l)
		tried = append(tried, l.what)
	}
	if !slices.Equal(tried, onServers) {
		t.Errorf("these have trials: %q", tried)
	}
	try(t, serverLimits)
}

func (s site) topic(name string) string {
	return fmt.Sprintf("connector = 'kafka', brokers = '%s', topic = '%s'", strings.Join(servers.Brokers(s), ","), name)
}

// produce returns the options of a source whose topic has one record.
func (s site) produce(value []byte, options ...kgo.Opt) string {
	topic := servers.Topic(s, 1, map[string]string{"max.message.bytes": fmt.Sprint(64 * mib)})
	client := servers.Client(s, append(options, kgo.ProducerBatchMaxBytes(gib), kgo.BrokerMaxWriteBytes(gib))...)
	s.must(client.ProduceSync(s.Context(), &kgo.Record{Topic: topic, Value: value}).FirstErr())
	return s.topic(topic) + ", horizon = 'source'"
}

func (s site) stopsOnTopic(says, options string) {
	s.write("p.sql", "CREATE SOURCE t (id BIGINT) WITH ("+options+");", sink(everything))
	s.run(failed, says)
	s.holds("")
}

func expandingBatch(codec kgo.CompressionCodec, size int) func(site) {
	return func(s site) {
		s.stopsOnTopic("expands past the limit of 128 MiB in a process with 512 MiB", s.produce(make([]byte, size), kgo.ProducerBatchCompression(codec)))
	}
}

func refusedRegistry(says string, answer http.HandlerFunc) func(site) {
	return func(s site) {
		const schema1 = "\x00\x00\x00\x00\x01"
		s.stopsOnTopic(says, s.produce([]byte(schema1+"\x02"))+", format = 'avro', registry = '"+s.serve(answer)+"'")
	}
}

func (s site) table(options, query string) string {
	return fmt.Sprintf("CREATE SINK out WITH (connector = 'postgres', url = '%s', %s) AS %s", servers.PostgresURL(s), options, query)
}

func endlessTable(says, query string) func(site) {
	return func(s site) {
		url := servers.PostgresURL(s)
		conn, err := pgx.Connect(s.Context(), url)
		s.must(err)
		_, err = conn.Exec(s.Context(), "CREATE VIEW v AS "+query)
		s.must(err)
		s.must(conn.Close(s.Context()))
		s.write("p.sql", s.lookup("connector = 'postgres', url = '"+url+"', table = 'v'"))
		s.run(failed, says)
	}
}

var serverLimits = []limit{
	{"a batch that is read", "512 MiB", trials{
		"gzip just past":   expandingBatch(kgo.GzipCompression(), 128*mib),
		"snappy just past": expandingBatch(kgo.SnappyCompression(), 128*mib),
		"lz4 just past":    expandingBatch(kgo.Lz4Compression(), 128*mib),
		"zstd past memory": expandingBatch(kgo.ZstdCompression(), 513*mib),
	}},
	{"a record that is written", "100 MiB", trials{"just past": func(s site) {
		s.write("in", "id\n1\n")
		s.write("p.sql", source("id BIGINT", "format = 'csv'"), "CREATE SINK out WITH ("+s.topic(servers.Topic(s, 1, nil))+") AS ",
			"SELECT repeat(chr(id::INT), 1000000) AS c0", series(", c0 AS c%[1]d", 17), " FROM t") // JSON takes six bytes for each
		s.run(failed, "100 MiB")
	}}},
	{"a registry's answer", "16 MiB", trials{"without end": refusedRegistry("limit of 16 MiB", func(w http.ResponseWriter, _ *http.Request) { flood(w) })}},
	{"other schemas that", "1,000", trials{"a chain without end": refusedRegistry("limit of 1000 others", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"schema":"\"long\"","references":[{"name":"n%d","subject":"s%[1]d","version":1}]}`, rand.Int64())
	})}},
	{"the name of a sink's table", "57 bytes; 63 bytes", trials{
		"a table": func(s site) {
			s.rejects("57 bytes", timed, s.table("table = '"+strings.Repeat("x", 58)+"'", everything))
		},
		"a column": func(s site) {
			s.rejects("63 bytes", timed, s.table("table = 'x'", "SELECT id AS "+strings.Repeat("x", 64)+" FROM t"))
		},
	}},
	{"columns; columns in the key", "1,599; 32", trials{
		"columns": func(s site) {
			s.rejects("limit is 1599", timed, s.table("table = 'x'", "SELECT id"+series(", id AS c%[1]d", 1599)+" FROM t"))
		},
		"a key": func(s site) {
			s.rejects("limit is 32", timed, s.table("table = 'x', key = 'id"+series(", c%[1]d", 32)+"'", "SELECT id"+series(", id AS c%[1]d", 32)+" FROM t"))
		},
	}},
	{"a key's value", "2,700 bytes", trials{"text that does not compress": func(s site) {
		s.write("in", "id,ts\n1"+oneTime)
		s.write("p.sql", timed, s.table("table = 'x', key = 'k'", "SELECT ''"+series(" || md5((id + %[1]d)::VARCHAR)", 100)+" AS k FROM t"))
		s.run(failed, "2704")
	}}},
	{"a file once decompressed", "1 GiB", trials{
		"a view without end": endlessTable(largeLookup, "SELECT repeat('1', 100000) AS id, generate_series(1, 1e12::bigint)"),
		"one long value":     endlessTable(largeLookup, "SELECT repeat('1', 540000000) AS id"),
	}},
}

//go:build servers

package sink

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise/reprise/connector/connectortest"
	"github.com/reprise/reprise/tests/servers"
)

// fix writes SQL for the same sink, and replays it.
func (p *pipeline) fix(query string, flags ...string) {
	must(p, os.WriteFile(p.path("fixed.sql"), []byte(source+"CREATE SINK result WITH ("+p.options+") AS "+query), 0o600))
	p.do(0, append([]string{"reprocess", "fixed.sql"}, flags...)...)
}

func TestVerifyReadsTheSink(t *testing.T) {
	t.Parallel()
	finds := func(p *pipeline, afterRestating string, meddle func(), place string) {
		for range 2 {
			p.feed(5)
			p.run(0)
		}
		mentions(p, p.do(0, "verify"), "10 rows, the same in the sink itself")
		p.fix("SELECT name, n FROM input WHERE n <> 1")
		p.do(0, "promote", "v2", "--yes", "--corrections", "restate")
		mentions(p, p.do(0, "verify", "--json"), afterRestating)
		meddle()
		mentions(p, p.do(1, "verify"), place, "is not what was published")
	}
	t.Run("kafka", func(t *testing.T) {
		p := toKafka(t)
		finds(p, `"compared_rows": 10`, func() {
			must(t, p.topic.client.ProduceSync(t.Context(), &kgo.Record{Topic: p.topic.Topic.Name, Partition: 2, Value: []byte("{}")}).FirstErr())
		}, p.topic.Topic.Name+"[2]")
	})
	for name, key := range map[string]string{"postgres": "", "postgres with a key": ", key = 'name'"} {
		t.Run(name, func(t *testing.T) {
			p := toPostgreSQL(t)
			p.declare(p.options + key)
			finds(p, `"compared_rows": 9`, func() {
				connection, err := pgx.Connect(t.Context(), strings.TrimPrefix(p.environment[0], "DATABASE="))
				must(t, err)
				defer connection.Close(t.Context()) //nolint:errcheck // the statement's outcome is already known
				_, err = connection.Exec(t.Context(), "DELETE FROM result WHERE n = 0")
				must(t, err)
				mentions(t, p.do(0, "verify"), "8 rows compared")
				_, err = connection.Exec(t.Context(), "UPDATE result SET n = 1 WHERE n = 3")
				must(t, err)
			}, `"row 3",1`)
		})
	}
	for _, format := range []string{"csv", "parquet"} {
		t.Run("s3 "+format, func(t *testing.T) {
			p := toS3(t)
			p.declare(strings.Replace(p.options, "json", format, 1))
			finds(p.pipeline, `"compared_rows": 10`, func() {
				first, second := "out/part-000000000000."+format, "out/part-000000000005."+format
				later := p.contents(second)
				must(t, p.bucket.Delete(t.Context(), second))
				mentions(t, p.do(0, "verify"), "5 rows compared")
				p.put(first, string(later))
			}, "part-000000000000")
		})
	}
}

func TestS3GoesForward(t *testing.T) {
	p := toS3(t)
	p.feed(3)
	p.run(0)
	p.fix("SELECT name, n + 100 AS n FROM input", "--since", "now")
	p.do(0, "promote", "v2", "--yes", "--corrections", "forward")
	p.feed(2)
	p.do(0, "run", "fixed.sql", "--until", "caught-up")
	want := connectortest.Numbered(0, 5)
	want[3].N, want[4].N = 103, 104
	holds(t, p.read, want)
	mentions(t, p.do(0, "verify", "--json"), `"compared_rows": 5`)
}

// State that was carried over is in a checkpoint of each shard, and in no input that the version has read.
func TestShardsAreVerifiedFromACheckpoint(t *testing.T) {
	p := toKafka(t)
	url, _ := servers.S3(t)
	counts := func(step int) string {
		return fmt.Sprintf("SELECT name, sum(n + %d)::BIGINT AS n FROM input GROUP BY name", step)
	}
	p.script(source + "CREATE SINK result WITH (" + p.options + ") AS " + counts(0))
	p.feed(20)
	p.run(0, "--remote", url, "--shards", "2")
	p.fix(counts(1), "--since", "now")
	p.do(0, "promote", "v2", "--yes", "--corrections", "restate")
	p.append(connectortest.Numbered(0, 20)...)
	p.do(0, "run", "fixed.sql", "--until", "caught-up", "--shards", "2")
	mentions(t, p.do(0, "verify"), "v2 holds: replaying 20 rows")
}

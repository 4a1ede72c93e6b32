//go:build servers

package source

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise/reprise/tests/servers"
)

func TestAnOpenTransactionIsNeitherIdlenessNorTheEnd(t *testing.T) {
	s := newSite(t, 2, keepAll())
	s.declare(", ts AS epoch_ms(n * 1000), WATERMARK FOR ts AS ts", ", idle_timeout = '1 millisecond'",
		"SELECT count(*) FROM TUMBLE(events, ts, INTERVAL '10' SECOND) GROUP BY window_start")
	s.produce(at(0, 1), at(1, 1), at(1, 25))
	client := servers.Client(t, kgo.TransactionalID(s.topic), kgo.DefaultProduceTopic(s.topic))
	s.must(client.BeginTransaction())
	s.must(client.ProduceSync(t.Context(), at(0, 2)).FirstErr())
	s.produce(at(0, 3))
	s.expect(catchUp, 0)
	s.expect(catchUp, 0, "the open transaction at offset 1 of "+s.topic+"[0]")

	run := s.command("run p.sql --until end")
	log, err := run.StderrPipe()
	s.must(err)
	s.must(run.Start())
	line := make([]byte, 200)
	if n, _ := log.Read(line); !strings.Contains(string(line[:n]), "waiting for the open transaction") {
		t.Errorf("it said: %s", line[:n])
	}
	s.must(client.EndTransaction(t.Context(), kgo.TryCommit))
	s.must(run.Wait())
	s.wantResult("4 1")
}

func TestEditingTheSQLDoesNotMoveALatestStart(t *testing.T) {
	s := newSite(t, 1, keepAll())
	s.declare("", ", start = 'latest'", everything)
	s.produce(at(0, 1))
	s.expect(catchUp, 0)
	s.produce(at(0, 2))
	s.declare("", ", start = 'latest'", everything+" WHERE n > 0")
	s.expect(catchUp, 4, "the meaning of p.sql has changed")
}

func TestAStatelessPipelineOutlivesThePurgeOfWhatItPublished(t *testing.T) {
	s := newSite(t, 1, keepAll())
	s.declare("", "", everything)
	s.produce(at(0, 1), at(0, 2))
	kill := s.follow()
	s.awaitResult("1 2")
	kill()
	s.produce(at(0, 3))
	s.deleteBefore(2)
	s.expect(catchUp, 4, "must be read again", "--accept-gap")
	s.expect(catchUp+" --accept-gap", 0)
	s.wantResult("1 2 3")
}

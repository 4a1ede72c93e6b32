//go:build servers

// Package outage_test kills a pipeline and its servers, and then compares its sinks with DuckDB.
package outage_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/tests/servers"
)

const (
	kills    = 104
	patience = time.Minute
)

func TestEachRowOnceThroughKillsAndOutages(t *testing.T) {
	private := servers.NewPrivate(t)
	s := newShop(t)
	stopProducing := s.produce()

	// An undisturbed start shows how long one takes on this machine, which scales the instants of the kills.
	s.start()
	s.awaitPublishing()
	s.kill()
	began := time.Now()
	s.start()
	s.awaitPublishing()
	startUp := min(time.Since(began), time.Second)
	s.kill()

	midRun, places := 0, map[int64]bool{}
	for kill := range kills {
		s.start()
		if o, due := outages[kill]; due {
			s.outlast(private, o)
		}
		switch s.random.IntN(5) {
		case 0:
			pause(s.random, startUp)
		case 1:
			s.awaitStep()
			pause(s.random, 20*time.Millisecond)
		case 2:
			s.awaitPublishing()
			pause(s.random, 2*time.Millisecond) // most likely within that transaction
		default:
			s.awaitPublishing()
			pause(s.random, 80*time.Millisecond)
		}
		s.kill()
		at := s.status()
		orders, payments := at.Sources["orders"], at.Sources["payments"]
		if orders.WaitingFor != "" && payments.WaitingFor != "" && at.Sinks["revenue_topic"].Rows > 0 && at.Sinks["paid_topic"].Rows > 0 {
			midRun++
			places[orders.Rows+payments.Rows] = true
		}
	}
	t.Logf("%d kills, %d with windows and bands open, at %d different offsets", kills, midRun, len(places))
	if midRun < 100 || len(places) < kills/2 {
		t.Errorf("want 100 kills mid-run, at %d offsets or more", kills/2)
	}

	produced := stopProducing()
	s.start("--until", "end")
	s.awaitSuccess()
	s.compareWithDuckDB(produced)
}

// An outage is servers that are killed under a run.
type outage struct {
	servers []string
	// replaced says that the run is killed too, and its successor starts while they are down.
	replaced bool
	// named is what status must call unavailable: a sink by name, or either source, since the run waits at the first that fails.
	named []string
}

// The outages, by the kill that they come before. While Kafka is down no rows come, so its sinks need not notice.
var outages = map[int]outage{
	kills * 1 / 5: {[]string{"postgres"}, false, []string{"sink revenue_table", "sink paid_table"}},
	kills * 2 / 5: {[]string{"kafka"}, false, []string{"source "}},
	kills * 3 / 5: {[]string{"postgres"}, true, []string{"sink revenue_table", "sink paid_table"}},
	kills * 4 / 5: {[]string{"kafka", "postgres"}, true, []string{"source "}},
}

// outlast requires the run to say what it cannot reach, and to go on by itself once the servers are back.
func (s *shop) outlast(private servers.Private, o outage) {
	s.awaitPublishing()
	pause(s.random, 50*time.Millisecond)
	began := time.Now()
	for _, name := range o.servers {
		private.Kill(name)
	}
	if o.replaced {
		s.kill()
		s.start()
	}
	for _, subject := range o.named {
		s.await("status to name "+subject, func() bool {
			return slices.ContainsFunc(s.status().Problems, func(p engine.Problem) bool { return strings.HasPrefix(p.Subject, subject) })
		})
	}
	if !slices.Contains(o.servers, "kafka") {
		s.awaitPublishing() // a sink that is down stalls no other
	}
	private.Up()
	down := time.Since(began)
	s.await("status to say that all is well", func() bool { return len(s.status().Problems) == 0 })
	s.awaitStep()
	s.awaitPublishing()
	s.Logf("%v: down for %.1f s, and rows flowed %.1f s later", o.servers, down.Seconds(), (time.Since(began) - down).Seconds())
}

// pause sleeps for a seeded share of a duration.
func pause(random *rand.Rand, longest time.Duration) {
	time.Sleep(time.Duration(random.Float64() * float64(longest)))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

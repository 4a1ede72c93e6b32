//go:build servers

// Package shards_test takes disks and members away from a pipeline with remote state, and then compares its sinks with DuckDB.
package shards_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/tests/effects"
	"github.com/reprise/reprise/tests/servers"
)

func TestMain(m *testing.M) {
	if err := effects.WithBinary(m); err != nil {
		log.Fatal(err)
	}
}

const partitions = 4

// A shop is the topics, database and remote state of shop.sql. Each of its processes has a state folder of its own.
type shop struct {
	*effects.Site
	random  *rand.Rand
	remote  string
	flags   string // of every run
	folders int
}

func newShop(t *testing.T, flags string) *shop {
	s := &shop{Site: effects.NewSite(t), random: rand.New(rand.NewPCG(1, 2))}
	s.Variables = map[string]string{"ORDERS": servers.Topic(t, partitions, nil), "PAYMENTS": servers.Topic(t, partitions-1, map[string]string{"retention.ms": "86400000"})}
	s.newSinks()
	s.remote, _ = servers.S3(t)
	s.flags = "--remote " + s.remote + " " + flags
	sql, err := os.ReadFile("shop.sql")
	s.Check(err)
	s.Write("shop.sql", string(sql))
	s.Write("fixed.sql", strings.Replace(string(sql), "amount >= 0", "amount >= 100", 1))
	// What is there at the first start is backfill, whose effects are held.
	s.start("--until caught-up").Wait(0)
	return s
}

func (s *shop) newSinks() {
	s.Variables["REVENUE"], s.Variables["TOTALS"], s.Variables["DATABASE"] = servers.Topic(s, partitions, nil), servers.Topic(s, partitions, nil), servers.PostgresURL(s)
}

// A member is a process, and the name of its state folder.
type member struct {
	*effects.Process
	state string
}

// start starts a run in a new folder, with seeded settings that may not show in a result. Its effects say where they are from.
func (s *shop) start(flags string) member {
	s.folders++
	state, interval := "state"+strconv.Itoa(s.folders), []string{"50ms", "500ms", "1h"}[s.random.IntN(3)]
	s.Variables["HOOK_URL"] = s.URL + "/" + state
	return member{s.Start(fmt.Sprintf("run shop.sql --state %s --workers %d --checkpoint-interval %s %s %s", state, 1+s.random.IntN(3), interval, s.flags, flags)), state}
}

// destroy kills a member, and takes its disk away.
func (s *shop) destroy(m member) {
	s.Helper()
	m.Kill()
	s.Check(os.RemoveAll(s.Path(m.state)))
}

// status returns what a member says, or the zero value if it cannot yet.
func (s *shop) status(m member) *engine.Status {
	s.Helper()
	if m.Exited() {
		m.Wait()
	}
	time.Sleep(20 * time.Millisecond)
	status, err := engine.ReadStatus(engine.Config{Options: engine.Options{State: s.Path(m.state), Remote: s.remote}})
	if err != nil {
		return &engine.Status{}
	}
	return status
}

// awaitProgress waits until a member sees the pipeline publish more of every sink.
func (s *shop) awaitProgress(m member) {
	s.Helper()
	var before *engine.Status
	s.Await("a head to be ready", func() bool { before = s.status(m); return before.Ready })
	s.Await("more results", func() bool {
		now := s.status(m)
		return now.Ready && now.Sinks["revenue"].Rows > before.Sinks["revenue"].Rows && now.Sinks["paid"].Rows > before.Sinks["paid"].Rows
	})
}

// awaitSeating waits until each of the members has a shard, and no other has. It returns them with the head first.
func (s *shop) awaitSeating(members ...member) []member {
	s.Helper()
	var seated []member
	s.Await(fmt.Sprint(len(members), " members to share the shards"), func() bool {
		seated = nil
		for _, name := range s.status(members[0]).Members {
			i := slices.IndexFunc(members, func(m member) bool { return filepath.Base(filepath.Dir(name)) == strconv.Itoa(m.ID()) })
			if i < 0 {
				return false
			} else if !slices.Contains(seated, members[i]) {
				seated = append(seated, members[i])
			}
		}
		return len(seated) == len(members)
	})
	s.awaitProgress(seated[len(seated)-1])
	return seated
}

// produce writes orders and payments, to partitions at random, until stop is called. None is late.
func (s *shop) produce() (stop func()) {
	client := servers.Client(s, kgo.UnknownTopicRetries(-1))
	ctx, cancel := context.WithCancel(s.Context())
	random, done := rand.New(rand.NewPCG(3, 4)), make(chan struct{})
	orders, payments := s.Variables["ORDERS"], s.Variables["PAYMENTS"]
	send := func(topic string, width int32, id int, fields string) {
		at := effects.Epoch().Add(time.Duration(200*id-random.IntN(3000)) * time.Millisecond)
		value := fmt.Appendf(nil, `{"id":%d,"ts":%q,%s}`, id, at.Format(time.RFC3339Nano), fields)
		client.Produce(s.Context(), &kgo.Record{Topic: topic, Partition: random.Int32N(width), Value: value}, func(_ *kgo.Record, err error) {
			if err != nil && ctx.Err() == nil {
				s.Error(err)
			}
		})
	}
	go func() {
		defer close(done)
		for id := 0; ctx.Err() == nil; id++ {
			send(orders, partitions, id, fmt.Sprintf(`"k":"café %d","amount":%d`, random.IntN(12), random.IntN(500)))
			send(payments, partitions-1, id, fmt.Sprintf(`"order_id":%d`, id-random.IntN(150)))
			if id%50 == 0 {
				time.Sleep(100 * time.Millisecond)
			}
		}
	}()
	return func() {
		cancel()
		<-done
		s.Check(client.Flush(s.Context()))
	}
}

//go:build servers

package outage_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/tests/harness"
	"github.com/reprise/reprise/tests/servers"
)

const partitions = 4

// A shop runs shop.sql, one process at a time.
type shop struct {
	*testing.T
	random        *rand.Rand
	binary, state string
	topics        map[string]string // by the variable that names each
	password      []byte
	sent          atomic.Int64 // records in the sinks' topics, committed or not

	process *harness.Process
	said    bytes.Buffer
}

func newShop(t *testing.T) *shop {
	s := &shop{T: t, random: rand.New(rand.NewPCG(7, 8)), binary: servers.Binary(t), state: t.TempDir(), topics: map[string]string{}}
	address, err := url.Parse(os.Getenv("POSTGRES_URL"))
	must(t, err)
	password, _ := address.User.Password()
	s.password = []byte(password)
	for _, variable := range []string{"ORDERS", "PAYMENTS", "REVENUE", "PAID"} {
		s.topics[variable] = servers.Topic(t, partitions, nil)
		t.Setenv(variable, s.topics[variable])
	}
	watcher := servers.Client(t, kgo.ConsumeTopics(s.topics["REVENUE"], s.topics["PAID"]))
	go func() {
		for t.Context().Err() == nil {
			s.sent.Add(int64(watcher.PollFetches(t.Context()).NumRecords()))
		}
	}()
	return s
}

// produce writes orders and payments until the function that it returns is called, which says how many of each.
// They are out of order by less than the declared delay, so none is late.
func (s *shop) produce() (stop func() int) {
	client := servers.Client(s, kgo.UnknownTopicRetries(-1))
	ctx, cancel := context.WithCancel(s.Context())
	random, done := rand.New(rand.NewPCG(9, 10)), make(chan struct{})
	var failure atomic.Pointer[error]
	send := func(topic string, number int, fields string) {
		at := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(200*number-random.IntN(3000)) * time.Millisecond)
		value := fmt.Appendf(nil, `{"ts":%q,%s}`, at.Format(time.RFC3339Nano), fields)
		client.Produce(s.Context(), &kgo.Record{Topic: s.topics[topic], Partition: random.Int32N(partitions), Value: value}, func(_ *kgo.Record, err error) {
			if err != nil {
				failure.Store(&err)
			}
		})
	}
	count := 0
	go func() {
		defer close(done)
		for ; ctx.Err() == nil; count++ {
			send("ORDERS", count, fmt.Sprintf(`"order_id":%d,"merchant":"café %d","amount":%d.%02d`, count, random.IntN(12), random.IntN(500), random.IntN(100)))
			// An order may get no payment or several, and a third of them come after its band.
			send("PAYMENTS", count, fmt.Sprintf(`"payment_id":%d,"order_id":%d`, count, count-random.IntN(150)))
			if count%10 == 0 {
				time.Sleep(20 * time.Millisecond)
			}
		}
	}()
	return func() int {
		cancel()
		<-done
		must(s.T, client.Flush(s.Context()))
		if err := failure.Load(); err != nil {
			s.Fatalf("producing: %v", *err)
		}
		return count
	}
}

// start starts a run with seeded settings, none of which may show in a result.
func (s *shop) start(arguments ...string) {
	interval := []string{"1ns", "20ms", "200ms", "1h"}[s.random.IntN(4)]
	process := exec.CommandContext(s.Context(), s.binary, append([]string{"run", "shop.sql", "--state", s.state,
		"--workers", strconv.Itoa(1 + s.random.IntN(3)), "--checkpoint-interval", interval}, arguments...)...)
	s.said.Reset()
	process.Stdout, process.Stderr = &s.said, &s.said
	s.process = harness.Start(s, process)
}

// kill sends SIGKILL, which must be what ends the run.
func (s *shop) kill() {
	s.Helper()
	if !s.process.Kill() {
		s.Fatalf("the run ended by itself: %v\n%s", s.process.ProcessState, &s.said)
	}
	s.requireNoPassword(s.said.Bytes())
}

func (s *shop) requireNoPassword(text []byte) {
	s.Helper()
	if bytes.Contains(text, s.password) {
		s.Fatalf("the password is in:\n%s", text)
	}
}

func (s *shop) awaitSuccess() {
	s.Helper()
	select {
	case <-s.process.Exited():
	case <-time.After(patience):
		s.kill()
	}
	if state := s.process.ProcessState; !state.Success() {
		s.Fatalf("the last run: %v\n%s", state, &s.said)
	}
}

// await waits for a condition, during which the run must go on.
func (s *shop) await(what string, holds func() bool) {
	s.Helper()
	for began := time.Now(); !holds(); {
		select {
		case <-s.process.Exited():
			s.Fatalf("waiting for %s, the run ended: %v\n%s", what, s.process.ProcessState, &s.said)
		case <-time.After(500*time.Microsecond + time.Since(began)/50):
		}
		if time.Since(began) > patience {
			status := s.output(s.binary, "status", "--state", s.state)
			s.kill()
			s.Fatalf("gave up waiting for %s\n%s\n%s", what, status, &s.said)
		}
	}
}

func (s *shop) awaitStep() {
	s.Helper()
	steps := s.status().Steps
	s.await("a step", func() bool { return s.status().Steps > steps })
}

func (s *shop) awaitPublishing() {
	s.Helper()
	sent := s.sent.Load()
	s.await("a record in a sink's topic", func() bool { return s.sent.Load() > sent })
}

func (s *shop) status() (status engine.Status) {
	s.Helper()
	text := s.output(s.binary, "status", "--json", "--state", s.state)
	s.requireNoPassword(text)
	must(s.T, json.Unmarshal(text, &status))
	return status
}

// output returns the standard output of a program, which must succeed.
func (s *shop) output(program string, arguments ...string) []byte {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), patience)
	defer cancel()
	var complaint bytes.Buffer
	command := exec.CommandContext(ctx, program, arguments...)
	command.Stderr = &complaint
	text, err := command.Output()
	if err != nil {
		s.Fatalf("%s: %v\n%s", command, err, &complaint)
	}
	return text
}

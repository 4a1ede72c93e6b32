//go:build servers

package endurance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/tests/effects"
	"github.com/reprise/reprise/tests/servers"
)

// patience is for one command, which may have to wait for a server to recover.
const patience = 4 * time.Minute

// A shop is the pipeline, and what has been done to it.
type shop struct {
	*effects.Site
	servers  servers.Private
	producer *producer
	random   *rand.Rand
	began    time.Time
	metrics  string // the address of the run's
	run      *effects.Process

	// A version's number is its edition.
	live, newest     int64
	results, effects handovers
	revenueTopics    []string

	nextKill, nextSample time.Time
	kills, outages       int
	resting              bool // no correction is under way
	samples              []sample
	setAside             map[string]bool
}

func newShop(t *testing.T) *shop {
	t.Setenv("PATH", filepath.Dir(servers.Binary(t))+string(os.PathListSeparator)+os.Getenv("PATH"))
	s := &shop{servers: servers.NewPrivate(t), random: rand.New(rand.NewPCG(*seed, 0)), setAside: map[string]bool{}}
	shortLived := map[string]string{"retention.ms": "180000", "segment.ms": "15000"}
	s.Site = &effects.Site{T: t, Receiver: effects.NewReceiver(t), Folder: t.TempDir(), Lifetime: *length + time.Hour, Variables: map[string]string{
		"ORDERS": servers.Topic(t, partitions, shortLived), "PAYMENTS": servers.Topic(t, partitions, shortLived),
		"REVENUE": servers.Topic(t, partitions, nil), "PAID": servers.Topic(t, partitions, nil), "HORIZON": *horizon,
	}}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.Check(err)
	s.metrics, s.revenueTopics = listener.Addr().String(), []string{s.Variables["REVENUE"]}
	s.Check(listener.Close())

	// The first start finds no input, so every effect is live.
	s.live = s.edit()
	s.CatchUp(file(s.live))
	s.producer, s.began = produce(t, s.Variables["ORDERS"], s.Variables["PAYMENTS"]), time.Now()
	s.start()
	return s
}

func version(number int64) string { return fmt.Sprintf("v%d", number) }

func file(number int64) string { return version(number) + ".sql" }

// edit writes the next edition of the SQL.
func (s *shop) edit() int64 {
	sql, err := os.ReadFile("shop.sql")
	s.Check(err)
	s.newest++
	s.Write(file(s.newest), strings.ReplaceAll(string(sql), "EDITION", fmt.Sprint(s.newest)))
	return s.newest
}

// output returns that of a command which runs too often to be listed if the test fails.
func (s *shop) output(line string) string {
	command := s.Start(line)
	command.Wait(0)
	defer func() { command.Stdout = bytes.Buffer{} }()
	return command.Stdout.String()
}

func (s *shop) status() (status engine.Status) {
	s.Check(json.Unmarshal([]byte(s.output("status --json")), &status))
	return status
}

func (s *shop) start() {
	s.run = s.Start("run --http", s.metrics, s.status().LiveVersion+".sql")
	s.nextKill = time.Now().Add(time.Duration(s.random.Int64N(int64(longestLife))))
}

// progress returns how much of the run's length has passed.
func (s *shop) progress() float64 { return float64(time.Since(s.began)) / float64(*length) }

// await takes samples, and kills what is due, until a condition holds. A command, which may be nil, is killed with the run.
// It reports whether anything was killed.
func (s *shop) await(what string, command *effects.Process, holds func() bool) (disturbed bool) {
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		switch {
		case s.run.Exited():
			s.Fatalf("while waiting for %s, the run ended:\n%s", what, s.run.Said())
		case time.Now().After(deadline):
			s.Fatalf("waited in vain for %s:\n%s", what, s.Do("status"))
		case s.progress() >= killsEnd:
		case s.progress() >= killsEnd*float64(s.outages+1)/float64(len(outages)+1):
			s.Logf("killing %s during %s", outages[s.outages], what)
			s.servers.Kill(outages[s.outages])
			s.servers.Up()
			s.outages, disturbed = s.outages+1, true
		case time.Now().After(s.nextKill):
			if s.run.Kill(); command != nil {
				command.Signal(syscall.SIGKILL).Wait(-1, 0, 1, 3)
			}
			s.start()
			s.kills, disturbed = s.kills+1, true
		}
		if time.Now().After(s.nextSample) {
			s.nextSample = time.Now().Add(sampleEvery)
			s.takeSample()
			s.noteSetAside()
		}
	}
	return disturbed
}

// command repeats one that a kill has cut short, unless done, which may be nil, says that it took effect.
func (s *shop) command(done func() bool, line string, more ...string) {
	const setAside = 3
	for {
		command := s.Start(line, more...)
		if !s.await(line, command, command.Exited) {
			command.Wait(0, setAside)
		} else if failed := !slices.Contains([]int{0, setAside}, command.Wait(-1, 0, 1, setAside)); failed && (done == nil || !done()) {
			s.await("the run to be ready", nil, s.ready)
			continue
		}
		return
	}
}

// noteSetAside collects late and bad rows before they pass the horizon.
func (s *shop) noteSetAside() {
	for line := range strings.Lines(s.output("rejected --json")) {
		var rejected struct{ Raw string }
		s.Check(json.Unmarshal([]byte(line), &rejected))
		s.setAside[rejected.Raw] = true
	}
}

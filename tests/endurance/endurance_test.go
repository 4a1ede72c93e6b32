//go:build servers

// Package endurance runs one pipeline for a long time on Kafka and PostgreSQL, through kills and corrections.
// Nothing may be lost or doubled, and what the process uses must level off. Only `make endurance` runs it.
package endurance

import (
	"flag"
	"slices"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/engine"
)

var (
	length  = flag.Duration("length", 0, "how long rows are produced")
	horizon = flag.String("horizon", "6 days", "that of the sources; with 'forever' the test must fail")
	seed    = flag.Uint64("seed", 1, "chooses the instants of the kills")
)

const (
	// killsEnd is the part of the run with kills. A restart hides leaks, so one process lives through the rest.
	killsEnd    = 0.4
	longestLife = 30 * time.Second
	// replayed is how much event time a correction covers.
	replayed = 3 * day
)

var outages = []string{"postgres", "kafka", "postgres", "kafka"}

// A round is what becomes of one new version. With no policy it is never promoted.
type round struct {
	policy   string
	rollback bool
	// expires leaves the old version to pass the horizon, by when the live one's own logs are pruned too.
	expires bool
}

var rounds = []round{
	{policy: "swap"},
	{policy: "restate", rollback: true},
	{policy: "restate"},
	{policy: "swap", rollback: true},
	{policy: "forward", rollback: true},
	{},
	{policy: "forward"},
	{policy: "restate", expires: true},
}

func TestEndurance(t *testing.T) {
	if *length == 0 {
		t.Fatal("-length is not set; run: make endurance")
	}
	s := newShop(t)
	s.awaitTime(firstTime + replayed + day)
	for i := 0; s.progress() < 1; i++ {
		s.correct(rounds[i%len(rounds)])
	}
	s.producer.stop()
	s.run.Stop()
	s.Start("run --until end", file(s.live)).Wait(0, 3)
	s.noteSetAside()
	t.Logf("%d orders over %d days of event time, %d versions, %d kills of Reprise and %d of a server",
		s.producer.orders.Load(), (s.producer.clock()-firstTime)/day, s.newest, s.kills, s.outages)
	if s.kills == 0 || s.outages < len(outages) {
		t.Error("the run was too short for its kills")
	}
	s.requireLevel()
	s.compareWithModel()
	s.Do("verify")
}

// watermark returns an event time after which no result is final yet, give or take a window.
func (s *shop) watermark() int64 {
	least := s.producer.clock()
	for _, source := range s.status().Sources {
		if source.WatermarkSeconds == nil {
			return firstTime
		}
		least = min(least, int64(*source.WatermarkSeconds))
	}
	return least
}

// seldom spares the cores a condition that takes a command.
func seldom(holds func() bool) func() bool {
	var next time.Time
	return func() bool {
		if time.Now().Before(next) {
			return false
		}
		next = time.Now().Add(time.Second)
		return holds()
	}
}

func (s *shop) awaitTime(at int64) {
	s.await("event time to pass", nil, seldom(func() bool { return s.producer.clock() >= at && s.watermark() >= at }))
}

func (s *shop) kept(number int64) bool {
	return slices.ContainsFunc(s.status().Versions, func(v engine.VersionStatus) bool { return v.Version == version(number) })
}

func (s *shop) correct(r round) {
	old, next, since := s.live, s.edit(), s.watermark()-replayed
	s.command(nil, "reprocess "+file(next), "--since", timestamp(since))
	s.command(nil, "diff "+version(old)+" "+version(next))
	results, topics, spare := s.results, s.revenueTopics, next
	if r.policy != "" {
		s.switchTo(next, r.policy, since, "promote "+version(next))
		spare = old
	}
	if r.policy == "swap" {
		s.revenueTopics = append(s.revenueTopics, s.Variables["REVENUE"]+"_"+version(next))
	}
	if r.rollback {
		s.awaitTime(s.watermark() + day/4)
		if s.switchTo(old, r.policy, since, "rollback"); r.policy != "forward" {
			s.results, s.revenueTopics = results, topics
		}
		spare = next
	}
	if s.awaitTime(s.watermark() + day/4); r.expires {
		s.awaitTime(s.watermark() + 6*day)
	}
	if gone := func() bool { return !s.kept(spare) }; r.expires && *horizon != "forever" {
		s.await(version(spare)+" to expire", nil, seldom(gone))
	} else {
		s.command(gone, "drop --yes "+version(spare))
	}
	// The ledger keeps whatever waits for a decision.
	s.command(nil, "effects discard --yes --kind missed,changed,wrong")
	// Pruning follows a checkpoint, unless a correction is under way.
	settled := time.Now()
	s.await("a checkpoint", nil, seldom(func() bool { return s.status().LastCheckpoint.After(settled) }))
	s.resting = true
	s.awaitTime(s.watermark() + day*3/4)
	s.resting = false
	s.Logf("%4.0f s: %s, %+v", time.Since(s.began).Seconds(), version(next), r)
}

// switchTo makes a version live by a command, and notes from when the sinks must hold its results.
func (s *shop) switchTo(number int64, policy string, since int64, line string) {
	policies := []string{"--yes", "--corrections", policy}
	switch policy {
	case "forward": // a changelog has no cut
		policies = append(policies, "--corrections", "balances_table=restate")
	case "swap": // one topic goes through the whole run
		policies = append(policies, "--corrections", "paid_topic=restate")
	}
	cut := handover{edition: number, earliest: s.watermark() - hour}
	s.command(func() bool { return s.status().LiveVersion == version(number) }, line, policies...)
	// This waits for the sinks, if a kill has kept the command from that.
	s.command(nil, "promote --yes "+version(number))
	cut.latest = s.producer.clock() + hour
	if s.live, s.effects = number, append(s.effects, cut); policy != "forward" {
		cut = handover{number, since - hour, since + hour}
	}
	s.results = append(s.results, cut)
}

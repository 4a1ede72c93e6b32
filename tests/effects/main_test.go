//go:build !race

// The race detector cannot see into the binary, so the tests that run it are left out under it.

package effects

import (
	"encoding/json"
	"log"
	"slices"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	if err := WithBinary(m); err != nil {
		log.Fatal(err)
	}
}

const eachRow = "SELECT id, k, v AS amount FROM events"

// at returns events of the key a.
func at(times ...int) (events []Event) {
	for _, time := range times {
		events = append(events, Event{time, "a", 1})
	}
	return events
}

// series returns an event for each second of a span, over five keys.
func series(from, to int) (events []Event) {
	for time := from; time < to; time++ {
		events = append(events, Event{time, string(rune('a' + time%5)), time})
	}
	return events
}

func (s *Site) expectSame(what string, got []string, want ...string) {
	s.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		s.Fatalf("%s: got %q, want %q", what, got, want)
	}
}

// expect requires that these are all the requests that there have been, each as "live a[0,10)=2".
func (s *Site) expect(want ...string) {
	s.Helper()
	var got []string
	for _, r := range s.Requests() {
		got = append(got, r.Mode+" "+r.Data.String())
	}
	s.expectSame("requests", got, want...)
}

// expectListed requires that a list has just these, each as "missed a[0,10)=2".
func (s *Site) expectListed(line string, want ...string) {
	s.Helper()
	var got []string
	for _, e := range s.List(line) {
		var row Row
		if !strings.HasPrefix(string(e.Data), "{") {
			e.Data = e.Previous
		}
		s.Check(json.Unmarshal(e.Data, &row))
		got = append(got, string(e.Kind)+" "+row.String())
	}
	s.expectSame("effects list "+line, got, want...)
}

func (s *Site) expectRequests(want int) {
	s.Helper()
	if got := s.Requests(); len(got) != want {
		s.Fatalf("got %d requests, want %d; the last are %v", len(got), want, got[max(0, len(got)-3):])
	}
}

func (s *Site) expectSaid(said string, phrases ...string) {
	s.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(said, phrase) {
			s.Fatalf("no %q in\n%s", phrase, said)
		}
	}
}

// correct writes a file, and replays and promotes it.
func (s *Site) correct(version, sql string, flags ...string) {
	s.Helper()
	s.Write(version+".sql", sql)
	s.Do("reprocess "+version+".sql", flags...)
	s.Do("promote --yes " + version)
}

// bothWays runs a test with a pipeline beside its commands, and without. Start returns what stops the pipeline, if any.
func bothWays(t *testing.T, test func(s *Site, start func(file string) (stop func()))) {
	t.Parallel()
	t.Run("stopped", func(t *testing.T) { test(NewSite(t), func(string) func() { return func() {} }) })
	t.Run("running", func(t *testing.T) {
		s := NewSite(t)
		test(s, func(file string) func() { return s.Follow(file).Stop })
	})
}

//go:build !race

package effects

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/engine"
)

func TestEveryLiveEffectArrivesUnderOneKeyThroughKills(t *testing.T) {
	t.Parallel()
	const pipelines, kills = 4, 26
	for seed := range uint64(pipelines) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s, random, faults := NewSite(t), rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(seed, 2))
			const impatient = ", timeout = '500 milliseconds'"
			s.Add("a", series(0, 40)...)
			s.Begin(Source(0, "") + Effect("row", impatient, eachRow) + Effect("window", impatient+", key = 'k'", windows(10, "true")) +
				Effect("recurring", impatient+", key = 'k'", eachRow+" WHERE v % 3 = 0"))
			met := map[int]int{}
			s.Answer(func(Request) int {
				answer, bad := http.StatusOK, []int{Drop, Drop, ActAndDrop, ActAndDrop, Stall, 500, 503, 429}
				if faults.IntN(6) == 0 {
					answer = bad[faults.IntN(len(bad))]
				}
				met[answer]++
				return answer
			})
			for range kills {
				s.Add("a", series(len(s.Events), len(s.Events)+15)...)
				enough := len(s.Requests()) + 1 + random.IntN(15)
				p := s.Start("run v1.sql --checkpoint-interval " + []string{"1ns", "20ms", "1h"}[random.IntN(3)])
				if random.IntN(4) > 0 {
					s.Await("requests", func() bool { return len(s.Requests()) >= enough || p.Exited() })
				}
				time.Sleep(time.Duration(random.IntN(60_000)) * time.Microsecond)
				p.Kill()
			}
			s.Always(http.StatusOK)
			if met[Drop] == 0 || met[ActAndDrop] == 0 || met[Stall] == 0 || met[500] == 0 {
				t.Errorf("a fault never happened: %v", met)
			}
			s.Do("run v1.sql --until end")
			s.expectAllInOrder(40)
			for name, e := range Report[engine.Status](s, "status").Effects {
				if e.Due+e.Parked > 0 {
					t.Errorf("%s stands at %+v", name, e.Counts)
				}
			}
		})
	}
}

// expectAllInOrder checks the requests against a series whose first rows were backfill.
func (s *Site) expectAllInOrder(backfill int) {
	var want []string
	before := map[string]string{} // what must be accepted before each is tried
	latest := map[string]string{}
	add := func(effect string, row Row, lane string) {
		name := effect + ".send " + row.String()
		want, before[name] = append(want, name), latest[lane]
		latest[lane] = name
	}
	format := func(second int) string { return Epoch().Add(time.Duration(second) * time.Second).Format(time.DateTime) }
	for id, e := range s.Events {
		// The backfill leaves its last window open.
		if start := id / 10 * 10; id%10 < 5 && id >= backfill-10 {
			add("window", Row{Start: format(start), End: format(start + 10), K: e.K, N: 2}, "window "+e.K)
		}
		if id >= backfill {
			add("row", Row{ID: id, K: e.K}, fmt.Sprint(id))
		}
		if id >= backfill && id%3 == 0 {
			add("recurring", Row{ID: id, K: e.K}, e.K)
		}
	}
	var got []string
	keys, owners, accepted := map[string]string{}, map[string]string{}, map[string]bool{"": true}
	for _, r := range s.Requests() {
		name := r.Type + " " + r.Data.String()
		owner := name
		if r.Type == "recurring.send" {
			owner = r.Data.K
		}
		if keys[owner] == "" && owners[r.Key] == "" {
			keys[owner], owners[r.Key] = r.Key, owner
		}
		switch {
		case keys[owner] != r.Key || r.Mode != "live":
			s.Fatalf("%s came as %s under %s, which is of %q; its own is %s", name, r.Mode, r.Key, owners[r.Key], keys[owner])
		case !accepted[before[name]]:
			s.Fatalf("%s came before %s was accepted", name, before[name])
		case r.Accepted && !accepted[name]:
			accepted[name], got = true, append(got, name)
		}
	}
	s.expectSame("accepted", got, want...)
}

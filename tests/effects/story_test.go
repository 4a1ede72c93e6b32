package effects

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/engine"
)

func choose[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// A command is one command line. Its subject is a SQL file or a version.
type command struct {
	verb, subject, until, since string
	inPlace, forward, detach    bool
}

func (c command) words() []string {
	words := strings.Fields(c.verb + " " + c.subject)
	add := func(present bool, more ...string) {
		if present {
			words = append(words, more...)
		}
	}
	add(c.verb != "run" && c.verb != "reprocess", "--yes")
	add(c.until != "", "--until", c.until)
	add(c.since != "", "--since", c.since)
	add(c.inPlace, "--in-place")
	add(c.forward, "--on-change", "forward")
	add(c.detach, "--detach")
	return words
}

// A machine carries out a story's commands.
type machine interface {
	// do may be refused. With crash, it may also be cut short, together with the pipeline.
	do(c command, crash bool) (done bool)
	follow(file string)
	// stop ends the pipeline, if there is one, and says whether there was.
	stop() bool
	running() bool
	config() engine.Config
}

// A story is a random series of corrections to one effect, while its input grows.
type story struct {
	*Site
	machine
	random   *rand.Rand
	key      string
	files    int
	now      int
	backfill int // how many events were there at the first start
}

// tellStories tells one for each seed, of which REPRISE_SEEDS may ask for more.
func tellStories(t *testing.T, seeds int, on func(*story) machine) {
	t.Parallel()
	if asked, err := strconv.Atoi(os.Getenv("REPRISE_SEEDS")); err == nil {
		seeds = asked
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s := &story{Site: NewSite(t), random: rand.New(rand.NewPCG(uint64(seed), 5))}
			s.machine = on(s)
			s.tell()
		})
	}
}

// disorder is the most seconds that an event is behind, which every delay covers.
const disorder = 2

func (s *story) arrive() {
	var events []Event
	for range s.random.IntN(9) {
		s.now += choose(s.random, 0, 1, 1, 2, 5, 9)
		events = append(events, Event{s.now - s.random.IntN(disorder+1), choose(s.random, "a", "b"), 1 + s.random.IntN(1000)})
	}
	s.Log("add", events)
	s.Add("a", events...)
}

// draft writes a version that is like no other.
func (s *story) draft() (file string) {
	s.files++
	delay, size := choose(s.random, disorder, 5, 12, 30), choose(s.random, 5, 10, 15, 20)
	file = fmt.Sprintf("f%d.sql", s.files)
	s.Logf("%s has delay %d and size %d", file, delay, size)
	s.Write(file, Source(delay, "")+Effect("pay", ", amendments = true"+s.key, windows(size, fmt.Sprint("v > -", s.files))))
	return file
}

func (s *story) status() *engine.Status {
	status, err := engine.ReadStatus(s.config())
	s.Check(err)
	return status
}

func (s *story) liveFile() string { return filepath.Base(s.status().File) }

func (s *story) try(c command) {
	crash := s.random.IntN(3) == 0
	s.Log(c.words(), "crash:", crash)
	s.do(c, crash)
}

func (s *story) must(c command) {
	if s.Log(c.words()); !s.do(c, false) {
		s.Fatalf("%v was refused", c.words())
	}
}

func (s *story) tell() {
	s.key, s.now = choose(s.random, "", ", key = 'k'", ", key = 'window_start, k'", ", key = 'k, window_end'"), 10
	if s.Log(s.key); s.random.IntN(3) == 0 {
		s.arrive()
		s.backfill, s.now = len(s.Events), s.now+choose(s.random, 0, 60)
	}
	first := command{verb: "run", subject: s.draft(), until: "caught-up"}
	s.must(first)
	// Until a row has been read, other SQL makes a first start of its own.
	s.Add("a", Event{s.now, "a", 1})
	s.must(first)
	for range 8 {
		// Otherwise the corrections come in quick succession.
		if s.random.IntN(3) > 0 {
			if s.arrive(); !s.running() && s.random.IntN(4) > 0 {
				s.try(command{verb: "run", subject: s.liveFile(), until: "caught-up"})
			}
		}
		if s.random.IntN(5) == 0 && !s.stop() {
			s.Log("follow")
			s.follow(s.liveFile())
		}
		s.correct()
	}
	s.arrive()
	s.stop()
	s.must(command{verb: "run", subject: s.liveFile(), until: "end"})
	for _, r := range s.Requests() {
		if r.Mode != "live" || r.Type != "pay.send" {
			s.Fatalf("%s came as a %s in mode %s", r.Data, r.Type, r.Mode)
		}
	}
	s.expectEachRowOnce(s.backfill)
	s.must(command{verb: "effects release"})
	s.expectEachRowOnce(0)
}

func (s *story) correct() {
	since, detach := choose(s.random, "", "", "", "now", "20 seconds"), s.random.IntN(3) == 0
	switch s.random.IntN(8) {
	case 0, 1, 2:
		s.try(command{verb: "reprocess", subject: s.draft(), since: since, detach: detach})
		versions := s.status().Versions
		s.try(command{verb: "promote", subject: versions[len(versions)-1].Version, detach: detach})
	case 3:
		s.try(command{verb: "promote", subject: choose(s.random, s.status().Versions...).Version, detach: detach})
	case 4, 5:
		s.try(command{verb: "rollback", detach: detach})
	case 6:
		s.try(command{verb: "reprocess", subject: s.draft(), since: since, inPlace: true, detach: detach})
	case 7:
		s.stop()
		s.try(command{verb: "run", subject: s.draft(), until: "caught-up", forward: true})
	}
}

// expectEachRowOnce requires that what the receiver is left with counts each event from one on once, and no other twice.
func (s *story) expectEachRowOnce(from int) {
	held, bodies := map[Row]int{}, map[string]Request{}
	for _, r := range s.Requests() {
		if first, seen := bodies[r.Key]; seen && (first.Type != r.Type || first.Data != r.Data) {
			s.Fatalf("%s and %s have one key", first.Data, r.Data)
		}
		bodies[r.Key] = r
	}
	var told []string
	for _, r := range s.Acted() {
		if told = append(told, fmt.Sprint(r.Type, " ", r.Data)); r.Type != "pay.retract" {
			held[r.Data]++
		}
		if r.Type != "pay.send" {
			held[r.Previous]--
		}
	}
	counted := make([]int, len(s.Events))
	for row, times := range held {
		n, amount := 0, 0
		for id, e := range s.Events {
			if e.K == row.K && seconds(row.Start) <= e.Time && e.Time < seconds(row.End) {
				counted[id], n, amount = counted[id]+times, n+1, amount+e.V
			}
		}
		if times < 0 || n != row.N || float64(amount) != row.Amount {
			s.Fatalf("%s is held %d times, and the input has %d such rows\n%q", row, times, n, told)
		}
	}
	for id, times := range counted {
		if times > 1 || times == 0 && id >= from {
			s.Fatalf("%v is counted %d times\n%q", s.Events[id], times, told)
		}
	}
}

package correction

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/internal/source"
	"github.com/reprise/reprise/internal/store"
)

// A machine carries out commands, and crashes.
type machine interface {
	start(command) *background
	// crash carries out a command with a crash on its way, which may come too late. The pipeline may be nil.
	crash(c command, pipeline *background) (crash, error)
}

// A crash is what became of a command.
type crash int

const (
	spared  crash = iota
	killed        // what was written may yet be lost
	settled       // what is left is durable
)

// A story is one seed's input, fixes, commands and crashes.
type story struct {
	ledger
	random   *rand.Rand
	machine  machine
	pipeline *background // nil unless one is following its input
	// following is how often, in percent, one is started when it could be.
	following int
	// hurried says that commands do not wait for sinks, nor for each other.
	hurried bool
	strays  map[int]bool
	// read is how far the live version has come, and initial what there was at the first start.
	read, initial moment
	// seen is the most that each file of results has held.
	seen     map[string]string
	released bool
	tally    *tally
}

func newStory(t *testing.T, seed uint64, counts *tally) *story {
	s := &story{ledger: ledger{site: newSite(t), written: map[string]pipeline{}}, random: rand.New(rand.NewPCG(seed, 4)), strays: map[int]bool{}, seen: map[string]string{}, tally: counts, following: 40}
	s.reschedule()
	s.hurried = s.chance(35)
	return s
}

// reschedule changes what must not show in any result.
func (s *story) reschedule() {
	s.Workers, s.ChunkBytes, s.StepBytes = choose(s.random, 1, 1, 2), choose(s.random, 300, 4000), choose(s.random, 600, 2000, 1<<20)
	s.CheckpointInterval, s.BatchRows = choose(s.random, time.Nanosecond, time.Hour), choose(s.random, 0, 0, 1, 7)
	s.SpillMemory = choose[int64](s.random, 0, 1)
}

func (s *story) chance(percent int) bool { return s.random.IntN(100) < percent }

func (s *story) tell() {
	first := randomPipeline(s.random)
	if s.chance(25) {
		first = randomFamilies(s.random)
	} else if s.outside != nil {
		first.reachOut(s.random)
	}
	s.input.files, s.answered = make([][]*event, 1+s.random.IntN(3)), first.any(query.joins)
	if s.answered {
		s.input.files = append(s.input.files, nil)
	}
	s.open(first)
	s.writeRates()
	s.feed(3, 25)
	s.initial = s.now()
	s.catchUp(run(s.file(first), source.CaughtUp))
	for range choose(s.random, 1, 2, 3, 3, 4, 4) {
		s.correct()
	}
	s.stop()
	s.feed(3, 10)
	s.catchUp(run(s.file(s.live.pipeline), source.End))
	for i, q := range first.sinks {
		if q.to == toEffect {
			s.requireOnlyLiveEffects(i)
			s.release()
		}
		if first.isModelled() {
			s.audit(i)
		}
	}
	s.requireNothingTakenBack()
	s.requireNothingVanished()
	s.requireDeterminism()
}

// release sends all that an effect holds back. It is repeated until it has been seen to finish.
func (s *story) release() {
	s.released = true
	s.perform(command{verb: "release"}, s.read)
	s.tally.add("release")
}

// file writes a pipeline's SQL, unless that has been done, and returns its name.
func (s *story) file(p pipeline) string {
	sql := p.sql()
	if _, known := s.written[sql]; !known {
		p.name = fmt.Sprintf("%d.sql", len(s.written)+1)
		s.written[sql] = p
		s.write(p.name, sql)
		s.Logf("%s has %+v", p.name, p)
	}
	return s.written[sql].name
}

func (s *story) writeRates() {
	text := "name,rate\n"
	for _, name := range []string{"a", "b", "c"} {
		if value, present := rate(name, s.rates); present {
			text += fmt.Sprintf("%s,%d\n", name, value)
		}
	}
	s.write("rates.csv", text)
}

// feed appends to each file. Only an instalment that may be empty has a row from
// the future, so the first and the last outvote it.
func (s *story) feed(least, most int) {
	for file := range s.input.files {
		var text string
		for range least + s.random.IntN(most-least+1) {
			stray := least == 0 && !s.strays[file] && s.chance(3)
			s.strays[file] = s.strays[file] || stray
			text += s.add(s.random, file, stray).text()
		}
		s.append(s.name(file), text)
	}
	s.Logf("the files have %v rows", s.now())
}

// correct is one reprocess and its promotion, a rollback, or the like, with time passing around it.
func (s *story) correct() {
	s.pass()
	others := slices.DeleteFunc(slices.Clone(s.catalog().Versions), func(e *store.Entry) bool { return e.Role == store.Live || e.Role == store.Dropped })
	switch draw := s.random.IntN(100); {
	case draw < 30 && s.live.number > 1:
		s.switchOver(rollback())
	case draw < 42 && len(others) > 0:
		s.switchOver(command{verb: "promote", subject: correct.VersionName(choose(s.random, others...).Number)})
	case draw < 52 && len(others) > 0:
		s.perform(command{verb: "drop", subject: correct.VersionName(choose(s.random, others...).Number)}, s.read)
	case draw >= 82 && draw < 90 && s.live.any(func(q query) bool { return q.to == toEffect }):
		s.release()
	case draw >= 90 && s.live.isModelled():
		s.stop()
		c := run(s.file(s.live.fixed(s.random)), source.CaughtUp)
		c.deploy = true
		s.feed(0, 8)
		s.catchUp(c)
	default:
		s.replay()
	}
}

func (s *story) replay() {
	c := reprocess(s.file(s.live.fixed(s.random)), "")
	if s.chance(50) && s.live.isModelled() {
		rows := s.input.files[0]
		c.since = choose(s.random, "now", timestamp(70+s.random.IntN(rows[len(rows)-1].clock-60)), timestamp(rows[len(rows)-1].clock-s.random.IntN(30)))
	}
	c.currentLookups, c.inPlace, c.detach = s.chance(25), s.chance(22), s.hurried || s.chance(10)
	if c.detach && s.chance(50) {
		c.rate = 1000
	}
	before := len(s.versions)
	if s.perform(c, s.read); c.inPlace || len(s.versions) == before || s.chance(10) {
		return
	}
	s.pass()
	s.switchOver(command{verb: "promote", subject: correct.VersionName(len(s.versions))})
}

// switchOver promotes or rolls back, at times while rows are arriving.
func (s *story) switchOver(c command) {
	c.policies, c.detach = map[string]correct.Policy{}, s.hurried || s.chance(10)
	for _, q := range s.live.sinks {
		policy := choose(s.random, correct.Swap, correct.Restate, correct.Forward)
		if s.chance(65) && (s.live.isModelled() || policy != correct.Forward) && (q.to == toFile || q.to == toStore && policy != correct.Swap) {
			c.policies[q.name] = policy
		}
	}
	if s.pipeline == nil || s.chance(50) {
		s.perform(c, s.read)
		return
	}
	moments, file := []moment{s.read}, s.random.IntN(len(s.input.files))
	var lines []string
	for range 5 {
		lines, moments = append(lines, s.add(s.random, file, false).text()), append(moments, s.now())
	}
	s.Logf("five rows are arriving in file %d", file)
	arriving := s.trickle(s.name(file), lines)
	s.perform(c, moments...)
	s.check(arriving.wait())
	s.keepUp()
}

// pass lets input arrive and the lookup change, and starts or stops the pipeline.
func (s *story) pass() {
	if s.chance(12) && s.pipeline == nil && !s.unfinished {
		s.tamper()
	}
	switch draw := s.random.IntN(100); {
	case draw < 20, s.unfinished && s.hurried:
	case draw < 30 && s.pipeline == nil:
		s.feed(0, 8) // which no version may read yet
	case draw < 45 && s.live.any(func(q query) bool { return q.lookup }):
		s.stop()
		s.rates++
		s.writeRates()
		s.feed(0, 12)
		c := run(s.file(s.live.pipeline), source.CaughtUp)
		c.currentLookups = true
		s.catchUp(c)
	default:
		if s.chance(30) {
			s.stop()
		}
		if s.pipeline == nil && s.chance(s.following) {
			s.Log("the pipeline follows its input")
			s.pipeline = s.listening(func() *background { return s.machine.start(run(s.file(s.live.pipeline), source.Forever)) })
		}
		s.feed(0, choose(s.random, 3, 15))
		s.keepUp()
	}
}

func (s *story) stop() {
	if s.pipeline != nil {
		s.Log("the pipeline is stopped")
		s.check(s.pipeline.stop())
		s.pipeline = nil
	}
}

// keepUp has the live version read all that there is.
func (s *story) keepUp() {
	if s.pipeline == nil {
		s.catchUp(run(s.file(s.live.pipeline), source.CaughtUp))
		return
	}
	var want int64
	for _, rows := range s.input.files {
		if last := rows[len(rows)-1]; s.live.logged {
			want += int64(last.offset + 1)
		} else {
			want += int64(last.offset + len(last.line()))
		}
	}
	s.awaitStatus("the rows to be read", func(status *engine.Status) bool {
		if s.pipeline.hasEnded() {
			s.Fatalf("the pipeline has ended: %v", s.pipeline.err)
		}
		var got int64
		for _, of := range status.Sources {
			for _, partition := range of.Partitions {
				got += partition.Offset
			}
		}
		return got == want
	})
	s.noteRead()
}

func (s *story) catchUp(c command) {
	if s.perform(c, s.read) {
		s.noteRead()
		s.unfinished, s.caughtUp = false, s.read
	}
}

func (s *story) noteRead() {
	for file, count := range s.read {
		for _, e := range s.input.files[file][count:] {
			e.rates = s.rates
		}
	}
	s.read = s.now()
}

// perform carries out a command through up to two crashes, and reports whether it was not refused.
func (s *story) perform(c command, moments ...moment) bool {
	s.Log(c)
	var live, crashes int
	var output map[string]string
	if s.read != nil {
		if live = s.catalog().Live; s.pipeline == nil {
			output = s.output()
		}
	}
	for files := s.Files; ; {
		fate, err := s.attempt(c, crashes < 2 && s.chance(60))
		if s.Files != files {
			output = nil // a power cut takes what an earlier kill left unsynced
		}
		if s.noteShown(); fate == spared {
			return s.conclude(c, err, crashes > 0, output, moments)
		}
		s.tally.add("crash in " + c.verb)
		if crashes++; s.pipeline != nil && s.pipeline.hasEnded() {
			s.pipeline = nil
		}
		if c.verb != "run" && c.verb != "release" && fate == settled && s.chance(20) {
			s.Log("it is not repeated")
			s.enter(moments)
			return true
		}
		// A second rollback would go further back.
		if c.verb == "rollback" && s.catalog().Live != live {
			c.verb, c.subject = "promote", correct.VersionName(s.catalog().Live)
		}
	}
}

func (s *story) attempt(c command, doomed bool) (crash, error) {
	if s.chance(30) {
		s.reschedule()
	}
	if s.outside != nil && s.chance(15) {
		choose(s.random, &s.outside.logFailures, &s.outside.storeFailures, &s.outside.receiverFailures).Store(1 + s.random.Int32N(3))
	}
	if !doomed {
		return spared, s.machine.start(c).wait()
	}
	return s.machine.crash(c, s.pipeline)
}

func (s *story) conclude(c command, err error, crashed bool, output map[string]string, moments []moment) bool {
	before := s.entered
	s.enter(moments)
	if err == nil {
		for _, event := range s.catalog().Events[before:] {
			s.tally.add(event.Act)
			for sink, got := range event.Sinks {
				if s.tally.add(got.Policy); c.policies[sink] != "" && string(c.policies[sink]) != got.Policy {
					s.Fatalf("sink %s was corrected by %s", sink, got.Policy)
				}
			}
		}
		return true
	}
	s.Log(err)
	reason := slices.IndexFunc(reasons(), func(phrase string) bool { return strings.Contains(err.Error(), phrase) })
	switch {
	case crashed && c.verb == "drop" && diag.ClassOf(err) == diag.Invalid:
	case diag.ClassOf(err) != diag.Refused || reason < 0 || c.verb == "run" && !c.deploy:
		s.Fatalf("%v has failed", c)
	case !crashed && (s.entered != before || output != nil && !maps.Equal(output, s.output())):
		s.Fatal("the refusal has changed something")
	default:
		s.tally.add("refusal: " + reasons()[reason])
	}
	return false
}

// reasons is what a story's commands may be refused for.
func reasons() []string {
	return []string{
		"because its columns would change", "wait for a match for different lengths of time", "a replay in place restates",
		"is still being corrected", "is still handing over", "is still replaying in place",
		"whose own output has since been", "which has been dropped", "there is none to go back to",
	}
}

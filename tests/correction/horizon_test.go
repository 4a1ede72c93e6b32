package correction

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/disk/disktest"
	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/internal/source"
	"github.com/reprise/reprise/internal/store"
)

const (
	hour, day = 3600, 24 * 3600
	// A run has so many rows, one to a window, and covers half a day.
	rowsPerRun = 6 * 12 * 2
	spacing    = day / 2 / rowsPerRun
)

// A diary is a pipeline with a horizon of two days, which runs twice a day with a new lookup each time.
type diary struct {
	*site
	file   string
	factor int
	runs   int
	// factors has that of the version which owns each window, and rates its lookup's value.
	factors, rates []int
	setTime        func(int64)
}

func newDiary(t *testing.T) *diary {
	d := &diary{site: counting(t)}
	d.ChunkBytes, d.StepBytes, d.CheckpointInterval, d.setTime = 2000, 4000, time.Nanosecond, d.clock(0).Store
	if testing.Short() {
		d.ChunkBytes, d.StepBytes = 0, 0
	}
	d.use(1)
	return d
}

// use goes over to the SQL that multiplies n by a factor.
func (d *diary) use(factor int) {
	d.file, d.factor = fmt.Sprint(factor, ".sql"), factor
	d.edit(d.file, append(withRates(""), sourceOption("horizon = '2 days'"), sinkOption("part_rows = '500'"),
		edit{"sum(rate) AS n", fmt.Sprintf("%d * sum(rate) AS n, md5(min(k) || min(ts)) || md5(max(ts)::VARCHAR) AS bulk", factor)})...)
}

// wait lets half days of input arrive, and changes the lookup.
func (d *diary) wait(halfDays int) {
	text := "{\n"
	d.runs++
	for range halfDays * rowsPerRun {
		text, d.factors, d.rates = text+line("a", spacing*len(d.factors)), append(d.factors, d.factor), append(d.rates, d.runs)
	}
	d.setTime(int64(d.now()))
	d.append("in/0.jsonl", text)
	d.write("rates.csv", fmt.Sprintf("name,rate\na,%d\n", d.runs))
}

func (d *diary) now() int { return spacing * len(d.factors) }

func (d *diary) resume() command {
	return command{verb: "run", subject: d.file, until: source.CaughtUp, currentLookups: true}
}

func (d *diary) pass(runs int) {
	d.Helper()
	for range runs {
		d.wait(1)
		d.do(d.resume())
	}
}

// own gives the windows that end after a second to the SQL in use, and requires all windows to be as their owners make them.
func (d *diary) own(since int) {
	d.Helper()
	var want strings.Builder
	for i := range d.factors {
		if i*spacing+10 > since || i == len(d.factors)-1 {
			d.factors[i] = d.factor
		}
		if i < len(d.factors)-1 {
			fmt.Fprintf(&want, "a[%d,%d)=%d ", i*spacing, i*spacing+10, d.factors[i]*d.rates[i])
		}
	}
	d.expect(want.String())
}

// usage returns the bytes of each kind of file in the state folder.
func (d *diary) usage() map[string]int64 {
	sizes := map[string]int64{}
	d.check(disk.Walk(d.Files, d.State, func(path []string, size int64) {
		if path[0] == "versions" {
			path = path[2:]
		}
		sizes[path[0]] += size
	}))
	return sizes
}

// earliest returns the time that the refusal of an older one names.
func (d *diary) earliest() int {
	d.Helper()
	said := d.refuses(reprocess(d.file, timestamp(hour)), "past the horizon")
	named := regexp.MustCompile(`the earliest time that works is (.*)`).FindStringSubmatch(said)
	if named == nil {
		d.Fatalf("no time is named: %s", said)
	}
	if status := d.status().Sources["events"]; status.Whole || status.CorrectableBackTo != named[1] {
		d.Errorf("the refusal names %s, and the status %+v", named[1], status.Horizon)
	}
	parsed, err := time.Parse(time.DateTime, named[1])
	d.check(err)
	since := int(parsed.Unix()) - origin
	if since > d.now()-2*day {
		d.Errorf("%s is within the horizon", named[1])
	}
	d.refuses(reprocess(d.file, timestamp(since-1)), "past the horizon")
	return since
}

func TestAHorizonKeepsTheStateFolderBounded(t *testing.T) {
	d, rounds := newDiary(t), 7
	if testing.Short() {
		rounds = 3
	}
	var usages []map[string]int64
	for round := range rounds {
		d.pass(12)
		usages = append(usages, d.usage())
		if versions := d.status().Versions; len(versions) != 1 {
			t.Fatalf("six days after a promotion there are still %+v", versions)
		}
		d.use(d.factor + 1)
		since := d.now() - 3*day/2
		d.do(reprocess(d.file, timestamp(since)), promote(correct.VersionName(d.factor), []correct.Policy{correct.Swap, correct.Restate}[min(round, 1)]))
		d.own(since)
	}
	d.own(d.now())
	d.verify()
	// Logs go by whole segments.
	const segment = 32 << 10
	for kind, slack := range map[string]int64{"output-0": segment, "restated-0": segment, "journal": segment, "rejected": 0, "checkpoints": 0, "lookups": 0} {
		if early, late := max(usages[1][kind], usages[2][kind]), usages[rounds-1][kind]; early == 0 || late > early+early/4+slack {
			t.Errorf("%s has grown from %d bytes to %d", kind, early, late)
		}
	}
}

func TestWhatIsWithinTheHorizonCanStillBeCorrected(t *testing.T) {
	t.Parallel()
	for _, policy := range []correct.Policy{correct.Swap, correct.Restate} {
		t.Run(string(policy), func(t *testing.T) {
			d := newDiary(t)
			d.pass(16)
			if d.catalog().Entry(1).Pruned["counts"].Rows == 0 {
				t.Fatal("no result has been pruned")
			}
			d.use(2)
			d.refuses(reprocess(d.file, ""), "past the horizon")
			since := d.earliest()
			d.do(reprocess(d.file, timestamp(since)), promote("v2", policy))
			d.own(since)
			d.pass(2)
			d.own(since)

			d.use(1)
			d.do(rollback())
			d.own(since)
			d.pass(12)
			d.own(since)
			d.verify()
			d.refuses(rollback(), "none to go back to")
		})
	}
}

// By the time of the rollback, v1 has expired, and much of what v3 restated is past the horizon.
func TestARollbackRestatesAllThatThePromotionDid(t *testing.T) {
	d := newDiary(t)
	d.pass(8)
	d.use(2)
	since := d.now() - day/4
	d.do(reprocess(d.file, timestamp(since)), promote("v2", correct.Restate))
	d.own(since)
	d.pass(2)
	before := slices.Clone(d.factors)

	d.use(3)
	since = d.earliest()
	d.do(reprocess(d.file, timestamp(since)), promote("v3", correct.Restate))
	d.own(since)
	if d.pass(3); d.catalog().Entry(1).Role != store.Dropped {
		t.Fatal("v1 has not expired")
	}

	d.use(2)
	d.do(rollback())
	copy(d.factors, before)
	d.own(spacing * (len(before) - 1))
	if d.pass(6); len(d.catalog().Entry(1).Remains.Logs) > 0 {
		t.Error("the results of v1 have outlasted v3")
	}
	d.own(d.now())
}

func TestAVersionWithTimesFromTheFutureExpires(t *testing.T) {
	d := newDiary(t)
	d.write("1.sql", `CREATE SOURCE events (k VARCHAR, ts TIMESTAMP, v BIGINT, WATERMARK FOR ts AS ts - INTERVAL '0' SECOND)
WITH (connector = 'file', path = 'ahead.jsonl', format = 'json', horizon = '2 days');
CREATE SINK counts WITH (connector = 'file', path = 'out/counts', format = 'json') AS SELECT k, v AS n FROM events;`)
	d.write("ahead.jsonl", strings.Repeat(line("a", 3650*day), 200))
	d.pass(1)
	d.use(2)
	d.do(reprocess(d.file, ""), promote("v2", correct.Swap))
	if d.pass(2); d.catalog().Entry(1).Role != store.Retired {
		t.Error("v1 has expired within the horizon")
	}
	if d.pass(10); d.catalog().Entry(1).Role != store.Dropped || d.catalog().Entry(2).Pruned["counts"].Rows == 0 {
		t.Error("v1 is still kept, or keeps the results of v2")
	}
}

func TestGoingForwardKeepsNothingPastTheHorizon(t *testing.T) {
	d := newDiary(t)
	d.pass(2)
	for range 2 {
		d.use(d.factor + 1)
		whole := reprocess(d.file, "")
		whole.currentLookups = true
		d.do(whole, promote(correct.VersionName(d.factor), correct.Forward))
		d.pass(3)
	}
	if first := d.catalog().Entry(1); d.catalog().Entry(2).Role != store.Retired || first.Remains == nil || len(first.Remains.Logs) > 0 {
		t.Errorf("v2 has expired, or keeps the results of v1: %+v", first)
	}
}

func TestPowerCutsSpareTheRowsThatAreInheritedOrPruned(t *testing.T) {
	d, cuts := newDiary(t), 8
	if testing.Short() {
		cuts = 1
	}
	d.pass(12)
	// throughCuts tries a command from the same start with a cut at writes all over it, and then repeats it.
	throughCuts := func(c command, repeat func() command, since int) {
		start := d.Files.(*disktest.Disk)
		whole := start.Reboot(0, 100)
		d.Files = whole
		d.do(c)
		for i := range cuts {
			files := start.Reboot(0, 100)
			files.CutPowerAt((2*i + 1) * whole.Writes() / (2 * cuts))
			d.Files = files
			t.Logf("%v, cut %d: %v", c, i, d.try(t.Context(), c))
			if d.Files = files.Restart(); i%4 > 0 {
				d.Files = files.Reboot(uint64(i), (i%4-1)*50)
			}
			d.do(repeat())
			d.own(since)
		}
	}
	d.use(2)
	since, swap := d.earliest(), promote("v2", correct.Swap)
	d.do(reprocess(d.file, timestamp(since)))
	throughCuts(swap, func() command { return swap }, since)
	d.verify()

	d.use(1)
	throughCuts(rollback(), func() command { return promote("v1", correct.Swap) }, since)
	d.verify()

	// This run expires v2, and prunes the logs of v1.
	d.ChunkBytes, d.StepBytes = 2000, 4000
	d.wait(6)
	throughCuts(d.resume(), d.resume, since)
	// Only a later run is sure to leave a checkpoint within the horizon to verify from.
	d.pass(1)
	d.verify()
}

// The run prunes the segments that the listing has yet to open.
func TestAListingGoesOnWhenPruningOvertakesIt(t *testing.T) {
	d := newDiary(t)
	pass := func() {
		for range 5 {
			d.append("in/0.jsonl", strings.Repeat("{"+strings.Repeat("x", 2000)+"\n", 20))
			d.pass(1)
		}
	}
	d.pass(1)
	pass()
	var lines []int64
	for row, err := range engine.ReadRejected(d.Config, "") {
		d.check(err)
		if lines = append(lines, row.Line); len(lines) == 1 {
			pass()
		}
	}
	last := d.status().Sources["events"].BadRows
	if !slices.IsSorted(lines) || len(slices.Compact(lines)) != len(lines) || len(lines) < 60 || int64(len(lines)) >= last {
		t.Errorf("of %d bad rows, some of them pruned, it has listed the lines %v", last, lines)
	}
}

package correction

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/reprise/reprise/internal/blob/blobtest"
)

// A tally counts what stories have met.
type tally struct {
	mutex  sync.Mutex
	counts map[string]int
}

func (k *tally) add(what string) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	k.counts[what]++
}

// tellStories tells one for each seed, of which the variable may ask for more, and REPRISE_FIRST_SEED for others. Together they must meet all that is wanted.
func tellStories(t *testing.T, variable string, seeds int, prepare func(*story), wanted ...string) {
	usual := seeds
	if asked, err := strconv.Atoi(os.Getenv(variable)); err == nil {
		seeds = asked
	}
	first, _ := strconv.Atoi(os.Getenv("REPRISE_FIRST_SEED")) // 0 if it is not set
	k := &tally{counts: map[string]int{}}
	t.Cleanup(func() {
		t.Log(k.counts)
		for _, what := range wanted {
			if k.counts["story"] >= usual && k.counts[what] == 0 {
				t.Errorf("no story had a %s", what)
			}
		}
	})
	// Stories mostly wait, so more are told at a time than there are cores.
	var tellers errgroup.Group
	tellers.SetLimit(4 * runtime.GOMAXPROCS(0))
	for seed := first; seed < first+seeds; seed++ {
		tellers.Go(func() error {
			if !t.Run(fmt.Sprint(seed), func(t *testing.T) {
				s := newStory(t, uint64(seed), k)
				prepare(s)
				s.tell()
				k.add("story")
			}) {
				t.Logf("to tell it again: REPRISE_FIRST_SEED=%d %s=1 go test ./tests/correction -count 20 -run '^%s$'", seed, variable, t.Name())
			}
			return nil
		})
	}
	_ = tellers.Wait() // none has an error
}

// TestSimulation holds random pipelines, through random commands and faults, to all seven promises.
func TestSimulation(t *testing.T) {
	t.Parallel()
	seeds, wanted := 60, []string{
		"swap", "restate", "forward", "rollback", "release", "crash in reprocess", "crash in promote", "crash in rollback", "late row", "bad row", "fresh run", "family",
		"power cut", "torn write", "full disk", "failed sync", "flipped bit", "source outage", "sink outage", "receiver outage", "tampering with .jsonl", "tampering with .sql",
	}
	if testing.Short() {
		seeds, wanted = 4, nil
	}
	tellStories(t, "REPRISE_SEEDS", seeds, func(s *story) {
		s.machine, s.outside = newSimulator(s), &outside{folder: s.folder, tally: s.tally}
		if s.Connectors = s.outside.connectors(); s.chance(15) {
			s.Log("the state is remote, and has shards")
			s.Remote, s.Objects, s.spread = "s3://memory", blobtest.New(), true
		}
	}, wanted...)
}

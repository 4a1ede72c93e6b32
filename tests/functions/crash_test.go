package functions_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/internal/disk/disktest"
	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/tests/harness"
)

var priced = orders + sink("rows", "SELECT id, price(item) AS p FROM orders") +
	sink("minutes", "SELECT window_start, sum(price(item)) AS total, price('minute') AS fee FROM TUMBLE(orders, ts, INTERVAL '1' MINUTE) GROUP BY window_start")

const folderVariable, urlVariable = "FUNCTIONS_TEST_FOLDER", "FUNCTIONS_TEST_URL"

// smallSteps returns a configuration under which a step has about ten rows.
func smallSteps(state, url string, workers int) engine.Config {
	return engine.Config{
		Options:   engine.Options{State: state, Workers: workers, CheckpointInterval: 20 * time.Millisecond, Functions: []reprise.Function{price(url, "1")}},
		StepBytes: 700, ChunkBytes: 250, BatchRows: workers,
	}
}

func runToEnd(ctx context.Context, folder string, config engine.Config) error {
	program, err := engine.Load(filepath.Join(folder, "pipeline.sql"), config)
	if err == nil {
		_, err = program.Run(ctx, engine.RunOptions{Until: reprise.End})
	}
	return err
}

func TestMain(m *testing.M) {
	folder := os.Getenv(folderVariable)
	if folder == "" {
		os.Exit(m.Run())
	}
	if err := runToEnd(context.Background(), folder, smallSteps(filepath.Join(folder, "state"), os.Getenv(urlVariable), 2)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// A witness checks that what it has once read of each sink only ever grows.
type witness map[string]string

func (w witness) look(t *testing.T, read func(sink string) string) {
	t.Helper()
	for _, sink := range []string{"rows", "minutes"} {
		now := read(sink)
		if !strings.HasPrefix(now, w[sink]) {
			t.Fatalf("sink %s had\n%s\nand now has\n%s", sink, w[sink], now)
		}
		w[sink] = now
	}
}

// checkWhole checks that each row has an answer of its own, and that both sinks have the same answers.
func (w witness) checkWhole(t *testing.T, rows int) {
	t.Helper()
	prices, sum := map[int]bool{}, 0
	for _, line := range strings.Fields(w["rows"])[1:] {
		var id, p int
		must(fmt.Sscanf(line, "%d,%d", &id, &p))
		prices[p], sum = true, sum+p
	}
	for _, line := range strings.Split(strings.TrimSpace(w["minutes"]), "\n")[1:] {
		var total, fee int
		_, numbers, _ := strings.Cut(line, ",")
		must(fmt.Sscanf(numbers, "%d,%d", &total, &fee))
		sum -= total
	}
	if len(prices) != rows || sum != 0 {
		t.Fatalf("%d rows have %d prices, and the sinks' sums differ by %d", rows, len(prices), sum)
	}
}

func TestKillsTakeNothingBack(t *testing.T) {
	const rows = 400
	s, service, seen, random := newSite(t, rows), newPricing(t), witness{}, rand.New(rand.NewPCG(1, 1))
	s.write("pipeline.sql", priced)
	kills := 0
	for finished := false; !finished; {
		child := exec.Command(os.Args[0])
		child.Env, child.Stderr = append(os.Environ(), folderVariable+"="+s.folder, urlVariable+"="+service.url), os.Stderr
		s.ok(nil, child.Start())
		ended, limit := make(chan error, 1), service.calls.Load()+20+random.Int64N(60)
		go func() { ended <- child.Wait() }()
		harness.Await(s, "calls", func() bool { return len(ended) > 0 || service.calls.Load() >= limit })
		_ = child.Process.Kill() // it may have ended
		err := <-ended
		if finished = err == nil; !finished && child.ProcessState.Exited() {
			t.Fatal(err)
		} else if !finished {
			kills++
		}
		seen.look(t, s.published)
	}
	if seen.checkWhole(t, rows); kills < 3 {
		t.Errorf("there were only %d kills", kills)
	}
	calls := int(service.calls.Load())
	if verified := must(s.open(priced, price(service.url, "1")).Verify(t.Context(), "")); verified.Sinks["rows"].ComparedRows != rows {
		t.Errorf("verified %+v", verified)
	}
	service.wantCalls(t, calls, "after verify")
}

func TestPowerCutsTakeNothingBack(t *testing.T) {
	const rows = 60
	s, service := newSite(t, rows), newPricing(t)
	s.write("pipeline.sql", priced)
	fixed := s.write("fixed.sql", strings.Replace(priced, "AS p", "AS p, item", 1))
	for seed := range uint64(8) {
		random, files, seen := rand.New(rand.NewPCG(seed, 2)), disktest.New(), witness{}
		var config engine.Config
		read := func(sink string) string {
			data, _ := files.ReadFile(filepath.Join(s.folder, "out", sink, "v1", "part-000000.csv"))
			return string(data)
		}
		for cuts := 0; ; cuts++ {
			config = smallSteps("/state", service.url, 1+random.IntN(3))
			write := 60 + random.IntN(150+20*cuts)
			files.CutPowerAt(write)
			config.Files = files
			err := runToEnd(t.Context(), s.folder, config)
			if files.Writes() <= write {
				s.ok(nil, err)
				break
			}
			// A reader may have seen bytes that the cut loses, and they must come back the same.
			for sink := range strings.FieldsSeq("rows minutes") {
				if now := read(sink); strings.HasPrefix(now, seen[sink]) {
					seen[sink] = now
				} else if !strings.HasPrefix(seen[sink], now) && !strings.Contains(now, "\x00") {
					t.Fatalf("seed %d: sink %s had\n%s\nand now has\n%s", seed, sink, seen[sink], now)
				}
			}
			files = files.Reboot(seed, 50*random.IntN(3))
		}
		seen.look(t, read)
		seen.checkWhole(t, rows)
		calls := int(service.calls.Load())
		config.Files = files.Reboot(seed, 0)
		s.ok(engine.Verify(t.Context(), config, ""))
		s.ok(engine.Reprocess(t.Context(), config, fixed, engine.ReprocessOptions{}))
		service.wantCalls(t, calls, "after verify and reprocess")
	}
}

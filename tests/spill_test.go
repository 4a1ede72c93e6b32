package tests

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/disk/disktest"
	"github.com/reprise/reprise/tests/cases"
)

const spillSQL = `
CREATE SOURCE events (k BIGINT, note VARCHAR, at BIGINT, ts AS to_timestamp("at"), WATERMARK FOR ts AS ts - INTERVAL '1' SECOND)
WITH (connector = 'file', path = 'events.csv', format = 'csv');

CREATE SINK totals WITH (connector = 'file', path = 'out/totals', format = 'csv', emit_every = '3 seconds') AS
SELECT k, count(*) AS n, sum("at") AS total, count(DISTINCT note) AS notes FROM events GROUP BY k;

CREATE SINK spread WITH (connector = 'file', path = 'out/spread', format = 'csv', emit_every = '3 seconds') AS
SELECT n, count(*) AS keys, min(total) AS least FROM totals GROUP BY n;

CREATE SINK latest WITH (connector = 'file', path = 'out/latest', format = 'csv', emit_every = '3 seconds') AS
SELECT k, note FROM events QUALIFY row_number() OVER (PARTITION BY k ORDER BY ts DESC) = 1;`

// The state of this run is larger than its memory.
func TestStateThatSpillsGivesTheSameBytesThroughCrashes(t *testing.T) {
	t.Parallel()
	c, random := cases.Case{Name: "spill", Path: filepath.Join(t.TempDir(), "spill.sql")}, rand.New(rand.NewPCG(1, 1))
	var events strings.Builder
	events.WriteString("k,note,at\n")
	for row := range 9000 {
		fmt.Fprintf(&events, "%d,note %d,%d\n", random.IntN(7000), random.IntN(1000), row/40)
	}
	for path, text := range map[string]string{c.Path: spillSQL, filepath.Join(filepath.Dir(c.Path), "events.csv"): events.String()} {
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	want := c.Finish(t, disktest.New(), cases.Schedule{Workers: 2})
	tight, files := cases.Schedule{Workers: 2, ChunkBytes: 10_000, StepBytes: 25_000, Checkpoints: true, Memory: 768 << 10}, disktest.New()
	same(t, "in little memory", c.Finish(t, files, tight), want)

	writes := files.Writes()
	files = disktest.New()
	for crash := range 2 {
		if !c.Crash(t, files, tight, writes/3) {
			t.Fatal("the run ended before the power was cut")
		}
		files = files.Reboot(uint64(crash), 50)
	}
	same(t, "in little memory, through two crashes", c.Finish(t, files, tight), want)
}

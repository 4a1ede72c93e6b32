package behaviour

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/source"
)

const drawSQL = `CREATE SOURCE events (k VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts) WITH (connector = 'file', path = 'in', format = 'json');
CREATE SINK rows WITH (connector = 'file', path = 'rows', format = 'csv') AS
SELECT uuid() AS a, uuid() AS b FROM events, UNNEST([1, 2]) WHERE random() < 0.5;
CREATE SINK hops WITH (connector = 'file', path = 'hops', format = 'csv') AS
SELECT uuid() AS a FROM HOP(events, ts, INTERVAL 5 SECOND, INTERVAL 10 SECOND);
CREATE SINK groups WITH (connector = 'file', path = 'groups', format = 'csv') AS
SELECT uuid() AS a, sum(random()) AS total FROM TUMBLE(events, ts, INTERVAL 10 SECOND) GROUP BY window_start, k;
CREATE SINK pairs WITH (connector = 'file', path = 'pairs', format = 'csv') AS
SELECT uuid() AS a FROM events x JOIN events y ON x.k = y.k AND y.ts BETWEEN x.ts AND x.ts + INTERVAL 2 SECOND
WHERE second(x.ts) + random() >= second(y.ts) - 60;`

func TestDrawsDependOnIdentityAlone(t *testing.T) {
	t.Parallel()
	draw := func(restartEvery int, edits ...string) (output string) {
		p := newProject(t, drawSQL, edits...)
		for i := range 100 {
			if p.append("in/p0", fmt.Sprintf("%c@%d", 'a'+i%2, i)); i%restartEvery == restartEvery-1 {
				p.run(source.CaughtUp)
			}
		}
		p.run(source.End)
		p.verify()
		for _, sink := range []string{"rows", "hops", "groups", "pairs"} {
			data, err := os.ReadFile(p.path(sink + "/current/part-000000.csv"))
			p.check(err)
			output += string(data)
		}
		return output
	}
	output := draw(1000)
	if again := draw(40, "FROM events, UNNEST([1, 2]) WHERE", "FROM events, UNNEST([3, 4]) WHERE k <> 'c' AND"); again != output {
		t.Errorf("restarts and an edit changed the values:\n%s\nwant:\n%s", again, output)
	}
	ids, seen := regexp.MustCompile(`[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}`).FindAllString(output, -1), map[string]bool{}
	for _, id := range ids {
		seen[id] = true
	}
	rows, _, _ := strings.Cut(output, "\na\n")
	sampled := strings.Count(rows, "\n")
	if want := 2*sampled + 200 + 20 + 198; len(seen) != want || sampled < 75 || sampled > 125 {
		t.Errorf("%d of 200 rows were sampled, with %d distinct ids of %d; want about 100, and %d", sampled, len(seen), len(ids), want)
	}
	const frozen = "a,b\n45de3fb6-a174-4cce-ae44-7a94f1e08fb2,11c58312-7a34-4f3b-a0d5-654a36692401\n"
	if !strings.HasPrefix(output, frozen) {
		t.Errorf("the values have changed, which replays would notice: %.80q", output)
	}
}

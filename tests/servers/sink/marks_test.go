//go:build servers

package sink

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

func TestRecordsCarryTheRowsMarks(t *testing.T) {
	p := toKafka(t)
	query := ") AS SELECT name, n, epoch_ms(1700000000000 + n) AS at FROM input;\n"
	p.script(source + "CREATE SINK result WITH (" + p.options + ", key = 'name', record_time = 'at'" + query)
	p.feed(1)
	p.run(0)
	p.feed(1)
	p.run(0)
	records := p.topic.records(2)

	// The same sink in a file, from another state folder, has the same ids.
	p.script(source + "CREATE SINK result WITH (connector = 'file', path = 'out', format = 'csv', marks = true" + query)
	p.run(0, "--state", "other")
	marked, err := os.ReadFile(p.path("out/current/part-000000.csv"))
	must(t, err)
	lines := strings.Fields(strings.NewReplacer(" ", "_").Replace(string(marked)))[1:]
	for _, record := range records {
		n := record.Timestamp.Sub(time.UnixMilli(1700000000000)).Milliseconds()
		if n != 0 && n != 1 {
			t.Fatalf("a record's time is %s", record.Timestamp)
		}
		id := lines[n][strings.LastIndexByte(lines[n], ',')+1:]
		want := fmt.Sprintf(`row %d {"name":"row %d","n":%d,"at":"2023-11-14 22:13:20%s"} [{reprise-version 1} {reprise-mode %s} {reprise-id %s}]`,
			n, n, n, []string{"", ".001"}[n], []string{"backfill", "live"}[n], id)
		if got := fmt.Sprintf("%s %s %s", record.Key, record.Value, record.Headers); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

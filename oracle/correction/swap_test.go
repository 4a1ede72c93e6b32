//go:build servers

package correction_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// digest describes the editions that any rows have, and the rows of the days before a date.
func digest(lines []byte, date string) (string, error) {
	editions, rows, orders := map[int]bool{}, 0, 0
	for line := range bytes.Lines(lines) {
		var row struct {
			Start      string `json:"window_start"`
			Edition, N int
		}
		if err := json.Unmarshal(line, &row); err != nil {
			return "", err
		}
		if editions[row.Edition] = true; row.Start < date {
			rows, orders = rows+1, orders+row.N
		}
	}
	return fmt.Sprintf("%v: %d rows of %d orders", editions, rows, orders), nil
}

// A poller notes each thing that it sees, unless it saw the same just before.
type poller struct {
	seen  []string
	looks atomic.Int64
}

func (p *poller) poll(ctx context.Context, date string, look func() ([]byte, error)) {
	for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		var sight string
		lines, err := look()
		if err == nil {
			sight, err = digest(lines, date)
		}
		if err != nil {
			sight = err.Error()
		}
		p.seen = slices.Compact(append(p.seen, sight))
		p.looks.Add(1)
	}
}

func TestReadersSeeOnlyWholeVersions(t *testing.T) {
	const date = "2024-01-04"
	s := newShop(t, 4)
	// Every row tells its version. The fix also adds a column in the middle, so a view has to be made again.
	bug := strings.Replace(hourly, "SELECT", "SELECT 1 AS edition,", 1)
	fix := strings.Replace(fixedHourly, "SELECT", "SELECT 2 AS edition,", 1)
	wider := strings.Replace(fix, "count(*)", "max(amount) AS largest, count(*)", 1)
	sinks := asking(bug, []sink{
		{name: "folder", kind: "file"},
		{name: "revenue", kind: "postgres", options: hourlyKey + ", rate = 400"},
		{name: "reshaped", kind: "postgres", options: "rate = 400"},
	})
	fixed := append(asking(fix, sinks[:2]), asking(wider, sinks[2:])...)
	s.write("bug.sql", "source", sinks)
	s.write("fix.sql", "source", fixed)
	s.start("bug.sql")
	s.awaitSent()
	s.flow()

	ctx, cancel := context.WithCancel(t.Context())
	var polling sync.WaitGroup
	defer polling.Wait()
	defer cancel()
	pollers := make([]poller, len(sinks))
	for i, k := range sinks {
		look := func() ([]byte, error) { return readFolder(filepath.Join(s.folder, k.name)) }
		if k.kind == "postgres" {
			connection := s.connect()
			t.Cleanup(func() { must(t, connection.Close(context.Background())) })
			look = func() (lines []byte, err error) {
				err = connection.QueryRow(t.Context(), tableAsLines(k.name), pgx.QueryExecModeSimpleProtocol).Scan(&lines)
				return lines, err
			}
		}
		polling.Go(func() { pollers[i].poll(ctx, date, look) })
	}
	columns := func() string {
		return s.ask("SELECT string_agg(attname, ' ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = 'reshaped'::regclass")
	}
	const narrow = "edition window_start merchant n total"
	for _, step := range []struct{ command, columns string }{
		{"reprocess fix.sql", narrow}, {"promote v2 --yes", "edition window_start merchant largest n total"}, {"rollback --yes", narrow},
		{"promote v2 --yes", "edition window_start merchant largest n total"},
	} {
		if s.do(strings.Fields(step.command)...); columns() != step.columns {
			t.Errorf("after %s, the view has the columns %s", step.command, columns())
		}
		s.awaitOrders(12)
		for i := range pollers {
			looks := pollers[i].looks.Load()
			s.await("a reader", func() bool { return pollers[i].looks.Load() > looks+1 })
		}
	}
	cancel()
	polling.Wait()

	var want []string
	for _, query := range []string{bug, fix, bug, fix} {
		var lines []byte
		s.oracle.answer("wanted", query)
		s.oracle.scan("SELECT string_agg(to_json(wanted), chr(10)) FROM wanted", &lines)
		whole, err := digest(lines, date)
		must(t, err)
		want = append(want, whole)
	}
	for i, k := range sinks {
		if !slices.Equal(pollers[i].seen, want) {
			t.Errorf("a reader of %s saw\n%s\nwant\n%s", k.name, strings.Join(pollers[i].seen, "\n"), strings.Join(want, "\n"))
		}
	}
	s.finish(fixed)
}

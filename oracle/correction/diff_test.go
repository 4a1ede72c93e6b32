//go:build servers

package correction_test

import (
	"slices"
	"testing"

	"github.com/reprise/reprise/internal/engine"
)

func countsOf(d *engine.SinkDiff) counts {
	total := slices.IndexFunc(d.Columns, func(c engine.ColumnDiff) bool { return c.Name == "total" })
	return counts{d.Added, d.Removed, d.Changed, d.Unchanged, d.Columns[total].Total}
}

func TestDiffEqualsAFullOuterJoinOfWhatIsPublished(t *testing.T) {
	s := newShop(t, 10)
	windows := []sink{{name: "windows", kind: "file"}, {name: "keyed_windows", kind: "postgres", options: hourlyKey}}
	rows := []sink{{name: "sales", kind: "file"}, {name: "keyed_sales", kind: "kafka", options: "key = 'order_id', corrections = 'restate'"}}
	keys := []string{"window_start, merchant", "window_start, merchant", "order_id", "order_id"}
	bug, fix := append(asking(hourly, windows), asking(each, rows)...), append(asking(fixedHourly, windows), asking(fixedEach, rows)...)
	s.write("bug.sql", "source", bug)
	s.write("fix.sql", "source", fix)
	s.start("bug.sql")
	s.flow()
	s.awaitOrders(30)

	// The live version read its input in many steps, and the replay reads it in few.
	s.do("reprocess", "bug.sql")
	s.closeWindows()
	s.awaitAnswers(bug)
	s.do("reprocess", "bug.sql")
	same := report[engine.Diff](s, "diff", "v1", "v2", "--max-changed", "0")
	s.do("reprocess", "fix.sql")
	different := report[engine.Diff](s, "diff", "v1", "v3")

	var published [][]byte
	for _, k := range bug {
		published = append(published, s.read(k))
	}
	s.do("promote", "v3", "--yes")
	s.awaitAnswers(fix)
	for i, k := range fix {
		s.oracle.hold("before", k.query, published[i])
		s.oracle.hold("after", k.query, s.read(k))
		want := s.oracle.join(keys[i])
		if d := different.Sinks[k.name]; countsOf(d) != want || d.Pending != 0 {
			t.Errorf("sink %s: the diff has %+v and %d pending, and DuckDB %+v", k.name, countsOf(d), d.Pending, want)
		}
		want = counts{unchanged: want.removed + want.changed + want.unchanged, total: "0.00"}
		if d := same.Sinks[k.name]; countsOf(d) != want || d.Pending != 0 || len(d.Samples) > 0 {
			t.Errorf("sink %s: the diff with itself is %+v, want %+v", k.name, d, want)
		}
	}
}

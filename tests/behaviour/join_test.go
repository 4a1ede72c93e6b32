package behaviour

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"github.com/reprise/reprise/internal/source"
)

const joinSQL = `
CREATE SOURCE orders (k VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '0' SECOND)
WITH (connector = 'file', path = 'orders', format = 'json');
CREATE SOURCE payments (k VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '0' SECOND)
WITH (connector = 'file', path = 'payments', format = 'json');
CREATE SINK paid WITH (connector = 'file', path = 'out', format = 'csv') AS
SELECT o.k, p.k AS payment
FROM orders o LEFT JOIN payments p ON o.k = p.k AND p.ts BETWEEN o.ts AND o.ts + INTERVAL '5' SECOND;`

func TestOuterJoinPadsOnlyOnceNoMatchCanCome(t *testing.T) {
	t.Parallel()
	p := newProject(t, joinSQL)
	p.append("orders", "o1@0", "o2@1", "o3@20")
	stop := p.follow()
	p.awaitRows(3)
	p.expect("")
	p.append("payments", "o1@2", "other@6")
	p.awaitRows(5)
	p.expect("o1,o1")
	p.append("payments", "other@7")
	p.expect("o1,o1 o2,")
	stop()
}

func TestRestartDoesNotPadAMatchedRow(t *testing.T) {
	t.Parallel()
	for kind, want := range map[string]string{"LEFT": "a,a b,", "RIGHT": "a,a ,c", "FULL": "a,a ,c b,"} {
		// The restart falls before the pair is final, or after that and within the band.
		for _, reached := range []int{10, 12} {
			p := newProject(t, joinSQL, "LEFT", kind, "p.k AND", "p.k AND o.k <> 'clock' AND",
				"'5' SECOND;", "'5' SECOND WHERE coalesce(o.k, p.k) <> 'clock';")
			for _, side := range []string{"orders", "payments"} {
				p.append(side, "a@10", fmt.Sprint("clock@", reached))
			}
			p.run(source.CaughtUp)
			p.append("orders", "b@30")
			p.append("payments", "c@30")
			p.run(source.CaughtUp)
			p.expect("a,a")
			p.run(source.End)
			p.expect(want)
		}
	}
}

func TestNoRowIsJoinedBeforeASlowLookupHasLoaded(t *testing.T) {
	t.Parallel()
	p := newProject(t, `
		CREATE SOURCE events (k VARCHAR) WITH (connector = 'file', path = 'in', format = 'json');
		CREATE LOOKUP names (k VARCHAR PRIMARY KEY, name VARCHAR) WITH (connector = 'file', path = 'names.csv');
		CREATE SINK named WITH (connector = 'file', path = 'out', format = 'csv') AS
		SELECT k, name FROM events LEFT JOIN names USING (k);`)
	p.append("in/p0", "last@1", "first@2")
	p.check(syscall.Mkfifo(p.path("names.csv"), 0o600))
	stop := p.follow()
	lookup, err := os.OpenFile(p.path("names.csv"), os.O_WRONLY, 0)
	p.check(err)
	defer lookup.Close()
	fmt.Fprint(lookup, "k,name\nfirst,Ann\n")
	// This is more than a pipe holds, so loading has begun by the time it is written.
	for i := range 20_000 {
		fmt.Fprintf(lookup, "%d,nobody\n", i)
	}
	if rows, _ := published(p.path("out")); rows != "" {
		t.Errorf("%s was published from half of a lookup", rows)
	}
	fmt.Fprint(lookup, "last,Zoe\n")
	p.check(lookup.Close())
	p.awaitRows(2)
	p.expect("last,Zoe first,Ann")
	stop()
}

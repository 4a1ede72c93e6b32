package behaviour

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/source"
)

// updating returns a project with the source of count.sql, and the given statements.
func updating(t *testing.T, statements string) *project {
	events, _, _ := strings.Cut(countSQL, "CREATE SINK")
	return newProject(t, events+statements)
}

const fileSink = "CREATE SINK counts WITH (connector = 'file', path = 'out', format = 'csv', emit_every = '10 seconds') AS "

func TestChangesComeByRoundAndAtTheLiveEdge(t *testing.T) {
	t.Parallel()
	p := updating(t, fileSink+"SELECT k, count(*) AS n FROM events GROUP BY k HAVING n < 4;")
	p.append("in/p0", "b@1", "a@2", "b@9", "b@10", "c@21")
	p.run(source.CaughtUp)
	const first = "+,a,1 +,b,2 ~,b,2 +,b,3 +,c,1"
	p.expect(first)
	// No row is late.
	p.append("in/p0", "c@0", "b@22")
	p.run(source.End)
	p.expect(first + " -,b,3 ~,c,1 +,c,2")
	p.verify()
}

func TestARowThatDoesNotChangeIsNotGivenAgain(t *testing.T) {
	t.Parallel()
	p := updating(t, fileSink+"SELECT k, count(*) > 2 AS many FROM events GROUP BY k;")
	p.append("in/p0", "a@1", "a@11", "a@21", "a@31")
	p.run(source.End)
	p.expect("+,a,false ~,a,false +,a,true")
}

func TestRowsAheadOfAQuietPartitionAreGivenAtTheLiveEdge(t *testing.T) {
	t.Parallel()
	p := updating(t, fileSink+"SELECT count(*) AS n FROM events;")
	p.config.ChunkBytes, p.config.StepBytes = 400, 1000
	p.append("in/p0", "a@1")
	p.append("in/p1", series("a", 2, 1, 300)...)
	p.run(source.CaughtUp)
	p.expect("+,301")
	p.verify()
}

func TestARowIsTakenBackAsItWasJoinedToALookup(t *testing.T) {
	t.Parallel()
	p := updating(t, "CREATE LOOKUP names (k VARCHAR PRIMARY KEY, name VARCHAR) WITH (connector = 'file', path = 'names.csv', refresh = '1 hour');"+
		fileSink+"SELECT k, name, n FROM (SELECT k, count(*) AS n FROM events GROUP BY k) JOIN names USING (k);")
	p.append("names.csv", "k,name", "a,Ann", "b,Bo")
	p.append("in/p0", "a@1", "b@1", "c@1")
	p.run(source.CaughtUp)
	p.check(edit(p.path("names.csv"), "Ann\nb,Bo", "Anne\nc,Cy"))
	p.append("in/p0", "a@2", "b@2", "c@2")
	p.run(source.End)
	p.expect("+,a,Ann,1 +,b,Bo,1 ~,a,Ann,1 +,a,Anne,2 -,b,Bo,1 +,c,Cy,2")
	p.verify()
}

func TestAKeyMustIdentifyARow(t *testing.T) {
	t.Parallel()
	const kafka, grouped = "CREATE SINK s WITH (connector = 'kafka', brokers = '127.0.0.1:1', topic = 't', format = 'json'", " FROM events GROUP BY k, ts;"
	for statement, message := range map[string]string{
		kafka + ", key = 'k') AS SELECT k, ts, count(*)" + grouped:          "does not identify a row",
		kafka + ") AS SELECT k, count(*)" + grouped:                         "none of its columns say which row is which",
		kafka + ") AS SELECT count(*) FROM events;":                         "has one row",
		kafka + ", emit_every = '1 month') AS SELECT k, ts" + grouped:       "not a fixed length of time",
		kafka + ", emit_every = '1 second') AS SELECT k FROM events;":       "is for a sink whose rows can be updated",
		fileSink + "SELECT k AS op" + grouped:                               "the query already has one",
		fileSink + "SELECT list(k) FROM (SELECT DISTINCT k FROM events) t;": "list over rows that can be updated",
	} {
		p := updating(t, statement)
		p.expectError(p.try(t.Context(), source.End), diag.Invalid, message)
	}
}

func TestAnEffectFiresEachTimeAKeyEnters(t *testing.T) {
	t.Parallel()
	var mutex sync.Mutex
	received := map[string]int{} // by idempotency key
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var body struct{ Data struct{ N int } }
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
			t.Error(err)
		}
		mutex.Lock()
		defer mutex.Unlock()
		received[r.Header.Get("webhook-id")] = body.Data.N
	}))
	defer receiver.Close()
	p := updating(t, "CREATE EFFECT busy WITH (connector = 'webhook', url = '"+receiver.URL+"', key = 'k') AS "+
		"SELECT * FROM (SELECT k, count(*) AS n FROM events GROUP BY k) WHERE n % 4 >= 2;")
	p.append("in/p0", "a@1")
	p.run(source.CaughtUp)
	// The key enters at 2, stays at 3, leaves at 4 and enters at 6, all at one time and in one step.
	p.append("in/p0", series("a", 1, 0, 7)...)
	p.run(source.CaughtUp)
	p.append("in/p0", "a@1", "a@1", "b@1")
	p.run(source.End)
	p.verify()
	mutex.Lock()
	defer mutex.Unlock()
	var counts []int
	for _, n := range received {
		counts = append(counts, n)
	}
	if slices.Sort(counts); !slices.Equal(counts, []int{2, 6, 10}) {
		t.Errorf("it fired at %v", counts)
	}
}

package functions_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/tests/harness"
)

func TestCorrectionsReadAnswersBack(t *testing.T) {
	s, service, ctx := newSite(t, 8), newPricing(t), t.Context()
	p := s.open(orders+sink("rows", "SELECT id, price(item) AS p FROM orders"), price(service.url, "1"))
	stop := s.follow(p)
	s.awaitRows(8)
	first := s.published("rows")

	// Its source has another name and delay, and its plan another shape, but the rows and the arguments are the same.
	renamed := strings.NewReplacer("SOURCE orders", "SOURCE sales", "'1' SECOND", "'2' SECOND").Replace(orders)
	s.ok(p.Reprocess(ctx, s.write("fixed.sql", renamed+sink("rows", "SELECT id, -q AS p FROM (SELECT *, price(lower(item)) AS q FROM sales) WHERE q > 0")), reprise.ReprocessOptions{}))
	s.add(4)
	s.awaitRows(12)
	s.ok(p.Promote(ctx, "v2", reprise.PromoteOptions{}))
	s.add(4)
	s.awaitRows(16)
	second := s.published("rows")
	s.ok(p.Rollback(ctx, reprise.PromoteOptions{}))
	s.awaitRows(16)
	if last := s.published("rows"); !strings.HasPrefix(last, first) || last != strings.ReplaceAll(second, "-", "") || last == second {
		t.Errorf("v1 gave\n%s\nv2\n%s\nand v1 again\n%s", first, second, last)
	}
	s.ok(p.Verify(ctx, "v1"))
	s.ok(p.Verify(ctx, "v2"))
	stop()
	service.wantCalls(t, 16, "in the end")
}

func TestReplayRefusesUnlessToldToCall(t *testing.T) {
	s, service, ctx := newSite(t, 8), newPricing(t), t.Context()
	all := orders + sink("rows", "SELECT id, price(item) AS p FROM orders")
	p := s.open(orders+sink("rows", "SELECT id, price(item) AS p FROM orders WHERE paid"), price(service.url, "1"))
	s.catchUp(p)
	fixed := s.write("fixed.sql", all)
	_, err := p.Reprocess(ctx, fixed, reprise.ReprocessOptions{})
	wantError(t, err, 4, "function price", "orders.jsonl:3", "price('item2')", "--call")
	service.wantCalls(t, 4, "after the refusal")
	s.ok(p.Reprocess(ctx, fixed, reprise.ReprocessOptions{Call: true}))
	s.ok(p.Promote(ctx, "v2", reprise.PromoteOptions{}))
	s.ok(p.Verify(ctx, ""))
	service.wantCalls(t, 8, "after the promotion")

	// Another version of the function shares no answer, so the rows that only it has seen stop a rollback.
	p = s.open(all, price(service.url, "1"), price(service.url, "2"))
	s.ok(p.Reprocess(ctx, fixed, reprise.ReprocessOptions{Call: true}))
	s.ok(p.Promote(ctx, "v3", reprise.PromoteOptions{}))
	s.add(2)
	s.catchUp(p)
	service.wantCalls(t, 18, "after a new version of the function")
	_, err = p.Rollback(ctx, reprise.PromoteOptions{})
	wantError(t, err, 4, "function price, version 1", "orders.jsonl:9", "PromoteOptions.Call")
	s.ok(p.Rollback(ctx, reprise.PromoteOptions{Call: true}))
	service.wantCalls(t, 20, "after the rollback")
}

func TestOnlyRowsThatNeedACallMakeOne(t *testing.T) {
	for query, calls := range map[string]int{
		"SELECT id FROM orders WHERE paid AND price(item) > 0":                                                          6,
		"SELECT id FROM orders WHERE price(item) > 0 AND paid AND price('other') > 0":                                   18,
		"SELECT CASE WHEN paid THEN price(item) END AS p FROM orders":                                                   6,
		"SELECT price(item) AS p, p + 1 AS q, price(item) AS r FROM orders":                                             12,
		"SELECT id FROM (SELECT id, price(item) AS p FROM orders)":                                                      0,
		"SELECT price(CASE WHEN paid THEN item END) AS p FROM orders":                                                   6,
		"SELECT price(u) AS p FROM (SELECT unnest([item, item]) AS u FROM orders)":                                      24,
		"SELECT price(item) AS p FROM (SELECT item FROM orders UNION ALL SELECT item FROM orders)":                      24,
		"SELECT price(a.item) AS p FROM orders a JOIN orders b ON a.id = b.id AND a.ts = b.ts WHERE b.paid":             6,
		"SELECT price('x') AS p FROM CUMULATE(orders, ts, INTERVAL 1 MINUTE, INTERVAL 2 MINUTE) GROUP BY window_end":    2,
		"SELECT price(item) AS p FROM HOP(orders, ts, INTERVAL 1 MINUTE, INTERVAL 2 MINUTE)":                            24,
		"SELECT sum(price(item)) FILTER (WHERE paid) AS p FROM orders":                                                  6,
		"SELECT price(item) AS p, lag(id) OVER (ORDER BY ts) AS l FROM (SELECT * FROM orders WHERE price(item) > -100)": 12,
	} {
		t.Run(query, func(t *testing.T) {
			s, service := newSite(t, 12), newPricing(t)
			p := s.open(orders+sink("rows", query), price(service.url, "1"))
			s.ok(p.Run(t.Context(), reprise.RunOptions{Until: reprise.End}))
			s.ok(p.Verify(t.Context(), ""))
			service.wantCalls(t, calls, "in the end")
		})
	}
}

func TestUnsupportedPlaces(t *testing.T) {
	s := newSite(t, 0)
	const items = "CREATE LOOKUP items (name VARCHAR PRIMARY KEY, cost BIGINT) WITH (connector = 'file', path = 'items.csv', format = 'csv');\n"
	for sql, words := range map[string]string{
		strings.Replace(orders, "paid BOOLEAN", "p AS price(item)", 1) + sink("rows", "SELECT p FROM orders"):        "computed column",
		orders + sink("rows", "SELECT item, price(max(item)) AS p FROM orders GROUP BY item"):                        "rows that can be updated",
		orders + items + sink("rows", "SELECT id FROM orders LEFT JOIN items ON name = item AND cost > price(item)"): "condition of a join",
	} {
		_, err := reprise.Open(s.write("pipeline.sql", sql), s.options(price("", "1")))
		wantError(t, err, 2, "recorded function price", words, "pipeline.sql:")
	}
}

func TestOutageIsWaitedOut(t *testing.T) {
	s, service := newSite(t, 8), newPricing(t)
	p := s.open(orders+sink("rows", "SELECT id, price(item) AS p FROM orders"), price(service.url, "1"))
	problems := func() string {
		if status, err := p.Status(t.Context()); err == nil && len(status.Problems) > 0 {
			return status.Problems[0].Subject + ": " + status.Problems[0].Message
		}
		return ""
	}
	service.down.Store(true)
	for _, recovers := range []bool{false, true} {
		stop := s.follow(p)
		harness.Await(s, "an outage", func() bool {
			return strings.HasPrefix(problems(), "function price: ") && strings.Contains(problems(), "503")
		})
		if recovers {
			service.down.Store(false)
			s.awaitRows(8)
			harness.Await(s, "its end", func() bool { return problems() == "" })
		}
		stop()
	}
	if status := must(p.Status(t.Context())); status.Sources["orders"].BadRows != 0 {
		t.Errorf("an outage made bad rows: %+v", status.Sources["orders"])
	}
}

func TestCallsOverlapWithinTheirBound(t *testing.T) {
	const bound = 5
	var now, most, begun atomic.Int64
	full := make(chan struct{})
	slow := reprise.Recorded("slow", "1", func(ctx context.Context, id int64) (int64, error) {
		defer now.Add(-1)
		if n := now.Add(1); n > bound {
			most.Store(n)
		}
		switch begun.Add(1) {
		case bound:
			close(full)
		case 20:
			<-ctx.Done() // until it times out
			return 0, ctx.Err()
		}
		<-full
		return id, nil
	}, reprise.CallOptions{Concurrency: bound, Timeout: 20 * time.Millisecond})
	s := newSite(t, 40)
	s.catchUp(s.open(orders+sink("rows", "SELECT slow(id) AS id FROM orders"), slow))
	if s.awaitRows(40); most.Load() != 0 || begun.Load() != 41 {
		t.Errorf("%d calls were made, and %d at once", begun.Load(), most.Load())
	}
}

func TestDamagedAnswersAreFound(t *testing.T) {
	s, service := newSite(t, 8), newPricing(t)
	p := s.open(orders+sink("rows", "SELECT price(item) AS p FROM orders"), price(service.url, "1"))
	s.catchUp(p)
	path := must(filepath.Glob(filepath.Join(s.folder, "state/versions/v1/answers/*")))[0]
	data := must(os.ReadFile(path))
	data[len(data)-1]++
	s.ok(nil, os.WriteFile(path, data, 0o600))
	_, err := p.Verify(t.Context(), "")
	wantError(t, err, 1, path, "checksum")
}

func TestAnswersArePrunedWithTheHorizon(t *testing.T) {
	const rows = 600
	var calls atomic.Int64
	s := newSite(t, 0)
	sql := strings.Replace(orders, "format = 'json'", "format = 'json', horizon = '10 minutes'", 1) + sink("rows", "SELECT id, length(page(id)) AS n FROM orders")
	config := engine.Config{StepBytes: 140, ChunkBytes: 140, Options: s.options(reprise.Recorded("page", "1", func(context.Context, int64) (string, error) {
		calls.Add(1)
		return strings.Repeat("x", 500), nil
	}, reprise.CallOptions{}))}
	s.add(rows)
	s.ok(must(engine.Load(s.write("pipeline.sql", sql), config)).Run(t.Context(), engine.RunOptions{Until: reprise.CaughtUp}))
	if _, err := os.Stat(filepath.Join(s.folder, "state/versions/v1/answers/0000000000000000.log")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the first answers are still there: %v", err)
	}
	s.add(10)
	s.catchUp(s.open(sql, config.Functions...))
	s.ok(reprise.Attach(config.Options).Reprocess(t.Context(), s.write("fixed.sql", strings.Replace(sql, "AS n", "+ 1 AS n", 1)), reprise.ReprocessOptions{Since: "10 minutes"}))
	s.ok(reprise.Attach(config.Options).Verify(t.Context(), ""))
	_, err := reprise.Attach(config.Options).Reprocess(t.Context(), s.write("whole.sql", strings.Replace(sql, "AS n", "+ 2 AS n", 1)), reprise.ReprocessOptions{})
	wantError(t, err, 4, "no answer of function page", "orders.jsonl:1,")
	if calls.Load() != rows+10 {
		t.Errorf("%d calls were made", calls.Load())
	}
}

// Package functions_test runs pipelines that call a program's own functions.
package functions_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/tests/harness"
)

const orders = `CREATE SOURCE orders (id BIGINT, ts TIMESTAMP, item VARCHAR, paid BOOLEAN, WATERMARK FOR ts AS ts - INTERVAL '1' SECOND)
WITH (connector = 'file', path = 'orders.jsonl', format = 'json');
`

func sink(name, query string) string {
	return fmt.Sprintf("CREATE SINK %s WITH (connector = 'file', path = 'out/%[1]s', format = 'csv') AS %s;\n", name, query)
}

// A site is a folder with input, SQL, state and output.
type site struct {
	*testing.T
	folder string
	rows   int
}

func newSite(t *testing.T, rows int) *site {
	s := &site{T: t, folder: t.TempDir()}
	s.add(rows)
	return s
}

// add appends orders, ten seconds apart. Of every four, one is unpaid and one has no word on that.
func (s *site) add(rows int) {
	var lines []byte
	for range rows {
		lines = fmt.Appendf(lines, `{"id":%d,"ts":%q,"item":"item%d","paid":%s}`+"\n",
			s.rows, time.Unix(int64(s.rows)*10, 0).UTC().Format(time.DateTime), s.rows%3, [...]string{"true", "true", "false", "null"}[s.rows%4])
		s.rows++
	}
	file := must(os.OpenFile(filepath.Join(s.folder, "orders.jsonl"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600))
	must(file.Write(lines))
	s.ok(nil, file.Close())
}

func (s *site) write(name, sql string) string {
	path := filepath.Join(s.folder, name)
	s.ok(nil, os.WriteFile(path, []byte(sql), 0o600))
	return path
}

func (s *site) options(functions ...reprise.Function) reprise.Options {
	return reprise.Options{State: filepath.Join(s.folder, "state"), Workers: 2, Functions: functions}
}

func (s *site) open(sql string, functions ...reprise.Function) *reprise.Pipeline {
	s.Helper()
	p, err := reprise.Open(s.write("pipeline.sql", sql), s.options(functions...))
	s.ok(nil, err)
	return p
}

func (s *site) catchUp(p *reprise.Pipeline) {
	s.Helper()
	s.ok(p.Run(s.Context(), reprise.RunOptions{Until: reprise.CaughtUp}))
}

// follow runs a pipeline until the function that it returns is called.
func (s *site) follow(p *reprise.Pipeline) (stop func()) {
	ctx, cancel := context.WithCancel(s.Context())
	done := make(chan error)
	go func() {
		_, err := p.Run(ctx, reprise.RunOptions{})
		done <- err
	}()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			s.Errorf("the run ended with %v", err)
		}
	})
	s.Cleanup(stop)
	return stop
}

func (s *site) published(sink string) string {
	data, _ := os.ReadFile(filepath.Join(s.folder, "out", sink, "current", "part-000000.csv"))
	return string(data)
}

func (s *site) awaitRows(rows int) {
	s.Helper()
	harness.Await(s, fmt.Sprint(rows, " rows"), func() bool { return strings.Count(s.published("rows"), "\n") == rows+1 })
}

func (s *site) ok(_ any, err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// wantError checks an error's exit class and some of its words.
func wantError(t *testing.T, err error, class int, words ...string) {
	t.Helper()
	failure, ok := errors.AsType[*reprise.Error](err)
	if !ok || int(failure.Class) != class {
		t.Fatalf("want an error of class %d with %q, got %v", class, words, err)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("want %q in: %v", word, err)
		}
	}
}

// A pricing service never gives the same answer twice.
type pricing struct {
	url   string
	calls atomic.Int64
	down  atomic.Bool
}

func newPricing(t *testing.T) *pricing {
	p := &pricing{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if p.down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		fmt.Fprint(w, p.calls.Add(1))
	}))
	t.Cleanup(server.Close)
	p.url = server.URL
	return p
}

func price(url, version string) reprise.Function {
	return reprise.Recorded("price", version, func(ctx context.Context, item string) (int64, error) {
		response, err := http.DefaultClient.Do(must(http.NewRequestWithContext(ctx, http.MethodGet, url+"/"+item, nil)))
		if err != nil {
			return 0, err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil || response.StatusCode != http.StatusOK {
			return 0, errors.Join(err, errors.New(response.Status))
		}
		return strconv.ParseInt(string(body), 10, 64)
	}, reprise.CallOptions{Concurrency: 2})
}

func (p *pricing) wantCalls(t *testing.T, want int, when string) {
	t.Helper()
	if got := p.calls.Load(); got != int64(want) {
		t.Fatalf("%s: the service has had %d calls, want %d", when, got, want)
	}
}

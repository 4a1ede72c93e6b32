package console

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/reprise/reprise"
)

const testToken = "the-token"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A site is a console, a folder that starts empty, and a receiver of effects.
type site struct {
	t        *testing.T
	folder   string
	options  reprise.Options
	server   *Server
	receiver string
	received atomic.Int64
}

func newSite(t *testing.T) *site {
	s := &site{t: t, folder: t.TempDir()}
	s.options = reprise.Options{State: filepath.Join(s.folder, "state"), Workers: 1, Logger: slog.New(slog.DiscardHandler)}
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { s.received.Add(1) }))
	t.Cleanup(receiver.Close)
	server, err := Listen(t.Context(), Config{Options: s.options, Address: "0", Token: testToken, Hosts: []string{"proxy.example"}})
	check(t, err)
	t.Cleanup(server.Close)
	s.server, s.receiver = server, receiver.URL
	return s
}

// sql returns a pipeline whose effect gets those of its ten results that are over 10.
func (s *site) sql(factor int) (name, sql string) {
	return filepath.Join(s.folder, "shop.sql"), fmt.Sprintf(`
CREATE SOURCE orders (ts TIMESTAMP, id BIGINT, WATERMARK FOR ts AS ts - INTERVAL '1' SECOND)
WITH (connector = 'file', path = 'orders.jsonl', format = 'json');
CREATE VIEW priced AS SELECT ts, id, id * %d AS amount FROM orders;
CREATE SINK sales WITH (connector = 'file', path = 'out', format = 'csv') AS SELECT * FROM priced;
CREATE EFFECT large WITH (connector = 'webhook', url = '%s', key = 'id') AS SELECT id FROM priced WHERE amount > 10;`, factor, s.receiver)
}

// correct runs v1 over ten orders and three bad lines, and builds a v2 that doubles the amounts.
func (s *site) correct() {
	var input strings.Builder
	for id := 1; id <= 10; id++ {
		fmt.Fprintf(&input, `{"ts":"2026-01-01 %02d:00:00","id":%d}`+"\n", id, id)
	}
	input.WriteString(strings.Repeat("é", maxRawBytes) + "\nbad\nworse\n")
	check(s.t, os.WriteFile(filepath.Join(s.folder, "orders.jsonl"), []byte(input.String()), 0o666))
	name, sql := s.sql(1)
	pipeline, err := reprise.OpenSQL(name, sql, s.options)
	check(s.t, err)
	_, err = pipeline.Run(s.t.Context(), reprise.RunOptions{Until: reprise.End})
	check(s.t, err)
	s.reprocess(2)
}

func (s *site) reprocess(factor int) {
	name, sql := s.sql(factor)
	_, err := reprise.Attach(s.options).ReprocessSQL(s.t.Context(), name, sql, reprise.ReprocessOptions{})
	check(s.t, err)
}

// send makes a request such as "GET /", with the token. Headers are names and values in turn.
func (s *site) send(line, body string, headers ...string) (*http.Response, string) {
	s.t.Helper()
	method, path, _ := strings.Cut(line, " /")
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.server.URL()+path, strings.NewReader(body))
	check(s.t, err)
	request.Close = true
	request.Header.Set("Authorization", "Bearer "+testToken)
	for header := range slices.Chunk(headers, 2) {
		request.Header.Set(header[0], header[1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	check(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(s.t, err)
	return response, string(text)
}

// expect requires a status of an answer, and decodes it.
func expect[T any](s *site, status int, line, body string) (answer T) {
	s.t.Helper()
	response, text := s.send(line, body)
	if response.StatusCode != status {
		s.t.Fatalf("%s gave %s, not %d: %s", line, response.Status, status, text)
	}
	check(s.t, json.Unmarshal([]byte(text), &answer))
	return answer
}

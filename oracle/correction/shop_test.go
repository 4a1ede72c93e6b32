//go:build servers

// Package correction_test corrects pipelines that run on Kafka and PostgreSQL, and compares their sinks with DuckDB.
package correction_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/tests/harness"
	"github.com/reprise/reprise/tests/servers"
)

const (
	patience = 90 * time.Second
	refused  = 4
)

// A shop is a pipeline over one topic of orders, with a folder and a database of its own.
type shop struct {
	*testing.T
	*orders
	binary, folder, database string
	// brokers and url are how the SQL names the servers.
	brokers, url string
	topics       map[string]string // by sink
	oracle       *duckDB

	process *harness.Process
	said    bytes.Buffer
}

// newShop starts with so many days of orders in its topic.
func newShop(t *testing.T, days int) *shop {
	t.Parallel()
	s := &shop{
		T: t, orders: newOrders(t), binary: servers.Binary(t), folder: t.TempDir(), database: servers.PostgresURL(t),
		brokers: "brokers = '${KAFKA_BROKERS}'", url: "${DATABASE}", topics: map[string]string{},
	}
	s.oracle = newDuckDB(t, s.orders)
	s.addDays(days)
	return s
}

// A sink's kind is "file", "postgres" or "kafka". Its name is that of its folder or view too.
type sink struct{ name, kind, options, query string }

// asking returns the sinks with another query.
func asking(query string, sinks []sink) (changed []sink) {
	for _, k := range sinks {
		k.query = query
		changed = append(changed, k)
	}
	return changed
}

// write writes a pipeline's SQL.
func (s *shop) write(file, horizon string, sinks []sink) {
	sql := fmt.Sprintf(`CREATE SOURCE orders (%s, WATERMARK FOR ts AS ts - INTERVAL '10' MINUTE)
WITH (connector = 'kafka', %s, topic = '%s', format = 'json', horizon = '%s', idle_timeout = '1 hour', max_jump = '30 days');
`, orderColumns, s.brokers, s.topic, horizon)
	for _, k := range sinks {
		place := fmt.Sprintf("path = '%s', format = 'json', part_rows = 500", k.name)
		switch k.kind {
		case "postgres":
			place = fmt.Sprintf("url = '%s', table = '%s'", s.url, k.name)
		case "kafka":
			if s.topics[k.name] == "" {
				s.topics[k.name] = s.newSinkTopic()
			}
			place = fmt.Sprintf("%s, topic = '%s', format = 'json'", s.brokers, s.topics[k.name])
		}
		sql += fmt.Sprintf("CREATE SINK %s WITH (connector = '%s', %s) AS\n%s;\n", k.name, k.kind, strings.TrimSuffix(place+", "+k.options, ", "), k.query)
	}
	must(s.T, os.WriteFile(filepath.Join(s.folder, file), []byte(sql), 0o600))
}

func (s *shop) command(ctx context.Context, arguments ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, s.binary, arguments...)
	command.Dir, command.Env = s.folder, append(os.Environ(), "DATABASE="+s.database)
	return command
}

// exits runs a command that must end with a status, and returns its standard output and then its standard error.
func (s *shop) exits(status int, arguments ...string) (output, complaint string) {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), patience)
	defer cancel()
	return harness.Run(s, s.command(ctx, arguments...), status)
}

// do runs a command that must succeed, and returns all that it says.
func (s *shop) do(arguments ...string) string {
	s.Helper()
	output, complaint := s.exits(0, arguments...)
	return output + complaint
}

func report[T any](s *shop, arguments ...string) (result T) {
	s.Helper()
	output, _ := s.exits(0, append(arguments, "--json")...)
	must(s.T, json.Unmarshal([]byte(output), &result))
	return result
}

func (s *shop) status() engine.Status {
	s.Helper()
	return report[engine.Status](s, "status")
}

// start starts the pipeline, and waits until it says that it is running.
func (s *shop) start(file string) {
	s.Helper()
	process := s.command(s.Context(), "run", file, "--checkpoint-interval", "300ms")
	s.said.Reset()
	process.Stdout, process.Stderr = &s.said, &s.said
	s.process = harness.Start(s, process)
	s.await("the pipeline to start", func() bool {
		var status engine.Status
		output, err := s.command(s.Context(), "status", "--json").Output() // at first there is no state folder
		return err == nil && json.Unmarshal(output, &status) == nil && status.Running
	})
}

// stop ends the pipeline cleanly, and returns all that it has said.
func (s *shop) stop() string {
	s.Helper()
	must(s.T, s.process.Process.Signal(syscall.SIGTERM))
	if s.process.Status() != 0 {
		s.Fatalf("the pipeline: %v\n%s", s.process.ProcessState, &s.said)
	}
	return s.said.String()
}

// kill sends SIGKILL, which must be what ends the pipeline.
func (s *shop) kill() {
	s.Helper()
	if !s.process.Kill() {
		s.Fatalf("the pipeline ended by itself: %v\n%s", s.process.ProcessState, &s.said)
	}
}

// await waits for a condition, during which the pipeline must go on.
func (s *shop) await(what string, holds func() bool) {
	s.Helper()
	s.awaitNo(func() string {
		if holds() {
			return ""
		}
		return "still waiting for " + what
	})
}

func (s *shop) awaitNo(complaint func() string) {
	s.Helper()
	for began := time.Now(); ; {
		wrong := complaint()
		if wrong == "" {
			return
		}
		select {
		case <-s.process.Exited():
			s.Fatalf("%s, and the pipeline ended: %v\n%s", wrong, s.process.ProcessState, &s.said)
		case <-time.After(50*time.Millisecond + time.Since(began)/10):
		}
		if time.Since(began) > patience {
			status := s.do("status")
			if s.process != nil {
				s.kill()
			}
			s.Fatalf("%s\n%s\n%s", wrong, status, &s.said)
		}
	}
}

// ordersRead counts those too that a version made with --since has passed over.
func ordersRead(status engine.Status) (orders int64) {
	for _, p := range status.Sources["orders"].Partitions {
		orders += p.Offset
	}
	return orders
}

// awaitSent waits until the orders produced so far have been read, and the sinks have been sent all that is due.
func (s *shop) awaitSent() {
	s.Helper()
	produced := s.count()
	s.await("the sinks to catch up", func() bool {
		status := s.status()
		for _, k := range status.Sinks {
			if k.Unsent == nil || *k.Unsent > 0 || k.Correction != "" {
				return false
			}
		}
		return ordersRead(status) >= produced
	})
}

// awaitOrders waits until the pipeline has read so many more orders than have been produced.
func (s *shop) awaitOrders(more int64) {
	s.Helper()
	due := s.count() + more
	s.await("new orders", func() bool { return ordersRead(s.status()) >= due })
}

// awaitAnswers waits until each sink holds DuckDB's answer to its query. The orders must have been closed.
func (s *shop) awaitAnswers(sinks []sink) {
	s.Helper()
	s.awaitSent()
	for _, k := range sinks {
		s.awaitNo(func() string { return s.oracle.differs(k, s.read(k)) })
	}
}

// finish closes the orders, and requires DuckDB's answers of the running pipeline, and again once it has stopped.
func (s *shop) finish(sinks []sink) {
	s.Helper()
	s.closeWindows()
	s.awaitAnswers(sinks)
	s.stop()
	for _, k := range sinks {
		if wrong := s.oracle.differs(k, s.read(k)); wrong != "" {
			s.Error(wrong)
		}
	}
}

func (s *shop) requireText(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Fatalf("%q is not in:\n%s", part, text)
		}
	}
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := cmp.Or(errs...); err != nil {
		t.Fatal(err)
	}
}

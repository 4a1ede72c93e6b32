//go:build servers

package correction_test

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/reprise/reprise/tests/servers"
)

// newSinkTopic creates a topic. The one that a swap makes beside it is deleted with it.
func (s *shop) newSinkTopic() string {
	topic := servers.Topic(s, 2, nil)
	s.Cleanup(func() {
		_, err := kadm.NewClient(s.client).DeleteTopics(context.Background(), topic+"_v2")
		must(s.T, err)
	})
	return topic
}

// read returns what a sink's readers see now, as JSON Lines.
func (s *shop) read(k sink) []byte {
	s.Helper()
	switch k.kind {
	case "file":
		lines, err := readFolder(filepath.Join(s.folder, k.name))
		must(s.T, err)
		return lines
	case "postgres":
		return []byte(s.ask(tableAsLines(k.name)))
	}
	return s.fold(s.topics[k.name]).lines()
}

// readFolder resolves the link once, and leaves out a last line that is unfinished.
func readFolder(path string) (lines []byte, err error) {
	shown, err := filepath.EvalSymlinks(filepath.Join(path, "current"))
	if err != nil {
		return nil, err
	}
	parts, err := filepath.Glob(filepath.Join(shown, "part-*.jsonl"))
	for _, part := range parts {
		text, failure := os.ReadFile(part)
		lines, err = append(lines, text[:bytes.LastIndexByte(text, '\n')+1]...), cmp.Or(err, failure)
	}
	return lines, err
}

func tableAsLines(table string) string {
	return "SELECT coalesce(string_agg(to_json(t)::text || chr(10), ''), '') FROM " + table + " t"
}

func (s *shop) connect() *pgx.Conn {
	s.Helper()
	connection, err := pgx.Connect(s.Context(), s.database)
	must(s.T, err)
	return connection
}

// ask returns the one text that a query of PostgreSQL gives.
func (s *shop) ask(query string) (answer string) {
	s.Helper()
	connection := s.connect()
	must(s.T, connection.QueryRow(s.Context(), query).Scan(&answer), connection.Close(s.Context()))
	return answer
}

// A folded topic is what a consumer has once it has applied each record.
type folded struct {
	rows map[string][]byte // by key or, with none, by id
	// records counts them by version and mode, such as "2 live", and changes by version and change.
	records, changes map[string]int64
}

// fold fails at a record that comes twice, restates what has not changed, or is not marked as what it is.
func (s *shop) fold(topic string) folded {
	s.Helper()
	f := folded{map[string][]byte{}, map[string]int64{}, map[string]int64{}}
	ids := map[string]string{}
	for _, record := range servers.ReadCommitted(s, topic) {
		headers := map[string]string{}
		for _, header := range record.Headers {
			headers[header.Key] = string(header.Value)
		}
		id, version, mode, change := headers["reprise-id"], headers["reprise-version"], headers["reprise-mode"], headers["reprise-change"]
		key := cmp.Or(string(record.Key), id)
		held, kind := f.rows[key], "changed"
		if held == nil {
			kind = "added"
		} else if record.Value == nil {
			kind = "removed"
		}
		switch {
		case len(id) != 32 || id != cmp.Or(ids[key], id), bytes.Equal(held, record.Value), headers["reprise-previous"] != string(held),
			mode == "restate" && change != kind, mode != "restate" && (change != "" || kind != "added"):
			s.Fatalf("key %s held %q with id %q, and then got %q with %v", key, held, ids[key], record.Value, headers)
		case change != "":
			f.changes[version+" "+change]++
		}
		f.records[version+" "+mode]++
		if f.rows[key], ids[key] = record.Value, id; record.Value == nil {
			delete(f.rows, key)
		}
	}
	return f
}

func (f folded) lines() (lines []byte) {
	for _, row := range f.rows {
		lines = append(append(lines, row...), '\n')
	}
	return lines
}

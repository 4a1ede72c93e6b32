package correction

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise/reprise/internal/disk"
)

// A record is a row's values as text, without those that are NULL. A number has one spelling, whatever its type.
type record map[string]string

func (r record) pick(columns ...string) string {
	values := make([]string, len(columns))
	for i, column := range columns {
		values[i] = r[column]
	}
	return strings.Join(values, "|")
}

// side returns the query's columns that have a prefix, without it.
func (r record) side(prefix string) record {
	values := record{}
	for column, value := range r {
		if name, has := strings.CutPrefix(column, prefix); has && !strings.HasPrefix(name, "reprise_") && !strings.HasPrefix(name, "previous_") {
			values[name] = value
		}
	}
	return values
}

func (r record) set(column, value string) {
	if number, err := strconv.ParseFloat(value, 64); err == nil && column != "reprise_id" {
		value = strconv.FormatFloat(number, 'f', -1, 64)
	}
	if value != "" {
		r[column] = strings.Replace(value, "T", " ", 1)
	}
}

func parse(name, text string) (records []record, err error) {
	if filepath.Ext(name) == ".csv" {
		lines, err := csv.NewReader(strings.NewReader(text)).ReadAll()
		for _, line := range lines[min(1, len(lines)):] {
			r := record{}
			for i, value := range line {
				r.set(lines[0][i], value)
			}
			records = append(records, r)
		}
		return records, err
	}
	for line := range strings.Lines(text) {
		var object map[string]json.RawMessage
		if err := json.Unmarshal([]byte(line), &object); err != nil {
			return nil, err
		}
		r := record{}
		for column, value := range object {
			if string(value) != "null" {
				r.set(column, strings.Trim(string(value), `"`))
			}
		}
		records = append(records, r)
	}
	return records, nil
}

// shown returns the folder that a sink's link points to.
func (s *site) shown(sink string) string {
	s.Helper()
	target, err := s.Files.Readlink(s.path("out", sink, "current"))
	s.check(err)
	return s.path("out", sink, target)
}

// files returns the rows of each file in a folder whose name has a prefix, in order.
func (s *site) files(folder, prefix string) (names []string, rows [][]record) {
	s.Helper()
	listed, err := s.Files.List(folder)
	if !errors.Is(err, fs.ErrNotExist) {
		s.check(err)
	}
	for _, name := range slices.Sorted(slices.Values(listed)) {
		if extension := filepath.Ext(name); strings.HasPrefix(name, prefix) && (extension == ".csv" || extension == ".jsonl") {
			text, err := s.readFile(filepath.Join(folder, name))
			s.check(err)
			records, err := parse(name, text)
			s.check(err)
			names, rows = append(names, name), append(rows, records)
		}
	}
	return names, rows
}

// messages returns the rows and corrections that a sink shows, in the order in
// which it got them. A file of corrections is named after how many came before it.
func (s *site) messages(sink string) (all []record) {
	s.Helper()
	folder := s.shown(sink)
	_, parts := s.files(folder, "part-")
	rows := slices.Concat(parts...)
	names, corrections := s.files(filepath.Join(folder, "corrections"), "")
	for i, name := range names {
		position, err := strconv.Atoi(strings.TrimFunc(name, func(c rune) bool { return c < '0' || c > '9' }))
		between := position - len(all)
		if s.check(err); between < 0 || between > len(rows) {
			s.Fatalf("sink %s: %s follows %d messages, with %d rows left", sink, name, len(all), len(rows))
		}
		all, rows = slices.Concat(all, rows[:between], corrections[i]), rows[between:]
	}
	return append(all, rows...)
}

// fold applies messages as a strict consumer would. Unless keys recur, a row may not come twice.
func fold(messages []record, key []string, recurs bool) ([]record, error) {
	held := map[string]record{}
	for i, m := range messages {
		change, before := m["reprise_change"], m.side("previous_")
		id := m.pick(key...)
		if change == "removed" && key[0] != "reprise_id" {
			id = before.pick(key...)
		}
		var fault string
		switch old, present := held[id]; {
		case present && (change == "added" || change == "" && !recurs):
			fault = "doubles a row"
		case change == "" || change == "added":
		case !present:
			fault = "corrects a row that is not there"
		case !agree(old.side(""), before):
			fault = "has the wrong previous value"
		}
		if fault != "" {
			return nil, fmt.Errorf("message %d %s: %v, over %v", i, fault, m, held[id])
		}
		if held[id] = m; change == "removed" {
			delete(held, id)
		}
	}
	return slices.Collect(maps.Values(held)), nil
}

// isNeedless reports whether a message restates a row that has not changed.
func isNeedless(m record) bool {
	return m["reprise_change"] == "changed" && maps.Equal(m.side(""), m.side("previous_"))
}

// agree reports whether two records are equal in the columns that both have.
func agree(a, b record) bool {
	for column, value := range a {
		if other, has := b[column]; has && other != value {
			return false
		}
	}
	return true
}

// output returns the contents of every file that the sinks have written.
func (s *site) output() map[string]string {
	contents := map[string]string{}
	s.check(disk.Walk(s.Files, s.path("out"), func(names []string, _ int64) {
		name := filepath.Join(names...)
		contents[name], _ = s.readFile(s.path("out", name)) // a link to a folder has none
	}))
	return contents
}

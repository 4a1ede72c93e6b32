// Package batch compares what a pipeline publishes with DuckDB's batch answer to the same SQL.
package batch

import (
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/disk/disktest"
	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/oracle"
	"github.com/reprise/reprise/tests/cases"
)

// Open returns a connection for Check, which is closed when the test ends.
func Open(t *testing.T) *sql.Conn {
	db, err := oracle.Open()
	if err != nil {
		t.Fatal(err)
	}
	conn, err := db.Conn(t.Context())
	if err != nil {
		t.Fatal(errors.Join(err, db.Close()))
	}
	t.Cleanup(func() {
		if err := errors.Join(conn.Close(), db.Close()); err != nil {
			t.Error(err)
		}
	})
	registerExactSum(t, conn)
	// Beside a sum or a count, this optimiser divides avg in doubles, which moves its last digit.
	batchRun{t: t, conn: conn}.exec("SET disabled_optimizers = 'aggregate_function_rewriter'")
	return conn
}

// Check runs a pipeline, and compares each sink with DuckDB's batch answer over
// the rows that were not set aside. It returns how many rows it compared, and
// those that were set aside.
func Check(t *testing.T, conn *sql.Conn, c cases.Case) (compared int, rejected []engine.Rejected) {
	statements := parseStatements(contentsOf(t, c.Path))
	whole := c.Finish(t, disktest.New(), cases.Schedule{Workers: 2, ChunkBytes: 1000, StepBytes: 10000})
	unexplained := recordsOf(t, whole.Rejected)
	for _, sink := range statements {
		if sink.kind != "SINK" {
			continue
		}
		setAside := setAsideFor(t, c, statements, sink, whole)
		maps.DeleteFunc(unexplained, func(r recordPlace, _ bool) bool { return setAside[r] })
		batch := batchRun{t: t, conn: conn, folder: filepath.Dir(c.Path), scratch: t.TempDir(), setAside: setAside}
		compared += compareSink(t, sink, folded(t, sink, whole.Sinks[sink.name]), batch.answer(statements, sink))
	}
	if len(unexplained) > 0 {
		t.Errorf("no sink by itself sets aside %v", unexplained)
	}
	return compared, whole.Rejected
}

func contentsOf(t *testing.T, path string) string {
	t.Helper()
	contents, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(contents)
}

type recordPlace struct {
	source, file string
	offset       int64
}

func recordsOf(t *testing.T, rows []engine.Rejected) map[recordPlace]bool {
	places := map[recordPlace]bool{}
	for _, row := range rows {
		if row.Offset == nil {
			t.Fatalf("DuckDB cannot leave out a row that a window or a join made: %s: %s", row.Raw, row.Reason)
		}
		places[recordPlace{row.Source, filepath.Base(row.File), *row.Offset}] = true
	}
	return places
}

// setAsideFor returns the records that one sink does not see. A row that is late
// for one sink still reaches the others, so the sink is run by itself, with the
// others as views. A bad value in any column that the pipeline uses hides its
// row from them all.
func setAsideFor(t *testing.T, c cases.Case, statements []statement, sink statement, whole cases.Result) map[recordPlace]bool {
	var text strings.Builder
	for _, s := range statements {
		if s.kind == "SINK" && s.name != sink.name {
			s.text = "CREATE VIEW " + s.name + " AS " + s.body
		}
		text.WriteString(s.text + ";\n")
	}
	c.Path += "." + sink.name
	cases.Write(t, c.Path, text.String())
	rows := c.Finish(t, disktest.New(), cases.Schedule{Workers: 1}).Rejected
	for _, row := range whole.Rejected {
		if strings.HasPrefix(row.Reason, "column ") {
			rows = append(rows, row)
		}
	}
	places, reported := recordsOf(t, rows), recordsOf(t, whole.Rejected)
	for place := range places {
		if !reported[place] {
			t.Errorf("sink %s by itself sets aside %v, which the whole pipeline does not report", sink.name, place)
		}
	}
	return places
}

// A batchRun computes one sink in DuckDB.
type batchRun struct {
	t               *testing.T
	conn            *sql.Conn
	folder, scratch string
	setAside        map[recordPlace]bool
}

func (b batchRun) exec(format string, args ...any) {
	b.t.Helper()
	query := fmt.Sprintf(format, args...)
	if _, err := b.conn.ExecContext(b.t.Context(), query); err != nil {
		b.t.Fatalf("%v\nin: %s", err, query)
	}
}

// answer returns what COPY writes for a sink.
func (b batchRun) answer(statements []statement, sink statement) string {
	b.exec("USE memory.main; DROP SCHEMA IF EXISTS pipeline CASCADE; CREATE SCHEMA pipeline; USE memory.pipeline")
	for _, s := range neededBy(sink, statements, map[string]bool{}) {
		if !s.isQuery() {
			records, places := b.copyInput(s)
			b.exec("CREATE VIEW %s AS %s", s.name, inputQuery(s, records, places))
			continue
		}
		// The empty query gives the columns DuckDB's names for them as written.
		query := batchQuery(s.body)
		b.exec("CREATE VIEW %s AS (FROM (%s) LIMIT 0) UNION ALL (%s)", s.name, query, withExactSums(query))
	}
	path, format, marks := filepath.Join(b.scratch, "answer"), "FORMAT json", ""
	if sink.isCSV() {
		format = "FORMAT csv, " + sink.csvOptions(" ")
	}
	if sink.options["marks"] == "true" {
		marks = ", 1 AS reprise_version, 'backfill' AS reprise_mode, 'ID' AS reprise_id"
	}
	b.exec("COPY (SELECT *%s FROM %s) TO '%s' (%s)", marks, sink.name, path, format)
	return contentsOf(b.t, path)
}

// neededBy returns a statement, after those that it reads. A source that a sink
// does not read still has its bad rows, which DuckDB could not open.
func neededBy(s statement, all []statement, seen map[string]bool) (needed []statement) {
	seen[s.name] = true
	for _, other := range all {
		read := regexp.MustCompile(`(?i)(FROM|JOIN|TABLE|(?:TUMBLE|HOP|CUMULATE|SESSION)\(|,)\W*\b` + other.name + `\b`)
		if s.isQuery() && !seen[other.name] && read.MatchString(s.body) {
			needed = append(needed, neededBy(other, all, seen)...)
		}
	}
	return append(needed, s)
}

// DuckDB reads a JSON number through a double, and keeps every digit only of a string.
var longDecimal = regexp.MustCompile(`(": ?)(-?\d{14,}\.\d+)`)

// copyInput writes the records that were not set aside to one file, and where
// each came from to another. The files of a CSV source must share a header.
func (b batchRun) copyInput(s statement) (recordsPath, placesPath string) {
	pattern := filepath.Join(b.folder, s.options["path"])
	if info, err := os.Stat(pattern); err == nil && info.IsDir() {
		pattern = filepath.Join(pattern, "*")
	}
	paths, err := filepath.Glob(pattern)
	if err != nil {
		b.t.Fatal(err)
	}
	kept, places := []string{}, []string{"place_offset,place_partition,place_file\n"}
	for partition, path := range paths {
		var offset int64
		for i, record := range splitRecords(s, contentsOf(b.t, path)) {
			if i == 0 && s.hasHeader() {
				if partition == 0 {
					kept = append(kept, record)
				}
			} else if !b.setAside[recordPlace{s.name, filepath.Base(path), offset}] {
				kept = append(kept, strings.TrimSuffix(record, "\n")+"\n")
				places = append(places, fmt.Sprintf("%d,%d,%s\n", offset, partition, strings.TrimPrefix(path, b.folder+"/")))
			}
			offset += int64(len(record))
		}
	}
	recordsPath, placesPath = filepath.Join(b.scratch, s.name+".records"), filepath.Join(b.scratch, s.name+".places")
	records := strings.Join(kept, "")
	if !s.isCSV() {
		records = longDecimal.ReplaceAllString(records, `$1"$2"`)
	}
	cases.Write(b.t, recordsPath, records)
	cases.Write(b.t, placesPath, strings.Join(places, ""))
	return recordsPath, placesPath
}

func (s statement) hasHeader() bool { return s.isCSV() && s.options["header"] != "false" }

// splitRecords cuts text after each line break that no CSV quote encloses.
func splitRecords(s statement, text string) (records []string) {
	for line := range strings.Lines(text) {
		if last := len(records) - 1; last >= 0 && s.isCSV() && strings.Count(records[last], `"`)%2 == 1 {
			records[last] += line
		} else {
			records = append(records, line)
		}
	}
	return records
}

var (
	markID = regexp.MustCompile(`[0-9a-f]{32}("}|)\n$`)
	// DuckDB's JSON drops a decimal's trailing zeros, and leaves NaN and Infinity bare.
	jsonDifference = regexp.MustCompile(`(\.\d+?)0+([,\]}])|"(NaN|-?Infinity)"`)
)

// compareSink compares rows as text, and counts them. A batch answer has no order, so it sorts them.
func compareSink(t *testing.T, sink statement, parts []string, answer string) int {
	want, got := splitRecords(sink, answer), []string{}
	header := 0
	if sink.hasHeader() {
		header = 1
	}
	for _, part := range parts {
		records := splitRecords(sink, part)
		cases.SameLines(t, "the header of "+sink.name, records[:header], want[:header])
		got = append(got, records[header:]...)
	}
	want = want[header:]
	if sink.options["marks"] == "true" {
		seen := map[string]bool{}
		for i, record := range got {
			id := markID.FindString(record)
			if seen[id] {
				t.Errorf("sink %s repeats a reprise_id: %s", sink.name, record)
			}
			seen[id], got[i] = true, markID.ReplaceAllString(record, "ID$1\n")
		}
	}
	for _, records := range [][]string{got, want} {
		for i, record := range records {
			if !sink.isCSV() {
				records[i] = jsonDifference.ReplaceAllString(record, "$1$2$3")
			}
		}
		slices.Sort(records)
	}
	cases.SameLines(t, "sink "+sink.name+", sorted, against DuckDB", got, want)
	return len(got)
}

//go:build servers

package outage_test

import (
	"bytes"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/reprise/reprise/oracle"
)

var results = []struct{ table, topic, columns, query string }{{
	"revenue", "REVENUE", "{window_start: 'TIMESTAMP', merchant: 'VARCHAR', n: 'BIGINT', total: 'DECIMAL(38,2)'}",
	"SELECT time_bucket(INTERVAL '10' SECOND, ts), merchant, count(*), sum(amount) FROM orders GROUP BY ALL",
}, {
	"paid", "PAID", "{order_id: 'BIGINT', payment_id: 'BIGINT', merchant: 'VARCHAR', amount: 'DECIMAL(12,2)', paid_at: 'TIMESTAMP'}",
	`SELECT o.order_id, p.payment_id, o.merchant, o.amount, p.ts FROM orders o LEFT JOIN payments p
	 ON o.order_id = p.order_id AND p.ts BETWEEN o.ts AND o.ts + INTERVAL '20' SECOND`,
}}

// compareWithDuckDB reads the input and the sinks with kcat and psql, which share no code with Reprise.
func (s *shop) compareWithDuckDB(produced int) {
	db, err := oracle.Open()
	must(s.T, err)
	defer db.Close()
	create := func(table, query string) (rows int) {
		must(s.T, db.QueryRow("CREATE TABLE "+table+" AS "+query).Scan(&rows))
		return rows
	}
	create("orders", s.fromTopic("ORDERS", produced, "{order_id: 'BIGINT', ts: 'TIMESTAMP', merchant: 'VARCHAR', amount: 'DECIMAL(12,2)'}"))
	create("payments", s.fromTopic("PAYMENTS", produced, "{payment_id: 'BIGINT', order_id: 'BIGINT', ts: 'TIMESTAMP'}"))
	committed := 0
	for _, result := range results {
		rows := create(result.table, result.query)
		committed += rows
		s.Logf("DuckDB has %d rows of %s", rows, result.table)
		create(result.table+"_topic", s.fromTopic(result.topic, rows, result.columns))
		text := s.output("psql", "--no-psqlrc", "--csv", "--command", "TABLE "+result.table, os.Getenv("POSTGRES_URL"))
		create(result.table+"_table", fmt.Sprintf("FROM read_csv('%s', header = true, columns = %s)", s.save(text), result.columns))
		for _, sink := range []string{result.table + "_topic", result.table + "_table"} {
			s.requireNoSurplus(db, sink, result.table)
			s.requireNoSurplus(db, result.table, sink)
		}
	}
	s.Logf("%d records were in transactions that kills cut short", int(s.sent.Load())-committed)
}

// fromTopic returns a query of a topic's committed records. It waits for as many as are due, because a commit shows a little after it returns.
func (s *shop) fromTopic(variable string, due int, columns string) string {
	for deadline := time.Now().Add(patience / 4); ; {
		text := s.output("kcat", "-C", "-e", "-q", "-b", os.Getenv("KAFKA_BROKERS"), "-t", s.topics[variable], "-o", "beginning",
			"-X", "isolation.level=read_committed", "-X", "fetch.wait.max.ms=20")
		if found := bytes.Count(text, []byte("\n")); found >= due || time.Now().After(deadline) {
			if found != due {
				s.Errorf("%s has %d records, want %d", variable, found, due)
			}
			return fmt.Sprintf("FROM read_json('%s', format = 'newline_delimited', columns = %s)", s.save(text), columns)
		}
	}
}

func (s *shop) save(text []byte) string {
	path := filepath.Join(s.TempDir(), "rows")
	must(s.T, os.WriteFile(path, text, 0o600))
	return path
}

// requireNoSurplus reports the rows that one table has and the other lacks, duplicates counted.
func (s *shop) requireNoSurplus(db *sql.DB, table, other string) {
	var count int
	var example sql.NullString
	query := fmt.Sprintf("SELECT count(*), min(extra::VARCHAR) FROM (FROM %s EXCEPT ALL FROM %s) extra", table, other)
	must(s.T, db.QueryRow(query).Scan(&count, &example))
	if count > 0 {
		s.Errorf("%s has %d rows that %s lacks, such as %s", table, count, other, example.String)
	}
}

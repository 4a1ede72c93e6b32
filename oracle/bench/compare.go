package main

import (
	"database/sql"
	"errors"
	"fmt"
	"strings"
)

// compare checks that two globs of CSV files hold the same rows, in any order,
// and returns how many. Fields are compared as text, so no cast hides a difference.
func compare(db *sql.DB, reprise, duckdb string) (rows int64, err error) {
	_, err = db.Exec("CREATE OR REPLACE TABLE reprise AS " + readText(reprise) +
		"; CREATE OR REPLACE TABLE duckdb AS " + readText(duckdb))
	if err == nil {
		err = fold(db)
	}
	if err != nil {
		return 0, err
	}
	if err := errors.Join(surplus(db, "reprise", "duckdb"), surplus(db, "duckdb", "reprise")); err != nil {
		return 0, err
	}
	if err := db.QueryRow("SELECT count(*) FROM duckdb").Scan(&rows); err != nil {
		return 0, err
	}
	if rows == 0 {
		return 0, errors.New("both results are empty, which proves nothing")
	}
	return rows, nil
}

func readText(glob string) string {
	return fmt.Sprintf(`FROM read_csv(%s, header = true, all_varchar = true, allow_quoted_nulls = false,
		delim = ',', quote = '"', escape = '"', comment = '', skip = 0)`, quoted(glob))
}

func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// surplus reports the rows that one table has and the other lacks, duplicates counted.
func surplus(db *sql.DB, table, other string) error {
	var count int64
	var example sql.NullString
	query := fmt.Sprintf("SELECT count(*), min(extra::VARCHAR) FROM (FROM %s EXCEPT ALL FROM %s) extra", table, other)
	if err := db.QueryRow(query).Scan(&count, &example); err != nil {
		return err
	}
	if count > 0 {
		return fmt.Errorf("the results differ: %d rows only from %s, such as %s", count, table, example.String)
	}
	return nil
}

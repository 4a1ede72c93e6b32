// Package oracle checks Reprise against DuckDB. It is a module of its own
// because DuckDB needs cgo, which the product must not.
package oracle

import (
	"database/sql"
	"errors"

	_ "github.com/duckdb/duckdb-go/v2" // registers the driver
)

// Open returns an empty in-memory DuckDB whose time zone is UTC.
func Open() (*sql.DB, error) {
	db, err := sql.Open("duckdb", "")
	if err != nil {
		return nil, err
	}
	if _, err := db.Exec("SET GLOBAL TimeZone = 'UTC'"); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	loadTarget = 0.5
	// encodedRows is a file in COPY's binary format. With the encoding done beforehand, no client could load faster.
	encodedRows = "orders.pgcopy"
)

// load races a pipeline from files to a table, with a key or with none, against one COPY of the same rows.
func (b flatBench) load(ctx context.Context, name, key string) error {
	conn, err := pgconn.Connect(ctx, os.Getenv("POSTGRES_URL"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx) //nolint:errcheck // every statement has ended by then
	columns, options := strings.Join(b.input.schema.orderColumns, ", "), ""
	want, err := b.encodeRows(ctx, conn, columns)
	if err != nil {
		return err
	}
	if key != "" {
		columns += ", UNIQUE NULLS NOT DISTINCT (" + key + ")"
		options = ", key = " + quoted(key)
	}
	err = b.writePipeline(name, "connector = 'file', path = '"+joinedFolder+"/*.jsonl'",
		"CREATE SINK result WITH (connector = 'postgres', url = '${POSTGRES_URL}', table = 'bench.result'"+options+") AS\nSELECT * FROM orders")
	if err != nil {
		return err
	}
	return b.race(contest{
		name: name, rows: b.input.rows / fileCount * paidFileCount, target: loadTarget, bare: []string{"copy", "bench.bare", encodedRows},
		reset: func() error { return errors.Join(removeResults(b.input.folder()), resetSchema(ctx, conn, columns)) },
		check: func() error {
			got, err := tableDigest(ctx, conn, "bench.result")
			if err == nil && got != want {
				err = fmt.Errorf("the table holds %s, and DuckDB's answer is %s", got, want)
			}
			return err
		},
	})
}

// resetSchema leaves only an empty table for the bare client. Its checkpoint spares each side the other's unwritten pages.
func resetSchema(ctx context.Context, conn *pgconn.PgConn, columns string) error {
	err := conn.Exec(ctx, "DROP SCHEMA IF EXISTS bench CASCADE; CREATE SCHEMA bench; CREATE TABLE bench.bare ("+columns+")").Close()
	return errors.Join(err, conn.Exec(ctx, "CHECKPOINT").Close())
}

// encodeRows writes encodedRows from DuckDB's reading of the input, and returns the rows' digest.
func (b flatBench) encodeRows(ctx context.Context, conn *pgconn.PgConn, columns string) (string, error) {
	if err := resetSchema(ctx, conn, columns); err != nil {
		return "", err
	}
	if err := b.writeAnswer(joinedFolder, "FROM orders ORDER BY order_id"); err != nil {
		return "", err
	}
	if err := copyFile(ctx, conn, "bench.bare", filepath.Join(b.input.folder(), duckdbResult), "FORMAT csv, HEADER"); err != nil {
		return "", err
	}
	out, err := os.Create(filepath.Join(b.input.folder(), encodedRows))
	if err != nil {
		return "", err
	}
	buffered := bufio.NewWriterSize(out, bufferBytes)
	_, err = conn.CopyTo(ctx, buffered, "COPY bench.bare TO STDOUT (FORMAT binary)")
	if err := errors.Join(err, buffered.Flush(), out.Sync(), out.Close()); err != nil {
		return "", err
	}
	return tableDigest(ctx, conn, "bench.bare")
}

// tableDigest describes a table's rows, whatever their order.
func tableDigest(ctx context.Context, conn *pgconn.PgConn, table string) (string, error) {
	results, err := conn.Exec(ctx, "SELECT format('%s rows with digest %s', count(*), sum(hash_record_extended(t, 0))) FROM "+table+" t").ReadAll()
	if err != nil {
		return "", err
	}
	return string(results[0].Rows[0][0]), nil
}

func copyFile(ctx context.Context, conn *pgconn.PgConn, table, path, options string) error {
	in, err := os.Open(path)
	if err != nil {
		return err
	}
	defer in.Close()
	_, err = conn.CopyFrom(ctx, in, "COPY "+table+" FROM STDIN ("+options+")")
	return err
}

// copyRows is the bare client.
func copyRows(table, path string) error {
	ctx := context.Background()
	conn, err := pgconn.Connect(ctx, os.Getenv("POSTGRES_URL"))
	if err != nil {
		return err
	}
	return errors.Join(copyFile(ctx, conn, table, path, "FORMAT binary"), conn.Close(ctx))
}

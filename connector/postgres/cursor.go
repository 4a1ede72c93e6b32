package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diag"
)

const (
	cursorsName  = "reprise_cursors"
	cursorFormat = 1
	// creationLock is the advisory lock under which shared tables are made: "reprise" in ASCII.
	creationLock = 0x72657072697365
	// keyedServerVersion is the first with UNIQUE NULLS NOT DISTINCT.
	keyedServerVersion = 15_00_00
)

// A regclass is an oid here, and a name in a dump, so the cursor survives a restore.
const cursorsColumns = `
	name text, version integer, format integer NOT NULL, owner text NOT NULL, session text NOT NULL,
	backend_pid integer, backend_start timestamptz, data_table regclass, data_view regclass,
	key text NOT NULL DEFAULT '', rows bigint NOT NULL DEFAULT 0, proof bigint NOT NULL DEFAULT 0,
	filled boolean NOT NULL DEFAULT false, PRIMARY KEY (name, version)`

// A cursorRow is what is stored about one version's table.
type cursorRow struct {
	connector.Cursor
	owner, session string
	table          uint32 // an oid, which is 0 until the table is made
	key            string
	filled         bool // whether the table was left with any rows
}

// claim makes the cursor ours, and whatever is missing of the table and view.
func (s *sink) claim(ctx context.Context, owner string) error {
	if err := s.provide(ctx, s.cursors, cursorsColumns); err != nil {
		return err
	}
	if err := s.evict(ctx, owner); err != nil {
		return err
	}
	err := s.alone(ctx, func() error {
		// With a row to lock, two first runs take turns like any others.
		err := s.conn.run(ctx, fmt.Sprintf(`INSERT INTO %s (name, version, format, owner, session)
			VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`, s.cursors), s.view.name, s.version, cursorFormat, owner, s.session)
		if err != nil {
			return err
		}
		// A plain read would miss a commit that is in flight.
		if err := s.readCursor(ctx, "FOR UPDATE"); err != nil {
			return err
		}
		s.expected = s.saved.session
		if err := s.prepare(ctx, owner); err != nil {
			return err
		}
		return s.conn.run(ctx, fmt.Sprintf(`UPDATE %s SET owner = $3, session = $4, backend_pid = pg_backend_pid(),
			backend_start = (SELECT backend_start FROM pg_stat_activity WHERE pid = pg_backend_pid()),
			data_table = $5::oid, data_view = to_regclass($6), key = $7, rows = $8, proof = $9, filled = $10
			WHERE name = $1 AND version = $2`, s.cursors), s.view.name, s.version, owner, s.session,
			s.saved.table, s.view.String(), s.saved.key, s.saved.Rows, int64(s.saved.Proof), s.saved.filled)
	})
	if err == nil {
		s.expected = s.session
	}
	return err
}

// alone runs a transaction while no other opens, shows or drops a version of the sink.
func (s *sink) alone(ctx context.Context, work func() error) error {
	return s.conn.transact(ctx, func() error {
		if err := s.conn.run(ctx, `SELECT pg_advisory_xact_lock($1)`, int64(xxh3.HashString(s.view.String()))); err != nil {
			return err
		}
		return work()
	})
}

// provide makes a table that the schema's sinks share, if it is missing.
func (s *sink) provide(ctx context.Context, table tableName, columns string) error {
	if found, err := s.conn.find(ctx, table); err != nil || found != 0 {
		return err
	}
	return s.conn.runAlone(ctx, fmt.Sprintf(`SELECT pg_advisory_xact_lock(%d); CREATE TABLE IF NOT EXISTS %s (%s)`, creationLock, table, columns))
}

// locate settles the schema, and so the names of the tables.
func (s *sink) locate(ctx context.Context) error {
	var hasSchema bool
	var server int
	err := s.conn.QueryRow(ctx, `SELECT chosen, EXISTS (SELECT FROM pg_namespace WHERE nspname = chosen),
		current_setting('server_version_num')::integer
		FROM coalesce(nullif($1::text, ''), current_schema()::text, '') AS chosen`, s.view.schema).
		Scan(&s.view.schema, &hasSchema, &server)
	s.table, s.cursors = s.view.ofVersion(s.version), tableName{s.view.schema, cursorsName}
	switch {
	case err != nil:
		return err
	case !hasSchema:
		return diag.New(diag.Failed, "PostgreSQL has no schema for %s", s.Shown).
			WithHint("make it with CREATE SCHEMA, or name another: table = 'schema.name'")
	case len(s.key) > 0 && server < keyedServerVersion:
		return diag.New(diag.Failed, "%s has a key, which needs PostgreSQL 15 or later", s.Shown).WithHint("upgrade the server, or remove the key")
	}
	return nil
}

// evict ends the transaction of the owner's last writer, which holds the cursor's
// lock for as long as it is paused. No timeout would end one in the middle of a COPY.
// Any other transaction in that session is spared: behind a pooler it is another program's.
func (s *sink) evict(ctx context.Context, owner string) error {
	if err := s.readCursor(ctx, ""); errors.Is(err, pgx.ErrNoRows) {
		return nil
	} else if err != nil {
		return err
	}
	s.expected = cmp.Or(s.expected, s.saved.session)
	err := s.conn.run(ctx, fmt.Sprintf(`SELECT pg_terminate_backend(a.pid) FROM %s c
		JOIN pg_stat_activity a ON a.pid = c.backend_pid AND a.backend_start = c.backend_start
		WHERE c.name = $1 AND c.version = $2 AND c.owner = $3 AND c.session = $4 AND a.backend_xid = c.xmax
		AND a.pid <> pg_backend_pid()`, s.cursors), s.view.name, s.version, owner, s.saved.session)
	if hasState(err, insufficientPrivilege) {
		return nil // then we wait for the lock
	}
	return err
}

// readCursor sets s.saved, and refuses if another process has taken our place.
func (s *sink) readCursor(ctx context.Context, locking string) error {
	var format int
	var proof int64
	c := &s.saved
	err := s.conn.QueryRow(ctx, fmt.Sprintf(`SELECT format, owner, session, coalesce(data_table::oid, 0),
		key, rows, proof, filled FROM %s WHERE name = $1 AND version = $2 %s`, s.cursors, locking), s.view.name, s.version).
		Scan(&format, &c.owner, &c.session, &c.table, &c.key, &c.Rows, &proof, &c.filled)
	c.Proof = uint64(proof)
	switch {
	case hasState(err, undefinedColumn):
		return diag.New(diag.Refused, "the %s beside %s is not a table of sinks' cursors", cursorsName, s.Shown).
			WithWay("go on", "rename it, or put the sink in another schema")
	case err != nil:
		return err
	case format != cursorFormat:
		return diag.New(diag.Refused, "the cursor of %s has format %d, and this release of Reprise reads format %d", s.Shown, format, cursorFormat).
			WithWay("go on", "use the release that wrote it")
	case s.expected != "" && c.session != s.expected && c.session != s.session:
		return s.replaced()
	}
	return nil
}

// findCursor is readCursor for a sink that is not open. With none, s.saved is zero.
func (s *sink) findCursor(ctx context.Context, locking string) error {
	s.saved = cursorRow{}
	if cursors, err := s.conn.find(ctx, s.cursors); err != nil || cursors == 0 {
		return err
	}
	if err := s.readCursor(ctx, locking); !errors.Is(err, pgx.ErrNoRows) {
		return err
	}
	return nil
}

func (s *sink) replaced() error {
	return diag.New(diag.Refused, "%w %s, or its cursor has been changed", connector.ErrTakenOver, s.Shown).
		WithHint("only one copy of a state folder may run, and only one sink may write to a table").
		WithWay("go on", "leave the other process running, or stop it and run again from its state folder")
}

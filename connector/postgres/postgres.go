// Package postgres writes results to PostgreSQL exactly once, and reads lookups from it.
package postgres

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/reprise/reprise/internal/diag"
)

const (
	// connectTimeout applies unless the URL has a connect_timeout.
	connectTimeout = 5 * time.Second
	// probeInterval is how long work may take before we ask whether the server still answers.
	probeInterval = 4 * time.Second
	closeTimeout  = time.Second
)

// settings overrides the defaults of a server, role or URL that would lose a commit, change a value's
// text, or make us wait or fail for ever. They last for one transaction, since a pooler may
// give the next one another session, and this session to another program.
const settings = `
	SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
	SELECT set_config('transaction_timeout', '0', true) WHERE current_setting('transaction_timeout', true) <> '0';
	SET LOCAL statement_timeout = 0;
	SET LOCAL lock_timeout = '5s';
	SET LOCAL idle_in_transaction_session_timeout = '20s';
	SET LOCAL TimeZone = 'UTC';
	SET LOCAL DateStyle = 'ISO, YMD';
	SET LOCAL IntervalStyle = 'postgres';
	SET LOCAL extra_float_digits = 3;
	SET LOCAL bytea_output = 'hex';
	SET LOCAL jit = off`

// The kinds of transaction.
const (
	readCommitted = "ISOLATION LEVEL READ COMMITTED"
	oneSnapshot   = "ISOLATION LEVEL REPEATABLE READ"
)

// CheckURL reports whether url says how to reach a server. The error never quotes it.
func CheckURL(url string) error {
	_, err := parseURL(url)
	return err
}

func parseURL(url string) (*pgx.ConnConfig, error) {
	if strings.TrimSpace(url) == "" {
		return nil, diag.New(diag.Invalid, "the url is empty").WithHint("write postgres://USER:PASSWORD@HOST:5432/DATABASE")
	}
	config, err := pgx.ParseConfig(url)
	if unread, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, diag.New(diag.Invalid, "cannot read a file that the url names: %w", unread.Err)
	}
	// An @ that has strayed into the host or database is the end of a password.
	if err != nil || strings.Contains(config.Host+config.Database, "@") && !strings.Contains(url, "dbname=") {
		return nil, diag.New(diag.Invalid, "the url is not a valid PostgreSQL connection string").
			WithHint("write postgres://USER:PASSWORD@HOST:5432/DATABASE; in a password, write @ as %%40, / as %%2F and %% as %%25")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "reprise"
	}
	config.RuntimeParams["client_encoding"] = "UTF8"
	// A named statement would be left in whichever session a pooler had lent.
	config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	return config, nil
}

// A connection is one session with the server.
type connection struct{ *pgx.Conn }

func connect(ctx context.Context, url string) (connection, error) {
	config, err := parseURL(url)
	if err != nil {
		return connection{}, err
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	return connection{conn}, err
}

func (c connection) run(ctx context.Context, sql string, arguments ...any) error {
	_, err := c.Exec(ctx, sql, arguments...)
	return err
}

// find returns a relation's oid, or 0 if there is none of that name.
func (c connection) find(ctx context.Context, name tableName) (oid uint32, err error) {
	err = c.QueryRow(ctx, `SELECT coalesce(to_regclass($1)::oid, 0)`, name.String()).Scan(&oid)
	return oid, err
}

// texts returns the one column of a query.
func (c connection) texts(ctx context.Context, sql string, arguments ...any) ([]string, error) {
	rows, _ := c.Query(ctx, sql, arguments...)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// transact commits if work succeeds, and otherwise rolls back.
func (c connection) transact(ctx context.Context, work func() error) error {
	return c.transactAs(ctx, readCommitted, work)
}

func (c connection) transactAs(ctx context.Context, kind string, work func() error) error {
	return pgx.BeginTxFunc(ctx, c.Conn, pgx.TxOptions{BeginQuery: beginning(kind)}, func(pgx.Tx) error { return work() })
}

func beginning(kind string) string { return "BEGIN " + kind + ";" + settings }

// runAlone runs statements in a transaction of their own.
func (c connection) runAlone(ctx context.Context, sql string) error {
	return c.transact(ctx, func() error { return c.run(ctx, sql) })
}

// close reports nothing, since whatever was committed is safe already.
func (c connection) close() {
	if c.Conn == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	_ = c.Close(ctx)
}

// watch runs work, and ends it if the server stops answering. No deadline could
// tell a slow statement from a frozen or unplugged server, but a new connection can.
func (c connection) watch(ctx context.Context, work func(context.Context) error) error {
	watched, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	probing := time.AfterFunc(probeInterval, func() { cancel(probe(watched, &c.Config().Config)) })
	defer probing.Stop()
	err := work(watched)
	if err != nil && watched.Err() != nil {
		return context.Cause(watched)
	}
	return err
}

// probe returns once the server cannot be reached, or ctx ends.
func probe(ctx context.Context, config *pgconn.Config) error {
	for {
		conn, err := pgconn.ConnectConfig(ctx, config)
		if err == nil {
			_ = conn.Close(ctx)
		} else if sqlState(err) == "" {
			return err
		}
		select {
		case <-time.After(probeInterval):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diag"
)

// The SQLSTATE codes that get a meaning of their own.
const (
	uniqueViolation       = "23505"
	dependentObjects      = "2BP01"
	insufficientPrivilege = "42501"
	undefinedColumn       = "42703"
	duplicateObject       = "42710"
	cannotCoerce          = "42846"
	undefinedTable        = "42P01"
)

// dataException is the class of errors for a value that its type cannot hold.
const dataException = "22"

// sqlState returns the code of an error that the server sent, or "".
func sqlState(err error) string {
	if sent, ok := errors.AsType[*pgconn.PgError](err); ok {
		return sent.Code
	}
	return ""
}

func hasState(err error, prefixes ...string) bool {
	state := sqlState(err)
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(state, prefix) })
}

// blamesRow reports whether the server met bad data, a constraint or a limit.
func blamesRow(err error) bool { return hasState(err, dataException, "23", "54") }

// mayPass reports whether trying again on a new connection can succeed.
func mayPass(err error) bool {
	if sqlState(err) != "" {
		// A lost connection, a standby, an idle transaction, a deadlock, a lack of
		// resources, a lock, a shutdown or recovery, and a failing disk.
		return hasState(err, "08", "25006", "25P03", "25P04", "40", "53", "55006", "55P03", "57", "58")
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		return failed.Op != "remote error" // a TLS alert, such as for a bad certificate
	}
	_, network := errors.AsType[net.Error](err)
	return network || slices.ContainsFunc([]error{
		io.EOF, io.ErrUnexpectedEOF, pgconn.ErrConnClosed, pgconn.ErrReadOnlyConnection, pgconn.ErrStandbyConnection,
	}, func(target error) bool { return errors.Is(err, target) })
}

// explain says what was being done, marks a failure that may pass, and leaves
// out the addresses that came from the URL.
func explain(ctx context.Context, action, shown string, err error) error {
	if _, worded := errors.AsType[*diag.Error](err); err == nil || worded {
		return err
	}
	cause := err
	if ctx.Err() != nil {
		cause = ctx.Err()
	} else if sqlState(err) != "" {
		cause = errors.New(describe(err))
	} else if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		cause = fmt.Errorf("cannot find the server's address: %s", lookup.Err)
	} else if failed, ok := errors.AsType[*net.OpError](err); ok {
		cause = failed.Err
	} else if errors.Is(err, context.DeadlineExceeded) {
		cause = errors.New("the server does not answer")
	} else if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		cause = errors.New("the connection was lost")
	} else if refused, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		cause = refused.Unwrap()
	}
	cause = fmt.Errorf("cannot %s %s in PostgreSQL: %w", action, shown, cause)
	if ctx.Err() != nil || mayPass(err) {
		return &connector.Unavailable{Cause: cause}
	}
	return cause
}

// describe words an error that the server sent, without COPY's line number, which depends on
// how the rows were batched.
func describe(err error) string {
	sent, _ := errors.AsType[*pgconn.PgError](err)
	message := fmt.Sprintf("%s (SQLSTATE %s)", sent.Message, sent.Code)
	if _, column, found := strings.Cut(sent.Where, ", column "); found {
		return "in column " + column + ": " + message
	}
	return message
}

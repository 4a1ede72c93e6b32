package servers

import (
	"net/url"
	"testing"

	"github.com/jackc/pgx/v5"
)

// PostgresURL returns the URL, with a password, of a new and empty database that is dropped when the test ends.
func PostgresURL(t testing.TB) string {
	t.Helper()
	server, database := variable(t, "POSTGRES_URL"), Name(t)
	address, err := url.Parse(server)
	if err != nil {
		t.Fatal("POSTGRES_URL is not a URL")
	}
	execute(t, server, "CREATE DATABASE "+database)
	t.Cleanup(func() { execute(t, server, "DROP DATABASE "+database+" WITH (FORCE)") })
	address.Path = database
	return address.String()
}

func execute(t testing.TB, server, statement string) {
	t.Helper()
	ctx, cancel := bounded()
	defer cancel()
	connection, err := pgx.Connect(ctx, server)
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close(ctx) //nolint:errcheck // the statement's outcome is already known
	if _, err := connection.Exec(ctx, statement); err != nil {
		t.Fatalf("%s: %v", statement, err)
	}
}

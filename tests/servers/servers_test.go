//go:build servers

package servers

import (
	"crypto/tls"
	"crypto/x509"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

func TestReadCommittedLeavesOutAbortedAndOpenTransactions(t *testing.T) {
	t.Parallel()
	topic := Topic(t, 2, nil)
	client := Client(t, kgo.TransactionalID(Name(t)))
	for _, value := range []string{"committed", "aborted", "open"} {
		must(t, client.BeginTransaction())
		must(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Partition: 1, Value: []byte(value)}).FirstErr())
		if value != "open" {
			must(t, client.EndTransaction(t.Context(), value == "committed"))
		}
	}
	if records := ReadCommitted(t, topic); len(records) != 1 || string(records[0].Value) != "committed" {
		t.Errorf("read %v", records)
	}
}

func TestSecureListeners(t *testing.T) {
	t.Parallel()
	secure, roots := Secure(t), x509.NewCertPool()
	authority, err := os.ReadFile(secure.CAFile)
	must(t, err)
	roots.AppendCertsFromPEM(authority)
	certificate, err := tls.LoadX509KeyPair(secure.CertFile, secure.KeyFile)
	must(t, err)
	trusting := kgo.DialTLSConfig(&tls.Config{RootCAs: roots})
	mutual := kgo.DialTLSConfig(&tls.Config{RootCAs: roots, Certificates: []tls.Certificate{certificate}})
	login := scram.Auth{User: secure.Username, Pass: secure.Password}
	for name, options := range map[string][]kgo.Opt{
		"TLS":           {kgo.SeedBrokers(secure.TLS), trusting},
		"mutual TLS":    {kgo.SeedBrokers(secure.MutualTLS), mutual},
		"PLAIN":         {kgo.SeedBrokers(secure.SASL), kgo.SASL(plain.Auth{User: login.User, Pass: login.Pass}.AsMechanism())},
		"OAUTHBEARER":   {kgo.SeedBrokers(secure.SASL), kgo.SASL(oauth.Auth{Token: secure.Token}.AsMechanism())},
		"SCRAM-SHA-256": {kgo.SeedBrokers(secure.SASL), kgo.SASL(login.AsSha256Mechanism())},
		"SCRAM-SHA-512": {kgo.SeedBrokers(secure.SASLTLS), kgo.SASL(login.AsSha512Mechanism()), trusting},
	} {
		if err := Client(t, options...).Ping(t.Context()); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestPostgresThroughAnOutage(t *testing.T) {
	t.Parallel()
	address, err := url.Parse(PostgresURL(t))
	must(t, err)
	proxy := NewProxy(t, address.Host)
	address.Host = proxy.Addr()
	connection, err := pgx.Connect(t.Context(), address.String())
	must(t, err)
	proxy.Down()
	if connection.Ping(t.Context()) == nil {
		t.Error("a connection survived the outage")
	}
	if _, err := pgx.Connect(t.Context(), address.String()); err == nil {
		t.Error("connected during the outage")
	}
	proxy.Up()
	execute(t, address.String(), "SELECT 1")
	address.User = url.UserPassword(address.User.Username(), "wrong")
	if _, err := pgx.Connect(t.Context(), address.String()); err == nil || !strings.Contains(err.Error(), "password") {
		t.Errorf("with a wrong password: %v", err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

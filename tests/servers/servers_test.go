//go:build servers

package servers

import (
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kgo"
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

func TestKcatReachesTheSecureListeners(t *testing.T) {
	t.Parallel()
	secure := Secure(t)
	authority := " ssl.ca.location=" + secure.CAFile
	login := " sasl.username=" + secure.Username + " sasl.password=" + secure.Password
	for _, listener := range []struct{ address, properties string }{
		{secure.TLS, "security.protocol=ssl" + authority},
		{secure.MutualTLS, "security.protocol=ssl ssl.certificate.location=" + secure.CertFile + " ssl.key.location=" + secure.KeyFile + authority},
		{secure.SASL, "security.protocol=sasl_plaintext sasl.mechanism=PLAIN" + login},
		{secure.SASL, "security.protocol=sasl_plaintext sasl.mechanism=SCRAM-SHA-256" + login},
		{secure.SASLTLS, "security.protocol=sasl_ssl sasl.mechanism=SCRAM-SHA-512" + login + authority},
	} {
		kcat := exec.Command("kcat", "-L", "-m", "60", "-b", listener.address)
		for property := range strings.FieldsSeq(listener.properties) {
			kcat.Args = append(kcat.Args, "-X", property)
		}
		if said, err := kcat.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", kcat, err, said)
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

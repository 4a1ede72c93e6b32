//go:build servers

package manual

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/reprise/reprise/tests/servers"
)

// A pool is what the receiver needs of a *pgxpool.Pool.
type pool interface {
	Exec(ctx context.Context, sql string, arguments ...any) (pgconn.CommandTag, error)
}

// payout is the receiver that docs/correcting/effects.md shows.
func payout(verifier *standardwebhooks.Webhook, db pool, w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<20))
	if err != nil || verifier.Verify(body, r.Header) != nil {
		http.Error(w, "bad signature", http.StatusUnauthorized)
		return
	}
	// payouts.id is the primary key, so a repeat inserts nothing, and is answered like the first.
	_, err = db.Exec(r.Context(), `INSERT INTO payouts (id, merchant, net)
		VALUES ($1, $2::jsonb #>> '{data,merchant}', ($2::jsonb #>> '{data,net}')::numeric)
		ON CONFLICT (id) DO NOTHING`, r.Header.Get("webhook-id"), string(body))
	if err != nil {
		http.Error(w, "try again", http.StatusServiceUnavailable)
	}
}

func TestTheReceiverPaysOnce(t *testing.T) {
	t.Parallel()
	db, err := pgx.Connect(t.Context(), servers.PostgresURL(t))
	must(t, err)
	defer func() { must(t, db.Close(t.Context())) }()
	_, err = db.Exec(t.Context(), "CREATE TABLE payouts (id text PRIMARY KEY, merchant text, net numeric)")
	must(t, err)
	verifier, err := standardwebhooks.NewWebhook(secret)
	must(t, err)
	var turn sync.Mutex // the pool is one connection
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		turn.Lock()
		defer turn.Unlock()
		payout(verifier, db, w, r)
	}))
	defer receiver.Close()

	// Each state folder sends the same effects, under the same keys.
	const script = `cp -R "$FIXTURES"/. .
for state in first second; do
  rm -rf out
  reprise run payouts.sql --state $state --until end
  reprise effects release --state $state --yes
done
reprise status --state second --json`
	w := world{variables: []string{"PAYOUT_URL=" + receiver.URL}}
	must(t, w.run(t, "the receiver", []step{{script: script, checks: []func(string) error{prints(`"delivered": 2`)}}}))
	var paid string
	must(t, db.QueryRow(t.Context(), "SELECT string_agg(merchant || ' ' || net, ', ' ORDER BY net) FROM payouts").Scan(&paid))
	if want := "north 1212.50, south 6000.00"; paid != want {
		t.Errorf("it paid %s, and not %s", paid, want)
	}
}

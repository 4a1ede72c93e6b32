package crash_test

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/effect"
	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/internal/source"
	"github.com/reprise/reprise/tests/effects"
)

// The fixture of format 1 has read this input and called this function, so neither may change.
const (
	marketOrders = 72
	refundSchema = `{"type":"record","name":"refund","fields":[{"name":"id","type":"long"},{"name":"ts","type":{"type":"long","logicalType":"timestamp-millis"}}]}`
)

func orderTime(id int) time.Time { return time.Date(2024, 1, 1, 0, 0, 10*id, 0, time.UTC) }

func order(id int) string {
	at, amount := orderTime(id), fmt.Sprintf("%d.%02d", id*37%90, id*11%100)
	switch id % 23 {
	case 13:
		at = at.Add(-2 * time.Minute)
	case 17:
		amount = `"free"`
	}
	return fmt.Sprintf(`{"id":%d,"ts":"%s","k":"%c","amount":%s}`+"\n", id, at.Format(time.DateTime), "aabacbb"[id%7], amount)
}

// refund returns the one that is made with an order. It is for an earlier order, at times a much earlier one.
func refund(id int) []byte {
	return binary.AppendVarint(binary.AppendVarint([]byte{0, 0, 0, 0, 1}, int64(id-1-id*id%19)), orderTime(id).UnixMilli()+1)
}

// A market is the pipeline in testdata/market.sql, and the servers around it.
type market struct {
	estate
	broker   *broker
	registry string
	// asked counts the schemas that the registry has given out.
	asked *atomic.Int64
}

func newMarket(t *testing.T, files disk.FS) market {
	t.Helper()
	m := market{estate: estate{newSite(t.TempDir(), files)}, broker: newBroker(t), asked: new(atomic.Int64)}
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		m.asked.Add(1)
		_ = json.NewEncoder(w).Encode(map[string]any{"id": 1, "schema": refundSchema}) // the client may have gone
	}))
	t.Cleanup(registry.Close)
	variables := map[string]string{"BROKERS": m.broker.String(), "REGISTRY": registry.URL, "RECEIVER": effects.NewReceiver(t).URL, "SECRET": effects.Secret}
	m.LookupEnv = func(name string) (string, bool) { return variables[name], variables[name] != "" }
	// With the default name, the state folder can move with the SQL.
	m.registry, m.State, m.Stdout, m.CheckpointInterval = registry.URL, filepath.Join(m.folder, engine.DefaultState), io.Discard, time.Hour
	m.Functions = []reprise.Function{reprise.Recorded("score", "1", func(_ context.Context, id int64) (int64, error) { return id * id % 7, nil }, reprise.CallOptions{})}
	return m
}

// supply makes the input so many orders. The topic has lost the refunds of the first few.
func (m market) supply(t *testing.T, orders, lost int) {
	t.Helper()
	var lines []byte
	var refunds [][]byte
	for id := range orders {
		if lines = append(lines, order(id)...); id%2 == 0 {
			refunds = append(refunds, refund(id))
		}
	}
	m.broker.hold(refunds, lost/2)
	(&shop{inputs: map[string][]byte{"orders.jsonl": lines}}).growAll(t, m.folder, 1)
}

// [market.found] reads so many orders. Its candidate keeps the results up to a time, and starts from a checkpoint.
const marketRead, candidateSince = 48, "2024-01-01 00:06:00"

// found leaves v1 retired, v2 live and v3 a candidate, with windows and joins open. The
// ledger has effects that are held, delivered and, since it is paused, due.
func (m market) found(t *testing.T) {
	t.Helper()
	sql, err := os.ReadFile("testdata/market.sql")
	must(t, err)
	for i := range 4 {
		writeFile(t, m.sql(i+1), []byte(strings.Replace(string(sql), "amount + 0", fmt.Sprintf("amount + %d * (id %% 2)", i), 1)))
	}
	writeFile(t, filepath.Join(m.folder, "fees.csv"), []byte("k,fee\na,0.01\nb,0.025\nc,0\n"))
	catchUp := func(version, orders int) {
		m.supply(t, orders, 0)
		must(t, m.runVersion(t.Context(), version, source.CaughtUp))
	}
	catchUp(1, 16)
	catchUp(1, 28)
	must(t, m.reprocess(t.Context(), 2, ""))
	_, err = engine.Promote(t.Context(), m.Config, "v2", engine.PromoteOptions{})
	must(t, err)
	catchUp(2, 38)
	_, err = engine.PauseEffects(t.Context(), m.Config, nil, true)
	must(t, err)
	catchUp(2, marketRead)
	must(t, m.reprocess(t.Context(), 3, candidateSince))
}

// discard leaves a decision, which nothing else records, at the end of the ledger's log.
func (m market) discard(t *testing.T) {
	t.Helper()
	selection := engine.EffectSelection{Kinds: []effect.Kind{effect.Held}, Where: "k = 'c'"}
	decision, err := engine.DiscardEffects(t.Context(), m.Config, engine.DecideOptions{EffectSelection: selection})
	if must(t, err); decision.Total == 0 {
		t.Fatal("nothing was discarded")
	}
}

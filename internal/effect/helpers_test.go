package effect

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/disk/disktest"
	"github.com/reprise/reprise/vector"
)

const name = "payout"

// A row is one of the effect payout, whose key is (day, merchant).
type row struct {
	merchant string
	day      int64
	amount   float64
	mode     string // "" for live
	identity string
}

func (r row) json() string {
	return fmt.Sprintf(`{"day":"%s","merchant":"%s","amount":%.1f}`, time.Unix(r.day*86400, 0).UTC().Format(time.DateOnly), r.merchant, r.amount)
}

func payouts() Spec {
	return Spec{Name: name, Key: []int{0, 1}, Columns: []vector.Field{
		{Name: "day", Type: vector.Of(vector.Date)}, {Name: "merchant", Type: vector.Of(vector.Varchar)}, {Name: "amount", Type: vector.Of(vector.Double)},
	}}
}

// byMerchant keeps order within a merchant, and gives each row an id of its own.
func byMerchant() Spec {
	spec := payouts()
	spec.Key, spec.ByIdentity = []int{1}, true
	return spec
}

func batchOf(now time.Time, rows []row) *vector.Batch {
	b := vector.NewBatch(append(vector.TypesOf(payouts().Columns),
		vector.Of(vector.Integer), vector.Of(vector.Varchar), vector.Of(vector.Varchar), vector.Of(vector.Timestamp)), nil)
	b.Resize(len(rows))
	for i, r := range rows {
		if r.mode == "" {
			r.mode = "live"
		}
		c := b.Columns
		c[0].Ints[i], c[1].Strings[i], c[2].Floats[i] = r.day, r.merchant, r.amount
		c[3].Ints[i], c[4].Strings[i], c[5].Strings[i], c[6].Ints[i] = 1, r.mode, r.identity, now.UnixMicro()
	}
	return b
}

// A fixture is a ledger with one effect.
type fixture struct {
	*Ledger
	t    testing.TB
	spec Spec
	rows int64
}

func newFixture(t testing.TB, spec Spec) *fixture {
	return openFixture(t, disktest.New(), "/effects", spec)
}

func openFixture(t testing.TB, files disk.FS, folder string, spec Spec) *fixture {
	t.Helper()
	l, err := Open(files, folder, time.Now)
	must(t, err)
	t.Cleanup(func() { _ = l.Close() })
	cursor, err := l.Sink(spec).Open(t.Context(), "owner", 1)
	must(t, err)
	return &fixture{Ledger: l, t: t, spec: spec, rows: cursor.Rows}
}

// stride thins out a short run, as under the race detector, where Pebble is very slow.
func stride() int {
	if testing.Short() {
		return 5
	}
	return 1
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if got, want := fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want); got != want {
		t.Fatalf("%s:\n got %s\nwant %s", what, got, want)
	}
}

func (f *fixture) advance(rows int) connector.Cursor {
	f.rows += int64(rows)
	return connector.Cursor{Rows: f.rows, Proof: uint64(f.rows) * 7}
}

func (f *fixture) tryWrite(rows ...row) error {
	return f.Sink(f.spec).Write(f.t.Context(), []*vector.Batch{batchOf(time.Now(), rows)}, f.advance(len(rows)))
}

func (f *fixture) write(rows ...row) {
	f.t.Helper()
	must(f.t, f.tryWrite(rows...))
}

func (f *fixture) restate(kind connector.Change, rows ...row) {
	f.t.Helper()
	changes := connector.Changes{Version: 2, After: batchOf(time.Now(), rows), Before: batchOf(time.Now(), rows), Previous: f.spec.Columns}
	if !f.spec.ByIdentity {
		changes.PreviousKey = f.spec.Key
	}
	for i, r := range rows {
		changes.Kinds, changes.IDs = append(changes.Kinds, kind), append(changes.IDs, r.identity)
		for column := range f.spec.Columns {
			switch kind {
			case connector.Removed:
				changes.After.Columns[column].SetNull(i)
			case connector.Added:
				changes.Before.Columns[column].SetNull(i)
			}
		}
	}
	must(f.t, f.Sink(f.spec).(connector.Restater).Restate(f.t.Context(), changes, f.advance(len(rows))))
}

// list pages through a selection.
func (f *fixture) list(s Selection) (all []Entry) {
	f.t.Helper()
	s.Effect = name
	for after := []byte(nil); ; {
		entries, next, err := f.List(f.t.Context(), s, after, 5)
		must(f.t, err)
		if all, after = append(all, entries...), next; next == nil {
			return all
		}
	}
}

func (f *fixture) release(amendments bool) map[Kind]int64 {
	f.t.Helper()
	counts, err := f.Release(f.t.Context(), Selection{Effect: name}, amendments)
	must(f.t, err)
	return counts
}

func (f *fixture) counts() Counts { return f.Counts()[name] }

func closed() <-chan struct{} {
	drain := make(chan struct{})
	close(drain)
	return drain
}

func (f *fixture) drain(d Dispatching) {
	f.t.Helper()
	must(f.t, f.Dispatch(f.t.Context(), name, d, closed()))
}

// dispatch runs a dispatcher until stop is called.
func (f *fixture) dispatch(d Dispatching) (stop func()) {
	ctx, cancel := context.WithCancel(f.t.Context())
	done := make(chan error, 1)
	go func() { done <- f.Dispatch(ctx, name, d, nil) }()
	stop = sync.OnceFunc(func() {
		cancel()
		must(f.t, <-done)
	})
	f.t.Cleanup(stop)
	return stop
}

// A receiver notes the deliveries that answer, if it is set, accepts.
type receiver struct {
	answer   func(context.Context, connector.Delivery) error
	mutex    sync.Mutex
	attempts int
	accepted []connector.Delivery
}

func (r *receiver) Deliver(ctx context.Context, d connector.Delivery) (err error) {
	if r.answer != nil {
		err = r.answer(ctx, d)
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.attempts++; err == nil {
		r.accepted = append(r.accepted, d)
	}
	return err
}

func (*receiver) Close() error { return nil }

func (r *receiver) seen() (attempts int, accepted []connector.Delivery) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.attempts, slices.Clone(r.accepted)
}

// numbered returns rows from one number to another, which take turns among some merchants.
func numbered(from, to, merchants int) (rows []row) {
	for n := from; n < to; n++ {
		rows = append(rows, row{merchant: fmt.Sprint("m", n%merchants), amount: float64(n), identity: fmt.Sprint(n)})
	}
	return rows
}

package effect

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/connector/webhook"
)

const secret = "whsec_c2lnbmluZyBrZXkgZm9yIHRoZSB0ZXN0cw=="

var errDown = errors.New("down")

// simulate runs a test on a clock that moves only when everything is waiting.
func simulate(t *testing.T, test func(t *testing.T, f *fixture)) {
	synctest.Test(t, func(t *testing.T) { test(t, newFixture(t, byMerchant())) })
}

func TestAnOutageIsProbedAndItsEndIsSeen(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		rows, up := numbered(0, 3000, 1000), time.Now().Add(10*time.Minute)
		got := &receiver{answer: func(context.Context, connector.Delivery) error {
			if time.Now().Before(up) {
				return errDown
			}
			return nil
		}}
		var health []error
		f.write(rows...)
		f.drain(Dispatching{Receiver: got, Concurrency: 16, Health: func(err error) { health = append(health, err) }})
		if failures, late := got.attempts-len(rows), time.Since(up); failures > 650 || late > 2*time.Second {
			t.Errorf("%d failures in ten minutes, and done %s after them", failures, late)
		}
		expect(t, "health", []error{health[0], health[len(health)-1]}, []error{errDown, nil})
		expectOnceInOrder(t, got.accepted, rows)
	})
}

func TestBackoffGrowsAndBusyIsHonoured(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		var times []time.Time
		f.write(row{})
		f.drain(Dispatching{Receiver: &receiver{answer: func(context.Context, connector.Delivery) error {
			switch times = append(times, time.Now()); len(times) {
			case 15:
				return &connector.Busy{Cause: errDown, For: time.Minute}
			case 16:
				return nil
			}
			return errDown
		}}})
		first, late, asked := times[1].Sub(times[0]), times[14].Sub(times[13]), times[15].Sub(times[14])
		if first < firstPause/2 || first > 2*firstPause || late < longestPause/2 || late > longestPause || asked != time.Minute {
			t.Errorf("pauses of %s, %s and %s", first, late, asked)
		}
	})
}

func TestFailingKeysBlockNoOthers(t *testing.T) {
	for _, merchants := range []int{1, 1000} {
		simulate(t, func(t *testing.T, f *fixture) {
			var mended atomic.Bool
			got := &receiver{answer: func(_ context.Context, d connector.Delivery) error {
				if !mended.Load() && !strings.Contains(string(d.Data), "good") {
					return errDown
				}
				return nil
			}}
			rows := numbered(0, 5500, merchants)
			for i := 5000; i < len(rows); i++ {
				rows[i].merchant = "good" + rows[i].identity
			}
			f.write(rows...)
			stop := f.dispatch(Dispatching{Receiver: got, Concurrency: 4})
			time.Sleep(3 * time.Minute)
			expect(t, "counts", f.counts(), Counts{Due: 5000, Delivered: 500})
			stop()
			mended.Store(true)
			f.drain(Dispatching{Receiver: got, Concurrency: 4})
			expect(t, "deliveries", len(got.accepted), len(rows))
			expectOnceInOrder(t, got.accepted, rows)
		})
	}
}

func TestRateCountsRetries(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		var attempts atomic.Int64
		var tried sync.Map
		f.write(numbered(0, 100, 100)...)
		start := time.Now()
		f.drain(Dispatching{Rate: 10, Concurrency: 8, Receiver: &receiver{answer: func(_ context.Context, d connector.Delivery) error {
			attempts.Add(1)
			if _, again := tried.LoadOrStore(d.ID, true); !again {
				return errDown
			}
			return nil
		}}})
		if took, least := time.Since(start), time.Duration(attempts.Load()-1)*time.Second/10; took < least-time.Millisecond || took > least+5*time.Second {
			t.Errorf("%d requests took %s", attempts.Load(), took)
		}
	})
}

func TestAReceiverThatFailsEveryFirstAttemptIsNotTakenForDown(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		var tried sync.Map
		f.write(numbered(0, 200, 200)...)
		start := time.Now()
		f.drain(Dispatching{Concurrency: 16, Receiver: &receiver{answer: func(_ context.Context, d connector.Delivery) error {
			if _, again := tried.LoadOrStore(d.ID, true); !again {
				return errDown
			}
			return nil
		}}})
		if took := time.Since(start); took > 20*time.Second {
			t.Errorf("200 deliveries took %s of simulated time", took)
		}
	})
}

func TestOldRowsAreHeldUntilReleased(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		got := &receiver{}
		f.write(numbered(0, 100, 50)...)
		f.drain(Dispatching{MaxAge: 5 * time.Second, Receiver: &receiver{answer: func(context.Context, connector.Delivery) error { return errDown }}})
		f.write(numbered(100, 110, 50)...)
		time.Sleep(time.Minute)
		f.drain(Dispatching{MaxAge: 5 * time.Second, Receiver: got})
		expect(t, "counts", f.counts(), Counts{Held: 110})
		expect(t, "reason", f.list(Selection{})[0].Reason, reasonTooOld)
		f.release(false)
		f.drain(Dispatching{MaxAge: 5 * time.Second, Receiver: got})
		expectOnceInOrder(t, got.accepted, numbered(0, 110, 50))
	})
}

func slowly(pause time.Duration) *receiver {
	return &receiver{answer: func(ctx context.Context, _ connector.Delivery) error {
		select {
		case <-time.After(pause):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}}
}

func TestPauseAndResume(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		got := slowly(time.Second)
		f.write(numbered(0, 40, 40)...)
		stop := f.dispatch(Dispatching{Receiver: got, Concurrency: 4})
		time.Sleep(1500 * time.Millisecond)
		must(t, f.SetPaused(name, true))
		attempts, _ := got.seen()
		time.Sleep(time.Minute)
		expect(t, "attempts", attempts, 8)
		expect(t, "paused", f.counts(), Counts{Due: 32, Delivered: 8, Paused: true})
		must(t, f.SetPaused(name, false))
		time.Sleep(500 * time.Millisecond)
		stop()
		expect(t, "stopped", f.counts(), Counts{Due: 28, Delivered: 12})
		must(t, f.SetPaused(name, true))
		f.drain(Dispatching{Receiver: got})
		expect(t, "drained", f.counts().Due, 28)
	})
}

func TestAStopAbandonsAStalledRequest(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		f.write(row{})
		stop := f.dispatch(Dispatching{Receiver: slowly(time.Hour)})
		synctest.Wait()
		start := time.Now()
		stop()
		expect(t, "wait", time.Since(start), grace)
		expect(t, "counts", f.counts(), Counts{Due: 1})
	})
}

func TestWhatIsDiscardedInFlightMayStillArrive(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		f.write(numbered(0, 3, 1)...)
		f.dispatch(Dispatching{Receiver: slowly(time.Second)})
		synctest.Wait()
		_, err := f.Discard(t.Context(), Selection{Effect: name, Kinds: []Kind{Due}})
		must(t, err)
		time.Sleep(time.Minute)
		expect(t, "counts", f.counts(), Counts{Delivered: 1, Discarded: 2})
	})
}

func TestAnUnreliableWebhookGetsEverything(t *testing.T) {
	verifier, err := standard.NewWebhook(secret)
	must(t, err)
	var mutex sync.Mutex
	var accepted []connector.Delivery
	random := rand.New(rand.NewPCG(1, 1))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var message struct{ Data json.RawMessage }
		body, err := io.ReadAll(r.Body)
		if err := errors.Join(err, verifier.Verify(body, r.Header), json.Unmarshal(body, &message)); err != nil {
			t.Error(err)
		}
		mutex.Lock()
		defer mutex.Unlock()
		luck := random.IntN(30)
		switch {
		case strings.Contains(string(body), `"amount":0.0`):
			http.Error(w, "nothing to pay", http.StatusUnprocessableEntity)
		case luck == 0:
			w.WriteHeader(http.StatusBadGateway)
		default:
			if accepted = append(accepted, connector.Delivery{ID: r.Header.Get("webhook-id"), Data: message.Data}); luck == 1 {
				panic(http.ErrAbortHandler)
			}
		}
	}))
	defer server.Close()
	to := webhook.New(webhook.Config{URL: server.URL, Secret: secret})
	defer to.Close()
	f, rows := newFixture(t, byMerchant()), numbered(0, 300, 50)
	f.write(rows...)
	f.drain(Dispatching{Receiver: to, Concurrency: 8})
	mutex.Lock()
	defer mutex.Unlock()
	expectOnceInOrder(t, accepted, rows[1:])
	expect(t, "counts", f.counts(), Counts{Delivered: 299, Parked: 1})
	expect(t, "reason", f.list(Selection{Kinds: []Kind{Parked}})[0].Reason, "the receiver answered 422 Unprocessable Entity: nothing to pay")
}

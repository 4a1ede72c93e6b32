package effect

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/connector/webhook"
	"github.com/reprise/reprise/internal/disk"
)

const benchConcurrency = 16

// measure reports the processor time of work, which other programs disturb less than they do the clock.
func measure(b *testing.B, unit string, work func()) {
	used := func() int64 {
		var usage syscall.Rusage
		must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	before := used()
	work()
	b.ReportMetric(float64(used()-before)/float64(b.N), unit+"-ns/op")
}

func (f *fixture) fill(n int, mode string) {
	for from := 0; from < n; from += 8192 {
		rows := numbered(from, min(from+8192, n), 100_000)
		for i := range rows {
			rows[i].mode = mode
		}
		f.write(rows...)
	}
}

type sieve struct{}

func (sieve) Deliver(context.Context, connector.Delivery) error { return nil }

func (sieve) Close() error { return nil }

// BenchmarkLedger takes b.N effects through every operation.
func BenchmarkLedger(b *testing.B) {
	f, all := openFixture(b, disk.System(), b.TempDir(), byMerchant()), Selection{Effect: name}
	measure(b, "hold", func() { f.fill(b.N, "backfill") })
	measure(b, "release", func() { f.release(false) })
	measure(b, "dispatch", func() { f.drain(Dispatching{Receiver: sieve{}, Concurrency: benchConcurrency}) })
	measure(b, "count", func() {
		counts, _, err := f.Count(b.Context(), all)
		must(b, err)
		expect(b, "delivered", counts[Delivered], int64(b.N))
	})
	measure(b, "prune", func() { must(b, f.Prune(b.Context(), name, f.rows)) })
}

func BenchmarkOpenAndClose(b *testing.B) {
	folder := b.TempDir()
	for b.Loop() {
		f := openFixture(b, disk.System(), folder, byMerchant())
		f.write(numbered(int(f.rows), int(f.rows)+10, 10)...)
		must(b, f.Close())
	}
}

// BenchmarkDelivery compares a bare client with writing, signing, sending and recording.
func BenchmarkDelivery(b *testing.B) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	defer server.Close()
	live := func(b *testing.B, to connector.Receiver) {
		defer to.Close()
		f := openFixture(b, disk.System(), b.TempDir(), byMerchant())
		measure(b, "cpu", func() {
			stop := f.dispatch(Dispatching{Receiver: to, Concurrency: benchConcurrency})
			for f.fill(b.N, "live"); f.counts().Due > 0; {
				time.Sleep(time.Millisecond)
			}
			stop()
		})
	}
	b.Run("ledger alone", func(b *testing.B) { live(b, sieve{}) })
	b.Run("webhook", func(b *testing.B) { live(b, webhook.New(webhook.Config{URL: server.URL, Secret: secret})) })
	b.Run("bare client", func(b *testing.B) {
		client, body := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: benchConcurrency}}, []byte(row{}.json())
		defer client.CloseIdleConnections()
		var sent atomic.Int64
		var group errgroup.Group
		measure(b, "cpu", func() {
			for range benchConcurrency {
				group.Go(func() (err error) {
					for err == nil && sent.Add(1) <= int64(b.N) {
						var response *http.Response
						if response, err = client.Post(server.URL, "application/json", bytes.NewReader(body)); err == nil {
							err = response.Body.Close()
						}
					}
					return err
				})
			}
			must(b, group.Wait())
		})
	})
}

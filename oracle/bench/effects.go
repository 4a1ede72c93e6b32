package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

const (
	deliveryTarget      = 0.5
	deliveryConcurrency = 16
	maxDeliveries       = 200_000
	ledgerMemory        = 256 // MiB
	bodiesFile          = "bodies.jsonl"
)

// An effectShape is a measurement of effects. It returns its row of the table, from the count on.
type effectShape func(b effectBench) (string, error)

func effectShapes() []shape {
	return []shape{{name: "effects", ofEffects: effectBench.deliver}, {name: "ledger", ofEffects: effectBench.fillLedger}}
}

// An effectBench is a pipeline with one signed effect for each row, and its receiver.
type effectBench struct {
	options
	folder, url string
	*receiver
}

// A receiver counts requests, and copies their bodies while it has somewhere to put them.
type receiver struct {
	requests atomic.Int64
	bodies   atomic.Pointer[bufio.Writer]
	writing  sync.Mutex
}

func (r *receiver) ServeHTTP(_ http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	if bodies := r.bodies.Load(); bodies != nil {
		r.writing.Lock()
		defer r.writing.Unlock()
		_, _ = bodies.Write(append(bytes.TrimSpace(body), '\n')) // Flush reports a failure
	}
	r.requests.Add(1)
}

func runEffectShapes(o options) error {
	b := effectBench{options: o, folder: filepath.Join(o.data, "effects"), receiver: &receiver{}}
	server := httptest.NewServer(b.receiver)
	defer server.Close()
	b.url, b.runs = server.URL, min(o.runs, maxSlowRuns)
	fmt.Printf("\nOn %s, with the receiver on the same cores.\n\n", machine())
	fmt.Println("| shape | effects | Reprise | bare client | ratio | target | met |")
	fmt.Println("|---|--:|--:|--:|--:|---|---|")
	for _, s := range o.effectShapes {
		row, err := s.ofEffects(b)
		if err := errors.Join(err, os.RemoveAll(b.folder)); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		fmt.Printf("| %s | %s |\n", s.name, row)
	}
	return nil
}

// prepare leaves a pipeline that has never run, and has no input.
func (b effectBench) prepare() error {
	b.requests.Store(0)
	sql := fmt.Sprintf(`CREATE SOURCE orders (order_id BIGINT, merchant VARCHAR, amount DECIMAL(12,2))
WITH (connector = 'file', path = 'orders*.csv', format = 'csv');
CREATE EFFECT payout WITH (connector = 'webhook', url = '%s', secret = 'whsec_c2lnbmVkIGZvciB0aGUgYmVuY2ggYWxvbmUu', key = 'order_id', concurrency = %d) AS
SELECT * FROM orders;
`, b.url, deliveryConcurrency)
	return errors.Join(os.RemoveAll(b.folder), os.MkdirAll(b.folder, 0o777), os.WriteFile(filepath.Join(b.folder, "payout.sql"), []byte(sql), 0o666))
}

// writeFile creates a file in the folder, and has it filled.
func (b effectBench) writeFile(name string, fill func(*bufio.Writer) error) error {
	file, err := os.Create(filepath.Join(b.folder, name))
	if err != nil {
		return err
	}
	w := bufio.NewWriter(file)
	return errors.Join(fill(w), w.Flush(), file.Close())
}

func (b effectBench) writeOrders(count int) error {
	return b.writeFile("orders.csv", func(w *bufio.Writer) error {
		_, err := w.WriteString("order_id,merchant,amount\n")
		for id := 0; id < count && err == nil; id++ {
			_, err = fmt.Fprintf(w, "%d,merchant-%d,%d.%02d\n", firstOrderID+id, id%merchantCount, id%997, id%100)
		}
		return err
	})
}

func (b effectBench) command(line string) (sample, error) {
	return measure(b.folder, b.reprise, strings.Fields(line)...)
}

func (b effectBench) run() (sample, error) { return b.command("run payout.sql --until caught-up") }

// received requires so many requests since the last look.
func (b effectBench) received(want int) error {
	if got := b.requests.Swap(0); got != int64(want) {
		return fmt.Errorf("the receiver got %d requests, not %d", got, want)
	}
	return nil
}

// deliver races a run, from input to the last answer, against a client that posts its bodies. A warm-up collects those.
func (b effectBench) deliver() (string, error) {
	count := min(b.rows, maxDeliveries)
	var samples [2][]sample
	for run := range b.runs + 1 {
		err := b.prepare()
		if err == nil {
			_, err = b.run() // the first start, after which all input is live
		}
		if err := errors.Join(err, b.writeOrders(count)); err != nil {
			return "", err
		}
		if run == 0 {
			err := b.writeFile("../"+bodiesFile, func(w *bufio.Writer) error {
				b.bodies.Store(w)
				defer b.bodies.Store(nil)
				_, err := b.run()
				return errors.Join(err, b.received(count))
			})
			if err != nil {
				return "", err
			}
			continue
		}
		for i, side := range [2]func() (sample, error){b.run, func() (sample, error) { return child(b.data, "post", b.url, bodiesFile) }} {
			cost, err := side()
			if err := errors.Join(err, b.received(count)); err != nil {
				return "", err
			}
			samples[i] = append(samples[i], cost)
		}
	}
	reprise, bare := medians(samples[0]), medians(samples[1])
	ratio := bare.wall / reprise.wall
	rate := func(s sample) string { return fmt.Sprintf("%.0f/s, CPU %.2f s", float64(count)/s.wall, s.cpu) }
	return fmt.Sprintf("%d | %s | %s | %.0f%% | %.0f%% | %s", count, rate(reprise), rate(bare), 100*ratio, 100*deliveryTarget, verdict(ratio >= deliveryTarget)),
		os.Remove(filepath.Join(b.data, bodiesFile))
}

// postBodies is the bare client: it posts each line of a file.
func postBodies(url, path string) error {
	lines, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: deliveryConcurrency}}
	bodies := bytes.Split(bytes.TrimSpace(lines), []byte("\n"))
	var group errgroup.Group
	for first := range deliveryConcurrency {
		group.Go(func() error {
			for i := first; i < len(bodies); i += deliveryConcurrency {
				response, err := client.Post(url, "application/json", bytes.NewReader(bodies[i]))
				if err == nil {
					err = response.Body.Close()
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// fillLedger measures memory while a backfill is recorded, counted and released. The default -rows gives 10 million effects.
func (b effectBench) fillLedger() (string, error) {
	count := b.rows / 4 * 5
	if err := errors.Join(b.prepare(), b.writeOrders(count)); err != nil {
		return "", err
	}
	var costs []string
	var peak float64
	for _, step := range []struct{ name, line, says string }{
		{"record", "run payout.sql --until caught-up", ""},
		{"count", "effects release --dry-run --json", "total"},
		{"release", "effects release --yes --detach --json", "due"},
	} {
		cost, err := b.command(step.line)
		if err != nil {
			return "", err
		}
		if said := strings.Join(strings.Fields(cost.output), ""); step.says != "" && !strings.Contains(said, fmt.Sprintf("%q:%d,", step.says, count)) {
			return "", fmt.Errorf("%s does not cover %d effects: %s", step.line, count, said)
		}
		peak, costs = max(peak, cost.peak), append(costs, fmt.Sprintf("%s %.0f MiB, %.1f s", step.name, cost.peak, cost.wall))
	}
	return fmt.Sprintf("%d | %s | | | under %d MiB | %s", count, strings.Join(costs, "; "), ledgerMemory, verdict(peak < ledgerMemory)), b.received(0)
}

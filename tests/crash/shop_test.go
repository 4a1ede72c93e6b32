// Package crash_test kills Reprise, cuts its power and damages its files, and
// requires the bytes of an unbroken run or a clear refusal.
package crash_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// shopSQL has a window over a lookup join, a full interval join and a
// row-by-row sink. Each source is one file that never goes idle, so the results
// do not depend on when their bytes arrive.
const shopSQL = `
CREATE SOURCE orders (id BIGINT, ts TIMESTAMP, merchant VARCHAR, amount DECIMAL(12,2),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND)
WITH (connector = 'file', path = 'orders.jsonl', format = 'json', idle_timeout = '1 day', horizon = '2 days');

CREATE SOURCE payments (id BIGINT, ts TIMESTAMP, method VARCHAR,
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND)
WITH (connector = 'file', path = 'payments.jsonl', format = 'json', idle_timeout = '1 day', horizon = '2 days');

CREATE LOOKUP merchants (merchant VARCHAR PRIMARY KEY, fee DECIMAL(5,4))
WITH (connector = 'file', path = 'merchants.csv', format = 'csv');

CREATE SINK revenue WITH (connector = 'file', path = 'out/revenue', format = 'csv') AS
SELECT window_start, o.merchant, count(*) AS n, sum(amount * (1 - fee)) AS net, avg(amount::DOUBLE) AS mean, max(id) AS newest
FROM TUMBLE(orders, ts, INTERVAL '1' MINUTE) o JOIN merchants m ON o.merchant = m.merchant
GROUP BY window_start, o.merchant;

CREATE SINK paid WITH (connector = 'file', path = 'out/paid', format = 'json') AS
SELECT o.id, o.amount, p.id AS payment, p.method
FROM orders o FULL JOIN payments p ON o.id = p.id AND p.ts BETWEEN o.ts AND o.ts + INTERVAL '20' SECOND;

CREATE SINK copied WITH (connector = 'file', path = 'out/copied', format = 'csv', part_rows = '%d') AS
SELECT id, ts, merchant, amount FROM orders;
`

var sinkNames = []string{"revenue", "paid", "copied"}

// A shop is a pipeline and its input.
type shop struct {
	sql    string
	inputs map[string][]byte // the sources' files
}

// newShop makes so many orders, two seconds apart, with some late and some bad.
// Padding makes a row longer without making it costlier.
func newShop(orders, partRows, padding int) *shop {
	random := rand.New(rand.NewPCG(1, 2))
	at := func(second int) string {
		return time.Date(2024, 1, 1, 1, 0, second, 0, time.UTC).Format(time.DateTime)
	}
	note := strings.Repeat("x", padding)
	var placed, paid []byte
	for id := range orders {
		second, amount := 2*id-random.IntN(4), fmt.Sprintf("%d.%02d", random.IntN(500), random.IntN(100))
		switch id % 37 {
		case 11:
			second -= 90
		case 19:
			amount = `"free"`
		case 29:
			placed = append(placed, "{cut off\n"...)
		}
		placed = fmt.Appendf(placed, `{"id":%d,"ts":"%s","merchant":"m%d","amount":%s,"note":"%s"}`+"\n", id, at(second), random.IntN(merchants), amount, note)
		// Most payments are for a recent order, and some are for one too long ago.
		if random.IntN(4) > 0 {
			paid = fmt.Appendf(paid, `{"id":%d,"ts":"%s","method":"card%d"}`+"\n", id-random.IntN(13), at(2*id+1), random.IntN(9))
		}
	}
	return &shop{fmt.Sprintf(shopSQL, partRows), map[string][]byte{"orders.jsonl": placed, "payments.jsonl": paid}}
}

const merchants = 24

// install writes the shop to a new folder, with so many percent of its input.
func (s *shop) install(t *testing.T, percent int) (folder string) {
	t.Helper()
	folder = t.TempDir()
	fees := []byte("merchant,fee\n")
	for merchant := range merchants {
		fees = fmt.Appendf(fees, "m%d,0.0%d\n", merchant, merchant)
	}
	writeFile(t, filepath.Join(folder, "merchants.csv"), fees)
	writeFile(t, filepath.Join(folder, "shop.sql"), []byte(s.sql))
	for name := range s.inputs {
		s.grow(t, folder, name, float64(percent)/100)
	}
	return folder
}

// grow appends to an input until it holds a share of its bytes, wherever in a
// line that falls.
func (s *shop) grow(t *testing.T, folder, name string, share float64) {
	t.Helper()
	file, err := os.OpenFile(filepath.Join(folder, name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(t, err)
	info, err := file.Stat()
	must(t, err)
	end := max(info.Size(), int64(min(share, 1)*float64(len(s.inputs[name]))))
	_, err = file.Write(s.inputs[name][info.Size():end])
	must(t, err)
	must(t, file.Close())
}

func (s *shop) growAll(t *testing.T, folder string, share float64) {
	t.Helper()
	for name := range s.inputs {
		s.grow(t, folder, name, share)
	}
}

func writeFile(t *testing.T, path string, data []byte) {
	t.Helper()
	must(t, os.WriteFile(path, data, 0o600))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// scaled returns full, or short under -short.
func scaled(full, short int) int {
	if testing.Short() {
		return short
	}
	return full
}

// output is the bytes of each part that readers see, by "sink/part".
type output map[string][]byte

// between checks that o holds all that before did, and is a prefix of final.
func (o output) between(before, final output) error {
	for name, shown := range before {
		if len(o[name]) < len(shown) {
			return fmt.Errorf("%s went from %d bytes to %d", name, len(shown), len(o[name]))
		}
	}
	for name, shown := range o {
		if want, exists := final[name]; !exists || !bytes.HasPrefix(want, shown) {
			return fmt.Errorf("%s has %d bytes that do not start an unbroken run's %d", name, len(shown), len(want))
		}
		for earlier := range final {
			if filepath.Dir(earlier) == filepath.Dir(name) && earlier < name && len(o[earlier]) != len(final[earlier]) {
				return fmt.Errorf("%s is there before %s is whole", name, earlier)
			}
		}
	}
	return nil
}

func (o output) equals(final output) error { return o.between(final, final) }

// rows counts a sink's rows.
func (o output) rows(sink string) (rows int64) {
	for name, shown := range o {
		lines := bytes.Count(shown, []byte("\n"))
		if filepath.Ext(name) == ".csv" {
			lines = max(lines-1, 0)
		}
		if filepath.Dir(name) == sink {
			rows += int64(lines)
		}
	}
	return rows
}

package effect

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/disk/disktest"
)

// story writes, releases and delivers rows from wherever the ledger has got to. It
// returns how many rows it was told are stored. They fill more than the first memtable.
func story(t *testing.T, files *disktest.Disk, rows []row, to *receiver) (stored int64, err error) {
	l, err := Open(files, "/effects", time.Now)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, l.Close()) }()
	f := &fixture{Ledger: l, t: t, spec: byMerchant()}
	cursor, err := l.Sink(f.spec).Open(t.Context(), "owner", 1)
	if err != nil {
		return 0, err
	}
	expect(t, "cursor", cursor, f.advance(int(cursor.Rows)))
	counts := f.counts()
	expect(t, "rows accounted for", counts.Due+counts.Delivered+counts.Held, cursor.Rows)
	for stored = f.rows; int(stored) < len(rows); stored = f.rows {
		if err := f.tryWrite(rows[stored : stored+10]...); err != nil {
			return stored, err
		}
	}
	if _, err := l.Release(t.Context(), Selection{Effect: name}, false); err != nil {
		return stored, err
	}
	err = l.Dispatch(t.Context(), name, Dispatching{Receiver: to, Concurrency: 3}, closed())
	if err == nil {
		expect(t, "counts", f.counts(), Counts{Delivered: int64(len(rows))})
	}
	return stored, err
}

func TestPowerCuts(t *testing.T) {
	rows := numbered(0, 40, 4)
	for i := range rows {
		if rows[i].merchant += strings.Repeat("x", 2000); i%4 == 0 {
			rows[i].mode = "backfill"
		}
	}
	whole := disktest.New()
	_, err := story(t, whole, rows, &receiver{})
	must(t, err)
	for cut := 1; cut < whole.Writes(); cut += 2 * stride() {
		t.Run(fmt.Sprint(cut), func(t *testing.T) {
			t.Parallel()
			files, got := disktest.New(), &receiver{}
			files.CutPowerAt(cut)
			stored, err := story(t, files, rows, got)
			if err != nil && !errors.Is(err, disktest.ErrPowerCut) {
				t.Fatal(err)
			}
			files = files.Reboot(uint64(cut), cut%3*50)
			after := openFixture(t, files.Reboot(0, 100), "/effects", byMerchant())
			if after.rows < stored {
				t.Fatalf("%d rows were stored, and %d are left", stored, after.rows)
			}
			must(t, after.Close())
			// The second cut falls in the recovery.
			files.CutPowerAt(cut % 40)
			if _, err := story(t, files, rows, got); err != nil && !errors.Is(err, disktest.ErrPowerCut) {
				t.Fatal(err)
			}
			_, err = story(t, files.Reboot(uint64(cut), cut%2*50), rows, got)
			must(t, err)
			expectOnceInOrder(t, got.accepted, rows)
		})
	}
}

// expectOnceInOrder checks that a receiver that drops repeated ids has the rows, in each merchant's order.
func expectOnceInOrder(t *testing.T, deliveries []connector.Delivery, rows []row) {
	t.Helper()
	merchants, want := map[string]string{}, map[string][]string{}
	for _, r := range rows {
		merchants[r.json()], want[r.merchant] = r.merchant, append(want[r.merchant], r.json())
	}
	seen, got := map[string]bool{}, map[string][]string{}
	for _, d := range deliveries {
		if merchant := merchants[string(d.Data)]; !seen[d.ID] {
			seen[d.ID], got[merchant] = true, append(got[merchant], string(d.Data))
		}
	}
	expect(t, "deliveries", got, want)
}

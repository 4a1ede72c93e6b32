package csv

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/vector"
)

var orders = []vector.Field{
	column("id", vector.BigInt), column("ts", vector.Timestamp), column("merchant", vector.Varchar), column("status", vector.Varchar),
	{Name: "amount", Type: vector.DecimalOf(12, 2)}, column("rate", vector.Double), column("agent", vector.Varchar),
}

const orderCount = 2500

// A workload is a chunk of orders, decoded once.
type workload struct {
	data    []byte
	layout  format.Layout
	decoder format.Decoder
	rows    *format.Rows
}

func newWorkload(t testing.TB, columns []vector.Field, quote string) workload {
	r := rand.New(rand.NewPCG(1, 1))
	file := []byte("id,ts,merchant,status,amount,rate,agent\n")
	for i := range orderCount {
		file = fmt.Appendf(file, strings.ReplaceAll("%d,2024-01-01 12:%02d:%02d,'m%d','%s',%d.%02d,%.3f,'Mozilla/5.0 (X11; Linux) %d'\n", "'", quote),
			1e6+i, i/60, i%60, r.IntN(1000), []string{"paid", "refunded"}[r.IntN(2)], r.IntN(500), r.IntN(100), r.Float64(), r.IntN(1e5))
	}
	in := newInput(t, columns, Options{})
	l, err := in.Layout(file, true)
	if err != nil {
		t.Fatal(err)
	}
	w := workload{file[l.Start():], l, in.NewDecoder(), format.NewRows(columns)}
	if w.decode(); len(w.rows.Records) != orderCount || len(w.rows.Bad) != 0 {
		t.Fatalf("%d rows, of which bad: %v", len(w.rows.Records), w.rows.Bad)
	}
	return w
}

func (w workload) decode() { w.decoder.Decode(w.layout, w.data, w.rows) }

func (w workload) encoder(t testing.TB) func() {
	out, err := NewOutput(orders, Options{})
	if err != nil {
		t.Fatal(err)
	}
	buffer := make([]byte, 0, 2*len(w.data))
	return func() { out.AppendRows(buffer, w.rows.Columns, 0, orderCount) }
}

func TestRowsCostNoAllocation(t *testing.T) {
	w := newWorkload(t, orders, `"`)
	if reading, writing := testing.AllocsPerRun(3, w.decode), testing.AllocsPerRun(3, w.encoder(t)); reading+writing != 0 {
		t.Errorf("reading allocates %v times, and writing %v", reading, writing)
	}
}

func BenchmarkOrders(b *testing.B) {
	plain, quoted := newWorkload(b, orders, ""), newWorkload(b, orders, `"`)
	for _, c := range []struct {
		name string
		run  func()
	}{
		{"decode", plain.decode},
		{"decode quoted", quoted.decode},
		{"decode 2 of 7", newWorkload(b, []vector.Field{orders[1], orders[4]}, "").decode},
		{"cut", func() { plain.layout.Cut(plain.data) }},
		{"cut quoted", func() { quoted.layout.Cut(quoted.data) }},
		{"encode", plain.encoder(b)},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.SetBytes(int64(len(plain.data)))
			for b.Loop() {
				c.run()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*orderCount), "ns/row")
		})
	}
}

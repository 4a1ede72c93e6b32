//go:build servers

package postgres

import (
	"bytes"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/reprise/reprise/vector"
)

// BenchmarkLoad sets the sink against a bare binary COPY of bytes that were
// encoded beforehand, into a table with the same index. The two take turns.
func BenchmarkLoad(b *testing.B) {
	const rows = 50_000
	columns := []vector.Field{field("id", vector.BigInt), field("ts", vector.Timestamp), field("merchant", vector.Varchar),
		{Name: "amount", Type: vector.DecimalOf(12, 2)}}
	lines := make([]string, rows)
	for i := range lines {
		lines[i] = fmt.Sprintf("%d|2024-01-01 00:00:%02d|merchant-%d|%d.25", i, i%60, i%1000, i%5000)
	}
	for _, c := range []struct {
		name   string
		key    []int
		staged int
	}{{"no key", nil, 0}, {"new keys", []int{0}, 0}, {"staged", []int{0}, 1 << 30}} {
		b.Run(c.name, func(b *testing.B) {
			d, batch := newDatabase(b), batchOf(b, columns, lines...)
			w := open(b, SinkConfig{URL: d.url, Table: "t", Columns: columns, Key: c.key})
			w.stagedWrites, batch.Weights = c.staged, nil
			d.run("CREATE TABLE bare (LIKE t_v1 INCLUDING ALL)")
			var ours, bare time.Duration
			for b.Loop() {
				for i := range batch.Columns[0].Ints {
					batch.Columns[0].Ints[i] += rows
				}
				encoded, err := io.ReadAll(newCopyStream(columns, []*vector.Batch{batch}, false))
				must(b, err)
				start := time.Now()
				_, err = d.conn.PgConn().CopyFrom(b.Context(), bytes.NewReader(encoded), "COPY bare FROM STDIN (FORMAT binary)")
				must(b, err)
				middle := time.Now()
				must(b, w.send(batch))
				bare, ours = bare+middle.Sub(start), ours+time.Since(middle)
			}
			b.ReportMetric(float64(b.N*rows)/ours.Seconds(), "rows/s")
			b.ReportMetric(bare.Seconds()/ours.Seconds(), "of-bare-COPY")
			b.ReportMetric(0, "ns/op")
		})
	}
}

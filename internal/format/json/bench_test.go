package json

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/vector"
)

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func instant(row int) time.Time {
	return time.Unix(1_700_000_000, 0).Add(time.Duration(row) * 37 * time.Millisecond).UTC()
}

func flatMembers(r *rand.Rand, row int) []string {
	return []string{
		fmt.Sprintf(`"order_id":%d`, 1_000_000+row),
		fmt.Sprintf(`"ts":%q`, instant(row).Format("2006-01-02 15:04:05.000")),
		fmt.Sprintf(`"merchant":"m%d"`, r.IntN(1000)),
		fmt.Sprintf(`"customer":%d`, r.IntN(200_000)),
		fmt.Sprintf(`"status":%q`, pick(r, "paid", "pending", "refunded")),
		fmt.Sprintf(`"amount":%d.%02d`, r.IntN(500), r.IntN(100)),
		fmt.Sprintf(`"currency":%q`, pick(r, "USD", "EUR")),
		fmt.Sprintf(`"quantity":%d`, 1+r.IntN(12)),
		fmt.Sprintf(`"gift":%t`, r.IntN(2) == 0),
		fmt.Sprintf(`"page":"/shop/%s/%d"`, pick(r, "kitchen", "toys", "garden-tools"), r.IntN(100_000)),
	}
}

func messyMembers(r *rand.Rand, row int) []string {
	zone := time.FixedZone("", pick(r, 0, 3600, -5*3600, 19800))
	return []string{
		fmt.Sprintf(`"id":%d`, row),
		fmt.Sprintf(`"ts":%q`, instant(row).In(zone).Format("2006-01-02T15:04:05.000Z07:00")),
		fmt.Sprintf(`"merchant":"%s%d"`, pick(r, "shop", "shop", "café", `caf\u00e9`), r.IntN(250)),
		fmt.Sprintf(`"card":{"country":%s,"tags":[%s],"geo":{"lat":%.3f,"lon":%.3f}}`, pick(r, `"DE"`, `"JP"`, "null"),
			pick(r, "", `"new"`, `"vip","web"`), r.Float64()*180-90, r.Float64()*360-180),
		fmt.Sprintf(`"amount":%s`, pick(r, "null", "7.50", "19.99", "120.00", "3.25", "1049.00")),
		fmt.Sprintf(`"note":%s`, pick(r, "null", `"say \"hi\"\nat the door"`, `"東京都 渋谷区"`, `"leave it with a neighbour"`)),
	}
}

func compact(members []string) string { return "{" + strings.Join(members, ",") + "}\n" }

// workloads are rows of about 200 bytes, of which the same three fields are used.
var workloads = []struct {
	name string
	line func(r *rand.Rand, row int) string
}{
	{"flat", func(r *rand.Rand, row int) string { return compact(flatMembers(r, row)) }},
	{"messy", func(r *rand.Rand, row int) string { return compact(messyMembers(r, row)) }},
	{"spaced", func(r *rand.Rand, row int) string {
		return strings.NewReplacer(`":`, `": `, `,"`, `, "`).Replace(compact(flatMembers(r, row)))
	}},
	{"sparse", func(r *rand.Rand, row int) string {
		var kept []string
		for _, m := range flatMembers(r, row) {
			if r.IntN(10) > 0 {
				kept = append(kept, m)
			}
		}
		return compact(kept)
	}},
	{"shuffled", func(r *rand.Rand, row int) string {
		members := flatMembers(r, row)
		r.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
		return compact(members)
	}},
	{"unique keys", func(r *rand.Rand, row int) string {
		return compact(append(flatMembers(r, row), fmt.Sprintf(`"k%d":1`, row)))
	}},
}

var workloadColumns = []vector.Field{
	{Name: "ts", Type: vector.Of(vector.Timestamp)},
	{Name: "merchant", Type: vector.Of(vector.Varchar)},
	{Name: "amount", Type: vector.DecimalOf(12, 2)},
}

// chunksOf returns chunks of 256 KB. Several of them are more than a branch
// predictor can learn by heart.
func chunksOf(line func(*rand.Rand, int) string, count int) [][]byte {
	r, row := rand.New(rand.NewPCG(1, 2)), 0
	chunks := make([][]byte, count)
	for i := range chunks {
		var chunk strings.Builder
		for ; chunk.Len() < 256<<10; row++ {
			chunk.WriteString(line(r, row))
		}
		chunks[i] = padded(chunk.String())
	}
	return chunks
}

func BenchmarkDecode(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			chunks, decoder, out := chunksOf(w.line, 16), NewInput(workloadColumns).NewDecoder(), format.NewRows(workloadColumns)
			rows, size := 0, 0
			for i := 0; b.Loop(); i++ {
				decoder.Decode(layout{}, chunks[i%len(chunks)], out)
				rows, size = rows+len(out.Records), size+len(chunks[i%len(chunks)])
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(rows), "ns/row")
			b.ReportMetric(float64(size)/float64(rows), "B/row")
		})
	}
}

func BenchmarkEncode(b *testing.B) {
	columns := append([]vector.Field{
		{Name: "order_id", Type: vector.Of(vector.BigInt)},
		{Name: "page", Type: vector.Of(vector.Varchar)},
	}, workloadColumns...)
	rows, out := decode(columns, string(chunksOf(workloads[0].line, 1)[0])), NewOutput(columns)
	var written []byte
	for b.Loop() {
		written = out.AppendRows(written[:0], rows.Columns, 0, len(rows.Records))
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(rows.Records)), "ns/row")
}

// warmingPasses over one chunk are enough to learn all of its routes.
const warmingPasses = 12

func TestNoAllocationOnceWarm(t *testing.T) {
	for _, w := range workloads[:len(workloads)-1] { // unique keys allocate until the table of leads is full
		chunk, decoder, rows := chunksOf(w.line, 1)[0], NewInput(workloadColumns).NewDecoder(), format.NewRows(workloadColumns)
		out := NewOutput(workloadColumns)
		var written []byte
		pass := func() {
			decoder.Decode(layout{}, chunk, rows)
			written = out.AppendRows(written[:0], rows.Columns, 0, len(rows.Records))
		}
		for range warmingPasses {
			pass()
		}
		if n := testing.AllocsPerRun(5, pass); n != 0 || len(rows.Bad) != 0 {
			t.Errorf("%s: %v allocations a chunk, bad rows %v", w.name, n, rows.Bad)
		}
	}
}

//go:build dist

package dist

import (
	"debug/elf"
	"debug/gosym"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

const numbersSource = `CREATE SOURCE numbers (id BIGINT, x DOUBLE, y DOUBLE, n BIGINT) WITH (connector = 'file', path = 'numbers.csv');
`

// numbers makes every pair of edge values, and then random ones of each size.
func numbers(random int) string {
	edges := []float64{math.NaN(), math.Pi, math.Pi / 2, math.MaxFloat64, math.MaxFloat32, math.Inf(1), 5e-324, 0x1p-1022,
		0, 0.5, 1, 2, 59.9999999, 709.79, 745.2, 801, 0x1p31, 0x1p53, 0x1p63, 0x1p63 / 1e6, 0x1p63 / 1e3, 0x1p64, 0x1p127, 1e38}
	for _, x := range edges[1:] {
		edges = append(edges, -x)
	}
	r := rand.New(rand.NewPCG(1, 2))
	text, id := []byte("id,x,y,n\n"), 0
	add := func(x, y float64) {
		n := int64(r.Uint64()) >> r.IntN(64)
		if id%7 == 0 {
			n = []int64{math.MaxInt64, math.MaxInt64 - 1, math.MinInt64 + 1}[r.IntN(3)]
		}
		text, id = fmt.Appendf(text, "%d,%g,%g,%d\n", id, x, y, n), id+1
	}
	for _, x := range edges {
		for _, y := range edges {
			add(x, y)
		}
	}
	pick := func() float64 {
		return math.Ldexp(2*r.Float64()-1, []int{0, 3, 10, r.IntN(140) - 70, r.IntN(2098) - 1074}[r.IntN(5)])
	}
	for range random {
		add(pick(), pick())
	}
	return string(text)
}

// floatQueries has a query for each expression that can fail, so that a row which one sets aside still reaches the others.
func floatQueries() (queries []string) {
	scalar := func(list string) { queries = append(queries, "SELECT id, "+list+" FROM numbers") }
	for name := range strings.FieldsSeq(`abs sign sqrt cbrt even exp ln log2 log10 round trunc floor ceil isnan isinf isfinite
		sin cos tan cot asin acos atan sinh cosh tanh degrees radians to_json to_timestamp to_seconds to_milliseconds`) {
		scalar(name + "(x) AS v")
	}
	for kind := range strings.FieldsSeq("BOOLEAN TINYINT SMALLINT INTEGER BIGINT HUGEINT FLOAT DECIMAL(9,2) DECIMAL(18,6) DECIMAL(38,0) DECIMAL(38,20) VARCHAR") {
		scalar(fmt.Sprintf("TRY_CAST(x AS %[1]s) AS there, TRY_CAST(x AS %[1]s)::DOUBLE AS back, TRY_CAST(x AS %[1]s)::FLOAT AS single", kind))
	}
	for expression := range strings.SplitSeq(`x + y; x - y; x * y + x; x / y; x // y; x % y; pow(x, y); pow(abs(x), y % 8); log(x, y); atan2(x, y);
		round(x, (id % 40 - 20)::INTEGER); trunc(x, (id % 40 - 20)::INTEGER); round(TRY_CAST(x AS FLOAT), 2); greatest(x, y); least(x - y, y);
		TRY_CAST(x AS FLOAT) * TRY_CAST(y AS FLOAT) + TRY_CAST(x AS FLOAT); n::FLOAT; n / 7; (n::HUGEINT * n)::DOUBLE;
		printf('%f %.3e %g', x, y, x - y); format('{:,.2f}', x / y); list_sum([x, y, x]); list_avg([x, y, x]); list_sort([x, x - y, y]);
		list_sum([x, y]) - list_max([x, y]); list_avg([n, id]); list_distinct([x, x - y, y]);
		INTERVAL '1 month 3 days 7 seconds' * x; INTERVAL '1 month 3 days 7 seconds' / x; to_microseconds(n) * x; to_microseconds(n) / x;
		to_days(id) * x; to_months(id) * x; epoch(to_microseconds(n)); epoch(to_months(id) + to_days(id) + to_microseconds(n));
		epoch(make_timestamp(n)); make_time(1, 2, x); make_timestamp(2020, 1, 2, 3, 4, x); make_timestamptz(2020, 1, 2, 3, 4, x, 'Europe/Paris');
		TRY_CAST(x || ' days' AS INTERVAL); TRY_CAST(x || ' months' AS INTERVAL); TRY_CAST(x || ' seconds' AS INTERVAL); random()`, ";") {
		scalar(expression + " AS v")
	}
	for argument := range strings.SplitSeq("x; x - y; TRY_CAST(x AS FLOAT); n; TRY_CAST(x AS DECIMAL(18,6)); TRY_CAST(x AS DECIMAL(38,10)); n::HUGEINT * id", ";") {
		for list := range strings.SplitSeq(`sum(v), avg(v); var_samp(v), var_pop(v), stddev_samp(v), stddev_pop(v); median(v), quantile_cont(v, [0.1, 0.37]);
			min(v), max(v), mode(v), quantile_disc(v, 0.3), count(DISTINCT v), approx_count_distinct(v), arg_max(id, v)`, ";") {
			queries = append(queries, fmt.Sprintf("SELECT id // 4 AS few, %s FROM (SELECT id, %s AS v FROM numbers) GROUP BY ALL", list, argument))
		}
	}
	return append(queries,
		"SELECT id // 3 AS few, quantile_cont(make_timestamp(n // 2), 0.37) AS v FROM numbers GROUP BY ALL",
		"SELECT length(id::VARCHAR) AS digits, id % 9 AS ninth, approx_count_distinct(x) AS v, stddev(x % 10) AS spread FROM numbers GROUP BY ALL",
		"SELECT x - y AS v, count(*) AS n FROM numbers GROUP BY ALL")
}

func TestFloats(t *testing.T) {
	native, foreign := builds(t)
	sql := numbersSource
	for i, query := range floatQueries() {
		sql += fmt.Sprintf("CREATE SINK q%[1]d WITH (connector = 'file', path = 'out/q%[1]d', format = 'csv') AS %s;\n", i, query)
	}
	for name, contents := range compare(t, native, foreign, results{"pipeline.sql": sql, "numbers.csv": numbers(10_000)}) {
		if lines := strings.Count(contents, "\n"); lines < 30 && strings.HasSuffix(name, ".csv") {
			t.Errorf("%s has only %d lines", name, lines)
		}
	}
	if t.Failed() {
		t.Log(sql)
	}
}

// TestNothingIsFusedUnasked reads the arm64 code for the multiply-adds that Go makes of x*y + z, which round
// once where amd64 rounds twice. Writing float64(x*y) + z prevents one.
func TestNothingIsFusedUnasked(t *testing.T) {
	const module, fusedMultiplyAdd = "github.com/reprise/reprise/", 0x1f
	file := must(elf.Open(unpack(t, "linux", "arm64")))
	defer file.Close()
	text := file.Section(".text")
	table := must(gosym.NewTable(nil, gosym.NewLineTable(must(file.Section(".gopclntab").Data()), text.Addr)))
	code, asked := must(text.Data()), 0
	for at := 0; at+4 <= len(code); at += 4 {
		if binary.LittleEndian.Uint32(code[at:])>>24 != fusedMultiplyAdd {
			continue
		}
		path, line, function := table.PCToLine(text.Addr + uint64(at))
		if function == nil || !strings.HasPrefix(function.Name, module) {
			continue
		}
		name, ours := strings.CutPrefix(path, module)
		if ours && strings.Contains(strings.Split(run(t, checkout, "git", "show", "HEAD:"+name), "\n")[line-1], "math.FMA(") {
			asked++
		} else {
			t.Errorf("%s:%d is fused, in %s", name, line, function.Name)
		}
	}
	if asked == 0 {
		t.Error("not even the calls of math.FMA were found")
	}
}

package expr

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/vector"
)

func TestOnlyNeededOperandsFail(t *testing.T) {
	n, s := Column(0, bigint), Column(1, varchar)
	b := batchOf(column(bigint, "0", "2", "NULL", "20"), column(varchar, "x", "7", "y", "NULL"))
	ratio, number := call("//", 10, n), cast(s, bigint)
	for want, e := range map[string]*Expr{
		"! 5 NULL 0":            ratio,
		"-1 5 NULL 0":           call("if", call("=", n, 0), -1, ratio),
		"false true NULL false": call("and", call("<>", n, 0), call(">", ratio, 1)),
		"! true NULL false":     call("and", call(">", ratio, 1), call("<>", n, 0)),
		"true true NULL false":  call("or", call("=", n, 0), call(">", ratio, 1)),
		"0 2 ! 20":              call("coalesce", n, number),
		"! 7 ! 1":               call("coalesce", number, 1),
		"! false ! true":        call("is null", number),
		"NULL [7] NULL NULL":    call("if", call("=", n, 2), call("list_value", number), Null()),
		"0 7 0 0":               must(Case([]*Expr{call("=", n, 2), call("<", n, 0)}, []*Expr{number, ratio}, cast(0, bigint))),
	} {
		got := outcomes(t, NewEvaluator(e), b)
		for row, outcome := range got {
			if outcome[0] == '!' {
				got[row] = "!"
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s = %q, want %s", e.Format(columnName), got, want)
		}
	}
}

func TestARowIsListedOnceWithItsFirstReason(t *testing.T) {
	b := batchOf(column(bigint, "1", "0", "0"), column(varchar, "x", "x", "1"))
	results, failures := NewEvaluator(call("%", 1, Column(0, bigint)), cast(Column(1, varchar), bigint), Column(0, bigint)).Eval(b)
	if len(failures) != 3 || results[2] != b.Columns[0] || results[0].IsNull(0) || results[1].IsNull(2) {
		t.Fatalf("got failures %v", failures)
	}
	for row, want := range []string{`"x" is not`, "1 % 0: division by zero", "1 % 0: division by zero"} {
		if failures[row].Row != row || !strings.HasPrefix(failures[row].Reason, want) {
			t.Errorf("got %v, want row %d and %s", failures[row], row, want)
		}
	}
}

// An evaluator keeps memory between batches, and none of it may show.
func TestBatchesCannotShow(t *testing.T) {
	n, s, ts := Column(0, bigint), Column(1, varchar), Column(2, timestamp)
	all := batchOf(column(bigint, "0", "2", "NULL", "9223372036854775807", "-3"), column(varchar, "UTC", "7", "a,b", "NULL", "Asia/Tokyo"),
		column(timestamp, "2024-01-01 00:59:59", "2024-01-01 01:00:00", "1969-12-31 23:30:00", "NULL", "290309-12-22 (BC) 00:00:00"))
	positive := call(">", n, 0)
	for _, e := range []*Expr{
		String("constant"), cast(Null(), bigint), call("list_value", 1, 2), call("+", n, 1),
		call("time_bucket", "7 hours", ts), call("timezone", s, ts), call("like", "7", s),
		call("if", positive, call("string_split", s, ","), call("list_value", "none")),
		call("if", positive, must(Pack([]string{"s"}, []*Expr{call("upper", s)})), Null()),
		call("if", positive, cast(call("if", call("<", n, 9), cast(n, vector.Of(vector.TinyInt)), 0), money), 1),
		call("coalesce", call("nullif", s, "7"), call("||", n, "!")), cast(call("string_split", s, ","), vector.ListOf(bigint)),
	} {
		want, ev := outcomes(t, NewEvaluator(e), all), NewEvaluator(e)
		for _, rows := range [][]int32{{3}, {4, 3, 2, 1, 0}, {}, {1, 0}, {2, 2, 2, 4, 4, 0, 1}, {0}} {
			b := vector.NewBatch([]vector.Type{bigint, varchar, timestamp}, nil)
			b.Take(all, rows)
			got := outcomes(t, ev, b)
			if !slices.EqualFunc(got, rows, func(outcome string, row int32) bool { return outcome == want[row] }) {
				t.Errorf("%s at rows %v = %q; all rows give %q", e.Format(columnName), rows, got, want)
			}
		}
	}
}

const workloadRows = 2048

type workload struct {
	name string
	expr *Expr
}

// workloads returns everyday expressions, over rows whose times all differ.
func workloads() ([]workload, *vector.Batch) {
	var values [5][]string
	for row := range workloadRows {
		mixed := row * row * 2654435761 >> 7 % 100_000
		at := time.Unix(1_700_000_000+int64(row), 0).UTC()
		for i, value := range []string{
			strconv.Itoa(mixed), []string{"paid", "refunded", "open"}[mixed%3], fmt.Sprint(mixed, "e-2"),
			at.Format(time.DateTime), at.Format("02/Jan/2006:15:04:05 -0700"),
		} {
			values[i] = append(values[i], value)
		}
	}
	n, status, amount, ts, raw := Column(0, bigint), Column(1, varchar), Column(2, money), Column(3, timestamp), Column(4, varchar)
	return []workload{
			{"compare", call(">", n, 500)},
			{"filter", call("and", call("=", status, "paid"), call(">", amount, 500))},
			{"in", call("in", status, "paid", "open")},
			{"like", call("like", status, "%fund%")},
			{"case", call("if", call(">", n, 50_000), amount, 0)},
			{"decimal", call("*", amount, call("-", 1, cast("0.025", vector.DecimalOf(5, 4))))},
			{"wide", call("*", amount, n)},
			{"to_double", call("/", amount, 3)},
			{"round", call("round", amount, 1)},
			{"time_bucket", call("time_bucket", "1 minute", ts)},
			{"add_interval", call("+", ts, "1 minute")},
			{"epoch_ms", call("epoch_ms", n)},
			{"hour", call("hour", ts)},
			{"timezone", call("timezone", "America/New_York", ts)},
			{"strptime", call("strptime", raw, "%d/%b/%Y:%H:%M:%S %z")},
			{"strftime", call("strftime", ts, "%Y-%m-%d %H")},
			{"upper", call("upper", status)},
			{"ln", call("ln", n)},
			{"guarded", call("if", call("=", status, "none"), cast(status, bigint), 0)},
		}, batchOf(column(bigint, values[0]...), column(varchar, values[1]...), column(money, values[2]...),
			column(timestamp, values[3]...), column(varchar, values[4]...))
}

func TestEverydayExpressionsDoNotAllocate(t *testing.T) {
	loads, b := workloads()
	for _, w := range loads {
		ev := NewEvaluator(w.expr)
		ev.Eval(b)
		ev.Eval(b) // an arena settles on its size in two rounds
		if allocations := testing.AllocsPerRun(5, func() { ev.Eval(b) }); allocations != 0 {
			t.Errorf("%s allocates %v times a batch", w.name, allocations)
		}
	}
}

func BenchmarkEval(b *testing.B) {
	loads, batch := workloads()
	for _, w := range loads {
		b.Run(w.name, func(b *testing.B) {
			ev := NewEvaluator(w.expr)
			for b.Loop() {
				ev.Eval(batch)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/workloadRows, "ns/row")
		})
	}
}

package interval_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/reprise/reprise/internal/operator"
	"github.com/reprise/reprise/internal/operator/interval"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/vector"
)

// A row has a NULL key for 0. Rows are made in input order, with offsets that are not.
type row struct {
	watermark, time, key, offset int64
	side                         int
}

func (r row) label() string { return fmt.Sprint(r.offset, strings.Repeat("\x00é", int(r.offset%9))) }

var (
	timestamp, integer = vector.Of(vector.Timestamp), vector.Of(vector.BigInt)
	columns            = []vector.Field{{Name: "ts", Type: timestamp}, {Name: "k", Type: integer}, {Name: "label", Type: vector.Of(vector.Varchar)}}
	orderKey           = []vector.Type{timestamp, integer}
)

func (r row) batch() *vector.Batch {
	b := vector.NewBatch(vector.TypesOf(columns), orderKey)
	b.Resize(1)
	b.Order[0].Ints[0], b.Order[1].Ints[0] = r.watermark, r.offset
	if b.Columns[0].Ints[0], b.Columns[1].Ints[0], b.Columns[2].Strings[0] = r.time, r.key, r.label(); r.key == 0 {
		b.Columns[1].SetNull(0)
	}
	return b
}

// expected joins by brute force.
func expected(node *plan.HistoryJoin, rows []row) (pairs []string) {
	for _, left := range rows {
		var latest *row
		for _, right := range rows {
			switch {
			case left.side != 0 || right.side != 1 || left.key != right.key || left.key == 0:
			case !node.Latest && node.Passing[1] && right.time < left.time:
			case !node.Latest:
				pairs = append(pairs, fmt.Sprintf("%d %q %q", max(left.time, right.time), left.label(), right.label()))
			case right.time <= left.time-int64(node.Second) && (latest == nil || right.time >= latest.time):
				latest = &right
			}
		}
		if latest != nil {
			pairs = append(pairs, fmt.Sprintf("%d %q %q", left.time, left.label(), latest.label()))
		} else if left.side == 0 && node.Kind == plan.Left {
			pairs = append(pairs, fmt.Sprintf("%d %q %q", left.time, left.label(), ""))
		}
	}
	return pairs
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// run gives the rows to an operator in short steps. Between them it may spill,
// though not early, or go on from a checkpoint with another number of workers.
func run(t *testing.T, node *plan.HistoryJoin, rows []row, random *rand.Rand) (pairs []string) {
	file, err := os.Create(filepath.Join(t.TempDir(), "spill"))
	must(t, err)
	defer file.Close()
	var spill state.Spill
	var mutex sync.Mutex
	spill.Use(file)
	open := func() *interval.History {
		inputs := []operator.Input{{Order: orderKey}, {Order: orderKey}}
		return interval.NewHistory(node, operator.Wiring{Workers: 1 + random.IntN(3), Inputs: inputs, Spill: &spill, Emit: func(_ int, b *vector.Batch) {
			mutex.Lock()
			defer mutex.Unlock()
			for i := range b.Len {
				right := ""
				if !b.Columns[1].IsNull(i) {
					right = b.Columns[1].Strings[i]
				}
				pairs = append(pairs, fmt.Sprintf("%d %q %q", b.Order[0].Ints[i], b.Columns[0].Strings[i], right))
			}
		}})
	}
	join := open()
	for number, step := range slices.Collect(slices.Chunk(rows, 40)) {
		for _, i := range random.Perm(len(step)) {
			join.Push(0, step[i].side, step[i].batch())
		}
		_, err := join.Advance(slices.Repeat([]int64{step[len(step)-1].watermark}, 2))
		must(t, err)
		switch {
		case number%3 == 0 && number > 5:
			for bucket := range state.Buckets {
				join.Spill(bucket)
			}
		case number%3 == 1:
			next := open()
			join.Tables(func(table state.Table) { must(t, next.Restore(table.Address, table.Append(nil))) })
			join = next
		}
	}
	_, err = join.Advance([]int64{vector.MaxTime, vector.MaxTime})
	must(t, err)
	must(t, spill.Err())
	return pairs
}

func TestHistory(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	rows := make([]row, 600)
	for i, offset := range random.Perm(len(rows)) {
		// Times are coarse, so that versions of a key often tie.
		watermark := int64(i - 300)
		rows[i] = row{watermark, (watermark + 15 + random.Int64N(40)) &^ 15, random.Int64N(6), int64(offset), random.IntN(2)}
	}
	for name, node := range map[string]*plan.HistoryJoin{
		"unbounded":        {},
		"right passing":    {Passing: [2]bool{false, true}, Second: 1},
		"asof":             {Latest: true, Passing: [2]bool{true, false}},
		"strict left asof": {IntervalJoin: plan.IntervalJoin{Kind: plan.Left}, Latest: true, Passing: [2]bool{true, false}, Second: 1},
	} {
		t.Run(name, func(t *testing.T) {
			side := plan.JoinSide{Input: &plan.Scan{Edge: plan.Edge{Columns: columns}}, Clock: plan.Clock{Judge: true}, Keys: []int{1}, Picks: []int{2}}
			node.Sides = [2]plan.JoinSide{side, side}
			got, want := run(t, plan.Describe(node), rows, rand.New(rand.NewPCG(3, 4))), expected(node, rows)
			slices.Sort(got)
			slices.Sort(want)
			if len(want) == 0 || !slices.Equal(got, want) {
				t.Errorf("its %d rows differ from the %d that brute force gives", len(got), len(want))
			}
		})
	}
}

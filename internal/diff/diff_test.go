package diff_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diff"
	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/vector"
)

// A row has the columns key, amount and note. Its identity is its number.
type row struct {
	key, amount, time, number int64
	note                      string // NULL if empty
	deleted                   bool
}

var bigint = vector.Of(vector.BigInt)

// sideOf reuses one batch, as a reader of a log does.
func sideOf(rows []row, keyed, unique bool, batchRows int) diff.Side {
	side := diff.Side{Unique: unique, Time: -1, From: -10, To: 5, Columns: []vector.Field{
		{Name: "key", Type: bigint}, {Name: "amount", Type: bigint}, {Name: "note", Type: vector.Of(vector.Varchar)},
	}}
	if keyed {
		side.Key = []int{0}
	}
	b := vector.NewBatch(vector.TypesOf(side.Columns), []vector.Type{vector.Of(vector.Timestamp), bigint})
	all := rows
	side.Rows, side.Rewind = int64(len(rows)), func() error {
		rows = all
		return nil
	}
	side.Read = func() (*vector.Batch, error) {
		if len(rows) == 0 {
			return nil, nil
		}
		b.Reset()
		b.Resize(min(len(rows), batchRows))
		for i, r := range rows[:b.Len] {
			b.Columns[0].Ints[i], b.Columns[1].Ints[i], b.Order[0].Ints[i], b.Order[1].Ints[i] = r.key, r.amount, r.time, r.number
			if b.Columns[2].Strings[i] = b.Columns[2].Arena.Keep(r.note); r.note == "" {
				b.Columns[2].SetNull(i)
			}
			if b.Weights = append(b.Weights, 1); r.deleted {
				b.Weights[i] = -1
			}
		}
		rows = rows[b.Len:]
		return b, nil
	}
	return side
}

func optionsFor(t testing.TB) diff.Options {
	return diff.Options{Files: disk.System(), Scratch: filepath.Join(t.TempDir(), "scratch"), Workers: 3, Samples: 3}
}

// A difference is one row of a diff.Differences.
type difference struct {
	kind          connector.Change
	before, after row // with only their columns
	number, time  int64
}

func collect(all *[]difference) func(*diff.Differences) error {
	rowOf := func(b *vector.Batch, i int) (r row) {
		if !b.Columns[0].IsNull(i) {
			r.key, r.amount = b.Columns[0].Ints[i], b.Columns[1].Ints[i]
		}
		if !b.Columns[2].IsNull(i) {
			r.note = strings.Clone(b.Columns[2].Strings[i])
		}
		return r
	}
	number := vector.NewBatch([]vector.Type{bigint}, nil)
	number.Resize(1)
	return func(d *diff.Differences) error {
		if n := len(d.Kinds); n == 0 || n > 8192 || d.Before.Len != n || d.After.Len != n {
			return fmt.Errorf("%d differences have %d and %d rows", n, d.Before.Len, d.After.Len)
		}
		for i, kind := range d.Kinds {
			state.Read([]byte(d.Identities[i]), number.Columns, 0)
			*all = append(*all, difference{kind, rowOf(d.Before, i), rowOf(d.After, i), number.Columns[0].Ints[0], d.Times[i]})
		}
		return nil
	}
}

func sortDifferences(all []difference) {
	slices.SortFunc(all, func(a, b difference) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.time, b.time),
			cmp.Compare(max(a.before.key, a.after.key), max(b.before.key, b.after.key)))
	})
}

// model compares with maps. Its summary has no names, types or samples.
func model(before, after []row, apart bool) (all []difference, s diff.Summary) {
	pairs := map[[2]int64][2]*row{}
	for side, rows := range [][]row{before, after} {
		for i, r := range rows {
			key := [2]int64{r.key}
			if apart {
				key[1] = int64(side)
			}
			pair := pairs[key]
			if pair[side] = &rows[i]; r.deleted {
				pair[side] = nil
			}
			pairs[key] = pair
		}
	}
	s.First, s.Last = vector.MaxTime, vector.MinTime
	var changed, moved, total int64
	for pair := range maps.Values(pairs) {
		var d difference
		for side, to := range []*row{&d.before, &d.after} {
			if r := pair[side]; r != nil {
				*to, d.number, d.time = row{key: r.key, amount: r.amount, note: r.note}, r.number, r.time-10
			}
		}
		switch {
		case pair == [2]*row{}:
			continue
		case pair[0] == nil:
			d.kind, s.Added = connector.Added, s.Added+1
		case pair[1] == nil:
			d.kind, s.Removed = connector.Removed, s.Removed+1
		case d.before == d.after:
			s.Unchanged++
			continue
		default:
			d.kind, s.Changed, moved = connector.Changed, s.Changed+1, moved+d.after.amount-d.before.amount
			if d.after.amount != d.before.amount {
				changed++
			}
		}
		all, total = append(all, d), total+d.after.amount-d.before.amount
		for _, r := range pair {
			if r != nil {
				s.First, s.Last = min(s.First, r.time-10), max(s.Last, r.time+5)
			}
		}
	}
	s.Columns = []diff.Column{{"amount", "BIGINT", "BIGINT", changed, strconv.FormatInt(moved, 10), strconv.FormatInt(total, 10)}}
	sortDifferences(all)
	return all, s
}

// results returns n rows in step, a few of which differ or are on one side only.
func results(random *rand.Rand, n int) (sides [2][]row) {
	for i := range int64(n) {
		r := row{key: i + 1, number: i + 1, time: i / 50, amount: random.Int64N(100) - 50, note: strings.Repeat("n\x00", random.IntN(4))}
		for side := range sides {
			switch random.IntN(40) {
			case 0:
				continue
			case 1:
				r.amount++
			case 2:
				r.note += strings.Repeat("x", random.IntN(300))
			case 3:
				r.time++
			}
			sides[side] = append(sides[side], r)
		}
	}
	return sides
}

func TestAgainstAModel(t *testing.T) {
	shuffle := func(random *rand.Rand, rows []row) {
		random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	}
	repeat := func(keys int64) func(*rand.Rand, *[2][]row) {
		return func(random *rand.Rand, sides *[2][]row) {
			for _, rows := range sides {
				for i := range rows {
					rows[i].key, rows[i].deleted = rows[i].key%keys+1, random.IntN(9) == 0
				}
			}
		}
	}
	for _, c := range []struct {
		name                 string
		keyed, unique, apart bool
		alter                func(*rand.Rand, *[2][]row)
	}{
		{"in step", false, true, false, func(*rand.Rand, *[2][]row) {}},
		{"shuffled", true, true, false, func(r *rand.Rand, s *[2][]row) { shuffle(r, s[1]) }},
		{"gaps", false, true, false, func(_ *rand.Rand, s *[2][]row) { s[0], s[1] = s[0][len(s[0])/3:], s[1][:len(s[1])/2] }},
		{"none before", false, true, false, func(_ *rand.Rand, s *[2][]row) { s[0] = nil }},
		{"none after", true, true, false, func(_ *rand.Rand, s *[2][]row) { s[1] = nil }},
		{"repeats", true, false, false, repeat(700)},
		{"no repeats", true, false, false, func(*rand.Rand, *[2][]row) {}},
		{"the last repeats the first", true, false, false, func(_ *rand.Rand, s *[2][]row) { s[1][len(s[1])-1].key = s[1][0].key }},
		{"one key", true, false, false, repeat(1)},
		{"apart", false, true, true, func(*rand.Rand, *[2][]row) {}},
		{"apart with repeats", true, false, true, repeat(700)},
	} {
		for memory, n := range map[int64]int{1: 300, 100 << 10: 3000, 0: 12000} {
			t.Run(fmt.Sprint(c.name, " in ", memory), func(t *testing.T) {
				t.Parallel()
				random := rand.New(rand.NewPCG(uint64(memory), 1))
				sides := results(random, n)
				c.alter(random, &sides)
				options := optionsFor(t)
				options.Memory, options.Apart = memory, c.apart
				compare := func(workers, batchRows int, each func(*diff.Differences) error) *diff.Summary {
					options.Workers, options.Each = workers, each
					s, err := diff.Compare(t.Context(), sideOf(sides[0], c.keyed, c.unique, batchRows), sideOf(sides[1], c.keyed, c.unique, 5000), options)
					if _, missing := os.Stat(options.Scratch); err != nil || !errors.Is(missing, fs.ErrNotExist) {
						t.Fatalf("got %v, and of the folder %v", err, missing)
					}
					return s
				}
				var got, again []difference
				summary := compare(3, 1000, nil)
				if !reflect.DeepEqual(summary, compare(1, 7, collect(&got))) || !reflect.DeepEqual(summary, compare(4, 9000, collect(&again))) {
					t.Error("the summary depends on the options")
				}
				if !slices.Equal(got, again) {
					t.Error("the order depends on the workers or the batches")
				}
				if c.apart && !slices.IsSortedFunc(got, func(a, b difference) int { return cmp.Compare(b.kind, a.kind) }) {
					t.Error("a row is added before the last is removed")
				}
				want, wantSummary := model(sides[0], sides[1], c.apart)
				if sortDifferences(got); !slices.Equal(got, want) {
					t.Errorf("got %d differences that are not the %d wanted", len(got), len(want))
				}
				checkSamples(t, summary.Samples, want)
				if summary.Samples, summary.Columns = nil, summary.Columns[1:2]; !reflect.DeepEqual(*summary, wantSummary) {
					t.Errorf("got %+v, want %+v", *summary, wantSummary)
				}
			})
		}
	}
}

func checkSamples(t *testing.T, samples []diff.Sample, all []difference) {
	var got, want []string
	for _, s := range samples {
		values := s.After
		if s.Kind == connector.Removed {
			values = s.Before
		}
		got = append(got, fmt.Sprintf("%v %d %s %t", s.Kind, s.Time, *values[0], s.Differs[1]))
	}
	for i, d := range all {
		if i < 3 || all[i-3].kind != d.kind {
			differs := d.kind == connector.Changed && d.before.amount != d.after.amount
			want = append(want, fmt.Sprintf("%v %d %d %t", d.kind, d.time, max(d.before.key, d.after.key), differs))
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got samples %q, want %q", got, want)
	}
}

func TestRowsNearlyInStepDoNotSpill(t *testing.T) {
	const n, stretch = 400_000, 40_000
	before, after := make([]row, n), make([]row, n)
	for i := range int64(n) {
		// After takes two partitions in stretches, where before alternates between them.
		within := i % (2 * stretch)
		other := i - within + within%stretch*2 + within/stretch
		before[i], after[i] = row{key: i, number: i, time: i}, row{key: other, number: other, time: i + vector.Hour}
	}
	// With no files, spilling fails.
	s, err := diff.Compare(t.Context(), sideOf(before, false, true, 100), sideOf(after, false, true, 9000), diff.Options{Memory: 64 << 20})
	if err != nil || s.Unchanged != n {
		t.Fatalf("got %+v, %v", s, err)
	}
}

func TestFailuresEndTheComparison(t *testing.T) {
	failure, rows := errors.New("failure"), results(rand.New(rand.NewPCG(1, 1)), 3000)
	failLater := func(side *diff.Side, fail func() error) {
		read, calls := side.Read, 0
		side.Read = func() (*vector.Batch, error) {
			if calls++; calls == 20 {
				if err := fail(); err != nil {
					return nil, err
				}
			}
			return read()
		}
	}
	for _, unique := range []bool{false, true} {
		for _, what := range []string{"before", "after", "panic", "each", "cancel", "folder"} {
			before, after, options := sideOf(rows[0], true, unique, 100), sideOf(rows[1], true, unique, 100), optionsFor(t)
			ctx, cancel := context.WithCancel(t.Context())
			options.Memory = 50 << 10
			want := failure.Error()
			switch what {
			case "before":
				failLater(&before, func() error { return failure })
			case "after":
				failLater(&after, func() error { return failure })
			case "panic":
				failLater(&before, func() error { panic(failure) })
			case "each":
				options.Each = func(*diff.Differences) error { return failure }
			case "cancel":
				want = context.Canceled.Error()
				failLater(&after, func() error { cancel(); return nil })
			case "folder":
				options.Scratch = filepath.Join(options.Scratch+"-file", "scratch")
				want = "cannot use " + options.Scratch
				if err := os.WriteFile(filepath.Dir(options.Scratch), nil, 0o600); err != nil {
					t.Fatal(err)
				}
			}
			_, err := diff.Compare(ctx, before, after, options)
			if _, missing := os.Stat(options.Scratch); err == nil || !strings.Contains(err.Error(), want) || missing == nil {
				t.Errorf("%s, unique %t: got %v, and of the folder %v", what, unique, err, missing)
			}
			cancel()
		}
	}
}

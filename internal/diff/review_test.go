package diff_test

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diff"
	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/disk/disktest"
	"github.com/reprise/reprise/vector"
)

var everything = diff.Filter{Kinds: [3]bool{true, true, true}, Since: vector.MinTime, Until: vector.MaxTime}

func review(t *testing.T, before, after diff.Side, options diff.Options) *diff.Summary {
	t.Helper()
	options.Timeline, options.Shelf = true, true
	s, err := diff.Compare(t.Context(), before, after, options)
	if _, missing := os.Stat(options.Scratch); err != nil || !errors.Is(missing, fs.ErrNotExist) {
		t.Fatalf("got %v, and of the folder %v", err, missing)
	}
	t.Cleanup(s.Shelf.Close)
	return s
}

func TestReviewAgainstAModel(t *testing.T) {
	for _, name := range []string{"in step", "shuffled", "the last repeats the first", "apart"} {
		t.Run(name, func(t *testing.T) {
			random, options := rand.New(rand.NewPCG(1, 2)), optionsFor(t)
			sides := results(random, 9000)
			for _, rows := range sides {
				for i := range rows {
					rows[i].time = (rows[i].time - 70) * 7 * vector.Minute
				}
			}
			switch rows := sides[1]; name {
			case "shuffled":
				random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
			case "the last repeats the first":
				rows[len(rows)-1].key = rows[0].key
			}
			var done float64
			options.Memory, options.Apart, options.Progress = 1<<20, name == "apart", func(fraction float64) { done = fraction }
			unique := name != "the last repeats the first"
			s := review(t, sideOf(sides[0], true, unique, 700), sideOf(sides[1], true, unique, 5000), options)
			if done != 1 {
				t.Errorf("the progress ends at %v", done)
			}
			want, _ := model(sides[0], sides[1], options.Apart)
			checkPages(t, random, s.Shelf, want)
			if !unique {
				sides[1] = sides[1][1:]
			}
			checkTimeline(t, s.Timeline, sides, want)
		})
	}
}

func checkPages(t *testing.T, random *rand.Rand, shelf *diff.Shelf, want []difference) {
	_, all, err := shelf.Page(everything, 0, len(want)+1)
	if err != nil || !slices.IsSortedFunc(all, func(a, b diff.Sample) int { return cmp.Compare(a.Time, b.Time) }) {
		t.Fatalf("the rows are not in order of time: %v", err)
	}
	rowOf := func(values []*string) (r row) {
		if values != nil {
			r.key, _ = strconv.ParseInt(*values[0], 10, 64)
			r.amount, _ = strconv.ParseInt(*values[1], 10, 64)
			r.note = *cmp.Or(values[2], new(""))
		}
		return r
	}
	var got []difference
	for _, s := range all {
		d := difference{kind: s.Kind, before: rowOf(s.Before), after: rowOf(s.After), time: s.Time}
		changed := s.Kind == connector.Changed
		if got = append(got, d); !slices.Equal(s.Differs, []bool{false, changed && d.before.amount != d.after.amount, changed && d.before.note != d.after.note}) {
			t.Fatalf("%+v is marked %v", d, s.Differs)
		}
	}
	if sortDifferences(got); !slices.EqualFunc(got, want, func(a, b difference) bool { b.number = 0; return a == b }) {
		t.Fatalf("got %d differences that are not the %d wanted", len(got), len(want))
	}
	for range 40 {
		filter := diff.Filter{Since: all[random.IntN(len(all)/2)].Time + random.Int64N(2), Until: all[random.IntN(len(all))].Time + random.Int64N(2)}
		for kind := range filter.Kinds {
			filter.Kinds[kind] = random.IntN(3) > 0
		}
		picked := slices.DeleteFunc(slices.Clone(all), func(s diff.Sample) bool {
			return !filter.Kinds[s.Kind] || s.Time < filter.Since || s.Time >= filter.Until
		})
		offset, limit := random.IntN(len(picked)+2), 1+random.IntN(600)
		total, page, err := shelf.Page(filter, int64(offset), limit)
		wanted := picked[min(offset, len(picked)):min(offset+limit, len(picked))]
		if err != nil || total != int64(len(picked)) || len(page)+len(wanted) > 0 && !reflect.DeepEqual(page, wanted) {
			t.Fatalf("%+v from %d: got %d of %d, want %d of %d: %v", filter, offset, len(page), total, len(wanted), len(picked), err)
		}
	}
}

func checkTimeline(t *testing.T, got *diff.Timeline, sides [2][]row, all []difference) {
	if got.Width != 10*vector.Minute || got.Start%got.Width != 0 || !slices.Equal(got.Columns, []string{"key", "amount"}) {
		t.Fatalf("the buckets start at %d, are %d wide, and sum %v", got.Start, got.Width, got.Columns)
	}
	want := make([]diff.Bucket, len(got.Buckets))
	for i := range want {
		want[i].Sums = [2][]float64{{0, 0}, {0, 0}}
	}
	want[0].Partial, want[len(want)-1].Partial = true, true
	for side, rows := range sides {
		for _, r := range rows {
			b := &want[(r.time-10-got.Start)/got.Width]
			if r.time-10 == got.Start || r.time+5 >= got.Start+int64(len(want))*got.Width {
				b.Partial = false // the row reaches the timeline's edge
			}
			b.Rows[side]++
			b.Sums[side][0] += float64(r.key)
			b.Sums[side][1] += float64(r.amount)
		}
	}
	for _, d := range all {
		want[(d.time-got.Start)/got.Width].Kinds[d.kind]++
	}
	if !reflect.DeepEqual(got.Buckets, want) || want[0].Rows == [2]int64{} || want[len(want)-1].Rows == [2]int64{} {
		t.Errorf("got buckets %v, want %v", got.Buckets, want)
	}
}

func TestOnlyABucketThatWindowsDoNotFillIsPartial(t *testing.T) {
	// Over 240 windows of a minute go into buckets of five.
	for minutes, want := range map[[2]int64][]int{{0, 300}: nil, {1, 300}: {0}, {0, 299}: {59}, {-1, 301}: {0, 61}, {1, 9}: nil} {
		var rows []row
		for start := minutes[0]; start < minutes[1]; start++ {
			rows = append(rows, row{key: start, time: (start + 1) * vector.Minute})
		}
		before, after := sideOf(rows[1:], true, true, 7), sideOf(rows[:len(rows)-1], true, true, 7)
		before.From, before.To, after.From, after.To = -vector.Minute, 0, -vector.Minute, 0
		var got []int
		for i, b := range review(t, before, after, optionsFor(t)).Timeline.Buckets {
			if b.Partial {
				got = append(got, i)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("of the minutes %v, the buckets %v are partial, want %v", minutes, got, want)
		}
	}
}

func TestReviewOfOddRows(t *testing.T) {
	long := strings.Repeat("x", diff.MaxCellBytes-1)
	rows := []row{
		{key: 1, amount: 150, time: vector.MaxTime - 1, note: long + "é"}, {key: 2, amount: 25, time: vector.MaxTime, note: long + "y"}, {key: 3, time: -1 << 61},
	}
	after := sideOf(rows, true, true, 1)
	after.Columns[1].Name = "new"
	s := review(t, sideOf(nil, true, true, 1), after, optionsFor(t))
	_, page, err := s.Shelf.Page(everything, 0, 3)
	if err != nil || page[0].Time != vector.MinTime || *page[0].After[2] != long+"y" || page[1].After[2] != nil || *page[2].After[2] != long+"…" {
		t.Errorf("got %+v, %v", page, err)
	}
	untimed := s.Timeline.Untimed
	if len(s.Timeline.Buckets) > diff.MaxBuckets || untimed.Rows != [2]int64{0, 1} || untimed.Sums[1][1] != 25 || !math.IsNaN(untimed.Sums[0][1]) {
		t.Errorf("got %d buckets, and with no time %+v", len(s.Timeline.Buckets), untimed)
	}
}

// A fullDisk says that it has next to no room.
type fullDisk struct{ disk.FS }

func (fullDisk) GetDiskUsage(string) (vfs.DiskUsage, error) {
	return vfs.DiskUsage{AvailBytes: 1 << 10}, nil
}

func TestDamageInScratchFilesIsNamed(t *testing.T) {
	rows, options := make([]row, 4000), optionsFor(t)
	for i := range rows {
		rows[i] = row{key: int64(i), note: fmt.Sprintf("%0100d", i)}
	}
	rotten := &disktest.Rotten{FS: options.Files, Folder: options.Scratch}
	options.Files, options.Memory = rotten, 1<<20
	s := review(t, sideOf(rows, true, true, 1000), sideOf(nil, true, true, 1), options)
	rotten.Begun.Store(true)
	_, _, shelfErr := s.Shelf.Page(everything, 0, 1)
	reversed := slices.Clone(rows)
	slices.Reverse(reversed)
	_, pileErr := diff.Compare(t.Context(), sideOf(rows, true, false, 1000), sideOf(reversed, true, false, 1000), options)
	for what, err := range map[string]error{"the shelf": shelfErr, "a pile": pileErr} {
		if !errors.Is(err, disk.ErrDamaged) || !strings.Contains(err.Error(), options.Scratch) {
			t.Errorf("%s: got %v", what, err)
		}
	}
}

func TestAShelfLeavesRoomOnTheDisk(t *testing.T) {
	rows, options := make([]row, 4000), optionsFor(t)
	for i := range rows {
		rows[i] = row{key: int64(i), note: fmt.Sprintf("%0500d", i)}
	}
	options.Files = fullDisk{options.Files}
	s := review(t, sideOf(rows, true, true, 1000), sideOf(nil, true, true, 1), options)
	total, last, err := s.Shelf.Page(everything, s.Removed-s.Shelf.LeftOut-1, 2)
	if err != nil || s.Removed != 4000 || s.Shelf.LeftOut == 0 || total+s.Shelf.LeftOut != s.Removed || len(last) != 1 {
		t.Errorf("of %d rows, %d are kept and %d left out: %v", s.Removed, total, s.Shelf.LeftOut, err)
	}
}

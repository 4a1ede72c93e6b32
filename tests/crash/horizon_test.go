package crash_test

import (
	"cmp"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/disk/disktest"
	"github.com/reprise/reprise/internal/source"
)

func TestOneCheckpointADayIsKeptWithinTheHorizon(t *testing.T) {
	t.Parallel()
	shop := smallShop()
	s := newSite(shop.install(t, 0), disktest.New())
	s.CheckpointInterval = time.Hour
	// The horizon is two days. Each run takes one checkpoint, and keeps those of these runs.
	var taken, manifests []string
	for run, c := range []struct {
		hour int
		kept []int
	}{
		{1, []int{0}},
		{5, []int{0, 1}},
		{9, []int{0, 2}},
		{26, []int{0, 3}},
		{30, []int{0, 3, 4}},
		{50, []int{3, 5}},
		{60, []int{3, 5, 6}},
		{80, []int{5, 7}},
	} {
		s.Now = func() time.Time { return time.Date(2024, 2, 1, c.hour, 0, 0, 0, time.UTC) }
		shop.growAll(t, s.folder, float64(run+1)/10)
		must(t, s.run(source.CaughtUp))
		names, err := s.Files.List(s.versionPath("checkpoints"))
		must(t, err)
		manifests = slices.DeleteFunc(names, func(name string) bool { return filepath.Ext(name) != ".manifest" })
		slices.Sort(manifests)
		taken = append(taken, manifests[len(manifests)-1])
		if !slices.EqualFunc(manifests, c.kept, func(name string, run int) bool { return name == taken[run] }) {
			t.Fatalf("at hour %d: kept %v, want numbers %v of %v", c.hour, manifests, c.kept, taken)
		}
	}
	// The older one that was kept is whole.
	must(t, s.Files.Remove(s.versionPath("checkpoints", manifests[1])))
	shop.growAll(t, s.folder, 1)
	must(t, cmp.Or(s.finish(s.on(disktest.New()).unbroken(t)), s.verify()))
}

package effect

import (
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/disk"
)

const (
	countsFile     = "counts"
	countsInterval = 500 * time.Millisecond
)

// Counts sums up an effect. Due counts queued deliveries, Released those of them
// that a release queued, Delivered all that were ever accepted, and Repeated the
// rows whose id had occurred before. The rest count entries.
type Counts struct {
	Due       int64 `json:"due"`
	Released  int64 `json:"released"`
	Delivered int64 `json:"delivered"`
	Held      int64 `json:"held"`
	Parked    int64 `json:"parked"`
	Missed    int64 `json:"missed"`
	Changed   int64 `json:"changed"`
	Wrong     int64 `json:"wrong"`
	Discarded int64 `json:"discarded"`
	Repeated  int64 `json:"repeated"`
	Paused    bool  `json:"paused"`
}

func (n *Counts) describe(c *codec.Coder) {
	for _, count := range [...]*int64{&n.Due, &n.Released, &n.Delivered, &n.Held, &n.Parked, &n.Missed, &n.Changed, &n.Wrong, &n.Discarded, &n.Repeated} {
		codec.Int(c, count)
	}
	codec.Bool(c, &n.Paused)
}

func (n *Counts) add(s shelf, entries int64) {
	if s != settled {
		*[...]*int64{held: &n.Held, parked: &n.Parked, missed: &n.Missed, changed: &n.Changed, wrong: &n.Wrong, discarded: &n.Discarded}[s] += entries
	}
}

// Counts returns the counts of each effect that has anything stored.
func (l *Ledger) Counts() map[string]Counts {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	counts := make(map[string]Counts, len(l.books))
	for name, b := range l.books {
		if b.stored.Load() {
			counts[name] = b.header.Load().counts
		}
	}
	return counts
}

// ReadCounts returns the counts that a ledger last saved, without opening it. It
// saves them at most twice a second, and when it is closed.
func ReadCounts(files disk.FS, folder string) (map[string]Counts, error) {
	counts := map[string]Counts{}
	err := disk.Load(files, filepath.Join(folder, countsFile), describeCounts(counts))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return counts, nil
}

func describeCounts(counts map[string]Counts) func(*codec.Coder) {
	return func(c *codec.Coder) {
		names := slices.Sorted(maps.Keys(counts))
		codec.Slice(c, &names, func(name *string, c *codec.Coder) {
			codec.String(c, name)
			n := counts[*name]
			n.describe(c)
			counts[*name] = n
		})
	}
}

func (l *Ledger) saveCounts() error {
	counts := l.Counts()
	if l.saved != nil && maps.Equal(counts, l.saved) {
		return nil
	}
	err := disk.Save(l.files, filepath.Join(l.folder, countsFile), describeCounts(counts))
	if err == nil {
		l.saved = counts
	}
	return err
}

func (l *Ledger) keepCountsSaved() {
	for {
		select {
		case <-l.changed:
		case <-l.closing:
			return
		}
		// The file is only a copy, so a failure stops nothing. Close reports one that lasts.
		if l.saveCounts() != nil {
			signal(l.changed)
		}
		select {
		case <-time.After(countsInterval):
		case <-l.closing:
			return
		}
	}
}

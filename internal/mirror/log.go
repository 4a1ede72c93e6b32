package mirror

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/blob"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/work"
)

const (
	logPrefix, dataPrefix = "log/", "data/"
	// requests is how many are under way at once, for one task.
	requests = 8
	// A record has the whole tree once so many follow the last that had, and one more for so many bytes of that.
	recordsPerBase, baseBytesPerRecord = 64, 8 << 10
)

// ErrFenced means that a later owner has written to the log. Nothing more can be made durable.
var ErrFenced = errors.New("another process has taken the pipeline over")

// A record is one object of the log. Each is created only if its number is free, so they have one
// order. A record with no base is a takeover. Those are never removed, because the owner
// before it must find its next number taken, however long it has slept.
type record struct {
	// base is the number of the last record that has the whole tree.
	base int64
	// writer is random, so that it knows its own record. Home is the local folder that it has.
	writer, home string
	changes      []change
}

func (r *record) code(c *codec.Coder) {
	codec.Int(c, &r.base)
	codec.String(c, &r.writer)
	codec.String(c, &r.home)
	codec.Slice(c, &r.changes, (*change).code)
}

func (r *record) encode(number int64) []byte { return disk.EncodeRecord(number, r.code) }

func logKey(number int64) string { return fmt.Sprintf("%s%016d", logPrefix, number) }

// patiently waits out an outage, unless the process is stopping.
func (f *Folder) patiently(attempt func(context.Context) error) error {
	began, gaveUp := time.Now(), false
	health := func(problem error) {
		if !gaveUp { // which does not end the outage
			f.Health(problem)
		}
	}
	return connector.Retry(f.lifetime, health, func() error {
		err := attempt(f.lifetime)
		tired := f.closing.Load() || work.Closed(f.Stopping) || f.Patience > 0 && time.Since(began) > f.Patience
		if outage, passing := errors.AsType[*connector.Unavailable](err); passing && tired {
			gaveUp = true
			return outage.Cause
		}
		return err
	})
}

func (f *Folder) list(prefix, after string) (objects []blob.Object, err error) {
	err = f.patiently(func(ctx context.Context) error {
		objects = nil
		for object, err := range f.Store.List(ctx, prefix, after) {
			if err != nil {
				return err
			}
			objects = append(objects, object)
		}
		return nil
	})
	return objects, err
}

// listLog returns the numbers of the records after one.
func (f *Folder) listLog(after int64) (numbers []int64, err error) {
	objects, err := f.list(logPrefix, logKey(after))
	for _, object := range objects {
		if number, err := strconv.ParseInt(strings.TrimPrefix(object.Key, logPrefix), 10, 64); err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers, err
}

func (f *Folder) readRecord(number int64) (*record, error) {
	var data []byte
	err := f.patiently(func(ctx context.Context) (err error) {
		data, _, err = f.Store.Get(ctx, logKey(number))
		return err
	})
	if err != nil {
		return nil, err
	}
	r := &record{}
	err = disk.DecodeRecord(bytes.NewReader(data), r.code)
	return r, disk.Unreadable(f.URL+"/"+logKey(number), err)
}

// append creates a record, and reports whether its number was free.
func (f *Folder) append(number int64, data []byte) (won bool, err error) {
	doubted := false
	err = f.patiently(func(ctx context.Context) error {
		_, err := f.Store.Put(ctx, logKey(number), blob.Absent, data)
		if won = err == nil; !errors.Is(err, blob.ErrConflict) {
			doubted = true
			return err
		} else if !doubted {
			return nil
		}
		// An earlier attempt may have got through.
		stored, _, err := f.Store.Get(ctx, logKey(number))
		if won = bytes.Equal(stored, data); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	return won, err
}

// catchUp applies the records that the tree lacks. The caller holds the log's mutex.
func (f *Folder) catchUp() error {
	for missing := int64(-1); ; {
		numbers, err := f.listLog(f.last.Load())
		if err != nil || len(numbers) == 0 {
			return err
		}
		// The owner removes records once a later one has the whole tree.
		last := numbers[len(numbers)-1]
		if err := f.applyRecords(numbers); !errors.Is(err, fs.ErrNotExist) {
			return err
		} else if last == missing {
			return fmt.Errorf("the copy of the state is damaged: %s", err.Error())
		}
		missing = last
	}
}

func (f *Folder) applyRecords(numbers []int64) (err error) {
	last, read := numbers[len(numbers)-1], map[int64]*record{}
	base := f.base
	for i, found := len(numbers)-1, false; i >= 0 && !found; i-- {
		r, err := f.readRecord(numbers[i])
		if err != nil {
			return err
		}
		if read[numbers[i]], found = r, r.base != 0; found {
			base = r.base
		}
	}
	first := max(base, f.last.Load()+1)
	records := make([]*record, last-first+1)
	err = work.Each(2*requests, len(records), func(_, i int) (err error) {
		if records[i] = read[first+int64(i)]; records[i] == nil {
			records[i], err = f.readRecord(first + int64(i))
		}
		return err
	})
	if err != nil {
		return err
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if base != f.base {
		f.root, f.base, f.removable = newRoot(), base, nil
	}
	for i, r := range records {
		for _, c := range r.changes {
			f.root.apply(c)
		}
		if f.lastHome = r.home; r.base != 0 {
			f.removable = append(f.removable, logKey(first+int64(i)))
		}
	}
	f.last.Store(last)
	return nil
}

// note makes a change, which the next flush sends. The caller holds the mutex.
func (f *Folder) note(c change) {
	f.dead = append(f.dead, f.root.apply(c)...)
	f.pending = append(f.pending, c)
	f.noted++
}

// flush returns once every change so far is in the log. Those who wait together share a record.
func (f *Folder) flush() error {
	f.mutex.Lock()
	wanted := f.noted
	f.mutex.Unlock()
	f.log.Lock()
	defer f.log.Unlock()
	if f.failure == nil && f.flushed < wanted {
		f.failure = f.ship()
	}
	return f.failure
}

func (f *Folder) ship() error {
	number := f.last.Load() + 1
	whole := f.base == 0 || number-f.base >= recordsPerBase+f.baseBytes/baseBytesPerRecord
	f.mutex.Lock()
	r, dead, noted := record{f.base, f.writer, f.Home, f.pending}, f.dead, f.noted
	if f.pending, f.dead = nil, nil; whole {
		r.base, r.changes = number, f.root.changes()
	}
	f.mutex.Unlock()
	data, began := r.encode(number), time.Now()
	if won, err := f.append(number, data); err != nil {
		return err
	} else if !won {
		return f.fenced()
	}
	f.confirmed.Store(&began)
	if whole {
		dead = append(dead, f.removable...)
		f.base, f.baseBytes, f.removable = number, int64(len(data)), nil
	}
	f.last.Store(number)
	f.flushed, f.removable = noted, append(f.removable, logKey(number))
	f.discard(dead)
	return nil
}

func (f *Folder) fenced() error { return fmt.Errorf("%w at %s", ErrFenced, f.URL) }

// Confirm returns nil if there was no later owner so long ago, or since.
func (f *Folder) Confirm(within time.Duration) error {
	since := time.Now().Add(-within)
	known := func() bool {
		confirmed := f.confirmed.Load()
		// The monotonic clock stands still while a machine is suspended, and the other can be set back.
		return confirmed != nil && confirmed.After(since) && confirmed.Round(0).After(since) && f.lifetime.Err() == nil
	}
	if known() {
		return nil
	}
	f.log.Lock()
	defer f.log.Unlock()
	if f.failure != nil || known() {
		return f.failure
	}
	began := time.Now()
	switch later, err := f.listLog(f.last.Load()); {
	case err != nil:
		return err
	case len(later) > 0:
		f.failure = f.fenced()
	default:
		f.confirmed.Store(&began)
	}
	return f.failure
}

// discard removes objects in the background. Any that it leaves, the next owner finds.
func (f *Folder) discard(keys []string) {
	if len(keys) > 0 {
		f.chores.Go(func() { _ = f.Store.Delete(f.lifetime, keys...) })
	}
}

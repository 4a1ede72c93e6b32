// Package effect keeps the durable ledger of effects, and dispatches the ones
// that are due.
//
// For each effect the ledger holds a queue of deliveries, and an entry for each
// id. An entry counts a delivery as sent from the moment it is queued, so an
// accepted one only leaves the queue, and only a failed one changes its entry.
package effect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/disk/fuse"
)

var errClosed = errors.New("the ledger of effects is closed")

// A Ledger records what each effect has sent and should have sent. It is safe
// for concurrent use. Once a write has failed, so does everything else.
type Ledger struct {
	db     *pebble.DB
	fuse   *fuse.Fuse
	files  disk.FS
	folder string
	now    func() time.Time

	reclaimed atomic.Int64 // the size in bytes after space was last freed

	writing sync.Mutex // held for the whole of a transaction
	changed chan struct{}
	saved   map[string]Counts // what the file of counts holds

	mutex   sync.Mutex // guards books, and orders users against closing
	books   map[string]*book
	users   sync.WaitGroup
	closing chan struct{}
}

// A book is one effect's part of the ledger.
type book struct {
	name   string
	header atomic.Pointer[header] // as last committed
	stored atomic.Bool
	// withdrawals rises after a delivery has left the queue without being accepted.
	withdrawals atomic.Int64
	requests    atomic.Int64 // in flight
	dispatching atomic.Bool
	changed     chan struct{}
}

// A header is stored with every change to its book.
type header struct {
	counts  Counts
	cursor  connector.Cursor
	last    int64  // the number of the latest delivery; the first is 1
	drained int64  // no delivery up to this one is queued, so readers skip their tombstones
	pruned  int64  // the cursor of the latest prune
	group   string // the names of the Key columns that are not times, each followed by a zero
}

func (h *header) describe(c *codec.Coder) {
	h.counts.describe(c)
	codec.Int(c, &h.cursor.Rows)
	codec.Word(c, &h.cursor.Proof)
	codec.Int(c, &h.last)
	codec.Int(c, &h.drained)
	codec.Int(c, &h.pruned)
	codec.String(c, &h.group)
}

// Open opens the ledger in a folder, which it creates if need be. The caller
// sees to it that no other process has it open.
func Open(files disk.FS, folder string, now func() time.Time) (*Ledger, error) {
	l := &Ledger{
		fuse: &fuse.Fuse{FS: files}, files: files, folder: folder, now: now,
		changed: make(chan struct{}, 1), books: map[string]*book{}, closing: make(chan struct{}),
	}
	path := filepath.Join(folder, "ledger")
	err := errors.Join(disk.MakeFolder(files, folder, fs.ModePerm), disk.MakeFolder(files, path, fs.ModePerm))
	if err == nil {
		l.db, err = pebble.Open(path, l.fuse.Options())
	}
	if err == nil {
		if err = errors.Join(l.readBooks(), l.fuse.Blown()); err != nil {
			err = errors.Join(err, l.db.Close())
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the ledger of effects in %s: %w", folder, cmp.Or(l.fuse.Blown(), err))
	}
	// A file that is damaged, or that a crash left behind the ledger, is written afresh.
	if l.saved, err = ReadCounts(files, folder); err != nil || !maps.Equal(l.saved, l.Counts()) {
		signal(l.changed)
	}
	l.users.Go(l.keepCountsSaved)
	return l, nil
}

func (l *Ledger) readBooks() error {
	headers, err := l.db.NewIter(within([]byte{headerTag}))
	if err != nil {
		return err
	}
	for headers.First(); headers.Valid() && err == nil; headers.Next() {
		key := headers.Key()
		b := l.book(string(key[1 : len(key)-1]))
		b.stored.Store(true)
		err = codec.Decode(headers.Value(), b.header.Load().describe)
	}
	return errors.Join(err, headers.Close())
}

// Close stops whatever is still using the ledger, and closes it.
func (l *Ledger) Close() error {
	l.mutex.Lock()
	if l.isClosing() {
		l.mutex.Unlock()
		return nil
	}
	close(l.closing)
	l.mutex.Unlock()
	l.users.Wait()
	err := l.db.Close()
	if failure := l.failure(); failure != nil {
		return failure
	}
	return errors.Join(err, l.saveCounts())
}

func (l *Ledger) isClosing() bool {
	select {
	case <-l.closing:
		return true
	default:
		return false
	}
}

// failure returns why the ledger can no longer be trusted, or nil.
func (l *Ledger) failure() error {
	if err := l.fuse.Blown(); err != nil {
		return fmt.Errorf("the ledger of effects in %s has failed: %w", l.folder, err)
	}
	return nil
}

// interrupted returns why work must not go on, or nil.
func (l *Ledger) interrupted(ctx context.Context) error {
	if l.isClosing() {
		return errClosed
	}
	if err := l.failure(); err != nil {
		return err
	}
	return ctx.Err()
}

// use keeps the database open while work runs.
func (l *Ledger) use(ctx context.Context, effect string, work func(*book) error) error {
	l.mutex.Lock()
	err := l.interrupted(ctx)
	if err == nil {
		l.users.Add(1)
		defer l.users.Done()
	}
	l.mutex.Unlock()
	if err != nil {
		return err
	}
	err = work(l.book(effect))
	if failure := l.failure(); failure != nil {
		return failure
	}
	return err
}

func (l *Ledger) book(effect string) *book {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	b := l.books[effect]
	if b == nil {
		b = &book{name: effect, changed: make(chan struct{}, 1)}
		b.header.Store(&header{})
		l.books[effect] = b
	}
	return b
}

// signal leaves a notice in a channel with room for one.
func signal(notices chan<- struct{}) {
	select {
	case notices <- struct{}{}:
	default:
	}
}

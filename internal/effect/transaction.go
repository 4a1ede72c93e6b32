package effect

import (
	"bytes"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/vector"
)

// A transaction is one atomic change to a book. It keeps its first error, and then does not commit.
type transaction struct {
	header
	book       *book
	batch      *pebble.Batch
	view       *pebble.Iterator // of the ledger as it was at the start
	now        int64
	entries    map[identifier]*entry // stored at the commit
	removed    map[int64]bool        // deliveries withdrawn here
	key, value []byte
	err        error
}

// update makes a change atomically and durably.
func (l *Ledger) update(b *book, change func(*transaction)) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	if err := l.failure(); err != nil {
		return err
	}
	t := &transaction{
		header: *b.header.Load(), book: b, batch: l.db.NewBatch(), now: l.now().UnixMicro(),
		entries: map[identifier]*entry{}, removed: map[int64]bool{},
	}
	defer t.batch.Close()
	// Most ids are new, and unlike Get, an iterator can ask the last level's filters.
	if t.view, t.err = l.db.NewIter(&pebble.IterOptions{UseL6Filters: true}); t.err != nil {
		return t.err
	}
	change(t)
	t.check(t.view.Close())
	if t.counts.Due == 0 {
		t.drained = t.last
	}
	t.storeEntries()
	header := t.header
	if t.err != nil || t.batch.Empty() && header == *b.header.Load() {
		return t.err
	}
	t.check(t.batch.Set(b.key(nil, headerTag), codec.Encode(nil, header.describe), nil))
	if t.err == nil {
		t.check(t.batch.Commit(pebble.Sync))
	}
	if err := errors.Join(l.failure(), t.err); err != nil {
		return err
	}
	b.withdrawals.Add(int64(len(t.removed)))
	b.header.Store(&header)
	b.stored.Store(true)
	signal(b.changed)
	signal(l.changed)
	return nil
}

func (t *transaction) check(err error) {
	if t.err == nil {
		t.err = err
	}
}

// entry returns an id's entry, to be changed. It is empty if there was none.
func (t *transaction) entry(id identifier) *entry {
	e := t.entries[id]
	if e != nil {
		return e
	}
	if t.key = append(t.book.key(t.key[:0], placeTag), id[:]...); t.seek() {
		e = t.entryAt(string(t.view.Value()), id)
	}
	if e == nil {
		e = &entry{id: id}
	}
	t.entries[id] = e
	return e
}

// load reads entries ahead of their use, in the order that is quickest.
func (t *transaction) load(ids []identifier) {
	ids = slices.Clone(ids)
	slices.SortFunc(ids, func(a, b identifier) int { return bytes.Compare(a[:], b[:]) })
	for _, id := range ids {
		t.entry(id)
	}
}

// seek reports whether the view has the key, and moves to it if so.
func (t *transaction) seek() bool {
	found := t.view.SeekPrefixGE(t.key)
	t.check(t.view.Error())
	return found
}

// entryAt returns nil if the entry is not at that place.
func (t *transaction) entryAt(place string, id identifier) *entry {
	if t.key = t.book.entryKey(t.key[:0], place, id); !t.seek() {
		return nil
	}
	e, err := decodeEntry(t.key[len(t.key)-len(place)-len(id):], t.view.Value())
	t.check(err)
	return e
}

// unchanged reports whether an entry that was read earlier is still the stored one.
func (t *transaction) unchanged(e *entry) bool {
	stored := t.entryAt(e.place, e.id)
	return stored != nil && *stored == *e
}

func (t *transaction) storeEntries() {
	entries := make([]*entry, 0, len(t.entries))
	for _, e := range t.entries {
		entries = append(entries, e)
	}
	// Keys that come in order are quicker to insert.
	slices.SortFunc(entries, func(a, b *entry) int { return bytes.Compare(a.id[:], b.id[:]) })
	var buffer []byte
	for _, e := range entries {
		if buffer = buffer[:0]; !e.empty() {
			buffer = e.appendPlace(buffer)
		}
		place := vector.View(buffer)
		if place != e.place {
			t.move(e, buffer)
		}
		if place != "" {
			t.key, t.value = t.book.entryKey(t.key[:0], place, e.id), codec.Encode(t.value[:0], e.describe)
			t.check(t.batch.Set(t.key, t.value, nil))
		}
	}
}

// move gives an entry another place, or none.
func (t *transaction) move(e *entry, place []byte) {
	if e.place != "" {
		t.counts.add(shelf(e.place[0]), -1)
		t.key = t.book.entryKey(t.key[:0], e.place, e.id)
		t.check(t.batch.Delete(t.key, nil))
	}
	t.key = append(t.book.key(t.key[:0], placeTag), e.id[:]...)
	if len(place) == 0 {
		t.check(t.batch.Delete(t.key, nil))
		return
	}
	t.counts.add(shelf(place[0]), 1)
	t.check(t.batch.Set(t.key, place, nil))
}

// touch dates a change that no row made, as if the latest row had.
func (t *transaction) touch(e *entry) { e.touched = t.cursor.Rows - 1 }

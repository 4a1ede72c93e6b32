package effect

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/vector"
)

// A transaction is one atomic change to a book. It keeps its first error, and then does not commit.
type transaction struct {
	header
	db         *pebble.DB
	book       *book
	batch      *pebble.Batch
	places     *pebble.Iterator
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
		header: *b.header.Load(), db: l.db, book: b, batch: l.db.NewBatch(), now: l.now().UnixMicro(),
		entries: map[identifier]*entry{}, removed: map[int64]bool{},
	}
	defer t.batch.Close()
	change(t)
	if t.places != nil {
		t.check(t.places.Close())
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
	if place := t.placeOf(id); place != "" {
		var err error
		e, err = t.book.readEntry(t.db, place, id)
		t.check(err)
	}
	if e == nil {
		e = &entry{id: id}
	}
	t.entries[id] = e
	return e
}

func (t *transaction) placeOf(id identifier) string {
	if t.places == nil {
		// Most ids are new, and unlike Get, an iterator can ask the last level's filters.
		options := within(t.book.key(nil, placeTag))
		options.UseL6Filters = true
		places, err := t.db.NewIter(options)
		if t.check(err); err != nil {
			return ""
		}
		t.places = places
	}
	t.key = append(t.book.key(t.key[:0], placeTag), id[:]...)
	if !t.places.SeekPrefixGE(t.key) {
		t.check(t.places.Error())
		return ""
	}
	return string(t.places.Value())
}

// readEntry returns nil if the entry is not at that place.
func (b *book) readEntry(from pebble.Reader, place string, id identifier) (e *entry, err error) {
	key := b.entryKey(nil, place, id)
	_, err = read(from, key, func(value []byte) (err error) {
		e, err = decodeEntry(key[len(key)-len(place)-len(id):], value)
		return err
	})
	return e, err
}

// readDelivery returns nil if the delivery is not in the queue.
func (b *book) readDelivery(from pebble.Reader, number int64) (d *delivery, err error) {
	_, err = read(from, b.queueKey(nil, number), func(value []byte) error {
		d = &delivery{number: number}
		return codec.Decode(value, d.describe)
	})
	return d, err
}

// eachDelivery visits the queue from a number on, while visit returns true.
func (b *book) eachDelivery(in pebble.Reader, from int64, visit func(*delivery) bool) error {
	queue, err := in.NewIter(within(b.key(nil, queueTag)))
	if err != nil {
		return err
	}
	for queue.SeekGE(b.queueKey(nil, from)); queue.Valid(); queue.Next() {
		d := &delivery{number: numberOf(queue.Key())}
		if err = codec.Decode(queue.Value(), d.describe); err != nil || !visit(d) {
			break
		}
	}
	return errors.Join(err, queue.Close())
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

// queued returns a delivery that was in the queue when the transaction began, and has not been withdrawn.
func (t *transaction) queued(number int64) *delivery {
	if number == 0 || t.removed[number] {
		return nil
	}
	d, err := t.book.readDelivery(t.db, number)
	t.check(err)
	return d
}

// enqueue makes the entry's action due.
func (t *transaction) enqueue(e *entry, released bool) {
	lane := xxh3.HashString(e.order)
	if e.order == "" {
		lane = binary.LittleEndian.Uint64(e.id[:])
	}
	// A correction may have changed its Key columns, but it must not overtake itself.
	if lane != e.lane && t.queued(e.last) == nil {
		e.lane = lane
	}
	t.last++
	d := delivery{
		lane: e.lane, id: e.id, action: e.action(), mode: e.mode, released: released,
		due: t.now, computed: e.computed, data: []byte(e.should), after: e.last, base: e.sent,
	}
	if d.action != send {
		d.mode = restate
	}
	if d.action == retract {
		e.retracted = e.sent
	}
	var digest uint64
	if d.action != send || e.sent == "" && e.retracted != "" {
		// Another try at the same message keeps its id.
		if digest = xxh3.HashString(d.action.String() + e.should); digest != e.followUp {
			e.followUps++
		}
		d.followUp = e.followUps
	}
	e.followUp, e.sent, e.last = digest, e.should, t.last
	e.setAside(settled, "")
	t.counts.Due++
	if released {
		t.counts.Released++
	}
	t.key, t.value = t.book.queueKey(t.key[:0], t.last), codec.Encode(t.value[:0], d.describe)
	t.check(t.batch.Set(t.key, t.value, nil))
}

func (t *transaction) dequeue(d *delivery) {
	t.counts.Due--
	if d.released {
		t.counts.Released--
	}
	t.key = t.book.queueKey(t.key[:0], d.number)
	t.check(t.batch.Delete(t.key, nil))
}

// withdraw takes a delivery out of the queue unsent. Its entry is set aside if it stands for that one.
func (t *transaction) withdraw(d *delivery, to shelf, reason string) {
	t.dequeue(d)
	t.removed[d.number] = true
	e, base := t.entry(d.id), d.base
	if d.after != 0 && d.after == e.lost {
		base = e.lostBase
	}
	if d.number != e.last {
		e.lost, e.lostBase = d.number, base
		return
	}
	e.sent, e.last = base, d.after
	t.touch(e)
	// A row that has been removed since needs no second try.
	if (e.aside == settled || e.aside == to) && (e.should != "" || d.action == retract) {
		e.owed = e.owed || d.action == send
		e.setAside(to, reason)
	} else {
		e.setAside(e.aside, e.reason)
	}
}

// recall withdraws all of an entry's deliveries.
func (t *transaction) recall(e *entry, to shelf, reason string) {
	for d := t.queued(e.last); d != nil; d = t.queued(e.last) {
		t.withdraw(d, to, reason)
	}
}

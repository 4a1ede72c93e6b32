package effect

import (
	"encoding/binary"
	"errors"

	"github.com/cockroachdb/pebble/v2"
	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/internal/codec"
)

// A delivery is a message in the queue.
type delivery struct {
	number   int64
	lane     uint64 // deliveries in one lane go in order
	id       identifier
	followUp int64 // which one it is, or 0 if it goes under id itself
	action   action
	mode     mode
	released bool
	// due and computed are in microseconds.
	due, computed int64
	data          []byte
	// after is the entry's delivery before this one, and base what that leaves the receiver with.
	after int64
	base  string
}

func (d *delivery) describe(c *codec.Coder) {
	codec.Word(c, &d.lane)
	for at := 0; at < len(d.id); at += 8 {
		half := binary.LittleEndian.Uint64(d.id[at:])
		codec.Word(c, &half)
		binary.LittleEndian.PutUint64(d.id[at:], half)
	}
	codec.Int(c, &d.followUp)
	codec.Int(c, &d.action)
	codec.Int(c, &d.mode)
	codec.Bool(c, &d.released)
	codec.Int(c, &d.due)
	codec.Int(c, &d.computed)
	codec.String(c, &d.data)
	codec.Int(c, &d.after)
	codec.String(c, &d.base)
}

// laneOf returns the lane of a stored delivery.
func laneOf(value []byte) uint64 { return binary.LittleEndian.Uint64(value) }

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

// queued returns a delivery that was in the queue when the transaction began, and has not been withdrawn.
func (t *transaction) queued(number int64) *delivery {
	if number <= t.drained || t.removed[number] {
		return nil
	}
	if t.key = t.book.queueKey(t.key[:0], number); !t.seek() {
		return nil
	}
	d := &delivery{number: number}
	t.check(codec.Decode(t.view.Value(), d.describe))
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

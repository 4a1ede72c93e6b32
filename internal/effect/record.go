package effect

import (
	"context"
	"errors"
	"time"
)

const (
	recordInterval = 20 * time.Millisecond
	expiryInterval = 250 * time.Millisecond
)

// An outcome is the end of a delivery.
type outcome struct {
	*delivery
	withdrawals int64 // the book's, before the delivery was read
	shelf       shelf // settled if it was accepted
	reason      string
}

// tooOld reports whether a delivery is to be held. Now is in microseconds.
func (d *delivery) tooOld(now int64, maxAge time.Duration) bool {
	return maxAge > 0 && !d.released && now-d.computed > maxAge.Microseconds()
}

// record stores outcomes in batches until there are no more. It also holds what
// grows too old while it waits for its turn, which in an outage may never come.
func (l *Ledger) record(b *book, outcomes <-chan outcome, maxAge time.Duration) error {
	var expiry, deadline <-chan time.Time
	if maxAge > 0 {
		expiry = time.Tick(expiryInterval)
	}
	var batch []outcome
	var size int
	var swept int64
	for open := true; open; {
		expire := false
		select {
		case o, ok := <-outcomes:
			if open = ok; ok {
				batch, size = append(batch, o), size+len(o.data)+len(o.base)
				if len(batch) == 1 {
					deadline = time.After(recordInterval)
				}
				if size < chunkBytes {
					continue
				}
			}
		case <-deadline:
		case <-expiry:
			expire = true
		}
		err := l.update(b, func(t *transaction) {
			for _, o := range batch {
				t.conclude(o)
			}
		})
		batch, size, deadline = batch[:0], 0, nil
		if expire && err == nil {
			// Rows are queued in the order in which they were computed. A round is
			// short, so that outcomes do not wait behind a long backlog.
			left := 16 * chunkEntries
			swept, err = l.sweep(context.Background(), b, swept, func(t *transaction, d *delivery) bool {
				if left--; left < 0 || !d.tooOld(t.now, maxAge) {
					return left >= 0 && d.released
				}
				t.withdraw(d, held, reasonTooOld)
				return true
			})
		}
		if err != nil && !errors.Is(err, errClosed) {
			return err
		}
	}
	return nil
}

func (t *transaction) conclude(o outcome) {
	queued := o.withdrawals == t.book.withdrawals.Load() || t.queued(o.number) != nil
	if o.shelf != settled {
		if queued {
			t.withdraw(o.delivery, o.shelf, o.reason)
		}
		return
	}
	t.counts.Delivered++
	if queued {
		t.dequeue(o.delivery)
		return
	}
	// It was withdrawn while in flight, but the receiver has it all the same.
	e := t.entry(o.id)
	if e.last > o.number {
		if e.lost == o.number {
			e.lostBase = string(o.data)
		}
		return
	}
	e.sent, e.last, e.owed = string(o.data), o.number, false
	if t.touch(e); e.aside == discarded {
		e.setAside(discarded, "")
	} else {
		e.setAside(settled, "")
	}
}

package effect

import (
	"context"
	"slices"
	"time"
)

// Release makes held, missed and parked entries due, as they should now be. Any
// that would go as an amendment or a retraction are left, unless amendments is
// set. It returns how many of each kind it released, even with an error. Each
// entry's release is atomic, so it is safe to repeat or to kill.
func (l *Ledger) Release(ctx context.Context, s Selection, amendments bool) (map[Kind]int64, error) {
	return l.decide(ctx, s, []Kind{Held, Parked, Missed, Changed, Wrong}, func(t *transaction, m match) bool {
		if m.action() != send && !amendments {
			return false
		}
		t.enqueue(m.entry, true)
		t.touch(m.entry)
		return true
	})
}

// Discard gives up held, parked, missed, changed and wrong entries, and due ones
// if Kinds names them. It returns what [Ledger.Release] does.
func (l *Ledger) Discard(ctx context.Context, s Selection) (map[Kind]int64, error) {
	kinds := []Kind{Held, Parked, Missed, Changed, Wrong}
	if slices.Contains(s.Kinds, Due) {
		kinds = append(kinds, Due)
	}
	return l.decide(ctx, s, kinds, func(t *transaction, m match) bool {
		if m.kind == Due {
			if t.queued(m.last) == nil {
				return false
			}
			t.entries[m.id] = m.entry
			t.recall(m.entry, discarded, "")
		}
		m.setAside(discarded, "")
		t.touch(m.entry)
		return true
	})
}

// decide applies a decision to the selected entries of some kinds, but not to any
// that changes between being found and being reached. Apply reports whether it acted.
func (l *Ledger) decide(ctx context.Context, s Selection, kinds []Kind, apply func(*transaction, match) bool) (map[Kind]int64, error) {
	counts := map[Kind]int64{}
	if s.Kinds = slices.DeleteFunc(kinds, func(kind Kind) bool { return !s.wants(kind) }); len(s.Kinds) == 0 {
		return counts, nil
	}
	err := l.use(ctx, s.Effect, func(b *book) error {
		_, err := l.scan(ctx, b, s, nil, func(found []match) (bool, error) {
			var done []Kind
			err := l.update(b, func(t *transaction) {
				for _, m := range found {
					if t.unchanged(m.entry) && apply(t, m) {
						t.entries[m.id], done = m.entry, append(done, m.kind)
					}
				}
			})
			if err != nil {
				return false, err
			}
			for _, kind := range done {
				counts[kind]++
			}
			return true, nil
		})
		return err
	})
	return counts, err
}

// Prune forgets entries that need no decision, are not due, and were last changed
// before the cursor. It does nothing unless the cursor is past the last one.
func (l *Ledger) Prune(ctx context.Context, effect string, cursor int64) error {
	if cursor <= l.book(effect).header.Load().pruned {
		return nil
	}
	_, err := l.decide(ctx, Selection{Effect: effect, Before: cursor}, []Kind{Delivered, Discarded}, func(_ *transaction, m match) bool {
		if !m.due {
			*m.entry = entry{id: m.id, place: m.place}
		}
		return !m.due
	})
	if err != nil {
		return err
	}
	return l.use(ctx, effect, func(b *book) error {
		if err := l.update(b, func(t *transaction) { t.pruned = max(t.pruned, cursor) }); err != nil {
			return err
		}
		return l.reclaim(ctx)
	})
}

// reclaim frees the space of what a small ledger has forgotten, each time that it has doubled.
// The database does so by itself only after a hundred MiB or more of writes.
func (l *Ledger) reclaim(ctx context.Context) error {
	const least, most = 1 << 20, 64 << 20
	size := func() int64 {
		m := l.db.Metrics()
		return int64(m.WAL.Size) + m.Total().TablesSize
	}
	if bytes := size(); bytes < 2*l.reclaimed.Load()+least || bytes > most {
		return nil
	}
	err := l.db.Compact(ctx, []byte{0}, []byte{255}, false)
	l.reclaimed.Store(size())
	return err
}

// HoldDue holds every undelivered live effect, and returns how many deliveries
// that takes out of the queue. Nothing may be dispatching meanwhile.
func (l *Ledger) HoldDue(ctx context.Context, effect, reason string) (count int64, err error) {
	err = l.use(ctx, effect, func(b *book) (err error) {
		before := b.header.Load().counts.Due
		_, err = l.sweep(ctx, b, 0, func(t *transaction, d *delivery) bool {
			if d.mode == live {
				t.recall(t.entry(d.id), held, reason)
			}
			return true
		})
		count = before - b.header.Load().counts.Due
		return err
	})
	return count, err
}

// sweep visits the queue from a number on, a chunk to a transaction, while visit
// returns true. It returns the first number that it has not passed.
func (l *Ledger) sweep(ctx context.Context, b *book, from int64, visit func(*transaction, *delivery) bool) (next int64, err error) {
	for more := true; more && err == nil; {
		if err = l.interrupted(ctx); err != nil {
			break
		}
		more = false
		err = l.update(b, func(t *transaction) {
			count, size, resume := 0, 0, t.last+1
			t.check(b.eachDelivery(l.db, max(from, t.drained), func(d *delivery) bool {
				count, size = count+1, size+len(d.data)+len(d.base)
				if more = count > chunkEntries || count > 1 && size > chunkBytes; more || !visit(t, d) {
					resume = d.number
					return false
				}
				return true
			}))
			from = resume
		})
	}
	return from, err
}

// SetPaused durably stops or resumes an effect's deliveries. Once it has paused
// them no request starts, and those in flight have had a moment to finish.
func (l *Ledger) SetPaused(effect string, paused bool) error {
	return l.use(context.Background(), effect, func(b *book) error {
		err := l.update(b, func(t *transaction) { t.counts.Paused = paused })
		for start := time.Now(); err == nil && paused && b.requests.Load() > 0 && time.Since(start) < grace; {
			time.Sleep(time.Millisecond)
		}
		return err
	})
}

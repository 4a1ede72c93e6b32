package effect

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

const (
	// Long jobs take so many entries at a time, or so many bytes of rows.
	chunkEntries = 2048
	chunkBytes   = 2 << 20
	// shortQueue is the longest queue whose entries are looked up, not sought among the delivered ones.
	shortQueue = 20_000
)

// A scanner merges the shelves of a snapshot.
type scanner struct {
	Selection
	book     *book
	snapshot *pebble.Snapshot
	start    int   // where the shelf is in a key
	oldest   int64 // no earlier delivery is in the queue
	readers  []*shelfReader
}

// A shelfReader reads a whole shelf, or only the keys that it is given.
type shelfReader struct {
	*pebble.Iterator
	chosen bool
	keys   [][]byte
	valid  bool
}

func (r *shelfReader) advance() {
	if !r.chosen {
		r.valid = r.Next()
	} else if r.valid = len(r.keys) > 0 && r.SeekGE(r.keys[0]); r.valid {
		r.keys = r.keys[1:]
	}
}

// scan gives visit the selected entries in order, a chunk at a time, while it
// returns true. They are as they stood at the cursor that it returns.
func (l *Ledger) scan(ctx context.Context, b *book, selection Selection, after []byte, visit func([]match) (bool, error)) (cursor int64, err error) {
	l.writing.Lock()
	h := b.header.Load()
	s := &scanner{Selection: selection, book: b, snapshot: l.db.NewSnapshot(), start: len(b.key(nil, entryTag)), oldest: math.MaxInt64}
	l.writing.Unlock()
	defer func() {
		for _, r := range s.readers {
			err = errors.Join(err, r.Close())
		}
		err = errors.Join(err, s.snapshot.Close())
	}()
	err = s.open(h, after)
	for more := true; more && err == nil; {
		var found []match
		if found, more, err = s.chunk(); err == nil {
			err = l.interrupted(ctx)
		}
		if err == nil && len(found) > 0 {
			var wanted bool
			wanted, err = visit(found)
			more = more && wanted
		}
	}
	return h.cursor.Rows, err
}

func (s *scanner) open(h *header, after []byte) error {
	due := h.counts.Due
	onlyDue := !s.wants(Delivered) && !s.wants(Same)
	wantsSettled, lookUp := !onlyDue || s.wants(Due), onlyDue && due <= shortQueue
	var ids []identifier
	if wantsSettled && due > 0 {
		err := s.book.eachDelivery(s.snapshot, h.drained, func(d *delivery) bool {
			s.oldest, ids = min(s.oldest, d.number), append(ids, d.id)
			return lookUp
		})
		if err != nil {
			return err
		}
	}
	if s.ID != "" {
		id, ok := parseID(s.ID)
		if !ok {
			return nil
		}
		ids = []identifier{id}
	}
	keys, err := s.keysOf(ids)
	if err != nil {
		return err
	}
	for on := range shelves {
		if on == settled && !wantsSettled || on != settled && !s.wants(on.kind()) {
			continue
		}
		prefix := append(s.book.key(nil, entryTag), byte(on))
		entries, err := s.snapshot.NewIter(within(prefix))
		if err != nil {
			return err
		}
		r := &shelfReader{Iterator: entries, chosen: s.ID != "" || on == settled && lookUp}
		s.readers = append(s.readers, r)
		from := slices.Concat(prefix, after, []byte{0})
		if !r.chosen {
			r.valid = r.SeekGE(from)
			continue
		}
		for _, key := range keys {
			if bytes.HasPrefix(key, prefix) && bytes.Compare(key, from) >= 0 {
				r.keys = append(r.keys, key)
			}
		}
		r.advance()
	}
	return nil
}

// keysOf returns the keys of the ids' entries, in order.
func (s *scanner) keysOf(ids []identifier) (keys [][]byte, err error) {
	for _, id := range ids {
		_, err := read(s.snapshot, append(s.book.key(nil, placeTag), id[:]...), func(place []byte) error {
			keys = append(keys, s.book.entryKey(nil, string(place), id))
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(keys, bytes.Compare)
	return slices.CompactFunc(keys, bytes.Equal), nil
}

// chunk reads some more entries, and returns those that are selected.
func (s *scanner) chunk() (found []match, more bool, err error) {
	for count, size := 0, 0; count < chunkEntries && size < chunkBytes; count++ {
		var least *shelfReader
		for _, r := range s.readers {
			if r.valid && (least == nil || bytes.Compare(r.Key()[s.start+1:], least.Key()[s.start+1:]) < 0) {
				least = r
			}
		}
		if more = least != nil; !more {
			break
		}
		size += len(least.Value())
		e, err := decodeEntry(least.Key()[s.start:], least.Value())
		if err != nil {
			return nil, false, err
		}
		least.advance()
		if s.Before != 0 && e.touched >= s.Before {
			continue
		}
		m, err := s.judge(e)
		if err != nil {
			return nil, false, err
		}
		if s.wants(m.kind) {
			found = append(found, m)
		}
	}
	found, err = s.filter(found)
	return found, more, err
}

func (s *scanner) judge(e *entry) (m match, err error) {
	m = match{entry: e, kind: shelf(e.place[0]).kind()}
	if e.last >= s.oldest {
		m.due, err = read(s.snapshot, s.book.queueKey(nil, e.last), func([]byte) error { return nil })
	}
	switch {
	case m.kind != Delivered:
	case e.first < s.Reviewed && e.should != "":
		m.kind = Same
	case m.due:
		m.kind = Due
	}
	return m, err
}

func (s *scanner) filter(found []match) ([]match, error) {
	if s.Where == nil || len(found) == 0 {
		return found, nil
	}
	rows := make([]json.RawMessage, len(found))
	for i, m := range found {
		rows[i] = rawRow(m.row())
	}
	keep, err := s.Where(rows)
	if err != nil {
		return nil, err
	}
	if len(keep) != len(rows) {
		return nil, fmt.Errorf("a condition gave %d answers for %d rows", len(keep), len(rows))
	}
	kept := found[:0]
	for i, m := range found {
		if keep[i] {
			kept = append(kept, m)
		}
	}
	return kept, nil
}

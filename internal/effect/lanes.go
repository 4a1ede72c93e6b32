package effect

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/cockroachdb/pebble/v2"

	"github.com/reprise/reprise/internal/codec"
)

// What a dispatcher keeps in memory is bounded by maxLanes × laneLength numbers.
const (
	maxLanes   = 50_000
	laneLength = 32
)

// A lane is the deliveries of one key, which go one at a time.
type lane struct {
	key     uint64
	numbers []int64
	// overflow is the first number that is listed on disk instead, or 0.
	overflow int64

	// The rest is set while its first delivery keeps failing.
	pauses         *backoff.ExponentialBackOff
	retryAt, asked time.Time // asked is the end of the wait that the receiver asked for
}

// lanes sorts the queue by key, as far as it has read. It reads past a key's
// backlog, of any length, by listing it on disk.
type lanes struct {
	db     *pebble.DB
	book   *book
	byKey  map[uint64]*lane
	unread int64
	// queue is a view from when the book had had so many withdrawals, or nil.
	queue       *pebble.Iterator
	withdrawals int64
	key         []byte
}

// clear removes what an earlier dispatcher listed.
func (s *lanes) clear() error {
	bounds := within(s.book.key(nil, waitingTag))
	listed, err := s.db.NewIter(bounds)
	if err != nil {
		return err
	}
	if listed.First() {
		err = s.db.DeleteRange(bounds.LowerBound, bounds.UpperBound, pebble.NoSync)
	}
	return errors.Join(err, listed.Close())
}

// behind reports whether read has anything to do.
func (s *lanes) behind() bool {
	return s.unread <= s.book.header.Load().last && len(s.byKey) < maxLanes
}

func (s *lanes) waitingKey(dst []byte, l *lane, number int64) []byte {
	return appendNumber(appendNumber(s.book.key(dst, waitingTag), int64(l.key)), number)
}

// read takes in a chunk of the durable part of the queue, and appends the new lanes to fresh.
func (s *lanes) read(fresh []*lane) ([]*lane, error) {
	end := s.book.header.Load().last + 1
	err := s.look()
	if err != nil {
		return fresh, err
	}
	queue := s.queue
	batch := s.db.NewBatch()
	defer batch.Close()
	var buffer []byte
	queue.SeekGE(s.book.queueKey(nil, s.unread))
	for count := 0; queue.Valid() && numberOf(queue.Key()) < end && count < chunkEntries && err == nil; count++ {
		number, key := numberOf(queue.Key()), laneOf(queue.Value())
		switch l := s.byKey[key]; {
		case l == nil:
			l = &lane{key: key, numbers: []int64{number}}
			s.byKey[key], fresh = l, append(fresh, l)
		case l.overflow == 0 && len(l.numbers) < laneLength:
			l.numbers = append(l.numbers, number)
		default:
			if l.overflow == 0 {
				l.overflow = number
			}
			buffer = s.waitingKey(buffer[:0], l, number)
			err = batch.Set(buffer, nil, nil)
		}
		queue.Next()
	}
	if s.unread = end; queue.Valid() {
		s.unread = min(end, numberOf(queue.Key()))
	}
	return fresh, errors.Join(err, queue.Error(), batch.Commit(pebble.NoSync))
}

// look takes a new view of the queue. Seeking in one is much quicker than a Get.
func (s *lanes) look() (err error) {
	if err = s.rest(); err == nil {
		s.withdrawals = s.book.withdrawals.Load()
		s.queue, err = s.db.NewIter(within(s.book.key(nil, queueTag)))
	}
	return err
}

// rest gives up the view, which keeps old memory and files in use.
func (s *lanes) rest() (err error) {
	if s.queue != nil {
		err, s.queue = s.queue.Close(), nil
	}
	return err
}

// first returns a lane's first delivery, which is nil if it has been withdrawn.
func (s *lanes) first(l *lane) (o outcome, err error) {
	if s.queue == nil || s.withdrawals != s.book.withdrawals.Load() {
		if err := s.look(); err != nil {
			return o, err
		}
	}
	s.key = s.book.queueKey(s.key[:0], l.numbers[0])
	if !s.queue.SeekGE(s.key) || numberOf(s.queue.Key()) != l.numbers[0] {
		return o, s.queue.Error()
	}
	o = outcome{delivery: &delivery{number: l.numbers[0]}, withdrawals: s.withdrawals}
	return o, codec.Decode(s.queue.Value(), o.describe)
}

// pop drops a lane's first delivery, and reports whether it has another.
func (s *lanes) pop(l *lane) (more bool, err error) {
	if l.numbers = slices.Delete(l.numbers, 0, 1); len(l.numbers) == 0 && l.overflow != 0 {
		err = s.refill(l)
	}
	if len(l.numbers) == 0 {
		delete(s.byKey, l.key)
	}
	return len(l.numbers) > 0, err
}

func (s *lanes) refill(l *lane) error {
	listed, err := s.db.NewIter(&pebble.IterOptions{LowerBound: s.waitingKey(nil, l, l.overflow), UpperBound: s.waitingKey(nil, l, math.MaxInt64)})
	if err != nil {
		return err
	}
	batch := s.db.NewBatch()
	defer batch.Close()
	for listed.First(); listed.Valid() && len(l.numbers) < laneLength && err == nil; listed.Next() {
		l.numbers = append(l.numbers, numberOf(listed.Key()))
		err = batch.Delete(listed.Key(), nil)
	}
	if l.overflow = 0; listed.Valid() {
		l.overflow = numberOf(listed.Key())
	}
	return errors.Join(err, listed.Close(), batch.Commit(pebble.NoSync))
}

package effect

import (
	"container/heap"
	"math/rand/v2"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	firstPause   = 100 * time.Millisecond
	longestPause = 30 * time.Second
	// A receiver is taken to be down after so many failures in a row, over as many keys.
	outageFailures = 8
	// It then gets one request at a time, at most this far apart.
	longestProbePause = time.Second
)

// A schedule decides which lane goes next. A lane is fresh, waiting or in flight.
type schedule struct {
	fresh   []*lane
	waiting byRetry
	failing int // lanes whose first delivery has failed
	// retrying is how many of those are in flight. Past retryShare they give way
	// to fresh ones, so that keys that stall cannot take every connection.
	retrying, retryShare int
	streak               int  // failures since the last answer
	retryFailed          bool // one of those was of a retry
	probeAt              time.Time
	probePause           time.Duration
}

func (s *schedule) down() bool { return s.streak >= outageFailures && s.failing >= outageFailures }

// hungry reports whether more of the queue should be read.
func (s *schedule) hungry() bool { return len(s.fresh) < chunkEntries/4 || s.failing >= outageFailures }

// wait returns how long it is until a lane may go, or false if there is none.
func (s *schedule) wait(now time.Time) (wait time.Duration, ok bool) {
	if len(s.fresh) == 0 {
		if len(s.waiting) == 0 {
			return 0, false
		}
		wait = s.waiting[0].retryAt.Sub(now)
	}
	if s.down() {
		wait = max(wait, s.probeAt.Sub(now))
	}
	return wait, true
}

// take returns the next lane, when there is no wait.
func (s *schedule) take(now time.Time) *lane {
	// A receiver may fail every key at first, so probes are retries until one of those fails too.
	mayRetry := s.retrying < s.retryShare && (!s.down() || !s.retryFailed)
	if len(s.fresh) == 0 || len(s.waiting) > 0 && !s.waiting[0].retryAt.After(now) && mayRetry {
		s.retrying++
		return heap.Pop(&s.waiting).(*lane)
	}
	if s.failing >= outageFailures {
		// Keys that fail often lie together. Those behind them show that the receiver is up.
		other := rand.IntN(len(s.fresh))
		s.fresh[0], s.fresh[other] = s.fresh[other], s.fresh[0]
	}
	l := s.fresh[0]
	s.fresh = s.fresh[1:]
	return l
}

// started notes that a request has begun.
func (s *schedule) started(now time.Time) {
	if s.down() {
		s.probePause = min(max(2*s.probePause, firstPause), longestProbePause)
		s.probeAt = now.Add(s.probePause)
	}
}

// putBack undoes take.
func (s *schedule) putBack(l *lane) {
	if l.pauses == nil {
		s.fresh = append(s.fresh, l)
		return
	}
	s.retrying--
	heap.Push(&s.waiting, l)
}

// failed makes a lane that was taken wait, for at least as long as was asked.
func (s *schedule) failed(l *lane, now time.Time, asked time.Duration) {
	if l.pauses == nil {
		const jitter = 0.25
		l.pauses = &backoff.ExponentialBackOff{InitialInterval: firstPause, MaxInterval: longestPause / 5 * 4, Multiplier: 2, RandomizationFactor: jitter}
		s.failing++
	} else {
		s.retrying, s.retryFailed = s.retrying-1, true
	}
	s.streak++
	l.asked, l.retryAt = now.Add(asked), now.Add(max(asked, l.pauses.NextBackOff()))
	heap.Push(&s.waiting, l)
	if s.down() && l.asked.After(s.probeAt) {
		s.probeAt = l.asked
	}
}

// finished notes that a lane that was taken is done with its first delivery.
func (s *schedule) finished(l *lane) {
	if l.pauses != nil {
		l.pauses = nil
		s.failing--
		s.retrying--
	}
}

// answered notes that the receiver is up. After an outage, nothing waits out its backoff.
func (s *schedule) answered() {
	if s.streak >= outageFailures {
		for _, l := range s.waiting {
			l.retryAt = l.asked
		}
		heap.Init(&s.waiting)
	}
	s.streak, s.retryFailed, s.probePause, s.probeAt = 0, false, 0, time.Time{}
}

// byRetry is a heap.
type byRetry []*lane

func (h byRetry) Len() int           { return len(h) }
func (h byRetry) Less(i, j int) bool { return h[i].retryAt.Before(h[j].retryAt) }
func (h byRetry) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *byRetry) Push(l any)        { *h = append(*h, l.(*lane)) }

func (h *byRetry) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

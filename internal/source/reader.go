package source

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"time"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/work"
	"github.com/reprise/reprise/vector"
)

// Until says when reading ends.
type Until uint8

// The ends.
const (
	Forever  Until = iota // follow the input
	CaughtUp              // stop after what is there now, and leave time where it is
	End                   // what is there now is all there will ever be
)

// Config is what to read, and how. Neither the sizes nor the number of workers
// can show in any result.
type Config struct {
	Sources               []*Source
	Until                 Until
	Workers               int
	ChunkBytes, StepBytes int
	// ByDay ends a step with each day of event time, so that a checkpoint can be taken there.
	ByDay bool
	// AcceptGap lets reading go on when a partition vanishes with unread records.
	AcceptGap bool
	// Command is how to run the pipeline again, for messages.
	Command string
	Now     func() time.Time
	Notify  func(message string)
	// Lookups returns the digests of the copies that a new step uses. It is nil for a follower.
	Lookups func() []string
	// Course, if set, makes the reader a follower. It ends once it has caught up
	// with a course that is final, and Until must be Forever.
	Course func() *Course
	// Throttle, if set, paces the rows.
	Throttle *work.Throttle
	// CheckStart is shown the records of a source, before any is taken, and
	// may find that they do not fit its columns. It may be nil.
	CheckStart func(ctx context.Context, source int, start Start) error
	// Crew, if set, does a [Reader]'s reading. Shard says which partitions a [Share] or a [Replayer] reads.
	Crew  Crew
	Shard state.Shard
}

// A Reader makes new steps.
type Reader struct {
	Config
	// Crowded reports that operator state is large, so no partition may run ahead
	// of one that has nothing to read. It may be nil.
	Crowded func() bool

	streams    []*stream
	loaders    loaders
	last       store.Step // only Backfill and Edge
	started    bool       // the journal has a step
	mustStep   bool       // even if the input has not changed
	done       bool
	unfinished bool // the last step ended with a day, short of what has been read
	held       int  // how many partitions had chunks after the last round
	rounds     int
	behind     []ranked // during a round, a heap of the partitions with more to claim
	lookups    []string
	course     *Course
	turned     int           // how many of its turns have been taken
	computed   chan struct{} // closed when the last step has been, if that is waited for
	polledAt   time.Time
	pollCost   time.Duration
	briefing   briefing
}

func newStreams(sources []*Source, from *store.Step) []*stream {
	streams := make([]*stream, len(sources))
	for i, at := range from.Sources {
		streams[i] = &stream{Source: sources[i], index: i, floor: at.Watermark, backfilled: at.Backfilled, rows: at.Rows, probed: at.Rows > 0}
		for _, p := range at.Partitions {
			streams[i].add(p.PartitionState).journalled = p.PartitionState
		}
	}
	return streams
}

func newReader(config Config, latest *store.Step) *Reader {
	r := &Reader{
		Config: config, streams: newStreams(config.Sources, latest), loaders: make(loaders, config.Workers),
		last: store.Step{Backfill: latest.Backfill, Edge: latest.Edge}, started: latest.Number > 0, lookups: latest.Lookups,
	}
	r.mustStep = !r.started || r.Lookups != nil && !slices.Equal(r.Lookups(), r.lookups)
	for _, s := range r.streams {
		s.complete = r.Until == End
	}
	return r
}

// NewReader returns a reader of what follows the latest step. It refuses if
// the input that was read before has changed, and fails on a wrong schema.
func NewReader(ctx context.Context, config Config, latest *store.Step) (*Reader, error) {
	r := newReader(config, latest)
	if err := r.poll(ctx); err != nil {
		return nil, err
	}
	if r.Until == End {
		if err := r.awaitTransactions(ctx); err != nil {
			return nil, err
		}
	}
	if err := r.probeAll(ctx); !errors.Is(err, connector.ErrMoved) {
		return r, err
	}
	return r, nil
}

// Next returns the next step, waiting for one if the input is followed. It
// returns io.EOF when there will be no more.
func (r *Reader) Next(ctx context.Context) (*Step, error) {
	if err := r.giveWay(ctx); err != nil {
		return nil, err
	}
	rows, quota := r.rows(), r.quota()
	step, err := r.next(ctx)
	if err != nil {
		return nil, err
	}
	if r.trails() || r.wide() {
		r.computed = make(chan struct{})
		step.released = r.computed
	}
	// A step that was cut for a higher rate would hold up the next for long.
	if r.Throttle != nil && r.quota() >= quota {
		err = r.Throttle.Wait(ctx, int(r.rows()-rows))
	}
	return step, err
}

func (r *Reader) rows() (rows int64) {
	for _, s := range r.streams {
		rows += s.rows
	}
	return rows
}

// How long to wait for more input, at first and at most.
const busyPause, quietPause = 5 * time.Millisecond, 100 * time.Millisecond

// trails reports whether it follows a leader that is running.
func (r *Reader) trails() bool { return r.course != nil && !r.course.Final }

// giveWay waits for the memory of a wide step, and leaves room for a leader that is running. The
// follower does one thing at a time, and rests while the leader has a backlog or has little to offer.
func (r *Reader) giveWay(ctx context.Context) error {
	if r.computed == nil {
		return nil
	}
	select {
	case <-r.computed:
	case <-ctx.Done():
	}
	if r.computed = nil; r.trails() && (r.course.Behind || r.last.Edge) {
		sleep(ctx, quietPause)
	}
	return ctx.Err()
}

func sleep(ctx context.Context, pause time.Duration) {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
}

func (r *Reader) next(ctx context.Context) (*Step, error) {
	const (
		backlogPause = time.Second
		pollsShare   = 10 // polls take at most one part in this of the time
		maxMoves     = 100
	)
	pause, moves, took := busyPause, 0, time.Duration(0)
	mustPoll := false
	for !r.done {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if mustPoll || r.Until == Forever && r.Now().Sub(r.polledAt) >= max(backlogPause, pollsShare*r.pollCost) {
			if err := r.poll(ctx); err != nil {
				return nil, err
			}
		}
		began := time.Now()
		step, stalled, err := r.advance(ctx)
		if took += time.Since(began); step != nil {
			step.Took = took
		}
		switch mustPoll = false; {
		case errors.Is(err, connector.ErrMoved) && moves < maxMoves:
			r.each((*partition).rewind)
			mustPoll, moves = true, moves+1
		case err != nil || step != nil:
			return step, err
		case stalled && !r.done:
			sleep(ctx, max(pause, pollsShare*r.pollCost))
			mustPoll, pause, took = true, min(2*pause, quietPause), 0
		}
	}
	return nil, io.EOF
}

// advance reads one step's worth and cuts it. The step is nil if nothing
// changed. Stalled says that nothing more can be read before the next poll.
func (r *Reader) advance(ctx context.Context) (step *Step, stalled bool, err error) {
	if err := r.probeAll(ctx); err != nil {
		return nil, false, err
	}
	r.limitRunAhead()
	r.steer()
	quota := r.quota()
	if r.Crew != nil {
		return r.advanceByCrew(ctx, quota)
	}
	if !r.unfinished && (quota == math.MaxInt || r.ready(r.settled()) < quota) {
		if stalled, err = r.readAhead(ctx, r.nextRound()); err != nil {
			return nil, false, err
		}
	}
	// A turn with no row left before it is taken at once.
	if r.steer() {
		stalled = false
	}
	if step = r.cut(r.endOfDay(r.settled()), quota); r.wide() {
		r.each((*partition).dropRemainder)
	}
	return step, stalled, nil
}

// nextRound returns how many bytes to read next. The first rounds are small, since memory that is new
// to the process costs more than the reading does, and a small input can do with little of it.
func (r *Reader) nextRound() int {
	const first, last = 6, 32
	r.rounds = min(r.rounds+1, last)
	return max(r.StepBytes*max(r.rounds, first)/last, 1)
}

// settled returns a point that no row which is yet to be judged, and could be taken, is before.
func (r *Reader) settled() point {
	until := lastPoint()
	r.each(func(p *partition) {
		if frontier := p.frontier(); !p.seenAll() && frontier.compare(p.stream.limit) <= 0 && !p.seenStop() {
			until = earlier(until, frontier)
		}
	})
	return until
}

func (r *Reader) each(visit func(*partition)) {
	for _, s := range r.streams {
		for _, p := range s.partitions {
			visit(p)
		}
	}
}

func lastPoint() point { return point{vector.MaxTime, math.MaxInt, 0} }

func earlier(a, b point) point {
	if b.compare(a) < 0 {
		return b
	}
	return a
}

// limitRunAhead sets how far each source may be read. Others run ahead of a
// partition or a source that has nothing, and keeps their results open, only
// while there is room for the state that this takes.
func (r *Reader) limitRunAhead() {
	crowded := r.Until != End && (r.course == nil || !r.course.Final) && r.Crowded != nil && r.Crowded()
	for _, s := range r.streams {
		s.limit = lastPoint()
		for _, other := range r.streams {
			if crowded && s.Group != 0 && other.Group == s.Group && other.timed() && !other.complete {
				s.limit.watermark = min(s.limit.watermark, r.holdsBackAt(other))
			}
		}
	}
}

// holdsBackAt returns the watermark that a source cannot pass without new rows.
func (r *Reader) holdsBackAt(s *stream) int64 {
	// A run that is to end cannot wait for a whole source to wake.
	watermark, quiet := vector.MaxTime, r.Until == Forever
	for _, p := range s.partitions {
		if quiet = quiet && p.atEdge(); p.atEdge() && !r.isIdle(p) && (r.Until == Forever || p.hasNothing()) {
			watermark = min(watermark, p.frontier().watermark)
		}
	}
	if quiet {
		return min(watermark, s.floor)
	}
	return watermark
}

func (r *Reader) isIdle(p *partition) bool {
	if p.stream.lead != nil {
		return !p.stream.complete && p.hasNothing() && p.led() != nil && p.led().Idle
	}
	return !p.stream.complete && p.hasNothing() && (p.Gone || r.polledAt.Sub(p.movedAt) >= p.stream.IdleTimeout)
}

// cut makes a step of the judged rows up to a point and a quota, or returns nil if that
// would change nothing.
func (r *Reader) cut(until point, quota int) *Step {
	// Until something new arrives, every result is made of the initial input alone.
	initial, later := false, false
	r.each(func(p *partition) { initial, later = initial || p.backfilling(), later || p.End > p.InitialEnd })
	record := &store.Step{Edge: true, Backfill: r.last.Backfill && (!later || initial)}
	if record.Lookups = r.lookups; r.Lookups != nil {
		record.Lookups = r.Lookups()
	}
	step, changed := &Step{Record: record, Pieces: make([]Piece, 0, r.held)}, r.mustStep
	watermark, ties := r.ration(until, quota)
	for _, s := range r.streams {
		changing := min(r.held, len(s.partitions))
		if !r.started {
			changing = len(s.partitions)
		}
		at, backfilled := store.Source{Partitions: make([]store.Partition, 0, changing)}, s.backfilled
		for _, p := range s.partitions {
			var change store.Partition
			from, until := p.Position, earlier(until, s.limit)
			if r.Crew != nil {
				change = p.takeNews()
			} else {
				step.Pieces, change = p.take(until, p.allowance(until, watermark, &ties), step.Pieces)
			}
			if from != p.journalled.Position {
				change.From = []connector.Position{from}
			}
			p.Idle, record.Edge = r.isIdle(p), record.Edge && p.atEdge()
			if p.PartitionState != p.journalled {
				change.PartitionState, p.journalled = p.PartitionState, p.PartitionState
				at.Partitions = append(at.Partitions, change)
			}
		}
		at.Watermark, at.Rows = max(s.floor, r.watermarkOf(s)), s.rows
		if record.Backfill && (!later || slices.ContainsFunc(s.partitions, (*partition).backfilling)) {
			s.backfilled = max(s.backfilled, at.Watermark)
		}
		if !record.Backfill {
			s.backfilled = backfilled
		}
		at.Backfilled = s.backfilled
		changed = changed || len(at.Partitions) > 0 || at.Watermark > s.floor
		record.Sources, s.floor = append(record.Sources, at), at.Watermark
	}
	// Reaching the edge is news, even with nothing else to say. Leaving it is not.
	ends := r.Until != Forever || r.course != nil && r.course.Final && r.turned == len(r.course.Turns)
	if r.done = record.Edge && ends; !changed && (r.last.Edge || !record.Edge) {
		return nil
	}
	r.last, r.started, r.mustStep = store.Step{Backfill: record.Backfill, Edge: record.Edge}, true, false
	return step
}

// watermarkOf returns the least watermark of the partitions that are not idle,
// or the greatest if all are.
func (r *Reader) watermarkOf(s *stream) int64 {
	least, greatest, allIdle := vector.MaxTime, vector.MinTime, !s.complete
	for _, p := range s.partitions {
		watermark := p.nextWatermark()
		if !p.Idle && (!s.complete || !p.atEdge()) {
			least, allIdle = min(least, watermark), false
		}
		greatest = max(greatest, watermark)
	}
	if allIdle {
		least = greatest
	}
	return max(least, s.watermark(r.wallClock(s), vector.MinTime))
}

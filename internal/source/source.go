// Package source turns partitions into steps: it reads and decodes chunks in
// parallel, keeps each partition's clock, and cuts the merged order.
package source

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/expr"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/vector"
)

// A Source is one stream, and the rules for its time.
type Source struct {
	*plan.Source
	Connector connector.Source
	// MaxJump is how far, in microseconds, a row may move its partition's clock
	// without the support of the rows after it.
	MaxJump     int64
	IdleTimeout time.Duration
	// CloseAfter is how long the source may be quiet before its watermark follows
	// the wall clock. Zero is for ever.
	CloseAfter time.Duration

	// Group is shared by the sources whose rows meet in windows and joins. It is 0
	// for one that no state is kept for.
	Group int
	// Remote says that polls wait for a server, and cost little here.
	Remote bool
	// ByRecordTime orders rows that have no event time by when they were written.
	ByRecordTime bool
	// Decoded is how many of the first columns of metadata the connector gives along with the stored ones.
	Decoded int

	interrupted atomic.Bool
	chunks      sync.Pool
	weighing    sync.Once
	decodedRow  int          // see rowBytes
	recordBytes atomic.Int64 // in the last chunk
}

// Interrupt says that the source could not be reached. Its producers may not
// have reached it either, so the wait for its partitions to go idle starts again.
func (s *Source) Interrupt() { s.interrupted.Store(true) }

func (s *Source) timed() bool { return s.Time >= 0 }

// clocked reports whether partitions have clocks, by which they are merged.
func (s *Source) clocked() bool { return s.timed() || s.ByRecordTime }

// delay returns how far watermarks trail the clock. Record times trail so far
// that they still order rows, but make no result final and no row late.
func (s *Source) delay() int64 {
	if s.timed() {
		return s.Delay
	}
	return 1 << 62
}

// watermark returns that of a row after which its partition's clock is as given.
func (s *Source) watermark(clock, floor int64) int64 {
	return max(vector.Shift(clock, -s.delay()), floor)
}

// A chunk is decoded records of one partition.
type chunk struct {
	connector.Chunk
	source  *Source
	rows    *format.Rows
	columns []*vector.Vector // stored, metadata, computed
	offsets []int64
	times   *vector.Vector // what moves the clock

	// The clock after row i is max(clocks[i], carried). A worker fills clocks with
	// the greatest time so far in the chunk, and sums the chunk up in the next
	// three fields, so that the serial pass seldom has to look at rows.
	clocks                       []int64
	first, earliest, longestJump int64
	carried                      int64
	vetoed                       bool // some row's time was not believed

	size          int // as claimed
	loaded        bool
	end           connector.Position
	judged, taken int // rows whose clock is settled; rows given to steps
	users         atomic.Int32
}

func (c *chunk) len() int { return len(c.offsets) }

func (c *chunk) clock(row int) int64 {
	if !c.source.clocked() {
		return vector.MinTime
	}
	return max(c.clocks[row], c.carried)
}

// time returns a row's event time, if it has one.
func (c *chunk) time(row int) (int64, bool) {
	return c.times.Ints[row], !c.times.IsNull(row)
}

func (c *chunk) release() {
	if c.users.Add(-1) == 0 {
		c.Release()
		c.source.chunks.Put(c)
	}
}

// newChunk wraps a chunk that has been claimed, for one user.
func (s *Source) newChunk(claimed connector.Chunk) *chunk {
	c, _ := s.chunks.Get().(*chunk)
	if c == nil {
		c = &chunk{source: s, rows: format.NewRows(s.Columns()[:len(s.Stored)+s.Decoded])}
		c.columns = slices.Concat(c.rows.Columns, vector.NewBatch(vector.TypesOf(s.Columns()[len(c.rows.Columns):]), nil).Columns)
		if c.times = vector.New(vector.Of(vector.Timestamp)); s.timed() {
			c.times = c.columns[s.Time]
		}
	}
	c.Chunk, c.size, c.loaded, c.judged, c.taken, c.carried, c.vetoed = claimed, claimed.Size(), false, 0, 0, vector.MinTime, false
	c.users.Store(1)
	return c
}

// A loader is one worker's means of decoding one source.
type loader struct {
	decoder  format.Decoder
	computed []*expr.Evaluator
}

// loaders holds a loader for each worker and source, made when first needed.
type loaders []map[*Source]*loader

func (all loaders) of(worker int, s *Source) *loader {
	if all[worker] == nil {
		all[worker] = map[*Source]*loader{}
	}
	if all[worker][s] == nil {
		l := &loader{decoder: s.Connector.NewDecoder()}
		for _, column := range s.Computed {
			l.computed = append(l.computed, expr.NewEvaluator(column.Expr))
		}
		all[worker][s] = l
	}
	return all[worker][s]
}

// load decodes a chunk of the partition with the given number.
func (l *loader) load(c *chunk, partition int) {
	c.offsets = c.Load(l.decoder, c.rows, c.offsets[:0])
	c.first, c.earliest, c.longestJump = vector.MinTime, vector.MaxTime, 0
	if c.len() == 0 {
		return
	}
	c.noteRecords()
	s, decodeFailures := c.source, len(c.rows.Bad)
	for i, m := range s.Metadata[s.Decoded:] {
		c.fillMetadata(c.columns[len(c.rows.Columns)+i], m.Key, partition)
	}
	for i, evaluator := range l.computed {
		at := len(s.Stored) + len(s.Metadata) + i
		results, failures := evaluator.Eval(&vector.Batch{Len: c.len(), Columns: c.columns[:at]})
		c.columns[at].Reset()
		c.columns[at].AppendRange(results[0], 0, c.len())
		c.columns[at].Own()
		for _, failure := range failures {
			if !c.deletes(failure.Row) || slices.Contains(s.Key, at) {
				c.rows.Bad = append(c.rows.Bad, format.BadRow{Row: failure.Row, Reason: "column " + s.Computed[i].Name + ": " + failure.Reason})
			}
		}
	}
	c.requireKeys()
	if s.ByRecordTime && !s.timed() {
		c.fillMetadata(c.times, connector.RecordTime, partition)
	}
	if s.clocked() {
		c.summarise()
	}
	if len(c.rows.Bad) > decodeFailures {
		slices.SortStableFunc(c.rows.Bad, func(a, b format.BadRow) int { return cmp.Compare(a.Row, b.Row) })
		c.rows.Bad = slices.CompactFunc(c.rows.Bad, func(a, b format.BadRow) bool { return a.Row == b.Row })
	}
}

func (c *chunk) fillMetadata(v *vector.Vector, key string, partition int) {
	v.Reset()
	v.Resize(c.len())
	switch key {
	case "offset":
		copy(v.Ints, c.offsets)
	case "partition":
		fill(v.Ints, int64(partition))
	case plan.DeletedKey, plan.ArrivalKey:
		clear(v.Ints) // a connector that has deletions decodes them, and a feeder stamps arrivals
	default:
		c.Metadata(key, v)
	}
}

func fill[T any](values []T, value T) {
	for i := range values {
		values[i] = value
	}
}

// summarise fills in the clocks as if every time were believed.
func (c *chunk) summarise() {
	times := c.times
	c.clocks = vector.Resized(c.clocks, c.len())
	clock, earliest, longestJump, noTime := vector.MinTime, vector.MaxTime, uint64(0), ""
	for row, t := range times.Ints {
		if times.IsNull(row) {
			if c.clocks[row] = clock; !c.source.timed() || c.deletes(row) {
				continue
			}
			if noTime == "" {
				noTime = fmt.Sprintf("it has no event time: %s is missing or NULL", c.source.Columns()[c.source.Time].Name)
			}
			c.rows.Bad = append(c.rows.Bad, format.BadRow{Row: row, Reason: noTime})
			continue
		}
		if clock == vector.MinTime {
			c.first, clock = t, t
		}
		next := max(clock, t)
		longestJump, earliest = max(longestJump, uint64(next-clock)), min(earliest, t)
		c.clocks[row], clock = next, next
	}
	c.earliest, c.longestJump = earliest, int64(min(longestJump, uint64(vector.MaxTime)))
}

// CloseAll closes the connectors of some sources.
func CloseAll(sources []*Source) (err error) {
	for _, s := range sources {
		err = errors.Join(err, s.Connector.Close())
	}
	return err
}

package store

import (
	"slices"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/exec"
	"github.com/reprise/reprise/vector"
)

// Semantics is the revision of what SQL means. It rises when a release would
// compute other results from the same input.
const Semantics = 1

// A Step is one record of the journal: where a version stands once the step
// is done. Everything in it is cumulative, but it lists only the partitions
// that changed. [Step.Apply] folds records into one that lists them all.
type Step struct {
	Number    int64 // from 1; 0 is the state before any step
	Semantics int
	Time      int64 // on the wall clock, in microseconds; it affects no result
	// Backfill says that it is not yet known how far the input of the first start reaches, or that there is no other.
	Backfill bool
	// Edge says that the step ended with nothing left to read.
	Edge     bool
	Sources  []Source
	Lookups  []string // the digests of the pinned copies that the step used
	Outputs  []Extent
	Reached  []int64 // the watermark of each sink's rows
	Rejected Extent
	// Answers is how many results of recorded functions have been used.
	Answers int64
	// Tallies, unlike the rest, are of this step alone. They show which pure function is not.
	Tallies []exec.Tally
}

// An Extent is how many rows a log holds, and their digest.
type Extent struct {
	Rows   int64
	Digest uint64
}

// A Source is where one source stands.
type Source struct {
	Watermark int64
	// Backfilled is the watermark that the input of the first start gives by itself.
	Backfilled              int64
	Rows, LateRows, BadRows int64
	Partitions              []Partition
}

// A Partition is where one partition stands.
type Partition struct {
	PartitionState
	// Frozen is the ranges of offsets in this step where a jump in time was not
	// believed, so that no row in them moved the clock.
	Frozen []Range
	// From holds one position if the step did not start where the last one ended:
	// that of a new partition, or the far side of a gap.
	From []connector.Position
	// Ticks is some points on the way, for the timeline.
	Ticks []Point
}

// PartitionState is the part of a [Partition] that outlasts a step.
type PartitionState struct {
	Index int // partitions are numbered in the order in which they were found
	connector.Partition
	// First is the offset at which it was found, and Oldest the earliest that could last be read.
	First, Oldest int64
	// InitialEnd is its end at the first start: what lies before is backfill.
	InitialEnd int64
	// Clock is its greatest believed event time, and Earliest its least.
	Clock, Earliest int64
	Idle            bool
	// Blocked says that records wait past its end, behind an open transaction.
	Blocked bool
	// MovedAt is when its end was last seen to move, on the wall clock.
	MovedAt int64
	// Lost is how much of it vanished unread, with the user's consent to go on.
	Lost int64
}

// A Range is the offsets from First to Last, both included, and the latest event time in them.
type Range struct{ First, Last, Latest int64 }

func (r *Range) code(c *codec.Coder) { codec.Each(c, &r.First, &r.Last, &r.Latest) }

// Start returns where a version stands before its first step.
func Start(sources, sinks int) *Step {
	s := &Step{Backfill: true, Sources: make([]Source, sources), Outputs: make([]Extent, sinks), Reached: slices.Repeat([]int64{vector.MinTime}, sinks)}
	for i := range s.Sources {
		s.Sources[i].Watermark, s.Sources[i].Backfilled = vector.MinTime, vector.MinTime
	}
	return s
}

// Clone returns a copy that [Step.Apply] on the original does not affect.
func (s *Step) Clone() *Step {
	clone := *s
	clone.Sources = slices.Clone(s.Sources)
	for i := range clone.Sources {
		clone.Sources[i].Partitions = slices.Clone(s.Sources[i].Partitions)
	}
	return &clone
}

// Apply advances s, which lists every partition, by the next record.
func (s *Step) Apply(next *Step) {
	sources := s.Sources
	if sources == nil {
		sources = make([]Source, len(next.Sources))
	}
	for i, source := range next.Sources {
		all := sources[i].Partitions
		all = slices.Grow(all, max(len(source.Partitions)-len(all), 0))
		for _, p := range source.Partitions {
			if p.Index == len(all) {
				all = append(all, Partition{})
			}
			all[p.Index].PartitionState = p.PartitionState
		}
		sources[i] = source
		sources[i].Partitions = all
	}
	*s = *next
	s.Sources = sources
}

// Rows returns how many rows have been read from all sources.
func (s *Step) Rows() (rows int64) {
	for _, source := range s.Sources {
		rows += source.Rows
	}
	return rows
}

// Offsets returns how far each partition has been read.
func (s Source) Offsets() []int64 {
	offsets := make([]int64, len(s.Partitions))
	for i, p := range s.Partitions {
		offsets[i] = p.Offset
	}
	return offsets
}

// Span returns the least and the greatest event time that were read, which are
// vector.MaxTime and vector.MinTime if there was none.
func (s Source) Span() (earliest, latest int64) {
	earliest, latest = vector.MaxTime, vector.MinTime
	for _, p := range s.Partitions {
		earliest, latest = min(earliest, p.Earliest), max(latest, p.Clock)
	}
	return earliest, latest
}

// Code describes it to a coder.
func (s *Step) Code(c *codec.Coder) {
	codec.Int(c, &s.Number)
	codec.Int(c, &s.Semantics)
	codec.Int(c, &s.Time)
	codec.Bool(c, &s.Backfill)
	codec.Bool(c, &s.Edge)
	codec.Slice(c, &s.Sources, (*Source).code)
	codeStrings(&s.Lookups, c)
	codeList(&s.Reached, c)
	codec.Slice(c, &s.Outputs, (*Extent).code)
	s.Rejected.code(c)
	codec.Int(c, &s.Answers)
	codec.Slice(c, &s.Tallies, func(t *exec.Tally, c *codec.Coder) {
		codec.Word(c, &t.Arguments)
		codec.Word(c, &t.Results)
	})
}

func (e *Extent) code(c *codec.Coder) {
	codec.Int(c, &e.Rows)
	codec.Word(c, &e.Digest)
}

func (s *Source) code(c *codec.Coder) {
	codec.Each(c, &s.Watermark, &s.Backfilled, &s.Rows, &s.LateRows, &s.BadRows)
	codec.Slice(c, &s.Partitions, (*Partition).Code)
}

// Code describes it to a coder.
func (p *Partition) Code(c *codec.Coder) {
	codec.Int(c, &p.Index)
	codec.String(c, &p.Name)
	codePosition(&p.Position, c)
	codec.Each(c, &p.End, &p.InitialEnd, &p.Clock, &p.Earliest, &p.MovedAt, &p.Lost, &p.Born, &p.First, &p.Oldest)
	codec.Word(c, &p.Identity)
	codec.Word(c, &p.Stamp)
	codec.Slice(c, &p.From, codePosition)
	codec.Bool(c, &p.Gone)
	codec.Bool(c, &p.Idle)
	codec.Bool(c, &p.Blocked)
	codec.Slice(c, &p.Frozen, (*Range).code)
	codec.Slice(c, &p.Ticks, (*Point).code)
}

func codePosition(p *connector.Position, c *codec.Coder) {
	codec.Each(c, &p.Offset, &p.Lines, &p.Tombstones)
	for i := range p.Proof {
		codec.Word(c, &p.Proof[i])
	}
}

func codeList(values *[]int64, c *codec.Coder) {
	codec.Slice(c, values, func(value *int64, c *codec.Coder) { codec.Int(c, value) })
}

func codeStrings(values *[]string, c *codec.Coder) {
	codec.Slice(c, values, func(value *string, c *codec.Coder) { codec.String(c, value) })
}

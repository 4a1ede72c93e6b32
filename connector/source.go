// Package connector holds the contracts between the engine and the outside
// world. Each adapter has a package of its own below this one.
package connector

import (
	"context"
	"errors"
	"time"

	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/vector"
)

// A Position is a place between two records of a partition, with the proof of
// what came before it. The zero value is the start.
type Position struct {
	Offset int64
	// Lines is how many lines come before it, where that has a meaning.
	Lines int64
	// Proof lets the source tell later whether what was read has changed.
	Proof [2]uint64
}

// A Partition is one ordered log of a source. The engine stores it.
type Partition struct {
	// Name is for people. It never holds the value of an environment variable.
	Name string
	// Position is how far the engine has read.
	Position
	// End is the offset past the last byte or record that was seen.
	End int64
	// Gone says that it no longer exists.
	Gone bool
	// Identity follows it through a change of name.
	Identity uint64
	// Stamp is the source's own note of when it last checked the proof.
	Stamp uint64
}

// A Sighting is a partition as it is now.
type Sighting struct {
	Partition
	// Modified is when it last grew, if the source knows.
	Modified time.Time
}

// A Source is a set of partitions that can be read again from any position.
type Source interface {
	// Poll returns the known partitions, in order and brought up to date, and
	// then the new ones. It refuses if what was read of one has changed.
	Poll(ctx context.Context, known []Partition) ([]Sighting, error)
	// Open starts reading at a partition's position. Complete says that the limit
	// given to the reader ends a record, even if nothing marks the end.
	Open(p Partition, complete bool) Reader
	// NewDecoder returns a decoder for one worker to pass to [Chunk.Load].
	NewDecoder() format.Decoder
}

// A Reader deals out one partition in chunks. It holds no resources.
type Reader interface {
	// Next claims about size bytes before the offset limit, without waiting. It
	// returns nil if all of them are claimed. Every chunk must be loaded.
	Next(size int, limit int64) Chunk
}

// ErrMoved means that a partition is not where the last poll saw it. Poll, and
// open it again.
var ErrMoved = errors.New("it was moved, replaced or cut short while being read")

// A Chunk is consecutive records of one partition, possibly none.
type Chunk interface {
	// Size returns how many bytes were claimed.
	Size() int
	// Load reads and decodes the records, and appends each one's offset to
	// offsets. Chunks load in parallel, but one may wait for those before it.
	Load(decoder format.Decoder, rows *format.Rows, offsets []int64) []int64
	// Place is called after Load, in order, with the position where the chunk
	// starts. It returns where it ends, or why it could not be loaded.
	Place(start Position) (Position, error)
	// PositionAt returns the position just before the record at an offset.
	PositionAt(offset int64) Position
	// Record returns a copy of a record's bytes, and its line from 1. It is
	// quickest in ascending order, and may run beside PositionAt only.
	Record(span vector.Span) (raw []byte, line int64)
	// Release ends all use of the chunk, and of the strings decoded from it.
	Release()
}

package store

import (
	"iter"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/disk"
)

// Steps yields the journal's records after step number after, in order. It
// stops at the first error.
func (v *Version) Steps(after int64) iter.Seq2[*Step, error] {
	return records(v.journal(), after, (*Step).code)
}

// records reads a log whose frames hold one record each, and were made durable
// one at a time, up to its end or to a torn last frame.
func records[T any](l log, after int64, code func(*T, *codec.Coder)) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		c := l.cursor()
		defer c.close() //nolint:errcheck // it only reads
		// A checkpoint vouches for its step, so that record cannot be a torn one.
		if after > 0 {
			if _, _, err := c.read(after - 1); err != nil {
				yield(nil, err)
				return
			}
		}
		for item := after; ; item++ {
			_, payload, err := c.read(item)
			if err != nil && c.atTornEnd(err) {
				return
			}
			record := new(T)
			if err == nil {
				err = disk.Unreadable(c.path, codec.Decode(payload, func(c *codec.Coder) { code(record, c) }))
			}
			if !yield(record, err) || err != nil {
				return
			}
		}
	}
}

// History is how far a version has come.
type History struct {
	// Checkpoint is the newest one, or nil.
	Checkpoint *Checkpoint
	// Latest is the last committed step, with every partition. Its Number is 0
	// if there is none.
	Latest *Step
}

// History reads the newest checkpoint's manifest, and the journal after it.
// Start is where the version stands before its first step.
func (v *Version) History(start *Step) (History, error) {
	checkpoint, err := v.newestCheckpoint()
	if err != nil {
		return History{}, err
	}
	history := History{Checkpoint: checkpoint, Latest: start.Clone()}
	if checkpoint != nil {
		history.Latest = checkpoint.Step.Clone()
	}
	for step, err := range v.Steps(history.Latest.Number) {
		if err != nil {
			return History{}, err
		}
		history.Latest.Apply(step)
	}
	return history, nil
}

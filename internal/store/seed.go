package store

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/vector"
)

// Seed durably gives a version a checkpoint of its start, made of the tables of
// one of its parent's. Heirs has, for each of its operators, the parent's whose tables it takes.
func (v *Version) Seed(seed Checkpoint, parent *Version, step int64, heirs map[uint64]uint64) error {
	from, copyErr := parent.loadManifest(step)
	draft, err := v.Draft(seed, nil, func(offer func(state.Table)) {
		if copyErr != nil {
			return
		}
		copyErr = parent.Restore(from, func(address state.Address, data []byte) error {
			table := state.Table{Address: address, Changed: true, Append: func(dst []byte) []byte { return append(dst, data...) }}
			for _, heir := range heirsOf(heirs, address.Operator) {
				table.Operator = heir
				offer(table)
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	if copyErr == nil {
		return draft.Commit()
	}
	if _, gone := v.files.Stat(parent.manifestPath(step)); errors.Is(gone, fs.ErrNotExist) {
		copyErr = diag.New(diag.Failed, "the checkpoint to start from has just been replaced by a newer one").WithWay("go on", "repeat this command")
	}
	return cmp.Or(copyErr, draft.Abandon())
}

func heirsOf(heirs map[uint64]uint64, operator uint64) (found []uint64) {
	for heir, old := range heirs {
		if old == operator {
			found = append(found, heir)
		}
	}
	slices.Sort(found)
	return found
}

// CheckpointSteps returns the steps of the checkpoints that are kept, oldest
// first. Those that an earlier call returned as known are not read again.
func (v *Version) CheckpointSteps(known []*Step) (steps []*Step, err error) {
	numbers, err := listNumbered(v.files, v.checkpointFolder(), manifestSuffix)
	for _, number := range numbers {
		if i := slices.IndexFunc(known, func(s *Step) bool { return s.Number == number }); i >= 0 {
			steps = append(steps, known[i])
		} else if c, err := v.loadManifest(number); err == nil {
			steps = append(steps, c.Step)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return steps, err
}

// Bytes returns the size of the checkpoint's tables. It is 0 for nil.
func (c *Checkpoint) Bytes() (total int64) {
	if c == nil {
		return 0
	}
	for _, table := range c.tables {
		total += table.length
	}
	return total
}

// Clock returns the greatest event time that has been read, or vector.MinTime.
func (s *Step) Clock() int64 {
	clock := vector.MinTime
	for _, source := range s.Sources {
		_, latest := source.Span()
		clock = max(clock, latest)
	}
	return clock
}

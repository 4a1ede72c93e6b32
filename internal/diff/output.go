package diff

import (
	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/vector"
)

// Differences are handed over at outputRows, which one more chunk can at most
// double, or at one part in outputShare of the memory.
const (
	outputRows  = chunkRows
	outputShare = 24
)

// An output gathers differences into batches for [Options.Each].
type output struct {
	Differences
	each        func(*Differences) error
	size, limit int64
	arena       vector.Arena
	rows        [2][]int32 // noted, and not yet taken
	sizes       []int
	taken       [2]*vector.Batch
}

func newOutput(c *comparison) *output {
	o := &output{each: c.Each, limit: c.Memory / outputShare}
	for i, side := range c.sides {
		o.taken[i] = vector.NewBatch(vector.TypesOf(side.Columns), nil)
	}
	o.Before, o.After = o.taken[earlier].Like(), o.taken[later].Like()
	return o
}

// note lists a pair of rows, of which the one in c gives the identity.
func (o *output) note(kind connector.Change, time int64, c *chunk, at [2]int32) {
	identities := &c.identities
	if !c.identified {
		identities = &c.keys
	}
	o.Kinds, o.Times = append(o.Kinds, kind), append(o.Times, time)
	o.Identities = append(o.Identities, o.arena.Keep(vector.View(identities.at(int(at[c.side])))))
	o.rows[earlier], o.rows[later] = append(o.rows[earlier], at[earlier]), append(o.rows[later], at[later])
}

// take copies the noted rows out of their chunks. A chunk is nil if none is in it.
func (o *output) take(chunks [2]*chunk) error {
	for side, b := range [2]*vector.Batch{o.Before, o.After} {
		taken, source := o.taken[side], b
		if chunks[side] != nil {
			source = chunks[side].Batch
		}
		taken.Take(source, o.rows[side])
		o.rows[side], o.sizes = o.rows[side][:0], vector.Resized(o.sizes, taken.Len)
		measure(taken.Columns, o.sizes)
		for _, size := range o.sizes {
			o.size += int64(size)
		}
		b.AppendRange(taken, 0, taken.Len)
		b.Own()
	}
	if len(o.Kinds) < outputRows && o.size < o.limit {
		return nil
	}
	return o.flush()
}

func (o *output) flush() error {
	if len(o.Kinds) == 0 {
		return nil
	}
	err := o.each(&o.Differences)
	o.Kinds, o.Identities, o.Times, o.size = o.Kinds[:0], o.Identities[:0], o.Times[:0], 0
	o.Before.Reset()
	o.After.Reset()
	o.arena.Reset()
	return err
}

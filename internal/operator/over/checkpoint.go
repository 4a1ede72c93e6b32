package over

import (
	"errors"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/vector"
)

// The slices of a bucket in a checkpoint, besides those of its spilled keys.
const (
	waitingSlice = iota
	tableSlice
)

// Tables implements [operator.Stateful].
func (o *Over) Tables(offer func(state.Table)) {
	for number, b := range o.buckets {
		if b.waiting.identity = len(o.Inputs[0].Order); len(b.waiting.waiting) > 0 {
			offer(state.Table{Address: state.Address{Bucket: number, Slice: waitingSlice}, Changed: b.waiting.changed, Append: state.Coded(b.waiting.code)})
		}
		if b.table.keys.Len() > 0 {
			offer(state.Table{Address: state.Address{Bucket: number, Slice: tableSlice}, Changed: b.table.changed, Append: state.Coded(b.table.code)})
		}
		b.waiting.changed, b.table.changed = false, false
		b.spilled.Tables(number, offer)
	}
}

// Restore implements [operator.Stateful].
func (o *Over) Restore(address state.Address, data []byte) error {
	b := o.buckets[address.Bucket]
	if _, spilled := state.MapOf(address); spilled {
		return b.spilled.Restore(address, data)
	}
	if address.Slice == waitingSlice {
		err := codec.Decode(data, b.waiting.code)
		if err == nil && b.waiting.identity != len(o.Inputs[0].Order) {
			return errors.New("the rows that OVER holds were made by another kind of input")
		}
		return err
	}
	return codec.Decode(data, b.table.code)
}

// Bytes implements [operator.Stateful].
func (o *Over) Bytes() (total int64) {
	for _, b := range o.buckets {
		total += b.waiting.bytes() + b.table.bytes() + b.spilled.Bytes()
	}
	return total
}

// spills reports whether keys are kept for ever. Only then can they go to disk, where nothing expires.
func (o *Over) spills() bool { return o.memory == vector.MaxTime }

// Spill implements [operator.Spiller]. Rows that wait for the watermark stay in memory.
func (o *Over) Spill(number int) {
	b := o.buckets[number]
	if !o.spills() || b.table.keys.Len() == 0 {
		return
	}
	s, single := newSlider(o.frames, make([]*vector.Vector, len(o.node.Calls))), o.newTable()
	var value []byte
	for number := range uint32(b.table.keys.Len()) {
		key := b.table.keys.Key(number)
		single.reset()
		single.keys.Append(key)
		o.copy(&s, single, []uint32{0}, b.table, []uint32{number})
		value = codec.Encode(value[:0], single.codeState)
		b.spilled.Put(key, key.Hash(), value)
	}
	b.spilled.Spill()
	b.table = o.newTable()
}

// recall takes back the state of any spilled keys among those after so many known ones.
func (o *Over) recall(w *worker, b *bucket, known int) error {
	for number := uint32(known); int(number) < b.table.keys.Len(); number++ {
		key := b.table.keys.Key(number)
		value := b.spilled.Get(key, key.Hash())
		if value == nil {
			continue
		}
		if err := codec.Decode(value, w.single.codeState); err != nil {
			return err
		}
		o.copy(&w.slider, b.table, []uint32{number}, w.single, []uint32{0})
	}
	return nil
}

package interval

import (
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/vector"
)

// watermarkSlice addresses the join's own watermark. A slice of records has
// twice its serial number, plus its input.
const watermarkSlice = -1

func (j *Join) codeWatermark(c *codec.Coder) { codec.Int(c, &j.watermark) }

// Tables implements [operator.Stateful]. Only records are saved: the line and
// its index are rebuilt from them.
func (j *Join) Tables(offer func(state.Table)) {
	offer(state.Table{
		Address: state.Address{Slice: watermarkSlice},
		Changed: true,
		Append:  func(dst []byte) []byte { return codec.Encode(dst, j.codeWatermark) },
	})
	for number, sides := range j.buckets {
		for input := range sides {
			for i := range sides[input].slices {
				s := &sides[input].slices[i]
				if len(s.data) == 0 {
					continue
				}
				offer(state.Table{
					Address: state.Address{Bucket: number, Slice: 2*s.serial + int64(input)},
					Changed: s.changed,
					Append:  func(dst []byte) []byte { return append(dst, s.data...) },
				})
				s.changed = false
			}
		}
	}
}

// Restore implements [operator.Stateful].
func (j *Join) Restore(address state.Address, data []byte) error {
	j.restored = true
	if address.Slice == watermarkSlice {
		return codec.Decode(data, j.codeWatermark)
	}
	s := &j.buckets[address.Bucket][address.Slice%2]
	s.openSlice(address.Slice / 2)
	s.fill(data)
	s.slices[s.current].changed = false
	return nil
}

// catchUp brings restored rows to where they stood at the checkpoint, without
// emitting them again.
func (j *Join) catchUp(s *side, input int) {
	s.admit(j.watermark)
	s.expire(vector.Shift(j.watermark, -j.rules[input].reach))
	s.padded = s.live
}

// Bytes implements [operator.Stateful].
func (j *Join) Bytes() int64 {
	var total int64
	for _, sides := range j.buckets {
		total += sides[0].bytes() + sides[1].bytes()
	}
	return total
}

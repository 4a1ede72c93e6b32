package registry

import (
	"cmp"
	"context"
	"slices"

	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/vector"
)

// An Origin is where messages were read.
type Origin struct {
	// Partition is the identity of theirs, and End an offset past them that it has reached.
	Partition uint64
	End       int64
	// Offsets has each one's, in ascending order.
	Offsets []int64
}

// A Decoder is one goroutine's means of reading an [Input].
type Decoder struct {
	*Input
	decoders map[uint32]format.MessageDecoder
	// The messages of each id, in the order in which the ids were met.
	groups []group
	places map[uint32]int
	// Where ids are mixed, each group is decoded to part, and added to whole. Order
	// has each message's row in that, or -1.
	part, whole *format.Rows
	order       []int32
}

type group struct {
	id       uint32
	rows     []int32
	messages []vector.Span // without their headers
}

// NewDecoder returns a decoder for one goroutine.
func (in *Input) NewDecoder() *Decoder {
	return &Decoder{
		Input: in, decoders: map[uint32]format.MessageDecoder{}, places: map[uint32]int{},
		part: format.NewRows(in.columns), whole: format.NewRows(in.columns),
	}
}

// Decode is [format.MessageDecoder.Decode] for messages in the wire format. What
// it learns from the registry is durable when it returns.
func (d *Decoder) Decode(ctx context.Context, data []byte, messages []vector.Span, from Origin, out *format.Rows) error {
	out.Bad = out.Bad[:0]
	d.divide(data, messages, out)
	d.order = vector.Resized(d.order, len(messages))
	for row := range d.order {
		d.order[row] = -1
	}
	for _, v := range d.whole.Columns {
		v.Reset()
	}
	decoded := int32(0)
	for _, g := range d.groups {
		decoder, err := d.admit(ctx, &g, &from, out)
		switch {
		case err != nil:
			return err
		case len(g.rows) == 0:
			continue
		case len(g.rows) == len(messages):
			decoder.Decode(data, g.messages, out)
			return nil
		}
		decoder.Decode(data, g.messages, d.part)
		for i, v := range d.whole.Columns {
			v.AppendRange(d.part.Columns[i], 0, len(g.rows))
			v.Own()
		}
		for _, bad := range d.part.Bad {
			bad.Row = int(g.rows[bad.Row])
			out.Bad = append(out.Bad, bad)
		}
		for _, row := range g.rows {
			d.order[row], decoded = decoded, decoded+1
		}
	}
	for i, v := range out.Columns {
		v.Take(d.whole.Columns[i], d.order)
		v.Own()
	}
	slices.SortFunc(out.Bad, func(a, b format.BadRow) int { return cmp.Compare(a.Row, b.Row) })
	return nil
}

// divide groups the messages by id. Those that have none are bad.
func (d *Decoder) divide(data []byte, messages []vector.Span, out *format.Rows) {
	d.groups = d.groups[:0]
	clear(d.places)
	var g *group
	for row, span := range messages {
		id, framed := ID(data[span.Start:span.End])
		if !framed {
			out.Bad = append(out.Bad, format.BadRow{Row: row, Reason: unframed(data[span.Start:span.End])})
			continue
		}
		if g == nil || g.id != id {
			g = d.groupOf(id)
		}
		g.rows, g.messages = append(g.rows, int32(row)), append(g.messages, vector.Span{Start: span.Start + HeaderBytes, End: span.End})
	}
}

func (d *Decoder) groupOf(id uint32) *group {
	at, exists := d.places[id]
	if !exists {
		at = len(d.groups)
		d.groups, d.places[id] = vector.Resized(d.groups, at+1), at
		d.groups[at] = group{id, d.groups[at].rows[:0], d.groups[at].messages[:0]}
	}
	return &d.groups[at]
}

// admit returns a group's decoder. It takes the messages that have none out of the group, as bad.
func (d *Decoder) admit(ctx context.Context, g *group, from *Origin, out *format.Rows) (format.MessageDecoder, error) {
	p, err := d.resolve(ctx, g.id, from, from.Offsets[g.rows[len(g.rows)-1]])
	if err != nil {
		return nil, err
	}
	refuse := func(count int, reason string) {
		for _, row := range g.rows[:count] {
			out.Bad = append(out.Bad, format.BadRow{Row: int(row), Reason: reason})
		}
		g.rows, g.messages = g.rows[count:], g.messages[count:]
	}
	absent, _ := slices.BinarySearchFunc(g.rows, p.absentBefore(d.reading(from)), func(row int32, offset int64) int { return cmp.Compare(from.Offsets[row], offset) })
	if absent > 0 {
		refuse(absent, unknown(g.id))
	}
	if len(g.rows) > 0 && d.decoders[g.id] == nil {
		if c := d.compile(p); c.input == nil {
			refuse(len(g.rows), c.reason)
		} else {
			d.decoders[g.id] = c.input.NewDecoder()
		}
	}
	return d.decoders[g.id], nil
}

package protobuf

import (
	"errors"
	"fmt"
	"io"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/reprise/reprise/internal/format"
)

const (
	firstTag = uint64(protowire.MinValidNumber) << 3
	lastTag  = uint64(protowire.MaxValidNumber)<<3 | 7
)

// scan notes, in the parts of a message, what its pieces hold.
func (d *decoder) scan(n *node) {
	if len(n.pieces) == 0 {
		return
	}
	pieces, pos := glide(&d.padded[0], n, n.pieces, int(n.pieces[0].start))
	for len(pieces) > 0 {
		pieces, pos = glide(&d.padded[0], n, pieces, d.step(n, pieces[0], pos))
	}
}

// step takes any one field, and returns the position after it. After one that is
// not well formed, that is the end of the piece.
func (d *decoder) step(n *node, p piece, pos int) int {
	data := d.padded[:p.end]
	tag, size := protowire.ConsumeVarint(data[pos:])
	value, next := consume(data, tag, pos+max(size, 0))
	if next < 0 || tag < firstTag || tag > lastTag {
		d.breakAt(n, int(p.row), pos, len(data))
		return len(data)
	}
	var s *slot
	if tag < uint64(len(n.slots)) {
		s = n.slots[tag]
	} else {
		s = n.farSlots[tag]
	}
	if s != nil {
		d.take(s, p.row, tag, value)
	}
	return next
}

// consume returns the value at pos as a node's bits, and the position after it, or -1.
func consume(data []byte, tag uint64, pos int) (value uint64, next int) {
	size := -1
	switch number, wire := protowire.DecodeTag(tag); wire {
	case protowire.VarintType:
		value, size = protowire.ConsumeVarint(data[pos:])
	case protowire.Fixed64Type:
		value, size = protowire.ConsumeFixed64(data[pos:])
	case protowire.Fixed32Type:
		narrow, length := protowire.ConsumeFixed32(data[pos:])
		value, size = uint64(narrow), length
	case protowire.BytesType:
		bytes, length := protowire.ConsumeBytes(data[pos:])
		value, size = place(pos+length-len(bytes), pos+length), length
	case protowire.StartGroupType:
		group, length := protowire.ConsumeGroup(number, data[pos:])
		value, size = place(pos, pos+len(group)), length
	}
	if size < 0 {
		return 0, -1
	}
	return value, pos + size
}

// take notes one field of a row.
func (d *decoder) take(s *slot, row int32, tag, value uint64) {
	for _, rival := range s.rivals {
		rival.forget(row)
	}
	switch n, start, end := s.node, int32(value>>32), int32(value); s.action {
	case setScalar:
		n.bits[row], n.seen[row] = value, true
	case mergeMessage:
		n.pieces, n.seen[row] = append(n.pieces, piece{row, start, end}), true
	case addScalar:
		n.admitElement()
		n.parts[0].bits, n.owners = append(n.parts[0].bits, value), append(n.owners, row)
	case addMessage:
		n.admitElement()
		n.parts[0].pieces, n.owners = append(n.parts[0].pieces, piece{int32(len(n.owners)), start, end}), append(n.owners, row)
	case addPacked:
		d.unpack(n, row, int(start), int(end))
	case refuse:
		sent := [...]string{"a varint", "64 bits", "a string or a message", "a group", "", "32 bits"}[tag&7]
		d.breakRow(n, int(row), fmt.Sprintf("column %s: field %d was sent as %s, and the schema has it as %s; %s",
			n.path, tag>>3, sent, n.field.Kind(), checkSchema))
	}
}

// admitElement checks a list that is about to take more memory.
func (n *node) admitElement() {
	if len(n.owners) == cap(n.owners) {
		format.AdmitElements(n.path, len(n.owners), n.parts[0].vector.Type)
	}
}

func (d *decoder) unpack(list *node, row int32, pos, end int) {
	element, wire := list.parts[0], wireType(list.field.Kind())
	for pos < end {
		var value uint64
		if value, pos = consume(d.padded[:end], uint64(wire), pos); pos < 0 {
			d.breakRow(list, int(row), "column "+list.path+": the last of its packed numbers is not well formed; "+checkSchema)
			return
		}
		list.admitElement()
		element.bits, list.owners = append(element.bits, value), append(list.owners, row)
	}
}

const checkSchema = "check that the producer uses this schema and this message"

// tooDeep is the length that protowire gives for groups past its limit. It has no error of its own.
const tooDeep = -6

// breakAt explains a field that is not well formed, from the bytes of its own message alone.
func (d *decoder) breakAt(n *node, row, start, end int) {
	message := d.messages[n.record(row)]
	number, _, size := protowire.ConsumeField(d.padded[start:end])
	cause, fix := "no field starts there", checkSchema
	switch {
	case start == int(message.Start) && d.padded[start] == 0:
		cause, fix = "it starts with a zero byte", "if that is a schema registry's framing, give the source its registry"
	case errors.Is(protowire.ParseError(size), io.ErrUnexpectedEOF):
		cause = "a field runs past the end of its message"
	case size == tooDeep:
		cause = fmt.Sprintf("groups nest past the limit of %d levels", protowire.DefaultRecursionLimit)
	case size > 0:
		cause = fmt.Sprintf("%d is too high for the number of a field", number)
	}
	if n.path != "" {
		cause += ", in column " + n.path
	}
	d.breakRow(n, row, fmt.Sprintf("invalid Protobuf at byte %d of the message: %s; %s", start-int(message.Start)+1, cause, fix))
}

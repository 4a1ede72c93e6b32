package diff

import (
	"encoding/binary"

	"github.com/reprise/reprise/internal/state"
)

// A record is a row in a pile, where its body follows the body's length. The body
// is the time, the key and the identity, each of those two after its length, and
// then the values. A deletion has none, as a result has at least one column.
type record struct {
	body, key, identity, values []byte
	time                        int64
}

// appendBody appends the body of a row's record.
func appendBody(dst []byte, c *chunk, row int) []byte {
	dst = appendPart(binary.LittleEndian.AppendUint64(dst, uint64(c.times[row])), c.keys.at(row))
	if c.identified {
		dst = appendPart(dst, c.identities.at(row))
	} else {
		dst = append(dst, 0)
	}
	if !c.deleted[row] {
		for _, v := range c.Columns {
			dst = state.AppendExact(dst, v, row)
		}
	}
	return dst
}

func appendPart(dst, part []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(part))), part...)
}

// cutPart undoes appendPart.
func cutPart(data []byte) (part, rest []byte) {
	length, size := binary.Uvarint(data)
	return data[size:][:length], data[size:][length:]
}

// keyOf returns the key in a record's body.
func keyOf(body []byte) state.Key {
	key, _ := cutPart(body[8:])
	return key
}

// parse reads the record at the start of data.
func (r *record) parse(data []byte) {
	body, _ := cutPart(data)
	key, rest := cutPart(body[8:])
	r.body, r.key, r.time = body, key, int64(binary.LittleEndian.Uint64(body))
	r.identity, r.values = cutPart(rest)
}

package function

import (
	"encoding/binary"
	"encoding/hex"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

// Draw binds random() or uuid(), and returns nil for any other name. The
// binding runs over the columns of the rows' identity, and hashes them with the
// seed, so a row gets the same value whenever it is computed.
func Draw(name, seed string) *Binding {
	b, store := &Binding{Name: "uuid", Result: vector.Of(varchar)}, storeUUID
	switch name {
	case "random":
		b.Name, b.Result, store = name, vector.Of(double), storeFraction
	case "uuid", "uuidv4", "gen_random_uuid":
	default:
		return nil
	}
	b.kernel = kernel{seesNulls: true, run: func(f *Frame) {
		for row := range f.needed {
			f.bytes = append(f.bytes[:0], seed...)
			for _, part := range f.args {
				if !part.IsNull(row) {
					f.bytes = text.Append(append(f.bytes, 0), part, row)
				}
				f.bytes = binary.LittleEndian.AppendUint32(f.bytes, uint32(len(f.bytes))) // so that parts cannot run together
			}
			store(f, row, xxh3.Hash128(f.bytes))
		}
	}}
	return b
}

func storeFraction(f *Frame, row int, hash xxh3.Uint128) {
	f.out.Floats[row] = float64(hash.Hi>>11) / (1 << 53)
}

func storeUUID(f *Frame, row int, hash xxh3.Uint128) {
	id, digits := hash.Bytes(), f.bytes[:0]
	id[6], id[8] = id[6]&0x0F|0x40, id[8]&0x3F|0x80 // version 4, and the variant of RFC 9562
	for _, group := range [...][]byte{id[:4], id[4:6], id[6:8], id[8:10], id[10:]} {
		digits = hex.AppendEncode(append(digits, '-'), group)
	}
	f.bytes, f.out.Strings[row] = digits, f.out.Arena.Keep(vector.View(digits[1:]))
}

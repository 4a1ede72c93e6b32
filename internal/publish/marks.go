package publish

import (
	"encoding/hex"

	"github.com/reprise/reprise/internal/store"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/vector"
)

// MarkColumns returns the columns that marks = true adds to a sink.
func MarkColumns() []vector.Field {
	return []vector.Field{
		{Name: "reprise_version", Type: vector.Of(vector.Integer)},
		{Name: "reprise_mode", Type: vector.Of(vector.Varchar)},
		{Name: "reprise_id", Type: vector.Of(vector.Varchar)},
	}
}

// Marks is how many of the columns that describe a row follow the query's own.
type Marks int

// The choices.
const (
	NoMarks      Marks = 0
	PlainMarks   Marks = 3 // [MarkColumns]
	MarksAndTime Marks = 4 // and the TIMESTAMP at which the row was computed
)

// AppendID appends a row's reprise-id: 32 hex digits that depend only on the
// sink's name and the row's identity. Consumers store it, so it never changes.
func AppendID(dst []byte, sink string, identity []*vector.Vector, row int) []byte {
	start := len(dst)
	dst = state.AppendKey(append(append(dst, sink...), 0), identity, row)
	digest := xxh3.Hash128(dst[start:]).Bytes()
	return hex.AppendEncode(dst[:start], digest[:])
}

// mark fills the mark columns for the rows of b, and after them the time at
// which the rows were computed.
func (p *Publisher) mark(marks []*vector.Vector, b *vector.Batch, origin store.Origin) {
	mode := "live"
	if origin.Backfill {
		mode = "backfill"
	}
	for _, v := range marks {
		v.Reset()
		v.Resize(b.Len)
	}
	var id []byte
	for row := range b.Len {
		id = AppendID(id[:0], p.Name, b.Order[1:], row)
		marks[0].Ints[row], marks[1].Strings[row], marks[2].Strings[row] = int64(p.Version.Number), mode, marks[2].Arena.Keep(vector.View(id))
		marks[3].Ints[row] = origin.Time
	}
}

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
// sink's name and the row's identity, encoded as a key. Consumers store it, so it never changes.
func AppendID(dst []byte, sink, identity string) []byte {
	start := len(dst)
	dst = append(append(append(dst, sink...), 0), identity...)
	digest := xxh3.Hash128(dst[start:]).Bytes()
	return hex.AppendEncode(dst[:start], digest[:])
}

// mark fills the mark columns for the rows of b, and after them the time at
// which the rows were computed.
func (p *Publisher) mark(marks []*vector.Vector, b *vector.Batch, provenance store.Provenance) {
	leg := &p.reading.leg
	version, mode := leg.Version, string(leg.Mode)
	switch {
	case leg.Mode == store.Restate:
		version = leg.Writer
	case leg.Mode == store.Replay:
	case provenance.Backfill:
		mode = "backfill"
	default:
		mode = "live"
	}
	for _, v := range marks {
		v.Reset()
		v.Resize(b.Len)
	}
	var identity, id []byte
	for row := range b.Len {
		marks[0].Ints[row], marks[1].Strings[row], marks[3].Ints[row] = int64(version), mode, provenance.Time
		if leg.Mode == store.Restate {
			if marks[2].Strings[row] = b.Columns[1].Strings[row]; b.Columns[0].Ints[row]&OfBackfill != 0 {
				marks[1].Strings[row] = "backfill"
			}
			continue
		}
		identity = state.AppendKey(identity[:0], b.Order[1:], row)
		id = AppendID(id[:0], p.Name, vector.View(identity))
		marks[2].Strings[row] = marks[2].Arena.Keep(vector.View(id))
	}
}

package query

import (
	"context"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/vector"
)

// oneRow is the source of a query with no FROM, and also its only chunk: one record with no columns.
type oneRow struct{}

func (oneRow) Poll(_ context.Context, known []connector.Partition, _ bool) ([]connector.Sighting, error) {
	if len(known) > 0 {
		return []connector.Sighting{{Partition: known[0]}}, nil
	}
	return []connector.Sighting{{Partition: connector.Partition{End: 1}}}, nil
}

func (oneRow) Open(_ context.Context, p connector.Partition, _ bool) connector.Reader {
	return &oneRowReader{claimed: p.Offset > 0}
}

func (oneRow) NewDecoder() format.Decoder { return nil }

func (oneRow) Close() error { return nil }

type oneRowReader struct{ claimed bool }

func (r *oneRowReader) Next(int, int64) connector.Chunk {
	if r.claimed {
		return nil
	}
	r.claimed = true
	return oneRow{}
}

func (oneRow) Size() int { return 1 }

func (oneRow) Load(_ format.Decoder, _ *format.Rows, offsets []int64) []int64 {
	return append(offsets, 0)
}

func (oneRow) Metadata(string, *vector.Vector) {}

func (oneRow) Place(connector.Position) (connector.Position, error) {
	return connector.Position{Offset: 1}, nil
}

func (oneRow) PositionAt(offset int64) connector.Position { return connector.Position{Offset: offset} }

func (oneRow) Record(int) (raw []byte, line int64) { return nil, 0 }

func (oneRow) Release() {}

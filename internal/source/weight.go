package source

import (
	"cmp"

	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/vector"
)

// Short records can take far more memory than their bytes suggest: every column has a
// value in every row, and a bad row has a reason. Chunks and steps shrink to allow for that.
const (
	// A value takes up to valueBytes, and a column that is not used takes unusedBytes in each row.
	valueBytes, unusedBytes = 16, 2
	// maxDecodedBytes is about the most that a chunk's values should take.
	maxDecodedBytes = 8 << 20
	// shortRecord is what a source's records are taken to have until some have been read.
	shortRecord = 16
	// A row that is set aside takes as much memory as about badRowBytes of sound input.
	badRowBytes = 64
)

// rowBytes returns about how much a decoded row takes, without its text.
func (s *Source) rowBytes() int {
	s.weighing.Do(func() {
		for _, column := range s.Columns() {
			if s.decodedRow += unusedBytes; column.Type.Kind != vector.Null {
				s.decodedRow += valueBytes*int(format.Width(column.Type)) - unusedBytes
			}
		}
	})
	return max(s.decodedRow, 1)
}

// fitting returns how much of a wanted size to claim, judging by the last chunk.
func (s *Source) fitting(size int) int {
	return min(size, max(maxDecodedBytes/s.rowBytes(), 1)*int(cmp.Or(s.recordBytes.Load(), shortRecord)))
}

// noteRecords is for a chunk that has just been decoded, and has rows.
func (c *chunk) noteRecords() { c.source.recordBytes.Store(int64(max(c.size/c.len(), 1))) }

// excess returns how much a loaded chunk counts for in a step, beyond its size.
func (c *chunk) excess() int {
	return max(c.len()*c.source.rowBytes()/valueBytes-c.size, 0) + badRowBytes*len(c.rows.Bad)
}

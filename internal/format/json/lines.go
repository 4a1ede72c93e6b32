package json

import (
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/vector"
)

// A pace spares the routes the lines that they keep failing on.
type pace struct {
	failures int // groups in a row of which most lines strayed
	pause    int // groups that are to go straight to the scanner
}

// maxFailures is low enough that the routes are still tried now and then.
const maxFailures = 8

// scanLines finds the records, and the tokens of each, a group of lines at a time.
func (d *decoder) scanLines() {
	d.routes.lessons, d.out.Lines = chunkLessons, 0
	d.walker.chunks++
	for start := 0; start < len(d.text); {
		first := len(d.out.Records)
		lines, end := d.splitLines(start)
		d.root.resize(len(d.out.Records))
		if d.native && d.pause == 0 {
			d.walkLines(lines, end-start)
		} else {
			d.walker.free(lines)
			d.pause = max(d.pause-1, 0)
			d.mark(start, end)
			for row := first; row < len(d.out.Records); row++ {
				d.scanLine(row)
			}
		}
		start = end
	}
}

// splitLines adds the records of a group of lines from start on. It returns a cursor for each, and where they end.
func (d *decoder) splitLines(start int) (lines []cursor, end int) {
	ends := d.ends[:findLineEnds(d.bytes, start, &d.ends)]
	data, row := d.data, len(d.out.Records)
	d.out.Records, d.out.Lines = slices.Grow(d.out.Records, len(ends)), d.out.Lines+len(ends)
	records, lines := d.out.Records[row:row+len(ends)], d.walker.newList()[:len(ends)]
	count := 0
	for _, end := range ends {
		if data.at(start) == '{' || data.at(data.skipSpace(start)) != '\n' {
			record := vector.Span{Start: int32(start), End: end}
			if data.at(int(end)-1) == '\r' {
				record.End--
			}
			records[count], lines[count] = record, cursor{int32(start), int32(row + count)}
			count++
		}
		start = int(end) + 1
	}
	d.out.Records = d.out.Records[:row+count]
	return lines[:count], start
}

// lineEnds has room for a group of lines, and for the rest of the block in which it ends.
type lineEnds [groupLines + blockSize]int32

// findLineEndsPortable stores where the newlines of a group from start on are, and returns their count.
func findLineEndsPortable(data []byte, start int, ends *lineEnds) (count int) {
	for ; count < groupLines && start < len(data); count++ {
		start += strings.IndexByte(vector.View(data[start:]), '\n') + 1
		ends[count] = int32(start - 1)
	}
	return count
}

// walkLines tries the routes on a group that takes size bytes, and scans and learns the lines that stray.
func (d *decoder) walkLines(lines []cursor, size int) {
	strays := d.walk(lines, size)
	if d.failures = min(d.failures+1, maxFailures); 2*len(strays) <= len(lines) {
		d.failures = 0
	}
	d.pause = 1 << d.failures / 8
	sound := strays[:0]
	for _, row := range strays {
		d.root.forget(int(row))
		d.mark(int(d.out.Records[row].Start), int(d.out.Records[row].End)+1)
		if d.scanLine(int(row)) {
			sound = append(sound, row)
		}
	}
	d.learnRoutes(sound)
}

// scanLine finds the tokens of a record that has been marked, and reports whether it is well formed.
func (d *decoder) scanLine(row int) bool {
	data, root, start := d.data, d.root, int(d.out.Records[row].Start)
	pos := data.skipSpace(start)
	if data.at(pos) != '{' {
		pos = d.fail(pos, anObject)
	} else if pos = d.container(pos, root.scope, &root.opening, row, 1); pos >= 0 {
		if pos = data.skipSpace(pos); data.at(pos) != '\n' {
			pos = d.fail(pos, aLineEnd)
		}
	}
	if pos < 0 {
		root.forget(row)
		end := start + strings.IndexByte(d.text[start:], '\n')
		d.out.Bad = append(d.out.Bad, format.BadRow{Row: row, Reason: d.explainSyntax(start, end)})
	}
	return pos >= 0
}

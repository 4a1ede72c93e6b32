package parquet

import (
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/vector"
)

// A column reads one leaf of one row group, from start to end.
type column struct {
	use
	pager
	unread     int64 // entries in the pages to come
	skip       int64 // rows to pass before any is wanted
	dictionary *dictionary
	page       page
	// repetitions is those of the page's next entries, which are read ahead to find where a row ends.
	repetitions []int32
}

// A stripe is one leaf's part of some rows.
type stripe struct {
	values
	entries int
	// The levels of each entry. There are no repetitions outside a list, and
	// then no definitions either if every entry has a value.
	repetitions, definitions []int32
	err                      error
}

func (s *stripe) reset() {
	s.Reset()
	s.bad, s.entries, s.repetitions, s.definitions = s.bad[:0], 0, s.repetitions[:0], s.definitions[:0]
}

// read replaces a stripe with the next rows.
func (c *column) read(s *stripe, rows int) error {
	const skipRows = 1024
	for c.skip > 0 {
		if err := c.nextPage(); err != nil {
			return err
		}
		// Only what is in this page, so that later ones may be passed unread.
		some := min(c.skip, skipRows, int64(c.page.entries))
		c.skip -= some
		if err := c.readRows(s, int(some)); err != nil {
			return err
		}
	}
	return c.readRows(s, rows)
}

func (c *column) readRows(s *stripe, rows int) error {
	s.reset()
	// A row with a list may go on in the next page.
	for rows > 0 || c.repeated > 0 && c.unread+int64(c.page.entries) > 0 {
		err := c.nextPage()
		n := min(rows, c.page.entries)
		started := n
		if err == nil && c.repeated > 0 {
			n, started, err = c.readRepetitions(s, rows)
		}
		if err != nil || n == 0 {
			return err
		}
		count, err := c.readDefinitions(s, n)
		if err == nil && c.withValues {
			err = c.appendValues(&s.values, count)
		}
		if err != nil {
			return err
		}
		rows, c.page.entries, s.entries = rows-started, c.page.entries-n, s.entries+n
	}
	return nil
}

// readRepetitions takes some of the page's entries, in which at most so many rows start.
func (c *column) readRepetitions(s *stripe, rows int) (n, started int, err error) {
	const ahead = 4096
	if len(c.repetitions) == 0 {
		c.ahead = vector.Resized(c.ahead, min(c.page.entries, ahead))
		c.repetitions = c.ahead
		if err := c.page.repetitions.read(c.ahead); err != nil {
			return 0, 0, err
		}
	}
	if s.entries == 0 && c.repetitions[0] != 0 {
		return 0, 0, damaged("a column starts in the middle of a row")
	}
	for ; n < len(c.repetitions); n++ {
		if c.repetitions[n] == 0 {
			if started == rows {
				break
			}
			started++
		}
	}
	if int64(s.entries+n) > listElements.Most() {
		return 0, 0, diag.New(diag.Failed, "the lists of a few rows hold more than the limit of %s", listElements.Count("elements")).
			WithHint("leave the column unused, or have its producer write shorter lists")
	}
	s.repetitions, c.repetitions = append(s.repetitions, c.repetitions[:n]...), c.repetitions[n:]
	return n, started, nil
}

// readDefinitions takes the page's next n entries, and counts those that have a value.
func (c *column) readDefinitions(s *stripe, n int) (count int, err error) {
	if c.defined == 0 || c.repeated == 0 && len(s.definitions) == 0 && c.page.definitions.skipRepeats(n, c.defined) {
		return n, nil
	}
	known := len(s.definitions)
	s.definitions = vector.Resized(s.definitions, s.entries+n)
	fill(s.definitions[known:s.entries], c.defined)
	if err := c.page.definitions.read(s.definitions[s.entries:]); err != nil {
		return 0, err
	}
	defined, greatest := c.defined, int32(0)
	for _, level := range s.definitions[s.entries:] {
		if greatest = max(greatest, level); level == defined {
			count++
		}
	}
	if greatest > defined {
		return 0, damaged("a value is nested more deeply than its column")
	}
	return count, nil
}

package diff

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"

	"github.com/reprise/reprise/vector"
)

// errRecurs ends a comparison that took a side's keys for unique, and was wrong.
var errRecurs = errors.New("a key may occur twice")

const (
	hashBytes = 8
	// firstCensus is after how many rows a census is first checked. Keys that recur usually do so soon.
	firstCensus = 64 << 10
)

// A census proves that no key of one side recurs, from their hashes alone. That
// costs far less than piling the rows, and most declared keys are unique.
type census struct {
	*spread
	rows int64
}

// fitsCensus reports whether each pile of a side's hashes can be checked in memory.
func (c *comparison) fitsCensus(side Side) bool {
	const share = 16
	return side.Rows*hashBytes/min(firstPiles, max(leastPiles, c.Memory/pileMemory)) <= c.Memory/share
}

func (c *census) add(rows *chunk) error {
	if slices.Contains(rows.deleted, true) {
		return errRecurs
	}
	for _, hash := range rows.hashes {
		number, _ := bits.Mul64(hash, uint64(len(c.piles)))
		p := &c.piles[number]
		if p.tail, p.records = binary.LittleEndian.AppendUint64(p.tail, hash), p.records+1; len(p.tail) >= c.blockSize/4 {
			if err := c.spill(p); err != nil {
				return c.scratch.explain(err)
			}
		}
	}
	before := c.rows
	if c.rows += int64(rows.Len); before < firstCensus && c.rows >= firstCensus {
		return c.check()
	}
	return nil
}

// check returns errRecurs if two of the hashes so far are equal.
func (c *census) check() (err error) {
	var table []uint64
	var data []byte
	for i := range c.piles {
		p := &c.piles[i]
		table = vector.Resized(table, 2<<bits.Len64(uint64(p.records)))
		clear(table)
		for number, mask := 0, uint64(len(table)-1); number <= len(p.blocks); number++ {
			if data, err = c.read(data[:0], p, number); err != nil {
				return err
			}
			for at := 0; at < len(data); at += hashBytes {
				hash := binary.LittleEndian.Uint64(data[at:]) | 1 // an empty slot is 0
				slot := hash >> 1 & mask
				for ; table[slot] != 0; slot = (slot + 1) & mask {
					if table[slot] == hash {
						return errRecurs
					}
				}
				table[slot] = hash
			}
		}
	}
	return nil
}

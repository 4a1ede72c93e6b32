package diff

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/internal/disk"
)

const (
	// Rows go to one of firstPiles, and those of a pile that is too large to one of
	// laterPiles. With little memory there are fewer: one for each pileMemory.
	firstPiles = 512
	laterPiles = 16
	leastPiles = 4
	pileMemory = 16 << 10
	// blockShare is the part of the memory that a pile holds before it spills.
	blockShare = 6 * firstPiles
	// indexBytes is about what joining takes for a record, besides it and its key.
	indexBytes = 32
)

// A scratch is the folder that piles spill to.
type scratch struct {
	files  disk.FS
	folder string
	made   atomic.Int64 // how many files have been asked for
}

func (s *scratch) create() (disk.File, string, error) {
	path := s.files.PathJoin(s.folder, strconv.FormatInt(s.made.Add(1), 10))
	if err := s.files.MkdirAll(s.folder, 0o700); err != nil {
		return nil, "", err
	}
	file, err := s.files.Create(path, vfs.WriteCategoryUnspecified)
	return file, path, err
}

// free returns how many bytes the disk has left. A file must have been created.
func (s *scratch) free() (int64, error) {
	usage, err := s.files.GetDiskUsage(s.folder)
	return int64(usage.AvailBytes), s.explain(err)
}

func (s *scratch) remove() error {
	if s.made.Load() == 0 {
		return nil
	}
	return s.explain(s.files.RemoveAll(s.folder))
}

func (s *scratch) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot use %s for the rows that are being compared: %w", s.folder, err)
}

// A block is whole records in a file.
type block struct {
	offset   int64
	length   int
	checksum uint64
}

// A pile is records of one side in their order: some blocks, and then a tail.
type pile struct {
	blocks  []block
	tail    []byte
	records int64
	memory  int64 // what joining them would take
}

// A spread is one side's piles, which share a file.
type spread struct {
	scratch   *scratch
	piles     []pile
	depth     uint64 // how many times its rows have been spread before
	blockSize int
	file      disk.File
	path      string
	size      int64
	bodies    list
	hashes    []uint64
}

// addChunk adds the rows that are not settled.
func (s *spread) addChunk(c *chunk) error {
	// Encoding comes first, so that it does not wait for the piles' cache misses.
	bodies, hashes := s.bodies, s.hashes[:0]
	bodies.reset()
	for row, settled := range c.settled {
		if !settled {
			bodies.end(appendBody(bodies.bytes, c, row))
			hashes = append(hashes, c.hashes[row])
		}
	}
	s.bodies, s.hashes = bodies, hashes
	for i, hash := range hashes {
		if err := s.add(bodies.at(i), hash); err != nil {
			return err
		}
	}
	return nil
}

func (s *spread) add(body []byte, hash uint64) error {
	number, _ := bits.Mul64(hash, uint64(len(s.piles)))
	p, size := &s.piles[number], len(body)+binary.MaxVarintLen32
	if len(p.tail)+size > cap(p.tail) {
		if len(p.tail) > 0 && len(p.tail)+size > s.blockSize {
			if err := s.spill(p); err != nil {
				return s.scratch.explain(err)
			}
		}
		// A few steps keep a small pile small, and leave little garbage.
		if need := len(p.tail) + size; need > cap(p.tail) {
			p.tail = append(make([]byte, 0, max(need, min(8*need, s.blockSize))), p.tail...)
		}
	}
	p.tail = appendPart(p.tail, body)
	p.records, p.memory = p.records+1, p.memory+int64(size+len(keyOf(body))+indexBytes)
	if len(p.tail) <= s.blockSize {
		return nil
	}
	// Every pile keeping room for such a record would be too much.
	err := s.spill(p)
	p.tail = nil
	return s.scratch.explain(err)
}

func (s *spread) spill(p *pile) (err error) {
	if s.file == nil {
		if s.file, s.path, err = s.scratch.create(); err != nil {
			return err
		}
	}
	p.blocks = append(p.blocks, block{s.size, len(p.tail), xxh3.Hash(p.tail)})
	s.size += int64(len(p.tail))
	_, err = s.file.Write(p.tail)
	p.tail = p.tail[:0]
	return err
}

// read appends a pile's block to dst. The one after the last is its tail.
func (s *spread) read(dst []byte, p *pile, number int) ([]byte, error) {
	if number == len(p.blocks) {
		return slices.Grow(append(dst, p.tail...), keySlack), nil
	}
	b, at := p.blocks[number], len(dst)
	dst = slices.Grow(dst, b.length+keySlack)[:at+b.length]
	if n, err := s.file.ReadAt(dst[at:], b.offset); n < b.length {
		return nil, s.scratch.explain(err)
	} else if xxh3.Hash(dst[at:]) != b.checksum {
		return nil, s.scratch.explain(disk.Unreadable(s.path, disk.ErrDamaged))
	}
	return dst, nil
}

// piles is a spread for each side. Equal keys are in piles with the same number.
type piles [2]*spread

func (c *comparison) newPiles(most int64, depth uint64) (p piles) {
	count := min(most, max(leastPiles, c.Memory/pileMemory))
	for side := range p {
		p[side] = &spread{scratch: c.scratch, piles: make([]pile, count), depth: depth, blockSize: int(c.Memory / blockShare)}
	}
	return p
}

// close frees the files early. What it cannot remove goes with the folder.
func (p piles) close() {
	for _, s := range p {
		if s.file != nil {
			_ = s.file.Close()
			_ = s.scratch.files.Remove(s.path)
		}
	}
}

// A group is the piles [from, to) of both sides, which are joined together.
type group struct {
	piles
	from, to        int
	records, memory int64
}

// groups gathers neighbouring piles for as long as they fit a limit, so that a
// small difference is joined, and sorted by time, as a whole.
func (p piles) groups(limit int64) (groups []group) {
	for i := range p[earlier].piles {
		a, b := &p[earlier].piles[i], &p[later].piles[i]
		if a.records+b.records == 0 {
			continue
		}
		if len(groups) == 0 || groups[len(groups)-1].memory+a.memory+b.memory > limit {
			groups = append(groups, group{piles: p, from: i})
		}
		g := &groups[len(groups)-1]
		g.to, g.records, g.memory = i+1, g.records+a.records+b.records, g.memory+a.memory+b.memory
	}
	return groups
}

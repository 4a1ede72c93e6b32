package diff

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/state"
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
	// keySlack is the spare capacity that a [state.Key] needs.
	keySlack = 32
)

// A record is a row in a pile. It is stored as three lengths, the three byte
// strings, and the time.
type record struct {
	key, values, identity []byte
	time                  int64
	deleted               bool
}

func (r *record) appendTo(dst []byte) []byte {
	values := uint64(len(r.values)) << 1
	if r.deleted {
		values |= 1
	}
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(len(r.key))), values)
	dst = append(append(binary.AppendUvarint(dst, uint64(len(r.identity))), r.key...), r.values...)
	return binary.LittleEndian.AppendUint64(append(dst, r.identity...), uint64(r.time))
}

// parse reads the record at an offset, and returns the offset after it.
func (r *record) parse(data []byte, at int) int {
	var lengths [3]int
	for i := range lengths {
		length, size := binary.Uvarint(data[at:])
		lengths[i], at = int(length), at+size
	}
	values := at + lengths[0]
	identity := values + lengths[1]>>1
	end := identity + lengths[2]
	r.key, r.values, r.identity = data[at:values], data[values:identity], data[identity:end]
	r.time, r.deleted = int64(binary.LittleEndian.Uint64(data[end:])), lengths[1]&1 != 0
	return end + 8
}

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
	offset int64
	length int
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
	values    []byte
}

// addChunk adds the rows that are not settled.
func (s *spread) addChunk(c *chunk) error {
	var r record
	for row, settled := range c.settled {
		if settled {
			continue
		}
		values := s.values[:0]
		if r.deleted = c.deleted[row]; !r.deleted {
			for _, v := range c.Columns {
				values = state.AppendExact(values, v, row)
			}
		}
		s.values, r.values, r.key, r.time = values, values, c.keys.Key(uint32(row)), c.times[row]
		if c.identities.Len() > 0 {
			r.identity = c.identities.Key(uint32(row))
		}
		if err := s.add(&r, c.hashes[row]); err != nil {
			return err
		}
	}
	return nil
}

func (s *spread) add(r *record, hash uint64) error {
	const overhead = 3*binary.MaxVarintLen32 + 8
	number, _ := bits.Mul64(hash, uint64(len(s.piles)))
	p, size := &s.piles[number], len(r.key)+len(r.values)+len(r.identity)+overhead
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
	start := len(p.tail)
	p.tail = r.appendTo(p.tail)
	p.records, p.memory = p.records+1, p.memory+int64(len(p.tail)-start+len(r.key)+indexBytes)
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
	p.blocks = append(p.blocks, block{s.size, len(p.tail)})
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

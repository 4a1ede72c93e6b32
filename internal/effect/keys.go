package effect

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/zeebo/xxh3"
)

// Every key is a tag, the effect's name, a zero, and what is listed here.
const (
	entryTag   = 'e' // shelf, order, first position, id: an entry
	headerTag  = 'h' // nothing: the header
	placeTag   = 'p' // id: the part of its entry's key between the name and the id
	queueTag   = 'q' // number: a delivery
	waitingTag = 'w' // lane, number: nothing; scratch space for a dispatcher
)

func (b *book) key(dst []byte, tag byte) []byte {
	return append(append(append(dst, tag), b.name...), 0)
}

func (b *book) queueKey(dst []byte, number int64) []byte {
	return appendNumber(b.key(dst, queueTag), number)
}

func (b *book) entryKey(dst []byte, place string, id identifier) []byte {
	return append(append(b.key(dst, entryTag), place...), id[:]...)
}

func appendNumber(dst []byte, n int64) []byte { return binary.BigEndian.AppendUint64(dst, uint64(n)) }

// numberOf returns the number that ends a key.
func numberOf(key []byte) int64 { return int64(binary.BigEndian.Uint64(key[len(key)-8:])) }

// within bounds an iterator to the keys with a prefix, whose last byte is not 255.
func within(prefix []byte) *pebble.IterOptions {
	end := slices.Clone(prefix)
	end[len(end)-1]++
	return &pebble.IterOptions{LowerBound: prefix, UpperBound: end}
}

// read shows a key's value, which is lent, to use if there is one.
func read(from pebble.Reader, key []byte, use func([]byte) error) (found bool, err error) {
	value, closer, err := from.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, errors.Join(use(value), closer.Close())
}

// An identifier is an idempotency key. Receivers store them, so the way that
// they are made never changes.
type identifier [16]byte

const idPrefix = "msg_"

func hashOf(data []byte) identifier { return xxh3.Hash128(data).Bytes() }

// followUp returns the id of an effect's nth amendment, retraction or send after a retraction.
func (id identifier) followUp(n int64) identifier { return hashOf(appendNumber(id[:], n)) }

func (id identifier) String() string {
	return string(hex.AppendEncode(append(make([]byte, 0, 64), idPrefix...), id[:]))
}

func parseID(text string) (id identifier, ok bool) {
	digits, ok := strings.CutPrefix(text, idPrefix)
	data, err := hex.DecodeString(digits)
	if !ok || err != nil || len(data) != len(id) {
		return id, false
	}
	return identifier(data), true
}

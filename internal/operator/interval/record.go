package interval

import "encoding/binary"

// A record is one held row: a header, the key, then the identity and the
// columns. The header is, little-endian: time (8), hash of the key (4), length
// of the record (4), length of the key (4), whether it has been paired (1).
type record []byte

const (
	hashAt       = 8
	lengthAt     = 12
	keyLengthAt  = 16
	matchedAt    = 20
	recordHeader = 21
)

// nullHash marks a key with a NULL, which pairs with nothing. Every other hash
// has its top bit set.
const (
	nullHash = 0
	hashMark = 1 << 31
)

func (r record) time() int64  { return int64(binary.LittleEndian.Uint64(r)) }
func (r record) hash() uint32 { return binary.LittleEndian.Uint32(r[hashAt:]) }
func (r record) length() int  { return int(binary.LittleEndian.Uint32(r[lengthAt:])) }

func (r record) keyEnd() int {
	return recordHeader + int(binary.LittleEndian.Uint32(r[keyLengthAt:]))
}

func (r record) key() []byte { return r[recordHeader:r.keyEnd()] }
func (r record) row() []byte { return r[r.keyEnd():r.length()] }

// setHeader completes a record whose key and row are in place.
func (r record) setHeader(time int64, hash uint32, keyLength int) {
	binary.LittleEndian.PutUint64(r, uint64(time))
	binary.LittleEndian.PutUint32(r[hashAt:], hash)
	binary.LittleEndian.PutUint32(r[lengthAt:], uint32(len(r)))
	binary.LittleEndian.PutUint32(r[keyLengthAt:], uint32(keyLength))
}

// A slice is records in order of arrival, and so of nearly one time. It is
// dropped whole once its latest record is out of reach.
type slice struct {
	serial  int64 // names it in checkpoints
	data    []byte
	latest  int64
	changed bool // since the last checkpoint
}

// sliceBytes is the size at which a slice takes no more records.
const sliceBytes = 16 << 10

// A ref locates a record among a side's slices.
type ref struct{ slice, offset uint32 }

// A waiter is a record that the watermark has not passed.
type waiter struct {
	time int64
	ref
}

// waiters is a heap, earliest first. It is written out because container/heap
// would cost an allocation and several interface calls for each row.
type waiters []waiter

func (h *waiters) push(w waiter) {
	heap := append(*h, w)
	i := len(heap) - 1
	for ; i > 0 && heap[(i-1)/2].time > w.time; i = (i - 1) / 2 {
		heap[i] = heap[(i-1)/2]
	}
	heap[i], *h = w, heap
}

func (h *waiters) pop() waiter {
	heap := *h
	first, last := heap[0], heap[len(heap)-1]
	i := 0
	for child := 1; child < len(heap)-1; child = 2*i + 1 {
		// The last element is still in place, so child+1 exists.
		if heap[child+1].time < heap[child].time {
			child++
		}
		if heap[child].time >= last.time {
			break
		}
		heap[i], i = heap[child], child
	}
	heap[i], *h = last, heap[:len(heap)-1]
	return first
}

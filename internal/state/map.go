package state

// A Map is one bucket's table of keys and values, with no bound on its size:
// what has been used since the last [Map.Spill] is in memory, and the rest on disk.
type Map struct {
	keys    Index
	cells   []cell // by key
	heap    []byte
	live    int // bytes of the keys and values that are not deleted
	saved   bool
	cold    *Runs
}

// A cell is where a value is in the heap.
type cell struct {
	offset           int
	length, capacity uint32
}

const cellBytes = 16

// NewMap returns an empty map. The number tells apart an operator's tables in one bucket.
func NewMap(spill *Spill, number int) *Map { return &Map{cold: NewRuns(spill, number)} }

func (m *Map) value(number uint32) []byte {
	return m.heap[m.cells[number].offset:][:m.cells[number].length]
}

// Get returns the value of a key with the given [Key.Hash], or nil. It is valid
// until the next call of any method, and must not be changed.
func (m *Map) Get(key Key, hash uint64) []byte {
	var value []byte
	if number, found := m.keys.Find(key, hash); found {
		value = m.value(number)
	} else if value = m.cold.Get(key, hash); len(value) > 0 {
		m.set(key, hash, value)
	}
	if len(value) == 0 {
		return nil
	}
	return value
}

// Put sets a key's value to a copy of the given one. An empty value deletes the key.
func (m *Map) Put(key Key, hash uint64, value []byte) {
	m.set(key, hash, value)
	const slack, wasteFactor = 4 << 10, 4
	if len(m.heap)+len(m.keys.bytes) > wasteFactor*m.live+slack {
		m.compact()
	}
}

func (m *Map) set(key Key, hash uint64, value []byte) {
	number := m.keys.Add(key, hash)
	if m.saved = false; int(number) == len(m.cells) {
		m.cells, m.live = append(m.cells, cell{}), m.live+len(key)
	} else if m.cells[number].length == 0 && m.cold.Empty() {
		m.live += len(key)
	}
	if len(value) == 0 && m.cold.Empty() {
		m.live -= len(key)
	}
	c := &m.cells[number]
	if m.live += len(value) - int(c.length); len(value) > int(c.capacity) {
		c.offset, c.capacity = len(m.heap), max(uint32(len(value)), c.capacity+c.capacity/2)
		m.heap = append(m.heap, make([]byte, c.capacity)...)
	}
	c.length = uint32(copy(m.heap[c.offset:], value))
}

// compact frees the room of old values, and of deleted keys that no run can have.
func (m *Map) compact() {
	old := *m
	*m = Map{cold: old.cold}
	for number := range uint32(old.keys.Len()) {
		if key, value := old.keys.Key(number), old.value(number); len(value) > 0 || !m.cold.Empty() {
			m.set(key, key.Hash(), value)
		}
	}
}

// Spill moves what is in memory to disk.
func (m *Map) Spill() {
	if m.keys.Len() > 0 {
		m.cold.Add(&m.keys, func(dst []byte, number uint32) []byte { return append(dst, m.value(number)...) })
		*m = Map{cold: m.cold}
	}
}

// Bytes returns how much memory the map holds.
func (m *Map) Bytes() int64 {
	return m.keys.Bytes() + int64(cellBytes*cap(m.cells)+cap(m.heap)) + m.cold.Bytes()
}

// Tables offers the map's tables, and counts them as saved.
func (m *Map) Tables(bucket int, offer func(Table)) {
	m.cold.Tables(bucket, offer)
	if m.keys.Len() > 0 {
		offer(Table{Address: Address{Bucket: bucket, Slice: m.cold.slice(0)}, Changed: !m.saved, Append: func(dst []byte) []byte {
			for number := range uint32(m.keys.Len()) {
				dst = AppendSized(AppendSized(dst, m.keys.Key(number)), m.value(number))
			}
			return dst
		}})
	}
	m.saved = true
}

// Restore takes back one of the map's tables. They must come in the order in which they were offered.
func (m *Map) Restore(address Address, data []byte) error {
	if address.Slice != m.cold.slice(0) {
		return m.cold.Restore(data)
	}
	for data = append(make([]byte, 0, len(data)+shortKey), data...); len(data) > 0; {
		var key, value []byte
		key, value, data = cutEntry(data)
		m.set(key, Key(key).Hash(), value)
	}
	m.saved = true
	return nil
}

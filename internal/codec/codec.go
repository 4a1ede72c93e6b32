// Package codec stores small records compactly. One function describes a
// record for both writing and reading, so the two cannot drift apart.
package codec

import (
	"encoding/binary"
	"errors"
	"slices"
)

// ErrMalformed means that bytes do not hold the record that was expected.
var ErrMalformed = errors.New("malformed record")

// A Coder writes the values that it is shown, or reads into them.
type Coder struct {
	data    []byte
	reading bool
	failed  bool
}

// Encode appends the record that describe shows to the coder.
func Encode(dst []byte, describe func(*Coder)) []byte {
	c := Coder{data: dst}
	describe(&c)
	return c.data
}

// Decode fills the record that describe shows from all of data.
func Decode(data []byte, describe func(*Coder)) error {
	c := Coder{data: data, reading: true}
	describe(&c)
	if c.failed || len(c.data) != 0 {
		return ErrMalformed
	}
	return nil
}

// take consumes n bytes, or fails and returns nil.
func (c *Coder) take(n int) []byte {
	if n < 0 || n > len(c.data) {
		c.data, c.failed = nil, true
		return nil
	}
	taken := c.data[:n:n]
	c.data = c.data[n:]
	return taken
}

// Int codes an integer, in fewer bytes the nearer it is to zero.
func Int[T ~int | ~int32 | ~int64 | ~uint8 | ~uint32](c *Coder, value *T) {
	if !c.reading {
		c.data = binary.AppendVarint(c.data, int64(*value))
		return
	}
	n, size := binary.Varint(c.data)
	if size <= 0 || int64(T(n)) != n {
		size = -1
	}
	c.take(size)
	*value = T(n)
}

// Word codes eight bytes, such as a digest.
func Word(c *Coder, value *uint64) {
	if !c.reading {
		c.data = binary.LittleEndian.AppendUint64(c.data, *value)
	} else if word := c.take(8); word != nil {
		*value = binary.LittleEndian.Uint64(word)
	}
}

// Bool codes a flag.
func Bool(c *Coder, value *bool) {
	var n uint8
	if *value {
		n = 1
	}
	if Int(c, &n); c.reading {
		*value = n != 0
	}
}

// String codes text or bytes. What is read is a copy.
func String[T ~string | ~[]byte](c *Coder, value *T) {
	n := len(*value)
	if Int(c, &n); c.reading {
		*value = T(string(c.take(n)))
	} else {
		c.data = append(c.data, *value...)
	}
}

// Slice codes a list whose elements each take at least one byte.
func Slice[T any](c *Coder, values *[]T, describe func(*T, *Coder)) {
	if n := c.count(len(*values)); c.reading {
		*values = make([]T, n)
	}
	for i := range *values {
		// A large slice grows by only a quarter at a time, and would be copied five times over.
		if !c.reading && cap(c.data)-len(c.data) < len(c.data)/64 {
			c.data = slices.Grow(c.data, len(c.data))
		}
		describe(&(*values)[i], c)
	}
}

// Ints codes a list of integers as [Slice] and [Int] would, but faster.
func Ints[T ~int64 | ~uint32 | ~uint64](c *Coder, values *[]T) {
	n := c.count(len(*values))
	data := c.data
	if !c.reading {
		for _, value := range *values {
			data = binary.AppendVarint(data, int64(value))
		}
		c.data = data
		return
	}
	*values = make([]T, n)
	for i := range n {
		value, size := binary.Varint(data)
		if size <= 0 || int64(T(value)) != value {
			c.take(-1)
			return
		}
		(*values)[i], data = T(value), data[size:]
	}
	c.data = data
}

// count codes the length of a list whose elements each take at least one byte.
func (c *Coder) count(n int) int {
	if Int(c, &n); c.reading && (n < 0 || n > len(c.data)) {
		c.take(-1)
		return 0
	}
	return n
}

// Text codes a value as the text that a marshaller gives.
func Text(c *Coder, value any, marshal func(any) ([]byte, error), unmarshal func([]byte, any) error) {
	var text []byte
	var err error
	if !c.reading {
		text, err = marshal(value)
	}
	if String(c, &text); c.reading {
		err = unmarshal(text, value)
	}
	c.failed = c.failed || err != nil
}

// Each codes several integers, as [Int] does.
func Each[T ~int | ~int64](c *Coder, values ...*T) {
	for _, value := range values {
		Int(c, value)
	}
}

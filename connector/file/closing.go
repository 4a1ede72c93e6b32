package file

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/reprise/reprise/internal/format"
)

// ends keeps the first bytes of a text that is written to it, and the last that is not a space.
type ends struct {
	head []byte
	last byte
}

func (e *ends) Write(p []byte) (int, error) {
	e.head = append(e.head, p[:min(len(p), format.EnclosedBytes-len(e.head))]...)
	e.noteLast(p)
	return len(p), nil
}

func (e *ends) noteLast(p []byte) {
	if text := bytes.TrimRight(p, " \t\r\n"); len(text) > 0 {
		e.last = text[len(text)-1]
	}
}

// closing returns the byte that a text must end with, or 0.
func (r Reading) closing(head []byte) byte {
	if input, encloses := r.Input.(format.Enclosed); encloses {
		return input.Closing(head)
	}
	return 0
}

// unclosed returns why a text is not whole, or nil.
func (r Reading) unclosed(e ends) error {
	if closing := r.closing(e.head); closing != 0 && closing != e.last {
		return fmt.Errorf("its array has no closing %c, so %w", closing, ErrUnfinished)
	}
	return nil
}

// endsOf reads as little of a plain file, after its head, as [Reading.unclosed] needs.
func (r Reading) endsOf(head []byte, file io.ReaderAt, size int64) (e ends, err error) {
	if e.head = head; r.closing(head) == 0 {
		return e, nil
	}
	piece := make([]byte, format.EnclosedBytes)
	for end := size; err == nil && end > 0 && e.last == 0; end -= format.EnclosedBytes {
		var n int
		if n, err = file.ReadAt(piece[:min(end, format.EnclosedBytes)], max(end-format.EnclosedBytes, 0)); errors.Is(err, io.EOF) {
			err = nil // the next poll finds that it has shrunk
		}
		e.noteLast(piece[:n])
	}
	return e, err
}

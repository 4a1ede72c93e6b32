package format

import (
	"bytes"
	"errors"
	"io"
	"testing"
	"testing/iotest"
)

func TestExpandIsExactAroundItsLimits(t *testing.T) {
	const start = "start"
	data := bytes.Repeat([]byte("0123456"), unmeasuredBytes/6)
	for _, size := range []int{0, 1, unmeasuredBytes - 1, unmeasuredBytes, unmeasuredBytes + 1, len(data)} {
		open := func() (io.Reader, error) { return bytes.NewReader(data[:size]), nil }
		if got, err := Expand([]byte(start), len(start)+size, open); err != nil || string(got) != start+string(data[:size]) {
			t.Errorf("%d bytes at the limit gave %d, and %v", size, len(got)-len(start), err)
		}
		if _, err := Expand([]byte(start), len(start)+size-1, open); !errors.Is(err, ErrPastLimit) {
			t.Errorf("%d bytes past the limit gave %v", size, err)
		}
		_, err := Expand(nil, len(data), func() (io.Reader, error) {
			return io.MultiReader(bytes.NewReader(data[:size]), iotest.ErrReader(io.ErrUnexpectedEOF)), nil
		})
		if !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("a stream that fails after %d bytes gave %v", size, err)
		}
	}
}

package disk

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"
)

func TestAFrameIsFrozen(t *testing.T) {
	const want = "52500100020000000500000000000000030000000000000050392f89945faf78394762a3616263"
	if got := hex.EncodeToString(AppendFrame(nil, 5, 2, []byte("abc"))); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestFramesRoundTrip(t *testing.T) {
	file := bytes.NewReader(AppendFrame(AppendFrame(nil, 0, 1, nil), 1<<40, 7, []byte("rows")))
	header, err := ReadHeader(file, HeaderSize)
	if err != nil || header.First != 1<<40 || header.Count != 7 || header.Length != 4 {
		t.Fatalf("got %+v, %v", header, err)
	}
	for offset, want := range map[int64]string{0: "", HeaderSize: "rows"} {
		if got, err := ReadFrame(file, offset, nil); err != nil || string(got) != want || cap(got)-len(got) < 8 {
			t.Errorf("at %d: got %q with capacity %d, %v", offset, got, cap(got), err)
		}
	}
}

func TestEveryFlipAndEveryCutIsDamage(t *testing.T) {
	frame := AppendFrame(nil, 3, 2, []byte("some rows"))
	for bit := range 8 * len(frame) {
		flipped := slices.Clone(frame)
		flipped[bit/8] ^= 1 << (bit % 8)
		for _, data := range [][]byte{flipped, frame[:bit/8]} {
			if _, err := ReadFrame(bytes.NewReader(data), 0, nil); !errors.Is(err, ErrDamaged) {
				t.Fatalf("%x: got %v", data, err)
			}
		}
	}
}

func TestANewerFormatIsNotDamage(t *testing.T) {
	frame := AppendFrame(nil, 0, 1, nil)
	binary.LittleEndian.PutUint16(frame[2:], FormatVersion+1)
	binary.LittleEndian.PutUint32(frame[HeaderSize-4:], uint32(xxh3.Hash(frame[:HeaderSize-4])))
	if _, err := ParseHeader(frame); err == nil || errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "upgrade Reprise") {
		t.Errorf("got %v", err)
	}
}

func FuzzReadFrame(f *testing.F) {
	f.Add(AppendFrame(nil, 3, 2, []byte("some rows")))
	f.Fuzz(func(t *testing.T, data []byte) {
		payload, err := ReadFrame(bytes.NewReader(data), 0, nil)
		if header, _ := ParseHeader(data); err == nil && !bytes.HasPrefix(data, AppendFrame(nil, header.First, header.Count, payload)) {
			t.Errorf("took %x for a frame of %x", data, payload)
		}
	})
}

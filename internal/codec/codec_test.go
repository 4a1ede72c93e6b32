package codec

import (
	"encoding/hex"
	"errors"
	"math"
	"reflect"
	"testing"
)

type record struct {
	number int64
	small  uint8
	word   uint64
	flag   bool
	text   string
	blobs  [][]byte
}

func (r *record) code(c *Coder) {
	Int(c, &r.number)
	Int(c, &r.small)
	Word(c, &r.word)
	Bool(c, &r.flag)
	String(c, &r.text)
	Slice(c, &r.blobs, func(blob *[]byte, c *Coder) { String(c, blob) })
}

func sample() *record { return &record{-300, 255, 0x0102030405060708, true, "é", [][]byte{{0}, {}}} }

func TestTheBytesAreFrozen(t *testing.T) {
	const want = "d704" + "fe03" + "0807060504030201" + "02" + "04c3a9" + "04" + "0200" + "00"
	if got := hex.EncodeToString(Encode(nil, sample().code)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestRoundTrip(t *testing.T) {
	for _, number := range []int64{0, -1, 64, math.MinInt64, math.MaxInt64} {
		want, got := sample(), &record{}
		want.number = number
		data := Encode(nil, want.code)
		err := Decode(data, got.code)
		if clear(data); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v and %v, want %+v", got, err, want)
		}
	}
}

func TestMalformedRecords(t *testing.T) {
	whole := Encode(nil, sample().code)
	cases := [][]byte{append(whole[:len(whole):len(whole)], 0)}
	for n := range whole {
		cases = append(cases, whole[:n])
	}
	for _, data := range cases {
		if err := Decode(data, new(record).code); !errors.Is(err, ErrMalformed) {
			t.Errorf("%x: got %v", data, err)
		}
	}
	for _, n := range []int64{-1, 256, math.MaxInt64} {
		data := Encode(nil, func(c *Coder) { Int(c, &n) })
		for name, describe := range map[string]func(*Coder){
			"byte":   func(c *Coder) { Int(c, new(uint8)) },
			"string": func(c *Coder) { String(c, new(string)) },
			"list":   func(c *Coder) { Slice(c, new([]record), (*record).code) },
		} {
			if err := Decode(data, describe); !errors.Is(err, ErrMalformed) {
				t.Errorf("%d as a %s: got %v", n, name, err)
			}
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(Encode(nil, sample().code))
	f.Add([]byte{0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 1})
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second record
		if Decode(data, first.code) != nil {
			return
		}
		if err := Decode(Encode(nil, first.code), second.code); err != nil || !reflect.DeepEqual(first, second) {
			t.Errorf("%+v came back as %+v, with %v", first, second, err)
		}
	})
}

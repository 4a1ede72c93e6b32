package kafka

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestEachCodecIsOpenedWholeOrNotAtAll(t *testing.T) {
	records := bytes.Repeat([]byte("some records "), 10_000)
	java := []byte(javaSnappySignature + "\x00\x00\x00\x01\x00\x00\x00\x01")
	for part := range slices.Chunk(records, 32<<10) {
		block := snappy.Encode(nil, part)
		java = append(binary.BigEndian.AppendUint32(java, uint32(len(block))), block...)
	}
	var o opener
	check := func(stored []byte, codec kgo.CompressionCodecType) {
		for _, cut := range []int{0, 9, 0} {
			batches, err := splitBatches(nil, encodeBatch(0, -1, int16(codec), 1, stored[:len(stored)-cut]))
			if err != nil {
				t.Fatal(err)
			}
			if got, err := o.open(&batches[0]); cut == 0 && !bytes.Equal(got, records) || (err == nil) != (cut == 0) {
				t.Errorf("codec %d, less %d bytes, gave %d bytes and %v", codec, cut, len(got), err)
			}
		}
	}
	check(java, kgo.CodecSnappy)
	for _, codec := range []kgo.CompressionCodec{kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		compressor, err := kgo.DefaultCompressor(codec)
		if err != nil {
			t.Fatal(err)
		}
		check(compressor.Compress(new(bytes.Buffer), records))
	}
}

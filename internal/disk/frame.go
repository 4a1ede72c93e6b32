package disk

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/zeebo/xxh3"
)

// FormatVersion is written in every frame. It rises whenever any stored
// record changes shape, and readers keep taking the older ones. No later format
// may move it, or the header's checksum, since this one would then see damage. A release
// must save a folder's identity in its own format before it writes anything else there.
const FormatVersion = 1

// HeaderSize is the length of a frame before its payload.
const HeaderSize = 36

const frameMagic = "RP"

// ErrDamaged means that stored bytes are not the ones that were written.
var ErrDamaged = errors.New("its checksum does not match")

// ErrNewer means that a frame is whole, and of a later format.
var ErrNewer = errors.New("upgrade Reprise")

// A Header describes a frame: the unit in which everything is stored. In a
// log, the frame holds the items [First, First+Count).
//
// Little-endian on disk: "RP", version (2), count (4), first (8), payload
// length (8), payload's xxh3 (8), low half of the xxh3 of all that (4).
type Header struct {
	First, Count, Length int64
	Checksum             uint64
}

// AppendFrame appends a frame that holds payload.
func AppendFrame(dst []byte, first, count int64, payload []byte) []byte {
	start := len(dst)
	dst = append(append(dst, make([]byte, HeaderSize)...), payload...)
	PutHeader(dst[start:], first, count, Checksum(dst[start:]))
	return dst
}

// Checksum returns that of the payload of a frame, whose header need not be there yet.
func Checksum(frame []byte) uint64 { return xxh3.Hash(frame[HeaderSize:]) }

// PutHeader fills in the start of a frame.
func PutHeader(frame []byte, first, count int64, checksum uint64) {
	Header{first, count, int64(len(frame) - HeaderSize), checksum}.Append(frame[:0])
}

// Append appends the header as it is stored.
func (h Header) Append(dst []byte) []byte {
	start := len(dst)
	dst = binary.LittleEndian.AppendUint16(append(dst, frameMagic...), FormatVersion)
	dst = binary.LittleEndian.AppendUint32(dst, uint32(h.Count))
	dst = binary.LittleEndian.AppendUint64(dst, uint64(h.First))
	dst = binary.LittleEndian.AppendUint64(dst, uint64(h.Length))
	dst = binary.LittleEndian.AppendUint64(dst, h.Checksum)
	return binary.LittleEndian.AppendUint32(dst, uint32(xxh3.Hash(dst[start:])))
}

// ParseHeader reads the header at the start of data.
func ParseHeader(data []byte) (Header, error) {
	const checked = HeaderSize - 4
	if len(data) < HeaderSize || string(data[:2]) != frameMagic ||
		binary.LittleEndian.Uint32(data[checked:]) != uint32(xxh3.Hash(data[:checked])) {
		return Header{}, ErrDamaged
	}
	if version := binary.LittleEndian.Uint16(data[2:]); version > FormatVersion {
		return Header{}, fmt.Errorf("it has format %d, and this release reads up to format %d: %w", version, FormatVersion, ErrNewer)
	}
	header := Header{
		Count:    int64(binary.LittleEndian.Uint32(data[4:])),
		First:    int64(binary.LittleEndian.Uint64(data[8:])),
		Length:   int64(binary.LittleEndian.Uint64(data[16:])),
		Checksum: binary.LittleEndian.Uint64(data[24:]),
	}
	if header.Length < 0 {
		return Header{}, ErrDamaged
	}
	return header, nil
}

// ReadHeader reads the header of the frame at offset.
func ReadHeader(file io.ReaderAt, offset int64) (Header, error) {
	var data [HeaderSize]byte
	if err := readFull(file, data[:], offset); err != nil {
		return Header{}, err
	}
	return ParseHeader(data[:])
}

// ReadPayload reads and checks the payload of the frame at offset, reusing
// buffer. The result has eight bytes of spare capacity.
func (h Header) ReadPayload(file io.ReaderAt, offset int64, buffer []byte) ([]byte, error) {
	payload := slices.Grow(buffer[:0], int(h.Length)+8)[:h.Length]
	if err := readFull(file, payload, offset+HeaderSize); err != nil {
		return nil, err
	}
	if xxh3.Hash(payload) != h.Checksum {
		return nil, ErrDamaged
	}
	return payload, nil
}

func readFull(file io.ReaderAt, data []byte, offset int64) error {
	n, err := file.ReadAt(data, offset)
	if n == len(data) {
		return nil
	}
	if errors.Is(err, io.EOF) {
		return ErrDamaged
	}
	return err
}

// ReadFrame reads and checks the payload of the frame at offset.
func ReadFrame(file io.ReaderAt, offset int64, buffer []byte) ([]byte, error) {
	header, err := ReadHeader(file, offset)
	if err != nil {
		return nil, err
	}
	return header.ReadPayload(file, offset, buffer)
}

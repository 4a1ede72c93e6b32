package disk

import (
	"errors"
	"fmt"
	"io"

	"github.com/reprise/reprise/internal/codec"
)

// EncodeRecord returns a frame that holds one record. Its number matters only in a log.
func EncodeRecord(number int64, describe func(*codec.Coder)) []byte {
	return AppendFrame(nil, number, 1, codec.Encode(nil, describe))
}

// DecodeRecord undoes [EncodeRecord].
func DecodeRecord(frame io.ReaderAt, describe func(*codec.Coder)) error {
	payload, err := ReadFrame(frame, 0, nil)
	if err != nil {
		return err
	}
	return codec.Decode(payload, describe)
}

// Save atomically and durably replaces a file with one record.
func Save(files FS, path string, describe func(*codec.Coder)) error {
	return Replace(files, path, EncodeRecord(0, describe))
}

// Load reads the record that [Save] wrote. The error for a missing file is
// fs.ErrNotExist.
func Load(files FS, path string, describe func(*codec.Coder)) error {
	file, err := files.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(Unreadable(path, DecodeRecord(file, describe)), file.Close())
}

// Unreadable names the file that err is about. It returns nil for nil.
func Unreadable(path string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, ErrDamaged), errors.Is(err, codec.ErrMalformed):
		return fmt.Errorf("%s is damaged: %w", path, err)
	default:
		return fmt.Errorf("cannot read %s: %w", path, err)
	}
}

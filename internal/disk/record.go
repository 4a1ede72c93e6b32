package disk

import (
	"errors"
	"fmt"

	"github.com/reprise/reprise/internal/codec"
)

// Save atomically and durably replaces a file with one record.
func Save(files FS, path string, describe func(*codec.Coder)) error {
	return Replace(files, path, AppendFrame(nil, 0, 1, codec.Encode(nil, describe)))
}

// Load reads the record that [Save] wrote. The error for a missing file is
// fs.ErrNotExist.
func Load(files FS, path string, describe func(*codec.Coder)) error {
	file, err := files.Open(path)
	if err != nil {
		return err
	}
	payload, err := ReadFrame(file, 0, nil)
	if err == nil {
		err = codec.Decode(payload, describe)
	}
	return errors.Join(Unreadable(path, err), file.Close())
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

package file

import (
	"errors"
	"fmt"
	"io"
	"os"
)

// MaxLookupBytes is the largest file that can be a lookup.
const MaxLookupBytes = 1 << 30

// ReadLookup returns the contents of a lookup's file.
func ReadLookup(path Path) ([]byte, error) {
	file, err := os.Open(path.Resolved())
	if err != nil {
		return nil, cannot("read", path.Written, err)
	}
	defer file.Close()
	tooLarge := fmt.Errorf("a lookup is held in memory, and the limit is %d MiB", MaxLookupBytes>>20)
	if info, err := file.Stat(); err == nil && info.Size() > MaxLookupBytes {
		return nil, cannot("read", path.Written, tooLarge)
	}
	data, err := io.ReadAll(io.LimitReader(file, MaxLookupBytes+1))
	if len(data) > MaxLookupBytes {
		err = errors.Join(err, tooLarge)
	}
	if err != nil {
		return nil, cannot("read", path.Written, err)
	}
	return data, nil
}

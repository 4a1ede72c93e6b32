package endpoint

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/reprise/reprise/internal/store"
)

// maxSchemaBytes is the size of the longest schema file.
const maxSchemaBytes = 4 << 20

// schemaFile returns the text of the file that an option names or, given a name,
// of that file in the same folder. The text becomes part of the definition, so a
// stored version is planned from its own copy, whatever became of the file.
// Errors do not show the path, which may hold what a variable does.
func (o *options) schemaFile(key, name string) (string, error) {
	path := o.localFile(key)
	if name != "" {
		path = filepath.Join(filepath.Dir(path), name)
	}
	return o.pinnedFile(key, name, path)
}

// pinnedFile is schemaFile for a file at any path, which an option and a name identify.
func (o *options) pinnedFile(key, name, path string) (string, error) {
	pin := fmt.Sprintf("%s %q %s %q", o.kind, o.Name, key, name)
	if i := slices.IndexFunc(o.scope.Files, func(f store.File) bool { return f.Name == pin }); i >= 0 {
		return o.scope.Files[i].Text, nil
	}
	text, err := ReadAtMost(path, maxSchemaBytes+1)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return "", cause.Err
	}
	if len(text) > maxSchemaBytes {
		return "", fmt.Errorf("it is longer than the limit of %d MiB", maxSchemaBytes>>20)
	}
	o.scope.Files = append(o.scope.Files, store.File{Name: pin, Text: text})
	return text, err
}

// ReadAtMost returns the start of a file.
func ReadAtMost(path string, size int64) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, size))
	return string(text), err
}

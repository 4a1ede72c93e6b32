package store

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/function/custom"
)

// A Definition is the SQL that a version runs. It holds no value of an
// environment variable.
type Definition struct {
	// Path is where the SQL file was, and so where its relative paths start.
	Path string
	SQL  string
	// Meaning is what must not change while the version runs, sorted by subject.
	Meaning []Meaning
	// Keys has the columns that each sink declares as its key.
	Keys [][]int
	// Files has the schema files that the SQL names, as they were when it was planned.
	Files []File
	// Functions has those of a Go program that the SQL names. It is planned with these versions again.
	Functions []custom.Signature
	// Shards is how many it is spread over, or 0 if one process runs it whole.
	Shards int
}

// A File is a copy of a schema file. Its name says which option led to it.
type File struct{ Name, Text string }

// A Meaning is the canonical text of one part of a pipeline.
type Meaning struct{ Subject, Text string }

func (d *Definition) code(c *codec.Coder) {
	codec.String(c, &d.Path)
	codec.String(c, &d.SQL)
	codec.Slice(c, &d.Meaning, (*Meaning).code)
	codec.Slice(c, &d.Keys, func(key *[]int, c *codec.Coder) {
		codec.Slice(c, key, func(column *int, c *codec.Coder) { codec.Int(c, column) })
	})
	codec.Slice(c, &d.Files, func(file *File, c *codec.Coder) {
		codec.String(c, &file.Name)
		codec.String(c, &file.Text)
	})
	codec.Slice(c, &d.Functions, (*custom.Signature).Code)
	codec.Int(c, &d.Shards)
}

func (m *Meaning) code(c *codec.Coder) {
	codec.String(c, &m.Subject)
	codec.String(c, &m.Text)
}

// Hash returns the digest of the meaning, which checkpoints carry.
func (d *Definition) Hash() uint64 {
	return xxh3.Hash(codec.Encode(nil, func(c *codec.Coder) { codec.Slice(c, &d.Meaning, (*Meaning).code) }))
}

// A Version is one run of one SQL over the input.
type Version struct {
	Number int
	files  disk.FS
	path   string
	recent *recent
}

// Version returns a version, which need not exist yet.
func (s *Store) Version(number int) *Version {
	return &Version{number, s.files, filepath.Join(s.path, versionsFolder, fmt.Sprintf("v%d", number)), &s.recent}
}

func (v *Version) definitionPath() string { return filepath.Join(v.path, "definition") }

// Definition returns what the version runs, or [ErrEmpty].
func (v *Version) Definition() (*Definition, error) {
	var d Definition
	err := load(v.files, v.definitionPath(), d.code)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrEmpty
	}
	return &d, err
}

// Define durably sets what the version runs.
func (v *Version) Define(d *Definition) error {
	if err := disk.MakeFolder(v.files, v.path, folderMode); err != nil {
		return err
	}
	return disk.Save(v.files, v.definitionPath(), d.code)
}

// Clear removes a version's history and keeps its definition. Checkpoints go
// first, so that a crash leaves a history that can still be read.
func (v *Version) Clear() error {
	for _, folder := range []string{v.checkpointFolder(), v.timelinePath(), v.journal().folder} {
		if err := errors.Join(v.files.RemoveAll(folder), disk.SyncFolder(v.files, v.path)); err != nil {
			return err
		}
	}
	return nil
}

// Reported is how many rows set aside the last run to finish told its user of.
type Reported struct{ Late, Bad, Refused int64 }

func (r *Reported) code(c *codec.Coder) { codec.Each(c, &r.Late, &r.Bad, &r.Refused) }

// Report records new totals, and returns the previous ones.
func (v *Version) Report(totals Reported) (previous Reported, err error) {
	path := filepath.Join(v.path, "reported")
	if err = load(v.files, path, previous.code); errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if err != nil || totals == previous {
		return previous, err
	}
	return previous, disk.Save(v.files, path, totals.code)
}

// CursorPath returns a file for a sink that cannot hold its own cursor.
func (v *Version) CursorPath(sink int) string {
	return filepath.Join(v.path, fmt.Sprintf("cursor-%d", sink))
}

func (v *Version) log(name string) log {
	return log{files: v.files, folder: filepath.Join(v.path, name), recent: v.recent}
}

func (v *Version) sealedLog(name string) log {
	return log{files: v.files, folder: filepath.Join(v.path, name), sealed: true}
}

func (v *Version) journal() log        { return v.sealedLog("journal") }
func (v *Version) rejected() log       { return v.log("rejected") }
func (v *Version) output(sink int) log { return v.log(fmt.Sprintf("output-%d", sink)) }

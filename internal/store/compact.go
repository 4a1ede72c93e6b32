package store

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/vector"
)

// Compacted says that a changelog's rows before To have given way to fewer with the same
// net effect. Those are numbered from From, so that all later rows keep their numbers.
type Compacted struct {
	From, To int64
	// Ends says that the version is dropped, and has lost the rows after To and those that later versions have replaced.
	Ends bool `json:",omitempty"`
}

const compactedPrefix = "compacted-"

func (v *Version) compacted(sink int, c Compacted) log {
	name := fmt.Sprint(compactedPrefix, c.To)
	if c.Ends { // it may be compacted again, up to the same row
		name = fmt.Sprint(name, "-", c.From)
	}
	return log{files: v.files, folder: filepath.Join(v.output(sink).folder, name)}
}

// CompactedOutput is [Version.Output] for a log whose start may be compacted.
func (v *Version) CompactedOutput(sink int, c Compacted) *OutputReader {
	r := v.Output(sink)
	r.Compacted, r.start = c, v.compacted(sink, c).cursor()
	return r
}

// A Compactor writes the rows that take the place of a log's start.
type Compactor struct {
	log    *appender
	packer Packer
}

// NewCompactor starts afresh, whatever an earlier try has left.
func (v *Version) NewCompactor(sink int, c Compacted) (*Compactor, error) {
	a := &appender{log: v.compacted(sink, c), end: c.From}
	err := v.files.RemoveAll(a.folder)
	if err == nil {
		err = disk.MakeFolder(v.files, a.folder, folderMode)
	}
	if err == nil {
		err = a.startSegment()
	}
	return &Compactor{log: a}, err
}

// Append durably adds rows as one block, with the provenance of the last of them.
func (c *Compactor) Append(b *vector.Batch, last Provenance) error {
	return c.log.commitBlocks(c.packer.Pack(b, last.Time, last.Backfill))
}

// Close releases the log's file.
func (c *Compactor) Close() error { return c.log.close() }

// PruneCompacted removes what a compaction has replaced.
func (v *Version) PruneCompacted(sink int, c Compacted) error {
	output, current := v.output(sink), v.compacted(sink, c).folder
	names, err := v.files.List(output.folder)
	for _, name := range names {
		if path := filepath.Join(output.folder, name); (c.Ends || strings.HasPrefix(name, compactedPrefix)) && path != current {
			err = errors.Join(err, v.files.RemoveAll(path))
		}
	}
	return errors.Join(err, output.prune(c.To))
}

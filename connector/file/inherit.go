package file

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"math"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/disk"
)

const copyBytes = 256 << 10

// Inherit implements [connector.Swapper]. Until the last step the cursor says
// that the folder is being filled, and so a later Open empties it.
func (s *Sink) Inherit(ctx context.Context, from connector.Legacy) error {
	if from.Rows == 0 {
		return nil
	}
	return s.fail(s.inherit(ctx, s.beside(from.Version), from.Rows))
}

func (s *Sink) inherit(ctx context.Context, earlier *parts, rows int64) error {
	held, err := earlier.loadLegacy(s.saved.owner)
	if err != nil {
		return err
	}
	if held.laid < rows {
		return earlier.cannotKeep("holds fewer rows than were published")
	}
	if err := s.store(cursor{owner: held.owner, inheriting: true}); err != nil {
		return err
	}
	empty := s.part
	s.part = nil
	if err := errors.Join(empty.Close(), s.Files.Remove(s.resolve(s.partName(0)))); err != nil {
		return err
	}
	last := s.lastPart(rows)
	for part := range last {
		// A finished part never changes, so both versions can have the same file.
		err := vfs.LinkOrCopy(s.Files, earlier.resolve(earlier.partName(part)), s.resolve(s.partName(part)))
		if errors.Is(err, fs.ErrPermission) { // some file systems refuse all links in this way
			err = vfs.Copy(s.Files, earlier.resolve(earlier.partName(part)), s.resolve(s.partName(part)))
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	s.written, s.rows = cursor{owner: held.owner, rows: rows, laid: rows, part: last}, rows
	if err := s.openPart(); err != nil {
		return err
	}
	s.written.inherited = boundary{rows: rows, lines: int64(bytes.Count(s.Output.AppendHeader(nil), newline))}
	if err := s.copyStart(earlier, held); err != nil {
		return err
	}
	s.written.inherited.length = s.written.length
	return s.save()
}

// copyStart appends the inherited records of the open part. It counts back from
// the earlier part's end, because its start is missing if a reader had removed
// it by the time that it was itself inherited.
func (s *Sink) copyStart(earlier *parts, held cursor) error {
	name := earlier.partName(s.written.part)
	source, err := s.Files.Open(earlier.resolve(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer source.Close()
	header, length, end := s.written.length, held.length, held.laid
	if s.written.part < held.part {
		if length, err = disk.Size(source); err != nil {
			return err
		}
		end = (s.written.part + 1) * s.PartRows
	}
	records, err := s.readRecords(io.NewSectionReader(source, header, length-header), math.MaxInt64, func([]byte) error { return nil })
	if err != nil {
		return err
	}
	// Only the part that an inheritance ended in, or one before it, can be short.
	if want := end - s.written.part*s.PartRows; records > want || records < want && s.written.part*s.PartRows >= held.inherited.rows {
		return earlier.tampered(name, "has changed since it was written")
	}
	_, err = s.readRecords(io.NewSectionReader(source, header, length-header), records-(end-s.rows), func(data []byte) error {
		s.written.inherited.lines += int64(bytes.Count(data, newline))
		return s.append(data)
	})
	return err
}

// readRecords gives the bytes of at most limit records to use, and counts them.
func (p *parts) readRecords(source io.Reader, limit int64, use func([]byte) error) (records int64, err error) {
	// Only CSV has newlines inside a record, and there every quote has its pair.
	quoting, quoted := p.Output.Extension() == ".csv", false
	buffer := make([]byte, copyBytes)
	for records < limit && err == nil {
		var n, taken int
		n, err = source.Read(buffer)
		for line := range bytes.Lines(buffer[:n]) {
			taken += len(line)
			quoted = quoting && quoted != (bytes.Count(line, []byte{'"'})%2 == 1)
			if !quoted && bytes.HasSuffix(line, newline) {
				if records++; records == limit {
					break
				}
			}
		}
		if err := use(buffer[:taken]); err != nil {
			return records, err
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return records, err
}

// loadLegacy returns the cursor of a version whose rows another is to keep.
func (p *parts) loadLegacy(owner string) (cursor, error) {
	if !p.exists(p.version) {
		return cursor{}, p.cannotKeep("is missing")
	}
	return p.loadCursor(owner)
}

func (p *parts) cannotKeep(problem string) error {
	return diag.New(diag.Refused, "%s %s, so its rows cannot be kept", p.show(p.version), problem).
		WithWay("go on", "restore the folder").
		WithWay("compute those rows again", "reprocess without --since")
}

package file

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/disk"
)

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
	if held.laid != held.rows && s.CanRefuse() {
		return earlier.cannotKeep("lacks rows that were set aside")
	}
	last := s.lastPart(rows)
	if last == held.part && held.length > 0 {
		if err := earlier.copyPart(io.Discard, held); err != nil {
			return err
		}
	}
	if err := earlier.checkSum(earlier.partName(last), held); err != nil {
		return err
	}
	if err := s.store(cursor{owner: held.owner, inheriting: true}); err != nil {
		return err
	}
	if err := errors.Join(s.last.close(), s.Files.RemoveAll(s.resolve(s.partName(0))), s.Files.RemoveAll(s.resolve(s.sumsName()))); err != nil {
		return err
	}
	if err := s.shareParts(ctx, earlier, last); err != nil {
		return err
	}
	s.written, s.rows = cursor{owner: held.owner, rows: rows, laid: rows, part: last, inherited: boundary{rows: rows}}, rows
	s.last = s.newLastPart()
	if err := s.last.resume(); err != nil {
		return err
	}
	if err := s.last.copyStart(earlier, held); err != nil {
		return err
	}
	return s.last.save()
}

// shareParts gives this version the first parts of an earlier one, with their sums. They never change, so both can have the same files.
func (p *parts) shareParts(ctx context.Context, earlier *parts, count int64) error {
	sums := p.resolve(p.sumsName())
	if err := disk.MakeFolder(p.Files, sums, fs.ModePerm); err != nil {
		return err
	}
	for part := range count {
		from, to := earlier.partName(part), p.partName(part)
		if err := errors.Join(p.share(from, to), p.share(earlier.sumName(from), p.sumName(to)), ctx.Err()); err != nil {
			return err
		}
	}
	return disk.SyncFolder(p.Files, sums)
}

// share links or copies a file, if it is there.
func (p *parts) share(from, to string) error {
	err := vfs.LinkOrCopy(p.Files, p.resolve(from), p.resolve(to))
	if errors.Is(err, fs.ErrPermission) { // some file systems refuse all links in this way
		err = vfs.Copy(p.Files, p.resolve(from), p.resolve(to))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// toKeep returns how many of the records in an earlier version's part the open one
// inherits. It counts back from the end, because the start is missing if a reader
// had removed that part by the time that it was itself inherited.
func (s *Sink) toKeep(earlier *parts, held cursor, records int64) (int64, error) {
	start, end := s.written.part*s.PartRows, held.laid
	if s.written.part < held.part {
		end = start + s.PartRows
	}
	// Only the part that an inheritance ended in, or one before it, can be short.
	if records > end-start || records < end-start && start >= held.inherited.rows {
		return 0, earlier.tampered(earlier.partName(s.written.part), "has changed since it was written")
	}
	return max(records-(end-s.rows), 0), nil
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

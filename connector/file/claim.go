package file

import (
	"context"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"strconv"
	"time"

	"github.com/reprise/reprise/connector"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/disk"
)

// Open implements [connector.Sink].
func (s *Sink) Open(_ context.Context, owner string, version int) (connector.Cursor, error) {
	s.setVersion(version)
	s.last, s.failed = s.newLastPart(), false
	err := disk.MakeFolder(s.Files, s.Path.Resolved(), fs.ModePerm)
	if err == nil {
		s.lock, err = s.lockVersion()
	}
	if err != nil {
		return connector.Cursor{}, s.fail(err)
	}
	if err = s.claim(owner); err == nil {
		err = s.resume()
	}
	if err = s.fail(err); err != nil {
		return connector.Cursor{}, errors.Join(err, s.Close())
	}
	return connector.Cursor{Rows: s.saved.rows}, nil
}

func (p *parts) lockVersion() (io.Closer, error) {
	lock, err := disk.Lock(p.Files, p.resolve(p.lockName()))
	if errors.Is(err, disk.ErrLocked) {
		return nil, p.busy()
	}
	return lock, err
}

func (p *parts) busy() error {
	refusal := diag.New(diag.Refused, "another pipeline is writing to %s", p.Path.Written).WithWay("go on", "stop it, or give this sink another path")
	refusal.Cause = connector.ErrTakenOver
	return refusal
}

// Claim implements [connector.Adoptable].
func (s *Sink) Claim(context.Context) (claim connector.Claim, _ error) {
	names, err := s.Files.List(s.Path.Resolved())
	if errors.Is(err, fs.ErrNotExist) {
		return claim, nil
	}
	for _, name := range names {
		if number, _ := strconv.Atoi(name[1:]); name == s.beside(number).version {
			claim.Version = max(claim.Version, number)
		}
	}
	if err != nil || claim.Version == 0 {
		return claim, s.explain("read", err)
	}
	p := s.beside(claim.Version)
	if disk.Locked(p.Files, p.resolve(p.lockName())) {
		return claim, p.busy()
	}
	var saved cursor
	if err = disk.Load(p.Files, p.resolve(p.cursorName()), saved.code); errors.Is(err, fs.ErrNotExist) || errors.Is(err, disk.ErrDamaged) {
		return claim, p.tampered(p.cursorName(), "is missing or damaged")
	}
	if claim.Corrected = saved.laid != saved.rows && !s.CanRefuse(); err == nil && s.Output != nil {
		s.ahead, err = s.rowsPast(p, saved)
	}
	claim.Owner, claim.Rows = saved.owner, saved.rows+s.ahead
	return claim, s.explain("read", err)
}

// rowsPast counts the whole rows that a crash has left past a cursor, which readers have seen too.
func (s *Sink) rowsPast(p *parts, saved cursor) (int64, error) {
	part, err := p.Files.Open(p.resolve(p.partName(saved.part)))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil // the audit says whether it may be
	} else if err != nil {
		return 0, err
	}
	defer part.Close()
	rest := io.NewSectionReader(part, saved.length, math.MaxInt64)
	rows, err := (&appender{Sink: s}).readRecords(rest, math.MaxInt64, func([]byte) error { return nil })
	if saved.length == 0 && len(s.Output.AppendHeader(nil)) > 0 {
		rows = max(rows-1, 0)
	}
	return rows, err
}

func (p *parts) exists(name string) bool {
	_, err := p.Files.Stat(p.resolve(name))
	return !errors.Is(err, fs.ErrNotExist)
}

// loadCursor returns the cursor of output that owner wrote, and refuses any other.
func (p *parts) loadCursor(owner string) (saved cursor, err error) {
	err = disk.Load(p.Files, p.resolve(p.cursorName()), saved.code)
	switch {
	case errors.Is(err, disk.ErrDamaged):
		return saved, p.tampered(p.cursorName(), "is damaged")
	case errors.Is(err, fs.ErrNotExist) || err == nil && saved.owner != owner:
		return saved, p.foreign()
	}
	return saved, err
}

var errForeign = errors.New("holds output that this state folder did not write")

func (p *SinkConfig) foreign() error {
	return diag.New(diag.Refused, "%s %w", p.Path.Written, errForeign).
		WithWay("continue that output", "pass the state folder that wrote it with --state").
		WithWay("or, if that is lost", "run with --adopt").
		WithWay("write anew", "move or delete "+p.Path.Written+", or give the sink another path")
}

// claim sets s.saved. Where there is no output, it records the owner first.
func (s *Sink) claim(owner string) (err error) {
	if !s.exists(s.version) {
		err = s.checkShown(owner)
	} else if s.saved, err = s.loadCursor(owner); err != nil || !s.saved.inheriting {
		return err
	} else {
		// Its parts may be links to another version's, so none can be written over.
		err = s.remove(s.version)
	}
	if err == nil && s.exists(s.sumsName()) {
		err = s.remove(s.sumsName())
	}
	if err != nil {
		return err
	}
	return s.store(cursor{owner: owner})
}

// remove durably removes a file or folder of the sink's folder.
func (p *parts) remove(name string) error {
	if err := p.Files.RemoveAll(p.resolve(name)); err != nil {
		return err
	}
	return disk.SyncFolder(p.Files, p.Path.Resolved())
}

// resume goes on from the saved cursor.
func (s *Sink) resume() error {
	if err := disk.MakeFolder(s.Files, s.resolve(s.version), fs.ModePerm); err != nil {
		return err
	}
	s.written, s.rows, s.due = s.saved, s.saved.laid, time.Time{}
	if err := s.last.resume(); err != nil {
		return err
	}
	return s.showIfFirst()
}

// copyPart copies the last part as far as a cursor, and refuses if it has changed.
func (p *parts) copyPart(to io.Writer, upTo cursor) error {
	name := p.partName(upTo.part)
	part, err := p.Files.Open(p.resolve(name))
	if errors.Is(err, fs.ErrNotExist) {
		return p.tampered(name, "is missing")
	} else if err != nil {
		return err
	}
	defer part.Close()
	checksum := crc32.New(castagnoli)
	length, err := io.Copy(io.MultiWriter(to, checksum), io.NewSectionReader(part, 0, upTo.length))
	if err == nil && (length != upTo.length || checksum.Sum32() != upTo.checksum) {
		return p.tampered(name, "has changed since it was written")
	}
	return err
}

// Discard removes a version's folder if owner made it and never gave it a row,
// so that a pipeline that has read nothing can change its columns.
func (s *Sink) Discard(owner string, version int) error {
	s.setVersion(version)
	if saved, err := s.loadCursor(owner); err != nil || saved.rows > 0 {
		return nil //nolint:nilerr // not ours to remove, and Open will say why
	}
	return s.explain("write to", s.remove(s.version))
}

func (p *parts) tampered(name, problem string) *diag.Error {
	return diag.New(diag.Refused, "%s %s", p.show(name), problem).
		WithWay("go on", "restore the file").
		WithWay("write all of the output again", "move or delete "+p.Path.Written)
}

// explain names the sink in an error from the file system.
func (p *parts) explain(verb string, err error) error {
	if _, worded := errors.AsType[*diag.Error](err); err == nil || worded {
		return err
	}
	return cannot(verb, p.Path.Written, err)
}

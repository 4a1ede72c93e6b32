package file

import (
	"context"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/disk"
)

const sumSuffix = ".sum"

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A fileSum vouches for all the bytes of a finished part, a packed part or a file of corrections.
// It is stored before the cursor moves, and counts only once that has reached rows.
type fileSum struct {
	name     string // within the version's folder
	rows     int64
	length   int64
	checksum uint32
	// packed is how many rows a packed part had. One that has more has been replaced since.
	packed int64
}

func (s *fileSum) code(coder *codec.Coder) {
	codec.String(coder, &s.name)
	for _, n := range []*int64{&s.rows, &s.length, &s.packed} {
		codec.Int(coder, n)
	}
	codec.Int(coder, &s.checksum)
}

// sumsName is outside the version's folder, like [parts.stagedName].
func (p *parts) sumsName() string { return "." + p.version + ".sums" }

// sumName takes the name of a file of the version. Its extension goes, so that no reader's pattern matches.
func (p *parts) sumName(name string) string {
	stem, _, _ := strings.Cut(path.Base(name), ".")
	return path.Join(p.sumsName(), stem+sumSuffix)
}

func (p *parts) storeSum(name string, s fileSum) error {
	if err := disk.MakeFolder(p.Files, p.resolve(p.sumsName()), fs.ModePerm); err != nil {
		return err
	}
	s.name = strings.TrimPrefix(name, p.version+"/")
	return disk.Save(p.Files, p.resolve(p.sumName(name)), s.code)
}

// Check reads all of a version's files through, beside any writer, and names one that is not as it was written.
// It passes over those that readers have removed, and a folder that is gone or has become another's.
func (s *Sink) Check(ctx context.Context, owner string, version int) error {
	p := s.beside(version)
	saved, err := p.loadCursor(owner)
	if errors.Is(err, errForeign) {
		return nil
	} else if err == nil {
		err = p.checkAll(ctx, saved)
	}
	return s.explain("read", err)
}

// checkResumable refuses a folder that is there, but that owner could not go on with and show.
func (p *parts) checkResumable(ctx context.Context, owner string) error {
	if !p.exists(p.version) {
		return nil
	}
	saved, err := p.loadCursor(owner)
	if err != nil {
		return err
	}
	if last := p.partName(saved.part); saved.length+saved.tail > 0 && !p.exists(last) {
		return p.tampered(last, "is missing")
	}
	return p.checkAll(ctx, saved)
}

func (p *parts) checkAll(ctx context.Context, saved cursor) error {
	if saved.inheriting {
		return nil
	}
	names, err := p.Files.List(p.resolve(p.sumsName()))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, name := range slices.Sorted(slices.Values(names)) {
		if strings.HasSuffix(name, sumSuffix) {
			if err := errors.Join(ctx.Err(), p.checkSum(name, saved)); err != nil {
				return err
			}
		}
	}
	if saved.length > 0 && p.exists(p.partName(saved.part)) {
		return p.copyPart(io.Discard, saved)
	}
	return nil
}

// checkSum refuses a file that differs from its sum, if it has one that a cursor has reached.
func (p *parts) checkSum(name string, saved cursor) error {
	var want fileSum
	err := disk.Load(p.Files, p.resolve(p.sumName(name)), want.code)
	if errors.Is(err, disk.ErrDamaged) {
		return p.tampered(p.sumName(name), "is damaged").WithWay("or leave its file unchecked", "delete it")
	}
	var file disk.File
	if name = path.Join(p.version, want.name); err == nil && want.rows <= saved.rows {
		file, err = p.Files.Open(p.resolve(name))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil || file == nil {
		return err
	}
	defer file.Close()
	checksum := crc32.New(castagnoli)
	length, err := io.Copy(checksum, file)
	if err != nil || length == want.length && checksum.Sum32() == want.checksum || p.outgrew(name, want, saved) {
		return err
	}
	return p.tampered(name, "has changed since it was written")
}

// outgrew reports whether a packed part was still open, and has more rows than its sum knows of.
func (p *parts) outgrew(name string, want fileSum, saved cursor) bool {
	if p.Packer == nil || name != p.partName(saved.part) {
		return false
	}
	part, err := p.unpack(name, 0)
	if err != nil {
		return false
	}
	defer part.Close()
	return part.rows > want.packed
}

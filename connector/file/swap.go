package file

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"syscall"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/disk"
)

const currentLink = "current"

// shown returns the folder that readers see, or "" if there is none.
func (p *parts) shown() (string, error) {
	target, err := p.Files.Readlink(p.resolve(currentLink))
	switch target = filepath.Clean(target); {
	case errors.Is(err, syscall.EINVAL): // it is not a link
		return currentLink, nil
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err != nil:
		return "", err
	case !filepath.IsLocal(target) && p.exists(currentLink):
		return currentLink, nil
	case !p.exists(target):
		return "", nil
	}
	return target, nil
}

// checkShown refuses if readers see something that owner did not write.
func (p *parts) checkShown(owner string) error {
	shown, err := p.shown()
	if err == nil && shown != "" {
		_, err = (&parts{SinkConfig: p.SinkConfig, version: shown}).loadCursor(owner)
	}
	return err
}

// showIfFirst shows the open version if readers see nothing.
func (s *Sink) showIfFirst() error {
	err := s.Files.Symlink(s.version, s.resolve(currentLink))
	if errors.Is(err, fs.ErrExist) {
		var shown string
		if shown, err = s.shown(); err == nil && shown == "" {
			return s.moveLink()
		}
	}
	if err != nil {
		return err
	}
	return disk.SyncFolder(s.Files, s.Path.Resolved())
}

func (p *parts) moveLink() error {
	next := p.resolve("." + p.version + ".link")
	if err := p.Files.RemoveAll(next); err != nil {
		return err
	}
	if err := p.Files.Symlink(p.version, next); err != nil {
		return err
	}
	if err := p.Files.Rename(next, p.resolve(currentLink)); err != nil {
		return err
	}
	return disk.SyncFolder(p.Files, p.Path.Resolved())
}

// Show implements [connector.Swapper].
func (s *Sink) Show(context.Context) error {
	err := s.last.save()
	if err == nil {
		err = s.checkShown(s.saved.owner)
	}
	if err == nil {
		err = s.moveLink()
	}
	return s.fail(err)
}

// Drop implements [connector.Swapper].
func (s *Sink) Drop(_ context.Context, owner string, version int) error {
	return s.explain("write to", s.beside(version).drop(owner))
}

func (p *parts) drop(owner string) (err error) {
	if shown, err := p.shown(); err != nil || shown == p.version {
		return err
	}
	if _, err := p.loadCursor(owner); err != nil {
		if diag.ClassOf(err) == diag.Refused {
			return nil // it is gone, or not ours
		}
		return err
	}
	lock, err := p.lockVersion()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	// The cursor goes last, since it is what lets a second attempt finish.
	for _, name := range []string{p.version, p.sumsName(), p.stagedName(), p.lockName(), p.cursorName()} {
		if err := p.remove(name); err != nil {
			return err
		}
	}
	return nil
}

// Vet implements [connector.Vetter]. A folder that is to be shown again is read through.
func (s *Sink) Vet(ctx context.Context, t connector.Takeover) error {
	err := s.checkShown(t.Owner)
	if err == nil {
		err = s.beside(t.Version).checkResumable(ctx, t.Owner)
	}
	if err == nil && t.Inherit {
		_, err = s.beside(t.Shown).loadLegacy(t.Owner)
	}
	return s.explain("read", err)
}

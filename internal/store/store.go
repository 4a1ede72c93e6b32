// Package store is the state folder: for each version its definition, journal,
// output logs, rejected rows and checkpoints, and the lookups that they pin.
package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/disk"
)

const (
	identityFile   = "identity"
	catalogFile    = "catalog"
	lockFile       = "lock"
	versionsFolder = "versions"
	lookupsFolder  = "lookups"
	effectsFolder  = "effects"
	archiveFolder  = "archive"
	schemasFolder  = "schemas"
	// The folder holds copies of users' data, so only its owner may enter it.
	folderMode = 0o700
)

// ErrEmpty means that no pipeline has run in a state folder.
var ErrEmpty = errors.New("no pipeline has run here")

// A Store is a state folder.
type Store struct {
	// Owner tells this folder's output from that of any other.
	Owner string
	// Created is when it was made, on the wall clock, in microseconds.
	Created int64

	files   disk.FS
	path    string
	lock    io.Closer
	recent  recent
	adopted atomic.Pointer[[]Adopted]
	pinning sync.Mutex
	pinned  []string // since lookups were last pruned
}

func (s *Store) code(c *codec.Coder) {
	codec.String(c, &s.Owner)
	codec.Int(c, &s.Created)
}

// Lock takes a state folder for this process alone, creating it if need be.
func Lock(files disk.FS, path string) (lock io.Closer, err error) {
	if err := checkFormat(files, path); err != nil {
		return nil, err
	}
	if err = disk.MakeFolder(files, path, folderMode); err == nil {
		lock, err = disk.Lock(files, filepath.Join(path, lockFile))
	}
	if errors.Is(err, disk.ErrLocked) {
		refusal := diag.New(diag.Refused, "another process is running in the state folder %s", path).
			WithWay("go on", "stop that process first, or wait for it to finish").
			WithWay("run a second pipeline", "give it a folder of its own with --state")
		refusal.Cause = err
		return nil, refusal
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the state folder: %w", err)
	}
	return lock, nil
}

// Take opens a state folder for writing, given its lock. That is the store's to close, unless this fails.
func Take(files disk.FS, path string, lock io.Closer, now int64) (*Store, error) {
	s := &Store{files: files, path: path, lock: lock}
	err := s.loadIdentity()
	if errors.Is(err, ErrEmpty) {
		s.Owner, s.Created = rand.Text(), now
		err = disk.Save(files, filepath.Join(path, identityFile), s.code)
	} else if err == nil {
		err = disk.SyncFolder(files, path)
	}
	return s, err
}

// Inspect opens a state folder for reading, beside any process that owns it.
func Inspect(files disk.FS, path string) (*Store, error) {
	s := &Store{files: files, path: path}
	return s, s.loadIdentity()
}

func (s *Store) loadIdentity() error {
	if err := s.loadAdopted(); err != nil {
		return err
	}
	// Look in this order, because another process may be creating both.
	_, versionsErr := s.files.Stat(filepath.Join(s.path, versionsFolder))
	path := filepath.Join(s.path, identityFile)
	err := load(s.files, path, s.code)
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return err
	case versionsErr == nil:
		return fmt.Errorf("the state folder is damaged: %s is missing", path)
	default:
		return ErrEmpty
	}
}

// load is [disk.Load] with the ways forward from damage.
func load(files disk.FS, path string, describe func(*codec.Coder)) error {
	return withWays(disk.Load(files, path, describe))
}

// withWays adds the ways forward to an error about damage, and leaves any other.
func withWays(err error) error {
	if !errors.Is(err, disk.ErrDamaged) && !errors.Is(err, codec.ErrMalformed) && !errors.Is(err, errMissing) {
		return err
	}
	return diag.New(diag.Failed, "%w", err).
		WithWay("go on", "restore the file from a backup").
		WithWay("compute everything anew", "move the state folder and the sinks' output away, then run again")
}

// Running reports whether another process owns the folder.
func (s *Store) Running() bool { return disk.Locked(s.files, filepath.Join(s.path, lockFile)) }

// Taken reports whether this process owns the folder.
func (s *Store) Taken() bool { return s.lock != nil }

// Close lets go of a folder taken with [Take].
func (s *Store) Close() error { return s.lock.Close() }

// ArchivePath returns the folder for input that its source may not keep.
func (s *Store) ArchivePath() string { return filepath.Join(s.path, archiveFolder) }

// SchemasPath returns the folder for what schema registries have answered.
func (s *Store) SchemasPath() string { return filepath.Join(s.path, schemasFolder) }

// EffectsPath returns the folder of the ledger.
func (s *Store) EffectsPath() string { return filepath.Join(s.path, effectsFolder) }

// ScratchPath returns a folder for files that need not outlast a process.
func (s *Store) ScratchPath() string { return filepath.Join(s.path, scratchFolder) }

// LookupDigest returns the name under which a lookup's contents are pinned.
func LookupDigest(contents []byte) string { return fmt.Sprintf("%x", xxh3.Hash128(contents).Bytes()) }

// PinLookup durably keeps a copy of a lookup.
func (s *Store) PinLookup(contents []byte) error {
	s.pinning.Lock()
	defer s.pinning.Unlock()
	folder := filepath.Join(s.path, lookupsFolder)
	if err := disk.MakeFolder(s.files, folder, folderMode); err != nil {
		return err
	}
	s.pinned = append(s.pinned, LookupDigest(contents))
	return disk.Save(s.files, filepath.Join(folder, s.pinned[len(s.pinned)-1]), func(c *codec.Coder) { codec.String(c, &contents) })
}

// Lookup returns a pinned copy.
func (s *Store) Lookup(digest string) (contents []byte, err error) {
	err = load(s.files, filepath.Join(s.path, lookupsFolder, digest), func(c *codec.Coder) { codec.String(c, &contents) })
	return contents, err
}

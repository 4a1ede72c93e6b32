package store

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/disk"
)

// A Problem is something that a running process is waiting out. It affects no result.
type Problem struct {
	Subject string // such as "sink revenue"
	Since   int64  // on the wall clock, in microseconds
	Message string
}

func codeProblems(problems *[]Problem) func(*codec.Coder) {
	return func(c *codec.Coder) {
		codec.Slice(c, problems, func(p *Problem, c *codec.Coder) {
			codec.String(c, &p.Subject)
			codec.Int(c, &p.Since)
			codec.String(c, &p.Message)
		})
	}
}

func (s *Store) problemsPath() string { return filepath.Join(s.path, "problems") }

// SetProblems replaces what other processes are told.
func (s *Store) SetProblems(problems []Problem) error {
	if len(problems) > 0 {
		return disk.Save(s.files, s.problemsPath(), codeProblems(&problems))
	}
	if _, err := s.files.Stat(s.problemsPath()); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return s.files.Remove(s.problemsPath())
}

// Problems returns what the folder's owner last said.
func (s *Store) Problems() (problems []Problem, err error) {
	if err = disk.Load(s.files, s.problemsPath(), codeProblems(&problems)); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return problems, err
}

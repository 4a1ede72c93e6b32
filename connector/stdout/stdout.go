// Package stdout publishes a result to standard output.
package stdout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/reprise/reprise/connector"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/vector"
)

// Sink prints rows. A stream cannot hold a cursor, so it keeps one in a file,
// and after a crash it repeats the rows printed since that was saved.
type Sink struct {
	Writer     io.Writer
	Output     format.Output
	Files      disk.FS
	CursorPath string

	rows, saved int64
	started     bool
	buffer      []byte
}

func (s *Sink) code(c *codec.Coder) { codec.Int(c, &s.saved) }

// Open implements [connector.Sink].
func (s *Sink) Open(context.Context, string, int) (connector.Cursor, error) {
	if err := disk.Load(s.Files, s.CursorPath, s.code); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return connector.Cursor{}, err
	}
	s.rows = s.saved
	return connector.Cursor{Rows: s.rows}, nil
}

// Write implements [connector.Sink]. Each run starts with the format's header.
func (s *Sink) Write(ctx context.Context, batches []*vector.Batch, _ connector.Cursor) error {
	s.buffer = s.buffer[:0]
	if !s.started {
		s.buffer, s.started = s.Output.AppendHeader(s.buffer), true
	}
	rows := s.rows
	for _, b := range batches {
		s.buffer, rows = s.Output.AppendRows(s.buffer, b.Columns, 0, b.Len), rows+int64(b.Len)
	}
	if len(s.buffer) == 0 {
		return nil
	}
	// A write to a full pipe cannot be interrupted, only abandoned.
	done := make(chan error, 1)
	go func(data []byte) {
		_, err := s.Writer.Write(data)
		done <- err
	}(s.buffer)
	select {
	case <-ctx.Done():
		s.buffer = nil
		return ctx.Err()
	case err := <-done:
		if err != nil {
			return fmt.Errorf("cannot write to standard output: %w", err)
		}
	}
	s.rows = rows
	return nil
}

// Commit implements [connector.Sink].
func (s *Sink) Commit(ctx context.Context) error {
	if err := s.Write(ctx, nil, connector.Cursor{}); err != nil {
		return err
	}
	return s.Close()
}

// Close implements [connector.Sink].
func (s *Sink) Close() error {
	if s.rows == s.saved {
		return nil
	}
	s.saved = s.rows
	return disk.Save(s.Files, s.CursorPath, s.code)
}

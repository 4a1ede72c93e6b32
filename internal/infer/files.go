package infer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"golang.org/x/text/encoding"

	"github.com/reprise/reprise/connector/file"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/vector"
)

// In a sample, up to sampleFiles share a head of sampleHead bytes, and samplePieces
// further on. Files that are small enough to read whole may expand usualExpansion times.
const (
	usualExpansion = 8
	sampleFiles    = 64
	sampleHead     = 1 << 20
	samplePieces   = 32
	pieceBytes     = 32 << 10
	blockBytes     = 256 << 10
)

// A Learner works out the columns of one format of text.
type Learner interface {
	// input returns how to decode a file that starts with head, or nil if it is blank.
	input(head []byte) (format.Input, []vector.Field, error)
	learn(rows *format.Rows, record func(row int) []byte)
	// finish gives the table its columns, if there are any, and the options that they need.
	finish(t *Table) error
}

// Named puts the name of some input in an error about it.
func Named(name string, err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, format.ErrShortHead) {
		err = file.ErrUnfinished
	}
	named := diag.New(diag.Failed, "cannot work out the columns of %s: %w", name, err)
	if cause, ok := errors.AsType[*diag.Error](err); ok {
		named.Message, named.Hint = fmt.Sprintf("cannot work out the columns of %s: %s", name, cause.Message), cause.Hint
	}
	return named
}

// A scan reads files for a learner.
type scan struct {
	Learner
	encoding encoding.Encoding
	limit    int64 // of the text that is read from the start of a file
	pieces   int64 // of each file
	partial  bool
	buffer   []byte
	// unfinished is the name of a file that stops within a compressed stream, or "".
	unfinished string
	// endless is the name of a file with a record past the limit, or "".
	endless string

	// These are of the current file.
	layout  format.Layout
	decoder format.Decoder
	rows    *format.Rows
	lined   bool // its records have been lines so far, so one can be found anywhere
}

// FromText fills in the table from files of text, which are read whole if they
// have up to wholeBytes in all. The encoding is nil for UTF-8.
func (t *Table) FromText(ctx context.Context, learner Learner, files []file.File, from encoding.Encoding, wholeBytes int64) error {
	s := scan{Learner: learner, encoding: from}
	var size int64
	for _, f := range files {
		size += f.Size
	}
	if size <= wholeBytes {
		s.limit = min(wholeBytes, math.MaxInt64/usualExpansion) * max(usualExpansion/int64(len(files)), 2)
	} else {
		s.partial, files = len(files) > sampleFiles, spread(files, sampleFiles)
		s.limit, s.pieces = sampleHead/int64(len(files)), samplePieces/int64(len(files))
	}
	for _, f := range files {
		if err := s.read(ctx, f); err != nil {
			return Named(f.Name, err)
		}
	}
	t.Sampled = s.partial
	if err := learner.finish(t); s.unfinished != "" && len(t.Columns) == 0 {
		return Named(s.unfinished, file.ErrUnfinished)
	} else if s.endless != "" && len(t.Columns) == 0 && err == nil {
		return Named(s.endless, diag.New(diag.Failed, "its first record is longer than the limit of %d MiB", format.MaxRecordBytes>>20).
			WithHint("check its format and line ends, or declare it in a CREATE SOURCE with max_record"))
	} else if err != nil {
		return Named(files[0].Name, err)
	}
	return nil
}

// spread returns up to count of the items, evenly spaced from the first to the last.
func spread[T any](items []T, count int) []T {
	if len(items) <= count {
		return items
	}
	chosen := make([]T, count)
	for i := range chosen {
		chosen[i] = items[i*(len(items)-1)/(count-1)]
	}
	return chosen
}

func (s *scan) read(ctx context.Context, f file.File) error {
	stored, err := f.Open()
	if err != nil {
		return err
	}
	defer stored.Close()
	plain, err := file.Unwrap(stored, s.encoding)
	if err != nil {
		return err
	}
	s.buffer, s.layout, s.lined = s.buffer[:0], nil, true
	var signature []byte
	for read := int64(0); ctx.Err() == nil; {
		start := len(s.buffer)
		ended, err := s.fill(plain, max(int(min(s.limit, blockBytes)), start))
		if read += int64(len(s.buffer) - start); err != nil {
			return err
		}
		if s.layout == nil {
			signature = bytes.Clone(s.buffer[:min(len(s.buffer), 4)])
			if err := s.begin(ended); err != nil {
				return err
			}
		}
		if s.layout != nil {
			s.take(ended)
		}
		switch {
		case ended:
			if _, err := plain.Read(make([]byte, 1)); errors.Is(err, io.ErrUnexpectedEOF) {
				s.unfinished = f.Name
			}
			return nil
		case len(s.buffer) > 2*format.MaxRecordBytes: // what follows a record past the limit is left to the source
			s.partial, s.endless = true, f.Name
			return nil
		case read >= s.limit && s.layout != nil && len(s.rows.Records) > 0:
			s.partial = true
			return s.readPieces(stored, signature, read, f.Size)
		}
	}
	return ctx.Err()
}

// fill adds up to size bytes to the buffer, and a newline if the text ends.
func (s *scan) fill(from io.Reader, size int) (ended bool, err error) {
	start := len(s.buffer)
	s.buffer = slices.Grow(s.buffer, size+1+format.Padding)
	n, err := io.ReadFull(from, s.buffer[start:start+size])
	s.buffer = s.buffer[:start+n]
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		s.buffer = append(s.buffer, '\n')
		return true, nil
	}
	return false, err
}

// begin finds the layout, if the buffer holds enough of the file, and drops its header.
func (s *scan) begin(ended bool) error {
	if err := format.CheckSignature(s.buffer, true); err != nil {
		return err
	}
	input, columns, err := s.input(s.buffer)
	if input == nil || err != nil {
		return err
	}
	layout, err := input.Layout(s.buffer, ended)
	if errors.Is(err, format.ErrShortHead) {
		return nil
	} else if err != nil {
		return err
	}
	s.layout, s.decoder, s.rows = layout, input.NewDecoder(), format.NewRows(columns)
	s.buffer = slices.Delete(s.buffer, 0, layout.Start())
	return nil
}

// take learns from the whole records in the buffer, and leaves the rest there.
func (s *scan) take(ended bool) {
	data := s.buffer
	if !ended {
		data = data[:s.layout.Cut(data)]
	}
	s.decoder.Decode(s.layout, data, s.rows)
	record := func(row int) []byte { return data[s.rows.Records[row].Start:s.rows.Records[row].End] }
	s.learn(s.rows, record)
	s.lined = s.lined && s.rows.Lines >= len(s.rows.Records)-1
	for row := 0; s.lined && s.pieces > 0 && row < len(s.rows.Records); row++ {
		s.lined = bytes.IndexByte(record(row), '\n') < 0
	}
	s.buffer = s.buffer[:copy(s.buffer, s.buffer[len(data):])]
}

// readPieces samples the rest of a file up to its end, if it is stored as the
// lines that it holds, which start with the signature.
func (s *scan) readPieces(stored io.ReaderAt, signature []byte, from, size int64) error {
	head := make([]byte, len(signature))
	if _, err := stored.ReadAt(head, 0); err != nil || !s.lined || s.encoding != nil || !bytes.Equal(head, signature) {
		return err
	}
	for piece := range s.pieces {
		end := from + (size-from)*(piece+1)/s.pieces
		s.buffer = s.buffer[:0]
		if _, err := s.fill(io.NewSectionReader(stored, max(end-pieceBytes, from), pieceBytes), pieceBytes); err != nil {
			return err
		}
		s.buffer = slices.Delete(s.buffer, 0, bytes.IndexByte(s.buffer, '\n')+1)
		s.take(false)
	}
	return nil
}

// FormatOf returns the name of the format that a file's contents suggest, or "" if it is blank.
func FormatOf(f file.File, from encoding.Encoding) (string, error) {
	stored, err := f.Open()
	if err != nil {
		return "", err
	}
	defer stored.Close()
	plain, err := file.Unwrap(stored, from)
	if err != nil {
		return "", err
	}
	var s scan
	if _, err := s.fill(plain, pieceBytes); err != nil {
		return "", err
	}
	switch head := bytes.TrimLeft(s.buffer, " \t\r\n"+format.ByteOrderMark); {
	case len(head) == 0:
		return "", nil
	case bytes.HasPrefix(s.buffer, []byte("PAR1\x15")):
		return "parquet", nil
	case bytes.HasPrefix(s.buffer, []byte("Obj\x01")):
		return "avro", nil
	case head[0] == '{' || head[0] == '[' && bytes.ContainsAny(bytes.TrimLeft(append(head[1:], '.'), " \t\r\n")[:1], "{]"):
		return "json", nil
	default:
		return "csv", nil
	}
}

package query

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/endpoint"
)

const (
	stdinName = "stdin"
	// pipeHeadBytes is how much of a pipe is there when its columns are inferred.
	pipeHeadBytes = 4 << 20
	// pipeHeadTime is how long a pipe that is followed has for that, after its first line.
	pipeHeadTime = 500 * time.Millisecond
)

func isStdin(path string) bool { return path == "-" || path == "/dev/stdin" }

// isPipe reports whether a path can be read only once.
func isPipe(path string) bool {
	info, err := os.Stat(path)
	return isStdin(path) || err == nil && info.Mode()&os.ModeNamedPipe != 0
}

// namelessFile returns a temporary file that is gone once it is closed, or the process ends in any way.
func namelessFile() (*os.File, error) {
	file, err := os.CreateTemp("", "reprise-")
	if err != nil {
		return nil, diag.New(diag.Failed, "cannot make a temporary file: %w", err).WithHint("set TMPDIR to a folder that can be written")
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// A scratchFile takes the state that a query spills. It is made at the first write.
type scratchFile struct {
	once sync.Once
	file *os.File
	err  error
}

func (s *scratchFile) WriteAt(data []byte, offset int64) (int, error) {
	if s.once.Do(func() { s.file, s.err = namelessFile() }); s.err != nil {
		return 0, s.err
	}
	return s.file.WriteAt(data, offset)
}

func (s *scratchFile) ReadAt(data []byte, offset int64) (int, error) {
	return s.file.ReadAt(data, offset)
}

func (s *scratchFile) Close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}

// A pipe is input that can be read only once, copied to a file that sources can read.
type pipe struct {
	file *os.File
	// resume starts the copying of what follows the head.
	resume func()
	// filling is cancelled when the copy ends, with io.EOF if it is whole.
	filling context.Context
}

func (p *pipe) path() string { return fmt.Sprint("/dev/fd/", p.file.Fd()) }

func (p *pipe) ended() bool { return p.filling.Err() != nil }

func (p *pipe) failure() error {
	if err := context.Cause(p.filling); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// await waits until all of the input is in the file.
func (p *pipe) await() error {
	p.resume()
	<-p.filling.Done()
	return p.failure()
}

// pipeAt returns the copy of a pipe. It has whole lines from the start of the
// input or, if that is not made of lines, all of it.
func (q *query) pipeAt(path string) (*pipe, error) {
	var stdin io.Reader
	if isStdin(path) {
		if q.options.Stdin == nil {
			return nil, diag.New(diag.Invalid, "standard input cannot be read here").WithHint("pipe the data to reprise query, with the SQL as its argument")
		}
		path, stdin = stdinName, q.options.Stdin
	}
	if p := q.pipes[path]; p != nil {
		return p, nil
	}
	file, err := namelessFile()
	if err != nil {
		return nil, err
	}
	filling, end := context.WithCancelCause(q.ctx)
	p, chunks := &pipe{file: file, filling: filling}, make(chan []byte)
	q.pipes[path] = p
	q.secrets.Add(p.path(), path)
	write := func(data []byte) {
		if _, err := file.Write(data); err != nil {
			end(diag.New(diag.Failed, "cannot copy %s to a temporary file: %w", path, err).WithHint("set TMPDIR to a folder with room for it"))
		}
	}
	go func() {
		defer close(chunks)
		if err := readChunks(filling, stdin, path, chunks); err != nil {
			end(fmt.Errorf("cannot read %s: %w", path, err))
		}
	}()
	head, whole := readHead(filling, chunks, q.followed == inPipe)
	lines := head[:bytes.LastIndexByte(head[:min(len(head), pipeHeadBytes)], '\n')+1]
	write(lines)
	p.resume = sync.OnceFunc(func() {
		go func() {
			write(head[len(lines):])
			for chunk := range chunks {
				write(chunk)
			}
			end(io.EOF)
		}()
	})
	if whole || len(lines) == 0 || !utf8.Valid(lines) || bytes.HasPrefix(bytes.TrimSpace(lines), []byte("[")) {
		return p, p.await()
	}
	return p, p.failure()
}

// readChunks sends what an input has or, if that is nil, what the pipe at a path has.
func readChunks(ctx context.Context, input io.Reader, path string, chunks chan<- []byte) error {
	if input == nil {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		input = file
	}
	for buffer := make([]byte, 256<<10); ; {
		n, err := input.Read(buffer)
		select {
		case chunks <- slices.Clone(buffer[:n]):
		case <-ctx.Done():
			return nil
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// readHead returns the first bytes of a pipe, and whether they are all of it.
func readHead(ctx context.Context, chunks <-chan []byte, hurries bool) (head []byte, whole bool) {
	var due <-chan time.Time
	for len(head) <= pipeHeadBytes {
		select {
		case chunk, more := <-chunks:
			if head = append(head, chunk...); !more {
				return head, true
			}
			if hurries && due == nil && bytes.Contains(chunk, []byte("\n")) {
				due = time.After(pipeHeadTime)
			}
		case <-due:
			return head, false
		case <-ctx.Done():
			return head, false
		}
	}
	return head, false
}

// connectPipes has the sources that name a pipe read its copy. It returns the
// pipe of a stage that reads nothing else, and waits for any other to end unless it is followed.
func (q *query) connectPipes(specs []*endpoint.Source, follows bool) (growing *pipe, err error) {
	for _, spec := range specs {
		if spec.Path == nil || !isPipe(spec.Path.Expanded) {
			continue
		}
		p, err := q.pipeAt(spec.Path.Expanded)
		if err != nil {
			return nil, err
		}
		if isStdin(spec.Path.Expanded) {
			spec.Path.Written = stdinName
		}
		spec.Path.Expanded = p.path()
		if p.resume(); len(specs) == 1 {
			return p, nil
		}
		if !follows {
			if err := p.await(); err != nil {
				return nil, err
			}
		}
	}
	return nil, nil
}

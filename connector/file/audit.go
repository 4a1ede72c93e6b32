package file

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/vector"
)

// auditor compares a version's parts with the rows that Write put in them.
type auditor struct {
	parts
	file            disk.File // nil while in an earlier part that a reader has removed
	part, last      int64
	length, lines   int64
	compared, ahead int64
	found           []byte
}

// Auditor implements [connector.Auditable].
func (s *Sink) Auditor() connector.Auditor {
	if s.Packer != nil {
		return &packedAuditor{parts: parts{SinkConfig: s.SinkConfig}}
	}
	return &auditor{parts: parts{SinkConfig: s.SinkConfig}, ahead: s.ahead}
}

// loadAudited returns a version's cursor, which has no rows if there is no output.
func (p *parts) loadAudited(owner string, version int) (cursor, error) {
	if p.setVersion(version); !p.exists(p.version) {
		return cursor{}, nil
	}
	return p.loadCursor(owner)
}

// removed judges a part that is missing. Readers may remove all but the last.
func (p *parts) removed(part, last int64) error {
	if part == last {
		return diag.New(diag.Failed, "%s is missing", p.show(p.partName(part)))
	}
	return nil
}

func (s *SinkConfig) notPublished(place string) error {
	return diag.New(diag.Failed, "%s is not what was published", place).
		WithWay("write all of the output again", "move or delete "+s.Path.Written+", and run the pipeline")
}

func (a *auditor) Open(_ context.Context, owner string, version int) (connector.Cursor, error) {
	saved, err := a.loadAudited(owner, version)
	if saved.rows += a.ahead; err != nil || saved.rows == 0 {
		return connector.Cursor{}, a.explain("read", err)
	}
	a.last, a.rows = saved.part, saved.inherited.rows
	if err := a.openPart(a.lastPart(a.rows), saved.inherited); err != nil {
		return connector.Cursor{}, errors.Join(a.explain("read", err), a.Close())
	}
	return connector.Cursor{Rows: saved.rows}, nil
}

// openPart goes on to a part, past any rows of it that were inherited.
func (a *auditor) openPart(part int64, inherited boundary) (err error) {
	if err := errors.Join(a.checkEnd(), a.Close()); err != nil {
		return err
	}
	a.part, a.length, a.lines = part, inherited.length, inherited.lines
	if a.file, err = a.Files.Open(a.resolve(a.partName(part))); err == nil {
		if inherited.rows > 0 {
			return nil
		}
		return a.compare(a.Output.AppendHeader(nil))
	}
	if a.file = nil; !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return a.removed(part, a.last)
}

func (a *auditor) Write(_ context.Context, batches []*vector.Batch, _ connector.Cursor) error {
	spans, err := a.encode(a.acceptable(batches))
	for _, span := range spans {
		if err == nil && span.part != a.part {
			err = a.openPart(span.part, boundary{})
		}
		if err == nil {
			err = a.compare(span.encoded)
		}
		if err == nil && a.file != nil {
			a.compared += int64(span.to - span.from)
		}
	}
	return a.explain("read", err)
}

func (a *auditor) Compared() int64 { return a.compared }

func (a *auditor) compare(want []byte) error {
	if a.file == nil {
		return nil
	}
	a.found = append(a.found[:0], want...)
	n, err := a.file.ReadAt(a.found, a.length)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if !bytes.Equal(a.found[:n], want) {
		same := 0
		for same < n && a.found[same] == want[same] {
			same++
		}
		return a.differs(a.lines + int64(bytes.Count(want[:same], newline)))
	}
	a.length, a.lines = a.length+int64(n), a.lines+int64(bytes.Count(want, newline))
	return nil
}

func (a *auditor) differs(linesBefore int64) error {
	return a.notPublished(fmt.Sprintf("%s:%d", a.show(a.partName(a.part)), linesBefore+1))
}

func (a *auditor) checkEnd() error {
	if a.file == nil {
		return nil
	}
	size, err := disk.Size(a.file)
	if err == nil && size > a.length {
		return a.differs(a.lines)
	}
	return err
}

func (a *auditor) Commit(context.Context) error { return a.explain("read", a.checkEnd()) }

func (a *auditor) Close() error { return closeOnce(&a.file) }

package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/vector"
)

// A packedAuditor compares values, since another release may pack them into other bytes.
type packedAuditor struct {
	parts
	file       *unpacker // nil while in an earlier part that a reader has removed
	part, last int64
	compared   int64
}

func (a *packedAuditor) Open(_ context.Context, owner string, version int) (connector.Cursor, error) {
	saved, err := a.loadAudited(owner, version)
	if err != nil || saved.rows == 0 {
		return connector.Cursor{}, a.explain("read", err)
	}
	a.last, a.rows = saved.part, saved.inherited.rows
	if err := a.openPart(a.lastPart(a.rows), saved.inherited.lines); err != nil {
		return connector.Cursor{}, a.judge(err)
	}
	return connector.Cursor{Rows: saved.rows}, nil
}

func (a *packedAuditor) openPart(part, inherited int64) (err error) {
	if err := errors.Join(a.checkEnd(), a.Close()); err != nil {
		return err
	}
	a.part = part
	if a.file, err = a.unpack(a.partName(part), inherited); errors.Is(err, fs.ErrNotExist) {
		return a.removed(part, a.last)
	}
	return err
}

func (a *packedAuditor) Write(_ context.Context, batches []*vector.Batch, _ connector.Cursor) (err error) {
	for _, b := range a.acceptable(batches) {
		for from := 0; from < b.Len && err == nil; {
			if part := a.rows / a.PartRows; part != a.part {
				err = a.openPart(part, 0)
			}
			count := min(int64(b.Len-from), a.PartRows-a.rows%a.PartRows)
			if err == nil && a.file != nil {
				err = a.compare(b, from, count)
			}
			from, a.rows = from+int(count), a.rows+count
		}
	}
	return a.judge(err)
}

func (a *packedAuditor) compare(want *vector.Batch, from int, count int64) error {
	before := a.file.at
	same, err := a.file.compare(want, from, count)
	if a.compared += same; err == nil && same < count {
		return a.differs(before + same)
	}
	return err
}

func (a *packedAuditor) differs(rowsBefore int64) error {
	return a.notPublished(fmt.Sprintf("row %d of %s", rowsBefore+1, a.show(a.partName(a.part))))
}

func (a *packedAuditor) judge(err error) error {
	if errors.Is(err, errUnreadable) {
		return a.notPublished(a.show(a.partName(a.part)))
	}
	return a.explain("read", err)
}

func (a *packedAuditor) checkEnd() error {
	if a.file != nil && a.file.at < a.file.rows {
		return a.differs(a.file.at)
	}
	return nil
}

func (a *packedAuditor) Compared() int64 { return a.compared }

func (a *packedAuditor) Commit(context.Context) error { return a.checkEnd() }

func (a *packedAuditor) Close() error {
	file := a.file
	if a.file = nil; file == nil {
		return nil
	}
	return file.Close()
}

package file

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"strconv"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/vector"
)

// An objectAuditor compares each part with the rows from the one that its name gives. Readers
// may have removed the next part, so only its own contents say where one ends.
type objectAuditor struct {
	sink   *ObjectSink // which is never opened
	saved  objectCursor
	starts []int64 // of the parts that have not been reached

	// What is left of the current part is in text, or else in packed.
	name     string
	text     []byte
	packed   *unpacker
	compared int64
	encoded  []byte
}

// Auditor implements [connector.Auditable].
func (s *ObjectSink) Auditor() connector.Auditor { return &objectAuditor{sink: s} }

func (a *objectAuditor) Open(ctx context.Context, owner string, version int) (_ connector.Cursor, err error) {
	// The listing comes first, so that the cursor counts all that is in it.
	for object, err := range a.sink.store.List(ctx, objectPrefix, "") {
		if err != nil {
			return connector.Cursor{}, err
		}
		number := strings.TrimSuffix(strings.TrimPrefix(object.Key, objectPrefix), a.sink.Extension())
		if start, err := strconv.ParseInt(number, 10, 64); err == nil && object.Key == objectName(start, a.sink.Extension()) {
			a.starts = append(a.starts, start)
		}
	}
	a.saved, _, err = a.sink.loadOwn(ctx, owner, version)
	return a.saved.Cursor, err
}

func (a *objectAuditor) Write(ctx context.Context, batches []*vector.Batch, after connector.Cursor) error {
	at := after.Rows
	for _, b := range batches {
		at -= int64(b.Len)
	}
	for _, b := range batches {
		for from := 0; from < b.Len; {
			if err := a.reach(ctx, at); err != nil {
				return err
			}
			count := int64(b.Len - from)
			if len(a.starts) > 0 {
				count = min(count, a.starts[0]-at)
			}
			rows := b.Like()
			rows.AppendRange(b, from, from+int(count))
			for _, kept := range a.sink.acceptable([]*vector.Batch{rows}) {
				if err := a.compare(kept); err != nil {
					return err
				}
			}
			from, at = from+int(count), at+count
		}
	}
	if after.Rows < a.saved.Rows {
		return nil
	} else if len(a.starts) > 0 {
		return a.differs(objectName(a.starts[0], a.sink.Extension()))
	}
	return a.checkEnd()
}

// reach goes on to the last part that starts by a row.
func (a *objectAuditor) reach(ctx context.Context, row int64) error {
	for ; len(a.starts) > 0 && a.starts[0] <= row; a.starts = a.starts[1:] {
		if err := a.checkEnd(); err != nil {
			return err
		}
		a.name = objectName(a.starts[0], a.sink.Extension())
		data, _, err := a.sink.store.Get(ctx, a.name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		whole := true
		if a.sink.Packer == nil {
			a.text, whole = bytes.CutPrefix(data, a.sink.Output.AppendHeader(nil))
		} else if a.packed, err = a.sink.unpacker(vfs.NewMemFile(data), 0); err != nil {
			whole = false
		}
		if !whole {
			return a.differs(a.name)
		}
	}
	return nil
}

func (a *objectAuditor) compare(want *vector.Batch) error {
	if a.packed != nil {
		count := min(int64(want.Len), a.packed.rows-a.packed.at)
		if same, err := a.packed.compare(want, 0, count); err != nil || same < count {
			return a.differs(a.name)
		}
		a.compared += count
	}
	for row := 0; row < want.Len && len(a.text) > 0; row++ {
		a.encoded = a.sink.Output.AppendRows(a.encoded[:0], want.Columns, row, row+1)
		rest, same := bytes.CutPrefix(a.text, a.encoded)
		if !same {
			return a.differs(a.name)
		}
		a.text, a.compared = rest, a.compared+1
	}
	return nil
}

func (a *objectAuditor) checkEnd() error {
	if len(a.text) > 0 || a.packed != nil && a.packed.at < a.packed.rows {
		return a.differs(a.name)
	}
	return nil
}

func (a *objectAuditor) differs(name string) error {
	return a.sink.notPublished(Join(a.sink.Path.Written, name))
}

func (a *objectAuditor) Compared() int64 { return a.compared }

// Commit has nothing to do: Write has looked past the last row.
func (*objectAuditor) Commit(context.Context) error { return nil }

func (*objectAuditor) Close() error { return nil }

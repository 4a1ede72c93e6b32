package file

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math"
	"time"

	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/vector"
)

// An appender is a last part that grows row by row.
type appender struct {
	*Sink
	part disk.File
}

func (a *appender) resume() error {
	if a.written.length > 0 {
		if err := a.copyPart(io.Discard, a.written); err != nil {
			return err
		}
	}
	if err := a.describe(a.version, a.Output); err != nil {
		return err
	}
	a.due = time.Now().Add(cursorInterval)
	return a.openPart()
}

func (a *appender) write(batches []*vector.Batch) error {
	spans, err := a.encode(batches)
	for err == nil && len(spans) > 0 {
		if spans[0].part != a.written.part {
			if err := a.roll(spans[0].part); err != nil {
				return err
			}
		}
		var pieces [][]byte
		for ; len(spans) > 0 && spans[0].part == a.written.part; spans = spans[1:] {
			rows := int64(spans[0].to - spans[0].from)
			pieces, a.written.rows, a.written.laid = append(pieces, spans[0].encoded), a.written.rows+rows, a.written.laid+rows
		}
		err = a.extend(a.part, pieces...)
	}
	return err
}

// roll finishes the open part and starts the next. The cursor moves first, so
// once readers see a part, no crash can make the sink need an earlier one.
func (a *appender) roll(part int64) error {
	if err := a.checkEnd(); err != nil {
		return err
	}
	if err := a.storeSum(a.partName(a.written.part), fileSum{rows: a.written.rows, length: a.written.length, checksum: a.written.checksum}); err != nil {
		return err
	}
	a.written.part, a.written.length, a.written.checksum = part, 0, 0
	if err := a.save(); err != nil {
		return err
	}
	return errors.Join(a.close(), a.openPart())
}

// openPart opens the part that the written cursor names, and starts it if it is new.
func (a *appender) openPart() (err error) {
	if a.part, err = disk.Reopen(a.Files, a.resolve(a.partName(a.written.part))); err != nil || a.written.length > 0 {
		return err
	}
	return a.extend(a.part, a.Output.AppendHeader(nil))
}

func (a *appender) checkEnd() error {
	size, err := disk.Size(a.part)
	if err == nil && size > a.written.length {
		return a.overlong()
	}
	return err
}

func (*appender) withholds() bool { return false }

func (a *appender) save() error {
	if err := a.spool.Flush(); err != nil {
		return err
	}
	// A header alone is not vouched for, so that it can change until there is a row.
	if err := a.part.Sync(); err != nil || a.written.rows == a.saved.rows && a.written.part == a.saved.part {
		return err
	}
	return a.store(a.written)
}

func (a *appender) close() error { return a.closeFile(&a.part) }

func closeOnce(file *disk.File) error {
	open := *file
	if *file = nil; open == nil {
		return nil
	}
	return open.Close()
}

func (a *appender) copyStart(earlier *parts, held cursor) error {
	inherited := &a.written.inherited
	inherited.length, inherited.lines = a.written.length, int64(bytes.Count(a.Output.AppendHeader(nil), newline))
	source, err := a.Files.Open(earlier.resolve(earlier.partName(a.written.part)))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer source.Close()
	header, length := a.written.length, held.length
	if a.written.part < held.part {
		if length, err = disk.Size(source); err != nil {
			return err
		}
	}
	records, err := a.readRecords(io.NewSectionReader(source, header, length-header), math.MaxInt64, func([]byte) error { return nil })
	if err == nil {
		records, err = a.toKeep(earlier, held, records)
	}
	if err != nil {
		return err
	}
	_, err = a.readRecords(io.NewSectionReader(source, header, length-header), records, func(data []byte) error {
		inherited.length, inherited.lines = inherited.length+int64(len(data)), inherited.lines+int64(bytes.Count(data, newline))
		return a.extend(a.part, data)
	})
	return err
}

// readRecords gives the bytes of at most limit whole records to use, and counts them.
func (a *appender) readRecords(source io.Reader, limit int64, use func([]byte) error) (records int64, err error) {
	const copyBytes = 256 << 10
	var unread bytes.Buffer
	for records < limit && err == nil {
		_, err = io.CopyN(&unread, source, int64(max(copyBytes, unread.Len())))
		data, taken := unread.Bytes(), 0
		for ; records < limit; records++ {
			length := a.recordLength(data[taken:])
			if taken += length; length == 0 {
				break
			}
		}
		if err := use(unread.Next(taken)); err != nil {
			return records, err
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return records, err
}

// recordLength returns that of the record at the start of data, or 0 if it is not all there.
func (a *appender) recordLength(data []byte) (length int) {
	if described, binary := a.Output.(format.Described); binary {
		return described.RecordLength(data)
	}
	// Only CSV has newlines inside a record, and there every quote has its pair.
	quoting, quoted := a.Output.Extension() == ".csv", false
	for line := range bytes.Lines(data) {
		length += len(line)
		if quoted = quoting && quoted != (bytes.Count(line, []byte{'"'})%2 == 1); !quoted && bytes.HasSuffix(line, newline) {
			return length
		}
	}
	return 0
}

package store

import (
	"errors"
	"fmt"
	"iter"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/disk"
)

// Refused is a result that its sink could not take, and that was set aside.
type Refused struct {
	Row            int64 // its number in the output log, from 0
	Reason, Values string
}

func (r *Refused) code(c *codec.Coder) {
	codec.Int(c, &r.Row)
	codec.String(c, &r.Reason)
	codec.String(c, &r.Values)
}

func (v *Version) refused(sink int) log { return v.sealedLog(fmt.Sprintf("refused-%d", sink)) }

// Refused yields the rows that a sink refused, in order. It stops at the first error.
func (v *Version) Refused(sink int) iter.Seq2[*Refused, error] {
	return records(v.refused(sink), 0, (*Refused).code)
}

// A Refuser records the rows that one sink refuses.
type Refuser struct {
	log     *appender
	lastRow int64
}

// NewRefuser continues a sink's list.
func (v *Version) NewRefuser(sink int) (_ *Refuser, err error) {
	r, count := &Refuser{lastRow: -1}, int64(0)
	for row, err := range v.Refused(sink) {
		if err != nil {
			return nil, err
		}
		r.lastRow, count = row.Row, count+1
	}
	if r.log, err = v.refused(sink).appendAt(count); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Add durably records a row, unless it was recorded before a crash.
func (r *Refuser) Add(row Refused) error {
	if row.Row <= r.lastRow {
		return nil
	}
	r.lastRow = row.Row
	return r.log.commit(disk.EncodeRecord(r.log.end, row.code), r.log.end+1)
}

// Close releases the list's file.
func (r *Refuser) Close() error { return r.log.close() }

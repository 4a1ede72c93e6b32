package correction

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reprise/reprise/connector"
)

// Outside is what a pipeline reaches beyond its disk, and what a power cut spares: a log
// that has the input, a store, and a receiver of effects. Each can have an outage.
type outside struct {
	folder string
	tally  *tally
	// failures is how many more calls of each are to fail.
	logFailures, storeFailures, receiverFailures atomic.Int32

	mutex      sync.Mutex
	cursor     string
	stored     []record
	deliveries []connector.Delivery
}

func (o *outside) connectors() map[string]connector.Custom {
	return map[string]connector.Custom{
		"log": {Configure: func(s connector.Settings) (connector.Custom, error) {
			return connector.Custom{Source: logged{o, filepath.Join(o.folder, s.Name)}}, nil
		}},
		toStore:  {Sink: o},
		toEffect: {Effect: o.deliver},
	}
}

// call does some work unless there is an outage. Every other failure comes after the work, and leaves its caller in doubt.
func (o *outside) call(name string, failures *atomic.Int32, work func() error) error {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if failures.Load() <= 0 {
		return work()
	}
	if o.tally.add(name + " outage"); failures.Add(-1)%2 == 0 {
		_ = work() // its caller never learns
	}
	return &connector.Unavailable{Cause: errors.New("the " + name + " is down")}
}

// A logged source has a partition for each file in a folder. A record's offset is that of its first byte.
type logged struct {
	*outside
	files string
}

func (l logged) records(partition string) (records []connector.Record, err error) {
	data, err := os.ReadFile(filepath.Join(l.files, partition))
	offset := 0
	for line := range bytes.Lines(data[:bytes.LastIndexByte(data, '\n')+1]) {
		if len(line) > 1 {
			records = append(records, connector.Record{Offset: int64(offset), Data: line[:len(line)-1]})
		}
		offset += len(line)
	}
	return records, err
}

func (l logged) Partitions(context.Context) (extents []connector.Extent, _ error) {
	err := l.call("source", &l.logFailures, func() error {
		files, err := os.ReadDir(l.files)
		for _, file := range files {
			records, err := l.records(file.Name())
			if err != nil {
				return err
			}
			extents = append(extents, connector.Extent{Partition: file.Name(), End: records[len(records)-1].Offset + 1})
		}
		return err
	})
	return extents, err
}

func (l logged) Read(_ context.Context, partition string, from int64, limit int) (records []connector.Record, _ error) {
	err := l.call("source", &l.logFailures, func() (err error) {
		records, err = l.records(partition)
		return err
	})
	records = slices.DeleteFunc(records, func(r connector.Record) bool { return r.Offset < from })
	return records[:min(limit, len(records))], err
}

func (o *outside) Cursor(context.Context) (string, error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.cursor, nil
}

func (o *outside) Write(_ context.Context, update connector.Update) error {
	return o.call("sink", &o.storeFailures, func() error {
		if update.Previous != o.cursor {
			return connector.ErrStale
		}
		for _, row := range update.Rows {
			o.stored = append(o.stored, recordOf(row))
		}
		o.cursor = update.Cursor
		return nil
	})
}

// recordOf writes a row as a file of corrections would.
func recordOf(row connector.Row) record {
	r, prefix := record{}, ""
	if row.Deleted {
		r["reprise_change"], prefix = "removed", "previous_"
	}
	for i, value := range row.Values {
		if at, isTime := value.(time.Time); isTime {
			value = at.Format(time.DateTime)
		}
		if value != nil {
			r.set(prefix+row.Columns[i].Name, fmt.Sprint(value))
		}
	}
	return r
}

func (o *outside) deliver(_ context.Context, d connector.Delivery) error {
	return o.call("receiver", &o.receiverFailures, func() error {
		d.Data, d.Previous = bytes.Clone(d.Data), bytes.Clone(d.Previous)
		o.deliveries = append(o.deliveries, d)
		return nil
	})
}

// acted returns the first delivery under each key, as a file of corrections would have it, and with its mode.
func (o *outside) acted() (messages []record, err error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	firsts := map[string]record{}
	for _, d := range o.deliveries {
		m := record{"reprise_change": map[string]string{"amend": "changed", "retract": "removed"}[d.Action]}
		for prefix, body := range map[string][]byte{"": d.Data, "previous_": d.Previous} {
			rows, err := parse("", string(body))
			if err != nil {
				return nil, err
			}
			for _, row := range rows {
				for column, value := range row {
					m[prefix+column] = value
				}
			}
		}
		if first, repeated := firsts[d.ID]; !repeated {
			firsts[d.ID] = maps.Clone(m)
			m["reprise_mode"] = d.Mode
			messages = append(messages, m)
		} else if !maps.Equal(first, m) {
			return nil, fmt.Errorf("%v and %v came under one key", first, m)
		}
	}
	return messages, nil
}

package store

import (
	"context"
	"errors"
	"sync"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/work"
)

// A Writer commits steps, and tells publishers what is durable.
type Writer struct {
	journal *appender
	logs    []*appender // each sink's, and then the rejected rows'
	frames  [][]byte    // a buffer for each log

	mutex    sync.Mutex
	outputs  []Extent
	finished bool
	changed  chan struct{} // closed and replaced whenever the two above change
}

// A Commit is all that a step makes durable.
type Commit struct {
	Step     *Step
	Blocks   [][]Block // by sink
	Rejected []Rejected
}

// NewWriter continues a version after its latest step.
func (v *Version) NewWriter(latest *Step) (*Writer, error) {
	w := &Writer{outputs: latest.Outputs, changed: make(chan struct{}), frames: make([][]byte, len(latest.Outputs)+1)}
	var err error
	open := func(l log, end int64) (a *appender) {
		if err == nil {
			a, err = l.appendAt(end)
		}
		return a
	}
	w.journal = open(v.journal(), latest.Number)
	for sink, extent := range latest.Outputs {
		w.logs = append(w.logs, open(v.output(sink), extent.Rows))
	}
	w.logs = append(w.logs, open(v.rejected(), latest.Rejected.Rows))
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// Commit makes a step durable: first its rows, and then the journal record
// that vouches for them. After an error, only Close may be called.
func (w *Writer) Commit(commit *Commit) error {
	err := work.Each(len(w.logs), len(w.logs), func(_, i int) error {
		frames, end := w.frames[i][:0], w.logs[i].end
		if i == len(commit.Blocks) {
			frames, end = appendRejected(frames, end, commit.Rejected)
		} else {
			for _, block := range commit.Blocks[i] {
				frames, end = disk.AppendFrame(frames, end, block.Rows, block.packed), end+block.Rows
			}
		}
		w.frames[i] = frames
		return w.logs[i].commit(frames, end)
	})
	if err != nil {
		return err
	}
	step := commit.Step
	if err := w.journal.commit(disk.AppendFrame(nil, step.Number-1, 1, codec.Encode(nil, step.code)), step.Number); err != nil {
		return err
	}
	w.announce(func() { w.outputs = step.Outputs })
	return nil
}

func (w *Writer) announce(change func()) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	change()
	close(w.changed)
	w.changed = make(chan struct{})
}

// Await waits until a sink has more than so many durable rows, and returns how
// many. Once the writer is closed it does not wait.
func (w *Writer) Await(ctx context.Context, sink int, rows int64) (int64, error) {
	for {
		w.mutex.Lock()
		durable, finished, changed := w.outputs[sink].Rows, w.finished, w.changed
		w.mutex.Unlock()
		if durable > rows || finished {
			return durable, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

// Close says that no more steps will come.
func (w *Writer) Close() error {
	w.announce(func() { w.finished = true })
	err := w.journal.close()
	for _, a := range w.logs {
		err = errors.Join(err, a.close())
	}
	return err
}

// Package pipeline is the step loop of one version: it runs input through the
// operators, commits each step, takes checkpoints, and recovers from them.
package pipeline

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/reprise/reprise/internal/function/custom"
	"github.com/reprise/reprise/internal/operator"
	"github.com/reprise/reprise/internal/operator/order"
	"github.com/reprise/reprise/internal/view"

	"github.com/dustin/go-humanize"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/exec"
	"github.com/reprise/reprise/internal/source"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/work"
	"github.com/reprise/reprise/vector"
)

// Config is one version, and how to run it.
type Config struct {
	Plan     *plan.Pipeline
	PlanHash uint64
	Version  *store.Version
	// Start is where the version stands before its first step.
	Start *store.Step
	// Seeded says that it had state by then, so it cannot do without a checkpoint.
	Seeded bool
	Shapes []*view.Shape // by sink
	// Since has, for each sink, nil or the cut before which its results are left out.
	Since    []*store.Cut
	Input    source.Config
	Policies []Policy // by source
	// Lineages tells each source's input from any other, in the identity of a recorded call.
	Lineages []string
	Calling  Calling
	// LoadLookup returns the rows of a lookup's pinned copy.
	LoadLookup func(lookup int, digest string) (*vector.Batch, error)
	// BatchRows caps the rows that enter the operators at a time. Zero is no cap.
	BatchRows int
	// SharingRows is how many rows a step of a backlog needs, to share its commit with the next.
	SharingRows int64
	// Memory bounds the operators' state, and ResultBytes one step's results for a sink.
	// SpillMemory is the bound that state spills to stay within.
	Memory, ResultBytes, SpillMemory int64
	CheckpointInterval               time.Duration
	// Horizon is how long a day's checkpoint is kept, in microseconds.
	Horizon int64
	// PrunedStep returns the step before which none is kept.
	PrunedStep func() int64
	// StatusCommand is how to see the version's status, for messages.
	StatusCommand string
	// Committed is told of each new step once it is durable. It may be nil.
	Committed func(*store.Step)
	// Checkpointed is told of each checkpoint's step likewise, on another goroutine. It may be nil too.
	Checkpointed func(*store.Step) error
	// StateBytes is where Run keeps what the state holds in memory, for others to read.
	StateBytes *atomic.Int64

	crew *Crew // nil unless it is spread over shards
}

// A Policy says which rows of a source stop the run instead of being set aside.
type Policy struct{ StopOnBad, StopOnLate bool }

// A Pipeline is a version's operators, and where they stand.
type Pipeline struct {
	Config
	graph      *exec.Graph
	spill      *store.SpillFile
	at         *store.Step       // the last step computed, with every partition
	loaded     []string          // the digest of each lookup that the graph holds
	checkpoint *store.Checkpoint // the newest, durable or about to be
	redone     time.Duration     // how long recovery spent on the steps after it
	feeders    [][]*source.Feeder
	packers    []*store.Packer
	unpacking  []unpacking
	answerer   *answerer
}

func newPipeline(config Config) *Pipeline {
	return withGraph(config, exec.Build(config.Plan, config.Input.Workers, config.ResultBytes))
}

func withGraph(config Config, graph *exec.Graph) *Pipeline {
	if config.BatchRows == 0 {
		config.BatchRows = math.MaxInt
	}
	p := &Pipeline{
		Config: config,
		graph:  graph,
		at:     config.Start.Clone(),
		loaded: make([]string, len(config.Plan.Lookups)),
	}
	p.answerer = &answerer{Calling: config.Calling, services: map[*custom.Definition]*service{}}
	p.graph.Answerer, p.graph.Lineages = p.answerer, config.Lineages
	p.unpacking = make([]unpacking, config.Input.Workers)
	p.spill = config.Version.NewSpillFile()
	p.graph.SpillTo(p.spill, config.SpillMemory)
	for range config.Input.Workers {
		var feeders []*source.Feeder
		for _, s := range config.Input.Sources {
			feeders = append(feeders, source.NewFeeder(s, exec.SourceOrder()))
		}
		p.feeders, p.packers = append(p.feeders, feeders), append(p.packers, &store.Packer{})
	}
	return p
}

// Close frees the disk space of the state that was spilled.
func (p *Pipeline) Close() error { return p.spill.Close() }

// UseLookups has the graph hold the pinned copies with the given digests.
func (p *Pipeline) UseLookups(digests []string) error {
	for i, digest := range digests {
		if p.loaded[i] == digest {
			continue
		}
		rows, err := p.LoadLookup(i, digest)
		if err == nil {
			err = p.graph.LoadLookup(i, rows)
		}
		if err != nil {
			return err
		}
		p.loaded[i] = digest
	}
	return nil
}

// compute runs one step's input through the operators, and releases it. Only a
// new step is subject to the policies: a journalled one has already happened,
// and comes with its record and the answers that it used.
func (p *Pipeline) compute(step *source.Step, journalled *store.Commit) (*store.Commit, error) {
	defer step.Release()
	record := step.Record
	record.Number, record.Semantics, record.Time = p.at.Number+1, store.Semantics, p.Input.Now().UnixMicro()
	isNew := journalled == nil
	if isNew {
		journalled = &store.Commit{Step: &store.Step{}}
	}
	made, err := p.run(step, journalled)
	record.Tallies, record.Reached, record.Answers = made.tallies, made.reached, p.at.Answers+int64(len(p.answerer.used))
	// An impure function may also be why an answer is missing.
	if functions := p.graph.Blame(record.Tallies, journalled.Step.Tallies); functions != nil {
		return nil, impure(functions, record.Number)
	} else if err != nil {
		return nil, err
	}
	commit, before := &store.Commit{Step: record, Answers: p.answerer.used}, *p.at
	before.Sources = slices.Clone(before.Sources)
	p.at.Apply(record)
	for sink, extent := range before.Outputs {
		backfill := p.Shapes[sink].Backfill(p.at)
		packed, err := drain(p, sink, func(worker int, piece *vector.Batch) []store.Block {
			return pack(p.packers[worker], after(p.Since[sink], piece), record.Time, backfill)
		})
		if err != nil {
			return nil, err
		}
		blocks := slices.Concat(packed...)
		for _, block := range blocks {
			extent = extent.WithBlock(block)
		}
		commit.Blocks, record.Outputs = append(commit.Blocks, blocks), append(record.Outputs, extent)
	}
	if commit.Rejected, err = p.setAside(step, made.rejections, &before, isNew); err != nil {
		return nil, err
	}
	p.at.Apply(record)
	return commit, nil
}

// run leaves a step's results in the graph's sinks. A step that is new has an empty commit.
func (p *Pipeline) run(step *source.Step, journalled *store.Commit) (outcome, error) {
	if p.crew != nil {
		made, err := p.runByCrew(step, journalled.Step)
		return made, p.explainOverflow(err)
	}
	return p.runHere(step, journalled.Answers)
}

// runHere has tallies even if it fails.
func (p *Pipeline) runHere(step *source.Step, answers store.Answers) (outcome, error) {
	if err := p.UseLookups(step.Record.Lookups); err != nil {
		return outcome{}, err
	}
	err := p.explainOverflow(p.push(step, answers))
	made := outcome{tallies: p.graph.Tallies(), rejections: p.rejections(step)}
	for sink := range p.Plan.Sinks {
		made.reached = append(made.reached, p.graph.SinkWatermark(sink))
	}
	return made, err
}

// drain is [exec.Drain], with the way forward if the results are too many.
func drain[T any](p *Pipeline, sink int, convert func(worker int, piece *vector.Batch) T) ([]T, error) {
	converted, err := exec.Drain(p.graph, sink, convert)
	return converted, p.explainOverflow(err)
}

func (p *Pipeline) explainOverflow(err error) error {
	if overflow, ok := errors.AsType[*order.Overflow](err); ok {
		return diag.New(diag.Failed, "sink %s: %w", overflow.Name, overflow).
			WithHint("nothing is lost; if that is far more than you expect, look for a join with a busy key or a wide band").
			WithWay("allow more", p.withMemory(overflow.Bytes))
	}
	return err
}

// stateBytes returns what the state holds in memory. With shards it is the same share of that as the fullest of them uses.
func (p *Pipeline) stateBytes() int64 {
	if p.crew != nil {
		return int64(p.crew.fullest * float64(p.Memory))
	}
	return p.graph.Bytes()
}

// pack makes a block of each run of rows that are on one side of the backfill's cut.
func pack(packer *store.Packer, b *vector.Batch, time int64, backfill *store.Cut) (blocks []store.Block) {
	for from := 0; from < b.Len; {
		initial, to := backfill.Holds(b.Order, from), backfill.SameSide(b.Order, from)
		run := b
		if to-from < b.Len {
			run = b.Like()
			run.AppendRange(b, from, to)
		}
		blocks, from = append(blocks, packer.Pack(run, time, initial)), to
	}
	return blocks
}

// after returns the rows of b that are after a cut, which may be nil.
func after(cut *store.Cut, b *vector.Batch) *vector.Batch {
	first := 0
	for cut != nil && first < b.Len && !cut.Holds(b.Order, first) {
		first++
	}
	if cut == nil || first == b.Len {
		return b
	}
	var sieve operator.Sieve
	for row := range b.Len {
		if !cut.Holds(b.Order, row) {
			sieve.Rows = append(sieve.Rows, int32(row))
		}
	}
	return sieve.Pick(b)
}

// push runs a step through the graph. Answers is nil unless the step is a journalled one.
func (p *Pipeline) push(step *source.Step, answers store.Answers) error {
	p.answerer.begin(answers)
	err := work.Guard(func() error { return p.feed(step) })()
	return cmp.Or(p.answerer.end(step), err)
}

func (p *Pipeline) feed(step *source.Step) error {
	bundles := step.Bundles()
	err := work.Each(p.Input.Workers, len(bundles), func(worker, i int) error {
		from := bundles[i][0].Source
		p.feeders[worker][from].Feed(bundles[i], p.BatchRows, func(b *vector.Batch) { p.graph.Push(worker, from, b) })
		return nil
	})
	if err != nil {
		return err
	}
	watermarks := make([]int64, len(step.Record.Sources))
	for i, s := range step.Record.Sources {
		watermarks[i] = s.Watermark
	}
	p.graph.AtEdge = step.Record.Edge
	return p.graph.Advance(watermarks)
}

func (p *Pipeline) outOfMemory(used int64) error {
	return diag.New(diag.Failed, "open windows, joins and changes that are not yet due hold %s, and the limit is %s", humanize.IBytes(uint64(used)), humanize.IBytes(uint64(p.Memory))).
		WithHint("nothing is lost, and the run resumes where it stopped").
		WithWay("see what keeps them open", p.StatusCommand).
		WithWay("allow more", p.withMemory(used))
}

// withMemory returns the command that allows twice what is needed now.
func (p *Pipeline) withMemory(need int64) string {
	return p.Input.Command + " --memory " + strings.ReplaceAll(humanize.IBytes(2*uint64(need)), " ", "")
}

package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/reprise/reprise/connector/file"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/pipeline"
	"github.com/reprise/reprise/internal/publish"
	"github.com/reprise/reprise/internal/source"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/work"
)

// RunOptions is what to do in one run.
type RunOptions struct {
	Until   source.Until
	Lookups Lookups
	// AcceptGap goes on, on record, past files that vanished before they were read.
	AcceptGap bool
}

// runCommand returns the command line of a run, so that a way forward from one
// refusal keeps the answers to earlier ones, and ends when the user's run would.
func (p *Program) runCommand(options RunOptions) string {
	words := []string{"run", p.name}
	switch options.Until {
	case source.CaughtUp:
		words = append(words, "--until", "caught-up")
	case source.End:
		words = append(words, "--until", "end")
	}
	if options.Lookups != "" {
		words = append(words, "--lookups", string(options.Lookups))
	}
	if options.AcceptGap {
		words = append(words, "--accept-gap")
	}
	return p.config.Command(words...)
}

const relativePaths = "a relative path starts at the folder of %s"

// A Summary is what a run did.
type Summary struct {
	// Finished is false if the run was stopped before it was done.
	Finished bool `json:"finished"`
	// NewRows is how many rows this run read.
	NewRows int64 `json:"new_rows"`
	// NewLateRows and NewBadRows count the rows set aside since the last run that
	// finished, so a crash cannot hide them. They are 0 unless this one finished.
	NewLateRows int64 `json:"new_late_rows"`
	NewBadRows  int64 `json:"new_bad_rows"`
	*Status
}

// UsesStdout reports whether a sink writes to standard output.
func (p *Program) UsesStdout() bool {
	return slices.ContainsFunc(p.sinks, func(s *sinkSpec) bool { return s.toStdout })
}

// Run runs the program, or resumes it. Cancelling ctx is a clean stop, and no error.
func (p *Program) Run(ctx context.Context, options RunOptions) (summary *Summary, err error) {
	s, err := store.Open(p.config.Files, p.config.State)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	r := &run{Program: p, RunOptions: options, store: s, version: s.Version(s.Live)}
	if err := r.prepare(ctx); err != nil && (ctx.Err() == nil || !errors.Is(err, ctx.Err())) {
		return nil, r.explainRefusal("resume", err)
	} else if err == nil {
		if err := r.execute(ctx); err != nil {
			return nil, err
		}
	}
	return r.summarise(ctx.Err() == nil)
}

// A run is one call of [Program.Run].
type run struct {
	*Program
	RunOptions
	store      *store.Store
	version    *store.Version
	latest     *store.Step // durable, with every partition
	rowsBefore int64
	pins       []string
	reader     *source.Reader
	pipeline   *pipeline.Pipeline
}

// prepare checks everything that a resume depends on, and recovers.
func (r *run) prepare(ctx context.Context) error {
	stored, history, err := r.loadHistory()
	if err != nil {
		return err
	}
	r.latest, r.rowsBefore = history.Latest, history.Latest.Rows()
	var pinned []string
	if r.latest.Rows() > 0 {
		pinned = r.latest.Lookups
	}
	if r.pins, err = r.pinLookups(r.store, pinned, r.RunOptions); err != nil {
		return err
	}
	config := r.pipelineConfig(r.store, r.version, r.RunOptions)
	config.Committed = r.committed
	if r.reader, err = source.NewReader(ctx, config.Input, r.latest); err != nil {
		return err
	}
	for i, s := range r.sources {
		if r.reader.Partitions(i) == 0 && (r.Until == source.End || r.Until == source.CaughtUp && !s.path.RootExists()) {
			return diag.New(diag.Failed, "source %s has no input: no file matches %s", s.Name, s.path.Written).
				WithHint(relativePaths, r.name)
		}
	}
	if r.pipeline, err = pipeline.Recover(ctx, config, history, nil); err != nil {
		return err
	}
	if err := r.pipeline.UseLookups(r.pins); err != nil {
		return err
	}
	definition := portable(*r.definition, r.config.State)
	if stored != nil && stored.SQL == definition.SQL && stored.Path == definition.Path && stored.Hash() == definition.Hash() {
		return nil
	}
	return r.version.Define(definition)
}

// loadHistory returns what the folder holds, if this program can go on from it.
func (r *run) loadHistory() (*store.Definition, store.History, error) {
	stored, history, err := load(r.version)
	start := store.History{Latest: store.Start(len(r.plan.Sources), len(r.plan.Sinks))}
	switch {
	case errors.Is(err, store.ErrEmpty):
		return nil, start, nil
	case err != nil:
		return nil, history, err
	}
	list := changes(stored, r.definition)
	switch {
	case len(list) > 0 && history.Latest.Rows() > 0:
		return nil, history, r.changedMeaning(list)
	case len(list) > 0:
		return nil, start, r.startOver()
	case history.Latest.Number == 0:
		return stored, start, nil
	default:
		return stored, history, checkSemantics(history.Latest)
	}
}

func checkSemantics(step *store.Step) error {
	if step.Semantics == store.Semantics {
		return nil
	}
	return diag.New(diag.Refused, "these results were computed under revision %d of the SQL's semantics, and this release has revision %d", step.Semantics, store.Semantics).
		WithWay("go on", "run the release that started this pipeline")
}

// startOver forgets a version that has read no row, so its SQL is free to change.
func (r *run) startOver() error {
	for i, spec := range r.sinks {
		if sink, ok := spec.open(r.config, r.version, i).(*file.Sink); ok {
			if err := sink.Discard(r.store.Owner, r.version.Number); err != nil {
				return err
			}
		}
	}
	return r.version.Clear()
}

// explainRefusal says what was refused, and adds the way forward that is always open.
func (r *run) explainRefusal(act string, err error) error {
	if refusal, ok := errors.AsType[*diag.Error](err); ok && refusal.Class == diag.Refused {
		refusal.Message = "cannot " + act + ": " + refusal.Message
		return refusal.WithWay("compute everything anew", fmt.Sprintf("move %s and the sinks' output away, then %s", r.config.State, r.runCommand(RunOptions{Until: r.Until})))
	}
	return err
}

// execute runs new steps beside the publishers, which finish what is durable
// even after a stop or a failure.
func (r *run) execute(ctx context.Context) (err error) {
	writer, err := r.version.NewWriter(r.latest)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	publishing := context.WithoutCancel(ctx)
	var publishers []*publish.Publisher
	defer func() {
		for _, publisher := range publishers {
			err = cmp.Or(err, publisher.Close())
		}
	}()
	for i := range r.sinks {
		publisher := r.publisher(i, r.pipeline)
		if err := publisher.Open(publishing, r.store.Owner, r.latest.Outputs[i].Rows); err != nil {
			return errors.Join(err, writer.Close())
		}
		publishers = append(publishers, publisher)
	}
	var group errgroup.Group
	for _, publisher := range publishers {
		group.Go(func() error {
			defer stop()
			return work.Guard(func() error { return publisher.Run(publishing, writer) })()
		})
	}
	err = r.explainRefusal("go on", r.pipeline.Run(ctx, r.reader, writer, r.pins))
	return cmp.Or(err, writer.Close(), group.Wait())
}

func (r *run) committed(step *store.Step) {
	r.latest.Apply(step)
	r.config.report(r.latest, r.latest)
}

func (r *run) summarise(finished bool) (*Summary, error) {
	summary := &Summary{Finished: finished, NewRows: r.latest.Rows() - r.rowsBefore, Status: newStatus(r.version, r.plan, r.definition, r.latest)}
	if !finished {
		return summary, nil
	}
	totals := progressOf(r.latest, r.latest)
	previous, err := r.version.Report(store.Reported{Late: totals.LateRows, Bad: totals.BadRows})
	summary.NewLateRows, summary.NewBadRows = totals.LateRows-previous.Late, totals.BadRows-previous.Bad
	return summary, err
}

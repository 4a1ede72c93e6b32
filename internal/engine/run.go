package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/reprise/reprise/connector/file"
	"github.com/reprise/reprise/connector/kafka"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/pipeline"
	"github.com/reprise/reprise/internal/source"
	"github.com/reprise/reprise/internal/store"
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
	// NewRefusedRows counts likewise the results that sinks could not take.
	NewRefusedRows int64 `json:"new_refused_rows"`
	*Status
}

// UsesStdout reports whether a sink writes to standard output.
func (p *Program) UsesStdout() bool {
	return slices.ContainsFunc(p.sinks, func(s *sinkSpec) bool { return s.address == standardOutput })
}

// Run runs the program, or resumes it. Cancelling ctx is a clean stop, and no error.
func (p *Program) Run(ctx context.Context, options RunOptions) (summary *Summary, err error) {
	s, err := store.Open(p.config.Files, p.config.State)
	if err != nil {
		return nil, err
	}
	r := &run{Program: p, RunOptions: options, store: s, version: s.Version(s.Live), health: &health{Program: p, store: s}, archive: p.openArchive(false)}
	defer func() { err = p.redact(errors.Join(err, closeSources(r.opened), r.archive.Close(), s.Close())) }()
	if err := s.SetProblems(nil); err != nil {
		return nil, err
	}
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
	pins       pins
	health     *health
	archive    *kafka.Archive
	opened     []*source.Source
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
	// Nothing binds a pipeline that has read nothing. Defining it now lets status
	// tell of a server that is down from the start.
	if r.latest.Number == 0 && r.readsServers() {
		if err := r.define(stored); err != nil {
			return err
		}
	}
	var pinned []string
	if r.latest.Rows() > 0 {
		pinned = r.latest.Lookups
	}
	if r.pins.digests, err = r.pinLookups(ctx, pinned); err != nil {
		return err
	}
	config := r.pipelineConfig(r.store, r.version, r.RunOptions, r.health, r.archive)
	config.BeforeCommit = r.archive.Sync
	r.opened, config.Committed, config.Checkpointed = config.Input.Sources, r.committed, r.checkpointed
	if r.reader, err = source.NewReader(ctx, config.Input, r.latest); err != nil {
		return err
	}
	for i, s := range r.sources {
		switch {
		case r.reader.Partitions(i) > 0:
		case s.remote && r.Until != source.Forever:
			return diag.New(diag.Failed, "source %s has no input: %s does not exist", s.Name, s.shown)
		case r.Until == source.End || r.Until == source.CaughtUp && !s.path.RootExists():
			return diag.New(diag.Failed, "source %s has no input: no file matches %s", s.Name, s.shown).WithHint(relativePaths, r.name)
		}
	}
	if r.pipeline, err = pipeline.Recover(ctx, config, history, nil); err != nil {
		return err
	}
	if err := r.pipeline.UseLookups(r.pins.current()); err != nil {
		return err
	}
	return r.define(stored)
}

func (p *Program) readsServers() bool {
	return slices.ContainsFunc(p.sources, func(s *sourceSpec) bool { return s.remote }) ||
		slices.ContainsFunc(p.lookups, func(l *lookupSpec) bool { return l.remote })
}

// define stores the program's definition, unless it is the one that is there.
func (r *run) define(stored *store.Definition) error {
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
	case len(list) > 0 && hasBegun(history.Latest):
		return nil, history, r.changedMeaning(list)
	case len(list) > 0:
		return nil, start, r.startOver()
	case history.Latest.Number == 0:
		return stored, start, nil
	default:
		return stored, history, checkSemantics(history.Latest)
	}
}

// hasBegun reports whether starting over could give other input: a row was
// read, or a topic is being read from past its start.
func hasBegun(latest *store.Step) bool {
	return latest.Rows() > 0 || slices.ContainsFunc(latest.Sources, func(s store.Source) bool {
		return slices.ContainsFunc(s.Partitions, func(p store.Partition) bool { return p.Offset > 0 && p.Lines == 0 })
	})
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
		if sink, ok := spec.connect(surroundings{Config: r.config, version: r.version, index: i}).(*file.Sink); ok {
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

func (r *run) summarise(finished bool) (*Summary, error) {
	status, err := newStatus(r.version, r.plan, r.definition, r.latest)
	summary := &Summary{Finished: finished, NewRows: r.latest.Rows() - r.rowsBefore, Status: status}
	if err != nil || !finished {
		return summary, err
	}
	progress := progressOf(r.latest, r.latest)
	totals := store.Reported{Late: progress.LateRows, Bad: progress.BadRows}
	for _, sink := range status.Sinks {
		totals.Refused += sink.RefusedRows
	}
	previous, err := r.version.Report(totals)
	summary.NewLateRows, summary.NewBadRows, summary.NewRefusedRows = totals.Late-previous.Late, totals.Bad-previous.Bad, totals.Refused-previous.Refused
	return summary, err
}

package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/endpoint"
	"github.com/reprise/reprise/internal/pipeline"
	"github.com/reprise/reprise/internal/shard"
	"github.com/reprise/reprise/internal/source"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/view"
	"github.com/reprise/reprise/internal/work"
)

// A runner is one version, from its recovery to its last checkpoint.
type runner struct {
	owner   *owner
	version int
	ctx     context.Context
	stop    context.CancelFunc
	// follows says that it keeps to the leader's course, which is final once final says so.
	follows bool
	final   func() bool
	// checkpointed, if set, is told of each checkpoint.
	checkpointed func()
	throttle     *work.Throttle
	pace         *pace // nil unless it gives way to the live version
	caughtUp     atomic.Bool
	stateBytes   atomic.Int64
	// done is closed once it has ended, and complete then says that it had nothing left to do.
	done     chan struct{}
	complete bool

	*Program
	options  RunOptions
	latest   *store.Step // durable, with every partition
	pins     pins
	opened   []*source.Source
	reader   *source.Reader
	pipeline *pipeline.Pipeline
	writer   *store.Writer
	// members has that of each shard, and dismiss, unless it is nil, ends those.
	members atomic.Pointer[[]string]
	dismiss func()
}

func (o *owner) newRunner(ctx context.Context, version int, follows bool, final func() bool) *runner {
	r := &runner{owner: o, version: version, follows: follows, final: final, throttle: work.NewThrottle(), done: make(chan struct{})}
	r.ctx, r.stop = context.WithCancel(ctx)
	if follows {
		r.throttle.Set(o.Catalog().Entry(version).Rate)
	}
	return r
}

// follow runs a version that is not live. A stop is no error.
func (r *runner) follow() error {
	err := r.prepare()
	if err == nil {
		err = r.owner.noteFailure(r.version, "")
	}
	if err == nil {
		return r.execute()
	}
	if r.ctx.Err() != nil && errors.Is(err, r.ctx.Err()) {
		err = nil
	}
	return errors.Join(err, r.close())
}

// prepare checks everything that a resume depends on, and recovers.
func (r *runner) prepare() (err error) {
	o := r.owner
	if r.Program, err = o.program(r.version); err != nil {
		return err
	}
	if err := r.lacks(); err != nil {
		return err
	}
	if !r.follows {
		o.locked(func() {
			if r.options = o.options; o.begun {
				r.options.Lookups = LookupsPinned // the user's choice has been applied, or is not about this version
			}
		})
	}
	if err = r.recover(); regrouped(err) {
		err = r.regroup(err)
	}
	if err != nil && !r.follows {
		return r.explainRefusal("resume", r.options, err)
	}
	return err
}

// regrouped reports whether new shards can go on from the last checkpoint.
func regrouped(err error) bool {
	return errors.Is(err, shard.ErrRegrouped) || errors.Is(err, source.ErrUnkept)
}

// regroup recovers with new shards, as often as it loses one meanwhile.
func (r *runner) regroup(err error) error {
	for ; regrouped(err); err = r.recover() {
		r.config.Logger.Info("regrouping", "version", correct.VersionName(r.version), "cause", err.Error())
		if err := r.close(); err != nil {
			return err
		}
		select {
		case <-time.After(regroupPause):
		case <-r.ctx.Done():
			return r.ctx.Err()
		}
	}
	return err
}

func (r *runner) recover() error {
	o := r.owner
	e, err := o.Edition(r.version)
	if err != nil {
		return err
	}
	history, err := o.History(r.version)
	if err != nil {
		return err
	}
	if r.latest = history.Latest; r.latest.Number > 0 {
		if err = checkSemantics(r.latest); err == nil {
			r.announce()
		}
	} else if r.readsServers() || r.definition.Shards > 0 {
		// Nothing binds a pipeline that has read nothing. Defining it now lets status
		// tell of a server that is down from the start.
		err = r.define(e)
	}
	if err != nil {
		return err
	}
	config, err := r.configure(e)
	if err == nil {
		err = r.callCrew(&config)
	}
	if err != nil {
		return err
	}
	if r.reader, err = source.NewReader(r.ctx, config.Input, r.latest); err != nil {
		return err
	}
	if err := r.checkInput(r.reader, r.options.Until); err != nil {
		return err
	}
	if r.pipeline, err = pipeline.Recover(r.ctx, config, history, nil); err != nil {
		return err
	}
	if err := r.pipeline.UseLookups(r.pins.current()); err != nil {
		return err
	}
	if err := r.define(e); err != nil {
		return err
	}
	if r.writer, err = e.NewWriter(r.latest, !slices.ContainsFunc(r.sources, func(s *endpoint.Source) bool { return s.Horizon == correct.NoHorizon })); err != nil {
		return err
	}
	r.writer.Recordings = o.recordings
	if slices.ContainsFunc(r.sources, func(s *endpoint.Source) bool { return s.Remote }) {
		r.writer.SyncInput = o.archive.Sync
	}
	return nil
}

func (r *runner) callCrew(config *pipeline.Config) error {
	c := commission{Version: r.version, Yields: r.pace != nil}
	if config.Input.StepBytes < r.owner.config.StepBytes {
		c.StepBytes = config.Input.StepBytes
	}
	crew, dismiss, err := r.owner.callCrew(r.ctx, r.Program, config, c)
	if r.dismiss = dismiss; crew != nil {
		r.members.Store(new(crew.Members()))
	}
	return err
}

func (r *runner) configure(e *view.Edition) (config pipeline.Config, err error) {
	o, c, with := r.owner, r.owner.config, r.owner.surroundings(r.Program, r.version, r.follows)
	// A regrouping keeps the copies that were chosen, which no step may have journalled yet.
	if !r.follows && r.pins.current() == nil {
		var pinned []string
		if r.latest.Rows() > 0 || r.version > 1 {
			pinned = r.latest.Lookups
		}
		digests, err := r.pinLookups(pinned)
		if err != nil {
			return config, err
		}
		r.pins.set(digests)
		o.locked(func() { o.begun = true })
	} else if r.follows && o.online && r.version != o.Catalog().Live && !r.final() {
		// The live version has priority: half of the cores, in small steps, leave it room at any instant.
		c.Workers, c.StepBytes = max(c.Workers/2, 1), min(c.StepBytes, followerStepBytes*max(c.Workers/2, 1))
		r.pace = newPace(c.Workers, o.liveRows())
	}
	if slices.ContainsFunc(e.Shapes, func(s *view.Shape) bool { return s.Sink.Effect && s.Source != nil }) {
		// Any row may become an effect, and the ledger is far slower than the steps. Large ones would only take memory.
		c.StepBytes = min(c.StepBytes, minStepBytes)
	}
	if r.records() {
		c.StepBytes = min(c.StepBytes, callingStepBytes)
	}
	config = r.pipelineConfig(o.store, e, r.options, c, with)
	config.Calling, config.StateBytes = r.calling(with.HealthOf), &r.stateBytes
	r.opened, config.Committed, config.Checkpointed = config.Input.Sources, r.committed, r.checkpoint
	config.PrunedStep = func() int64 { return o.Catalog().Entry(r.version).PrunedStep }
	if !r.follows {
		config.Input.Lookups = r.pins.current
		return config, nil
	}
	config.Input.Throttle = r.throttle
	if config.Input.Course, err = o.Course(r.version, r.final); err != nil {
		return config, err
	}
	done, total, err := o.Lag(r.version)
	r.caughtUp.Store(r.latest.Edge && done == total)
	return config, err
}

// surroundings returns those of a version's sources. Only the live one reports its progress to them.
func (o *owner) surroundings(p *Program, version int, follows bool) endpoint.SourceSurroundings {
	suffix := ""
	if follows {
		suffix = " of " + correct.VersionName(version)
	}
	return endpoint.SourceSurroundings{Archive: o.archive, Schemas: o.schemas, Follows: follows, Shared: p.definition.Shards > 0, HealthOf: func(subject string) connector.Health {
		return o.health.of(p, subject+suffix)
	}}
}

// checkInput refuses a run that would end by itself without having found a source.
func (p *Program) checkInput(reader *source.Reader, until source.Until) error {
	for i, s := range p.sources {
		switch {
		case reader.Partitions(i) > 0:
		case s.Custom != "" && until != source.Forever:
			return diag.New(diag.Failed, "source %s has no input: %s lists no partition", s.Name, s.Shown)
		case s.Remote && until != source.Forever:
			return diag.New(diag.Failed, "source %s has no input: %s does not exist", s.Name, s.Shown)
		case s.InS3() && until == source.End:
			return diag.New(diag.Failed, "source %s has no input: no object matches %s", s.Name, s.Shown)
		case until == source.End || until == source.CaughtUp && !s.Path.RootExists():
			return diag.New(diag.Failed, "source %s has no input: no file matches %s", s.Name, s.Shown).WithHint(relativePaths, p.name)
		}
	}
	return nil
}

func (p *Program) readsServers() bool {
	return slices.ContainsFunc(p.sources, func(s *endpoint.Source) bool { return s.OnServer() }) ||
		slices.ContainsFunc(p.lookups, func(l *endpoint.Lookup) bool { return l.OnServer() })
}

// define stores the program's definition, unless it is the one that is there.
func (r *runner) define(e *view.Edition) error {
	definition := portable(*r.definition, r.config.State)
	stored, err := e.Version.Definition()
	if err != nil || stored.SQL != definition.SQL || stored.Path != definition.Path || stored.Hash() != definition.Hash() {
		err = e.Define(definition)
	}
	if err == nil {
		r.announce()
	}
	return err
}

// announce logs, once for a run, that other commands will now find the pipeline. The Python package waits for that.
func (r *runner) announce() {
	o, serving := r.owner, false
	// An adoption and a deployment run versions too, before the owner listens.
	if o.locked(func() { serving = o.shift != nil }); o.online && serving {
		o.announced.Do(func() {
			o.config.Logger.Info("run started", "state", o.config.State, "version", correct.VersionName(o.Catalog().Live))
		})
	}
}

// execute runs new steps, until the reader ends or it is stopped.
func (r *runner) execute() error {
	err := r.runSteps()
	for regrouped(err) {
		if err = r.regroup(err); err == nil {
			err = r.runSteps()
		}
	}
	if r.definition.Shards > 0 && r.ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = nil
	}
	if !r.follows {
		err = r.explainRefusal("go on", r.options, err)
	}
	return cmp.Or(err, r.close())
}

func (r *runner) runSteps() error {
	defer r.refreshLookups()()
	return r.pipeline.Run(r.ctx, r.reader, r.writer)
}

func (r *runner) close() (err error) {
	if r.members.Store(nil); r.dismiss != nil {
		r.dismiss()
	}
	if r.writer != nil {
		err = r.writer.Close()
	}
	if r.pipeline != nil {
		err = errors.Join(err, r.pipeline.Close())
	}
	err = errors.Join(err, source.CloseAll(r.opened))
	r.opened, r.reader, r.pipeline, r.writer, r.dismiss = nil, nil, nil, nil, nil
	return err
}

func (r *runner) committed(step *store.Step) {
	o, before := r.owner, r.latest.Rows()
	r.latest.Apply(step)
	o.config.Logger.Debug("step committed", "version", correct.VersionName(r.version), "step", step.Number, "rows", r.latest.Rows()-before)
	if o.Committed(r.version, step); r.follows {
		if step.Edge && !r.caughtUp.Swap(true) {
			r.throttle.Set(0) // it could otherwise fall behind for good
		} else if r.pace != nil && !r.caughtUp.Load() {
			r.throttle.Set(cmp.Or(o.Catalog().Entry(r.version).Rate, r.pace.limit(o.liveRows())))
		}
		return
	}
	o.locked(func() { o.newRows += r.latest.Rows() - before })
	r.config.report(r.latest, r.latest)
	for i, s := range r.opened {
		if tracker, tracks := s.Connector.(connector.Tracker); tracks {
			tracker.Committed(partitionsOf(r.latest.Sources[i]))
		}
	}
}

func (o *owner) liveRows() (rows int64) {
	o.locked(func() { rows = o.newRows })
	return rows
}

func partitionsOf(s store.Source) (partitions []connector.Partition) {
	for _, p := range s.Partitions {
		partitions = append(partitions, p.Partition)
	}
	return partitions
}

func (r *runner) checkpoint(step *store.Step) error {
	err := r.owner.Checkpointed(r.version, step)
	if r.checkpointed != nil {
		r.checkpointed()
	}
	return err
}

// noteFailure records why a version that is not live has stopped, or that it has not.
func (o *owner) noteFailure(version int, failure string) error {
	if o.Catalog().Entry(version).Failure == failure {
		return nil
	}
	return o.Update(func(c *store.Catalog) error {
		c.Entry(version).Failure = failure
		return nil
	})
}

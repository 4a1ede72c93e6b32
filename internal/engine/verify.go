package engine

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/connector/file"
	"github.com/reprise/reprise/connector/kafka"
	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/endpoint"
	"github.com/reprise/reprise/internal/pipeline"
	"github.com/reprise/reprise/internal/publish"
	"github.com/reprise/reprise/internal/source"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/view"
)

// A Verification is what was proved about a version.
type Verification struct {
	Version string `json:"version"`
	// Steps and Rows were replayed. SkippedSteps came before them, and are past the horizon.
	SkippedSteps int64                   `json:"skipped_steps"`
	Steps        int64                   `json:"steps"`
	Rows         int64                   `json:"rows"`
	Sinks        map[string]VerifiedSink `json:"sinks"`
	// Files and Bytes are all that the state folder holds, for any version. They were read, and none is damaged.
	Files int64 `json:"files"`
	Bytes int64 `json:"bytes"`
	// Torn is the files that end in bytes which are not whole and are never used, as a crash can leave them.
	// It is empty while the pipeline runs, since those may be still being written.
	Torn []string `json:"torn"`
}

// A VerifiedSink is what was proved about one sink.
type VerifiedSink struct {
	// Rows were computed again and found in the output log.
	Rows int64 `json:"rows"`
	// ComparedRows of them were also compared with what the sink holds.
	ComparedRows int64 `json:"compared_rows"`
}

// Verify replays a version, or the live one for "", as far back as its input
// is kept, and proves that this gives what was published. First it checks every stored file.
// It changes nothing, and may run beside the pipeline. The error names the damage, or the first difference.
func Verify(ctx context.Context, config Config, version string) (*Verification, error) {
	config.idle = true
	result, err := look(config, func(f *folder) (*Verification, error) { return f.verify(ctx, version) })
	if refusal, ok := errors.AsType[*diag.Error](err); ok && refusal.Class == diag.Refused {
		refusal.Class = diag.Failed
	}
	return result, err
}

func (f *folder) verify(ctx context.Context, version string) (_ *Verification, err error) {
	e, latest, err := f.open(version)
	if err != nil {
		return nil, err
	}
	checked, err := f.checkFiles(ctx)
	if err != nil {
		return nil, err
	}
	p, config, finish, err := f.replayOf(e, latest)
	if err != nil {
		return nil, err
	}
	defer finish(&err)
	history, from := store.History{Latest: latest}, e.Origin.Start
	if history.Checkpoint, err = f.oldestReplayable(e, latest); err != nil {
		return nil, err
	} else if history.Checkpoint != nil {
		from = history.Checkpoint.Step
	}
	// Only a checkpoint needs its shards. From the start, one graph must give what they gave.
	if history.Checkpoint != nil {
		_, dismiss, err := f.callCrew(ctx, p, &config, commission{Version: e.Number})
		if err != nil {
			return nil, err
		}
		defer dismiss()
	}
	replayed, err := pipeline.Recover(ctx, config, history, func(at *store.Step) { f.config.report(at, latest) })
	if err != nil {
		return nil, err
	}
	defer replayed.Close()
	if err := replayed.CheckOutputs(ctx, from); err != nil {
		return nil, err
	}
	result := &Verification{
		Version: correct.VersionName(e.Number), SkippedSteps: from.Number, Steps: latest.Number - from.Number, Rows: latest.Rows() - from.Rows(),
		Sinks: map[string]VerifiedSink{}, Files: checked.Files, Bytes: checked.Bytes, Torn: checked.Torn,
	}
	for i, spec := range p.sinks {
		sink := VerifiedSink{Rows: latest.Outputs[i].Rows - from.Outputs[i].Rows}
		if sink.ComparedRows, err = f.audit(ctx, p, e, spec.Name, latest); err != nil {
			return nil, err
		}
		result.Sinks[spec.Name] = sink
	}
	if err := f.checkFileSinks(ctx, p, e.Number); err != nil {
		return nil, err
	}
	return result, nil
}

// checkFileSinks reads every version's folder of each file sink through. The program is that of one version.
func (f *folder) checkFileSinks(ctx context.Context, p *Program, version int) (err error) {
	programs := map[int]*Program{version: p}
	for _, o := range f.Catalog().Outlets {
		if writer := f.Catalog().Entry(o.Writer); o.Effect || writer == nil || writer.Role == store.Dropped {
			continue
		}
		if programs[o.Writer] == nil {
			if programs[o.Writer], err = f.compileVersion(o.Writer, []*Program{p}); err != nil {
				f.config.Notify(fmt.Sprintf("sink %s of %s is not checked: %s", o.Sink, correct.VersionName(o.Writer), p.redact(err)))
				continue
			}
		}
		if programs[o.Writer].sink(o.Sink).Path == nil {
			continue
		}
		target, err := f.target(programs[o.Writer], o, nil)
		if err != nil {
			return err
		}
		if sink, local := target.Sink.(*file.Sink); local {
			if err := sink.Check(ctx, f.store.Writer(o.Sink).Owner, o.Number); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *folder) checkFiles(ctx context.Context) (*store.Checked, error) {
	running := f.store.Running()
	checked, err := f.store.Check(ctx, f.Catalog(), func(version int, sink string) (int, error) {
		shape, err := f.Shape(version, sink)
		if err != nil {
			return 0, err
		}
		return shape.Index, nil
	})
	if err == nil && (checked.Torn == nil || running || f.store.Running()) {
		checked.Torn = []string{}
	}
	return checked, err
}

// replayOf returns how to run a version's journalled steps again, beside the folder's owner.
// Finish closes the sources, and takes secrets out of an error.
func (f *folder) replayOf(e *view.Edition, latest *store.Step) (p *Program, config pipeline.Config, finish func(*error), err error) {
	if p, err = f.compileVersion(e.Number, nil); err == nil {
		err = p.lacks()
	}
	if err == nil && latest.Number > 0 {
		err = checkSemantics(latest)
	}
	if err != nil {
		return nil, config, nil, err
	}
	h, archive := &health{config: f.config}, kafka.OpenArchive(f.config.Files, f.store.ArchivePath(), true)
	config = p.pipelineConfig(f.store, e, RunOptions{}, f.config, endpoint.SourceSurroundings{
		ReadOnly: true, Archive: archive, Schemas: f.schemas, HealthOf: func(subject string) connector.Health { return h.of(p, subject) },
	})
	config.PrunedStep = func() int64 { return f.Catalog().Entry(e.Number).PrunedStep }
	return p, config, func(err *error) {
		*err = p.redact(errors.Join(*err, source.CloseAll(config.Input.Sources), archive.Close()))
	}, nil
}

var errNoReplay = errors.New("its start is past the horizon, and no checkpoint is kept from before its last step")

// oldestReplayable returns the first checkpoint from which a version's history is
// whole, or nil for its start. Files that are gone are a failure, not a horizon.
func (f *folder) oldestReplayable(e *view.Edition, latest *store.Step) (*store.Checkpoint, error) {
	whole := func(from *store.Step) bool {
		for i, source := range latest.Sources {
			for index, p := range source.Partitions {
				// A gap that was accepted is not read again.
				offset := p.First + p.Lost
				if read := from.Sources[i].Partitions; index < len(read) {
					offset = read[index].Offset + p.Lost - read[index].Lost
				}
				if offset < p.Oldest {
					return false
				}
			}
		}
		return from.Number >= f.Catalog().Entry(e.Number).PrunedStep
	}
	if whole(e.Origin.Start) && e.Origin.Seed == nil {
		return nil, nil
	}
	for checkpoint, err := range e.Checkpoints {
		if err != nil || checkpoint.Step.Number < max(latest.Number, 1) && whole(checkpoint.Step) {
			return checkpoint, err
		}
	}
	return nil, diag.New(diag.Failed, "nothing of %s can be replayed: %w", correct.VersionName(e.Number), errNoReplay).
		WithHint("one checkpoint a day is kept within the horizon")
}

// audit compares a sink with its feed, if the version writes it and it can be read back, and returns how many rows it found.
func (f *folder) audit(ctx context.Context, p *Program, e *view.Edition, sink string, latest *store.Step) (int64, error) {
	o := f.Catalog().Current(sink)
	if o == nil || o.Writer != e.Number || o.Effect || p.lacking[sink] != nil {
		return 0, nil
	}
	target, err := f.target(p, o, nil)
	if err != nil {
		return 0, err
	}
	auditable, readable := target.Sink.(connector.Auditable)
	feed, _, err := f.Feed(o)
	if err != nil || !readable || feed.Lost > 0 {
		return 0, err
	}
	for _, leg := range feed.Legs {
		shape, err := f.Shape(leg.Writer, sink)
		if err != nil {
			return 0, err
		}
		if conversion, err := view.NewConversion(shape.Columns, target.Columns); conversion != nil || err != nil {
			return 0, nil //nolint:nilerr // its rows were written in several ways, and an auditor knows one
		}
	}
	publisher, err := f.publisher(ctx, o, nil, nil)
	if err != nil || p.sink(sink).Remote && !f.tookAllAlike(publisher, feed, target) {
		return 0, err
	}
	target.Sink = auditable.Auditor()
	// The sink may hold more only if a process has published since the folder was read.
	compared, err := publisher.Audit(ctx, feed, target, func() bool {
		running := f.store.Running() || f.config.mirror != nil // its owner may be anywhere
		history, err := e.History(e.Origin.Start)
		catalog, failure := f.store.Catalog()
		return !running && errors.Join(err, failure) == nil && history.Latest.Number == latest.Number && (catalog == nil || reflect.DeepEqual(catalog, f.Catalog()))
	})
	if outage, passing := errors.AsType[*connector.Unavailable](err); passing && ctx.Err() == nil {
		f.config.Notify(fmt.Sprintf("sink %s is not compared: %s", sink, p.redact(outage)))
		return 0, nil
	}
	return compared, err
}

// tookAllAlike reports whether a server has refused no row, and was given each with the target's key and schema.
func (f *folder) tookAllAlike(publisher *publish.Publisher, feed publish.Feed, target *publish.Target) bool {
	for range publisher.Home.Refused(publisher.Index) { //nolint:errcheck // a record that cannot be read counts too
		return false
	}
	return !slices.ContainsFunc(feed.Legs, func(leg store.Leg) bool {
		if leg.Writer == publisher.Writer {
			return false
		}
		writer, err := f.compileVersion(leg.Writer, nil)
		return err != nil || writer.sink(publisher.Name).Form != target.Form
	})
}

package engine

import (
	"context"
	"errors"
	"strings"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/pipeline"
	"github.com/reprise/reprise/internal/store"
)

// A Verification is what was proved about a version.
type Verification struct {
	Version string                  `json:"version"`
	Steps   int64                   `json:"steps"`
	Rows    int64                   `json:"rows"`
	Sinks   map[string]VerifiedSink `json:"sinks"`
}

// A VerifiedSink is what was proved about one sink.
type VerifiedSink struct {
	// Rows were computed again and found in the output log.
	Rows int64 `json:"rows"`
	// ComparedRows of them were also compared with what the sink holds.
	ComparedRows int64 `json:"compared_rows"`
}

// Verify replays a version, or the live one for "", from the start of its
// input, and proves that this gives what was published. It changes nothing, and
// may run beside the pipeline. The error names the first difference.
func Verify(ctx context.Context, config Config, version string) (*Verification, error) {
	in, err := inspect(config, version)
	if err != nil {
		return nil, err
	}
	result, err := in.verify(ctx)
	if refusal, ok := errors.AsType[*diag.Error](err); ok && refusal.Class == diag.Refused {
		refusal.Class = diag.Failed
	}
	return result, err
}

func (in *inspection) verify(ctx context.Context) (_ *Verification, err error) {
	var p *Program
	if strings.Contains(in.definition.SQL, mask) {
		// Secrets that are written in the SQL are only in the user's own file.
		p, err = Load(in.definition.Path, in.config)
	} else {
		p, err = compile(in.definition.Path, in.definition, in.config)
	}
	if err != nil {
		return nil, err
	}
	if list := changes(in.definition, p.definition); len(list) > 0 {
		return nil, p.changedMeaning(list)
	}
	if in.latest.Number > 0 {
		if err := checkSemantics(in.latest); err != nil {
			return nil, err
		}
	}
	h := &health{Program: p}
	config := p.pipelineConfig(in.store, in.version, RunOptions{}, h, p.openArchive(true))
	defer func() { err = p.redact(errors.Join(err, closeSources(config.Input.Sources))) }()
	replayed, err := pipeline.Recover(ctx, config, store.History{Latest: in.latest}, func(at *store.Step) { in.config.report(at, in.latest) })
	if err != nil {
		return nil, err
	}
	if err := replayed.CheckOutputs(ctx); err != nil {
		return nil, err
	}
	result := &Verification{Version: versionName(in.version.Number), Steps: in.latest.Number, Rows: in.latest.Rows(), Sinks: map[string]VerifiedSink{}}
	for i, spec := range p.sinks {
		sink, publisher := VerifiedSink{Rows: in.latest.Outputs[i].Rows}, p.publisher(i, replayed, in.store.Owner, h)
		if auditable, ok := publisher.Sink.(connector.Auditable); ok {
			publisher.Sink = auditable.Auditor()
			if sink.ComparedRows, err = publisher.Audit(ctx, sink.Rows, in.settled); err != nil {
				return nil, err
			}
		}
		result.Sinks[spec.Name] = sink
	}
	return result, nil
}

// settled reports whether the version is still as it was inspected, with no
// process running in it.
func (in *inspection) settled() bool {
	running := in.store.Running()
	history, err := in.version.History()
	return !running && err == nil && history.Latest.Number == in.latest.Number
}

// Package reprise is a streaming SQL engine whose output is a function of its
// input: the same bytes, through any crash.
//
// It is all that the reprise command uses.
package reprise

import (
	"context"
	"iter"

	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/internal/source"
)

// What is given to this package, and what comes back.
type (
	// Options is how to run. None of it can change a result.
	Options = engine.Options
	// RunOptions is what to do in one run.
	RunOptions = engine.RunOptions
	// Until says when a run ends.
	Until = source.Until
	// Lookups says what to do about a lookup that has changed since it was pinned.
	Lookups = engine.Lookups
	// Progress is how far a run or a verification has come.
	Progress = engine.Progress
	// Summary is what a run did.
	Summary = engine.Summary
	// Check is what running a pipeline would mean.
	Check = engine.Check
	// Status is where a pipeline stood after its last durable step.
	Status = engine.Status
	// SourceStatus is where one source stands.
	SourceStatus = engine.SourceStatus
	// SinkStatus is where one sink stands.
	SinkStatus = engine.SinkStatus
	// Horizon says how far back results can be corrected.
	Horizon = engine.Horizon
	// OnChange is what a run does about edited SQL.
	OnChange = engine.OnChange
	// Rejected is a row that was set aside.
	Rejected = engine.Rejected
	// Verification is what was proved about a version.
	Verification = engine.Verification
)

// The values of [Until].
const (
	Forever  = source.Forever  // follow the input
	CaughtUp = source.CaughtUp // stop after what is there now, and leave windows open
	End      = source.End      // declare the input complete, and close every window
)

// The values of [Lookups]. The zero value refuses to resume.
const (
	LookupsPinned  = engine.LookupsPinned  // keep the pinned copy
	LookupsCurrent = engine.LookupsCurrent // use the new one from here on
)

// OnChangeForward makes edited SQL a new version, which takes over from now on.
const OnChangeForward = engine.OnChangeForward

// A Pipeline is a SQL file, planned and ready to run.
type Pipeline struct{ program *engine.Program }

// Open reads and plans a SQL file. It touches nothing else.
func Open(path string, options Options) (*Pipeline, error) {
	program, err := engine.Load(path, engine.Config{Options: options})
	if err != nil {
		return nil, err
	}
	return &Pipeline{program}, nil
}

// Run runs the pipeline, or resumes it. Cancelling ctx is a clean stop, and no error.
func (p *Pipeline) Run(ctx context.Context, options RunOptions) (*Summary, error) {
	return p.program.Run(ctx, options)
}

// Check describes the pipeline, against its state folder. It changes nothing.
func (p *Pipeline) Check() (*Check, error) { return p.program.Check() }

// UsesStdout reports whether a sink writes to [Options].Stdout.
func (p *Pipeline) UsesStdout() bool { return p.program.UsesStdout() }

// ReadStatus returns the status of a state folder, whether or not it is in use.
func ReadStatus(options Options) (*Status, error) {
	return engine.ReadStatus(engine.Config{Options: options})
}

// ReadRejected yields the rows that a version, or the live one for "", set aside,
// in input order. It stops at the first error.
func ReadRejected(version string, options Options) iter.Seq2[*Rejected, error] {
	return engine.ReadRejected(engine.Config{Options: options}, version)
}

// Verify replays a version, or the live one for "", and proves that this gives
// what was published. The error names the first difference.
func Verify(ctx context.Context, version string, options Options) (*Verification, error) {
	return engine.Verify(ctx, engine.Config{Options: options}, version)
}

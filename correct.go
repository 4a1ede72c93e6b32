package reprise

import (
	"context"

	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/engine"
)

// What corrections are given, and what comes back.
type (
	// ReprocessOptions is what a new version is to be.
	ReprocessOptions = engine.ReprocessOptions
	// Replay is a new version, as planned.
	Replay = engine.Replay
	// DiffOptions is what to compare.
	DiffOptions = engine.DiffOptions
	// Diff is how two versions' results differ.
	Diff = engine.Diff
	// SinkDiff is how one sink's results differ.
	SinkDiff = engine.SinkDiff
	// Difference is one row that differs.
	Difference = engine.Difference
	// Policy is how a correction reaches a sink: "swap", "restate" or "forward".
	Policy = correct.Policy
	// PromoteOptions is how to switch to another version.
	PromoteOptions = engine.PromoteOptions
	// Promotion is a switch from one version to another.
	Promotion = engine.Promotion
	// Dropping is the deletion of a version.
	Dropping = engine.Dropping
	// History is the audit trail of a state folder.
	History = engine.History
	// VersionHistory is what one version was, and what became of it.
	VersionHistory = engine.VersionHistory
)

// The functions below reach a running pipeline through its state folder, and
// take the folder themselves when nothing runs.

// Reprocess builds the next version from a SQL file, beside the live one, and
// returns when it has caught up. Started, which may be nil, is told what is planned.
func Reprocess(ctx context.Context, path string, reprocess ReprocessOptions, started func(*Replay), options Options) (*Replay, error) {
	return engine.Reprocess(ctx, engine.Config{Options: options}, path, reprocess, started)
}

// Compare compares two versions' results. It changes nothing.
func Compare(ctx context.Context, diff DiffOptions, options Options) (*Diff, error) {
	return engine.Compare(ctx, engine.Config{Options: options}, diff)
}

// Promote switches every sink to a version, such as "v2", once that has caught up.
func Promote(ctx context.Context, version string, promote PromoteOptions, options Options) (*Promotion, error) {
	return engine.Promote(ctx, engine.Config{Options: options}, version, promote)
}

// Rollback promotes the version that the live one replaced.
func Rollback(ctx context.Context, promote PromoteOptions, options Options) (*Promotion, error) {
	return engine.Rollback(ctx, engine.Config{Options: options}, promote)
}

// Drop deletes a version that is not live. Confirm, which may be nil, is shown
// what will happen, and calls it off with an error.
func Drop(ctx context.Context, version string, confirm func(*Dropping) error, options Options) (*Dropping, error) {
	return engine.Drop(ctx, engine.Config{Options: options}, version, confirm)
}

// Throttle sets the rate, in rows a second or 0 for no limit, of every replay and
// of all corrected history that has yet to reach a sink. It returns what it changed.
func Throttle(ctx context.Context, rate int64, options Options) ([]string, error) {
	return engine.Throttle(ctx, engine.Config{Options: options}, rate)
}

// ReadHistory returns the audit trail of a state folder.
func ReadHistory(options Options) (*History, error) {
	return engine.ReadHistory(engine.Config{Options: options})
}

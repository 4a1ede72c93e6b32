package reprise

import (
	"context"

	"github.com/reprise/reprise/internal/effect"
	"github.com/reprise/reprise/internal/engine"
)

// What decisions about effects are given, and what comes back.
type (
	// EffectKind is how an effect stands: due, delivered, held, parked or discarded,
	// or after a correction same, missed, changed or wrong.
	EffectKind = effect.Kind
	// Effect is one row of an effect, as the ledger has it.
	Effect = effect.Entry
	// EffectCounts is how many of an effect's rows stand in each way.
	EffectCounts = effect.Counts
	// EffectSelection chooses among the effects that have been recorded.
	EffectSelection = engine.EffectSelection
	// DecideOptions is how to release or discard.
	DecideOptions = engine.DecideOptions
	// Decision is a release or a discard.
	Decision = engine.Decision
	// EffectDiff is what a correction makes of the history of an effect that was live.
	EffectDiff = engine.EffectDiff
)

// ListEffects lends each of the selected effects to visit, with related ones together.
func ListEffects(ctx context.Context, selection EffectSelection, visit func(*Effect) error, options Options) error {
	return engine.ListEffects(ctx, engine.Config{Options: options}, selection, visit)
}

// ReleaseEffects makes the selected effects due, and waits until they are delivered.
func ReleaseEffects(ctx context.Context, decide DecideOptions, options Options) (*Decision, error) {
	return engine.ReleaseEffects(ctx, engine.Config{Options: options}, decide)
}

// DiscardEffects decides that the selected effects are not to be sent.
func DiscardEffects(ctx context.Context, decide DecideOptions, options Options) (*Decision, error) {
	return engine.DiscardEffects(ctx, engine.Config{Options: options}, decide)
}

// PauseEffects stops the delivery of the named effects, or of all, until it is resumed. It returns their names.
func PauseEffects(ctx context.Context, names []string, options Options) ([]string, error) {
	return engine.PauseEffects(ctx, engine.Config{Options: options}, names, true)
}

// ResumeEffects undoes [PauseEffects].
func ResumeEffects(ctx context.Context, names []string, options Options) ([]string, error) {
	return engine.PauseEffects(ctx, engine.Config{Options: options}, names, false)
}
